/*!
[config]
name: overflow-tested-by-division
require_device_extensions: cl_khr_fp64

[test]
name: by_limit
kernel_name: by_limit
global_size: 4
arg_in: 0 buffer double[4] 0 0 0 0
arg_out: 0 buffer double[4] 1.5 0 1.5 0
arg_in: 1 buffer uint2[4] 3 7 65536 65536 65535 65537 2 2147483648
arg_in: 2 double 2

[test]
name: by_product
kernel_name: by_product
global_size: 4
arg_in: 0 buffer double[4] 0 0 0 0
arg_out: 0 buffer double[4] 1.5 0 1.5 0
arg_in: 1 buffer uint2[4] 3 7 65536 65536 65535 65537 2 2147483648
arg_in: 2 double 2
!*/

/* NVIDIA's driver could not compile these tests in a kernel that also divides doubles. */
#pragma OPENCL EXTENSION cl_khr_fp64 : enable

kernel void by_limit(global double *out, global const uint2 *in, double divisor)
{
	uint2 factors = in[get_global_id(0)];

	if (UINT_MAX / factors.x < factors.y)
		return;
	out[get_global_id(0)] = 3 / divisor;
}

kernel void by_product(global double *out, global const uint2 *in, double divisor)
{
	uint2 factors = in[get_global_id(0)];

	if (factors.x * factors.y / factors.x != factors.y)
		return;
	out[get_global_id(0)] = 3 / divisor;
}
