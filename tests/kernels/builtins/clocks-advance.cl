/*!
[config]
require_device_extensions: cl_khr_kernel_clock
shader_contains: OpReadClockKHR

[test]
kernel_name: advance
arg_out: 0 buffer int[2] 1 1
!*/
// Each reading is a new one: the loop would otherwise run to its limit.
kernel void advance(global int *out)
{
	ulong start = clock_read_sub_group(), now = start;
	for (int i = 0; i < 1000000 && now == start; i++)
		now = clock_read_sub_group();
	out[0] = now > start;
	out[1] = as_ulong(clock_read_hilo_sub_group()) >= now;
}
