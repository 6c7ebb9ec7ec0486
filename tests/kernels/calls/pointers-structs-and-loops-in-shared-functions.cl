/*!
[test]
kernel_name: k
global_size: 4
arg_in: 1 buffer uint[1] 0
arg_out: 1 buffer uint[1] 5
arg_out: 0 buffer ulong[16] 180 44 782 0 154 46 3440122856465828 0 146 46 1146678976097311 0 10 46 10319853014884614 0
!*/
// Values of every width, and private arrays, outlive calls that come from loops and from either arm of a branch.
typedef struct { uchar small; float real; ulong wide; } Result;

Result f0(uint *table, uint x, bool odd, global uint *leaves)
{
	table[x & 3] += x;
	atomic_inc(leaves);
	return (Result){x, odd ? 1 : 0.5f, (ulong)x << 33};
}

#define LEVEL(n, m) \
	Result f##n(uint *table, uint x, bool odd, global uint *leaves) \
	{ \
		uint own[4] = {0}, kept[2] = {x, x + n}; \
		uchar sum = 0; \
		Result r; \
		if (x % 5 == 0 && n < 3) \
			return (Result){n, 2, x}; \
		if (x & 1) { \
			for (int i = 0; i < (n % 8 ? 1 : 2); i++) { \
				r = f##m(table, (kept[i] >> 1) + i, !odd, leaves); \
				sum += r.small; \
			} \
		} else { \
			r = f##m(own, x * 3 + 1, odd, leaves); \
			table[n & 3] += own[x >> 1 & 3]; \
		} \
		return (Result){r.small + sum + odd, r.real + 1, r.wide + kept[r.small & 1]}; \
	}
LEVEL(1, 0) LEVEL(2, 1) LEVEL(3, 2) LEVEL(4, 3) LEVEL(5, 4) LEVEL(6, 5) LEVEL(7, 6) LEVEL(8, 7)
LEVEL(9, 8) LEVEL(10, 9) LEVEL(11, 10) LEVEL(12, 11) LEVEL(13, 12) LEVEL(14, 13) LEVEL(15, 14) LEVEL(16, 15)
LEVEL(17, 16) LEVEL(18, 17) LEVEL(19, 18) LEVEL(20, 19) LEVEL(21, 20) LEVEL(22, 21)

kernel void k(global ulong *out, global uint *leaves)
{
	uint id = get_global_id(0), table[4] = {0};
	Result r = f22(table, 1000003 * id + 77, id & 1, leaves);
	vstore4((ulong4)(r.small, r.real * 2, r.wide, table[0] + table[1] + table[2] + table[3]), id, out);
}
