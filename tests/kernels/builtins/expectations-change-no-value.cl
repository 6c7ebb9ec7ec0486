/*!
[test]
kernel_name: negate_large
global_size: 4
arg_in: 0 buffer int[4] 1 5 2 9
arg_out: 0 buffer int[4] 1 -5 2 -9
!*/
kernel void negate_large(global int *values)
{
	size_t i = get_global_id(0);
	__builtin_assume(i < 4);
	if (__builtin_expect(values[i] > 3, 0))
		values[i] = __builtin_expect(-values[i], 1);
}
