// The type `real`, the device's own operations on it, and arithmetic on pairs of it.

#if WIDTH == 32
typedef float real;
typedef float2 real2;
typedef uint word;
typedef int signed_word;
#define NAME(name) name##_f32
#define as_real as_float
#define as_word as_uint
#define FRACTION_BITS 23
#define BIAS 127
#else
typedef double real;
typedef double2 real2;
typedef ulong word;
typedef long signed_word;
#define NAME(name) name##_f64
#define as_real as_double
#define as_word as_ulong
#define FRACTION_BITS 52
#define BIAS 1023
#endif

#define ONE ((real)1)
#define HALF ((real)0.5f)
#define INFINITE ((real)INFINITY)

// Adding this to a small number rounds it to an integer, which lands in the sum's lowest bits.
#define ROUNDER ((real)((word)3 << (FRACTION_BITS - 1)))

static int rounded_integer(real sum) { return as_word(sum) - as_word(ROUNDER); }

// The device's operations, within a few ULP. Division is not to be trusted with huge or tiny divisors.
real __clinker_divide(real a, real b);
real __clinker_sqrt(real x);
float __clinker_exp2(float x);

// `Target::accurate_exp2`.
bool __clinker_accurate_exp2(void);
// Whether `mad` of floats rounds once.
bool __clinker_fuses_floats(void);

// The word that holds the sign and the exponent. GPUs work on 32 bits at a time.
static uint top_word(real x) { return as_word(x) >> (WIDTH - 32); }
#define TOP_FRACTION_BITS (FRACTION_BITS - (WIDTH - 32))

// Adds to the exponent field, which must not overflow.
static real add_to_exponent(real x, int n) {
#if WIDTH == 32
    return as_real(as_word(x) + ((uint)n << FRACTION_BITS));
#else
    return as_real((uint2)((uint)as_word(x), top_word(x) + ((uint)n << TOP_FRACTION_BITS)));
#endif
}

static real power_of_two(int n) { return add_to_exponent(1, n); }

static real negate_if(bool negate, real x) { return as_real(as_word(x) ^ (word)negate << (WIDTH - 1)); }

static bool is_positive_normal(real x) {
    uint smallest = 1 << TOP_FRACTION_BITS;
    return top_word(x) - smallest < top_word(INFINITE) - smallest;
}

// Subnormal numbers count, even where a comparison would take them for zero.
static bool is_finite_nonzero(real x) { return 2 * as_word(x) - 1 < 2 * as_word(INFINITE) - 1; }

// A `real2` can stand for the unevaluated sum `hi + lo`, which has about twice the precision.
static real2 pair(real hi, real lo) { return (real2)(lo, hi); }

static real2 exact_sum(real a, real b) {
    real sum = a + b;
    real b_kept = sum - a;
    return pair(sum, (a - (sum - b_kept)) + (b - b_kept));
}

// Needs `a` to be zero or no smaller than `b`.
static real2 exact_ordered_sum(real a, real b) {
    real sum = a + b;
    return pair(sum, b - (sum - a));
}

static real2 exact_product(real a, real b) {
    real product = a * b;
    return pair(product, fma(a, b, -product));
}

static real2 scale_pair(real2 a, real b) {
    real2 product = exact_product(a.hi, b);
    return pair(product.hi, mad(a.lo, b, product.lo));
}

static real2 add_pairs(real2 a, real2 b) {
    real2 sum = exact_sum(a.hi, b.hi);
    return exact_ordered_sum(sum.hi, sum.lo + (a.lo + b.lo));
}
