/*!
[test]
kernel_name: k
arg_in: 0 buffer int[1] 0
arg_out: 0 buffer int[1] 0
arg_in: 1 float 0.375
arg_in: 2 float 2.5
arg_in: 3 float inf
!*/

/* Each stands for OpenCL's function, whose accuracy other tests measure. */
#define near(value, wanted) (fabs((float)(value) - (wanted)) < 1e-4f)

/* Yields the line of a check that fails. */
#define CHECK(condition) if (!(condition)) *failed = __LINE__

kernel void k(global int *failed, float x, float y, float big)
{
	CHECK(near(__builtin_acosf(x), 1.1864f));
	CHECK(near(__builtin_acoshf(y), 1.566799f));
	CHECK(near(__builtin_asinf(x), 0.3843968f));
	CHECK(near(__builtin_asinhf(x), 0.3667246f));
	CHECK(near(__builtin_atanf(x), 0.3587707f));
	CHECK(near(__builtin_atan2f(y, x), 1.421906f));
	CHECK(near(__builtin_atanhf(x), 0.3942287f));
	CHECK(near(__builtin_cbrtf(x), 0.7211248f));
	CHECK(near(__builtin_ceilf(y), 3));
	CHECK(near(__builtin_copysignf(y, x), 2.5f));
	CHECK(near(__builtin_cosf(x), 0.9305076f));
	CHECK(near(__builtin_coshf(x), 1.07114f));
	CHECK(near(__builtin_erff(x), 0.4041169f));
	CHECK(near(__builtin_erfcf(x), 0.5958831f));
	CHECK(near(__builtin_expf(x), 1.454991f));
	CHECK(near(__builtin_exp2f(x), 1.29684f));
	CHECK(near(__builtin_expm1f(x), 0.4549914f));
	CHECK(near(__builtin_fabsf(x), 0.375f));
	CHECK(near(__builtin_fdimf(y, x), 2.125f));
	CHECK(near(__builtin_floorf(y), 2));
	CHECK(near(__builtin_fmaf(x, y, x), 1.3125f));
	CHECK(near(__builtin_fmaxf(y, x), 2.5f));
	CHECK(near(__builtin_fminf(y, x), 0.375f));
	CHECK(near(__builtin_fmodf(y, x), 0.25f));
	CHECK(near(__builtin_hypotf(y, x), 2.527969f));
	CHECK(near(__builtin_ilogbf(y), 1));
	CHECK(near(__builtin_ldexpf(x, 3), 3));
	CHECK(near(__builtin_lgammaf(x), 0.863074f));
	CHECK(near(__builtin_logf(x), -0.9808293f));
	CHECK(near(__builtin_log10f(x), -0.4259687f));
	CHECK(near(__builtin_log1pf(x), 0.3184537f));
	CHECK(near(__builtin_log2f(x), -1.415037f));
	CHECK(near(__builtin_logbf(y), 1));
	CHECK(near(__builtin_nearbyintf(y), 2));
	CHECK(near(__builtin_nextafterf(y, x), 2.5f));
	CHECK(near(__builtin_powf(y, x), 1.410027f));
	CHECK(near(__builtin_powif(x, 3), 0.05273438f));
	CHECK(near(__builtin_remainderf(y, x), -0.125f));
	CHECK(near(__builtin_rintf(y), 2));
	CHECK(near(__builtin_roundf(y), 3));
	CHECK(near(__builtin_scalbnf(x, 3), 3));
	CHECK(near(__builtin_sinf(x), 0.3662725f));
	CHECK(near(__builtin_sinhf(x), 0.3838511f));
	CHECK(near(__builtin_sqrtf(x), 0.6123724f));
	CHECK(near(__builtin_tanf(x), 0.3936266f));
	CHECK(near(__builtin_tanhf(x), 0.3583574f));
	CHECK(near(__builtin_tgammaf(x), 2.370436f));
	CHECK(near(__builtin_truncf(y), 2));
	CHECK(__builtin_huge_valf() == big && __builtin_inff() == big && __builtin_isnan(__builtin_nanf("") + x) && !__builtin_isnan(big));
	CHECK(__builtin_signbitf(-x) && !__builtin_signbitf(x) && __builtin_isinf(-big) && __builtin_isinf_sign(-big) == -1);
	CHECK(__builtin_isfinite(x) && !__builtin_isfinite(big) && __builtin_isnormal(-x) && !__builtin_isnormal(x - x));
	CHECK(__builtin_fpclassify(0, 1, 2, 3, 4, x) == 2 && __builtin_fpclassify(0, 1, 2, 3, 4, big) == 1);
	CHECK(__builtin_isless(x, y) && __builtin_islessequal(x, x) && __builtin_islessgreater(y, x));
	CHECK(__builtin_isgreater(y, x) && __builtin_isgreaterequal(x, x) && __builtin_isunordered(x, NAN));
#if __has_builtin(__builtin_isfpclass)
	CHECK(__builtin_isfpclass(-x, 8) && !__builtin_isfpclass(x, 0x2ff) && __builtin_isfpclass(-big, 4));
#endif
#if __has_builtin(__builtin_issubnormal)
	CHECK(__builtin_issubnormal(as_float(ilogb(y))) && !__builtin_issubnormal(x));
#endif
#if __has_builtin(__builtin_iszero)
	CHECK(__builtin_iszero(x - x) && !__builtin_iszero(x));
#endif
}
