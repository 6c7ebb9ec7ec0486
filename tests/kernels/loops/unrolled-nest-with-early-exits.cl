/*!
[config]
name: unrolled-nest-with-early-exits
clc_version_min: 12

[test]
kernel_name: k
global_size: 3 0 0
arg_out: 0 buffer int[3] 0 222 444
arg_in: 1 buffer int[8] 5 3 4 1 2 0 2 9
!*/

/*
 * The inner loop's bounds are constant only once the outer is unrolled. The second loop leaves at a
 * trip that differs between work-items, straight into a third, and its counter is used afterwards.
 */
kernel void k(global int *out, global const int *in)
{
	int v[5], i, limit = in[5 + get_global_id(0)];

	for (i = 0; i < 5; i++)
		v[i] = in[i];
	for (i = 0; i < 4; i++)
		for (int j = i + 1; j < 5; j++)
			if (v[j] < v[i]) {
				int low = v[j];
				v[j] = v[i];
				v[i] = low;
			}
	for (i = 0; i < 4; i++)
		if (v[i] > limit)
			break;
	int sum = i;
	for (int j = 0; j < 2; j++)
		sum = sum * 10 + i;
	out[get_global_id(0)] = sum;
}
