"""The joint law of some observations, by changes of variable.

An observation that is a function of a continuous variable takes that variable's place, with the Jacobian. One that is a
function of integer variables fixes one of them. One that is constant in a piece is an atom there.
"""

from collections.abc import Iterator, Sequence, Set
from dataclasses import replace
from itertools import product
from math import prod
from typing import NamedTuple

import sympy

from lmscli.algebra.scalar import NONZERO, scalar
from lmscli.calculus.atoms import (
    Expr,
    Observed,
    Pending,
    Subject,
    Unsolvable,
    is_continuous,
    is_defined,
    is_integer_valued,
    is_plainly_real,
    variables_in,
    with_atoms,
)
from lmscli.calculus.expansion import cancels, factored, linear_parts, reduced
from lmscli.calculus.integration.sums import MOST_LISTED
from lmscli.calculus.measure import integrated
from lmscli.calculus.pieces import Piece, collected, finite_values, listed, require_few_pieces, smooth
from lmscli.calculus.regions.branches import overlaid
from lmscli.calculus.regions.cells import can_vanish, is_possible, sign_in
from lmscli.calculus.regions.constraints import NEVER, Region, closure, fixed, joined, positive, span, substituted, zero
from lmscli.calculus.regions.inequalities import solutions
from lmscli.calculus.regions.switches import IsZero
from lmscli.calculus.simplification.simplify import simplified
from lmscli.probability.model.joint import Model

_MOST_POINTS = 2_000
_FEW_POINTS = 12
_MOST_RETRIED = 40
_HAS_DENSITY = sympy.Symbol("density′")
# An equation of probability zero, such as X = 1, may have some once X² = 1 is observed.
_UNDECIDED = sympy.Function("undecided′", real=True)


class Stratum(NamedTuple):
    """A part of the observations' range in which their law has one formula.

    Some observations are fixed at the values in `pins`, and the others lie in `region`. `values` holds the law there,
    and then the law weighted by each quantity. They are densities in `order` continuous observations; at a point in two
    strata, the one of lower order prevails.
    """

    pins: dict[Expr, Expr]
    region: Region
    order: int
    values: list[Expr]

    def whole_region(self) -> Region:
        """Return the region together with the equations of the pins."""
        return joined(*(fixed(own, value) for own, value in self.pins.items()), self.region)

    def simplest(self, index: int) -> Expr:
        """Return one of the values, simplified."""
        return simplified(self.values[index], self.region)

    def ratio(self, index: int) -> Expr:
        """Return the conditional mean of the quantity with this index, which counts from 1."""
        return simplified(self.values[index] / self.values[0], self.region)

    def pieces_in(self, layer: list[Piece], points: Sequence[Expr]) -> list[Piece]:
        """Return the pieces of a layer that make up this stratum's value, or none if it was tabulated."""
        pins = [self.pins.get(point, point) for point in points]
        return [
            replace(piece, region=())
            for piece in layer
            if all(own in (pin, _HAS_DENSITY) for own, pin in zip(piece.outputs, pins, strict=True))
            and is_possible(joined(self.region, piece.region))
        ]


def observed_pieces(model: Model, weight: Expr, observations: Sequence[Expr], points: Sequence[Expr]) -> list[Piece]:
    """Integrate the weight over all that is not observed, with each observation at its point.

    A point is a number or an `Observed` symbol. A piece's output is that point, or else the value at which the
    observation has an atom. Raises Unsolvable if an observation cannot be solved for any variable.
    """
    direct = {own: point for own, point in zip(observations, points, strict=True) if own in model.places}
    weight = weight.replace(IsZero, lambda gap: (_UNDECIDED if is_continuous(gap) else IsZero)(gap))
    pieces = model.pieces(weight, tuple(observations), direct.keys())
    found = _all_observed(pieces, observations, points, direct.keys())
    if any(piece.weight.has(Pending) for piece in found):
        # With no one formula for all the values of an integer observation, there may yet be one for each.
        counts = [
            own for own, point in direct.items() if isinstance(point, Observed) and not isinstance(point, Subject)
        ]
        ranges = [span(model.support(own), own) for own in counts if own.is_integer]
        if ranges and prod(high - low + 1 for low, high in ranges) <= _MOST_RETRIED:
            kept = direct.keys() - set(counts)
            return _all_observed(listed(pieces, kept, _MOST_RETRIED + 1), observations, points, kept)
    return found


