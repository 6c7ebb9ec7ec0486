/*!
[config]
expect_build_fail: true
build_log_contains: <source>:9
!*/

kernel void k(global ulong *out)
{
	out[0] = (ulong)&&end;
end:;
}
