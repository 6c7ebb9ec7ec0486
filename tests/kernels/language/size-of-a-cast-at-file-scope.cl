/*!
[test]
kernel_name: k
arg_out: 0 buffer int[3] 8 1 1065353216
arg_in: 1 int 1
!*/

constant int size = sizeof(as_uint2(1ul));

kernel void k(global int *out, int one)
{
	out[0] = size;
	out[1] = as_uint2(1ul << 32).y;
	out[2] = one;
	out[2] = as_int(as_float(as_int((float)as_uint(out[2]))));
}
