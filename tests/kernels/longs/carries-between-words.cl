// Each operation, on operands whose low words carry into the high ones or disagree with them.
/*!
[test]
kernel_name: compute
global_size: 8
arg_in: 1 buffer ulong[16] 0xffffffff 1 0x100000000 0xffffffff 0xffffffffffffffff 0xffffffffffffffff \
	0x8000000000000000 3 0xfffffffffffffffe 0x8000000000000001 0x123456789abcdef0 0x100000021 7 0xfffffffffffffffd \
	0xfedcba9876543210 32
arg_out: 0 buffer ulong[112] 0x100000000 0xfffffffe 0xffffffff 0xffffffff 0 0xffffffff 0 0x1fffffffe 0x7fffffff \
	0x7fffffff 1 0xffffffff 0 0x4fffffff8 0x1ffffffff 1 0xffffffff00000000 1 1 1 1 0 0 0 0xffffffff 0x100000000 0 \
	0x800000000 0xfffffffffffffffe 0 1 1 0 1 0 0x8000000000000000 1 0xffffffffffffffff 0xffffffffffffffff \
	0xffffffffffffffff 6 0xfffffffcfffffff8 0x8000000000000003 0x7ffffffffffffffd 0x8000000000000000 \
	0x2aaaaaaaaaaaaaaa 2 0xd555555555555556 0xfffffffffffffffe 0 0x1000000000000000 0xf000000000000000 3 3 2 0 \
	0x7fffffffffffffff 0x7ffffffffffffffd 0xfffffffffffffffe 1 0x7ffffffffffffffd 0 0xfffffffffffffffe \
	0xfffffffffffffffc 0x7fffffffffffffff 0xffffffffffffffff 0x8000000000000001 0xfffffffffffffffe 0 \
	0xfffffff9fffffff0 0x123456799abcdf11 0x123456779abcdecf 0xf37c047bf258bcf0 0x12345676 0x41fdb9ba 0x12345676 \
	0x41fdb9ba 0x3579bde000000000 0x91a2b3c 0x91a2b3c 0x100000021 0x123456789abcdef0 0 0x61d95094d5e6f780 4 10 \
	0xffffffffffffffeb 0 7 0xfffffffffffffffe 1 0xe000000000000000 0 0 7 7 1 0x1500000038 0xfedcba9876543230 \
	0xfedcba98765431f0 0xdb97530eca864200 0x7f6e5d4c3b2a190 16 0xfff6e5d4c3b2a191 0xfffffffffffffff0 \
	0x7654321000000000 0xfedcba98 0xfffffffffedcba98 32 32 2 0x59e26af3b2a19080
!*/
kernel void compute(global ulong *out, global const ulong *in)
{
	ulong a = in[2 * get_global_id(0)], b = in[2 * get_global_id(0) + 1];
	long x = a, y = b;
	ulong results[] = {
		a + b, a - b, a * b, a / b, a % b, x / y, x % y, a << b, a >> b, x >> b, min(a, b), max(x, y),
		(a < b) | (x <= y) << 1 | (a == b) << 2, a * 8 + a * 0x300000000,
	};
	for (int i = 0; i < 14; i++)
		out[14 * get_global_id(0) + i] = results[i];
}
