// Exponentials. Each splits its result into 2^n and exp(r), with |r| at most log(2) / 2.

// Returns exp(r) * 2^n, given n + ROUNDER. When n is far out of range, or NaN, r does not matter.
static real exp_and_scale(real r, real rounded) {
    real power = mad(mad(exp_polynomial(r), r, ONE), r, ONE);
    int n = rounded_integer(rounded);
    real distance = rounded - ROUNDER;
    if (fabs(distance) < BIAS - 1) return add_to_exponent(power, n);
    // A multiplication rounds a subnormal result properly.
    if (fabs(distance) < 2 * (BIAS - 2)) return add_to_exponent(power, n >> 1) * power_of_two(n - (n >> 1));
    return distance < 0 ? 0 : distance + INFINITE;
}

static real subtract_ln_2(real x, real times) { return mad(times, -LN_2_LOW, mad(times, -LN_2_HIGH, x)); }

// exp(x.hi + x.lo).
static real exp_of_pair(real2 x) {
    real rounded = mad(x.hi, LOG2_E_HIGH, ROUNDER);
    return exp_and_scale(subtract_ln_2(x.hi, rounded - ROUNDER) + x.lo, rounded);
}

#if WIDTH == 32
// 2^(x * (high + low)) on the device's exp2, which itself overflows and underflows as it should.
static real exp2_of_product(real x, real high, real low) {
    real rounded = fmin(fmax(mad(x, high, ROUNDER), ROUNDER + (1 - BIAS)), ROUNDER + BIAS);
    real fraction = mad(x, low, fma(x, high, ROUNDER - rounded));
    return __clinker_exp2(fraction) * power_of_two(as_word(rounded));
}
#endif

real NAME(exp)(real x) {
#if WIDTH == 32
    if (__clinker_accurate_exp2()) return exp2_of_product(x, LOG2_E_HIGH, LOG2_E_LOW);
#endif
    real rounded = mad(x, LOG2_E_HIGH, ROUNDER);
    return exp_and_scale(subtract_ln_2(x, rounded - ROUNDER), rounded);
}

real NAME(exp2)(real x) {
    real rounded = x + ROUNDER;
    return exp_and_scale((x - (rounded - ROUNDER)) * (LN_2_HIGH + LN_2_LOW), rounded);
}

real NAME(exp10)(real x) {
#if WIDTH == 32
    if (__clinker_accurate_exp2()) return exp2_of_product(x, LOG2_10_HIGH, LOG2_10_LOW);
#endif
    real rounded = mad(x, LOG2_10_HIGH, ROUNDER), n = rounded - ROUNDER;
    return exp_and_scale(mad(n, -LOG10_2_LOW, mad(n, -LOG10_2_HIGH, x)) * LN_10, rounded);
}

real NAME(expm1)(real x) {
    // The result is -1 below this range, and overflows at its top.
    real clamped = clamp(x, (real)-40, (BIAS + 1.25f) * LN_2_HIGH);
    real rounded = mad(clamped, LOG2_E_HIGH, ROUNDER), n = rounded - ROUNDER;
    real high = mad(n, -LN_2_HIGH, clamped), low = n * -LN_2_LOW, r = high + low;
    real tail = mad(exp_polynomial(r), r * r, low);
    // Half the result is computed, as 2^n itself may overflow.
    real scale = power_of_two(rounded_integer(rounded) - 1);
    real result = 2 * mad(scale, tail, mad(scale, high, scale - HALF));
    return fabs(x) > power_of_two(-WIDTH) ? result : x;
}
