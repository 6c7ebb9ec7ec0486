// Powers and roots, as exp(y log(x)). Zeros, infinities and NaNs pass through that formula to the
// results that `powr` needs; the other functions mend the rest.

static real power_of_pair(real x, real2 y) {
    real2 logarithm = precise_log(x);
    real2 product = scale_pair(logarithm, y.hi);
    return exp_of_pair(pair(product.hi, mad(logarithm.hi, y.lo, product.lo)));
}

// An int has more bits than a float.
static real2 integer_as_pair(int n) { return exact_ordered_sum(n & ~255, n & 255); }

real NAME(powr)(real x, real y) { return exp_of_pair(scale_pair(precise_log(x), y)); }

real NAME(pow)(real x, real y) {
    real size = fabs(x);
    real magnitude = NAME(powr)(size, y);
    magnitude = y == 0 || size == 1 ? 1 : magnitude;
    if (!signbit(x)) return magnitude;
    if (trunc(y) == y) return negate_if(trunc(HALF * y) != HALF * y, magnitude);
    return is_finite_nonzero(x) ? NAN : magnitude;
}

real NAME(pown)(real x, int n) {
    real magnitude = power_of_pair(fabs(x), integer_as_pair(n));
    return n == 0 ? 1 : negate_if(signbit(x) & n, magnitude);
}

real NAME(rootn)(real x, int n) {
    real2 degree = integer_as_pair(n);
    real inverse = __clinker_divide(1, degree.hi);
    real inverse_low = inverse * mad(-inverse, degree.lo, fma(-inverse, degree.hi, ONE));
    real magnitude = power_of_pair(fabs(x), pair(inverse, inverse_low));
    return n == 0 || (x < 0 && n % 2 == 0) ? NAN : negate_if(signbit(x) & n, magnitude);
}

real NAME(cbrt)(real x) {
    // A subnormal number is scaled up by a cube.
    bool subnormal = !isnormal(x);
    real size = fabs(x) * (subnormal ? power_of_two(54) : 1);
    int third = ((top_word(size) >> TOP_FRACTION_BITS) + 2 * BIAS) / 3 - BIAS;
    real cube = add_to_exponent(size, -3 * third);
    // Newton's method, from the device's estimate of cube^(-2/3).
    real slope = native_exp2(native_log2((float)cube) * (-2.0f / 3));
    real root = cube * slope;
    slope *= HALF * TWO_THIRDS_HIGH;
    root = mad(fma(-root * root, root, cube), slope, root);
    if (WIDTH == 64) root = mad(fma(-root * root, root, cube), slope, root);
    return copysign(isnormal(size) ? add_to_exponent(root, third - (subnormal ? 18 : 0)) : size, x);
}

real NAME(hypot)(real x, real y) { return isinf(x) || isinf(y) ? INFINITE : length((real2)(x, y)); }
