/*!
[config]
clc_version_min: 30
require_device_extensions: cl_khr_int64_base_atomics cl_khr_int64_extended_atomics

[test]
kernel_name: k
global_size: 32 0 0
local_size: 32 0 0
arg_out: 0 buffer int[8] 240 256 -31 1 32 9 32 496
!*/
// Without explicit layout, these words are halves of longs. Each must leave its neighbour alone.
kernel void k(global int *out)
{
	local int words[6];
	local long sum;
	int id = get_local_id(0);
	if (id < 6)
		words[id] = 0;
	if (id == 0)
		sum = 0;
	barrier(CLK_LOCAL_MEM_FENCE);

	atomic_add(&words[id & 1], id);
	atomic_min(&words[2], -id);
	atomic_cmpxchg(&words[3], 0, 1);
	atomic_cmpxchg(&words[3], 5, 7);
	atomic_fetch_add((local atomic_float *)&words[4], 1.0f);
	atomic_store((local atomic_int *)&words[5], 9);
	atom_add(&sum, (long)id << 32);
	int ticket = atom_inc(&sum);
	barrier(CLK_LOCAL_MEM_FENCE);

	if (id < 6) {
		int word = atomic_load((local atomic_int *)&words[id]);
		out[id] = id == 4 ? (int)as_float(word) : word;
	}
	if (ticket == 0)
		vstore2(as_int2(sum), 3, out);
}
