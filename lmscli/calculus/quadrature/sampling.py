"""An estimated integral over one interval, for where cancelling terms leave no useful enclosure.

The Clenshaw-Curtis rule is trusted only if every part of the formula, and not just its total, is smooth at the scale
of the nodes. Balls never underflow, so a peak between two nodes shows in the part that makes it, however narrow it is.
"""

from collections.abc import Callable
from functools import lru_cache

import sympy
from flint import acb, arb, ctx, fmpq

from lmscli.calculus.atoms import Expr
from lmscli.calculus.quadrature.adaptive import sharpened
from lmscli.calculus.quadrature.analytic import plain
from lmscli.calculus.quadrature.enclosures import Enclosure

_ORDER = 32
_BESIDE_END = fmpq(1, 2**60)  # two more nodes, which show the slope at each end
_SHARP = 1.5  # a ratio of neighbouring values
_SMOOTH_SPAN = 4
_LARGE = 1000
_GAMMAS = (sympy.gamma, sympy.factorial, sympy.binomial, sympy.beta)
_ENTIRE = (sympy.exp, sympy.sinh, sympy.cosh, sympy.erf, sympy.erfc, sympy.sin, sympy.cos)
_PERIODIC = (
    sympy.sin,
    sympy.cos,
    sympy.tan,
    sympy.cot,
    sympy.sec,
    sympy.csc,
    sympy.besselj,
    sympy.Si,
    sympy.Ci,
    sympy.sinc,
)
_STEPS = ("floor", "ceiling", "sign", "IsPositive", "IsNonnegative")
_CORNERS = ("Largest", "Max", "Min", "Mod")


def estimated_integral(
    function: Enclosure, integrand: Callable[[acb], acb], start: fmpq, end: fmpq, bits: int, tolerance: arb
) -> arb:
    """Integrate `integrand`, which calls `function` once at each point. Return NaN if a feature may be missed."""
    width = end - start
    nodes = [(1 - arb.cos_pi_fmpq(fmpq(k, _ORDER))).mid().fmpq() / 2 for k in range(_ORDER + 1)]
    values, parts = [], []
    for node in [nodes[0], _BESIDE_END, *nodes[1:-1], 1 - _BESIDE_END, nodes[-1]]:
        value, _ = sharpened(lambda node=node: integrand(acb(start + width * node)) * width, bits, tolerance)  # type: ignore[misc]
        if not value.is_finite():
            return arb.nan()
        values.append(value.real)
        parts.append({expr: plain(own).real for expr, own in function.last_parts()})
    series = {expr: [each[expr] for each in parts] for expr in parts[0]}
    if not all(_is_smooth(expr, series) for expr in series):
        return arb.nan()
    values = [values[0], *values[2:-2], values[-1]]
    coarsest, coarse, fine = (_rule(values[::step]) for step in (4, 2, 1))
    # Two rules can agree by chance. An error that falls faster than by squaring is not believed.
    size = max(value.abs_upper() for value in values)
    expected = ((coarse - coarsest).abs_upper() / size) ** 4 * size if size > 0 else size
    return fine + arb(0, 4 * (fine - coarse).abs_upper() + expected.upper())


def has_cancelled(function: Enclosure) -> bool:
    """Return whether, at the last point, the terms of a sum or the factorials of a ratio dwarfed the result."""
    known = {expr: plain(value) for expr, value in function.last_parts()}
    if function.expr.has(*_GAMMAS) and known[function.variable].abs_lower() > _LARGE:
        return True
    sums = (expr for expr in known if expr.is_Add and not expr.is_polynomial(function.variable))
    return any(
        16 * known[expr].abs_lower() < known[term].abs_upper() for expr in sums for term in expr.args if term in known
    )


def _rule(values: list[arb]) -> arb:
    return sum(
        (weight * value for weight, value in zip(_weights(len(values) - 1, ctx.prec), values, strict=True)), arb(0)
    )


@lru_cache(maxsize=32)
def _weights(order: int, precision: int) -> list[arb]:
    """Return the Clenshaw-Curtis weights on [0, 1]."""

    def weight(k: int) -> arb:
        terms = (
            arb.cos_pi_fmpq(fmpq(2 * j * k, order)) * fmpq(1 if 2 * j == order else 2, 4 * j * j - 1)
            for j in range(1, order // 2 + 1)
        )
        return (1 - sum(terms, arb(0))) / (order if 0 < k < order else 2 * order)

    return list(map(weight, range(order + 1)))


def _is_smooth(expr: Expr, series: dict[Expr, list[arb]]) -> bool:
    if type(expr).__name__ in _CORNERS or _has_sharp_turn(series[expr], is_peak=True):
        return False
    if expr.is_Add or expr.is_Mul or (expr.is_Pow and expr.exp.is_Integer and expr.exp > 0):
        return True
    if type(expr).__name__ in _STEPS and not all(value == series[expr][0] for value in series[expr]):
        return False
    for values in (series[part] for part in expr.args if part in series):
        is_short = max(value.upper() for value in values) - min(value.lower() for value in values) < _SMOOTH_SPAN
        is_clear_of_zero = all(value > 0 for value in values) or all(value < 0 for value in values)
        if isinstance(expr, _PERIODIC) and not is_short:
            return False
        is_steady = is_clear_of_zero and not _has_sharp_turn(values, is_peak=False)
        if not (is_steady or (isinstance(expr, _ENTIRE) and is_short)):
            return False
    return True


def _has_sharp_turn(values: list[arb], is_peak: bool) -> bool:
    """Whether the absolute value has a peak, or else a dip, that is steep on one side."""
    sizes = list(map(abs, values))
    for before, here, after in zip(sizes, sizes[1:], sizes[2:], strict=False):
        pairs = [(here, before), (here, after)] if is_peak else [(before, here), (after, here)]
        if not any(high < low for high, low in pairs) and any(high > _SHARP * low for high, low in pairs):
            return True
    return False
