/*!
[test]
name: 200,000 trips
cause: the driver cuts long loops short
kernel_name: k
arg_in: 1 uint 200000
arg_out: 0 buffer uint[1] 2746056705
!*/

kernel void k(global uint *out, uint trips)
{
	uint state = 1;

	for (uint i = 0; i < trips; i++)
		state = state * 1664525 ^ i;
	*out = state;
}
