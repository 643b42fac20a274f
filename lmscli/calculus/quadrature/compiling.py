"""Expressions as Python functions of their symbols, and the value in balls of each function that a model can hold."""

import operator
from collections.abc import Callable, Mapping
from functools import reduce
from typing import Any

import sympy
from flint import acb, arb, ctx, fmpq

from lmscli.algebra.function_table import BY_SYMPY_NAME
from lmscli.algebra.symbolic import ball_of, expression_text
from lmscli.calculus.atoms import Expr, NumericRoot, Pending
from lmscli.errors import NotFound

Point = Mapping[Expr, Any]
Compiled = Callable[[Point], Any]


def compiled(expr: Expr, special: Callable[[Expr], Compiled | None], functions: Mapping[str, Callable]) -> Compiled:
    """Return the expression as a function of its symbols' values.

    `special` compiles constants, and whatever else is not in `functions`.
    """
    if expr.is_Symbol:
        return operator.itemgetter(expr)
    if found := special(expr):
        return found
    if isinstance(expr, sympy.floor | sympy.ceiling):
        # One division, last, so that an integer quotient comes out exactly.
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
        raise not_computable(expr)
    return lambda point: function(*[part(point) for part in parts])


def _decided(test: Callable[[arb], bool], opposite: Callable[[arb], bool]) -> Callable[[acb], acb]:
    return lambda x: acb(1) if test(x.real) else acb(0) if opposite(x.real) else acb(arb(0.5, 0.5))


FUNCTIONS: dict[str, Callable[..., acb]] = {
    **{name: entry.ball for name, entry in BY_SYMPY_NAME.items()},
    "Pow": operator.pow,
    "Largest": BY_SYMPY_NAME["Max"].ball,
    "IsPositive": _decided(lambda x: x > 0, lambda x: x <= 0),
    "IsNonnegative": _decided(lambda x: x >= 0, lambda x: x < 0),
    "IsZero": _decided(lambda x: x == 0, lambda x: x != 0),
    "Choose": lambda chosen, value, other: value if chosen == 1 else other if chosen == 0 else value.union(other),
}


class Enclosed(sympy.AtomicExpr):
    """A real constant that is known only as a ball, such as the value of an inner integral."""

    __slots__ = ("ball",)
    is_commutative = True
    is_real = True

    def __new__(cls, ball: arb) -> "Enclosed":
        made = super().__new__(cls)
        made.ball = ball
        return made

    def _hashable_content(self) -> tuple:
        return self.ball.mid().man_exp(), self.ball.rad().man_exp()

    def _sympystr(self, printer: object) -> str:
        return str(self.ball)


def not_computable(expr: Expr) -> NotFound:
    """Return the error for an expression that has no numeric rule."""
    return NotFound(f"{expression_text(expr)} cannot be computed numerically here.")


def as_constant(expr: Expr) -> Compiled | None:
    """Return a function that gives a constant, computed once for each precision, or None if there are symbols."""
    if isinstance(expr, Enclosed):
        return lambda point: acb(expr.ball)
    if isinstance(expr, NumericRoot):
        start, width = (fmpq(part.p, part.q) for part in expr.args)
        return lambda point: acb(arb(start).union(arb(start + width)))
    if expr.free_symbols or expr.has(Pending, NumericRoot, Enclosed):
        return None
    known: dict[int, acb] = {}

    def constant(point: Point) -> acb:
        if ctx.prec not in known:
            known[ctx.prec] = ball_of(expr)
        return known[ctx.prec]

    return constant


def constant_ball(number: Expr) -> acb:
    """Return an expression that holds no symbol and no integral as a ball at the working precision."""
    return compiled(number, as_constant, FUNCTIONS)({})
