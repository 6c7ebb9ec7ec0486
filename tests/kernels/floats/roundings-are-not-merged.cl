/*!
[config]
require_device_extensions: cl_khr_fp16 cl_khr_fp64

[test]
kernel_name: head_and_remainder
global_size: 2
arg_in: 1 buffer double[2] 0x1.00000004p0 0x1.7fffffffff8p1
arg_out: 0 buffer float[4] 1 0x1p-30 3 -0x1p-40

[test]
name: a double rounds to a tie of halves as it becomes a float
kernel_name: twice
arg_in: 1 double 0x1.0020000001p0
arg_out: 0 buffer ushort[1] 0x3c00

[test]
kernel_name: from_integers
arg_in: 1 int 16777217
arg_out: 0 buffer double[3] 16777216 16777216 16777216
!*/
#pragma OPENCL EXTENSION cl_khr_fp16 : enable

kernel void head_and_remainder(global float *out, global const double *in)
{
	size_t i = get_global_id(0);
	float head = in[i];

	out[2 * i] = head;
	out[2 * i + 1] = in[i] - head;
}

kernel void twice(global half *out, double x)
{
	*out = (float)x;
}

kernel void from_integers(global double *out, int n)
{
	out[0] = (float)n;
	out[1] = (int)(float)n;
	out[2] = (uint)(float)(uint)n;
}
