/*!
[config]
build_options: -cl-std=CLC++2021 -Werror

[test]
kernel_name: k
global_size: 4
local_size: 4
arg_in: 1 buffer float[1] 1.5
arg_out: 1 buffer float[1] 11.5
arg_out: 0 buffer int[4] 13 12 11 10
!*/
template <class T, class Atomic> void add(Atomic *sum, T term)
{
	T seen = atomic_load(sum);
	while (!atomic_compare_exchange_weak(sum, &seen, seen + term))
		;
}

kernel __attribute__((vec_type_hint(uint4))) void k(global int *out, global atomic_float *sum)
{
	local int shared[4];
	int id = get_local_id(0);
	shared[id] = id + dot_4x8packed_uu_uint(0x0201, 0x0304);
	barrier(CLK_LOCAL_MEM_FENCE);
	work_group_barrier(CLK_LOCAL_MEM_FENCE, memory_scope_work_group);
	atomic_work_item_fence(CLK_GLOBAL_MEM_FENCE, memory_order_acq_rel, memory_scope_device);
	out[id] = isnan(NAN) ? shared[3 - id] : 0;
	add(sum, id + 1.f);
	if (id > 3)
		printf("%d\n", id);
#ifdef __opencl_c_kernel_clock_scope_device
	if (id > 3)
		out[0] = clock_read_hilo_device().x;
#endif
}
