"""Decimals whose every digit is right: the true value, rounded to the nearest, with ties away from zero."""

import math
from functools import lru_cache
from typing import NamedTuple

from flint import arb, ctx, fmpq, fmpz

from lmscli.algebra.balls import LARGEST_EXPONENT
from lmscli.algebra.scalar import Scalar
from lmscli.algebra.scope import InDoubt, current
from lmscli.errors import NotFound

_LOG_TWO = math.log10(2)
_MOST_BITS = 2**22
_SHORT_BITS = 1000
# A ball this many digits below the last digit, that still straddles a rounding boundary, may be a tie.
_TIE_DIGITS = 15
_SPARE_DIGITS = 6  # enough to round all but one value in 100,000 at the first try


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
    """Return the real and imaginary parts of a number to `digits` significant digits, or as many as are certain.

    Raises NotFound if the value has symbols, or if no digit of it is certain.
    """
    if value.rational is not None:
        return Decimals(rational_text(value.rational, digits), "0")
    if not value.is_exact:
        if value.value.imag.is_zero():
            return Decimals(_ball_text(value, digits), "0")
        return Decimals(_ball_text(value.real, digits), _ball_text(value.imag, digits))
    return Decimals(_real_text(value.real, digits), _real_text(value.imag, digits))


def decimal_text(value: Scalar, digits: int) -> str:
    """Return a real or complex number as text, to `digits` significant digits. It fails as `decimals` does."""
    if not value.is_exact and value.value.imag.is_zero() and (found := _clear_rounding(value.value.real, digits)):
        return written_decimal(*found, digits)
    return str(decimals(value, digits))


def _clear_rounding(ball: arb, digits: int) -> tuple[fmpz, int] | None:
    """Return the rounding of a narrow ball that is far from a tie. Nearly all are, and this is the quick way."""
    if digits >= _SHORT_BITS or not ball.is_finite():
        return None
    middle, radius, exponent = map(int, ball.mid_rad_10exp(digits + _SPARE_DIGITS))
    spare = len(str(size := abs(middle))) - digits
    if spare < 2:
        return None
    unit = _power_of_ten(spare)
    mantissa, rest = divmod(size + unit // 2, unit)
    # Just below a power of ten the last place is ten times finer.
    if radius < rest < unit - radius and 20 * radius + 20 <= unit and mantissa < _power_of_ten(digits):
        return mantissa if middle > 0 else -mantissa, exponent + spare
    return None


@lru_cache(maxsize=64)
def _power_of_ten(exponent: int) -> int:
    return int(10**exponent)


def rational_text(value: fmpq, digits: int) -> str:
    """Return a rational number to this many significant digits."""
    top, bottom = value.p, value.q
    if not top:
        return "0"
    if digits + value.height_bits() < _SHORT_BITS:  # Python's own integers are quicker then
        top, bottom = int(top), int(bottom)
    mantissa, exponent = _rounded_ratio(abs(top), bottom, digits)
    return written_decimal(mantissa if top > 0 else -mantissa, exponent, digits)


def _real_text(value: Scalar, digits: int) -> str:
    if value.rational is not None:
        return rational_text(value.rational, digits)
    if value.is_zero():
        return "0"
    bits = math.ceil(digits * math.log2(10)) + 64
    while bits < _MOST_BITS:
        with ctx.workprec(bits):
            if found := _agreed(value, value.ball().real, digits):
                return written_decimal(*found, digits)
        bits *= 4
    raise NotFound(f"Cannot compute {value.text()} to certain digits.")


def _ball_text(value: Scalar, digits: int) -> str:
    """Write a real ball with as many of the digits as are certain, or raise NotFound if none is."""
    ball = value.value.real
    if ball.is_finite():
        if value.is_zero():
            return "0"
        most = min(digits, math.ceil(min(ball.rel_accuracy_bits(), 4 * digits) * _LOG_TWO) + 1)
        for count in range(most, 0, -1):
            if found := _agreed(value, ball, count):
                current().missing_digits += digits - count
                return written_decimal(*found, count)
    if not value.is_estimated:
        current().ask_for_precision()
    raise NotFound("No digit of this value is certain.")


def _agreed(value: Scalar, ball: arb, digits: int) -> tuple[fmpz, int] | None:
    """Return the rounding of a real value, if its ball decides it or it is a tie."""
    if not ball.is_finite() or ball.contains(0):
        return None
    middle, radius, exponent = map(int, ball.mid_rad_10exp(digits + _TIE_DIGITS + 5))
    if radius >= abs(middle):
        return None
    sign = 1 if middle > 0 else -1
    inner, outer = (_rounded_ratio(abs(middle) + side * radius, 1, digits) for side in (-1, 1))
    if inner != outer:
        if radius * 10**_TIE_DIGITS >= 10 ** outer[1]:
            return None
        side = _side_of_halfway(value if sign > 0 else -value, inner[0], inner[1] + exponent)
        if side is None:
            return None
        outer = inner if side < 0 else outer
    return sign * outer[0], outer[1] + exponent


def _side_of_halfway(size: Scalar, mantissa: fmpz, exponent: int) -> int | None:
    """Return the sign of size − (mantissa + 1/2)·10^exponent, or None if it is in doubt. A tie is a zero like any."""
    if 4 * abs(exponent) > LARGEST_EXPONENT:
        return None
    try:
        return (size - Scalar(fmpq(2 * mantissa + 1, 2) * fmpq(10) ** exponent)).sign()
    except InDoubt:
        return None


def rounded(value: fmpq, digits: int) -> tuple[fmpz, int]:
    """Return (m, e) such that m·10ᵉ is nearest to a nonzero value, and m has exactly `digits` digits."""
    mantissa, exponent = _rounded_ratio(abs(value.p), value.q, digits)
    return (mantissa if value > 0 else -mantissa), exponent


def _rounded_ratio(top: fmpz, bottom: fmpz, digits: int) -> tuple[fmpz, int]:
    exponent = math.floor((top.bit_length() - bottom.bit_length() - 1) * _LOG_TWO - 1e-6) - digits + 1
    top, bottom = (top, bottom * 10**exponent) if exponent > 0 else (top * 10**-exponent, bottom)
    while (mantissa := (2 * top + bottom) // (2 * bottom)) >= 10**digits:
        bottom, exponent = bottom * 10, exponent + 1
    return mantissa, exponent


def written_decimal(mantissa: fmpz, exponent: int, digits: int) -> str:
    """Return mantissa·10^exponent as text, where the mantissa has `digits` digits. Zeros at the end are dropped."""
    sign, figures = (
        "-" if mantissa < 0 else "",
        str(abs(mantissa if digits < _SHORT_BITS else fmpz(mantissa))).rstrip("0"),
    )
    point = digits + exponent
    # Zeros that only hold places would pass for digits, so a large number takes an exponent.
    if not -5 < point <= digits:
        return f"{sign}{figures[0]}{'.' if len(figures) > 1 else ''}{figures[1:]}e{point - 1:+d}"
    if point <= 0:
        return f"{sign}0.{'0' * -point}{figures}"
    return sign + figures[:point].ljust(point, "0") + ("." + figures[point:] if len(figures) > point else "")
