/*!
[test]
kernel_name: k
global_size: 16
local_size: 8
arg_in: 0 buffer int[16] repeat 0
arg_out: 0 buffer int[16] repeat 4000000
arg_in: 1 int 4000000
!*/

/*
 * One work-group counts in x and another in y of the same vectors. No component
 * has two writers, so no count may be lost. The fault needs both groups to run
 * at once.
 */
kernel void k(global int2 *tally, int rounds)
{
	size_t i = get_local_id(0);

	for (int r = 0; r < rounds; r++) {
		if (get_group_id(0) == 0)
			tally[i].x += 1;
		else
			tally[i].y += 1;
	}
}
