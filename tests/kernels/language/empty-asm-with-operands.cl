/*!
[test]
kernel_name: k
arg_out: 0 buffer int[5] 1 3 2 6 2
arg_in: 1 int 1
!*/

/* Tied operands pass through, and `asm` is a keyword where a program uses it as one. */
kernel void k(global int *out, int one)
{
	int a = one, b, c;
	float f = one + 5;

	asm volatile("" : "+r"(a));
	asm("" : "=r"(b), "+m"(out[4]), "=r"(c) : "2"(one + 1), "0"(one + 2));
	__asm__("  \n\t " : "+r"(f) : "r"(a) : "memory");
	out[0] = a;
	out[1] = b;
	out[2] = c;
	out[3] = f;
	out[4] = 2;
}
