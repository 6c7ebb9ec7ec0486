// The gamma function and its logarithm: by recurrence below eight, and by Stirling's series above.

// gamma(x) is product / (1 + excess) when x is at least a half, else 1 / (product * (1 + excess)).
typedef struct {
    real product, excess;
    int inverted;
} Recurrence;

// Steps to the interval around one by gamma(x + 1) = x gamma(x). Every factor is exact.
static Recurrence step_to_one(real x) {
    real n = rint(x), f = x - n;
    real product = 1;
    for (real k = fmin(n, 1); k < fmax(n, 1); k++) product *= f + k;
    // When n is zero, f has lost the sign of a zero x.
    return (Recurrence){n == 0 ? x : product, gamma_polynomial(f) * f, n <= 0};
}

// lgamma(x) - (x - 1/2) log(x) + x - HALF_LN_TWO_PI_HIGH.
static real stirling_tail(real x) {
    real inverse = __clinker_divide(1, x);
    return mad(stirling_polynomial(inverse * inverse), inverse, HALF_LN_TWO_PI_LOW);
}

static bool is_negative_integer(real x) { return x < 0 && trunc(x) == x; }

// gamma(x) gamma(-x), for a negative x.
static real reflection(real x) { return 2 * HALF_PI_HIGH / (-x * sinpi(x)); }

real NAME(tgamma)(real x) {
    if (isnan(x) || is_negative_integer(x)) return NAN;
    if (fabs(x) < 8) {
        Recurrence near = step_to_one(x);
        return near.inverted ? 1 / (near.product * (1 + near.excess)) : near.product / (1 + near.excess);
    }
    // Everything beyond this overflows or underflows.
    real size = fmin(fabs(x), 200);
    real2 logarithm = add_pairs(scale_pair(precise_log(size), size - HALF), pair(-size, 0));
    logarithm = add_pairs(logarithm, pair(HALF_LN_TWO_PI_HIGH, stirling_tail(size)));
    // For a negative x, gamma(-x) may overflow when the result does not, so divide by its root twice.
    real power = exp_of_pair(logarithm * (x > 0 ? 1 : -HALF));
    return x > 0 ? power : reflection(x) * power * power;
}

real NAME(lgamma)(real x) {
    real size = fabs(x);
    if (is_negative_integer(x)) return INFINITE;
    if (size < 8) {
        Recurrence near = step_to_one(x);
        return negate_if(near.inverted, log(fabs(near.product))) - log1p(near.excess);
    }
    real positive = mad(size - HALF, log(size) - 1, HALF_LN_TWO_PI_HIGH - HALF + stirling_tail(size));
    return x < 0 ? log(fabs(reflection(x))) - positive : positive;
}

real2 NAME(lgamma_r)(real x) {
    bool negative = x < 0 && trunc(HALF * floor(x)) != HALF * floor(x);
    return (real2)(NAME(lgamma)(x), x == 0 || is_negative_integer(x) ? 0 : negate_if(negative, 1));
}
