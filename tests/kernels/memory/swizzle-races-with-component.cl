/*!
[test]
kernel_name: k
global_size: 16
local_size: 8
arg_in: 0 buffer int[32] repeat 0
arg_out: 0 buffer int[32] repeat 60000
arg_in: 1 int 60000
!*/

/* No component has two writers, so no count may be lost when both groups run at once. */
kernel void k(volatile global int4 *tally, int rounds)
{
	size_t i = get_local_id(0);

	for (int r = 0; r < rounds; r++) {
		if (get_group_id(0) == 0)
			tally[i].wxz += 1;
		else
			tally[i].y += 1;
	}
}
