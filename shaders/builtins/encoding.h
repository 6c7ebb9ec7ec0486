// Takes floats of any width apart and puts them together again in integer arithmetic, which no
// driver rounds or flushes. Widths and modes are constants at each call, so most of this folds away.

// SPIR-V's FPRoundingMode.
enum { TO_NEAREST_EVEN, TOWARD_ZERO, TOWARD_POSITIVE, TOWARD_NEGATIVE };

// The number significand * 2^exponent. Flags in structs are ints: a bool would need 8-bit integers.
typedef struct {
    int negative;
    int exponent;
    ulong significand;
} Unpacked;

static int fraction_bits(int width) { return width == 16 ? 10 : width == 32 ? 23 : 52; }

static int exponent_bias(int width) { return width == 16 ? 15 : width == 32 ? 127 : 1023; }

static ulong infinity_bits(int width) { return (ulong)(2 * exponent_bias(width) + 1) << fraction_bits(width); }

// Unpacks a finite float. Bit 63 of the significand is set, unless the number is zero.
static Unpacked decode(ulong bits, int width) {
    ulong unit = 1UL << fraction_bits(width);
    int field = (bits & infinity_bits(width)) >> fraction_bits(width);
    ulong significand = (bits & (unit - 1)) | (field == 0 ? 0 : unit);
    int zeros = clz(significand);
    int exponent = max(field, 1) - exponent_bias(width) - fraction_bits(width) - zeros;
    return (Unpacked){bits >> (width - 1), exponent, significand << zeros};
}

// Rounds a number to a float. A caller that has dropped non-zero bits sets the significand's lowest.
static ulong encode(bool negative, ulong significand, int exponent, int width, int mode) {
    int zeros = clz(significand);
    ulong aligned = significand << zeros;
    int field = exponent + 63 - zeros + exponent_bias(width);
    int dropped = 63 - fraction_bits(width) + max(1 - field, 0);
    ulong kept = dropped < 64 ? aligned >> dropped : 0;
    ulong rest = dropped <= 64 ? aligned << (64 - dropped) : 1;

    bool away = mode == (negative ? TOWARD_NEGATIVE : TOWARD_POSITIVE);
    bool up = mode == TO_NEAREST_EVEN ? (rest | (kept & 1)) > 1UL << 63 : away && rest != 0;
    // The leading bit of `kept`, and any carry out of it, add to the exponent field.
    ulong below = clamp(field - 1, 0, 2 * exponent_bias(width));
    ulong magnitude = (below << fraction_bits(width)) + kept + up;
    ulong largest = infinity_bits(width) - (mode == TO_NEAREST_EVEN || away ? 0 : 1);
    return (significand == 0 ? 0 : min(magnitude, largest)) | (ulong)negative << (width - 1);
}
