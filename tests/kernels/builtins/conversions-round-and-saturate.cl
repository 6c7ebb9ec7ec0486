/*!
[config]
name: conversions-round-and-saturate

[test]
name: long_to_float
kernel_name: long_to_float
global_size: 6 0 0
arg_in: 1 buffer long[6] 16777217 -16777219 9223372036854775807 -9223372036854775808 1152921573326323713 \
  0
arg_out: 0 buffer float4[6] 0x1p+24 0x1p+24 0x1.000002p+24 0x1p+24 -0x1.000004p+24 -0x1.000002p+24 \
  -0x1.000002p+24 -0x1.000004p+24 0x1p+63 0x1.fffffep+62 0x1p+63 0x1.fffffep+62 -0x1p+63 -0x1p+63 -0x1p+63 \
  -0x1p+63 0x1.000002p+60 0x1p+60 0x1.000002p+60 0x1p+60 0 0 0 0

[test]
name: float_to_int
kernel_name: float_to_int
global_size: 8 0 0
arg_in: 1 buffer float[8] 0x1.4p+1 -0x1.4p+1 0x1.cp+1 -0x1p-1 0x1p+31 -0x1.000002p+31 inf nan
arg_out: 0 buffer int4[8] 2 2 3 2 -2 -2 -2 -3 4 3 4 3 0 0 0 -1 2147483647 2147483647 2147483647 \
  2147483647 -2147483648 -2147483648 -2147483648 -2147483648 2147483647 2147483647 2147483647 2147483647 0 \
  0 0 0

[test]
name: narrow
kernel_name: narrow
global_size: 5 0 0
arg_in: 1 buffer int[5] -1 128 -129 2147483647 -2147483648
arg_out: 0 buffer long4[5] -1 0 0 32767 127 128 128 128 -128 0 0 32767 127 255 2147483647 32767 -128 0 0 \
  32767

[test]
name: float_to_narrow
kernel_name: float_to_narrow
global_size: 19 0 0
arg_in: 1 buffer uint[19] 0x3f000000 0x3fc00000 0xc0200000 0xbe800000 0x42fd0000 0x42ff0000 0xc3008000 \
  0x437e8000 0x437f8000 0x46ffff00 0xc7000080 0x477ffe80 0x477fff80 0x501502f9 0x7f800000 0xff800000 \
  0x7fc00000 0x7f800001 0xffa00000
arg_out: 0 buffer int16[19] 0 0 1 0 0 0 1 0 0 0 1 0 0 0 1 0 2 1 2 1 2 1 2 1 2 1 2 1 2 1 2 1 -2 -2 -2 -3 \
  0 0 0 0 -2 -2 -2 -3 0 0 0 0 0 0 0 -1 0 0 0 0 0 0 0 -1 0 0 0 0 126 126 127 126 126 126 127 126 126 126 \
  127 126 126 126 127 126 127 127 127 127 128 127 128 127 128 127 128 127 128 127 128 127 -128 -128 -128 \
  -128 0 0 0 0 -128 -128 -128 -129 0 0 0 0 127 127 127 127 254 254 255 254 254 254 255 254 254 254 255 254 \
  127 127 127 127 255 255 255 255 256 255 256 255 256 255 256 255 127 127 127 127 255 255 255 255 32767 \
  32767 32767 32767 32768 32767 32768 32767 -128 -128 -128 -128 0 0 0 0 -32768 -32768 -32768 -32768 0 0 0 \
  0 127 127 127 127 255 255 255 255 32767 32767 32767 32767 65534 65534 65535 65534 127 127 127 127 255 \
  255 255 255 32767 32767 32767 32767 65535 65535 65535 65535 127 127 127 127 255 255 255 255 32767 32767 \
  32767 32767 65535 65535 65535 65535 127 127 127 127 255 255 255 255 32767 32767 32767 32767 65535 65535 \
  65535 65535 -128 -128 -128 -128 0 0 0 0 -32768 -32768 -32768 -32768 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 \
  0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0
!*/

// Vulkan's conversions only round to nearest, and are undefined out of range.
kernel void long_to_float(global float4 *out, global const long *in) {
    long x = in[get_global_id(0)];
    out[get_global_id(0)] = (float4)(
        convert_float_rte(x), convert_float_rtz(x), convert_float_rtp(x), convert_float_rtn(x));
}

kernel void float_to_int(global int4 *out, global const float *in) {
    float x = in[get_global_id(0)];
    out[get_global_id(0)] = (int4)(
        convert_int_sat_rte(x), convert_int_sat_rtz(x), convert_int_sat_rtp(x), convert_int_sat_rtn(x));
}

kernel void narrow(global long4 *out, global const int *in) {
    int x = in[get_global_id(0)];
    out[get_global_id(0)] = (long4)(
        convert_char_sat(x), convert_uchar_sat(x), convert_ulong_sat(x), convert_short_sat((uint)x));
}

#define MODES(to) to##_sat_rte(x), to##_sat_rtz(x), to##_sat_rtp(x), to##_sat_rtn(x)

// Halves between whole numbers, at each bound too, and quiet and signalling NaNs.
kernel void float_to_narrow(global int16 *out, global const uint *in) {
    float x = as_float(in[get_global_id(0)]);
    out[get_global_id(0)] = (int16)(
        MODES(convert_char), MODES(convert_uchar), MODES(convert_short), MODES(convert_ushort));
}
