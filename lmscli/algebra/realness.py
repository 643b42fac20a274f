"""Whether a SymPy expression is real, by its value: `sqrt(1 - sqrt(2))` is not, and `exp(I) + exp(-I)` is."""

from collections.abc import Iterator

import sympy

from lmscli.algebra import signs
from lmscli.algebra.formulas import Formula
from lmscli.algebra.scalar import NONNEGATIVE, Scalar
from lmscli.algebra.symbolic import Expr, conjugate, is_finite, real_domain


def is_real(expr: Expr) -> bool | None:
    """Return True if the value is real for all allowed values of its symbols, and False if it has an imaginary part.

    None means that it is real only under a condition that is not yet a fact, as `sqrt(a)` is for a of unknown sign;
    `assume_real` makes it one. An infinite or undefined value is judged by its parts. Raises NoAnswer if an
    imaginary part cannot be told from zero.
    """
    if _has_imaginary_part(expr):
        return False
    found = [signs.possible_signs(margin) for margin in _margins(expr)]
    if any(each == {-1} for each in found):
        return False
    return None if any(-1 in each for each in found) else True


def assume_real(expr: Expr) -> bool:
    """Return whether the value can be real. What its symbols must meet for that becomes a condition of the answer."""
    return not _has_imaginary_part(expr) and all(Scalar(margin).assume(NONNEGATIVE) for margin in _margins(expr))


def _has_imaginary_part(expr: Expr) -> bool:
    mirrored = conjugate(expr)
    return mirrored != expr and not (is_finite(expr) and signs.is_zero(Formula(expr - mirrored)))


def _margins(expr: Expr) -> Iterator[Formula]:
    """The values that must not be negative for each function of real symbols in the expression to be real."""
    if isinstance(expr, sympy.Piecewise) or not expr.free_symbols:
        return  # each piece is guarded by its own condition
    for argument in expr.args:
        yield from _margins(argument)
    for margin in real_domain(expr):
        if margin.free_symbols and is_finite(margin) and not margin.is_nonnegative and conjugate(margin) == margin:
            yield Formula(margin)
