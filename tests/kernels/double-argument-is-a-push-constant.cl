/*!
[config]
require_device_extensions: cl_khr_fp64
shader_contains: OpTypePointer PushConstant %double

[test]
kernel_name: k
arg_out: 0 buffer double[1] 0x1.0000000000001p+1
arg_in: 1 double 0x1.0000000000001p+0
!*/

kernel void k(global double *out, double value)
{
	*out = value + value;
}
