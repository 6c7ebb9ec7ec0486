// The gamma function. Going through `lgamma` would lose too many bits.

// libclc's.
real NAME(clc_lgamma_r)(real x, private int *sign);

real2 NAME(lgamma_r)(real x) {
    int sign;
    real logarithm = NAME(clc_lgamma_r)(x, &sign);
    return (real2)(logarithm, sign);
}

real NAME(lgamma)(real x) { return NAME(lgamma_r)(x).x; }

// Steps to the interval around one by gamma(x + 1) = x gamma(x). Every factor is exact.
static real gamma_of_small(real x) {
    real n = rint(x), f = x - n;
    real product = 1;
    for (real k = fmin(n, 1); k < fmax(n, 1); k++) product *= f + k;
    real reciprocal = mad(gamma_polynomial(f), f, ONE);
    // When n is zero, f has lost the sign of a zero x.
    return n > 0 ? product / reciprocal : 1 / (n == 0 ? x * reciprocal : product * reciprocal);
}

// Stirling's series, for eight and above.
static real2 precise_lgamma(real x) {
    real inverse = __clinker_divide(1, x);
    real2 sum = add_pairs(scale_pair(precise_log(x), x - HALF), pair(-x, 0));
    real small = mad(stirling_polynomial(inverse * inverse), inverse, HALF_LN_TWO_PI_LOW);
    return add_pairs(sum, pair(HALF_LN_TWO_PI_HIGH, small));
}

real NAME(tgamma)(real x) {
    if (isnan(x) || (x < 0 && trunc(x) == x)) return NAN;
    if (fabs(x) < 8) return gamma_of_small(x);
    // Everything beyond this overflows or underflows.
    real size = fmin(fabs(x), 200);
    // For a negative x, gamma(x) = pi / (-x sinpi(x) gamma(-x)), where gamma(-x) alone may overflow.
    real power = exp_of_pair(precise_lgamma(size) * (x > 0 ? 1 : -HALF));
    return x > 0 ? power : 2 * HALF_PI_HIGH / (size * sinpi(x)) * power * power;
}
