/*!
[config]
name: double-hard-cases
require_device_extensions: cl_khr_fp64

[test]
name: test_sin
kernel_name: test_sin
global_size: 7 0 0
arg_in: 1 buffer double[7] 0x1.6ac5b262ca1ffp+849 0x1.0f0cf064dd592p+73 0x1.fffffffffffffp+1023 \
  0x1.921fb54442d18p+1 0x1.921fb54442d18p+0 0x1.fffffffcp+30 -0x1p+31
arg_out: 0 buffer double[7] 1 -0x1.b453ab76bf397p-1 0x1.452fc98b34e97p-8 0x1.1a62633145c07p-53 1 \
  -0x1.732843415986p-1 0x1.f14f913e9af98p-1 tolerance 3 ulp

[test]
name: test_cos
kernel_name: test_cos
global_size: 7 0 0
arg_in: 1 buffer double[7] 0x1.6ac5b262ca1ffp+849 0x1.0f0cf064dd592p+73 0x1.fffffffffffffp+1023 \
  0x1.921fb54442d18p+1 0x1.921fb54442d18p+0 0x1.fffffffcp+30 -0x1p+31
arg_out: 0 buffer double[7] -0x1.14ae72e6ba22fp-61 0x1.0be2cef01c8f4p-1 -0x1.fffe62ecfab75p-1 -1 \
  0x1.1a62633145c07p-54 -0x1.60af33efcd1b2p-1 0x1.e70c2d5131e55p-3 tolerance 3 ulp

[test]
name: test_tan
kernel_name: test_tan
global_size: 7 0 0
arg_in: 1 buffer double[7] 0x1.6ac5b262ca1ffp+849 0x1.0f0cf064dd592p+73 0x1.fffffffffffffp+1023 \
  0x1.921fb54442d18p+1 0x1.921fb54442d18p+0 0x1.fffffffcp+30 -0x1p+31
arg_out: 0 buffer double[7] -0x1.d9ba9a7975636p+60 -0x1.a0f79c1b6b257p+0 -0x1.4530cfe729484p-8 \
  -0x1.1a62633145c07p-53 0x1.d02967c31cdb5p+53 0x1.0d68a46946026p+0 0x1.0564ff9979ed5p+2 tolerance 4 ulp

[test]
name: test_exp
kernel_name: test_exp
global_size: 3 0 0
arg_in: 1 buffer double[3] 0x1.62e3d70a3d70ap+9 -708 0x1p-60
arg_out: 0 buffer double[3] 0x1.fe9ce5c4c52b4p+1023 0x1.7c8ab2288c9abp-1022 1 tolerance 2 ulp

[test]
name: test_log
kernel_name: test_log
global_size: 5 0 0
arg_in: 1 buffer double[5] 0x1p-1022 0x1.fffffffffffffp-1 0x1.0000000000001p+0 0x1.6a09e667f3bcdp+0 \
  0x1.fffffffffffffp+1023
arg_out: 0 buffer double[5] -0x1.6232bdd7abcd2p+9 -0x1p-53 0x1.fffffffffffffp-53 0x1.62e42fefa39fp-2 \
  0x1.62e42fefa39efp+9 tolerance 2 ulp

[test]
name: test_tgamma
kernel_name: test_tgamma
global_size: 6 0 0
arg_in: 1 buffer double[6] 0x1.5733333333333p+7 -0x1.53p+7 -0x1.0000000000001p+3 0x1.f99999999999ap+2 \
  0x1.0333333333333p+3 0x1p-1000
arg_out: 0 buffer double[6] 0x1.c3adadc5107b1p+1023 0x1.fbb03aae1cf04p-1015 -0x1.a01a01a019ffep+33 \
  0x1.01ab5a0c31b03p+12 0x1.81997fc8eefd4p+12 0x1p+1000 tolerance 15 ulp

[test]
name: test_rsqrt
kernel_name: test_rsqrt
global_size: 3 0 0
arg_in: 1 buffer double[3] 0x1p-1022 0x1.fffffffffffffp+1023 3
arg_out: 0 buffer double[3] 0x1p+511 0x1p-512 0x1.279a74590331cp-1 tolerance 1 ulp

[test]
name: test_pow
kernel_name: test_pow
global_size: 4 0 0
arg_in: 1 buffer double2[4] 0x1.68f5c28f5c28fp+0 2060 0x1.0000000000001p+0 0x1p+61 0x1.6b851eb851eb8p-1 \
  2000 -3 33
arg_out: 0 buffer double[4] 0x1.1888dccadf374p+1021 0x1.9476504ba839ap+738 0x1.b8270666dc36bp-989 \
  -0x1.3bfefa65abb83p+52 tolerance 15 ulp
!*/

// The expected values are mpmath's, rounded once. The first angle is the double nearest a multiple of pi / 2.
#define TEST(f) \
    kernel void test_##f(global double *out, global const double *in) { \
        out[get_global_id(0)] = f(in[get_global_id(0)]); \
    }

TEST(sin) TEST(cos) TEST(tan) TEST(exp) TEST(log) TEST(tgamma) TEST(rsqrt)

kernel void test_pow(global double *out, global const double2 *in) {
    out[get_global_id(0)] = pow(in[get_global_id(0)].x, in[get_global_id(0)].y);
}
