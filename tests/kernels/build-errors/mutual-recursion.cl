/*!
[config]
expect_build_fail: true
build_log_contains: ecurs
build_log_contains: ` at <source>:
!*/

int is_odd(int n);
int is_even(int n) { return n == 0 || is_odd(n - 1); }
int is_odd(int n) { return n != 0 && is_even(n - 1); }

kernel void k(global int *out)
{
	*out = is_even(*out);
}
