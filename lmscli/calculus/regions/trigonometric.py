"""Undoing a sine, cosine or tangent, once for each period that the unknown can reach."""

from collections.abc import Iterator

import sympy

from lmscli.calculus.atoms import Expr, Unsolvable
from lmscli.calculus.expansion import coefficients, polynomial
from lmscli.calculus.regions.constraints import NEVER, Constraint, Region, nonnegative, positive

TRIGONOMETRIC = (sympy.sin, sympy.cos, sympy.tan)
_MOST_PERIODS = 40


def in_tangent(expr: Expr, unknown: Expr, stand_in: Expr) -> tuple[Expr, Expr] | None:
    """Return a tangent, and the expression with `stand_in` for it, or None if the unknown also occurs elsewhere."""
    for sine in expr.atoms(sympy.sin):
        (angle,) = sine.args
        if unknown in angle.free_symbols and expr.has(cosine := sympy.cos(angle)):
            outer = expr.xreplace({sine: stand_in * cosine})
            if unknown not in outer.free_symbols:
                return sympy.tan(angle, evaluate=False), outer
    return None


def trigonometric_regions(
    call: Expr, bound: tuple[Expr, bool, bool], unknown: Expr, span: tuple[Expr, Expr]
) -> Iterator[Region]:
    """Yield the regions in which a sine, cosine or tangent meets a bound, given as (value, strict, is_lower)."""
    value, strict, is_lower = bound
    if isinstance(call, sympy.tan):
        side = 1 if is_lower else -1
        for turn in _turns(call.args[0], sympy.pi, unknown, span):
            angle = call.args[0] - turn
            branch = (positive(sympy.pi / 2 - end * angle) for end in (1, -1))
            yield *branch, Constraint.of(side * (angle - sympy.atan(value)), strict)
        return
    angle, value = (_phase_from_peak(call), value) if is_lower else (_phase_from_peak(call) - sympy.pi, -value)
    # At the trough the arcs touch, and a whole unknown there would be counted twice.
    yield (everywhere := Constraint.of(-1 - value, strict),)
    if NEVER not in (inside := (everywhere.negated(), nonnegative(1 - value))):
        for turn in _turns(angle, 2 * sympy.pi, unknown, span):
            yield *inside, *(Constraint.of(_reach(call, value) - side * (angle - turn), strict) for side in (1, -1))


def trigonometric_preimages(
    call: Expr, level: Expr, unknown: Expr, span: tuple[Expr, Expr]
) -> Iterator[tuple[Expr, Expr, Region]]:
    """Yield the angle of a sine, cosine or tangent, each value at which that has this level, and where there is one."""
    if isinstance(call, sympy.tan):
        for turn in _turns(call.args[0], sympy.pi, unknown, span):
            yield call.args[0], turn + sympy.atan(level), ()
        return
    angle = _phase_from_peak(call)
    for turn in _turns(angle, 2 * sympy.pi, unknown, span):
        for side in (1, -1):
            yield angle, turn + side * _reach(call, level), (positive(level + 1), positive(1 - level))


def _phase_from_peak(call: Expr) -> Expr:
    return call.args[0] - (sympy.pi / 2 if isinstance(call, sympy.sin) else 0)


def _reach(call: Expr, level: Expr) -> Expr:
    """acos(level), in terms of the wave's own inverse."""
    if isinstance(call, sympy.sin):
        return sympy.pi / 2 - sympy.asin(level)
    return sympy.pi - sympy.acos(-level) if level.could_extract_minus_sign() else sympy.acos(level)


def _turns(angle: Expr, period: Expr, unknown: Expr, span: tuple[Expr, Expr]) -> list[Expr]:
    """The multiples of the period that come within half of it of the angle."""
    found = coefficients(angle, unknown)
    if not found or len(found) != 2 or angle.free_symbols != {unknown} or not all(end.is_finite for end in span):
        raise Unsolvable
    first, last = sorted(round(float(polynomial(found, end) / period)) for end in span)
    if last - first > _MOST_PERIODS:
        raise Unsolvable
    return [period * turn for turn in range(first - 1, last + 2)]
