"""Sums over a grid of integers, case by case in rational arithmetic, for summands that no formula would sum."""

import math
import operator
from collections import defaultdict
from collections.abc import Callable, Mapping
from functools import lru_cache
from itertools import product
from typing import Any

import sympy
from flint import fmpq

from lmscli.algebra.symbolic import rational
from lmscli.calculus.atoms import Expr, is_defined, is_integer_valued
from lmscli.calculus.regions.constraints import Region
from lmscli.calculus.regions.switches import Choose, IsNonnegative, IsPositive, IsZero, Largest
from lmscli.errors import LimitError

MOST_CASES = 1_000_000
_MOST_IRRATIONAL_TERMS = 5_000

Number = Any  # an int, or FLINT's fmpq
Rational = Callable[[tuple[int, ...]], Number]

_PIECEWISE: dict[type, Callable[..., Number]] = {
    sympy.floor: lambda x: x if isinstance(x, int) else int(x.floor()),
    sympy.ceiling: lambda x: x if isinstance(x, int) else int(x.ceil()),
    sympy.Abs: abs,
    sympy.sign: lambda x: (x > 0) - (x < 0),
    IsPositive: lambda x: int(x > 0),
    IsNonnegative: lambda x: int(x >= 0),
    IsZero: lambda x: int(x == 0),
    Largest: max,
}
_OF_COUNTS: dict[type, Callable[..., int]] = {
    sympy.binomial: lru_cache(10_000)(math.comb),
    sympy.factorial: lru_cache(10_000)(math.factorial),
}


def too_many_cases(count: int, limit: int = MOST_CASES) -> LimitError:
    """Return the error for a problem that would have to be summed over more cases than the limit."""
    return LimitError(
        f"This has no formula, and going through its {count:,} cases is past the limit of {limit:,}.",
        "Use fewer variables, or fewer values of each.",
    )


def is_entangled(weight: Expr, region: Region, variables: tuple[Expr, ...]) -> bool:
    """Return whether two variables meet in a way that summing over one at a time is unlikely to undo."""
    exprs = [weight, *(part.expr for part in region)]
    boundaries = [*exprs[1:], *(own for part in weight.atoms(*_PIECEWISE) for own in part.args)]
    rounded = (part for expr in exprs for part in expr.atoms(sympy.floor, sympy.ceiling, sympy.log))
    roots = (part.base for part in weight.atoms(sympy.Pow) if part.exp.is_number and not part.is_polynomial())
    is_curved = any(_has_product(boundary, variables) for boundary in boundaries)
    return is_curved or any(_is_shared(part, variables) for part in (*rounded, *roots))


def needs_every_case(weight: Expr, variables: tuple[Expr, ...]) -> bool:
    """Return whether a product of variables is rounded, as in mod(X·Y, 7), which no formula sums over any of them."""
    return any(_has_product(part, variables) for part in weight.atoms(sympy.floor, sympy.ceiling))


def _is_shared(expr: Expr, variables: tuple[Expr, ...]) -> bool:
    return len(expr.free_symbols.intersection(variables)) > 1


def _has_product(expr: Expr, variables: tuple[Expr, ...]) -> bool:
    return any(_is_shared(part, variables) for part in expr.atoms(sympy.Mul, sympy.Pow))


def enumerated(weight: Expr, region: Region, ranges: Mapping[Expr, range]) -> Expr | None:
    """Return the sum of the weight over the points of the ranges that lie in the region.

    None if the region depends on anything else, if a case has no value, or if there are too many distinct irrational
    or symbolic terms.
    """
    places = {own: place for place, own in enumerate(ranges)}
    bounds = [part for part in region if not _holds_throughout(part.expr, part.strict, ranges)]
    tests = [(test, part.strict) for part in bounds if (test := _compiled(part.expr, places))]
    if len(tests) < len(bounds):
        return None
    constant, weight = weight.as_independent(*ranges, as_Add=False)
    factors = {factor: _compiled(factor, places) for factor in sympy.Mul.make_args(weight)}
    # A factor of zero spares the rest, which may have no value there.
    plain = [own for factor, own in sorted(factors.items(), key=lambda pair: pair[0].is_Pow) if own]
    rest = sympy.Mul(*(factor for factor, own in factors.items() if not own))
    arguments = _rational_parts(rest, places)
    totals: dict[tuple[Number, ...], Number] = defaultdict(int)
    try:
        for point in product(*ranges.values()):
            if all(test(point) > 0 if strict else test(point) >= 0 for test, strict in tests):
                value: Number = 1
                for factor in plain:
                    if not (value := value * factor(point)):
                        break
                else:
                    totals[tuple([own(point) for own in arguments.values()])] += value
                    if len(totals) > _MOST_IRRATIONAL_TERMS:
                        return None
    except (ZeroDivisionError, ValueError):
        return None
    terms = (
        rational(fmpq(total)) * rest.xreplace(dict(zip(arguments, map(rational, map(fmpq, values)), strict=True)))
        for values, total in totals.items()
    )
    found = constant * sympy.Add(*terms)
    return found if is_defined(found) else None


def _holds_throughout(expr: Expr, strict: bool, ranges: Mapping[Expr, range]) -> bool:
    """Return whether a constraint only repeats an end of one variable's range."""
    own, *others = expr.free_symbols or [None]
    if others or own not in ranges or not ranges[own] or not expr.diff(own).is_Rational:
        return False
    ends = (expr.xreplace({own: sympy.Integer(ranges[own][side])}) for side in (0, -1))
    return all(end > 0 if strict else end >= 0 for end in ends)


def _rational_parts(expr: Expr, places: Mapping[Expr, int]) -> dict[Expr, Rational]:
    """Return the largest parts of the expression that depend on the variables and have rational values."""
    if expr.free_symbols.isdisjoint(places):
        return {}
    if function := _compiled(expr, places):
        return {expr: function}
    return {part: own for argument in expr.args for part, own in _rational_parts(argument, places).items()}


def _combined(combine: Callable[[Number, Number], Number], parts: list[Rational]) -> Rational:
    if len(parts) == 1:
        return parts[0]
    left, right = _combined(combine, parts[::2]), _combined(combine, parts[1::2])
    return lambda point: combine(left(point), right(point))


def _compiled(expr: Expr, places: Mapping[Expr, int]) -> Rational | None:
    """Return the expression as a function of the point, or None if its values need not be rational."""
    if expr in places:
        return operator.itemgetter(places[expr])
    if expr.is_Rational:
        number = int(expr) if expr.is_Integer else fmpq(expr.p, expr.q)
        return lambda point: number
    parts = [part for argument in expr.args if (part := _compiled(argument, places))]
    if not parts or len(parts) < len(expr.args):
        return None
    if expr.is_Add or expr.is_Mul:
        combine = operator.add if expr.is_Add else operator.mul
        return _combined(combine, parts)
    if isinstance(expr, Choose):
        return lambda point: parts[1](point) if parts[0](point) else parts[2](point)
    if expr.is_Pow and is_integer_valued(expr.exp):
        return lambda point: fmpq(parts[0](point)) ** int(parts[1](point))
    if type(expr) in _OF_COUNTS and all(map(is_integer_valued, expr.args)):
        return lambda point: _OF_COUNTS[type(expr)](*[int(part(point)) for part in parts])
    function = _PIECEWISE.get(type(expr))
    return function and (lambda point: function(*[part(point) for part in parts]))
