/*!
[test]
kernel_name: k
arg_in: 0 buffer int[1] 0
arg_out: 0 buffer int[1] 0
arg_in: 1 int 1
!*/

/* Each operation just fits, and then just overflows. `one` keeps clang from folding. */
#define SIGNED(type, max, add, sub, mul) { \
	type r, top = max, middle = top / 2 + one; \
	CHECK(!add(top - one, one, &r) && r == top && add(top, one, &r) && r == -top - 1); \
	CHECK(!add(-top, -one, &r) && r == -top - 1 && add(-top, -2 * one, &r) && r == top); \
	CHECK(!sub(-top, one, &r) && r == -top - 1 && sub(one - 1, -top - 1, &r) && r == -top - 1); \
	CHECK(!mul(middle, -2, &r) && r == -top - 1 && mul(middle, 2, &r) && r == -top - 1); \
	CHECK(!mul(-one, -top, &r) && r == top && mul(-one, -top - 1, &r) && !mul(one - 1, top, &r) && r == 0); \
}
#define UNSIGNED(type, max, add, sub, mul) { \
	type r, top = max, middle = top / 2 + one; \
	CHECK(!add(top - one, one, &r) && r == top && add(top, one, &r) && r == 0); \
	CHECK(!sub(one, one, &r) && r == 0 && sub(one, 2, &r) && r == top); \
	CHECK(!mul(top / 3, 3 * one, &r) && r == top && mul(middle, 2, &r) && r == 0); \
	CHECK(!mul(one - 1, top, &r) && r == 0 && mul(top * one, top, &r) && r == 1); \
}
#define CARRY(type, max, add, sub) { \
	type carry, top = max; \
	CHECK(add(top, 0, one, &carry) == 0 && carry == 1 && add(top, top, one, &carry) == top && carry == 1); \
	CHECK(add(one, 2, one, &carry) == 4 && carry == 0); \
	CHECK(sub(one, 1, one, &carry) == top && carry == 1 && sub(4, 2, one, &carry) == 1 && carry == 0); \
}

/* Yields the line of a check that fails. */
#define CHECK(condition) if (!(condition)) *failed = __LINE__

kernel void k(global int *failed, int one)
{
	uint u;
	char c;
	long l;

	SIGNED(int, INT_MAX, __builtin_sadd_overflow, __builtin_ssub_overflow, __builtin_smul_overflow);
	UNSIGNED(uint, UINT_MAX, __builtin_uadd_overflow, __builtin_usub_overflow, __builtin_umul_overflow);
	SIGNED(long, LONG_MAX, __builtin_saddl_overflow, __builtin_ssubl_overflow, __builtin_smull_overflow);
	UNSIGNED(ulong, ULONG_MAX, __builtin_uaddl_overflow, __builtin_usubl_overflow, __builtin_umull_overflow);
	SIGNED(long long, (long long)(~0ULL >> 1),
	       __builtin_saddll_overflow, __builtin_ssubll_overflow, __builtin_smulll_overflow);
	UNSIGNED(unsigned long long, ~0ULL,
	         __builtin_uaddll_overflow, __builtin_usubll_overflow, __builtin_umulll_overflow);
	SIGNED(char, CHAR_MAX, __builtin_add_overflow, __builtin_sub_overflow, __builtin_mul_overflow);
	SIGNED(short, SHRT_MAX, __builtin_add_overflow, __builtin_sub_overflow, __builtin_mul_overflow);
	SIGNED(long, LONG_MAX, __builtin_add_overflow, __builtin_sub_overflow, __builtin_mul_overflow);
	UNSIGNED(uchar, UCHAR_MAX, __builtin_add_overflow, __builtin_sub_overflow, __builtin_mul_overflow);
	UNSIGNED(ushort, USHRT_MAX, __builtin_add_overflow, __builtin_sub_overflow, __builtin_mul_overflow);
	UNSIGNED(uint, UINT_MAX, __builtin_add_overflow, __builtin_sub_overflow, __builtin_mul_overflow);
	UNSIGNED(ulong, ULONG_MAX, __builtin_add_overflow, __builtin_sub_overflow, __builtin_mul_overflow);
	UNSIGNED(unsigned long long, ~0ULL, __builtin_add_overflow, __builtin_sub_overflow, __builtin_mul_overflow);
	CARRY(uchar, UCHAR_MAX, __builtin_addcb, __builtin_subcb);
	CARRY(ushort, USHRT_MAX, __builtin_addcs, __builtin_subcs);
	CARRY(uint, UINT_MAX, __builtin_addc, __builtin_subc);
	CARRY(ulong, ULONG_MAX, __builtin_addcl, __builtin_subcl);
	CARRY(unsigned long long, ~0ULL, __builtin_addcll, __builtin_subcll);
	CHECK(!__builtin_add_overflow(-one, 4000000000u, &u) && u == 3999999999u && __builtin_add_overflow(-2 * one, 1u, &u));
	CHECK(!__builtin_mul_overflow((char)(-8 * one), (char)16, &c) && c == -128 && __builtin_mul_overflow(c, c, &c));
	CHECK(!__builtin_mul_overflow(-one, 1ul << 63, &l) && l == LONG_MIN && __builtin_mul_overflow(one, 1ul << 63, &l));
}
