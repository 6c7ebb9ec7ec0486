/*!
[config]
clc_version_min: 20
expect_build_fail: true
build_log_contains: `table` at <source>:12 is too large
!*/

global int table[1 << 29];

kernel void k(global int *out)
{
	*out = table[*out];
}
