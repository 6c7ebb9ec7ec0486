/*!
[config]
require_device_extensions: cl_khr_fp64

[test]
kernel_name: compute
arg_in: 1 buffer ulong[3] 3 5 0x0010000000000000
arg_out: 0 buffer ulong[12] 8 0x000ffffffffffffd 2 2 0x0010000000000000 0x3fe3333333333333 2 4 1 3 5 0x1e68000000000000
!*/
// Some drivers flush subnormal doubles. The inputs are 3 and 5 times the least of them, and DBL_MIN.
kernel void compute(global double *out, global const double *in)
{
	double three = in[0], five = in[1], least_normal = in[2];
	out[0] = three + five;
	out[1] = least_normal - three;
	// Ties round to even, and a product may round up to a normal number.
	out[2] = three * 0.5;
	out[3] = five * 0.5;
	out[4] = least_normal * 0x1.fffffffffffffp-1;
	out[5] = three / five;
	// 2.5 and 3.5, each rounded once.
	out[6] = fma(five, -0.5, five);
	out[7] = fma(three, -0.5, five);
	out[8] = as_double((long)(three < five && three != 0 && -five < -three));
	out[9] = fmin(five, three);
	out[10] = fmax(three, five);
	out[11] = sqrt(three * 3) / 2;
}
