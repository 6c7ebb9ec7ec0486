/*!
[config]
clc_version_min: 30
require_device_extensions: cl_khr_fp16

[test]
kernel_name: in_global
global_size: 256
arg_in: 0 buffer half[7] repeat 1
arg_out: 0 buffer half[7] 257 -127 -252 255 513 7 1

[test]
kernel_name: in_local
global_size: 64
local_size: 64
arg_out: 0 buffer half[4] 68 -29 -59 63

[test]
name: a generic pointer to global memory
kernel_name: old_values
arg_in: 2 int 1
arg_in: 1 buffer half[3] 9 9 9
arg_out: 1 buffer half[3] 9 -4 9
arg_out: 0 buffer half[6] 1.5 -0.0 0 2 -1 -4

[test]
name: a generic pointer to local memory
kernel_name: old_values
arg_in: 2 int 0
arg_in: 1 buffer half[3] 9 9 9
arg_out: 0 buffer half[6] 1.5 -0.0 0 2 -1 -4
!*/
#pragma OPENCL EXTENSION cl_khr_fp16 : enable

// Neighbours share a word, and work-items change them all at once.
#define CONTEND(a, id)                                                                         \
	atomic_fetch_add(&a[0], 1.h);                                                          \
	atomic_fetch_sub_explicit(&a[1], 0.5h, memory_order_relaxed);                          \
	atomic_fetch_min_explicit(&a[2], (half)(3 - id), memory_order_acq_rel, memory_scope_work_group); \
	atomic_fetch_max(&a[3], id == 9 ? (half)NAN : (half)id);

kernel void in_global(global atomic_half *a)
{
	int id = get_global_id(0);
	CONTEND(a, id)
	if (id == 5)
		((global half *)a)[5] = 7;
	atomic_fetch_add(&a[4], 2.h);
}

kernel void in_local(global half *out)
{
	local atomic_half a[4];
	local half plain[4];
	int id = get_local_id(0);
	if (id < 4)
		atomic_store(&a[id], 1.h), plain[id] = id;
	barrier(CLK_LOCAL_MEM_FENCE);
	CONTEND(a, id)
	barrier(CLK_LOCAL_MEM_FENCE);
	if (id < 4)
		out[id] = atomic_load(&a[id]) + plain[3 - id];
}

kernel void old_values(global half *out, global atomic_half *in_buffer, int chosen)
{
	local atomic_half in_group[2];
	atomic_half *a = chosen ? in_buffer + 1 : (atomic_half *)in_group + 1;
	atomic_store(a, 1.5h);
	out[0] = atomic_exchange(a, -0.h);
	out[1] = atomic_fetch_max(a, 0.h);
	out[2] = atomic_fetch_add(a, 2.h);
	out[3] = atomic_fetch_sub(a, 3.h);
	out[4] = atomic_fetch_min(a, -4.h);
	out[5] = atomic_load_explicit(a, memory_order_acquire);
}
