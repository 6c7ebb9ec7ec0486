/*!
[config]
clc_version_min: 30
global_size: 256
local_size: 64

[test]
kernel_name: floats
arg_in: 0 buffer float[6] 1 0 nan 0 -0.0 0
arg_out: 0 buffer float[6] 32641 -128 -100 -0.0 0 8064
!*/
kernel void floats(global atomic_float *all)
{
	local atomic_float sum;
	float id = get_global_id(0);
	atomic_fetch_add(&all[0], id);
	atomic_fetch_sub_explicit(&all[1], 0.5f, memory_order_relaxed);
	// A number replaces a NaN, and the zeros are ordered.
	atomic_fetch_min(&all[2], id == 7 ? NAN : id - 100);
	atomic_fetch_min(&all[3], -0.0f);
	atomic_fetch_max(&all[4], 0.0f);
	if (get_local_id(0) == 0)
		atomic_init(&sum, 0);
	barrier(CLK_LOCAL_MEM_FENCE);
	atomic_fetch_add(&sum, (float)get_local_id(0));
	barrier(CLK_LOCAL_MEM_FENCE);
	if (get_local_id(0) == 0)
		atomic_fetch_add(&all[5], atomic_load(&sum));
}
