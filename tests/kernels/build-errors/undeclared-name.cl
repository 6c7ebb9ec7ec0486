/*!
[config]
expect_build_fail: true
build_log_contains: :10:9:
build_log_contains: undeclared identifier 'missing'
!*/

kernel void k(global int *out)
{
	*out = missing;
}
