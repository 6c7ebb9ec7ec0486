/*!
[test]
kernel_name: k
arg_in: 0 buffer int[1] 0
arg_out: 0 buffer int[1] 0
arg_in: 1 uint 0x12345678
arg_in: 2 ulong 0x0123456789abcde0
arg_in: 3 int 0
!*/

/* Yields the line of a check that fails. */
#define CHECK(condition) if (!(condition)) *failed = __LINE__

kernel void k(global int *failed, uint x, ulong y, int zero)
{
	unsigned long long z = (unsigned long long)y << 64;

	CHECK(__builtin_clz(x) == 3 && __builtin_clzl(y) == 7 && __builtin_clzs(x) == 1 && __builtin_clzll(y) == 71);
	CHECK(__builtin_ctz(x) == 3 && __builtin_ctzl(y) == 5 && __builtin_ctzs(x) == 3 && __builtin_ctzll(z) == 69);
	CHECK(__builtin_ffs(x) == 4 && __builtin_ffsl(y) == 6 && __builtin_ffsll(z) == 70 && __builtin_ffs(zero) == 0);
	CHECK(__builtin_popcount(x) == 13 && __builtin_popcountl(y) == 28 && __builtin_popcountll(z | y) == 56);
	CHECK(__builtin_parity(x) == 1 && __builtin_parityl(y) == 0 && __builtin_parityll(z | 1) == 1);
	CHECK(__builtin_clrsb(~x) == 2 && __builtin_clrsbl(y) == 6);
	CHECK(__builtin_abs(-(int)x) == x && __builtin_labs(-(long)y) == y && __builtin_llabs(-(long long)z) == z);
#if __has_builtin(__builtin_clzg)
	CHECK(__builtin_clzg(x) == 3 && __builtin_clzg((uchar)zero, 8) == 8);
#endif
#if __has_builtin(__builtin_ctzg)
	CHECK(__builtin_ctzg(z) == 69);
#endif
#if __has_builtin(__builtin_popcountg)
	CHECK(__builtin_popcountg((ushort)x) == 8);
#endif
	CHECK(__builtin_bswap16(x) == 0x7856 && __builtin_bswap32(x) == 0x78563412 && __builtin_bswap64(y) == 0xe0cdab8967452301);
	CHECK(__builtin_bitreverse8(x) == 0x1e && __builtin_bitreverse16(x) == 0x1e6a);
	CHECK(__builtin_bitreverse32(x) == 0x1e6a2c48 && __builtin_bitreverse64(y) == 0x7b3d591e6a2c480);
	CHECK(__builtin_rotateleft8(y, zero + 3) == rotate((uchar)y, (uchar)3) && __builtin_rotateleft8(y, zero) == (uchar)y);
	CHECK(__builtin_rotateright8(y, zero + 3) == rotate((uchar)y, (uchar)5) && __builtin_rotateright8(y, 0) == (uchar)y);
	CHECK(__builtin_rotateleft16(y, zero + 3) == rotate((ushort)y, (ushort)3) && __builtin_rotateleft16(y, zero) == (ushort)y);
	CHECK(__builtin_rotateright16(y, zero + 3) == rotate((ushort)y, (ushort)13) && __builtin_rotateright16(y, 0) == (ushort)y);
	CHECK(__builtin_rotateleft32(y, zero + 3) == rotate((uint)y, (uint)3) && __builtin_rotateleft32(y, zero) == (uint)y);
	CHECK(__builtin_rotateright32(y, zero + 3) == rotate((uint)y, (uint)29) && __builtin_rotateright32(y, 0) == (uint)y);
	CHECK(__builtin_rotateleft64(y, zero + 3) == rotate((ulong)y, (ulong)3) && __builtin_rotateleft64(y, zero) == (ulong)y);
	CHECK(__builtin_rotateright64(y, zero + 3) == rotate((ulong)y, (ulong)61) && __builtin_rotateright64(y, 0) == (ulong)y);
}
