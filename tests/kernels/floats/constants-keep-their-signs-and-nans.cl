/*!
[test]
kernel_name: zeros
global_size: 1
local_size: 1
arg_out: 0 buffer float[8] -0.0 -0.0 -0.0 -0.0 -0.0 -0.0 -0.0 -0.0

[test]
kernel_name: all_bits_set
arg_out: 0 buffer int[2] 1 1
!*/

kernel void zeros(global float *out)
{
	// The size of a group can be a constant that only the driver knows.
	float small = -0.25f * get_local_size(0);
	vstore4((float4)(round(-0.0f), trunc(-0.25f), ceil(-0.25f), rint(-0.25f)), 0, out);
	vstore4((float4)(round(small), trunc(small), ceil(small), rint(small)), 1, out);
}

kernel void all_bits_set(global int *out)
{
	float nan = as_float(0xffffffff);
	out[0] = isnan(nan + 1 + 1 + 1);
	out[1] = isnan(nan * 3 - 2);
}
