/*!
[test]
kernel_name: k
arg_out: 0 buffer uint[1] 820
arg_in: 1 buffer uint[2] 7 4000
!*/

/* Forty copies of the helper's array would be more private memory than a work-item may have. */
uint second(global const uint *at, uint x)
{
	uint table[4096];

	table[at[0]] = x;
	table[at[1]] = x + 1;
	return table[at[at[0] & 1]];
}

kernel void k(global uint *out, global const uint *at)
{
	uint sum = 0;

	for (int i = 0; i < 40; i++)
		sum += second(at, i);
	*out = sum;
}
