/*!
[config]
expect_build_fail: true
build_log_contains: undefined variable `missing` at <source>:12
!*/

extern constant int missing[];

kernel void k(global int *out)
{
	out[0] = 1;
	out[1] = missing[out[2]];
}
