/*!
[config]
clc_version_min: 30
require_device_extensions: cl_khr_int64_base_atomics cl_khr_fp16 cl_ext_float_atomics
global_size: 32
local_size: 32
arg_out: 0 buffer int[1] 32

[test]
kernel_name: of_a_long

[test]
kernel_name: beside_a_long

[test]
kernel_name: of_a_half
!*/
// On some devices each of these atomic operations becomes a loop.
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
#pragma OPENCL EXTENSION cl_khr_fp16 : enable

#define COUNT(setup, acquire, release) \
	local int count; \
	if (get_local_id(0) == 0) \
		count = 0, setup; \
	barrier(CLK_LOCAL_MEM_FENCE); \
	while (acquire) \
		; \
	++*(volatile local int *)&count; \
	release; \
	barrier(CLK_LOCAL_MEM_FENCE); \
	*out = count

kernel void of_a_long(global int *out)
{
	local long lock;
	COUNT(lock = 0, atom_cmpxchg(&lock, 0, 1L << 40), atom_xchg(&lock, 0));
}

kernel void beside_a_long(global int *out)
{
	local int lock;
	local long visits;
	COUNT((lock = 0, visits = 0), atomic_cmpxchg(&lock, 0, 1), (atomic_xchg(&lock, 0), atom_inc(&visits)));
}

kernel void of_a_half(global int *out)
{
	local atomic_half lock;
	COUNT(atomic_store(&lock, 0.0h), atomic_exchange(&lock, 1.0h) != 0, atomic_store(&lock, 0.0h));
}
