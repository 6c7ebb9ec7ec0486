/*!
[test]
name: a helper divides by a direction that is constant
kernel_name: through_a_helper
arg_in: 1 buffer float[4] 3 -3 2 0
arg_out: 0 buffer float[4] inf -inf 2 0

[test]
name: zero is the dividend
kernel_name: of_zero
arg_in: 1 buffer float[3] -3 0 inf
arg_out: 0 buffer float[3] -0.0 nan 0

[test]
name: the driver unrolls a loop that starts at zero
kernel_name: by_an_index
global_size: 2
local_size: 2
arg_in: 1 buffer float[2] -3 inf
arg_out: 0 buffer float[6] -inf -0.0 nan -3 -3 inf
!*/
float3 steps_to(float3 point, float3 direction)
{
	return point / direction;
}

kernel void through_a_helper(global float4 *out, global const float4 *in)
{
	*out = (float4)(steps_to(in->xyz, (float3)(0, 0, 1)), 0);
}

kernel void of_zero(global float *out, global const float *in)
{
	for (int i = 0; i < 3; i++)
		out[i] = 0 / in[i];
}

kernel void by_an_index(global float *out, global const float *in)
{
	float x = in[0], y = in[1], step = 0;

	for (uint i = 0; i < (uint)get_local_size(0); i++, step++) {
		out[3 * i] = x / i;
		out[3 * i + 1] = x * step;
		out[3 * i + 2] = y * i;
	}
}
