/*!
[test]
name: compared
kernel_name: compared
arg_in: 1 buffer uchar[8] 9 9 9 9 0 2 4 0
arg_out: 0 buffer uint[3] 4 2 1

[test]
name: compared_shorts
kernel_name: compared_shorts
arg_in: 1 buffer ushort[4] 900 900 0 2
arg_out: 0 buffer uint[2] 450 1

[test]
name: carried
kernel_name: carried
arg_in: 1 buffer uchar[12] 90 90 90 90 3 3 3 3 0 2 5 0
arg_in: 2 int 3
arg_out: 0 buffer uint[2] 15 6

[test]
name: masked
kernel_name: masked
arg_in: 1 buffer uint[2] 9 0
arg_out: 0 buffer uint[4] 0 0 0 0

[test]
name: divisor_tested_afterwards
kernel_name: tested
arg_in: 1 buffer uint[2] 9 0
arg_out: 0 buffer uint[1] 7

[test]
name: ints_by_minus_one
kernel_name: ints
arg_in: 1 buffer int[8] -2147483648 2147483647 -7 -7 -1 -1 -1 2
arg_out: 0 buffer int[6] -2147483647 7 -3 0 0 -1

[test]
name: longs_by_minus_one
kernel_name: longs
arg_in: 1 buffer long[8] -9223372036854775808 9223372036854775807 -7 -7 -1 -1 4294967295 0
arg_out: 0 buffer long[4] -9223372036854775807 0 0 -7
!*/

/* A quotient by zero, or of the least integer by -1, has an unspecified value. No test reads that value itself. */

kernel void compared(global uint *out, global const uchar4 *in)
{
	uchar4 quotients = in[0] / in[1];
	char4 small = quotients < in[0];

	out[0] = as_uint(quotients) >> 8 & 0xff;
	out[1] = as_uint(quotients) >> 16 & 0xff;
	out[2] = (as_uint(small) & 0xffff00) == 0xffff00;
}

kernel void compared_shorts(global uint *out, global const ushort2 *in)
{
	ushort2 quotients = in[0] / in[1];

	out[0] = as_uint(quotients) >> 16;
	out[1] = as_uint(quotients < in[0]) >> 31;
}

kernel void carried(global uint *out, global const uchar4 *in, int count)
{
	uchar4 quotients = in[0];

	for (int i = 1; i < count; i++)
		quotients /= in[i];
	out[0] = as_uint(quotients) >> 8 & 0xff;
	out[1] = as_uint(quotients) >> 16 & 0xff;
}

kernel void masked(global uint *out, global const uint *in)
{
	uint byte = in[0] & 0xff, divisor = in[1] & 0xff;
	volatile uint results[4] = {
		byte / divisor & 0xff, byte % divisor & 0xff, (int)byte / (int)divisor & 0xff, (int)byte % (int)divisor & 0xff,
	};

	for (int i = 0; i < 4; i++)
		out[i] = results[i] >> 8;
}

kernel void tested(global uint *out, global const uint *in)
{
	local volatile uint quotient;

	quotient = in[0] / in[1];
	*out = in[1] == 0 ? 7 : quotient;
}

kernel void ints(global int *out, global const int4 *in)
{
	local volatile int4 results[2];

	results[0] = in[0] / in[1];
	results[1] = in[0] % in[1];
	vstore3(results[0].yzw, 0, out);
	vstore3(results[1].yzw, 1, out);
}

kernel void longs(global long2 *out, global const long4 *in)
{
	local volatile long4 results[2];

	results[0] = in[0] / in[1];
	results[1] = in[0] % in[1];
	out[0] = results[0].yz;
	out[1] = results[1].yz;
}
