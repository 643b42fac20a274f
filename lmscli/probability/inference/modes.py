"""The MAP estimate: the highest point of a posterior.

The candidates are the upper end of each interval on which the posterior rises, and the lower end of each on which it
falls. Where there are several, their heights are compared.
"""

from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

import sympy

from lmscli.algebra.scope import assumed, current
from lmscli.calculus.atoms import (
    INFINITY,
    Diverges,
    Expr,
    NoClosedForm,
    Pending,
    Unsolvable,
    is_defined,
    variables_in,
)
from lmscli.calculus.expansion import cancels, linear_parts, reduced
from lmscli.calculus.integration.products import Interval, value_at
from lmscli.calculus.pieces import Piece, finite_values, smooth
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
from lmscli.errors import DoesNotExist, NotFound
from lmscli.probability.inference.posterior import Posterior, PosteriorCase

_FEW, _MOST_LISTED = 3, 300
_NO_FORMULA = "No formula was found for the posterior's highest point.", "Give numbers with --at and --set."
_TIE = "Several values share the highest posterior probability; the MAP estimate shown is one of them."
_FLAT = "The posterior is flat at its top, so every value there is a MAP estimate; the one shown is typical of them."
TIE_NOTES = frozenset({_TIE, _FLAT})


class _Candidate(NamedTuple):
    value: Expr
    height: Expr
    is_flat: bool = False


def modes(posterior: Posterior) -> list[Branch]:
    """Return the posterior's highest point, for each range of the observations and the parameters.

    Raises DoesNotExist if it mixes atoms with a density, and NotFound if it cannot be maximised.
    """
    if posterior.is_mixed:
        raise DoesNotExist("The posterior has both atoms and a density, whose heights cannot be compared.")
    groups: dict[Region, list[tuple[Region, _Candidate]]] = {}
    for part in posterior.parts:
        if part.joint.has(Pending) and part.atom is None:
            raise NotFound("The posterior has no closed form to maximise.")
        groups.setdefault(part.given, []).extend(_candidates(part, posterior.symbol))
    found = []
    for given, candidates in groups.items():
        best = [branch for region, rivals in overlaid(candidates) for branch in _highest(region, rivals)]
        found += [Branch(joined(given, region), value) for region, value in merged(best)]
    return found


def tied_tops(posterior: Posterior) -> list[Expr]:
    """Return every highest point of a posterior that has no symbols. A flat top gives only its middle."""
    candidates = (pair for part in posterior.parts for pair in _candidates(part, posterior.symbol))
    return [
        candidate.value
        for candidate in _tallest((), [candidate for region, candidate in candidates if is_possible(region)])
    ]


def _candidates(part: PosteriorCase, target: Expr) -> Iterator[tuple[Region, _Candidate]]:
    if part.atom is not None:
        yield part.region, _Candidate(part.atom, part.joint)
        return
    whole = Piece(part.joint, part.region, (target,))
    values = finite_values(whole, target, _MOST_LISTED) if part.joint.free_symbols <= {target} else None
    if values is None:
        yield from _by_slope(whole, target)
        return
    # Where the range depends on an observation, each listed value would cut the observation's range once more.
    if len(values) > _FEW and symbols_of(part.region) != {target}:
        with suppress(Unsolvable):
            yield from list(_by_slope(whole, target))
            return
    for value in map(sympy.Integer, values):
        if NEVER not in (piece := whole.at({target: value})).region:
            yield piece.region, _Candidate(value, piece.weight)


def _by_slope(whole: Piece, target: Expr) -> Iterator[tuple[Region, _Candidate]]:
    # The terms of a sum are cut apart, so they are added up again where they overlap.
    for region, weights in overlaid((piece.region, piece.weight) for piece in smooth([whole])):
        if weights and (height := simplified(sympy.Add(*weights), region)) != 0:
            yield from (_integer_candidates if target.is_integer else _continuous_candidates)(height, region, target)


def _continuous_candidates(height: Expr, region: Region, target: Expr) -> Iterator[tuple[Region, _Candidate]]:
    slope = simplified(height.diff(target) / height, region)
    if slope == 0:
        for low, high, rest in cells(region, target):
            yield rest, _Candidate(simplified((low + high) / 2), height, is_flat=True)
        return
    if (top := _inside_top(slope, region, target)) is not None:
        yield from ((cell.region, _Candidate(top, height.xreplace({target: top}))) for cell in cells(region, target))
        return
    has_numbers = height.free_symbols | symbols_of(region) == {target}
    if has_numbers and slope.is_rational_function(target):
        # The poles at the ends of the range would hold up a search for roots, and have no bearing on the sign.
        numerator, denominator = reduced(slope).as_numer_denom()
        slope = sign * numerator if (sign := sign_in(region, denominator)) else slope
    try:
        if has_numbers and len(slope.atoms(sympy.Function)) > 1:
            raise Unsolvable
        intervals = [(side, cells(joined(region, [positive(side * slope)]), target)) for side in (1, -1)]
    except Unsolvable:
        if not has_numbers:
            raise NotFound(*_NO_FORMULA) from None
        yield from (((), candidate) for cell in cells(region, target) for candidate in _searched(height, target, cell))
        return
    for side, found in intervals:
        for cell in found:
            if not (end := cell.high if side == 1 else cell.low).is_infinite:
                yield cell.region, _Candidate(simplified(end, cell.region), _height_at(height, target, cell, side == 1))