def _all_observed(
    pieces: list[Piece], observations: Sequence[Expr], points: Sequence[Expr], direct: Set[Expr]
) -> list[Piece]:
    # A target comes last, so that it is the one to be pinned if it is a function of the observations.
    for place in sorted(
        range(len(points)), key=lambda k: (isinstance(points[k], Subject), observations[k] not in direct)
    ):
        if observations[place] not in direct:
            pieces = smooth(listed(pieces, direct))
        pieces = collected(part for piece in pieces for part in _observed(piece, place, points[place]))
    pieces = [replace(piece, weight=piece.weight.replace(_UNDECIDED, IsZero)) for piece in pieces]
    return integrated(pieces, as_extremes=sum(isinstance(point, Observed) for point in points) > 1)


def _observed(piece: Piece, place: int, point: Expr) -> Iterator[Piece]:
    value = piece.outputs[place]
    if not value.is_Symbol and len(parts := smooth([piece])) and parts != [piece]:
        yield from (found for part in parts for found in _observed(part, place, point))
        return
    own = [variable for variable in reversed(piece.variables) if variable in value.free_symbols]
    is_symbolic = isinstance(point, Observed)

    def marked(part: Piece, mark: Expr) -> Piece:
        return replace(part, outputs=(*part.outputs[:place], mark, *part.outputs[place + 1 :]))

    if not own:
        yield (
            marked(piece, simplified(value, piece.region))
            if is_symbolic
            else marked(piece.within(zero(value - point)), point)
        )
        return
    if continuous := [variable for variable in own if not variable.is_integer]:
        for part in _changed(piece, value, point, continuous):
            if part.variables == piece.variables:  # the observation is flat in this case
                yield from _observed(part, place, point)
            else:
                yield marked(part, point if is_symbolic else _HAS_DENSITY)
        return
    for variable in own:
        line = linear_parts(value, variable)
        if line and abs(line[0]) == 1 and is_integer_valued(sympy.expand(point - line[1])):
            yield marked(piece.at({variable: line[0] * (point - line[1])}), point)
            return
    if not is_symbolic:
        yield marked(piece.within(zero(value - point)), point)
        return
    # A variable that enters linearly may be solved for once the others are listed.
    sizes = {variable: len(finite_values(piece, variable, MOST_LISTED) or [0]) for variable in own}
    spared = max((size for variable, size in sizes.items() if abs(value.diff(variable)) == 1), default=1)
    require_few_pieces(prod(sizes.values()) // spared)
    for variable in own:
        if (values := finite_values(piece, variable, MOST_LISTED)) is not None:
            parts = collected(piece.at({variable: sympy.Integer(each)}) for each in values)
            yield from (found for part in parts for found in _observed(part, place, point))
            return
    raise Unsolvable("No formula was found for the values of this observation.", "Give its value with --at.")


def _changed(piece: Piece, value: Expr, point: Expr, candidates: list[Expr]) -> list[Piece]:
    def difficulty(variable: Expr) -> tuple[bool, bool]:
        line = linear_parts(value, variable)
        return not line, not (line and line[0].is_number)

    for variable in sorted(candidates, key=difficulty):
        slope = value.diff(variable)
        if cancels(slope):
            return [replace(piece, outputs=tuple(reduced(own) if own == value else own for own in piece.outputs))]
        for factor, power in factored(slope)[1]:
            if power > 0 and not is_continuous(factor) and factor.free_symbols and can_vanish(piece.region, factor):
                if not variables_in(factor):
                    scalar(factor).assume(NONZERO)
                    continue
                return _by_cases(piece, factor)
        try:
            roots = solutions(value, point, variable, span(piece.region, variable))
        except Unsolvable:
            continue
        parts = []
        for root, region in roots:
            if not is_defined(root) or not is_plainly_real(root):
                continue
            part = piece.at({variable: root}).within(region)
            if part.weight != 0 and is_possible(part.region):
                jacobian = simplified(1 / slope.xreplace({variable: root}), part.region)
                parts.append(part.times(side * jacobian if (side := sign_in(part.region, jacobian)) else abs(jacobian)))
        return parts
    raise Unsolvable("An observation could not be solved for any of its variables.")


def _by_cases(piece: Piece, factor: Expr) -> list[Piece]:
    """Split a piece where an integer factor of the slope is zero, as N is in N·X, for that gives an atom."""
    for variable in (*piece.variables, *variables_in(factor)):
        if (line := linear_parts(factor, variable)) and is_integer_valued(root := reduced(-line[1] / line[0])):
            flat = piece.within(zero(factor))
            outputs = tuple(
                own if own == variable and own not in piece.variables else own.xreplace({variable: root})
                for own in flat.outputs
            )
            sides = [piece.within([positive(side * factor)]) for side in (1, -1)]
            return [part for part in (replace(flat, outputs=outputs), *sides) if is_possible(part.region)]
    raise Unsolvable


def strata(layers: Sequence[list[Piece]], points: Sequence[Expr]) -> list[Stratum]:
    """Overlay the observed pieces of several quantities, the first of which is 1, into strata of rising order."""
    symbols = [(place, point) for place, point in enumerate(points) if isinstance(point, Observed)]
    tagged = [(index, piece) for index, layer in enumerate(layers) for piece in layer]
    tagged = _as_points(_pins_as_constraints(tagged, symbols), symbols, len(layers))
    groups: dict[tuple[Expr, ...], list[tuple[Region, tuple[int, Expr]]]] = {}
    for index, piece in tagged:
        groups.setdefault(piece.outputs, []).append((piece.region, (index, piece.weight)))
    _require_distinct(list(groups), symbols)
    found = []
    for outputs, group in groups.items():
        pins = {point: outputs[place] for place, point in symbols if outputs[place] != point}
        order = outputs.count(_HAS_DENSITY) + sum(not point.is_integer and point not in pins for _, point in symbols)
        for region, items in overlaid(group):
            values = [sympy.Add(*(weight for own, weight in items if own == index)) for index in range(len(layers))]
            is_long = any(len(part.args) > _FEW_POINTS for part in sympy.Mul.make_args(values[0]) if part.is_Add)
            if is_long or simplified(values[0], region) != 0:
                found.append(Stratum(pins, region, order, values))
    return sorted(found, key=lambda stratum: stratum.order) if symbols else _prevailing(found)


def _prevailing(found: list[Stratum]) -> list[Stratum]:
    """Keep, of the strata at one point, that of lowest order for each range of the parameters."""
    if len({stratum.order for stratum in found}) < 2:
        return found
    ranges = overlaid((stratum.region, stratum) for stratum in found)
    return [min(rivals, key=lambda own: own.order)._replace(region=region) for region, rivals in ranges if rivals]


Tagged = list[tuple[int, Piece]]


def _pins_as_constraints(tagged: Tagged, symbols: list[tuple[int, Expr]]) -> Tagged:
    """Restate an integer observation's atoms as constraints, so that they add to its formula if it has one."""
    for place, point in symbols:
        if point.is_integer and any(not piece.outputs[place].is_Integer for _, piece in tagged):
            tagged = [
                (
                    index,
                    replace(
                        piece.within(zero(point - pin)),
                        outputs=(*piece.outputs[:place], point, *piece.outputs[place + 1 :]),
                    ),
                )
                for index, piece in tagged
                for pin in [piece.outputs[place]]
            ]
    return tagged


def _as_points(tagged: Tagged, symbols: list[tuple[int, Expr]], count: int) -> Tagged:
    """Tabulate integer observations that have few values, unless one short formula gives the result."""
    free = [point for place, point in symbols if point.is_integer and any(p.outputs[place] == point for _, p in tagged)]
    regions = {frozenset(piece.region) for _, piece in tagged}
    spans = [[span(tuple(region), point) for region in regions] for point in free]
    if not free or not all(end.is_finite for own in spans for pair in own for end in pair):
        return tagged
    ranges = [range(min(low for low, _ in own), max(high for _, high in own) + 1) for own in spans]
    size = prod(map(len, ranges))
    if size > _MOST_POINTS or (len(regions) == 1 and (size > _FEW_POINTS or _is_rational(tagged, free, count))):
        return tagged
    found = []
    for values in product(*ranges):
        point = {own: sympy.Integer(value) for own, value in zip(free, values, strict=True)}
        found += [(index, part) for index, piece in tagged if NEVER not in (part := piece.at(point)).region]
    return found


def _is_rational(tagged: Tagged, free: list[Expr], count: int) -> bool:
    evidence, moment = (sympy.Add(*(piece.weight for own, piece in tagged if own == index)) for index in (0, count - 1))
    return count == 1 or bool(simplified(moment / evidence, tagged[0][1].region).is_rational_function(*free))


def _require_distinct(groups: list[tuple[Expr, ...]], symbols: list[tuple[int, Expr]]) -> None:
    """Assume that atoms at different formulas are at different places. Raises Unsolvable if they may meet."""
    for place, point in symbols:
        pins = list(dict.fromkeys(outputs[place] for outputs in groups if outputs[place] != point))
        for index, first in enumerate(pins):
            for second in pins if first.free_symbols else ():
                if second != first and (pins.index(second) > index or not second.free_symbols):
                    if variables_in(gap := first - second) and not is_continuous(gap):
                        raise Unsolvable("No formula was found for the values of this observation.", "Use --at.")
                    if not variables_in(gap):
                        scalar(gap).assume(NONZERO)


def at_point(stratum: Stratum, values: dict[Expr, Expr]) -> Region:
    """Return what the parameters must meet for the point to be in the stratum or on its edge."""
    return substituted(closure(stratum.whole_region()), with_atoms(values))
