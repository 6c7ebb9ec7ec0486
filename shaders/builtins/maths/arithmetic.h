// Fused multiply-add, division and square roots, for devices whose own are not exact.

static real round_to_nearest(bool negative, ulong significand, int exponent) {
    return as_real((word)encode(negative, significand, exponent, WIDTH, TO_NEAREST_EVEN));
}

// Rounds to half the precision, so that products of such numbers and their remainders are exact.
static real upper_half(real x) {
    word unit = (word)1 << (FRACTION_BITS / 2 + 1);
    return as_real((as_word(x) + unit / 2) & -unit);
}

// What rounding took from a product, unless that underflows.
static real product_error(real a, real b, real product) {
    real a_high = upper_half(a), a_low = a - a_high;
    real b_high = upper_half(b), b_low = b - b_high;
    return a_high * b_high - product + a_high * b_low + a_low * b_high + a_low * b_low;
}

// A sum that is rounded to an odd last bit, which makes a second rounding harmless.
static real odd_sum(real a, real b) {
    real2 sum = exact_sum(a, b);
    word toward_zero = as_word(sum.hi) - ((as_word(sum.hi) ^ as_word(sum.lo)) >> (WIDTH - 1));
    return is_finite_nonzero(sum.lo) ? as_real(toward_zero | 1) : sum.hi;
}

// Whether a number's size is from 2^-power to below 2^power.
static bool is_moderate(real x, int power) {
    uint least = 2 * top_word(power_of_two(-power));
    return 2 * top_word(x) - least < 2 * top_word(power_of_two(power)) - least;
}

// What `fma` means within the library on a device that does not fuse. It keeps the whole product,
// but may round a near tie the wrong way, and is several times cheaper than `exact_fma`.
real NAME(compensated_fma)(real a, real b, real c) {
    real product = a * b, error = product_error(a, b, product);
    real2 sum = exact_sum(product, c);
    real correction = sum.lo + error;
    return is_finite_nonzero(correction) ? sum.hi + correction : sum.hi;
}

// The `fma` of a type half as wide, whose products are exact here.
real NAME(odd_fma)(real a, real b, real c) { return odd_sum(a * b, c); }

// Shifts a 128-bit integer, and records in its lowest bit whether anything was lost.
static ulong2 shift_right_sticky(ulong2 x, int count) {
    count = min(count, 127);
    x = count >= 64 ? (ulong2)(x.hi | (x.lo != 0), 0) : x;
    int rest = count & 63;
    ulong lost = x.lo << 1 << (63 - rest);
    return (ulong2)(x.hi << 1 << (63 - rest) | x.lo >> rest | (lost != 0), x.hi >> rest);
}

static ulong2 negate_wide_if(bool negate, ulong2 x) {
    return negate ? (ulong2)(-x.lo, ~x.hi + (x.lo == 0)) : x;
}

real NAME(exact_fma)(real a, real b, real c) {
    real rounded = a * b;
    if (!is_finite_nonzero(a) || !is_finite_nonzero(b)) return rounded + c;
    if (c == 0) return rounded;
    // Boldo and Melquiond's way, where no partial product or remainder can overflow or be subnormal.
    int reach = BIAS - FRACTION_BITS - 3;
    if (is_moderate(a, reach) & is_moderate(b, reach) & is_moderate(c, reach) & is_moderate(rounded, reach - FRACTION_BITS)) {
        real2 sum = exact_sum(rounded, c);
        return sum.hi + odd_sum(sum.lo, product_error(a, b, rounded));
    }

    Unpacked x = decode(as_word(a), WIDTH), y = decode(as_word(b), WIDTH), z = decode(as_word(c), WIDTH);
    // Both terms get two spare bits at the top, for the carry and the sign.
    ulong left = x.significand >> 1, right = y.significand >> 1;
    int product_exponent = x.exponent + y.exponent + 2, addend_exponent = z.exponent - 62;
    int exponent = max(product_exponent, addend_exponent);
    ulong2 product = shift_right_sticky((ulong2)(left * right, mul_hi(left, right)), exponent - product_exponent);
    ulong2 addend = shift_right_sticky((ulong2)(0, z.significand >> 2), exponent - addend_exponent);

    bool product_negative = x.negative != y.negative;
    addend = negate_wide_if(product_negative != z.negative, addend);
    ulong low = product.lo + addend.lo;
    ulong2 sum = (ulong2)(low, product.hi + addend.hi + (low < addend.lo));
    bool flipped = sum.hi >> 63;
    sum = negate_wide_if(flipped, sum);

    int excess = 64 - clz(sum.hi);
    ulong significand = shift_right_sticky(sum, excess).lo;
    bool negative = significand != 0 && product_negative != flipped;
    real result = round_to_nearest(negative, significand, exponent + excess);
    return isfinite(c) ? result : c;
}

