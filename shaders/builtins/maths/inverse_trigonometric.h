// Inverse sine, cosine and tangent. Each is written once for radians and for half turns.

// A unit of angle, as the sizes of a radian and of a right angle in it, and the radians by which that
// right angle was rounded up.
typedef struct {
    real radian, right, excess;
} Unit;

#define RADIANS ((Unit){1, HALF_PI_HIGH, -HALF_PI_MIDDLE})
#define HALF_TURNS ((Unit){HALF * TWO_OVER_PI, HALF, 0})

// Above this, asin(x) = pi / 2 - 2 asin(sqrt((1 - x) / 2)) cancels no digit.
static bool is_steep(real x) { return fabs(x) > 0.5625f; }

// asin(|x|), or half of acos(|x|) where asin is steep.
static real reduced_asin(real x) {
    real square = is_steep(x) ? mad(fabs(x), -HALF, HALF) : x * x;
    real sine = is_steep(x) ? sqrt(square) : fabs(x);
    return mad(asin_polynomial(square) * square, sine, sine);
}

static real asin_in(Unit unit, real x) {
    real angle = reduced_asin(x) * unit.radian;
    return copysign(is_steep(x) ? mad(angle, -2, unit.right) : angle, x);
}

static real acos_in(Unit unit, real x) {
    real angle = copysign(reduced_asin(x) * unit.radian, x);
    return is_steep(x) ? mad(angle, 2, x < 0 ? 2 * unit.right : 0) : unit.right - angle;
}

// Needs a tangent between zero and one. `excess` is added before the last rounding.
static real reduced_atan(real tangent, real excess) {
    real square = tangent * tangent;
    return mad(atan_polynomial(square) * square, tangent, excess) + tangent;
}

static real atan_in(Unit unit, real x) {
    real size = fabs(x);
    real angle = reduced_atan(size > 1 ? __clinker_divide(1, size) : size, size > 1 ? unit.excess : 0) * unit.radian;
    return copysign(size > 1 ? unit.right - angle : angle, x);
}

static real atan2_in(Unit unit, real y, real x) {
    real across = fabs(x), up = fabs(y);
    bool steep = up > across;
    real angle = reduced_atan((steep ? across : up) / (steep ? up : across), 0) * unit.radian;
    // Two zeros or two infinities have no quotient.
    if (up == across) angle = up == 0 ? 0 : HALF * unit.right;
    if (steep) angle = unit.right - angle;
    if (signbit(x)) angle = 2 * unit.right - angle;
    return copysign(angle, y);
}

real NAME(asin)(real x) { return asin_in(RADIANS, x); }

real NAME(asinpi)(real x) { return asin_in(HALF_TURNS, x); }

real NAME(acos)(real x) { return acos_in(RADIANS, x); }

real NAME(acospi)(real x) { return acos_in(HALF_TURNS, x); }

real NAME(atan)(real x) { return atan_in(RADIANS, x); }

real NAME(atanpi)(real x) { return atan_in(HALF_TURNS, x); }

real NAME(atan2)(real y, real x) { return atan2_in(RADIANS, y, x); }

real NAME(atan2pi)(real y, real x) { return atan2_in(HALF_TURNS, y, x); }
