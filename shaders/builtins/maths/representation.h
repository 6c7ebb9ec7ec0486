// Functions of a float's exponent and fraction. Those with two results return both as a vector.

real NAME(ldexp)(real x, int n) {
    if (abs(n) < BIAS) return x * power_of_two(n);
    Unpacked a = decode(as_word(x), WIDTH);
    return isfinite(x) ? round_to_nearest(a.negative, a.significand, a.exponent + clamp(n, -4 * BIAS, 4 * BIAS)) : x;
}

real2 NAME(frexp)(real x) {
    bool subnormal = !isnormal(x);
    real normal = subnormal ? x * power_of_two(WIDTH) : x;
    int exponent = (int)(top_word(fabs(normal)) >> TOP_FRACTION_BITS) - (BIAS - 1);
    real2 parts = (real2)(add_to_exponent(normal, -exponent), exponent - (subnormal ? WIDTH : 0));
    return isnormal(normal) ? parts : (real2)(normal, 0);
}

int NAME(ilogb)(real x) {
    real2 parts = NAME(frexp)(x);
    return parts.x == 0 ? FP_ILOGB0 : isnan(x) ? FP_ILOGBNAN : isinf(x) ? INT_MAX : (int)parts.y - 1;
}

real NAME(logb)(real x) {
    real2 parts = NAME(frexp)(x);
    return parts.x == 0 ? -INFINITE : isfinite(x) ? parts.y - 1 : fabs(x);
}

// `rint`, `trunc`, `ceil` or `floor`, for a driver whose own are wrong.
real NAME(round_to_whole)(real x, int mode) {
    real size = fabs(x), first_without_fraction = power_of_two(FRACTION_BITS);
    real whole = size + first_without_fraction - first_without_fraction;
    if (mode != TO_NEAREST_EVEN) {
        bool away = mode == (signbit(x) ? TOWARD_NEGATIVE : TOWARD_POSITIVE);
        // Comparing bits keeps a subnormal number from counting as zero.
        if (away && as_word(whole) < as_word(size)) whole += 1;
        if (!away && as_word(whole) > as_word(size)) whole -= 1;
    }
    return size < first_without_fraction ? copysign(whole, x) : x;
}

real2 NAME(modf)(real x) {
    real whole = trunc(x);
    return (real2)(copysign(isinf(x) ? 0 : x - whole, x), whole);
}

// `limit` is the largest number below one in the caller's type.
real2 NAME(fract)(real x, real limit) {
    real whole = floor(x);
    return (real2)(is_finite_nonzero(x) ? fmin(x - whole, limit) : isnan(x) ? x : copysign(0, x), whole);
}

// Divides significands a few bits at a time. Returns the remainder, and the quotient's lowest seven
// bits with its sign. The quotient is rounded to the nearest integer, or else toward zero.
static real2 long_division(real a, real b, bool nearest) {
    if (!isfinite(a) || isnan(b) || b == 0) return (real2)(NAN, 0);
    Unpacked x = decode(as_word(a), WIDTH), y = decode(as_word(b), WIDTH);
    int distance = x.exponent - y.exponent;
    if (x.significand == 0 || isinf(b) || distance < -1) return (real2)(a, 0);

    // One more bit in the divisor leaves room for a dividend with the next lower exponent.
    signed_word divisor = y.significand >> (62 - FRACTION_BITS), remainder = x.significand >> (63 - FRACTION_BITS);
    real reciprocal = __clinker_divide(1, divisor);
    uint quotient = 0;
    int remaining = distance + 1;
    do {
        int step = min(remaining, FRACTION_BITS - 5);
        word digit = (signed_word)rint(remainder * reciprocal * power_of_two(step));
        remainder = ((word)remainder << step) - digit * divisor;
        quotient = ((word)quotient << step) + digit;
        remaining -= step;
    } while (remaining > 0);
    if (remainder < 0) remainder += divisor, quotient--;
    if (nearest && 2 * remainder + (signed_word)(quotient & 1) > divisor) remainder -= divisor, quotient++;

    bool negative = x.negative != (remainder < 0);
    real result = round_to_nearest(negative, abs(remainder), y.exponent + 62 - FRACTION_BITS);
    return (real2)(result, negate_if(x.negative != y.negative, quotient & 127));
}

real NAME(fmod)(real a, real b) {
    real size = fabs(a), divisor = fabs(b);
    bool moderate = divisor > power_of_two(-BIAS / 2) && divisor < power_of_two(BIAS / 2);
    if (!(moderate && size < divisor * power_of_two(FRACTION_BITS - 5))) return long_division(a, b, false).x;
    // A short quotient is off by one at most, and leaves an exact remainder.
    real quotient = mad(size, __clinker_divide(1, divisor), ROUNDER) - ROUNDER;
    real remainder = fma(-quotient, divisor, size);
    return size < divisor ? a : copysign(remainder < 0 ? remainder + divisor : remainder, a);
}

real NAME(remainder)(real a, real b) { return long_division(a, b, true).x; }

real2 NAME(remquo)(real a, real b) { return long_division(a, b, true); }
