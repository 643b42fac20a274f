"""A region cut into cells, in each of which one variable runs between plain limits."""

from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

import sympy

from lmscli.algebra.assumptions import Assumptions
from lmscli.algebra.scalar import NONNEGATIVE, NONZERO, POSITIVE, scalar
from lmscli.algebra.scope import assumed, current
from lmscli.calculus.atoms import (
    INFINITY,
    ZERO,
    Expr,
    Unsolvable,
    by_name,
    is_continuous,
    is_integer_valued,
    variables_in,
)
from lmscli.calculus.expansion import factored
from lmscli.calculus.regions.constraints import (
    NEVER,
    Constraint,
    Region,
    could_hold,
    is_linear,
    joined,
    known_facts,
    nonnegative,
    number_sign,
    positive,
    span,
    symbols_of,
    ways_to_fail,
    zero,
)
from lmscli.calculus.regions.inequalities import Bound, Case, solved
from lmscli.calculus.regions.switches import Largest, smallest

_MOST_CASES = 2_000
_SHORT = 12
_MOST_CURVED = 2


class Cell(NamedTuple):
    """The variable runs from `low` to `high` wherever the other symbols are in `region`."""

    low: Expr
    high: Expr
    region: Region


def cells(region: Region, unknown: Expr, as_extremes: bool = False) -> list[Cell]:
    """Return disjoint cells that cover the region, each with a lower and an upper limit for the unknown.

    With `as_extremes`, rival limits make a max or a min, and not more cells. Raises Unsolvable if a constraint cannot
    be solved for the unknown.
    """
    return [cell for cell in _cells(region, unknown, as_extremes) if is_possible(cell.region)]


def _cells(region: Region, unknown: Expr, as_extremes: bool = False) -> Iterator[Cell]:
    for case in cases(region, unknown):
        rest = joined(part for part in case if isinstance(part, Constraint))
        # Strict bounds come first, so that they win ties.
        bounds = sorted(dict.fromkeys(part for part in case if isinstance(part, Bound)), key=lambda b: not b.strict)
        if (point := _single_value(bounds)) is not None:
            found = joined(rest, (bound.on(point.value) for bound in bounds))
            if not is_continuous(unknown) and could_hold(found):
                yield Cell(_limit(point, unknown, -1), _limit(point, unknown, 1), found)
            continue
        lower, upper = (list(_tightest([b for b in bounds if b.is_lower == side], rest)) for side in (True, False))
        if as_extremes and not unknown.is_integer:
            lows, highs = ([bound.value for bound, _ in side if bound] for side in (lower, upper))
            apart = joined(rest, (positive(high - low) for low in lows for high in highs))
            yield Cell(Largest(*lows) if lows else -INFINITY, smallest(*highs) if highs else INFINITY, apart)
            continue
        for low, low_region in lower:
            for high, high_region in upper:
                found = joined(low_region, high_region)
                if low and high:
                    strict = low.strict or high.strict or is_continuous(unknown)
                    found = joined(found, [Constraint.of(high.value - low.value, strict)])
                start, end = _limit(low, unknown, -1), _limit(high, unknown, 1)
                if could_hold(found) and not ((end - start).is_Integer and end - start < 0):
                    yield Cell(start, end, found)


def cases(region: Region, unknown: Expr) -> list[Case]:
    """Return the region as cases, each of bounds on the unknown and constraints without it.

    Raises Unsolvable if a constraint cannot be solved for it, or if there are too many cases.
    """
    found: list[Case] = [[]]
    ends = (-INFINITY, INFINITY) if all(map(is_linear, region)) else span(region, unknown)
    for constraint in sorted(region, key=lambda part: not is_linear(part)):
        options = _solved(constraint, unknown, ends, assumed().integers)
        found = [case + option for case in found for option in options]
        if len(found) > _MOST_CASES:
            raise Unsolvable
        if len(options) > 1:
            found = [case for case in found if could_hold(as_region(case, unknown))]
    return found


@lru_cache(maxsize=20_000)
def _solved(constraint: Constraint, unknown: Expr, ends: tuple[Expr, Expr], integers: frozenset[str]) -> list[Case]:
    return solved(constraint, unknown, ends)


