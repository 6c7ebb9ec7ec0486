/*!
[config]
expect_build_fail: true
build_log_contains: `count` at steps.h:21 is recursive
!*/

#line 20 "steps.h"
int count(int n) {
	return n ? count(n - 1) + 1 : 0;
}

kernel void k(global int *out)
{
	*out = count(*out);
}
