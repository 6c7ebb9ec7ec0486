/*!
[config]
expect_build_fail: true
build_log_contains: undefined function `_Z11convert_rgbj` at <source>:11
!*/

__attribute__((overloadable)) uint convert_rgb(uint a);

kernel void k(global uint *out)
{
	*out = convert_rgb(*out);
}