def as_region(case: Case, unknown: Expr) -> Region:
    """Return the region in which the unknown meets a case's bounds and its constraints hold."""
    return joined(part.on(unknown) if isinstance(part, Bound) else part for part in case)


def _single_value(bounds: list[Bound]) -> Bound | None:
    closed = [bound for bound in bounds if not bound.strict]
    return next((bound for bound in closed if bound._replace(is_lower=not bound.is_lower) in closed), None)


def _tightest(bounds: list[Bound], region: Region) -> Iterator[tuple[Bound | None, Region]]:
    """Each bound that can be the one that counts, and where it is."""
    if not bounds:
        yield None, region
    for bound in bounds[::-1]:
        side = 1 if bound.is_lower else -1
        others = (other for other in bounds if other != bound)
        beaten = (Constraint.of(side * (bound.value - o.value), o.strict or not bound.strict) for o in others)
        if not all(could_hold(joined(region, [wins])) for wins in beaten):
            bounds = [other for other in bounds if other != bound]
    for place, bound in enumerate(bounds):
        side = 1 if bound.is_lower else -1
        rivals = [(other.value, index < place) for index, other in enumerate(bounds) if index != place]
        found = joined(region, (Constraint.of(side * (bound.value - value), strict) for value, strict in rivals))
        if could_hold(found):
            yield bound, found


def _limit(bound: Bound | None, unknown: Expr, side: int) -> Expr:
    if bound is None:
        return side * INFINITY
    if not unknown.is_integer:
        return bound.value
    rounded = sympy.floor if (side == 1) != bound.strict else sympy.ceiling
    return (bound.value if is_integer_valued(bound.value) else rounded(bound.value)) - side * bound.strict


def is_possible(region: Region) -> bool:
    """Return False only if the region is shown to be empty, or to have probability zero."""
    if not could_hold(region):
        return False
    return all(map(is_linear, region)) or _is_possible(region, assumed())


@lru_cache(maxsize=20_000)
def _is_possible(region: Region, assumptions: Assumptions) -> bool:
    symbols = symbols_of(region)
    if (
        sum(not variables_in(own) for own in symbols_of(tuple(part for part in region if not is_linear(part))))
        > _MOST_CURVED
    ):
        return True  # eliminating so many parameters takes far longer than carrying an empty case
    region = joined((fact for fact in known_facts() if fact.expr.free_symbols <= symbols and is_linear(fact)), region)
    for unknown in easiest_first(region, symbols):
        try:
            return any(is_possible(cell.region) for cell in _cells(region, unknown))
        except Unsolvable:
            continue
    return True


def easiest_first(region: Region, symbols: set[Expr]) -> list[Expr]:
    """Return the symbols in the order in which to eliminate them.

    Variables come first, and among them those in few and linear constraints.
    """

    def difficulty(symbol: Expr) -> tuple[bool, int, int]:
        own = [part.expr for part in region if symbol in part.expr.free_symbols]
        curved = sum(not (expr.is_polynomial(symbol) and expr.diff(symbol).is_number) for expr in own)
        return not variables_in(symbol), curved, len(own)

    return sorted(by_name(symbols), key=difficulty)


def sign_in(region: Region, expr: Expr) -> int | None:
    """Return the expression's sign throughout the region, but for a set of probability zero, or else None."""
    if not expr.free_symbols:
        return number_sign(expr)
    if expr.is_positive:
        return 1
    region = linked(region, expr.free_symbols)
    for side in (1, -1):
        if not is_possible(joined(region, [nonnegative(-side * expr)])):
            return side
    return None


def side_of(region: Region, expr: Expr) -> int | None:
    """Return 1 if the expression is never negative in the region, −1 if it is never positive, and otherwise None."""
    region = linked(region, expr.free_symbols)
    # Only tidiness depends on this, so a long expression gets the quick test alone.
    test = is_possible if expr.count_ops() < _SHORT else could_hold
    return next((side for side in (1, -1) if not test(joined(region, [positive(-side * expr)]))), None)


