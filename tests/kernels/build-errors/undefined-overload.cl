/*!
[config]
expect_build_fail: true
build_log_contains: <source>:11: undefined function `_Z11convert_rgbj`
!*/

__attribute__((overloadable)) uint convert_rgb(uint a);

kernel void k(global uint *out)
{
	*out = convert_rgb(*out);
}