// Beside a zero, an infinity or a NaN, only the sign of another number counts in a quotient.
static real unit_if_finite(real x) { return is_finite_nonzero(x) ? copysign(ONE, x) : x; }

// The device estimates the quotient of the significands, and the integer remainder corrects it.
real NAME(exact_divide)(real a, real b) {
    if (!is_finite_nonzero(a) || !is_finite_nonzero(b)) return __clinker_divide(unit_if_finite(a), unit_if_finite(b));
    Unpacked x = decode(as_word(a), WIDTH), y = decode(as_word(b), WIDTH);
    long dividend = x.significand >> (63 - FRACTION_BITS), divisor = y.significand >> (63 - FRACTION_BITS);
    int shift = FRACTION_BITS + 3;
    long quotient = __clinker_divide(dividend, divisor) * power_of_two(shift);
    // Both terms overflow, but their difference is small.
    long remainder = ((ulong)dividend << shift) - (ulong)quotient * divisor;
    long step = rint(__clinker_divide(remainder, divisor));
    remainder -= step * divisor;
    quotient += step - (remainder < 0);
    int exponent = x.exponent - y.exponent - shift - 1;
    return round_to_nearest(x.negative != y.negative, quotient << 1 | (remainder != 0), exponent);
}

// Works like `exact_divide`.
real NAME(exact_sqrt)(real a) {
    if (as_word(a) - 1 >= as_word(INFINITE) - 1) return as_word(a) > as_word(-(real)0) ? NAN : a;
    Unpacked x = decode(as_word(a), WIDTH);
    int exponent = x.exponent + 63, odd = exponent & 1;
    long significand = x.significand >> (63 - FRACTION_BITS - odd);
    int shift = FRACTION_BITS + 2;
    real scaled = significand * power_of_two(-FRACTION_BITS);
    long root = __clinker_sqrt(scaled) * power_of_two(shift);
    ulong square = (ulong)significand << (2 * shift - FRACTION_BITS);
    root += (long)rint(__clinker_divide((long)(square - (ulong)root * root), 2 * root));
    long remainder = square - (ulong)root * root;
    root -= remainder < 0;
    return round_to_nearest(false, root << 1 | (remainder != 0), (exponent >> 1) - shift - 1);
}

#if WIDTH == 64
// Vulkan's own operations, of which it asks no more for a double than for a float.
real __clinker_rough_divide(real a, real b);
real __clinker_rough_sqrt(real x);

// These two stand in for `__clinker_divide` and `__clinker_sqrt` on a driver that is not shown to do better.
// Each of Newton's steps doubles the digits.
real NAME(refined_divide)(real a, real b) {
    real rough = __clinker_rough_divide(a, b);
    real better = rough + __clinker_rough_divide(mad(-b, rough, a), b);
    real best = better + __clinker_rough_divide(mad(-b, better, a), b);
    return is_finite_nonzero(best) ? best : rough;
}

// A significand of `decode` as a number from 1 to 2.
static real from_significand(ulong significand) {
    return as_real(as_word(ONE) | significand << 1 >> (64 - FRACTION_BITS));
}

