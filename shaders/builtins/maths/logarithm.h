// Logarithms. Each writes its argument as 2^e * (1 + f), with 1 + f between the square roots of 1/2
// and 2, and uses log(1 + f) = 2 atanh(s), where s = f / (2 + f).

typedef struct {
    real e, f;
    // The argument is not positive and finite. Then `e` is its logarithm in any base, and `f` is any small number.
    int special;
} LogArgument;

static int log_exponent(real x) { return (int)(top_word(x) - top_word(M_SQRT1_2_F)) >> TOP_FRACTION_BITS; }

static LogArgument split_for_log(real x) {
    // The exponent becomes a float by way of ROUNDER, which is cheaper than a conversion.
    real offset = ROUNDER;
    int special = false;
    if (!is_positive_normal(x)) {
        real scaled = x * power_of_two(WIDTH);
        special = !is_positive_normal(scaled);
        offset = !special ? ROUNDER + WIDTH : scaled == 0 ? INFINITE : x > 0 ? -INFINITE : NAN;
        x = scaled;
    }
    int e = log_exponent(x);
    return (LogArgument){as_real(as_word(ROUNDER) + e) - offset, add_to_exponent(x, -e) - 1, special};
}

// log(1 + f) - f. The quotient's error hardly shows, as it only scales this small term.
static real log_tail(real f) {
    real s = __clinker_divide(f, 2 + f), square = s * s;
    return s * mad(log_polynomial(square), square, -f);
}

static real natural_log(LogArgument a) {
    return a.special ? a.e : mad(a.e, LN_2_HIGH, a.f + mad(a.e, LN_2_LOW, log_tail(a.f)));
}

real NAME(log)(real x) { return natural_log(split_for_log(x)); }

real NAME(log1p)(real x) {
    LogArgument a = split_for_log(1 + x);
    // Find f again from x itself, as the sum has rounded.
    real scale = power_of_two(-min(log_exponent(1 + x), WIDTH));
    if (a.e < WIDTH) a.f = mad(x, scale, scale - 1);
    return copysign(natural_log(a), x);
}

real NAME(log2)(real x) {
    LogArgument a = split_for_log(x);
    return a.e + mad(a.f, LOG2_E_HIGH, mad(log_tail(a.f), LOG2_E_HIGH, a.f * LOG2_E_LOW));
}

real NAME(log10)(real x) {
    LogArgument a = split_for_log(x);
    real small = mad(log_tail(a.f), LOG10_E_HIGH, mad(a.f, LOG10_E_LOW, a.e * LOG10_2_LOW));
    return a.special ? a.e : mad(a.e, LOG10_2_HIGH, mad(a.f, LOG10_E_HIGH, small));
}

// The natural logarithm with ten or more extra bits, which a power needs for its exponent.
static real2 precise_log(real x) {
    LogArgument a = split_for_log(x);
    real reciprocal = __clinker_divide(1, 2 + a.f);
    real s = a.f * reciprocal;
    real s_low = reciprocal * fma(-s, a.f, mad(s, -2, a.f));

    real2 square = exact_product(s, s);
    real2 cube = scale_pair(square, s);
    real2 second = scale_pair(cube, TWO_THIRDS_HIGH);
    real rest = mad(cube.hi, mad(precise_log_polynomial(square.hi), square.hi, TWO_THIRDS_LOW), second.lo);
    rest = mad(mad(s_low, square.hi, s_low), 2, rest);

    real2 series = exact_ordered_sum(2 * s, second.hi);
    real2 total = exact_ordered_sum(a.e * LN_2_HIGH, series.hi);
    total = exact_ordered_sum(total.hi, mad(a.e, LN_2_LOW, total.lo + (series.lo + rest)));
    return pair(a.special ? a.e : total.hi, total.lo);
}
