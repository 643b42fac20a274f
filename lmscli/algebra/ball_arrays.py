"""Arrays of real balls in double-double arithmetic: about 30 digits, with proved radii, at NumPy's speed.

    >>> third = BallArray.of_floats(np.array([1.0, 2.0])) / 3
    >>> third.ball(0).contains(fmpq(1, 3))
    True

The bounds assume only that NumPy's +, −, ×, ÷ and square root of float64 are those of IEEE 754, rounded to nearest.
Each NumPy call rounds once, so no compiler can fuse or reorder them. Below, u = 2⁻⁵³ is the unit roundoff. The
error-free sum and product are Knuth's and Dekker's. Arrays of about `CACHED_ROWS` entries are the fastest to work on.
"""

import math
from collections.abc import Sequence
from typing import Union

import numpy as np
from flint import arb, ctx, fmpq

CACHED_ROWS = 8192
UNIT_ROUNDOFF = 2.0**-53
# A radius takes a few roundings itself, and the bounds leave out factors of 1 + O(u). This factor covers both.
OUTWARD = 1 + 2.0**-40
TINY = 2.0**-960  # more than all that underflow can lose in one operation, even if it flushes to zero
_U2 = UNIT_ROUNDOFF**2
_SPLITTER = 2.0**27 + 1

Floats = np.ndarray
Operand = Union["BallArray", int, fmpq, arb]
quietly = np.errstate(all="ignore")


class BallArray:
    """Entry k lies within radius[k] of high[k] + low[k], where |low[k]| ≤ u·|high[k]|.

    An entry whose radius is infinite or NaN is unknown: it was undefined, out of range, or too near a pole to tell.
    No operation raises an error, and what is computed from an unknown entry is unknown. The parts of a constant have
    no axis, and it combines with an array of any length.
    """

    __slots__ = ("high", "low", "radius")

    def __init__(self, high: Floats, low: Floats, radius: Floats) -> None:
        self.high, self.low, self.radius = high, low, radius

    @staticmethod
    def of(value: Operand) -> "BallArray":
        """Return a constant that holds the number. An array is returned as it is."""
        return value if isinstance(value, BallArray) else BallArray(*map(np.array, _parts(value)))

    @staticmethod
    def of_each(values: Sequence[int | fmpq | arb]) -> "BallArray":
        """Return an array that holds these numbers. It takes some microseconds for each."""
        return BallArray(*np.array([_parts(value) for value in values]).reshape(-1, 3).T.copy())

    @staticmethod
    @quietly
    def of_floats(values: Floats) -> "BallArray":
        """Return an array whose entries are exactly these floats."""
        zeros = values - values  # NaN where a value is not finite
        return BallArray(values, zeros, zeros)

    @property
    def is_known(self) -> np.ndarray:
        """Whether each entry has a finite radius."""
        return np.isfinite(self.radius)

    def ball(self, place: int) -> arb:
        """Return one entry of an array as a ball of FLINT's."""
        high, low, radius = (float(np.take(part, place)) for part in (self.high, self.low, self.radius))
        return arb(high) + arb(low, radius) if math.isfinite(radius) else arb.nan()

    def take(self, places: np.ndarray) -> "BallArray":
        """Return the entries of an array at these places."""
        return BallArray(self.high.take(places), self.low.take(places), self.radius.take(places))

    def where(self, condition: np.ndarray, other: "BallArray") -> "BallArray":
        """Return these entries where the condition holds, and the other's elsewhere."""
        pairs = (self.high, other.high), (self.low, other.low), (self.radius, other.radius)
        return BallArray(*(np.where(condition, own, theirs) for own, theirs in pairs))

    @quietly
    def upper_size(self) -> Floats:
        """Return a bound on the absolute value of each entry."""
        return (np.abs(self.high) + self.radius) * OUTWARD

    @quietly
    def scaled(self, powers_of_two: Floats | float) -> "BallArray":
        """Return the entries times factors that are each plus or minus a power of two."""
        high = self.high * powers_of_two
        # The last term is NaN if the product has overflowed.
        return BallArray(high, self.low * powers_of_two, self.radius * np.abs(powers_of_two) + TINY * 4 + (high - high))

    def __neg__(self) -> "BallArray":
        return BallArray(-self.high, -self.low, self.radius)

    def __abs__(self) -> "BallArray":
        return BallArray(np.abs(self.high), self.low * np.sign(self.high), self.radius)

    @quietly
    def __add__(self, other: Operand) -> "BallArray":
        """With s = |a| + |b|, adding the low parts loses u²s, and adding those to the high parts' error 2u²s."""
        other = BallArray.of(other)
        total, error = two_sum(self.high, other.high)
        error += self.low + other.low
        high, low = two_sum(total, error)
        radius = np.abs(self.high) + np.abs(other.high)
        radius *= 3 * _U2
        radius += self.radius
        radius += other.radius
        radius *= OUTWARD
        radius += TINY
        return BallArray(high, low, radius)

    def __sub__(self, other: Operand) -> "BallArray":
        return self + -BallArray.of(other)

    def __rsub__(self, other: Operand) -> "BallArray":
        return -self + other

    @quietly
    def __mul__(self, other: Operand) -> "BallArray":
        """In units of u²|ab|, the two cross products lose 1 each, their sum 2, the next sum 3, and low·low is 1."""
        other = BallArray.of(other)
        product, error = two_product(self.high, other.high)
        cross = self.high * other.low
        cross += self.low * other.high
        error += cross
        high, low = _ordered_sum(product, error)
        radius = np.abs(high)
        radius *= 8 * _U2
        radius += self.radius * (np.abs(other.high) + other.radius)
        radius += other.radius * np.abs(self.high)
        radius *= OUTWARD
        radius += TINY
        return BallArray(high, low, radius)

    __radd__, __rmul__ = __add__, __mul__

    @quietly
    def __truediv__(self, other: Operand) -> "BallArray":
        """The float quotient q is corrected by (a − qb)/b.

        In units of u²|a|, the remainder of the high parts is exact, adding a's low part loses 2, q times b's low part
        1, subtracting that 3, using only the high part of b 3, and the division 3.
        """
        other = BallArray.of(other)
        quotient = self.high / other.high
        product, error = two_product(quotient, other.high)
        remainder = self.high - product
        remainder -= error
        remainder += self.low
        remainder -= quotient * other.low
        high, low = _ordered_sum(quotient, remainder / other.high)
        size = np.abs(high)
        # Zero, which makes the quotient unknown, if the divisor may be.
        least = np.maximum(np.abs(other.high) / OUTWARD - other.radius, 0)
        radius = (self.radius + (size + TINY) * other.radius + TINY) / least + 12 * _U2 * size
        return BallArray(high, low, radius * OUTWARD + TINY)

    def __rtruediv__(self, other: Operand) -> "BallArray":
        return BallArray.of(other) / self

    def __pow__(self, exponent: int) -> "BallArray":
        if exponent < 0:
            return 1 / self**-exponent
        if not exponent:
            return self * 0 + 1
        result = self
        for bit in bin(exponent)[3:]:
            result = result * result * self if bit == "1" else result * result
        return result

    @quietly
    def sqrt(self) -> "BallArray":
        """Return the square roots. That of an entry which may be zero or less is unknown.

        The float root s is corrected by d = (a − s²)/2s, where |d| ≤ 3us/2. In units of u²s, the sum in d loses 3/2,
        the division 3/2, and the next term of the series, d²/2s, is 9/8.
        """
        root = np.sqrt(self.high)
        square, error = two_product(root, root)
        high, low = _ordered_sum(root, (self.high - square - error + self.low) / (2 * root))
        # |√a − √m| = |a − m|/(√a + √m), for the true value a and the midpoint m.
        least = np.sqrt(self.high / OUTWARD - self.radius - TINY)
        return BallArray(high, low, ((self.radius + TINY) / (least + root) + 5 * _U2 * high) * OUTWARD)


