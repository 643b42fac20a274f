"""Reading a printed result, or a user's answer, as a random variable again."""

from collections.abc import Mapping

import sympy

from lmscli.algebra.aggregates import Counter
from lmscli.algebra.scalar import Scalar
from lmscli.algebra.signs import sample_points
from lmscli.algebra.symbolic import ball_of
from lmscli.calculus.atoms import ONE, ZERO, Expr
from lmscli.calculus.regions.switches import Choose, Largest, comparison, negation, smallest
from lmscli.calculus.simplification.harmonic import with_polygammas


def as_random(value: Scalar, names: Mapping[str, Expr], otherwise: Expr = ZERO) -> Expr:
    """Replace each name in a result by what it stands for. Where none of its cases holds, the value is `otherwise`."""

    def changed(expr: Expr) -> Expr:
        if expr.is_Symbol and not isinstance(expr, Counter):
            return names.get(expr.name, expr)
        if isinstance(expr, sympy.Piecewise):
            result = otherwise
            for own, when in reversed(expr.args):
                result = Choose(event(when), changed(own), result)
            return result
        if isinstance(expr, sympy.Max | sympy.Min):
            return (Largest if isinstance(expr, sympy.Max) else smallest)(*map(changed, expr.args))
        return expr.func(*map(changed, expr.args)) if expr.args else expr

    def event(when: Expr) -> Expr:
        if when.is_Relational:
            return comparison(when.rel_op.replace("==", "="), changed(when.lhs), changed(when.rhs))
        if isinstance(when, sympy.And):
            return sympy.Mul(*map(event, when.args))
        if isinstance(when, sympy.Or):
            return negation(sympy.Mul(*(negation(event(part)) for part in when.args)))
        if isinstance(when, sympy.Not):
            return negation(event(when.args[0]))
        return event(when.to_nnf()) if when.args else ONE if when else ZERO

    return changed(with_polygammas(value.expr()))


def are_equal(first: Scalar, second: Scalar) -> bool:
    """Return whether two values are equal, which for numeric ones means that their error bounds meet."""
    return first.equals(second) if first.is_exact and second.is_exact else bool((first - second).ball().contains(0))


def is_at_most(first: Scalar, second: Scalar) -> bool:
    """Return whether the first value is at most the second, at each of many values of their symbols."""
    gap = second - first
    balls = [ball_of(gap.expr(), point) for point in sample_points(gap.expr())] if gap.symbols else [gap.ball()]
    return not any(each.real < 0 for each in balls)