def implies(region: Region, constraint: Constraint) -> bool:
    """Return whether the constraint is shown to hold throughout the region."""
    if constraint in region:
        return True
    return not any(is_possible(joined(region, way)) for way in ways_to_fail(constraint))


def can_vanish(region: Region, expr: Expr) -> bool:
    """Return False only if the expression is shown not to be zero anywhere in the region."""
    return is_possible(joined(linked(region, expr.free_symbols), zero(expr)))


def linked(region: Region, symbols: set[Expr]) -> Region:
    """Return the constraints that bear on these symbols, directly or through others."""
    while True:
        found = tuple(part for part in region if not symbols.isdisjoint(part.expr.free_symbols))
        if symbols_of(found) <= symbols:
            return found
        symbols = symbols | symbols_of(found)


def shadows(region: Region, hidden: set[Expr]) -> Iterator[Region]:
    """Yield regions in the other symbols whose union is the projection of this one along the hidden symbols."""
    present = hidden & symbols_of(region)
    if not present:
        yield from _as_intervals(region)
        return
    for unknown in easiest_first(region, present):
        try:
            found = cells(region, unknown)
        except Unsolvable:
            continue
        for cell in found:
            yield from shadows(cell.region, hidden)
        return
    raise Unsolvable


def _as_intervals(region: Region) -> list[Region]:
    """Solved, if it has one symbol."""
    if len(symbols := symbols_of(region)) == 1 and not all(map(is_linear, region)):
        with suppress(Unsolvable):
            return [as_region(case, own) for own in symbols for case in cases(region, own)]
    return [region]


def rule_out(region: Region) -> bool:
    """Make the region empty by conditions on the parameters, which the answer then carries. False if none would."""
    if NEVER in region or not is_possible(region):
        return True
    scope = current()
    before = assumed()
    for shadow in shadows(region, {symbol for symbol in symbols_of(region) if variables_in(symbol)}):
        if not is_possible(shadow):
            continue
        # A constraint that the region came with describes the case; one that was derived describes the fault.
        # Of two remedies, that which lets every parameter be positive is likelier to be meant.
        usual = tuple(map(positive, symbols_of(shadow)))
        needed = list(shadow)
        for part in shadow:
            if implies(tuple(other for other in needed if other != part), part):
                needed.remove(part)
        open_parts = sorted(
            needed,
            key=lambda part: (part not in region or len(usual) == 1, could_hold((*usual, part.negated()))),
        )
        equalities = [part.expr for part in open_parts if set(zero(part.expr)) <= set(needed)]
        if equalities and scalar(equalities[0]).assume(NONZERO):
            continue
        if not open_parts or not assume(open_parts[-1].negated()):
            scope.assumptions = before
            return False
    return True


def assume(constraint: Constraint) -> bool:
    """Make a constraint on the parameters a condition of the answer. False if it cannot hold."""
    if implies((), constraint):
        return True
    if (interval := _as_interval(constraint)) is not None:
        return all(map(assume, interval))
    allowed = POSITIVE if constraint.strict else NONNEGATIVE
    return is_possible((constraint,)) and scalar(constraint.expr).assume(allowed)


def _as_interval(constraint: Constraint) -> Region | None:
    """s²·(1 − r²) > 0 as −1 < r < 1, from which signs follow. That s is not zero becomes a condition here."""
    if is_linear(constraint) or not constraint.expr.is_polynomial():
        return None
    constant, parts = factored(constraint.expr)
    odd = Constraint.of(constant * sympy.Mul(*(part for part, power in parts if power % 2)), constraint.strict)
    if len(odd.expr.free_symbols) != 1:
        return None
    (own,) = odd.expr.free_symbols
    try:
        options = [region for case in cases((odd,), own) if could_hold(region := as_region(case, own))]
    except Unsolvable:
        return None
    if len(options) != 1 or not all(part.expr.xreplace({own: ZERO}).is_Rational for part in options[0]):
        return None
    squares = [part for part, power in parts if power % 2 == 0 and constraint.strict]
    return options[0] if all(scalar(part).assume(NONZERO) for part in squares) else None
