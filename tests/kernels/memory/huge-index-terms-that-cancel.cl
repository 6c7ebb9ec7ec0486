/*!
[test]
kernel_name: k
arg_out: 0 buffer uint[3] 30 30 30
arg_in: 1 ulong 1000000003
arg_in: 2 ulong 4000000000
!*/

/* Each index is small, though its terms do not fit in 32 bits of bytes. */
kernel void k(global uint *out, ulong index, ulong bytes)
{
	uint own[8];
	local uint shared[8];

	for (int i = 0; i < 8; i++)
		own[i] = shared[i] = 10 * i;
	out[0] = own[index - 1000000000UL];
	out[1] = shared[index - 1000000000UL];
	out[2] = *(uint *)((char *)own + (index * 4 - bytes));
}