def _inside_top(slope: Expr, region: Region, target: Expr) -> Expr | None:
    """Return the one zero of a falling slope, assuming what keeps it in range (a > 1 for a beta), or None."""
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


def _searched(height: Expr, target: Expr, cell: Cell) -> Iterator[_Candidate]:
    """Yield the ends of the cell and its turning points, among which is its highest point."""
    ends = [(end, is_high) for end, is_high in ((cell.low, False), (cell.high, True)) if not end.is_infinite]
    yield from (_Candidate(end, _height_at(height, target, cell, is_high)) for end, is_high in ends)
    try:
        places = turning_points(height, target, cell.low, cell.high)
    except Unsolvable:
        raise NotFound("The search for the posterior's highest point could not rule out every other place.") from None
    yield from (_Candidate(place, height.xreplace({target: place})) for place in places)


def _height_at(height: Expr, target: Expr, cell: Cell, is_high: bool) -> Expr:
    value = height.xreplace({target: cell.high if is_high else cell.low})
    if is_defined(value):
        return value
    try:
        return value_at(height, Interval(target, *cell), is_high)
    except Diverges:
        return INFINITY
    except NoClosedForm:
        raise NotFound("The posterior's height at the end of its range was not found.") from None


def _integer_candidates(height: Expr, region: Region, target: Expr) -> Iterator[tuple[Region, _Candidate]]:
    """Yield the candidates of an integer target, for which the ratio of neighbouring probabilities is the slope."""
    has_next = joined(region, substituted(region, {target: target + 1}))
    gain = simplified(height.xreplace({target: target + 1}) / height, has_next) - 1

    def candidate(value: Expr, rest: Region) -> tuple[Region, _Candidate]:
        value = simplified(value, rest)
        return rest, _Candidate(value, height.xreplace({target: value}), gain == 0)

    for low, high, rest in cells(region, target):
        if not (high - low).has(INFINITY) and is_possible(alone := joined(rest, zero(high - low))):
            yield candidate(low, alone)
    tops = {cell.high for cell in cells(has_next, target)}
    rising = cells(joined(has_next, [positive(gain)]), target)
    yield from (candidate(cell.high + 1, cell.region) for cell in rising if cell.high in tops and cell.high != INFINITY)
    for cell in cells(joined(has_next, [nonnegative(-gain)]), target):
        if not cell.region and gain != 0 and cancels(gain.xreplace({target: cell.low})):
            current().note(_TIE)
        yield candidate(cell.low, cell.region)


def _highest(region: Region, candidates: list[_Candidate]) -> Iterator[Branch]:
    distinct: list[_Candidate] = []
    for candidate in sorted(
        candidates, key=lambda candidate: (not candidate.is_flat, sympy.default_sort_key(candidate.value))
    ):
        twin = next((other for other in distinct if agree(other.value, candidate.value, region)), None)
        if twin is None or (len(candidates) > 2 and _is_above(candidate, twin, region, True) != NEVER):
            distinct.append(candidate)
    if not any(candidate.height.free_symbols for candidate in distinct):
        distinct = _tallest(region, distinct)
    for place, candidate in enumerate(distinct):
        others = [(other, index < place) for index, other in enumerate(distinct) if index != place]
        wins = joined(region, (_is_above(candidate, other, region, strict) for other, strict in others))
        if any(
            variables_in(part)
            for expr, _ in wins
            for part in expr.atoms(sympy.factorial, sympy.gamma, sympy.floor, sympy.ceiling)
        ):
            raise NotFound(*_NO_FORMULA)
        for part in plainly(wins):
            is_tied = any(
                o.value != candidate.value and _is_above(o, candidate, region, False) == ALWAYS for o, _ in others
            )
            if candidate.is_flat or is_tied:
                current().note(_FLAT if candidate.is_flat else _TIE)
            yield Branch(minimal(part), candidate.value)


def _tallest(region: Region, candidates: list[_Candidate]) -> list[_Candidate]:
    best = candidates[:1]
    for candidate in candidates[1:]:
        if _is_above(candidate, best[0], region, False) == ALWAYS:
            best = [candidate] if _is_above(candidate, best[0], region, True) == ALWAYS else [*best, candidate]
    return best


def _is_above(first: _Candidate, second: _Candidate, region: Region, strict: bool) -> Constraint:
    if INFINITY in (first.height, second.height):
        is_tied = first.height == second.height
        return ALWAYS if (not strict if is_tied else first.height == INFINITY) else NEVER
    values = pinned(region)
    above, below = (candidate.height.xreplace(values) for candidate in (first, second))
    if not (above - below).free_symbols or simplified(below, region) == 0:
        return Constraint.of(above - below, strict)
    ratio = simplified(above / below, region)
    powers = [factor.as_base_exp() for factor in sympy.Mul.make_args(ratio)]
    if any(variables_in(power) for _, power in powers) and not any(variables_in(base) for base, _ in powers):
        factor = sympy.Mul(*(base**power for base, power in powers if not variables_in(power)))
        logarithms = (power * sympy.log(base) for base, power in powers if variables_in(power))
        return Constraint.of(sympy.Add(simplified(sympy.log(factor), region), *logarithms), strict)
    return Constraint.of(ratio - 1, strict)
