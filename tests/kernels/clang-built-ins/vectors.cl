/*!
[test]
kernel_name: k
arg_in: 0 buffer int[1] 0
arg_out: 0 buffer int[1] 0
arg_in: 1 int4 -3 5 6 2147483647
arg_in: 2 float4 -1.5 2.5 0.25 7
!*/

/* Yields the line of a check that fails. */
#define CHECK(condition) if (!(condition)) *failed = __LINE__

kernel void k(global int *failed, int4 v, float4 f)
{
	uint4 u = as_uint4(v);

	CHECK(all(__builtin_elementwise_abs(v) == (int4)(3, 5, 6, INT_MAX)));
	CHECK(all(__builtin_elementwise_add_sat(v, v) == add_sat(v, v)) && all(__builtin_elementwise_add_sat(u, u) == add_sat(u, u)));
	CHECK(all(__builtin_elementwise_sub_sat(v.yzwx, v) == sub_sat(v.yzwx, v)));
	CHECK(all(__builtin_elementwise_sub_sat(u.yzwx, u) == sub_sat(u.yzwx, u)));
	CHECK(all(__builtin_elementwise_max(v, v.wzyx) == max(v, v.wzyx)) && all(__builtin_elementwise_min(u, u.wzyx) == min(u, u.wzyx)));
	CHECK(all(__builtin_elementwise_max(f, -f) == fabs(f)) && all(__builtin_elementwise_roundeven(f) == rint(f)));
	CHECK(all(__builtin_elementwise_ceil(f) == ceil(f)) && all(__builtin_elementwise_floor(f) == floor(f)));
	CHECK(all(__builtin_elementwise_trunc(f) == trunc(f)));
	CHECK(__builtin_reduce_add(v.xyz) == 8 && __builtin_reduce_mul(v.xyz) == -90 && __builtin_reduce_and(v) == 4);
	CHECK(__builtin_reduce_or(v.yz) == 7 && __builtin_reduce_xor(v.yz) == 3);
	CHECK(__builtin_reduce_min(v) == -3 && __builtin_reduce_min(u) == 5 && __builtin_reduce_min(f) == -1.5f);
	CHECK(__builtin_reduce_max(v) == INT_MAX && __builtin_reduce_max(u) == -3u && __builtin_reduce_max(f) == 7);
	CHECK(all(__builtin_convertvector(f, int4) == (int4)(-1, 2, 0, 7)));
	CHECK(all(__builtin_shufflevector(v, -v, 1, 6) == (int2)(5, -6)) && __builtin_astype(v.x, uint) == -3u);
#if __has_builtin(__builtin_vectorelements)
	CHECK(__builtin_vectorelements(v) == 4);
#endif
}
