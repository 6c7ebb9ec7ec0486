/*!
[test]
kernel_name: divide
arg_in: 1 buffer uchar[8] 9 9 9 9 0 2 4 0
arg_in: 2 buffer ushort[4] 9 9 0 2
arg_out: 0 buffer uint[6] 4 2 1 1 4 1
!*/
kernel void divide(global uint *out, global const uchar4 *bytes, global const ushort2 *shorts)
{
	/* Packed into words, so that stray upper bits of one lane would reach the next. */
	uint quotients = as_uint(bytes[0] / bytes[1]), remainders = as_uint(bytes[0] % bytes[1]);
	out[0] = quotients >> 8 & 0xff;
	out[1] = quotients >> 16 & 0xff;
	out[2] = remainders >> 8 & 0xff;
	out[3] = remainders >> 16 & 0xff;
	out[4] = as_uint(shorts[0] / shorts[1]) >> 16;
	out[5] = as_uint(shorts[0] % shorts[1]) >> 16;
}
