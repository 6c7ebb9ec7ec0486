/*!
[config]
expect_build_fail: true
build_log_contains: `declared_only` at <source>:11
!*/

int declared_only(int n);

kernel void k(global int *out)
{
	*out = declared_only(*out);
}
