/*!
[config]
name: irreducible-loop-that-nothing-enters
arg_in: 0 buffer int[2] 5 1
arg_out: 0 buffer int[2] 5 2

[test]
kernel_name: counted

[test]
kernel_name: stepped
!*/

/* Once the outer test folds, each value in the loop has only itself to come from. */
kernel void counted(global int *p)
{
	int never = 0, fuel = 6;

	if (never) {
		if (p[0])
			goto second;
first:
		p[0]++;
second:
		if (fuel-- > 0)
			goto first;
	}
	p[1]++;
}

kernel void stepped(global int *p)
{
	global int *at = p;
	int never = 0;

	if (never) {
		if (p[0])
			goto second;
first:
		*at = 0;
second:
		if (*++at)
			goto first;
	}
	p[1]++;
}