// A correctly rounded quotient, for a device that fuses. Newton's steps give one of the two nearest doubles, and their
// remainders, which are exact, tell which is nearer. Of extreme operands, only the significands take those steps.
real NAME(fused_divide)(real a, real b) {
    bool is_extreme = !(is_moderate(a, 400) & is_moderate(b, 400)), negative = false;
    int exponent = 0;
    if (is_extreme) {
        if (!is_finite_nonzero(a) || !is_finite_nonzero(b)) return __clinker_rough_divide(unit_if_finite(a), unit_if_finite(b));
        Unpacked x = decode(as_word(a), WIDTH), y = decode(as_word(b), WIDTH);
        a = from_significand(x.significand), b = from_significand(y.significand);
        negative = x.negative != y.negative, exponent = x.exponent - y.exponent;
    }
    real rough = __clinker_rough_divide(ONE, b), inverse = fma(fma(-b, rough, ONE), rough, rough);
    real estimate = a * inverse, quotient = fma(fma(-b, estimate, a), inverse, estimate);
    real remainder = fma(-b, quotient, a);
    real neighbour = as_real(as_word(quotient) + ((int)(top_word(remainder) ^ top_word(a)) < 0 ? -1L : 1L));
    real other = fma(-b, neighbour, a);
    if (fabs(other) < fabs(remainder)) quotient = neighbour, remainder = other;
    if (!is_extreme) return quotient;
    // A subnormal result is rounded again, so the lowest bit says on which side the true quotient lies.
    ulong fraction = as_word(quotient) << (64 - FRACTION_BITS) >> 2, digits = (1UL << 62 | fraction) >> (quotient < 1);
    return round_to_nearest(negative, digits + (remainder > 0) - (remainder < 0), exponent - 62);
}

real NAME(refined_sqrt)(real x) {
    real rough = __clinker_rough_sqrt(x);
    real better = rough + __clinker_rough_divide(mad(-rough, rough, x), 2 * rough);
    real best = better + __clinker_rough_divide(mad(-better, better, x), 2 * better);
    return is_finite_nonzero(best) ? best : rough;
}

// Whether a number is positive, and a normal float once it is narrowed.
static bool suits_float(real x) { return top_word(x) - top_word(0x1p-126) < top_word(0x1p127) - top_word(0x1p-126); }

// The top word of 1 / sqrt(x), good to 19 bits, for a number that suits a float.
static uint rough_rsqrt(real x) { return (as_uint(rsqrt((float)x)) >> 3) + ((BIAS - 127) << 20); }

// Splits a positive finite number into one from 1 to 4, and the power of four to multiply that by.
static real split_fours(real x, int *power) {
    Unpacked parts = decode(as_word(x), WIDTH);
    int exponent = parts.exponent + 63;
    *power = exponent >> 1;
    return add_to_exponent(from_significand(parts.significand), exponent & 1);
}

static real from_top_word(uint top) { return as_real((uint2)(0, top)); }

// Triples the digits of `value`, which is a multiple of the estimate of 1 / sqrt(x).
static real refine_root(real value, real x, real estimate) {
    real error = mad(-(x * estimate), estimate, ONE);
    return mad(value * error, mad(error, 0.375, HALF), value);
}

static real common_rsqrt(real x) {
    real estimate = from_top_word(rough_rsqrt(x));
    return refine_root(estimate, x, estimate);
}

// Vulkan asks no more of a double than of a float.
real NAME(refined_rsqrt)(real x) {
    real result = common_rsqrt(x);
    if (suits_float(x)) return result;
    if (2 * as_word(x) == 0) return as_real(as_word(x) | as_word(INFINITE));
    if (as_word(x) >= as_word(INFINITE)) return as_word(x) == as_word(INFINITE) ? 0 : NAN;
    int power;
    result = common_rsqrt(split_fours(x, &power));
    return add_to_exponent(result, -power);
}

// Takes Newton's last step to a root with a slope that is surely too low, and with one that is surely too high. The
// correctly rounded root is one of the two results, which are equal or neighbours.
static real2 bracket_root(real x) {
    uint top = rough_rsqrt(x), halved = top - (1 << 20);
    real estimate = from_top_word(top), root = refine_root(x * estimate, x, estimate);
    real residual = fma(-root, root, x);
    return (real2)(fma(residual, from_top_word(halved - 8), root), fma(residual, from_top_word(halved + 8), root));
}

// A correctly rounded root, for a device that fuses.
real NAME(bracketed_sqrt)(real x) {
    real2 roots = bracket_root(x);
    if ((uint)as_word(roots.x) == (uint)as_word(roots.y) && suits_float(x)) return roots.x;
    if (as_word(x) - 1 >= as_word(INFINITE) - 1) return as_word(x) > as_word(-(real)0) ? NAN : x;
    int power;
    real square = split_fours(x, &power);
    roots = bracket_root(square);
    // Tuckerman's test: the lower of two neighbours is the nearer, unless their product is below the square.
    word lower = min(as_word(roots.x), as_word(roots.y)), upper = max(as_word(roots.x), as_word(roots.y));
    return add_to_exponent(as_real(fma(roots.x, roots.y, -square) < 0 ? upper : lower), power);
}
#endif
