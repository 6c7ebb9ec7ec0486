/*!
[config]
expect_build_fail: true
build_log_contains: <source>:9
!*/

kernel void k(global float *out)
{
	*out *= 0.1L;
}
