/*!
[test]
kernel_name: k
arg_out: 0 buffer int[5] 20 3 6 8 120
arg_in: 1 int 1
!*/

/* Vendors' compilers take these, though only `constant` variables may outlive a call before OpenCL C 2.0. */
const int tens[] = { 10, 20, 30 };
static const float scale = 4;

int last(const int *table, int length)
{
	return table[length - 1];
}

int prime(int n)
{
	static const int primes[] = { 2, 3, 5 };
	return primes[n];
}

kernel void k(global int *out, int one)
{
	static const int pair[] = { 5, 6 };
	static constant int two[] = { 1, 2 };

	out[0] = tens[one];
	out[1] = prime(one);
	out[2] = last(pair, 2 * one);
	out[3] = scale * two[one];
	out[4] = __OPENCL_C_VERSION__;
}
