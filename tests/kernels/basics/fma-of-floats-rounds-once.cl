/*!
[test]
name: fma
cause: the driver splits the fma of floats into a product and a sum, and so rounds twice
kernel_name: k
global_size: 64
arg_in: 1 buffer float[64] repeat 0x1.001p0 0x1.000002p3
arg_in: 2 buffer float[64] repeat -0x1.002p0 -0x1.000004p6
arg_out: 0 buffer float[64] repeat 0x1p-24 0x1p-40
!*/

/* Each addend cancels the rounded square, so a split operation gives zero. */
kernel void k(global float *out, global const float *factor, global const float *addend)
{
	size_t i = get_global_id(0);

	out[i] = fma(factor[i], factor[i], addend[i]);
}
