// The error function and its complement.

// Needs |x| to be at most one.
static real erf_of_small(real x) {
    // Unless it is fused, the product with a tiny number could be flushed.
    real scale = WIDTH == 64 || __clinker_fuses_floats() ? 1 : 16, scaled = x * scale;
    return mad(erf_polynomial(x * x), scaled, scaled) * (1 / scale);
}

real NAME(erf)(real x) {
    real size = fabs(x);
    if (!(size > 1)) return erf_of_small(x);
    real exponent = erf_tail_polynomial(fmin(size, WIDTH == 32 ? 4 : 6) - 1);
    return copysign(1 - exp2(exponent), x);
}

real NAME(erfc)(real x) {
    if (!(fabs(x) > HALF)) return 1 - erf_of_small(x);
    // Everything beyond this underflows.
    real size = fmin(fabs(x), (real)(WIDTH == 32 ? 10.5f : 28));
    real inverse = __clinker_divide(1, size + 3);
    real scaled = erfc_polynomial(mad(inverse, -6, ONE)) * inverse;
    real2 square = exact_product(size, size);
    real tail = exp(-square.hi) * mad(scaled, -square.lo, scaled);
    return x < 0 ? 2 - tail : tail;
}
