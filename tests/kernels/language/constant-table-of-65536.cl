/*!
[test]
kernel_name: k
global_size: 2
arg_out: 0 buffer int[2] 1 4
arg_in: 1 buffer int[2] 0 65535
!*/

/* 64 KiB, which every device must hold. */
#define A(x) x, x + 1, x + 2, x + 3
#define B(x) A(x), A(x), A(x), A(x)
#define C(x) B(x), B(x), B(x), B(x)
#define D(x) C(x), C(x), C(x), C(x)
#define E(x) D(x), D(x), D(x), D(x)
#define F(x) E(x), E(x), E(x), E(x)
#define G(x) F(x), F(x), F(x), F(x)
#define H(x) G(x), G(x), G(x), G(x)
constant uchar table[65536] = { H(1) };

kernel void k(global int *out, global const int *in)
{
	int i = get_global_id(0);
	out[i] = table[in[i]];
}
