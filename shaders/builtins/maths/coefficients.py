"""Derives the constants and polynomials of the built-in functions.

Usage: python3 coefficients.py > coefficients.h    (needs mpmath)
"""

from collections.abc import Callable
from dataclasses import dataclass

from mpmath import mp, mpf  # type: ignore[import-untyped]

mp.prec = 400
NODES = 120


@dataclass(frozen=True)
class Format:
    """A floating-point type of OpenCL C."""

    width: int
    precision: int
    suffix: str

    def round(self, value: mpf, spare_bits: int = 0) -> mpf:
        with mp.workprec(self.precision - spare_bits):
            return +value

    def literal(self, value: mpf) -> str:
        digits, exponent = float(value).hex().split("p")
        return f"{digits.rstrip('0').rstrip('.')}p{exponent}{self.suffix}"


@dataclass(frozen=True)
class Polynomial:
    """Approximates `function`, where `weight` turns its error into the caller's relative error."""

    name: str
    meaning: str
    function: Callable[[mpf], mpf]
    weight: Callable[[mpf], mpf]
    interval: tuple[float, float]
    guard_bits: int
    float_interval: tuple[float, float] | None = None

    def fit(self, terms: int, real: Format) -> tuple[list[mpf], mpf]:
        """Least squares at Chebyshev nodes. Later terms absorb the rounding of earlier ones."""
        low, high = self.float_interval if real.width == 32 and self.float_interval else self.interval
        nodes = [low + (high - low) * (1 + mp.cospi(mpf(2 * i + 1) / (2 * NODES))) / 2 for i in range(NODES)]
        weights = [self.weight(x) for x in nodes]
        errors = [self.function(x) * w for x, w in zip(nodes, weights)]
        columns = [[w * x**power for x, w in zip(nodes, weights)] for power in range(terms)]
        coefficients = []
        for first in range(terms):
            free = columns[first:]
            normal = mp.matrix([[mp.fdot(a, b) for a in free] for b in free])
            solution = mp.lu_solve(normal, [mp.fdot(a, errors) for a in free])
            coefficients.append(real.round(solution[0]))
            errors = [e - coefficients[-1] * c for e, c in zip(errors, free[0])]
        return coefficients, max(abs(e) for e in errors)

    def write(self, real: Format) -> None:
        for terms in range(1, 30):
            coefficients, error = self.fit(terms, real)
            if error < mpf(2) ** -(real.precision + self.guard_bits):
                break
        else:
            raise ValueError(f"{self.name} does not converge")
        print(f"\n// {self.meaning} Adds a relative error of 2^{float(mp.log(error, 2)):.1f}.")
        print(f"static real {self.name}(real x) {{")
        print(f"    real sum = {real.literal(coefficients[-1])};")
        for coefficient in reversed(coefficients[:-1]):
            print(f"    sum = mad(sum, x, {real.literal(coefficient)});")
        print("    return sum;\n}")


def odd_tail(function: Callable[[mpf], mpf]) -> Callable[[mpf], mpf]:
    """The P for which function(r) = r + r^3 P(r^2)."""
    return lambda z: (function(mp.sqrt(z)) / mp.sqrt(z) - 1) / z


def scaled_erfc(t: mpf) -> mpf:
    x = 3 * (1 + t) / (1 - t)
    return mp.erfc(x) * mp.exp(x**2) * (x + 3)


def stirling_tail(z: mpf) -> mpf:
    x = 1 / mp.sqrt(z)
    return (mp.loggamma(x) - (x - 0.5) * mp.log(x) + x - mp.log(2 * mp.pi) / 2) * x


# Reduced arguments can pass their nominal interval by a rounding error of the quotient.
EXP_RANGE = (-0.3467, 0.3467)
LOG_RANGE = (0, 0.02944)
TRIG_RANGE = (0, 0.63)

