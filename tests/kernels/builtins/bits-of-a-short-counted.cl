/*!
[test]
kernel_name: count
arg_in: 1 buffer ushort[2] 0xffff 0x8001
arg_in: 2 buffer uchar[1] 0x81
arg_out: 0 buffer uint[8] 16 2 2 2 16 0x80010000 0x8001 24
!*/
kernel void count(global uint *out, global const ushort *shorts, global const uchar *bytes)
{
	out[0] = popcount((ulong)shorts[0]);
	out[1] = popcount((uint)shorts[1]);
	out[2] = popcount(shorts[1]);
	out[3] = popcount((uint)bytes[0]);
	out[4] = clz((uint)shorts[1]);
	out[5] = bit_reverse((uint)shorts[1]);
	out[6] = bit_reverse(shorts[1]);
	out[7] = clz((uint)bytes[0]);
}
