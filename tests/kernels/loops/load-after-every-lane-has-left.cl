/*!
[config]
name: load-after-every-lane-has-left
clc_version_min: 12

[test]
kernel_name: k
global_size: 2 0 0
local_size: 1 0 0
arg_out: 0 buffer int[2] 7 7
arg_in: 1 buffer int[1] NULL
!*/

/* No work-item takes the branch, so the null pointer must not be read. */
kernel void k(global int *out, global const int *optional)
{
	int value = 7;

	if (optional)
		value = *optional;
	out[get_global_id(0)] = value;
}
