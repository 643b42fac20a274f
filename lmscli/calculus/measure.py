"""Integration over a model: the variables of a sum of pieces are removed one at a time."""

import sys
from collections.abc import Iterable
from contextlib import suppress
from math import prod

import sympy

from lmscli.algebra.deadline import within
from lmscli.algebra.scope import assumed, current
from lmscli.calculus.atoms import (
    ZERO,
    Diverges,
    Expr,
    NoClosedForm,
    Pending,
    Unsolvable,
    by_name,
    is_defined,
    is_integer_valued,
    outer_parts,
    pending,
    timed_out,
    variables_in,
)
from lmscli.calculus.enumeration import MOST_CASES, enumerated, is_entangled, needs_every_case, too_many_cases
from lmscli.calculus.expansion import coefficients, factored
from lmscli.calculus.integration.cross_check import cross_check
from lmscli.calculus.integration.integrals import integral
from lmscli.calculus.integration.products import Interval
from lmscli.calculus.integration.sums import MOST_LISTED, most_listed, summed
from lmscli.calculus.pieces import (
    FEW_VALUES,
    MANY_PIECES,
    Piece,
    Written,
    case_count,
    collected,
    finite_values,
    listed,
    smooth,
)
from lmscli.calculus.regions.branches import Branch, minimal, pinned, summed_layers
from lmscli.calculus.regions.cells import Cell, cells, is_possible, rule_out, sign_in
from lmscli.calculus.regions.constraints import (
    joined,
    positive,
    zero,
)
from lmscli.calculus.regions.polar import in_polar
from lmscli.calculus.simplification.simplify import simplified
from lmscli.errors import LimitError, OutOfTime

_MOST_INNER_SUMS = 10_000
_MOST_RETRIED = 12
_MOST_ORDERS = 3
_RULE_SHARE = 0.2


def _grid(piece: Piece) -> dict[Expr, range] | None:
    """Return the range of every variable, if each is an integer between known ends."""
    ranges = {own: found for own in piece.variables if (found := finite_values(piece, own, sys.maxsize)) is not None}
    return ranges if len(ranges) == len(piece.variables) else None


def _case_by_case(pieces: list[Piece]) -> list[Piece]:
    """Return the pieces with their variables summed out one case at a time, where that is the quickest way."""
    is_crowded = case_count(pieces) > MANY_PIECES
    grids = [
        _grid(piece) if is_crowded or is_entangled(piece.weight, piece.region, piece.variables) else None
        for piece in pieces
    ]
    pairs = zip(pieces, grids, strict=True)
    count = sum(case_count([piece]) * prod(map(len, grid.values())) for piece, grid in pairs if grid)
    for piece, grid in zip(pieces, grids, strict=True) if count > MOST_CASES else ():
        if grid and len(grid) > 1 and (is_crowded or needs_every_case(piece.weight, piece.variables)):
            raise too_many_cases(count)
    if not MANY_PIECES < count <= MOST_CASES:
        return pieces
    totals = (grid and enumerated(piece.weight, piece.region, grid) for piece, grid in zip(pieces, grids, strict=True))
    pairs = zip(pieces, totals, strict=True)
    return collected(piece if total is None else Piece(total, outputs=piece.outputs) for piece, total in pairs)


def integrated(pieces: Iterable[Piece], as_extremes: bool = False) -> list[Piece]:
    """Return the pieces with all their variables integrated or summed out. What has no closed form is left pending.

    Raises Diverges if an integral is infinite. See `cells` for `as_extremes`.
    """
    start, scope = smooth(listed(_case_by_case(list(pieces)))), current()
    before = assumed()
    found = _all_removed(start, as_extremes, None)
    if not _pending_depth(found) or len(start) > _MOST_RETRIED or any(piece.weight.has(Pending) for piece in start):
        return found
    # A closed form for an inner integral can leave an outer one that has none, where another order has both.
    after = assumed()
    variables = list(dict.fromkeys(own for piece in start for own in piece.variables))
    for first in variables[:_MOST_ORDERS] if len(variables) > 1 else ():
        with scope.assuming(before), suppress(Unsolvable):
            if _pending_depth(other := _all_removed(start, as_extremes, first)) < _pending_depth(found):
                found, after = other, assumed()
        if not _pending_depth(found):
            break
    scope.assumptions = after
    return found


def total_of(pieces: Iterable[Piece]) -> Expr:
    """Return the total weight of pieces that have no variables left, as one expression in the other symbols."""
    return summed_layers(Branch(piece.region, piece.weight) for piece in pieces)


def _pending_depth(pieces: list[Piece]) -> int:
    return max((part.depth for piece in pieces for part in piece.weight.atoms(Pending)), default=0)


def _all_removed(remaining: list[Piece], as_extremes: bool, first: Expr | None) -> list[Piece]:
    done: list[Piece] = []
    if first is None:
        remaining = [_in_polar(piece) for piece in remaining]
    while remaining:
        most = max(len(piece.variables) for piece in remaining)
        if not most:
            return done + remaining
        waiting = [piece for piece in remaining if len(piece.variables) < most]
        batch, results = [piece for piece in remaining if len(piece.variables) == most], []
        for piece in batch:
            results += (parts := _one_less(piece, as_extremes, first))
            if most > 1 and len(parts) > FEW_VALUES and len(parts) * len(batch) > _MOST_INNER_SUMS:
                raise too_many_cases(len(parts) * len(batch), _MOST_INNER_SUMS)
        done += [part for part in results if not part.variables]
        remaining = collected(waiting + [part for part in results if part.variables])
    return done


def _in_polar(piece: Piece) -> Piece:
    found = in_polar(piece.weight, piece.region, piece.variables) if len(piece.variables) > 1 else None
    return Piece(*found, piece.outputs) if found else piece