POLYNOMIALS = [
    Polynomial(
        "exp_polynomial",
        "exp(r) = 1 + r + r^2 P(r).",
        lambda r: (mp.expm1(r) - r) / r**2,
        lambda r: r**2 / mp.exp(r),
        EXP_RANGE,
        2,
    ),
    Polynomial(
        "tanh_polynomial", "tanh(r) = r + r^3 P(r^2).", odd_tail(mp.tanh), lambda z: z, (0, 0.625**2), 0
    ),
    Polynomial(
        "log_polynomial",
        "2 atanh(s) = 2s + s^3 P(s^2).",
        lambda z: 2 * odd_tail(mp.atanh)(z),
        lambda z: z / 2,
        LOG_RANGE,
        2,
    ),
    Polynomial(
        "precise_log_polynomial",
        "2 atanh(s) = 2s + 2s^3/3 + s^5 P(s^2).",
        lambda z: 2 * (odd_tail(mp.atanh)(z) - mpf(1) / 3) / z,
        lambda z: z**2 / 2,
        LOG_RANGE,
        10,
    ),
    Polynomial("sin_polynomial", "sin(r) = r + r^3 P(r^2).", odd_tail(mp.sin), lambda z: z, TRIG_RANGE, 2),
    Polynomial(
        "cos_polynomial",
        "cos(r) = 1 + r^2 P(r^2).",
        lambda z: (mp.cos(mp.sqrt(z)) - 1) / z,
        lambda z: z,
        TRIG_RANGE,
        2,
    ),
    Polynomial("tan_polynomial", "tan(r) = r + r^3 P(r^2).", odd_tail(mp.tan), lambda z: z, TRIG_RANGE, 1),
    Polynomial("sinh_polynomial", "sinh(r) = r + r^3 P(r^2).", odd_tail(mp.sinh), lambda z: z, (0, 1), 0),
    Polynomial(
        "asin_polynomial", "asin(r) = r + r^3 P(r^2).", odd_tail(mp.asin), lambda z: z, (0, 0.5625**2), 0
    ),
    Polynomial("atan_polynomial", "atan(r) = r + r^3 P(r^2).", odd_tail(mp.atan), lambda z: z, (0, 1), 0),
    Polynomial(
        "erf_polynomial",
        "erf(r) = r + r P(r^2).",
        lambda z: mp.erf(mp.sqrt(z)) / mp.sqrt(z) - 1,
        lambda z: mpf(1),
        (0, 1),
        -1,
    ),
    Polynomial(
        "erf_tail_polynomial",
        "erf(1 + u) = 1 - 2^P(u).",
        lambda u: mp.log(mp.erfc(1 + u), 2),
        lambda u: mp.erfc(1 + u),
        (0, 5),
        0,
        (0, 3),
    ),
    Polynomial(
        "erfc_polynomial",
        "erfc(x) = exp(-x^2) P(t) / (x + 3), where t = (x - 3) / (x + 3).",
        scaled_erfc,
        lambda t: 1 / scaled_erfc(t),
        (-0.715, 0.807),
        -1,
        (-0.715, 0.556),
    ),
    Polynomial(
        "gamma_polynomial",
        "1 / gamma(1 + f) = 1 + f P(f).",
        lambda f: (mp.rgamma(1 + f) - 1) / f,
        lambda f: f * mp.gamma(1 + f),
        (-0.5, 0.5),
        1,
    ),
    Polynomial(
        "stirling_polynomial",
        "lgamma(x) = (x - 1/2) log(x) - x + log(2 pi) / 2 + P(1 / x^2) / x.",
        stirling_tail,
        mp.sqrt,
        (0, 1 / 64),
        1,
    ),
]


def write_constant(name: str, value: mpf, real: Format, parts: int = 1, spare_bits: int = 0) -> None:
    """Writes a constant as a sum. Spare bits make the first part's product with an exponent exact."""
    for suffix in {1: [""], 2: ["_HIGH", "_LOW"], 3: ["_HIGH", "_MIDDLE", "_LOW"]}[parts]:
        part = real.round(value, spare_bits)
        print(f"#define {name}{suffix} {real.literal(part)}")
        value, spare_bits = value - part, 0


def write_two_over_pi(real: Format, words: int) -> None:
    with mp.workprec(real.width * words + 64):
        bits = int(mp.ldexp(2 / mp.pi, real.width * (words - 1)))
    digits = f"{bits:0{words * real.width // 4}x}"
    step, per_line = real.width // 4, 256 // real.width
    literals = [f"0x{digits[i : i + step]}," for i in range(0, len(digits), step)]
    print("\n// The binary digits of 2 / pi, with the point after the first word.")
    print("static constant word TWO_OVER_PI_DIGITS[] = {")
    for i in range(0, words, per_line):
        print("    " + " ".join(literals[i : i + per_line]))
    print("};")


def write_format(real: Format) -> None:
    exponent_bits = real.width - real.precision
    print(f"\n#if WIDTH == {real.width}\n")
    write_constant("LN_2", mp.ln2, real, 2, exponent_bits)
    write_constant("LOG10_2", mp.log10(2), real, 2, exponent_bits)
    write_constant("LN_10", mp.ln10, real)
    write_constant("LOG2_E", 1 / mp.ln2, real, 2)
    write_constant("LOG2_10", mp.ln10 / mp.ln2, real, 2)
    write_constant("LOG10_E", 1 / mp.ln10, real, 2)
    write_constant("TWO_THIRDS", mpf(2) / 3, real, 2)
    write_constant("HALF_PI", mp.pi / 2, real, 3)
    write_constant("TWO_OVER_PI", 2 / mp.pi, real)
    write_constant("HALF_LN_TWO_PI", mp.log(2 * mp.pi) / 2, real, 2)
    print(f"#define QUARTER_PI_DIGITS {int(mp.nint(mp.ldexp(mp.pi / 4, real.width))):#x}")
    write_two_over_pi(real, 2 ** (exponent_bits - 1) // real.width + 4)
    for polynomial in POLYNOMIALS:
        polynomial.write(real)
    print("\n#endif")


if __name__ == "__main__":
    print("// Written by coefficients.py.")
    write_format(Format(32, 24, "f"))
    write_format(Format(64, 53, ""))
