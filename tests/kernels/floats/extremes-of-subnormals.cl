/*!
[test]
name: the right one of two subnormal numbers, or zero
kernel_name: extremes
global_size: 4
arg_in: 1 buffer uint[8] 1 2  2 1  0x80000003 5  5 0x80000003
arg_out: 0 buffer int[8] 1 1  1 1  1 1  1 1
!*/
/* A driver that compares subnormal numbers as zeros must not return the wrong one unchanged. */
kernel void extremes(global int *out, global const uint *in)
{
	size_t i = get_global_id(0);
	uint x = in[2 * i], y = in[2 * i + 1];
	/* At most one is negative, so their bits are in the same order as integers. */
	uint least = min((int)x, (int)y), most = max((int)x, (int)y);
	uint low = as_uint(fmin(as_float(x), as_float(y))), high = as_uint(fmax(as_float(x), as_float(y)));

	out[2 * i] = low == least || low << 1 == 0;
	out[2 * i + 1] = high == most || high << 1 == 0;
}
