/*!
[config]
global_size: 4
local_size: 4
arg_in: 1 buffer int[8] 1 2 13 4 15 6 7 18

[test]
kernel_name: first_large
arg_out: 0 buffer int[4] 13 13 15 18

[test]
kernel_name: with_two_exits
arg_out: 0 buffer int[4] 13 4 6 13
!*/
// The work-items leave in different trips.
kernel void first_large(global int *out, global const int *in)
{
	int at = get_global_id(0) * 2, value;
	do
		value = in[at++];
	while (value < 10);
	out[get_global_id(0)] = value;
}

kernel void with_two_exits(global int *out, global const int *in)
{
	int id = get_global_id(0), value;
	for (int at = id == 3 ? 2 : 0;; at++) {
		value = in[at];
		if (id % 3 == 0 && value > 10)
			break;
		if (value == 2 + 2 * id && id > 0)
			break;
	}
	out[id] = value;
}
