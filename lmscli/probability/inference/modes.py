"""The MAP estimate: the highest point of a posterior.

Each stretch on which the posterior rises offers its upper end, and each on which it falls its lower end. The offers are
then compared, wherever there are several.
"""

from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

import sympy

from lmscli.algebra.scope import assumed, current
from lmscli.calculus.atoms import (
    INFINITY,
    ONE,
    Diverges,
    Expr,
    NoClosedForm,
    Pending,
    Unsolvable,
    is_defined,
    variables_in,
)
from lmscli.calculus.expansion import cancels, linear_parts
from lmscli.calculus.integration.products import Interval, value_at
from lmscli.calculus.measure import Piece, finite_values, smooth
from lmscli.calculus.quadrature.roots import turning_points
from lmscli.calculus.regions.branches import Branch, agree, merged, minimal, overlaid, pinned, plainly
from lmscli.calculus.regions.cells import Cell, cells, is_possible, rule_out, sign_in
from lmscli.calculus.regions.constraints import (
    ALWAYS,
    NEVER,
    Constraint,
    Region,
    joined,
    nonnegative,
    positive,
    substituted,
    symbols_of,
    zero,
)
from lmscli.calculus.simplification.simplify import simplified
from lmscli.errors import NoAnswer
from lmscli.probability.inference.posterior import Posterior, PosteriorCase

_MOST_LISTED = 300
_NO_FORMULA = "No formula was found for the posterior's highest point.", "Give numbers with --at and --set."
_TIE = "Several values share the highest posterior probability; the MAP estimate shown is one of them."
_FLAT = "The posterior is flat at its top, so every value there is a MAP estimate; the one shown is typical of them."


class _Offer(NamedTuple):
    value: Expr
    height: Expr
    is_flat: bool = False


def modes(posterior: Posterior) -> list[Branch]:
    if posterior.is_mixed:
        raise NoAnswer("The posterior has both atoms and a density, whose heights cannot be compared.")
    groups: dict[Region, list[tuple[Region, _Offer]]] = {}
    for part in posterior.parts:
        if part.joint.has(Pending) and part.atom is None:
            raise NoAnswer("The posterior has no closed form to maximise.")
        groups.setdefault(part.given, []).extend(_offers(part, posterior.symbol))
    found = []
    for given, offers in groups.items():
        best = [branch for region, rivals in overlaid(offers) for branch in _highest(region, rivals)]
        found += [Branch(joined(given, region), value) for region, value in merged(best)]
    return found


def tied_tops(posterior: Posterior) -> list[Expr]:
    """The tops of a posterior that has no symbols. Of a flat one, only the middle."""
    offers = (pair for part in posterior.parts for pair in _offers(part, posterior.symbol))
    return [offer.value for offer in _tallest((), [offer for region, offer in offers if is_possible(region)])]


def _offers(part: PosteriorCase, target: Expr) -> Iterator[tuple[Region, _Offer]]:
    if part.atom is not None:
        yield part.region, _Offer(part.atom, part.joint)
        return
    whole = Piece(part.joint, part.region, (target,))
    if part.joint.free_symbols <= {target} and (values := finite_values(whole, target, _MOST_LISTED)) is not None:
        for value in map(sympy.Integer, values):
            if NEVER not in (piece := whole.at({target: value})).region:
                yield piece.region, _Offer(value, piece.weight)
        return
    # The terms of a sum are cut apart, so they are added up again where they overlap.
    for region, weights in overlaid((piece.region, piece.weight) for piece in smooth([whole])):
        if weights and (height := simplified(sympy.Add(*weights), region)) != 0:
            yield from (_whole_offers if target.is_integer else _continuous_offers)(height, region, target)


def _continuous_offers(height: Expr, region: Region, target: Expr) -> Iterator[tuple[Region, _Offer]]:
    slope = simplified(height.diff(target) / height, region)
    if slope == 0:
        for low, high, rest in cells(region, target):
            yield rest, _Offer(simplified((low + high) / 2), height, is_flat=True)
        return
    if (top := _inside_top(slope, region, target)) is not None:
        yield from ((cell.region, _Offer(top, height.xreplace({target: top}))) for cell in cells(region, target))
        return
    has_numbers = height.free_symbols | symbols_of(region) == {target}
    try:
        if has_numbers and len(slope.atoms(sympy.Function)) > 1:
            raise Unsolvable
        intervals = [(side, cells(joined(region, [positive(side * slope)]), target)) for side in (1, -1)]
    except Unsolvable:
        if not has_numbers:
            raise NoAnswer(*_NO_FORMULA) from None
        yield from (((), offer) for cell in cells(region, target) for offer in _searched(height, target, cell))
        return
    for side, found in intervals:
        for cell in found:
            if not (end := cell.high if side == 1 else cell.low).is_infinite:
                yield cell.region, _Offer(simplified(end, cell.region), _height_at(height, target, cell, side == 1))


