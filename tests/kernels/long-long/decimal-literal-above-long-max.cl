/*!
[test]
kernel_name: k
global_size: 2
arg_out: 0 buffer ulong[2] 10000000000000000001 10000000000000000002
arg_in: 1 buffer ulong[2] 1 2
!*/

/*
 * An unsuffixed decimal literal that does not fit a long has clang's 128-bit
 * `long long` type, so the sum is done in i128 and then truncated.
 */
kernel void k(global ulong *out, global const ulong *in)
{
	size_t i = get_global_id(0);

	out[i] = in[i] + 10000000000000000000;
}
