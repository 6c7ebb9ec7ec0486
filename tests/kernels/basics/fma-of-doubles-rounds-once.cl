/*!
[config]
require_device_extensions: cl_khr_fp64

[test]
name: fma
cause: the driver splits the fma of doubles into a product and a sum, and so rounds twice
kernel_name: k
global_size: 64
arg_in: 1 buffer double[64] repeat 0x1.0000002p0 0x1.0000000000001p3
arg_in: 2 buffer double[64] repeat -0x1.0000004p0 -0x1.0000000000002p6
arg_out: 0 buffer double[64] repeat 0x1p-54 0x1p-98
!*/

/* Each addend cancels the rounded square, so a split operation gives zero. */
kernel void k(global double *out, global const double *factor, global const double *addend)
{
	size_t i = get_global_id(0);

	out[i] = fma(factor[i], factor[i], addend[i]);
}
