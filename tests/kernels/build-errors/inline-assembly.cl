/*!
[config]
expect_build_fail: true
build_log_contains: assembly
!*/

kernel void k(global int *out)
{
	int lane;
	__asm__("mov.u32 %0, %%laneid;" : "=r"(lane));
	*out = lane;
}