def _inside_top(slope: Expr, region: Region, target: Expr) -> Expr | None:
    """The one zero of a falling slope, where conditions on the parameters keep it in range: a > 1 for a beta, say."""
    top, bottom = slope.as_numer_denom()
    line, found, side = linear_parts(top, target), cells(region, target), sign_in(region, bottom)
    if not line or not side or len(found) != 1 or slope.free_symbols == variables_in(slope):
        return None
    (low, high, rest), scope = found[0], current()
    before = assumed()
    wrong = [
        positive(-way * side * top.xreplace({target: end}))
        for end, way in ((low, 1), (high, -1))
        if not end.is_infinite
    ]
    with suppress(Unsolvable):
        if all(rule_out(joined(rest, [part])) for part in [*wrong, nonnegative(side * line[0])]):
            return simplified(-line[1] / line[0], rest)
    scope.assumptions = before
    return None


def _searched(height: Expr, target: Expr, cell: Cell) -> Iterator[_Offer]:
    """Yield the ends of the cell and its turning points, among which is its highest point."""
    ends = [(end, is_high) for end, is_high in ((cell.low, False), (cell.high, True)) if not end.is_infinite]
    yield from (_Offer(end, _height_at(height, target, cell, is_high)) for end, is_high in ends)
    try:
        places = turning_points(height, target, cell.low, cell.high)
    except Unsolvable:
        raise NoAnswer("The search for the posterior's highest point could not rule out every other place.") from None
    yield from (_Offer(place, height.xreplace({target: place})) for place in places)


def _height_at(height: Expr, target: Expr, cell: Cell, is_high: bool) -> Expr:
    value = height.xreplace({target: cell.high if is_high else cell.low})
    if is_defined(value):
        return value
    try:
        return value_at(height, Interval(target, *cell), is_high)
    except Diverges:
        return INFINITY
    except NoClosedForm:
        raise NoAnswer("The posterior's height at the end of its range was not found.") from None


def _whole_offers(height: Expr, region: Region, target: Expr) -> Iterator[tuple[Region, _Offer]]:
    """The ratio of neighbouring probabilities takes the place of the slope."""
    has_next = joined(region, substituted(region, {target: target + 1}))
    gain = simplified(height.xreplace({target: target + 1}) / height, has_next) - 1

    def offer(value: Expr, rest: Region) -> tuple[Region, _Offer]:
        value = simplified(value, rest)
        return rest, _Offer(value, height.xreplace({target: value}), gain == 0)

    for low, high, rest in cells(region, target):
        if not (high - low).has(INFINITY) and is_possible(alone := joined(rest, zero(high - low))):
            yield offer(low, alone)
    tops = {cell.high for cell in cells(has_next, target)}
    rising = cells(joined(has_next, [positive(gain)]), target)
    yield from (offer(cell.high + 1, cell.region) for cell in rising if cell.high in tops and cell.high != INFINITY)
    for cell in cells(joined(has_next, [nonnegative(-gain)]), target):
        if not cell.region and gain != 0 and cancels(gain.xreplace({target: cell.low})):
            current().note(_TIE)
        yield offer(cell.low, cell.region)


def _highest(region: Region, offers: list[_Offer]) -> Iterator[Branch]:
    distinct: list[_Offer] = []
    for offer in sorted(offers, key=lambda offer: (not offer.is_flat, sympy.default_sort_key(offer.value))):
        twin = next((other for other in distinct if agree(other.value, offer.value, region)), None)
        if twin is None or (len(offers) > 2 and _is_above(offer, twin, region, True) != NEVER):
            distinct.append(offer)
    if not any(offer.height.free_symbols for offer in distinct):
        distinct = _tallest(region, distinct)
    for place, offer in enumerate(distinct):
        others = [(other, index < place) for index, other in enumerate(distinct) if index != place]
        wins = joined(region, (_is_above(offer, other, region, strict) for other, strict in others))
        if any(
            variables_in(part)
            for expr, _ in wins
            for part in expr.atoms(sympy.factorial, sympy.gamma, sympy.floor, sympy.ceiling)
        ):
            raise NoAnswer(*_NO_FORMULA)
        for part in plainly(wins):
            is_tied = any(o.value != offer.value and _is_above(o, offer, region, False) == ALWAYS for o, _ in others)
            if offer.is_flat or is_tied:
                current().note(_FLAT if offer.is_flat else _TIE)
            yield Branch(minimal(part), offer.value)


def _tallest(region: Region, offers: list[_Offer]) -> list[_Offer]:
    best = offers[:1]
    for offer in offers[1:]:
        if _is_above(offer, best[0], region, False) == ALWAYS:
            best = [offer] if _is_above(offer, best[0], region, True) == ALWAYS else [*best, offer]
    return best


def _is_above(first: _Offer, second: _Offer, region: Region, strict: bool) -> Constraint:
    if INFINITY in (first.height, second.height):
        return Constraint.of(ONE * ((first.height == INFINITY) - (second.height == INFINITY)), strict)
    values = pinned(region)
    above, below = (offer.height.xreplace(values) for offer in (first, second))
    if not (above - below).free_symbols or simplified(below, region) == 0:
        return Constraint.of(above - below, strict)
    ratio = simplified(above / below, region)
    powers = [factor.as_base_exp() for factor in sympy.Mul.make_args(ratio)]
    if any(variables_in(power) for _, power in powers) and not any(variables_in(base) for base, _ in powers):
        factor = sympy.Mul(*(base**power for base, power in powers if not variables_in(power)))
        logarithms = (power * sympy.log(base) for base, power in powers if variables_in(power))
        return Constraint.of(sympy.Add(sympy.log(factor), *logarithms), strict)
    return Constraint.of(ratio - 1, strict)
