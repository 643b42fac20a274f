"""Writing each factor of a formula the way round in which it is positive: (1 − r²)/(2 − r²), not (r² − 1)/(r² − 2)."""

import sympy

from lmscli.algebra.consequences import implied_signs
from lmscli.algebra.formulas import Formula
from lmscli.algebra.scope import assumed
from lmscli.algebra.symbolic import Expr, expression_text, in_reciprocals

_MOST_TERMS = 40


def oriented_text(formula: Formula) -> str:
    """Return the formula as text, with each polynomial factor negated that the assumptions show is never positive."""
    if not formula.symbols or formula.terms > _MOST_TERMS:
        return formula.text()
    is_bounded = assumed().facts or formula.expr.has(sympy.sin, sympy.cos)
    return expression_text(in_reciprocals(_oriented(formula.expr) if is_bounded else formula.expr))


def _oriented(expr: Expr) -> Expr:
    if not expr.is_Mul:
        return expr
    sign, factors, undecided = 1, list[Expr](), list[int]()
    for factor in expr.args:
        base, power = factor.as_base_exp()
        if base.is_Mul and (inner := _oriented(base)) is not base:
            factor = sympy.Pow(inner, power, evaluate=False)
        elif power.is_Integer and _is_difference(base):
            signs = implied_signs(base, assumed())
            if 1 not in signs:
                sign, factor = sign * (-1) ** abs(power), (-base) ** power
            elif -1 in signs and power == 1:
                undecided.append(len(factors))
        factors.append(factor)
    if tuple(factors) == expr.args:
        return expr
    if undecided and (sign * expr.as_coeff_Mul()[0]).is_negative:
        sign, factors[undecided[0]] = -sign, -factors[undecided[0]]
    return sympy.Mul(sign, *factors)


def _is_difference(expr: Expr) -> bool:
    """Return whether the expression is a polynomial in symbols, sines and cosines that has a term with a minus sign."""
    has_minus = expr.is_Add and any(term.could_extract_minus_sign() for term in expr.args)
    if not has_minus or not expr.free_symbols or expr.has(sympy.I):
        return False
    return bool(expr.xreplace({wave: sympy.Dummy() for wave in expr.atoms(sympy.sin, sympy.cos)}).is_polynomial())
