/*!
[config]
clc_version_min: 30
require_device_extensions: cl_khr_fp64 cl_khr_int64_base_atomics cl_khr_int64_extended_atomics
arg_in: 1 buffer ulong[2] 0 0
arg_out: 0 buffer int[32] repeat 1 2 0 3 1 1 1 6

[test]
name: float
kernel_name: on_float

[test]
name: double
kernel_name: on_double

[test]
name: uintptr_t
kernel_name: on_uintptr_t

[test]
name: ptrdiff_t
kernel_name: on_ptrdiff_t
!*/

// Each step depends on the one before it. `out` gets 1 2 0 3 1 1 1 6.
#define STEPS(object, expected, out) \
	atomic_init(object, 1); \
	out[0] = atomic_load(object); \
	atomic_store(object, 2); \
	out[1] = atomic_exchange(object, 3); \
	*expected = 9; \
	out[2] = atomic_compare_exchange_strong(object, expected, 4); \
	out[3] = *expected; \
	out[4] = atomic_compare_exchange_strong_explicit(object, expected, 4, RELAXED, RELAXED, memory_scope_work_group); \
	while (!atomic_compare_exchange_weak(object, expected, *expected + 1)) {} \
	out[5] = *expected == 4; \
	while (!atomic_compare_exchange_weak_explicit(object, expected, *expected + 1, RELAXED, RELAXED)) {} \
	out[6] = *expected == 5; \
	out[7] = atomic_load_explicit(object, RELAXED, memory_scope_work_group); \
	out += 8;
#define RELAXED memory_order_relaxed

#define KERNEL(type) \
	kernel void on_##type(global int *out, global atomic_##type *in_global) \
	{ \
		local atomic_##type in_local; \
		local type local_value; \
		type value; \
		volatile atomic_##type *anywhere = *out ? (atomic_##type *)&in_local : (atomic_##type *)in_global; \
		type *any_value = &value; \
		STEPS(in_global, &value, out) \
		STEPS(&in_local, &local_value, out) \
		STEPS(anywhere, any_value, out) \
		STEPS(&in_local, (global type *)(in_global + 1), out) \
	}

KERNEL(float)
KERNEL(double)
KERNEL(uintptr_t)
KERNEL(ptrdiff_t)
