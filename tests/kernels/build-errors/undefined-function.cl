/*!
[config]
expect_build_fail: true
build_log_contains: <source>:11: undefined function `declared_only`
!*/

int declared_only(int n);

kernel void k(global int *out)
{
	*out = declared_only(*out);
}
