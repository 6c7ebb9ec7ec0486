// The integer functions that need a 128-bit product.

ulong u_mul_hi_i64(ulong a, ulong b) {
    ulong a_low = (uint)a, a_high = a >> 32, b_low = (uint)b, b_high = b >> 32;
    ulong first = a_high * b_low + (a_low * b_low >> 32);
    ulong second = a_low * b_high + (uint)first;
    return a_high * b_high + (first >> 32) + (second >> 32);
}

long s_mul_hi_i64(long a, long b) { return u_mul_hi_i64(a, b) - (a >> 63 & b) - (b >> 63 & a); }

ulong u_mad_sat_i64(ulong a, ulong b, ulong c) { return mul_hi(a, b) != 0 ? ULONG_MAX : add_sat(a * b, c); }

long s_mad_sat_i64(long a, long b, long c) {
    ulong low = (ulong)a * (ulong)b + (ulong)c;
    long high = mul_hi(a, b) + (c >> 63) + (low < (ulong)c);
    return high == (long)low >> 63 ? (long)low : LONG_MAX ^ high >> 63;
}
