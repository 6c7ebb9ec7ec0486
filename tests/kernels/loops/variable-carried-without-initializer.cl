/*!
[test]
kernel_name: k
arg_out: 0 buffer int[1] 21
arg_in: 1 int 4
!*/

/* `last` is only touched deep inside the loop, and its value must still reach the next trip. */
kernel void k(global int *out, int count)
{
	int last, sum = 0;

	for (int i = 0; i < count; i++) {
		if (i != 2) {
			if (i > 0)
				sum += last;
			last = i + 10;
		}
	}
	*out = sum;
}
