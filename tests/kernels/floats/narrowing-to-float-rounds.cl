/*!
[config]
require_device_extensions: cl_khr_fp64
arg_in: 1 buffer double[4] 0x1.00000004p0 0x1.7fffffffff8p1 1e300 16777217
arg_out: 0 buffer double[4] 1 3 inf 16777216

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
!*/
kernel void directly(global double *out, global const double *in)
{
	out[get_global_id(0)] = (float)in[get_global_id(0)];
}

kernel void as_a_vector(global double4 *out, global const double4 *in)
{
	*out = convert_double4(-fabs(-convert_float4(*in)));
	*out = -*out;
}

kernel void through_local_memory(global double *out, global const double *in)
{
	local float tile[4];

	tile[get_local_id(0)] = in[get_global_id(0)];
	out[get_global_id(0)] = tile[get_local_id(0)];
}

kernel void around_a_loop(global double *out, global const double *in, int count)
{
	float last = 0;

	for (int i = 0; i <= count; i++) {
		if (i > 0)
			out[i - 1] = last;
		last = in[i % count];
	}
}
