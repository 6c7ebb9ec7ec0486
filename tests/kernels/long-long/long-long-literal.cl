/*!
[test]
kernel_name: k
global_size: 2
arg_out: 0 buffer ulong[2] 0x20000000005 0x8000000000000007
arg_in: 1 buffer ulong[2] 0x100000005 7
arg_in: 2 buffer int[2] 41 63
!*/

/*
 * Constants copied from C keep their ULL suffix. The result is the same whether
 * that type has 64 bits or 128.
 */
kernel void k(global ulong *out, global const ulong *in, global const int *bit)
{
	size_t i = get_global_id(0);

	out[i] = (in[i] & 0xffffffffULL) | 1ULL << bit[i];
}