def two_sum(first: Floats, second: Floats) -> tuple[Floats, Floats]:
    """Return the rounded sum, and exactly what the rounding lost."""
    total = first + second
    share = total - first
    error = first - (total - share)
    error += second - share
    return total, error


def _ordered_sum(larger: Floats, smaller: Floats) -> tuple[Floats, Floats]:
    """Return what `two_sum` does, for a first term that is at least as large as the second."""
    total = larger + smaller
    return total, smaller - (total - larger)


def two_product(first: Floats, second: Floats) -> tuple[Floats, Floats]:
    """Return the rounded product, and what the rounding lost: exactly, but for underflow, or NaN near overflow."""
    product = first * second
    first_top, first_rest = _halves(first)
    second_top, second_rest = (first_top, first_rest) if second is first else _halves(second)
    error = first_top * second_top
    error -= product
    error += first_top * second_rest
    error += first_rest * second_top
    error += first_rest * second_rest
    return product, error


def _halves(values: Floats) -> tuple[Floats, Floats]:
    """Split floats into two of 26 bits each, whose products are exact."""
    top = values * _SPLITTER
    top -= top - values
    return top, values - top


def _parts(value: int | fmpq | arb) -> tuple[float, float, float]:
    """Return the high part, the low part and the radius of a number."""
    if isinstance(value, int) and abs(value) <= 2**53:
        return float(value), 0.0, 0.0
    with ctx.workprec(160):
        ball = arb(value)
        if not ball.abs_upper() < 2.0**990:
            return math.nan, math.nan, math.nan
        high = float(ball.mid())
        low = float((ball - high).mid())
        error = (ball - high - low).abs_upper()
    total = high + low  # whichever way FLINT rounds, this leaves the low part under half a unit of the high one
    return total, low - (total - high), 0.0 if error.is_zero() else float(error) * OUTWARD + TINY
