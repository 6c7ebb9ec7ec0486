/*!
[config]
name: integer-functions-at-their-limits

[test]
name: test_char
kernel_name: test_char
global_size: 4 0 0
arg_in: 1 buffer char2[4] 127 127 -128 3 0 -128 -7 9
arg_out: 0 buffer char8[4] 127 0 127 63 127 -65 1 7 -125 -128 -62 -2 -128 4 0 1 -128 127 -64 0 -128 0 8 \
  0 2 -16 1 -1 -54 -13 0 6

[test]
name: test_int
kernel_name: test_int
global_size: 4 0 0
arg_in: 1 buffer int2[4] 2147483647 2147483647 -2147483648 3 0 -2147483648 -7 33
arg_out: 0 buffer int8[4] 2147483647 0 2147483647 1073741823 2147483647 -1073741825 1 31 -2147483645 \
  -2147483648 -1073741822 -2 -2147483648 4 0 1 -2147483648 2147483647 -1073741824 0 -2147483648 0 32 0 26 \
  -40 13 -1 -198 -13 0 30

[test]
name: test_long
kernel_name: test_long
global_size: 4 0 0
arg_in: 1 buffer long2[4] 9223372036854775807 9223372036854775807 -9223372036854775808 3 0 \
  -9223372036854775808 -7 65
arg_out: 0 buffer long8[4] 9223372036854775807 0 9223372036854775807 4611686018427387903 \
  9223372036854775807 -4611686018427387905 1 63 -9223372036854775805 -9223372036854775808 \
  -4611686018427387902 -2 -9223372036854775808 4 0 1 -9223372036854775808 9223372036854775807 \
  -4611686018427387904 0 -9223372036854775808 0 64 0 58 -72 29 -1 -390 -13 0 62
!*/

// Vulkan counts bits only in 32-bit integers, and has no saturating or 128-bit arithmetic.
#define TEST(T) \
    kernel void test_##T(global T##8 *out, global const T##2 *in) { \
        T a = in[get_global_id(0)].x, b = in[get_global_id(0)].y; \
        out[get_global_id(0)] = (T##8)(add_sat(a, b), sub_sat(a, b), rhadd(a, b), mul_hi(a, b), \
                                       mad_sat(a, b, b), rotate(a, b), clz(a), popcount(a)); \
    }

TEST(char) TEST(int) TEST(long)
