"""Where a function of one variable changes sign, when no formula says."""

import sympy
from flint import acb, arb, ctx, fmpq

from lmscli.algebra.balls import exact_value
from lmscli.algebra.scope import current
from lmscli.algebra.symbolic import rational
from lmscli.probability.atoms import Expr, NumericRoot, Pending, Unsolvable
from lmscli.probability.numeric import in_balls

_MOST_BOXES = 20_000
_FAR = 2**60  # stands for an infinite end
_FINEST = fmpq(1, 2**24)


def numeric_roots(expr: Expr, unknown: Expr, low: Expr, high: Expr) -> list[Expr]:
    """In rising order. Interval arithmetic rules out each stretch, so none is missed unless two all but coincide."""
    if expr.has(Pending):
        raise Unsolvable
    return current().once(("roots", expr, low, high), lambda: _roots(expr, unknown, low, high))


def _roots(expr: Expr, unknown: Expr, low: Expr, high: Expr) -> list[Expr]:
    function = in_balls(expr)

    def sign(start: fmpq, end: fmpq) -> int:
        value = function({unknown: acb(arb(start).union(arb(end)))})
        return 0 if not value.is_finite() else (value.real > 0) - (value.real < 0)

    bits = 4 * current().digits + 80
    with ctx.workprec(2 * bits):
        ends = [fmpq(end.p, end.q) if end.is_finite else fmpq(_FAR * int(sympy.sign(end))) for end in (low, high)]
        boxes, found = [(ends[0], ends[1])], []
        for _ in range(_MOST_BOXES):
            if not boxes:
                return found
            start, end = boxes.pop()
            if sign(start, end):
                continue
            if end - start > _FINEST * max(min(abs(start), abs(end)), _FINEST):
                # Off centre, so that a root at a round number is not the end of a box.
                middle = exact_value(arb(start + (end - start) * fmpq(499, 1009)).mid())
                boxes += [(middle, end), (start, middle)]
            elif (first := sign(start, start)) * sign(end, end) < 0:
                for _ in range(bits):
                    middle = (start + end) / 2
                    start, end = (middle, end) if sign(middle, middle) == first else (start, middle)
                found.append(_root(expr, unknown, rational(start), rational(end)))
    raise Unsolvable


def _root(expr: Expr, unknown: Expr, start: Expr, end: Expr) -> Expr:
    simple = start.limit_denominator(1000)
    is_simple = start <= simple <= end and expr.xreplace({unknown: simple}) == 0
    return simple if is_simple else NumericRoot(start, end - start)
