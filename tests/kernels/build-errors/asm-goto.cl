/*!
[config]
expect_build_fail: true
build_log_contains: <source>:9
!*/

kernel void k(global int *out)
{
	__asm__ goto("" : : : : end);
	out[0] = 1;
end:;
}
