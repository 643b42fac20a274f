"""Where a function of one variable changes sign, when no formula says."""

from itertools import pairwise

import sympy
from flint import acb, arb, ctx, fmpq

from lmscli.algebra.balls import exact_value
from lmscli.algebra.scope import current
from lmscli.algebra.symbolic import rational
from lmscli.probability.atoms import Expr, NumericRoot, Pending, Unsolvable
from lmscli.probability.numeric import in_balls

_MOST_BOXES = 6_000
_LONGEST = 120
_JUMPY = (Pending, sympy.floor, sympy.ceiling, sympy.gamma, sympy.factorial, sympy.binomial, sympy.zeta)
_FAR = 2**60  # stands for an infinite end
_FINEST = fmpq(1, 2**24)


def numeric_roots(expr: Expr, unknown: Expr, low: Expr, high: Expr) -> list[Expr]:
    """In rising order. Interval arithmetic rules out each stretch, so none is missed unless two all but coincide."""
    is_endless = expr.has(sympy.sin, sympy.cos, sympy.tan) and not (low.is_finite and high.is_finite)
    if is_endless or expr.has(*_JUMPY) or expr.count_ops() > _LONGEST:
        raise Unsolvable
    found = current().once(("roots", expr, low, high), lambda: _roots(expr, unknown, low, high))
    if found is None:
        raise Unsolvable
    return found


def _roots(expr: Expr, unknown: Expr, low: Expr, high: Expr) -> list[Expr] | None:
    function = in_balls(expr)

    def sign(start: fmpq, end: fmpq) -> int:
        value = function({unknown: acb(arb(start).union(arb(end)))})
        return 0 if not value.is_finite() else (value.real > 0) - (value.real < 0)

    bits = 4 * current().digits + 80
    with ctx.workprec(2 * bits):
        ends = [fmpq(end.p, end.q) if end.is_finite else fmpq(_FAR * int(sympy.sign(end))) for end in (low, high)]
        boxes = [(ends[0], ends[1])]
        found: list[tuple[fmpq, fmpq]] = []
        for _ in range(_MOST_BOXES):
            if not boxes:
                return [_bisected(expr, unknown, *box) for box in found]
            start, end = boxes.pop()
            if sign(start, end):
                continue
            if end - start > _FINEST * max(min(abs(start), abs(end)), _FINEST):
                # Off centre, so that a root at a round number is not the end of a box.
                middle = exact_value(arb(start + (end - start) * fmpq(499, 1009)).mid())
                boxes += [(middle, end), (start, middle)]
            elif sign(start, start) * sign(end, end) < 0:
                found.append((start, end))
    return None


def falling_roots(expr: Expr, unknown: Expr, places: list[fmpq]) -> list[Expr]:
    """Where the sign goes from plus to minus between neighbouring places."""
    function = in_balls(expr)
    with ctx.workprec(8 * current().digits + 160):
        values = [(place, function({unknown: acb(place)}).real) for place in sorted(set(places))]
        signed = [(place, value > 0) for place, value in values if value > 0 or value < 0]
        return [_bisected(expr, unknown, a, b) for (a, rises), (b, still) in pairwise(signed) if rises and not still]


def _bisected(expr: Expr, unknown: Expr, start: fmpq, end: fmpq) -> Expr:
    function = in_balls(expr)
    side = 1 if function({unknown: acb(start)}).real > 0 else -1
    for _ in range(4 * current().digits + 100):
        middle = start + (end - start) / 2
        value = side * function({unknown: acb(middle)}).real
        if not (value > 0 or value < 0):  # too near the root to tell: close in from both sides
            quarter = (end - start) / 4
            inner = [side * function({unknown: acb(middle + step)}).real for step in (-quarter, quarter)]
            if not inner[0] > 0 > inner[1]:
                break
            start, end = middle - quarter, middle + quarter
        else:
            start, end = (middle, end) if value > 0 else (start, middle)
    return _root(expr, unknown, rational(start), rational(end))


def _root(expr: Expr, unknown: Expr, start: Expr, end: Expr) -> Expr:
    simple = ((start + end) / 2).limit_denominator(1000)
    is_simple = start <= simple <= end and expr.xreplace({unknown: simple}) == 0
    return simple if is_simple else NumericRoot(start, end - start)
