"""Integrals within each other, put in the form that their rule and their survey need.

Each integral is moved to (0, 1), (0, ∞) or the whole line, so that its ends are the same at every outer point. A
Gaussian factor becomes a `Ridge`, which the rule follows wherever the outer variables put it.
"""

import math
from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import sympy

from lmscli.calculus.atoms import INFINITY, ONE, ZERO, Choose, Expr, Index, Pending, Stepped
from lmscli.calculus.quadrature.adaptive import unsettled
from lmscli.calculus.quadrature.compiling import constant_ball

_MOST_RIDGES = 16
_MOST_FACTORED = 60  # operations in a polynomial
_LEAST_SLOPE = 4  # of a ridge on (0, 1); a wider one needs no following


class Ridge(sympy.Function):
    """exp(−z²), where z is linear in the variable of the integral that holds it."""

    is_real = True


class Clamped(sympy.Function):
    """The larger of two values, where the corner between them is no part of the integrand."""

    is_real = True

    @classmethod
    def eval(cls, first: Expr, second: Expr) -> Expr | None:
        """Return the greater of two numbers, or None if either has symbols."""
        if first.free_symbols or second.free_symbols:
            return None
        return max(first, second, key=lambda number: constant_ball(number).real.mid())


class InRange(Stepped):
    """The indicator that a margin, the distance of an index inside one end of its sum, is not negative."""


class Dimension(NamedTuple):
    """One index of a nested integral or sum, and its limits."""

    index: Expr
    low: Expr
    high: Expr


class Leaf(NamedTuple):
    """A function with no integral in it, whose narrow features would be features of the whole."""

    axes: tuple[Dimension, ...]
    integrand: Expr

    def size(self) -> Expr:
        """Return the integral of the absolute value."""
        found = sympy.Abs(self.integrand, evaluate=False)
        for axis in reversed(self.axes):
            found = Pending(found, *axis)
        return found

    def extended(self) -> Expr:
        """Return the integrand with the value 0 beyond any end of a sum that depends on an outer variable."""
        found = self.integrand
        for index, low, high in self.axes:
            for end, margin in ((low, index - low), (high, high - index)):
                found = Choose(InRange(margin), found, ZERO) if end.free_symbols else found
        return found


def standardised(expr: Expr, name: str = "1") -> Expr:
    """Return the same value in the form described above, with a different index for each integral and sum."""
    if not isinstance(expr, Pending):
        inner = sympy.ordered(_outermost(expr))
        return expr.xreplace({part: standardised(part, f"{name}{place:02}") for place, part in enumerate(inner)})
    integrand, old, low, high = expr.args
    if old.is_integer:
        index = Index(name + "00", integer=True)
        return Pending(standardised(integrand.xreplace({old: index}), name + "1"), index, low, high)
    index = Index(name + "00", real=True)
    if low.is_infinite and high.is_infinite:
        place, jacobian, ends = index, ONE, (low, high)
    elif low.is_infinite or high.is_infinite:
        place, jacobian, ends = high - index if low.is_infinite else low + index, ONE, (ZERO, INFINITY)
    else:
        place, jacobian, ends = low + (high - low) * index, high - low, (ZERO, ONE)
    integrand = _with_ridges(integrand, old, high - low).xreplace({old: place})
    return Pending(jacobian * _factored(standardised(integrand, name + "1")), index, *ends)


def _outermost(expr: Expr) -> set[Expr]:
    return {expr} if isinstance(expr, Pending) else set().union(*map(_outermost, expr.args))


def _factored(expr: Expr) -> Expr:
    """Factor each polynomial under a power or logarithm, so that x − x·u is seen to vanish only at the ends."""

    def factored(part: Expr) -> Expr:
        base = part.args[0]
        if not (base.free_symbols and base.is_polynomial() and base.count_ops() < _MOST_FACTORED):
            return part
        found = sympy.factor(base)
        is_product = found.is_Mul and sum(bool(each.free_symbols) for each in found.args) > 1
        return part.func(found, *part.args[1:]) if is_product else part

    return expr.replace(lambda part: isinstance(part, sympy.log) or (part.is_Pow and not part.exp.is_Add), factored)


def _terms(expr: Expr, index: Expr) -> list[Expr]:
    """Multiply out the sums that hold an exponential of the index, so that each term has all its exponents together."""
    is_power = expr.is_Pow and expr.base.is_Add and expr.exp.is_Integer and 1 < expr.exp < 4
    if not (is_power or expr.is_Add or expr.is_Mul) or not any(part.has(index) for part in expr.atoms(sympy.exp)):
        return [expr]
    groups = [_terms(part, index) for part in ([expr.base] * int(expr.exp) if is_power else expr.args)]
    if (sum if expr.is_Add else math.prod)(map(len, groups)) > _MOST_RIDGES:
        return [expr]
    return [term for group in groups for term in group] if expr.is_Add else [sympy.Mul(*x) for x in product(*groups)]


