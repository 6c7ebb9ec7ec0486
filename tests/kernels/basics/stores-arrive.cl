/*!
[config]
cause: the driver loses or misplaces stores to global memory
global_size: 64

[test]
name: words
kernel_name: words
arg_in: 0 buffer uint[64] repeat 0
arg_out: 0 buffer uint[64] repeat 1 2 3 4

[test]
name: every width
kernel_name: widths
arg_in: 0 buffer uchar[64] repeat 0
arg_in: 1 buffer ushort[64] repeat 0
arg_in: 2 buffer ulong[64] repeat 0
arg_in: 3 buffer uint4[64] repeat 0
arg_out: 0 buffer uchar[64] repeat 1 2
arg_out: 1 buffer ushort[64] repeat 0x101 0x202
arg_out: 2 buffer ulong[64] repeat 0x100000001 0x200000002
arg_out: 3 buffer uint4[64] repeat 1 2 3 4 2 3 4 5
!*/

kernel void words(global uint *out)
{
	out[get_global_id(0)] = 1 + get_global_id(0) % 4;
}

kernel void widths(global uchar *bytes, global ushort *shorts, global ulong *longs, global uint4 *vectors)
{
	uint i = get_global_id(0), value = 1 + i % 2;

	bytes[i] = value;
	shorts[i] = value * 0x101;
	longs[i] = upsample(value, value);
	vectors[i] = value + (uint4)(0, 1, 2, 3);
}
