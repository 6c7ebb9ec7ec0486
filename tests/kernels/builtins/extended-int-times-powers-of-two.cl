/*!
[test]
kernel_name: multiply
global_size: 4
arg_in: 1 buffer int[4] 3 -3 0x7fffffff -2147483648
arg_in: 2 long 0
arg_out: 0 buffer ulong[4] 0 0 0 0
!*/
// Sets bit n if a product with a constant near 2^n differs from the same product with a variable.
#define DIFFERS(x, factor) ((x) * (factor) != (x) * ((factor) + zero))
#define NEAR(x, power) (DIFFERS(x, power) | DIFFERS(x, -(power)) | DIFFERS(x, (power) - 1) | DIFFERS(x, (power) + 1))
#define SHIFTED(x, n) ((x) << n != (x) << (n + zero))
#define TRY(n) wrong |= (ulong)(NEAR(with_sign, 1ul << n) | NEAR(without, 1ul << n) | SHIFTED(with_sign, n) | SHIFTED(without, n)) << n;
kernel void multiply(global ulong *out, global const int *in, long zero)
{
	ulong with_sign = (long)in[get_global_id(0)], without = (uint)in[get_global_id(0)], wrong = 0;
	TRY(7) TRY(8) TRY(15) TRY(16) TRY(24) TRY(30) TRY(31) TRY(32) TRY(33) TRY(63)
	out[get_global_id(0)] = wrong;
}
