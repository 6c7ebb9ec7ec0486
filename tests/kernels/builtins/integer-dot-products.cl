/*!
[test]
kernel_name: products
arg_in: 1 buffer uint[4] 0x80ff0201 0x7f03fe04 0x7fffff00 0xfffffff0
arg_out: 0 buffer int[8] -16259 17533 -15747 17021 -16259 0x7fffffff -1 2147467133
!*/
kernel void products(global int *out, global const uint *in)
{
	uint a = in[0], b = in[1];
	out[0] = dot(as_char4(a), as_char4(b));
	out[1] = dot(as_uchar4(a), as_uchar4(b));
	out[2] = dot(as_char4(a), as_uchar4(b));
	out[3] = dot_4x8packed_us_int(a, b);
	out[4] = dot_4x8packed_ss_int(a, b);
	out[5] = dot_acc_sat(as_uchar4(a), as_char4(b), (int)in[2]);
	out[6] = dot_acc_sat_4x8packed_uu_uint(a, b, in[3]);
	out[7] = dot_acc_sat(as_char4(a), as_char4(b), (int)in[2]);
}
