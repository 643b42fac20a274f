"""Expressions as balls, with their pending integrals and sums worked out."""

import math

from flint import acb, ctx

from lmscli.algebra.scope import current
from lmscli.calculus.atoms import Expr, Pending
from lmscli.calculus.quadrature.adaptive import Numeric
from lmscli.calculus.quadrature.compiling import FUNCTIONS, Compiled, Enclosed, as_constant, compiled
from lmscli.calculus.quadrature.integrals import integral
from lmscli.calculus.quadrature.summation import summed
from lmscli.errors import DoesNotExist

_MOST_DIGITS = 100
_SPARE_DIGITS = 4
_MORE_DIGITS = 40  # for a value whose terms cancel
_CANCELLED_BITS = 2048


def in_balls(expr: Expr, more_digits: int = 0) -> Compiled:
    """Return the expression as a function from its symbols' values to a ball. No integral in it may depend on them."""

    def special(part: Expr) -> Compiled | None:
        if isinstance(part, Pending):
            return lambda point: acb(_worked_out(part, more_digits).ball)
        return as_constant(part)

    return compiled(expr, special, FUNCTIONS)


def ball(number: Expr) -> acb:
    """Return an expression with no symbols as a ball. Raise Unsettled if an integral or sum in it has no value."""
    return in_balls(number)({})


def computed(number: Expr) -> Numeric:
    """Return a constant that is to be printed, with more digits in its integrals and sums if they cancel.

    Raise Unsettled if one of those has no value, and DoesNotExist if the constant is complex.
    """
    value, parts = ball(number), [_worked_out(part, 0) for part in _outermost(number)]
    is_short = not value.is_finite() or value.rel_accuracy_bits() < _bits(0) - 2 * _SPARE_DIGITS
    if is_short and not any(part.is_limited for part in parts):
        with ctx.workprec(max(ctx.prec, _CANCELLED_BITS)):
            value = in_balls(number, _MORE_DIGITS)({})
        parts = [_worked_out(part, _MORE_DIGITS) for part in _outermost(number)]
    if value.is_finite() and not value.imag.contains(0):
        raise DoesNotExist("Its value is not real.")
    real = value.real if value.is_finite() else value.real + math.nan
    return Numeric(real, any(part.is_estimated for part in parts), any(part.is_limited for part in parts))


def _bits(more_digits: int) -> int:
    return math.ceil((min(current().digits, _MOST_DIGITS) + _SPARE_DIGITS + more_digits) * math.log2(10))


def _outermost(expr: Expr) -> set[Expr]:
    """Return the integrals and sums that depend on no symbol, and that lie in no other such one."""
    if isinstance(expr, Pending) and not expr.free_symbols:
        return {expr}
    return set().union(*map(_outermost, expr.args))


def _worked_out(expr: Expr, more_digits: int) -> Numeric:
    def compute() -> Numeric:
        inner = {part: _worked_out(part, more_digits) for argument in expr.args for part in _outermost(argument)}
        known = {part: Enclosed(found.ball) for part, found in inner.items()}
        term, index, low, high = (argument.xreplace(known) for argument in expr.args)
        if term.has(Pending):
            from lmscli.calculus.quadrature.cubature import nested

            return Numeric(nested(Pending(term, index, low, high)), is_estimated=True, is_limited=True)
        found = (summed if index.is_integer else integral)(term, index, low, high, _bits(more_digits))
        return found._replace(is_estimated=found.is_estimated or any(each.is_estimated for each in inner.values()))

    return current().once((expr, more_digits), compute)
