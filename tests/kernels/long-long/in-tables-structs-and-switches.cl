/*!
[test]
kernel_name: k
arg_out: 0 buffer ulong[12] 0x121fa00ad77d7423 0x4f9426167656c60d 0x1000000000 0xffffffffffffffff 0x20 \
	0x123456789abcdef8 0x1 0x2 0x3 0x4 0x38038927 0x2
arg_in: 1 ulong 0xfedcba9876543210
arg_in: 2 ulong 0x123456789abcdef1
arg_in: 3 int 1
!*/

struct padded {
	char tag;
	unsigned long long value;
};

constant long long table[] = { -2, 1LL << 100 };

int choose(long long x)
{
	switch (x) {
	case 1:
		return 1;
	case -7:
		return 2;
	case (1LL << 64) + 1:
		return 3;
	default:
		return 4;
	}
}

kernel void k(global ulong *out, ulong a, ulong b, int one)
{
	struct padded p[2] = { { 1, 2 }, { 3, 7 } };

	out[0] = (unsigned long long)a * b >> 64;
	out[1] = (unsigned long long)a * b % 0xffffffffffffffc5ULL;
	out[2] = table[one] >> 64;
	out[3] = table[one - 1] >> 64;
	out[4] = (private char *)&p[one] - (private char *)p;
	for (long long i = 0; i < one; i++)
		p[i + 1].value += b;
	out[5] = p[one].value;
	out[6] = choose(one);
	out[7] = choose(one - 8LL);
	out[8] = choose((1LL << 64) + one);
	out[9] = choose((1LL << 32) + one);
	out[10] = a % 1000000007ULL;
	*(out + 11ULL * one) = one ? 2ULL * one : a;
}
