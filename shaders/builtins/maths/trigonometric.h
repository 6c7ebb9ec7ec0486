// Sine, cosine and tangent. Each writes its argument as quadrant * pi / 2 + r, with |r| about pi / 4
// at most.

typedef struct {
    real r;
    int quadrant;
} Angle;

// Three parts of pi / 2 are enough below this.
#define SMALL_ANGLE (WIDTH == 32 ? 0x1p16f : 0x1p31f)

static word digits_of_two_over_pi(int position) {
    int index = (uint)position / WIDTH, shift = (uint)position % WIDTH;
    return TWO_OVER_PI_DIGITS[index] << shift | TWO_OVER_PI_DIGITS[index + 1] >> 1 >> (WIDTH - 1 - shift);
}

// Payne and Hanek's method: multiply by 2 / pi in fixed point, leaving out the digits that only add
// whole turns. The product's top two bits are then the quadrant.
static Angle reduce_large_angle(real size) {
    word unit = (word)1 << FRACTION_BITS;
    word significand = (as_word(size) & (unit - 1)) | unit;
    int position = (top_word(size) >> TOP_FRACTION_BITS) - BIAS - FRACTION_BITS + WIDTH - 2;
    word middle = digits_of_two_over_pi(position + WIDTH);
    word carried = mul_hi(significand, digits_of_two_over_pi(position + 2 * WIDTH));
    word low = significand * middle + carried;
    word high = significand * digits_of_two_over_pi(position) + mul_hi(significand, middle) + (low < carried);

    bool past_half = high >> (WIDTH - 3) & 1;
    int quadrant = (high >> (WIDTH - 2)) + past_half;
    word flip = -(word)past_half;
    high = (high ^ flip) & (word)-1 >> 2;
    // No float is so near a multiple of pi / 2 that `high` is zero.
    int zeros = clz(high);
    word leading = high << zeros | (low ^ flip) >> (WIDTH - zeros);
    real r = mul_hi(leading, (word)QUARTER_PI_DIGITS) * power_of_two(3 - WIDTH - zeros);
    return (Angle){negate_if(past_half, r), quadrant};
}

// Needs a number without a sign. Infinity gives NaN.
static Angle reduce_angle(real size) {
    if (size >= SMALL_ANGLE && size < INFINITE) return reduce_large_angle(size);
    real rounded = mad(size, TWO_OVER_PI, ROUNDER), n = rounded - ROUNDER;
    real r = fma(n, -HALF_PI_MIDDLE, fma(n, -HALF_PI_HIGH, size));
    return (Angle){mad(n, -HALF_PI_LOW, r), as_word(rounded)};
}

static real sine_in_quadrant(real r, int quadrant) {
    real square = r * r;
    real sine = mad(sin_polynomial(square) * square, r, r);
    real cosine = mad(cos_polynomial(square), square, ONE);
    return negate_if(quadrant & 2, quadrant & 1 ? cosine : sine);
}

real2 NAME(sincos)(real x) {
    Angle angle = reduce_angle(fabs(x));
    real sine = sine_in_quadrant(angle.r, angle.quadrant + 2 * signbit(x));
    return (real2)(sine, sine_in_quadrant(angle.r, angle.quadrant + 1));
}

real NAME(sin)(real x) { return NAME(sincos)(x).x; }

real NAME(cos)(real x) { return NAME(sincos)(x).y; }

static real tangent_of(Angle angle) {
    real square = angle.r * angle.r;
    real tangent = mad(tan_polynomial(square) * square, angle.r, angle.r);
    return angle.quadrant & 1 ? __clinker_divide(-1, tangent) : tangent;
}

real NAME(tan)(real x) { return negate_if(signbit(x), tangent_of(reduce_angle(fabs(x)))); }

// The angle pi * size. Only the last multiplication rounds.
static Angle reduce_half_turns(real size) {
    real in_one_turn = mad(trunc(HALF * size), -2, size);
    real rounded = mad(in_one_turn, 2, ROUNDER);
    real rest = mad(rounded - ROUNDER, -HALF, in_one_turn);
    return (Angle){mad(rest, 2 * HALF_PI_HIGH, rest * (2 * HALF_PI_MIDDLE)), as_word(rounded)};
}

// The zeros of these functions have signs that the quadrant does not give.
static real without_negative_zero(real x) { return x == 0 ? fabs(x) : x; }

real NAME(sinpi)(real x) {
    Angle angle = reduce_half_turns(fabs(x));
    return negate_if(signbit(x), without_negative_zero(sine_in_quadrant(angle.r, angle.quadrant)));
}

real NAME(cospi)(real x) {
    Angle angle = reduce_half_turns(fabs(x));
    return without_negative_zero(sine_in_quadrant(angle.r, angle.quadrant + 1));
}

real NAME(tanpi)(real x) {
    Angle angle = reduce_half_turns(fabs(x));
    real on_axis = negate_if(angle.quadrant & 2, angle.quadrant & 1 ? INFINITE : 0);
    return negate_if(signbit(x), angle.r == 0 ? on_axis : tangent_of(angle));
}
