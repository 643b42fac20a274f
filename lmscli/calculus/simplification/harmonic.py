"""Finite sums of reciprocals, printed with Σ as a book leaves them.

The calculus closes such a sum as a difference of polygamma functions, so that its terms can cancel. At an integer a
polygamma is a fraction with dozens of digits, and Euler's constant.
"""

from collections.abc import Iterator

import sympy

from lmscli.algebra.aggregates import Counter, Total
from lmscli.calculus.atoms import ONE, ZERO, Expr, is_integer_valued, variables_in
from lmscli.calculus.regions.cells import implies
from lmscli.calculus.regions.constraints import Region, nonnegative, span
from lmscli.calculus.simplification.simplify import simplified

_MOST_CALLS, _MOST_TERMS = 4, 20_000
_LONG_BITS = 32  # of a fraction that is no longer worth printing


def with_plain_sums(expr: Expr, region: Region) -> Expr:
    """Return an equal expression, within the region, in which sums stand for polygammas and for long fractions."""
    sums: dict[Expr, Expr] = {}
    index = _new_index(expr)
    for _ in range(_MOST_CALLS):
        calls = [own for own in sympy.ordered(expr.atoms(sympy.polygamma)) if _is_at_integers(own)]
        if not calls:
            break
        call, mask = max(calls, key=lambda own: bool(variables_in(own))), sympy.Dummy(positive=True)
        ways = [
            (simplified(expr.xreplace({call: value}), region), total)
            for value, total in _as_sum(call, [own.args[1] for own in calls if own != call], mask, index, region)
        ]
        expr, sums[mask] = min(ways, key=lambda way: _cost(way[0]))
    return expr.xreplace(sums) if sums else _over_its_total(expr, index, region)


def with_polygammas(expr: Expr) -> Expr:
    """Return the expression with each sum of 1/kⁿ closed again, as the calculus has it."""

    def closed(total: Total) -> Expr:
        base, power = total.term.as_base_exp()
        first, last = total.ends
        if base != total.index or not (power.is_Integer and power < 0) or first.is_nonpositive:
            return total
        order = -power - 1
        return (
            (sympy.polygamma(order, last + 1) - sympy.polygamma(order, first)) * (-1) ** order / sympy.factorial(order)
        )

    return expr.replace(lambda part: isinstance(part, Total), closed)


def _new_index(expr: Expr) -> Expr:
    taken = {own.name.lower() for own in expr.free_symbols}
    return Counter(next(name for name in (*"kmnl", f"k{len(taken)}") if name not in taken), integer=True)


def _is_at_integers(call: Expr) -> bool:
    return bool(call.args[0].is_Integer and call.free_symbols and is_integer_valued(call.args[1]))


def _as_sum(call: Expr, others: list[Expr], mask: Expr, index: Expr, region: Region) -> Iterator[tuple[Expr, Expr]]:
    """Yield ways to write a polygamma as its value at another point, give or take a sum that `mask` stands for."""
    order, place = call.args
    step = (-1) ** order * sympy.factorial(order)  # ψ(k + 1) − ψ(k) is this over k^(order + 1)
    ends = [place.xreplace({own: end}) for own in place.free_symbols for end in span(region, own)]
    anchors = [end + shift for end in (*ends, *others) if not end.is_infinite for shift in (0, 1)]
    for shift in (0, 1):
        start, back = place + shift, shift * step / place ** (order + 1)
        for anchor in dict.fromkeys([ONE, *anchors]):
            if not (anchor == 1 or implies(region, nonnegative(anchor - 1))) or anchor.has(*variables_in(place)):
                continue
            there, term = sympy.polygamma(order, anchor) - back, index ** (-order - 1)
            if anchor == 1 or implies(region, nonnegative(start - anchor)):
                yield there + step * mask, Total(term, index, anchor, start - 1, ZERO)
            elif implies(region, nonnegative(anchor - start)):
                yield there - step * mask, Total(term, index, start, anchor - 1, ZERO)


def _cost(expr: Expr) -> float:
    digits = sum(_bits(number) for number in expr.atoms(sympy.Rational)) / 8
    return float(expr.count_ops() + digits + 20 * len(expr.atoms(sympy.polygamma)) + 20 * expr.has(sympy.EulerGamma))


def _bits(number: Expr) -> int:
    return int(max(abs(number.p), number.q)).bit_length()


def _over_its_total(expr: Expr, index: Expr, region: Region) -> Expr:
    """Write a rational mass function whose constant is a long fraction as its shape over the sum of that shape."""
    constant, shape = expr.as_coeff_Mul()
    if _bits(constant) < _LONG_BITS or len(shape.free_symbols) != 1 or shape.is_polynomial():
        return expr
    (own,) = shape.free_symbols
    low, high = span(region, own)
    if not (own.is_integer and high - low < _MOST_TERMS and shape.is_rational_function(own)):
        return expr
    if constant * sympy.Add(*(shape.xreplace({own: low + step}) for step in range(high - low + 1))) != 1:
        return expr
    return shape / Total(shape.xreplace({own: index}), index, low, high, ZERO)
