"""Expressions as balls, with their pending integrals and sums worked out."""

import operator
from collections.abc import Callable, Mapping
from functools import reduce
from typing import Any

import sympy
from flint import acb, arb, ctx, fmpq

from lmscli.algebra import balls
from lmscli.algebra.scope import current
from lmscli.algebra.symbolic import ball_of, expression_text
from lmscli.errors import NoAnswer
from lmscli.probability.atoms import Expr, NumericRoot, Pending

Point = Mapping[Expr, Any]
Compiled = Callable[[Point], Any]


def compiled(expr: Expr, special: Callable[[Expr], Compiled | None], functions: Mapping[str, Callable]) -> Compiled:
    """A function of the symbols' values. `special` deals with constants and whatever else is not in `functions`."""
    if expr.is_Symbol:
        return operator.itemgetter(expr)
    if found := special(expr):
        return found
    if isinstance(expr, sympy.floor | sympy.ceiling):
        # One division, last, so that a whole quotient comes out exactly.
        top, bottom = (compiled(part, special, functions) for part in expr.args[0].as_numer_denom())
        return lambda point: functions[type(expr).__name__](top(point) / bottom(point))
    parts = [compiled(part, special, functions) for part in expr.args]
    if expr.is_Pow and expr.exp.is_Integer:
        base, power = parts[0], int(expr.exp)
        return lambda point: base(point) ** power
    if expr.is_Add or expr.is_Mul:
        combine = operator.add if expr.is_Add else operator.mul
        return lambda point: reduce(combine, [part(point) for part in parts])
    function = functions.get(type(expr).__name__)
    if function is None:
        raise NoAnswer(f"{expression_text(expr)} cannot be computed numerically here.")
    return lambda point: function(*[part(point) for part in parts])


def _decided(test: Callable[[arb], bool], opposite: Callable[[arb], bool]) -> Callable[[acb], acb]:
    return lambda x: acb(1) if test(x.real) else acb(0) if opposite(x.real) else acb(arb(0.5, 0.5))


_FUNCTIONS: dict[str, Any] = balls.FUNCTIONS | {
    "Pow": operator.pow,
    "Abs": balls.FUNCTIONS["abs"],
    "Max": balls.FUNCTIONS["max"],
    "Min": balls.FUNCTIONS["min"],
    "Largest": balls.FUNCTIONS["max"],
    "ceiling": balls.FUNCTIONS["ceil"],
    "IsPositive": _decided(lambda x: x > 0, lambda x: x <= 0),
    "IsNonnegative": _decided(lambda x: x >= 0, lambda x: x < 0),
    "IsZero": _decided(lambda x: x == 0, lambda x: x != 0),
    "Choose": lambda chosen, value, other: value if chosen == 1 else other if chosen == 0 else value.union(other),
}


def in_balls(expr: Expr) -> Compiled:
    return compiled(expr, _special, _FUNCTIONS)


def _special(expr: Expr) -> Compiled | None:
    if isinstance(expr, Pending):
        return lambda point: _worked_out(expr)
    if isinstance(expr, NumericRoot):
        middle, radius = (fmpq(part.p, part.q) for part in expr.args)
        return lambda point: acb(arb(middle).union(arb(middle + radius)))
    if expr.free_symbols or expr.has(Pending, NumericRoot):
        return None
    known: dict[int, acb] = {}

    def constant(point: Point) -> acb:
        if ctx.prec not in known:
            known[ctx.prec] = ball_of(expr)
        return known[ctx.prec]

    return constant


def _worked_out(expr: Expr) -> acb:
    def compute() -> arb:
        if any(inner.free_symbols for inner in expr.args[0].atoms(Pending)):
            from lmscli.probability.cubature import nested

            return nested(expr)
        from lmscli.probability.quadrature import single

        return single(expr)

    return acb(current().once(expr, compute))


def ball(number: Expr) -> acb:
    return in_balls(number)({})
