/*!
[config]
require_device_extensions: cl_khr_fp64
expect_build_fail: true
build_log_contains: <source>:14
!*/

constant int fine[2] = {1, 2};
constant long double table[2] = {1, 2};

kernel void k(global int *out)
{
	out[0] = fine[out[1]];
	out[1] = table[out[0]];
}
