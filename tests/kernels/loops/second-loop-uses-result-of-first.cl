/*!
[test]
kernel_name: k
arg_out: 0 buffer uint[4] 26 27 28 29
arg_in: 1 uint 1
!*/

/* Both loops unroll together, and the sum in the second can be folded into the last sum of the first. */
kernel void k(global uint *out, uint x)
{
	int i = 0;

	do
		x = x * x + 1;
	while (++i < 3);
	for (uint j = 0; j < 4; j++)
		out[j] = x + j;
}
