/*!
[config]
name: unrolled-searches
arg_in: 1 buffer int[81] 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 \
  27 28 29 30 31 32 33 34 35 36 37 38 39 40 41 42 43 44 45 46 47 48 49 50 51 52 53 \
  54 55 56 57 58 59 60 61 62 63 64 65 66 67 68 69 70 71 72 73 74 75 76 77 78 79 80

[test]
name: window
kernel_name: window
global_size: 6
arg_out: 0 buffer int[6] 77 78 79 80 -1 -1

[test]
name: hinted
kernel_name: hinted
global_size: 6
arg_out: 0 buffer int[6] 77 78 79 80 -1 -1

[test]
name: as_long_as_the_group
kernel_name: as_long_as_the_group
global_size: 81
local_size: 81
arg_out: 0 buffer int[1] 80
!*/

/* Unrolled, by Clinker or by the driver, each trip would nest in the one before: 81 deep. */
int find(global const int *in, int value)
{
	for (int y = 0; y < 9; y++)
		for (int x = 0; x < 9; x++)
			if (in[y * 9 + x] == value)
				return y * 9 + x;
	return -1;
}

kernel void window(global int *out, global const int *in)
{
	out[get_global_id(0)] = find(in, 77 + get_global_id(0));
}

kernel void hinted(global int *out, global const int *in)
{
	int at;

#pragma unroll
	for (at = 0; at < 81; at++)
		if (in[at] == 77 + get_global_id(0))
			break;
	out[get_global_id(0)] = at < 81 ? at : -1;
}

kernel void as_long_as_the_group(global int *out, global const int *in)
{
	int at;

#pragma unroll
	for (at = 0; at < (int)get_local_size(0); at++)
		if (in[at] == get_local_id(0))
			break;
	if (get_local_id(0) == 80)
		*out = at;
}
