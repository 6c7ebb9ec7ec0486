/*!
[config]
require_device_extensions: cl_khr_fp16
arg_in: 1 buffer float[4] 1.0002 2049 100000 0.1
arg_out: 0 buffer float[4] 1 2048 inf 0x1.998p-4

[test]
kernel_name: directly
global_size: 4

[test]
kernel_name: as_a_vector

[test]
kernel_name: through_local_memory
global_size: 4
local_size: 4

[test]
kernel_name: around_a_loop
arg_in: 2 int 4

[test]
kernel_name: stored_and_loaded
global_size: 4
!*/
#pragma OPENCL EXTENSION cl_khr_fp16 : enable

kernel void directly(global float *out, global const float *in)
{
	out[get_global_id(0)] = (half)in[get_global_id(0)];
}

kernel void as_a_vector(global float4 *out, global const float4 *in)
{
	*out = convert_float4(-fabs(-convert_half4(*in)));
	*out = -*out;
}

kernel void through_local_memory(global float *out, global const float *in)
{
	local half tile[4];

	tile[get_local_id(0)] = in[get_global_id(0)];
	out[get_global_id(0)] = tile[get_local_id(0)];
}

kernel void around_a_loop(global float *out, global const float *in, int count)
{
	half last = 0;

	for (int i = 0; i <= count; i++) {
		if (i > 0)
			out[i - 1] = last;
		last = in[i % count];
	}
}

kernel void stored_and_loaded(global float *out, global const float *in)
{
	ushort bits;

	vstore_half(in[get_global_id(0)], 0, (half *)&bits);
	out[get_global_id(0)] = vload_half(0, (half *)&bits);
}
