/*!
[test]
kernel_name: k
global_size: 4
arg_out: 0 buffer int[4] 0 0 1 0
arg_in: 1 buffer uint[4] 2 0 65536 1000
arg_in: 2 buffer uint[4] 3 9 65536 4000
!*/

/*
 * clang's checked multiplication must report overflow only when there is one.
 */
kernel void k(global int *out, global const uint *a, global const uint *b)
{
	size_t i = get_global_id(0);
	uint product;

	out[i] = __builtin_umul_overflow(a[i], b[i], &product);
}
