// Arithmetic on doubles with gradual underflow, for a device that flushes subnormal operands and results to
// zero. Each function takes the device's result unless a flush may have changed it. It then repeats the
// operation on numbers that are raised by 2^128, out of the subnormal range.

#if WIDTH == 64

#define SIGN (1UL << 63)
// The smallest normal number, raised. Adding it rounds a smaller one as a subnormal result would be.
#define THRESHOLD 0x1p-894

static bool is_subnormal(real x)
{
    return 2 * as_word(x) - 1 < 2 * as_word(DBL_MIN) - 1;
}

static real with_sign_of(real x, word magnitude)
{
    return as_real(magnitude | (as_word(x) & SIGN));
}

// Needs a number that is subnormal or zero.
static real raised_fraction(real x)
{
    return with_sign_of(x, as_word(fabs(as_real(as_word(x) | as_word(THRESHOLD))) - THRESHOLD));
}

static real raised(real x)
{
    return fabs(x) < DBL_MIN ? raised_fraction(x) : x * 0x1p128;
}

// Undoes `raised`. `biased` is THRESHOLD plus the size of `x`, rounded once.
static real lowered(real x, real biased)
{
    return fabs(x) < THRESHOLD ? with_sign_of(x, as_word(biased) - as_word(THRESHOLD)) : x * 0x1p-128;
}

// Stands in for a number so small that only its sign, and not being zero, can matter.
static real unflushable(real x)
{
    return is_subnormal(x) ? with_sign_of(x, as_word(DBL_MIN)) : x;
}

real gradual_add(real a, real b)
{
    real sum = a + b;
    if (fabs(sum) < 0x1p-900 & fabs(a) < 1) {
        sum = raised(a) + raised(b);
        sum = lowered(sum, fabs(sum) + THRESHOLD);
    }
    return sum;
}

real gradual_multiply(real a, real b)
{
    real product = a * b;
    if (!(fabs(product) > 0)) {
        bool ordered = fabs(a) < fabs(b);
        real small = raised(ordered ? a : b), large = ordered ? b : a;
        product = lowered(small * large, fma(fabs(small), fabs(large), THRESHOLD));
    }
    return product;
}

real gradual_fma(real a, real b, real c)
{
    real result = fma(a, b, c);
    if (is_subnormal(a) | is_subnormal(b) | is_subnormal(c) | fabs(result) < DBL_MIN) {
        bool ordered = fabs(a) < fabs(b), raises = fabs(c) < 0x1p800 & fabs(a * b) < 0x1p800;
        real small = ordered ? a : b, large = unflushable(ordered ? b : a);
        small = raises ? raised(small) : unflushable(small);
        c = raises ? raised(c) : unflushable(c);
        result = fma(small, large, c);
        // The bias opposes the addend, so that their sum is exact. Past that, the result itself was exact.
        bool opposed = (as_word(result) ^ as_word(c)) >> 63;
        real shifted = fabs(fma(small, large, c - copysign(opposed ? THRESHOLD : 2 * THRESHOLD, c)));
        real biased = opposed ? shifted : 3 * THRESHOLD - shifted;
        biased = fabs(c) < 0x1p53 * THRESHOLD ? biased : fabs(result) + THRESHOLD;
        result = raises ? lowered(result, biased) : result;
    }
    return result;
}

real gradual_divide(real a, real b)
{
    real quotient = __clinker_divide(a, b);
    return isnormal(quotient) ? quotient : NAME(exact_divide)(a, b);
}

real gradual_sqrt(real x)
{
    bool tiny = fabs(x) < DBL_MIN;
    return __clinker_sqrt(tiny ? raised_fraction(x) : x) * (tiny ? 0x1p-64 : 1);
}

// Two numbers that the device compares as `a` and `b` should.
real2 gradual_comparable(real a, real b)
{
    bool tiny = ((as_word(a) | as_word(b)) & as_word(INFINITE)) == 0;
    real first = raised_fraction(a), second = raised_fraction(b);
    return (real2)(tiny ? first : a, tiny ? second : b);
}

real gradual_min(real a, real b)
{
    real2 keys = gradual_comparable(a, b);
    return (keys.y < keys.x) | isnan(a) ? b : a;
}

real gradual_max(real a, real b)
{
    real2 keys = gradual_comparable(a, b);
    return (keys.x < keys.y) | isnan(a) ? b : a;
}

#endif
