"""Decimals whose every digit is right: the true value, rounded to the nearest, with ties away from zero."""

import math
from typing import NamedTuple

from flint import arb, ctx, fmpq, fmpz

from lmscli.algebra.balls import exact_value, is_taken_for_zero
from lmscli.algebra.scalar import Scalar
from lmscli.algebra.scope import current
from lmscli.errors import NoAnswer

_TEN = fmpz(10)
_MOST_BITS = 2**22
# A ball this far below the last digit, that still straddles a rounding boundary, is a tie.
_TIE = fmpq(1, 10**15)


class Decimals(NamedTuple):
    """The real and imaginary parts, each in the syntax of a JSON number."""

    real: str
    imag: str

    def __str__(self) -> str:
        if self.imag == "0":
            return self.real
        if self.real == "0":
            return f"{self.imag}i"
        return f"{self.real}{'' if self.imag[0] == '-' else '+'}{self.imag}i"


def decimals(value: Scalar, digits: int) -> Decimals:
    """A value without symbols, to `digits` significant digits, or to as many as a ball supports."""
    if value.rational is not None:
        return Decimals(_real_text(value, digits), "0")
    return Decimals(_real_text(value.real, digits), _real_text(value.imag, digits))


def decimal_text(value: Scalar, digits: int) -> str:
    return str(decimals(value, digits))


def _real_text(value: Scalar, digits: int) -> str:
    if value.rational is not None:
        return written_decimal(*rounded(value.rational, digits), digits) if value.rational else "0"
    if not value.is_exact:
        return _ball_text(value.ball().real, digits)
    if value.is_zero():
        return "0"
    bits = math.ceil(digits * math.log2(10)) + 64
    while bits < _MOST_BITS:
        with ctx.workprec(bits):
            if found := _agreed(value.ball().real, digits):
                return written_decimal(*found, digits)
        bits *= 4
    raise NoAnswer(f"Cannot compute {value.text()} to certain digits.")


def _ball_text(ball: arb, digits: int) -> str:
    if not ball.is_finite():
        current().missing_digits += digits
        raise NoAnswer("No digit of this value is certain.")
    if is_taken_for_zero(ball):
        return "0"
    most = min(digits, math.ceil(ball.rel_accuracy_bits() * math.log10(2)) + 1)
    for count in range(most, 0, -1):
        if found := _agreed(ball, count):
            current().missing_digits += digits - count
            return written_decimal(*found, count)
    current().missing_digits += digits
    current().assumed_zeros.append(ball.abs_upper())
    return "0"


def _agreed(ball: arb, digits: int) -> tuple[fmpz, int] | None:
    """The rounding that every point of the ball shares, if there is one."""
    if not ball.is_finite() or ball.contains(0):
        return None
    # Scaling first keeps the endpoints short when the exponent is huge, as a p-value's can be.
    mantissa, exponent = ball.mid().man_exp()
    shift = (int(exponent) + mantissa.bit_length()) * 30103 // 100000
    if abs(shift) < 400:
        shift = 0
    elif shift.bit_length() > 15:
        shift = int((abs(ball.mid()).log() / arb(10).log()).mid().floor().unique_fmpz())
    scaled = ball * arb(10) ** -shift if shift else ball
    # A radius such as that of erf(1e9) is too small to write out as a fraction.
    least = (abs(scaled.mid()) * arb(2) ** (-8 * digits - 4096)).mid()
    middle, radius = exact_value(scaled.mid()), exact_value(max(scaled.rad(), least))
    if radius >= abs(middle):
        return None
    outward = radius if middle > 0 else -radius
    inner, outer = rounded(middle - outward, digits), rounded(middle + outward, digits)
    if inner == outer or radius < _TIE * fmpq(10) ** outer[1]:
        return outer[0], outer[1] + shift
    return None


def rounded(value: fmpq, digits: int) -> tuple[fmpz, int]:
    """(m, e) with m·10ᵉ nearest to a nonzero value, and m of exactly `digits` digits."""
    top, bottom, ceiling = abs(value.p), value.q, _TEN**digits
    exponent = math.floor((top.bit_length() - bottom.bit_length() - 1) * math.log10(2) - 1e-6) - digits + 1
    top, bottom = (top, bottom * _TEN**exponent) if exponent > 0 else (top * _TEN**-exponent, bottom)
    while (mantissa := (2 * top + bottom) // (2 * bottom)) >= ceiling:
        bottom, exponent = bottom * 10, exponent + 1
    return (mantissa if value > 0 else -mantissa), exponent


def written_decimal(mantissa: fmpz, exponent: int, digits: int) -> str:
    sign, figures = "-" * (mantissa < 0), str(abs(mantissa)).rstrip("0")
    point = digits + exponent
    # Zeros that only hold places would pass for digits, so a large number takes an exponent.
    if not -5 < point <= digits:
        return f"{sign}{figures[0]}{'.' * (len(figures) > 1)}{figures[1:]}e{point - 1:+d}"
    if point <= 0:
        return f"{sign}0.{'0' * -point}{figures}"
    return sign + figures[:point].ljust(point, "0") + ("." + figures[point:] if len(figures) > point else "")
