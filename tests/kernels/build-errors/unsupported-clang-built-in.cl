/*!
[config]
expect_build_fail: true
build_log_contains: <source>:10: the built-in function behind `llvm.readcyclecounter`
!*/

kernel void k(global ulong *out)
{
	out[0] = 1;
	out[1] = __builtin_readcyclecounter();
}
