"""Other forms of an integrand, which are equal to it and easier to bound."""

import operator
from functools import reduce

import sympy

from lmscli.calculus.atoms import ONE, ZERO, Expr
from lmscli.calculus.quadrature.compiling import constant_ball

_MOST_FREQUENCIES = 32
_MOST_EXPANDED_POWER = 20


class erfc(sympy.erfc):
    """SymPy's erfc, less the rule that would write erfc(1 − x) as 2 − erfc(x − 1) again."""

    @classmethod
    def eval(cls, argument: Expr) -> None:
        """Return None, so that SymPy never rewrites the call."""
        return


def _sums_of_erf(expr: Expr, variable: Expr) -> list[Expr]:
    return [part for part in expr.atoms(sympy.Add) if len(_error_functions(part, variable)) > 1]


def _error_functions(expr: Expr, variable: Expr) -> list[Expr]:
    return [part for part in sympy.ordered(expr.atoms(sympy.erf)) if part.has(variable)]


def erf_centres(expr: Expr, variable: Expr) -> list[Expr]:
    """Return where each erf of a linear argument changes sign, if it is in a sum with another."""
    arguments = {own.args[0] for part in _sums_of_erf(expr, variable) for own in _error_functions(part, variable)}
    lines = [(argument, argument.diff(variable)) for argument in arguments if argument.is_polynomial(variable)]
    zeros = {-line.xreplace({variable: ZERO}) / slope for line, slope in lines if not slope.free_symbols}
    return list(sympy.ordered(zeros))


def with_normal_tails(expr: Expr, variable: Expr, place: Expr) -> Expr:
    """Write each erf in a sum of several as ±(1 − erfc), by its sign at `place`, and cancel the ones.

    Otherwise erf(a) − erf(b) would need a²/log 2 bits before it showed any digit.
    """

    def rewritten(total: Expr) -> Expr:
        names = {part: sympy.Dummy() for part in _error_functions(total, variable)}
        named = total.xreplace(names)
        factors = {part: named.diff(name) for part, name in names.items()}
        if any(factor.has(*names.values()) for factor in factors.values()):
            return total
        signs = {part: -1 if constant_ball(part.args[0].xreplace({variable: place})).real < 0 else 1 for part in names}
        limit = sympy.expand_mul(sympy.Add(*(signs[part] * factors[part] for part in names)))
        tails = (signs[part] * factors[part] * erfc(signs[part] * part.args[0]) for part in names)
        return named.xreplace(dict.fromkeys(names.values(), ZERO)) + limit - sympy.Add(*tails)

    return expr.replace(lambda part: part.is_Add and len(_error_functions(part, variable)) > 1, rewritten)


def is_odd(expr: Expr, variable: Expr, low: Expr, high: Expr) -> bool:
    """Return whether the expression plainly changes sign, and nothing else, when the range is reflected."""
    if low.is_infinite != high.is_infinite:
        return False
    mirrored = expr.xreplace({variable: -variable if low.is_infinite else low + high - variable})
    return bool(with_polynomials_expanded(expr, variable) + with_polynomials_expanded(mirrored, variable) == 0)


def with_powers_merged(expr: Expr, variable: Expr) -> Expr:
    """Write each product of powers such as 4ᵏ·2⁻²ᵏ⁺¹ as one power, so that their growth cancels exactly."""

    def is_geometric(part: Expr) -> bool:
        is_power = part.is_Pow and part.base.is_Rational and part.base > 0 and part.exp.has(variable)
        return bool(is_power and part.exp.is_polynomial(variable) and part.exp.diff(variable).is_Integer)

    def merged(product: Expr) -> Expr:
        powers, others = sympy.sift(product.args, is_geometric, binary=True)
        if len(powers) < 2 or any(abs(power.exp.diff(variable)) > _MOST_EXPANDED_POWER for power in powers):
            return product
        ratio = sympy.Mul(*(power.base ** power.exp.diff(variable) for power in powers))
        return sympy.Mul(*others, *(power.xreplace({variable: ZERO}) for power in powers), ratio**variable)

    return expr.replace(lambda part: part.is_Mul, merged)


def with_polynomials_expanded(expr: Expr, variable: Expr) -> Expr:
    """Multiply out each short polynomial, so that its constant terms cancel exactly."""

    def is_short_polynomial(part: Expr) -> bool:
        if not (part.is_Add and part.has(variable) and part.is_polynomial(variable)):
            return False
        return all(power.exp <= _MOST_EXPANDED_POWER for power in part.atoms(sympy.Pow) if power.base.has(variable))

    return expr.replace(is_short_polynomial, sympy.expand)


def by_frequency(expr: Expr, variable: Expr) -> dict[Expr, Expr] | None:
    """Write the expression as Σ g(x)·exp(iωx), with no sine or cosine of x in any g. Return each g by its ω."""
    if not any(part.has(variable) for part in expr.atoms(sympy.sin, sympy.cos)):
        return {ZERO: expr}
    if isinstance(expr, sympy.sin | sympy.cos):
        if (frequency := expr.args[0].diff(variable)).free_symbols or not expr.args[0].is_polynomial(variable):
            return None
        phase = expr.args[0].xreplace({variable: ZERO}) - (sympy.pi / 2 if isinstance(expr, sympy.sin) else 0)
        return {side * frequency: sympy.exp(side * sympy.I * phase) / 2 for side in (1, -1)}
    is_power = expr.is_Pow and expr.exp.is_Integer and 0 < expr.exp <= _MOST_FREQUENCIES
    if not (is_power or expr.is_Add or expr.is_Mul):
        return None
    found = {ZERO: ZERO if expr.is_Add else ONE}
    for part in [expr.base] * int(expr.exp) if is_power else expr.args:
        if (own := by_frequency(part, variable)) is None or len(found) > _MOST_FREQUENCIES:
            return None
        pairs = [*found.items(), *own.items()]
        if not expr.is_Add:
            pairs = [(a + b, g * h) for a, g in found.items() for b, h in own.items()]
        found = {key: reduce(operator.add, (g for each, g in pairs if each == key)) for key, _ in pairs}
    return found