def _one_less(piece: Piece, as_extremes: bool, first: Expr | None) -> list[Piece]:
    """The first variable that can be removed in closed form, taking those with fewest cells first; else the easiest."""
    scope, fallback = current(), None
    for own in sorted(_in_order(piece), key=lambda own: own != first):
        try:
            found = [
                (part, cell)
                for part in _between_poles(piece, own)
                for cell in cells(part.region, own, as_extremes and len(piece.variables) == 1)
            ]
        except Unsolvable:
            continue
        if own.is_integer and any(_depends_on_continuous(cell, piece) for _, cell in found):
            continue
        if own.is_integer:
            found = [(part, each) for part, cell in found for each in _value_by_value(cell, part)]
        fallback = fallback or (own, found)
        with suppress(NoClosedForm), scope.trial():
            return [_removed(part, own, cell, _closed_form(part.weight, own, cell)) for part, cell in found]
    for own in piece.variables:
        most = most_listed(piece.weight, own) if fallback else MOST_LISTED
        if (values := finite_values(piece, own, most)) is not None:
            return smooth(piece.at({own: sympy.Integer(value)}) for value in values)
    if fallback is None:
        raise Unsolvable
    own, found = fallback
    return [_removed(part, own, cell, _any_form(part.weight, own, cell)) for part, cell in found]


def _value_by_value(cell: Cell, piece: Piece) -> list[Cell]:
    """A cell that is only two values wide in an observation is cut in two: series are summed from a known start."""
    for own in by_name(variables_in(piece.weight) - set(piece.variables)):
        values = finite_values(Piece(region=cell.region), own, 2)
        if values and len(values) == 2 and finite_values(piece, own, 2) is None:
            return [cell._replace(region=joined(cell.region, zero(own - value))) for value in values]
    return [cell]


def _in_order(piece: Piece) -> list[Expr]:
    def cost(own: Expr) -> tuple[int, int]:
        slopes = [expr.diff(own) for expr, _ in piece.region if own in expr.free_symbols]
        rising, falling = (sum(bool(slope.is_number and side * slope > 0) for slope in slopes) for side in (1, -1))
        return len(slopes) - rising - falling, max(rising * falling, 4)

    latest_first = piece.variables[::-1]
    return sorted(latest_first, key=cost)


def _depends_on_continuous(cell: Cell, piece: Piece) -> bool:
    return any(not own.is_integer and (cell.low.has(own) or cell.high.has(own)) for own in piece.variables)


def _between_poles(piece: Piece, own: Expr) -> list[Piece]:
    """Cut where a divisor changes sign, so that each pole is at an end; likewise the base of a symbolic power."""
    parts = [piece]
    if own.is_integer:
        return parts
    bases = {
        part.base
        for part in outer_parts(piece.weight, sympy.Pow)
        if (part.exp.is_negative or (part.exp.free_symbols and is_integer_valued(part.exp)))
        and own in part.base.free_symbols
    }
    for base in sympy.ordered(base for base in bases if base.is_polynomial(own)):
        for factor, _ in factored(base)[1]:
            if 1 < len(coefficients(factor, own) or ()) <= 3 and sign_in(piece.region, factor) is None:
                parts = [part.within([positive(side * factor)]) for part in parts for side in (1, -1)]
    return [part for part in parts if is_possible(part.region)]


def _closed_form(weight: Expr, own: Expr, cell: Cell) -> Expr:
    values = pinned(cell.region)
    weight, low, high = (part.xreplace(values) for part in (weight, cell.low, cell.high))
    try:
        if not is_defined(weight):
            raise Diverges
        factor, rest = weight.as_independent(own, as_Add=False)
        return factor * _by_rules(rest, Interval(own, low, high, cell.region))
    except Diverges:
        # It may be infinite for some values of the parameters only.
        if (case := tuple(part for part in cell.region if not variables_in(part.expr))) and rule_out(case):
            return ZERO
        raise


def _by_rules(expr: Expr, interval: Interval) -> Expr:
    """Return the closed form, once a second opinion has found no fault in it.

    A failure is remembered, for another order of the variables often leads to the same integral.
    """
    scope, rule = current(), summed if interval.variable.is_integer else integral
    failures = scope.once("no closed form", set)
    if (key := (expr, interval, assumed())) in failures:
        raise NoClosedForm
    try:
        is_short = expr.is_polynomial(interval.variable) or interval.variable.is_integer
        value = rule(expr, interval) if is_short else within(_RULE_SHARE, lambda: rule(expr, interval))
    except OutOfTime:
        failures.add(key)
        timed_out().add(key)
        scope.caution("The search for a closed form was cut short by the time limit. A higher --timeout may find one.")
        raise NoClosedForm from None
    except (NoClosedForm, LimitError):
        failures.add(key)
        raise NoClosedForm from None
    cross_check(expr, interval, value)
    return value


def _any_form(weight: Expr, own: Expr, cell: Cell) -> Expr:
    try:
        return _closed_form(weight, own, cell)
    except NoClosedForm:
        return pending(weight, own, cell.low, cell.high)


def _removed(piece: Piece, own: Expr, cell: Cell, value: Expr) -> Piece:
    limits = own, cell.low, cell.high
    written = tuple(Written(integrand, (*inner, limits)) for integrand, inner in piece.written or [(piece.weight, ())])
    left = tuple(other for other in piece.variables if other != own)
    if left and not value.has(Pending, sympy.exp) and (not value.is_polynomial() or value.count_ops() > 60):
        value = simplified(value, cell.region)
    return Piece(value, minimal(cell.region), left, piece.outputs, written)
