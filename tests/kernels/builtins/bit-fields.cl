/*!
[test]
kernel_name: fields
arg_in: 1 buffer uint[3] 0x12345678 4 12
arg_out: 0 buffer uint[7] 0x1234abc8 0x567 0xfffffff8 0x1e6a2c48 0x1e 0x12345678 0x1e6a2c48
!*/
kernel void fields(global uint *out, global const uint *in)
{
	uint x = in[0], offset = in[1], count = in[2];
	out[0] = bitfield_insert(x, 0xfabcu, offset, count);
	out[1] = bitfield_extract_unsigned(x, offset, count);
	out[2] = bitfield_extract_signed((char)x, 0, offset);
	out[3] = bit_reverse(x);
	out[4] = bit_reverse((uchar)x);
	out[5] = bitfield_extract_unsigned(x, 0, count + 20);
	out[6] = bit_reverse((ulong2)(0, x)).y >> 32;
}
