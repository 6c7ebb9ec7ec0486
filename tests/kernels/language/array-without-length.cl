/*!
[test]
kernel_name: k
global_size: 4
arg_out: 0 buffer int[4] 2 3 5 7
!*/

/*
 * A table is declared without a length, as a header would, and defined later.
 */
extern constant int primes[];

kernel void k(global int *out)
{
	out[get_global_id(0)] = primes[get_global_id(0)];
}

constant int primes[] = { 2, 3, 5, 7 };
