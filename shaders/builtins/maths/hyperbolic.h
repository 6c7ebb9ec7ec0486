// The hyperbolic functions and their inverses.

// exp(x) / 2, which overflows later than exp(x).
static real half_of_exp(real x) {
    real rounded = mad(x, LOG2_E_HIGH, ROUNDER);
    return exp_and_scale(subtract_ln_2(x, rounded - ROUNDER), rounded - 1);
}

real NAME(cosh)(real x) {
    real rising = half_of_exp(fabs(x));
    return mad(__clinker_divide(1, rising), HALF * HALF, rising);
}

real NAME(sinh)(real x) {
    real size = fabs(x), square = x * x;
    if (size < 1) return copysign(mad(sinh_polynomial(square) * square, size, size), x);
    real rising = half_of_exp(size);
    return copysign(mad(__clinker_divide(1, rising), -HALF * HALF, rising), x);
}

real NAME(tanh)(real x) {
    real size = fabs(x), square = x * x;
    if (!(size >= 0.625f)) return copysign(mad(tanh_polynomial(square) * square, size, size), x);
    real doubled = 2 * fmin(size, 20);
#if WIDTH == 32
    // The error of the product fades as the result nears one.
    real power = __clinker_accurate_exp2() ? __clinker_exp2(doubled * LOG2_E_HIGH) : exp(doubled);
#else
    real power = exp(doubled);
#endif
    return copysign(mad(__clinker_divide(1, power + 1), -2, ONE), x);
}

// log(x + sqrt(x^2 +- 1)), given that sum less one. For a huge x it is log(2x), and the square overflows.
static real log_with_root(real x, real excess) {
    bool huge = x > power_of_two(WIDTH - 4);
    return NAME(log1p)(huge ? x : excess) + (huge ? LN_2_HIGH + LN_2_LOW : 0);
}

real NAME(asinh)(real x) {
    real size = fabs(x);
    real excess = mad(__clinker_divide(size, 1 + sqrt(mad(x, x, ONE))), size, size);
    return copysign(log_with_root(size, excess), x);
}

real NAME(acosh)(real x) { return x < 1 ? NAN : log_with_root(x, x - 1 + sqrt((x - 1) * (x + 1))); }

real NAME(atanh)(real x) {
    real size = fabs(x);
    real excess = 2 * mad(__clinker_divide(size, 1 - size), size, size);
    return size > 1 ? NAN : copysign(HALF * NAME(log1p)(excess), x);
}
