"""Shorter forms that are for printing only: further algebra would gain nothing from them."""

import sympy

from lmscli.calculus.atoms import ZERO, Expr, by_name, is_defined, variables_in
from lmscli.calculus.expansion import coefficients, expand_in
from lmscli.calculus.regions.constraints import Region, span
from lmscli.calculus.simplification.simplify import simplified

_LONG = 600
_MASS = sympy.Dummy("mass", positive=True)


def shortened(expr: Expr, region: Region) -> Expr:
    """Return an equal expression, within the region, in a form that is shorter to read."""
    if not expr.free_symbols or expr.count_ops() > _LONG:
        return expr
    return _over_normal_mass(_on_two_values(expr, region), region)


def _on_two_values(expr: Expr, region: Region) -> Expr:
    """Replace each factor by its value if that is the same at both values of a variable, as X!·(1 − X)! is."""
    for own in by_name(variables_in(expr)):
        low, high = span(region, own) if own.is_integer else (ZERO, ZERO)
        if high - low == 1:
            alone = [part for part in sympy.Mul.make_args(expr) if part.free_symbols == {own}]
            factor = expr if expr.free_symbols == {own} else sympy.Mul(*alone)
            first, second = (factor.xreplace({own: end}) for end in (low, high))
            if first == second and is_defined(first):
                expr = expr / factor * first
    return expr


def _over_normal_mass(expr: Expr, region: Region) -> Expr:
    """Write a moment of a truncated normal in powers of the probability below it: X − 1 + φ(X − 1)/Φ(X − 1)."""
    masses = {part.base for part in expr.atoms(sympy.Pow) if part.exp.is_negative and part.base.has(sympy.erf)}
    if len(masses) != 1:
        return expr
    (mass,), stand_in = masses, sympy.Dummy(real=True)
    erf = next(sympy.ordered(mass.atoms(sympy.erf)))
    line = coefficients(mass.xreplace({erf: stand_in}), stand_in)
    if not line or len(line) != 2 or not line[1].is_Rational:
        return expr
    in_mass = expr.xreplace({mass: _MASS}).xreplace({erf: (_MASS - line[0]) / line[1]})
    parts = expand_in(in_mass, {_MASS})
    split = sympy.Add(
        *(_grouped_by_gaussian(factor, region) * power.xreplace({_MASS: mass}) for power, factor in parts.items())
    )
    return min(expr, split, key=sympy.count_ops)


def _grouped_by_gaussian(expr: Expr, region: Region) -> Expr:
    """Return the expression with the exponentials of each term joined into one."""
    groups: dict[Expr, Expr] = {}
    for term in sympy.Add.make_args(sympy.expand_mul(expr)):
        exponentials = [part for part in sympy.Mul.make_args(term) if part.as_base_exp()[0] is sympy.E]
        exponent = sympy.expand(sympy.Add(*(part.as_base_exp()[1] for part in exponentials)))
        rest = sympy.Mul(*(part for part in sympy.Mul.make_args(term) if part not in exponentials))
        groups[exponent] = groups.get(exponent, ZERO) + rest
    terms = (simplified(rest, region) * sympy.exp(simplified(exponent, region)) for exponent, rest in groups.items())
    return min(simplified(expr, region), sympy.factor_terms(sympy.Add(*terms)), key=sympy.count_ops)
