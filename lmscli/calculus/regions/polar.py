"""Polar coordinates, for two variables that meet in x² + y²."""

from itertools import combinations

import sympy

from lmscli.calculus.atoms import ZERO, Expr, outer_parts, variable
from lmscli.calculus.expansion import cancels, expand_in
from lmscli.calculus.regions.constraints import Constraint, Region, between, joined, nonnegative

_RADIUS = sympy.Dummy("radius", positive=True)


def in_polar(weight: Expr, region: Region, variables: tuple[Expr, ...]) -> tuple[Expr, Region, tuple[Expr, ...]] | None:
    """Return an integral's weight, region and variables in polar coordinates, or None if they would not help.

    They help if the integral has a circle in it, and each boundary is then a circle or a ray.
    """
    curves = [expr for expr, _ in region] + [
        part.base for part in outer_parts(weight, sympy.Pow) if not part.exp.is_Integer
    ]
    curves += [part.base for part in outer_parts(weight, sympy.Pow) if part.exp.is_negative]
    curves += [part.args[0] for part in outer_parts(weight, sympy.log)]
    for x, y in combinations([own for own in variables if not own.is_integer], 2):
        if any(_is_round(curve, x, y) for curve in curves) and (found := _changed(weight, region, x, y)):
            return found[0], found[1], (*(own for own in variables if own not in (x, y)), *found[2])
    return None


def _is_round(expr: Expr, x: Expr, y: Expr) -> bool:
    return {x, y} <= expr.free_symbols and cancels(y * expr.diff(x) - x * expr.diff(y))


def _changed(weight: Expr, region: Region, x: Expr, y: Expr) -> tuple[Expr, Region, tuple[Expr, Expr]] | None:
    radius, angle = variable("r′"), variable("φ′")
    on_axis = {x: _RADIUS, y: ZERO}

    def moved(expr: Expr) -> Expr:
        if not {x, y} & expr.free_symbols:
            return expr
        if expr.is_Symbol:
            return _RADIUS * (sympy.cos(angle) if expr == x else sympy.sin(angle))
        return expr.xreplace(on_axis) if _is_round(expr, x, y) else expr.func(*map(moved, expr.args))

    found = [nonnegative(radius), *between(-sympy.pi, angle, sympy.pi)]
    for expr, strict in region:
        terms = expand_in(expr, {x, y})
        if terms.keys() <= {x, y} and all(factor.is_number for factor in terms.values()):
            facing = sympy.atan2(terms.get(y, ZERO), terms.get(x, ZERO))
            found.append(Constraint.of(sympy.cos(angle - facing), strict))
        elif angle in (own := moved(expr)).free_symbols:
            return None
        else:
            found.append(Constraint.of(own.xreplace({_RADIUS: radius}), strict))
    terms = expand_in(weight, {x, y})
    changed = sympy.Add(*(factor * moved(sympy.powsimp(term, combine="exp")) for term, factor in terms.items()))
    if any(angle in part.free_symbols for part in changed.atoms(sympy.exp)):
        return None
    return (changed * _RADIUS).xreplace({_RADIUS: radius}), joined(found), (radius, angle)
