/*!
[config]
name: arms-of-a-switch-stay-together
clc_version_min: 20

[test]
name: default_arm
kernel_name: default_arm
global_size: 128
local_size: 64
arg_out: 0 buffer int[128] repeat 1
arg_in: 1 uint 6

[test]
name: several_cases
kernel_name: several_cases
global_size: 128
local_size: 64
arg_out: 0 buffer int[128] repeat 1
arg_in: 1 uint 6

[test]
name: all_in_default
kernel_name: all_in_default
global_size: 128
local_size: 64
arg_in: 0 buffer uint[2] 0 0
arg_out: 0 buffer uint[2] 128 0
arg_in: 1 uint 6
!*/

/* Work-items that take one arm of a switch share its sub-group operations, whatever their selectors. */
#ifndef cl_khr_subgroup_non_uniform_arithmetic
#define sub_group_reduce_add(x) (x)
#define sub_group_non_uniform_reduce_add(x) (x)
#define sub_group_elect() 1
#endif

kernel void default_arm(global int *out, uint n)
{
	uint id = get_global_id(0), choice = id % n;
	uint others = sub_group_reduce_add(choice != 1 && choice != 2 && choice != 5 ? id : 0);

	switch (choice) {
	default:
		out[id] = sub_group_non_uniform_reduce_add(id) == others;
		break;
	case 1:
		out[id] = n - 5;
		break;
	case 2:
		out[id] = n / 6;
		break;
	case 5:
		out[id] = n & 2 ? 1 : id;
	}
}

kernel void several_cases(global int *out, uint n)
{
	uint id = get_global_id(0);
	ulong choice = (ulong)(id % n) << 31;
	uint chosen = sub_group_reduce_add(id % n == 0 || id % n == 2 || id % n == 5 ? id : 0);

	switch (choice) {
	case 0:
	case 2ul << 31:
	case 5ul << 31:
		for (uint i = 5; i < n; i++)
			out[id] = sub_group_non_uniform_reduce_add(id) == chosen;
		break;
	case 1ul << 31:
		out[id] = n - 5;
		break;
	default:
		out[id] = n / 6;
	}
}

/* NVIDIA's driver summed longs over a whole sub-group, but elected one work-item for each selector. */
kernel void all_in_default(global uint *totals, uint n)
{
	switch (get_global_id(0) % n) {
	default: {
		uint count = sub_group_non_uniform_reduce_add(1ul);
		if (sub_group_elect())
			atomic_add(totals, count);
		break;
	}
	case 7:
		atomic_inc(totals + 1);
		break;
	case 9:
		atomic_xor(totals + 1, 2);
	}
}
