// The conversions that Vulkan lacks, or whose rounding it leaves open. Floats travel as their bits.

#include "encoding.h"

ulong integer_to_float(ulong magnitude, bool negative, int width, int mode) {
    return encode(negative, magnitude, 0, width, mode);
}

ulong narrow_float(ulong bits, int from, int to, int mode) {
    Unpacked x = decode(bits, from);
    ulong magnitude = bits & ((1UL << (from - 1)) - 1);
    ulong quiet = magnitude > infinity_bits(from) ? 1UL << (fraction_bits(to) - 1) : 0;
    ulong special = (ulong)x.negative << (to - 1) | infinity_bits(to) | quiet;
    ulong finite = encode(x.negative, x.significand, x.exponent, to, mode);
    return magnitude >= infinity_bits(from) ? special : finite;
}

float widen_half(uint bits) {
    uint magnitude = bits & 0x7fff;
    uint rebiased = (magnitude << 13) + (magnitude >= 0x7c00 ? 224 << 23 : 112 << 23);
    uint subnormal = as_uint((float)magnitude * 0x1p-24f);
    return as_float((magnitude < 0x400 ? subnormal : rebiased) | (bits & 0x8000) << 16);
}
