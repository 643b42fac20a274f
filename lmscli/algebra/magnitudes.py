"""The range of magnitudes that a computation has met, and how small a ball must therefore be to count as zero.

A difference can be as small as the smallest thing that went into it, or a power of that: 1 − cos(ε) is ε²/2, and a
Gram matrix squares it again. So the threshold for zero lies several times the whole range below 1.
"""

import math
from collections.abc import Iterable

from flint import acb, arb

from lmscli.algebra.function_table import FUNCTIONS

ORDER = 6  # sin(ε) − ε is of the third order, and its square of the sixth
_BEYOND_REACH = 2**40


def binary_exponent(ball: arb | acb) -> int:
    """Return e with 2^(e−1) ≤ |x| < 2^e for the largest x in a finite ball, or 0 for an exact zero."""
    mantissa, exponent = ball.abs_upper().man_exp()
    return int(mantissa.bit_length() + exponent)


class Magnitudes:
    """`spread` is the most bits by which a value lay above or below 1, or that a fraction took to write.

    `depth` is the same for values that are already products of those, such as pivots, so it counts only once.
    """

    def __init__(self) -> None:
        self.spread = self.depth = 0

    def add_bits(self, bits: int) -> None:
        """Record that a value of this many bits has gone into the calculation."""
        self.spread = max(self.spread, bits)

    def add_depth(self, bits: int) -> None:
        """Record that the calculation may cancel this many bits."""
        self.depth = max(self.depth, bits)

    def add(self, ball: arb | acb) -> None:
        """Record a value. One that holds zero has no magnitude to record."""
        for part in (ball.real, ball.imag):
            if part.is_finite() and not part.contains(0):
                self.add_bits(abs(binary_exponent(part)))

    def add_call(self, name: str, arguments: Iterable[arb | acb], values: Iterable[arb | acb]) -> None:
        """Record values of one of the grammar's functions, and how near to its limit these arguments take it."""
        for value in values:
            self.add(value)
        # A function that nears a constant hides how close it is: tanh(x) is 1 − 2·exp(−2x) + …
        if name in FUNCTIONS and (tail := FUNCTIONS[name].tail):
            sizes = (min(float(argument.abs_upper()), _BEYOND_REACH) for argument in arguments if argument.is_finite())
            largest = max(sizes, default=0)
            self.add_bits(math.ceil(1.5 * largest**2 if tail == "Gaussian" else 3 * largest))

    def zero_bits(self, margin: int, order: int = ORDER) -> int:
        """Return n such that a ball around zero counts as zero if it is under 2⁻ⁿ at a precision of n bits or more."""
        return margin + order * self.spread + self.depth


def bits_lacking(bound: arb, zero_bits: int, precision: int) -> float:
    """Return how much the precision must rise for a ball within `bound` of zero to count as zero; 0 if it does now."""
    if not bound.is_finite():
        return math.inf
    return max(binary_exponent(bound) + zero_bits, zero_bits - precision, 0)
