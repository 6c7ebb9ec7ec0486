/*!
[test]
kernel_name: gather
arg_in: 1 buffer int[6] 10 11 12 13 14 15
arg_in: 2 int -2
arg_in: 3 uint 0xffffffff
arg_out: 0 buffer int[4] 11 10 14 12
!*/
// The constant of a signed sum may move into the address. That of an unsigned one wraps first.
kernel void gather(global int *out, global const int *in, int i, uint u)
{
	out[0] = in[i + 3];
	out[1] = (in + 5)[i - 3];
	out[2] = in[i + 9 - 3];
	out[3] = in[(int)(u + 0x7ffffff0u + 0x80000013u)];
}
