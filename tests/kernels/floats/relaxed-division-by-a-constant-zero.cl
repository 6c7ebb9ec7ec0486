/*!
[config]
build_options: -cl-unsafe-math-optimizations

[test]
kernel_name: k
arg_in: 1 buffer float[2] 3 -3
arg_out: 0 buffer float[2] inf -inf
!*/
// Unsafe optimisations give up the sign of zero, but not infinities.
kernel void k(global float2 *out, global const float2 *in)
{
	float zero = 0;

	*out = *in / zero;
}
