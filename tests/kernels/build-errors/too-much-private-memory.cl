/*!
[config]
expect_build_fail: true
build_log_contains: in the kernel at <source>:
!*/

kernel void k(global int *out)
{
	int large[1 << 20];

	large[out[0]] = 1;
	out[1] = large[out[2]];
}
