"""Results that are functions: how an answer is compared with one, and how its cases are listed."""

from collections.abc import Mapping, Sequence

import sympy

from lmscli.algebra.scalar import Scalar, scalar, symbol
from lmscli.algebra.symbolic import expression_text, holds_at
from lmscli.calculus.atoms import Expr, is_defined
from lmscli.probability.inference.comparing import Point, switches_in
from lmscli.probability.inference.domains import Domain, value_at
from lmscli.report.entries import Comparison, Statement, Value

_NO_VALUE = "no value"
_ALIGNED = 36  # the widest condition to which the others are padded


def compared(domain: Domain, answer: Scalar, truth: Scalar, otherwise: Expr = sympy.nan) -> Comparison:
    """Compare two functions at points that tell them apart in the domain.

    `otherwise` is the value of a function where none of its cases holds.
    """
    mine, right = domain.function(answer, otherwise), domain.function(truth, otherwise)
    is_smooth = not domain.names and not any(domain.regions) and not switches_in([mine, right])
    points = [] if is_smooth or not (answer.is_exact and truth.is_exact) else domain.points([mine, right])
    known = [(point, value) for point in points if (value := value_at(right, point)) is not None]
    found = (
        at_points(domain, known, otherwise, thresholds_of(truth))
        if known
        else Comparison(lambda value: [value], [truth])
    )
    is_rough = domain.is_too_wide or (not known and not is_smooth and bool(answer.symbols or truth.symbols))
    return found._replace(is_conclusive=not is_rough)


def at_points(
    domain: Domain, known: list[tuple[Point, Scalar]], otherwise: Expr, thresholds: Sequence[Scalar]
) -> Comparison:
    """Return the comparison of a function's values with the `known` ones, point by point."""

    def read(value: Scalar) -> list[Scalar]:
        function = domain.function(value, otherwise)
        return [symbol(_NO_VALUE) if (own := value_at(function, point)) is None else own for point, _ in known]

    return Comparison(read, [value for _, value in known], thresholds)


def thresholds_of(truth: Scalar) -> list[Scalar]:
    """Return the sizes of the constants in a function's conditions, which an answer may have rounded."""
    relations = sorted(truth.expr().atoms(sympy.Rel), key=sympy.default_sort_key)
    return [abs(scalar(side)) for relation in relations for side in relation.args if not side.free_symbols]


def through_point(function: Scalar, point: Mapping[Expr, Expr], value: Scalar) -> Scalar:
    """Return the function with a case of its own for a point where two pieces meet at a jump.

    The model gives that point a value, which need not be that of either piece.
    """
    cases = function.expr().args
    edges = [
        part
        for _, when in cases
        for part in when.atoms(sympy.Le, sympy.Ge)
        if (part.lhs - part.rhs).xreplace(point) == 0
    ]
    there = next((own.xreplace(point) for own, when in cases if holds_at(when, point)), sympy.nan)
    if not edges or not value.is_exact or not is_defined(there) or scalar(there).equals(value):
        return function
    opened = {edge: edge.strict for edge in edges if len(point) == 1}
    first = (value.expr(), sympy.And(*(sympy.Eq(name, at) for name, at in point.items())))
    return scalar(sympy.Piecewise(first, *((own, when.xreplace(opened)) for own, when in cases), evaluate=False))


def pieces_of(value: Value) -> list[tuple[Expr, Scalar]]:
    """Return the condition and the value of each case of a piecewise result, or nothing for any other."""
    if not (isinstance(value, Scalar) and value.is_formula and value.expr().is_Piecewise):
        return []
    return [(when, scalar(own)) for own, when in value.expr().args]


def case_by_case(name: str, value: Value) -> list[Statement]:
    """Return a headline that equates the name with the value, with a line for each case if it is piecewise."""
    cases = case_rows(value)
    width = min(max((len(words) for words, _ in cases), default=0), _ALIGNED)
    return [Statement(f"{words:{width}}  {name}", own) for words, own in cases] or [Statement(name, value)]


def case_rows(value: Value) -> list[tuple[str, Scalar]]:
    """Return the cases of a piecewise result as labelled rows of a table."""
    return [(f"for {expression_text(when)}:" if when.args else "otherwise:", own) for when, own in pieces_of(value)]
