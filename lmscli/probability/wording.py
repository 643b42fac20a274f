"""The last touches before printing: which way round a factor is written, and what a condition is about."""

import random
from itertools import islice

import sympy

from lmscli.probability.atoms import ONE, ZERO, Atom, Expr, Subject, by_name, is_continuous, variables_in
from lmscli.probability.cells import linked
from lmscli.probability.constraints import Constraint, Region, number_sign
from lmscli.probability.expansion import expand_in, linear_parts
from lmscli.probability.points import points_in
from lmscli.probability.switches import in_sympy_terms

_LONG = 150


def oriented(expr: Expr, region: Region) -> Expr:
    """With each factor written so that it is positive: p/(2 − p), not −p/(p − 2)."""
    if expr.count_ops() > _LONG:
        return expr
    if expr.is_Add:
        return sympy.Add(*(oriented(term, region) for term in expr.args))
    sign, factors, undecided = ONE, [], None
    for factor in sympy.Mul.make_args(expr):
        base, power = factor.as_base_exp()
        if base.is_Add and power.is_Integer:
            side = _usual_side(base, region)
            if side == -1:
                sign, factor = sign * (-1) ** abs(power), (-base) ** power
            elif side is None and power % 2 and any(term.could_extract_minus_sign() for term in base.args):
                undecided = len(factors)
        factors.append(factor)
    if undecided is not None and (sign * expr.as_coeff_Mul()[0]).is_negative:
        base, power = factors[undecided].as_base_exp()
        sign, factors[undecided] = -sign, (-base) ** power
    return sympy.Mul(sign, *factors)


def _usual_side(expr: Expr, region: Region) -> int | None:
    """The sign at a few points. A wrong guess costs only elegance."""
    points = islice(points_in(linked(region, expr.free_symbols), random.Random(0), 30, expr.free_symbols), 8)
    signs = {number_sign(expr.xreplace(point)) for point in points} - {0} if expr.free_symbols else {number_sign(expr)}
    return signs.pop() if len(signs) == 1 else None


def gathered(expr: Expr) -> Expr:
    """(X + 1)/12 for X/12 + 1/12. SymPy undoes this whenever it rebuilds the product, so it is done last."""
    if expr.is_Add and sum(not term.as_coeff_Mul()[0].is_Integer for term in expr.args) > 1:
        content, rest = expr.primitive()
        return sympy.Mul(content, rest, evaluate=False)
    return expr


def condition(region: Region) -> Expr:
    """As a SymPy condition, with any boundary of probability zero included."""
    parts = []
    for place, (expr, strict) in enumerate(region):
        left, right, is_flipped = _sides(expr)
        if strict or (opposite := Constraint.of(-expr, False)) not in region:
            relation = ("<" if is_flipped else ">") + "=" * (not strict or is_continuous(expr))
            parts.append(sympy.Rel(left, right, relation, evaluate=False))
        elif region.index(opposite) > place:
            parts.append(sympy.Eq(left, right, evaluate=False))
    return sympy.And(*parts)


def _sides(expr: Expr) -> tuple[Expr, Expr, bool]:
    """With one symbol alone on the left if that is possible, and whether the inequality has turned round."""
    expr = in_sympy_terms(expr)

    def claim(symbol: Expr) -> tuple[bool, ...]:
        return isinstance(symbol, Atom), isinstance(symbol, Subject), bool(variables_in(symbol))

    for symbol in reversed(sorted(by_name(expr.free_symbols), key=claim)):  # noqa: C413
        if (line := linear_parts(expr, symbol)) and line[0].is_number and line[0].is_nonzero:
            return symbol, sympy.expand(-line[1] / line[0], deep=False), bool(line[0].is_negative)
    constant = expand_in(expr, expr.free_symbols).get(ONE, ZERO)
    rest = expr - constant
    return (-rest, constant, True) if rest.could_extract_minus_sign() else (rest, -constant, False)