def _with_ridges(integrand: Expr, index: Expr, width: Expr) -> Expr:
    terms = _terms(integrand, index)
    ridged = [_with_ridge(term, index, width) for term in terms]
    return sympy.Add(*ridged) if ridged != terms else integrand


def _with_ridge(term: Expr, index: Expr, width: Expr) -> Expr:
    exponentials, others = sympy.sift(sympy.Mul.make_args(term), lambda part: isinstance(part, sympy.exp), binary=True)
    parts = [part for factor in exponentials for part in sympy.Add.make_args(factor.args[0])]
    quadratic, rest = sympy.sift(parts, lambda x: bool(x.is_polynomial(index)) and x.diff(index, 3) == 0, binary=True)
    exponent = sympy.Add(*quadratic)
    curvature = sympy.factor(-exponent.diff(index, 2) / 2)
    if curvature == 0 or exponent.has(Pending) or curvature.could_extract_minus_sign() or _may_be_negative(curvature):
        return term
    if (spread := curvature * width**2).is_number and spread < _LEAST_SLOPE**2:
        return term
    centre = sympy.factor(exponent.diff(index).xreplace({index: ZERO}) / (2 * curvature))
    top = sympy.factor(exponent.xreplace({index: centre}))
    return sympy.Mul(*others) * Ridge(sympy.sqrt(curvature) * (index - centre)) * sympy.exp(top + sympy.Add(*rest))


def _may_be_negative(curvature: Expr) -> bool:
    """Whether it has a sum that may change sign. A lone variable is a variance or a rate, and so is positive."""
    positive = {own: sympy.Dummy(positive=True) for own in curvature.free_symbols}
    return not curvature.xreplace(positive).is_positive


def ridge_line(ridge: Expr, index: Expr) -> tuple[Expr, Expr]:
    """Return the ridge's centre, and the change in the index that changes its argument by 1."""
    slope = ridge.args[0].diff(index)
    return -ridge.args[0].xreplace({index: ZERO}) / slope, 1 / abs(slope)


def own_ridges(integrand: Expr, index: Expr) -> list[Expr]:
    """Return the ridges that the integral over `index` has to follow."""
    inner = [part.args[1] for part in integrand.atoms(Pending)]
    return [ridge for ridge in sympy.ordered(integrand.atoms(Ridge)) if ridge.has(index) and not ridge.has(*inner)]


def leaves(expr: Expr, axes: tuple[Dimension, ...] = (), weight: Expr = ONE) -> Iterator[Leaf]:
    """Yield each innermost integrand of a standardised expression, times the factors outside it.

    Raise Unsettled where a function of an inner integral could have a narrow peak that neither of them shows.
    """
    if not expr.has(Pending):
        if expr.free_symbols:
            yield Leaf(axes, weight * expr)
    elif isinstance(expr, Pending):
        integrand, axis = expr.args[0], Dimension(*expr.args[1:])
        yield from leaves(integrand, (*axes, axis), weight)
        for ridge in own_ridges(integrand, axis.index):
            if ridge.free_symbols != {axis.index}:
                yield from leaves(_on_ridge(integrand, ridge, axis), axes, weight)
    elif expr.is_Add or expr.is_Mul:
        nested, plain = sympy.sift(expr.args, lambda part: part.has(Pending), binary=True)
        if expr.is_Add:
            yield from leaves(sympy.Add(*plain), axes, weight)
        for part in nested:
            yield from leaves(part, axes, weight * sympy.Mul(*plain) if expr.is_Mul else weight)
    elif isinstance(expr, sympy.log) or (expr.is_Pow and expr.exp.is_number):
        base = expr.args[0]
        is_polynomial = expr.is_Pow and expr.exp > 0
        if not is_polynomial and any(part.base.is_Add and part.base.has(Pending) for part in base.atoms(sympy.Pow)):
            raise unsettled()
        yield from leaves(base, axes, weight)
    else:
        raise unsettled()


def _on_ridge(integrand: Expr, ridge: Expr, axis: Dimension) -> Expr:
    """Return about what the ridge adds to the integral: its width times its term at its top, or at the nearer end."""
    centre, width = ridge_line(ridge, axis.index)
    margin = -Clamped(-width, -ONE / 4) if axis.high == 1 else width
    place, outside = centre, ZERO
    if axis.low == 0:
        place, outside = Clamped(place, margin), Clamped(margin - centre, ZERO)
    if axis.high == 1:
        place, outside = -Clamped(-place, margin - 1), outside + Clamped(centre + margin - 1, ZERO)
    values = dict.fromkeys(own_ridges(integrand, axis.index), ZERO) | {ridge: sympy.exp(-((outside / width) ** 2))}
    return margin * integrand.xreplace(values).xreplace({axis.index: place})
