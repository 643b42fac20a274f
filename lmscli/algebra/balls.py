"""Balls, which are intervals certain to hold the true value: their test for zero, and their exact midpoints."""

from collections.abc import Sequence

from flint import acb, arb, fmpq

from lmscli.algebra.function_table import FUNCTIONS
from lmscli.algebra.scope import current
from lmscli.errors import NotFound

LARGEST_EXPONENT = 2**23


def is_zero(ball: acb | arb) -> bool:
    """Return whether the ball stands for zero. See `Scope.is_zero` for one that holds zero and other values too."""
    return ball.contains(0) and (ball.is_zero() or current().is_zero(ball.abs_upper()))


def applied(name: str, arguments: Sequence[acb]) -> acb:
    """Return a function's value, and record its magnitude if the scope keeps them."""
    value = FUNCTIONS[name].ball(*arguments)
    if magnitudes := current().magnitudes:
        magnitudes.add_call(name, arguments, [value])
    return value


def exact_value(point: arb) -> fmpq:
    """Return a ball of radius zero as the rational it is, or raise NotFound if that is too long to write out."""
    mantissa, exponent = point.man_exp()
    if abs(exponent) > LARGEST_EXPONENT:  # FLINT would end the process for want of memory
        raise NotFound("A value is too large or too small to be written as a fraction.")
    return fmpq(mantissa) * fmpq(2) ** int(exponent)
