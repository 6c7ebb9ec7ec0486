/*!
[config]
name: sub-group-barriers-in-one-sub-group
clc_version_min: 20

[test]
name: first_only
kernel_name: first_only
global_size: 128
local_size: 128
arg_out: 0 buffer int[128] repeat 7

[test]
name: unequal_counts
kernel_name: unequal_counts
global_size: 128
local_size: 128
arg_out: 0 buffer int[128] repeat 7
!*/

/* A sub-group's barrier concerns no other sub-group. */
#ifndef __opencl_c_subgroups
#define get_sub_group_id() get_local_id(0)
#define sub_group_barrier(...)
#endif

kernel void first_only(global int *out)
{
	if (get_sub_group_id() == 0) {
		sub_group_barrier(CLK_GLOBAL_MEM_FENCE);
		out[get_global_id(0)] = -1;
		sub_group_barrier(CLK_GLOBAL_MEM_FENCE);
	}
	out[get_global_id(0)] = 7;
}

/* Nor does it stand in for the work-group's barrier that follows. */
kernel void unequal_counts(global int *out)
{
	local int values[128];
	size_t own = get_local_id(0);

	values[own] = 0;
	for (uint i = 0; i < get_sub_group_id(); i++)
		sub_group_barrier(CLK_LOCAL_MEM_FENCE, memory_scope_sub_group);
	values[own] = 7;
	barrier(CLK_LOCAL_MEM_FENCE);
	out[own] = values[127 - own];
}
