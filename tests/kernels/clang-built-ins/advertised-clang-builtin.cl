/*!
[test]
kernel_name: k
arg_out: 0 buffer uint[2] 1 8
arg_in: 1 buffer uint[4] 0xffffffff 3 2 4
!*/

/*
 * A carry is taken from clang's built-in if the compiler says that it has it,
 * and computed by hand if not. Either way the program must build.
 */
uint add_carry(uint a, uint b, uint *sum)
{
#if __has_builtin(__builtin_add_overflow)
	return __builtin_add_overflow(a, b, sum);
#else
	*sum = a + b;
	return *sum < a;
#endif
}

kernel void k(global uint *out, global const uint *in)
{
	uint low, carry = add_carry(in[0], in[2], &low);

	out[0] = low;
	out[1] = in[1] + in[3] + carry;
}
