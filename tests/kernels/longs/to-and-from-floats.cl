// A long rounds once, though its words might each round, and a fraction is dropped.
/*!
[test]
kernel_name: from_long
global_size: 15
arg_in: 1 buffer ulong[15] 0 1 0xffffffffffffffff 0x8000000000000000 0x80000081 0xffffff7f 0x100000000 \
	0x10000010000 0x10000010001 0x10000030000 0x8000008000000001 0x7fffffbfffffffff 0xfffffefffffeffff \
	0x20000000000001 0x8000000000000401
arg_out: 0 buffer float[30] 0x0p0 0x0p0 0x1p0 0x1p0 0x1p64 -0x1p0 0x1p63 -0x1p63 0x1.000002p31 0x1.000002p31 \
	0x1.fffffep31 0x1.fffffep31 0x1p32 0x1p32 0x1p40 0x1p40 0x1.000002p40 0x1.000002p40 0x1.000004p40 0x1.000004p40 \
	0x1.000002p63 -0x1.fffffep62 0x1.fffffep62 0x1.fffffep62 0x1.fffffep63 -0x1.000002p40 0x1p53 0x1p53 0x1p63 \
	-0x1p63

[test]
kernel_name: to_long
global_size: 12
arg_in: 1 buffer float[12] 0x0p0 0x1.8p-1 -0x1.8p-1 -0x1.8p0 0x1p31 0x1.fffffep31 0x1p32 -0x1p32 0x1.000002p40 \
	-0x1.000002p54 0x1.fffffep62 -0x1p63
arg_out: 0 buffer ulong[24] 0 0 0 1 0 1 0xffffffffffffffff 3 0x80000000 0x100000000 0xffffff00 0x1fffffe00 \
	0x100000000 0x200000000 0xffffffff00000000 0x200000000 0x10000020000 0x20000040000 0xffbfffff80000000 \
	0x80000100000000 0x7fffff8000000000 0xffffff0000000000 0x8000000000000000 0x8000000000000000
!*/
kernel void from_long(global float2 *out, global const ulong *in)
{
	ulong x = in[get_global_id(0)];
	out[get_global_id(0)] = (float2)(x, (long)x);
}

kernel void to_long(global ulong2 *out, global const float *in)
{
	float x = in[get_global_id(0)];
	out[get_global_id(0)] = (ulong2)((long)x, (ulong)(x == -0x1p63f ? -x : 2 * fabs(x)));
}
