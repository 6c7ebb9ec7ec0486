/*!
[test]
kernel_name: k
arg_out: 0 buffer uint2[4] 2 1 4 1 3 7 9 0
arg_in: 1 buffer ulong[1] 9
!*/

/* A constant scalar is seen as a vector: directly, nested, and from constant and global memory. */
constant ulong pair = 0x700000003;

kernel void k(global uint2 *out, global const volatile ulong *in)
{
	out[0] = as_uint2(0x100000002ul);
	out[1] = convert_uint2(as_uchar4(as_int(0x01020304u)).xw);
	out[2] = as_uint2(pair);
	out[3] = as_uint2(*in++);
}
