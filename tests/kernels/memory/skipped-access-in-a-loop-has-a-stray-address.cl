/*!
[config]
global_size: 2
arg_in: 1 buffer int[2] 5 7
arg_in: 2 int 3

[test]
kernel_name: loads
arg_in: 0 buffer int[2] 0 0
arg_out: 0 buffer int[2] 15 42

[test]
kernel_name: stores
arg_in: 0 buffer int[2] 0 0
arg_out: 0 buffer int[2] 7 7
!*/

/* For i = 0, (p + 1)[i - 1] is 16 GiB past p[i], so it cannot stand for p[i] outside the loop. */
kernel void loads(global int *out, global const int *in, int n)
{
	uint i = get_global_id(0);
	int sum = 0;
	for (int k = 0; k < n; k++) {
		if (i > 0)
			sum += (in + 1)[i - 1];
		sum += in[i];
	}
	out[i] = sum;
}

kernel void stores(global int *out, global const int *in, int n)
{
	uint i = get_global_id(0);
	for (int k = 0; k < n; k++) {
		if (i > 0 && k == 0)
			(out + 1)[i - 1] = in[0];
		if (k == 1)
			out[i] = in[1];
	}
}
