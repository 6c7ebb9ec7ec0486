/*!
[config]
require_device_extensions: cl_khr_fp64
# Keeping subnormals makes this many functions slow to compile on lavapipe.
build_options: -cl-unsafe-math-optimizations

[test]
kernel_name: k
arg_in: 0 buffer int[1] 0
arg_out: 0 buffer int[1] 0
arg_in: 1 double 0.375
arg_in: 2 double 2.5
arg_in: 3 double inf
!*/

/* Each stands for OpenCL's function, whose accuracy other tests measure. */
#define near(value, wanted) (fabs((double)(value) - (wanted)) < 1e-4f)

/* Yields the line of a check that fails. */
#define CHECK(condition) if (!(condition)) *failed = __LINE__

kernel void k(global int *failed, double x, double y, double big)
{
	CHECK(near(__builtin_acos(x), 1.1864));
	CHECK(near(__builtin_acosh(y), 1.566799));
	CHECK(near(__builtin_asin(x), 0.3843968));
	CHECK(near(__builtin_asinh(x), 0.3667246));
	CHECK(near(__builtin_atan(x), 0.3587707));
	CHECK(near(__builtin_atan2(y, x), 1.421906));
	CHECK(near(__builtin_atanh(x), 0.3942287));
	CHECK(near(__builtin_cbrt(x), 0.7211248));
	CHECK(near(__builtin_ceil(y), 3));
	CHECK(near(__builtin_copysign(y, x), 2.5));
	CHECK(near(__builtin_cos(x), 0.9305076));
	CHECK(near(__builtin_cosh(x), 1.07114));
	CHECK(near(__builtin_erf(x), 0.4041169));
	CHECK(near(__builtin_erfc(x), 0.5958831));
	CHECK(near(__builtin_exp(x), 1.454991));
	CHECK(near(__builtin_exp2(x), 1.29684));
	CHECK(near(__builtin_expm1(x), 0.4549914));
	CHECK(near(__builtin_fabs(x), 0.375));
	CHECK(near(__builtin_fdim(y, x), 2.125));
	CHECK(near(__builtin_floor(y), 2));
	CHECK(near(__builtin_fma(x, y, x), 1.3125));
	CHECK(near(__builtin_fmax(y, x), 2.5));
	CHECK(near(__builtin_fmin(y, x), 0.375));
	CHECK(near(__builtin_fmod(y, x), 0.25));
	CHECK(near(__builtin_hypot(y, x), 2.527969));
	CHECK(near(__builtin_ilogb(y), 1));
	CHECK(near(__builtin_ldexp(x, 3), 3));
	CHECK(near(__builtin_lgamma(x), 0.863074));
	CHECK(near(__builtin_log(x), -0.9808293));
	CHECK(near(__builtin_log10(x), -0.4259687));
	CHECK(near(__builtin_log1p(x), 0.3184537));
	CHECK(near(__builtin_log2(x), -1.415037));
	CHECK(near(__builtin_logb(y), 1));
	CHECK(near(__builtin_nearbyint(y), 2));
	CHECK(near(__builtin_nextafter(y, x), 2.5));
	CHECK(near(__builtin_pow(y, x), 1.410027));
	CHECK(near(__builtin_powi(x, 3), 0.05273438));
	CHECK(near(__builtin_remainder(y, x), -0.125));
	CHECK(near(__builtin_rint(y), 2));
	CHECK(near(__builtin_round(y), 3));
	CHECK(near(__builtin_scalbn(x, 3), 3));
	CHECK(near(__builtin_sin(x), 0.3662725));
	CHECK(near(__builtin_sinh(x), 0.3838511));
	CHECK(near(__builtin_sqrt(x), 0.6123724));
	CHECK(near(__builtin_tan(x), 0.3936266));
	CHECK(near(__builtin_tanh(x), 0.3583574));
	CHECK(near(__builtin_tgamma(x), 2.370436));
	CHECK(near(__builtin_trunc(y), 2));
	CHECK(__builtin_huge_val() == big && __builtin_inf() == big && __builtin_isnan(__builtin_nan("") + x) && !__builtin_isnan(big));
	CHECK(__builtin_signbit(-x) && !__builtin_signbit(x) && __builtin_isinf(-big) && __builtin_isinf_sign(-big) == -1);
	CHECK(__builtin_isfinite(x) && !__builtin_isfinite(big) && __builtin_isnormal(-x) && !__builtin_isnormal(x - x));
	CHECK(__builtin_fpclassify(0, 1, 2, 3, 4, x) == 2 && __builtin_fpclassify(0, 1, 2, 3, 4, big) == 1);
}
