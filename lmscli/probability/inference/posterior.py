"""The distribution of a target, given the observations."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Literal, NamedTuple

import sympy

from lmscli.calculus.atoms import (
    INFINITY,
    ZERO,
    Atom,
    Expr,
    Subject,
    is_defined,
    is_integer_valued,
    variable,
    with_atoms,
)
from lmscli.calculus.expansion import cancels
from lmscli.calculus.pieces import Piece, finite_values
from lmscli.calculus.regions.branches import Branch, merged, minimal, pinned, without
from lmscli.calculus.regions.cells import is_possible
from lmscli.calculus.regions.constraints import NEVER, Constraint, Region, closure, fixed, joined, substituted
from lmscli.calculus.regions.switches import Largest
from lmscli.calculus.scalars import in_rising_order
from lmscli.calculus.simplification.simplify import simplified
from lmscli.probability.inference.conditioning import Conditioning
from lmscli.probability.inference.disintegration import Stratum, observed_pieces, strata

_FEW = 3


class PosteriorCase(NamedTuple):
    """One case of a posterior: in `region` it is `joint`/`evidence`, if the observations meet the equations `given`.

    That is a probability if the target is an integer or has the value `atom`, and otherwise a density.
    """

    given: Region
    region: Region
    atom: Expr | None
    joint: Expr
    evidence: Expr


class Posterior:
    """The distribution of a target given the observations, whose `points` are their values or their symbols."""

    def __init__(self, conditioning: Conditioning, target: Expr, name: str, points: Sequence[Expr]) -> None:
        model = conditioning.model
        self.symbol = variable(name, model.takes_integer_values(target), Subject)
        both = [*points, self.symbol]
        self._points, self._layer = (
            both,
            observed_pieces(model, conditioning.event, [*conditioning.values, target], both),
        )
        self._joint = joint = strata([self._layer], both)
        evidence = conditioning.strata([], points)
        found = (part for below in evidence for above in joint if (part := self._matched(below, above)))
        self.parts = [own for part in found for own in self._value_by_value(part)]

    def _value_by_value(self, part: PosteriorCase) -> list[PosteriorCase]:
        """Split a case into one for each value, if the target is an integer with very few."""
        values = finite_values(Piece(region=part.region), self.symbol, _FEW) if part.atom is None else None
        if values is None:
            return [part]
        pieces = (
            (value, Piece(part.joint, part.region).at({self.symbol: value})) for value in map(sympy.Integer, values)
        )
        return [
            part._replace(region=own.region, atom=value, joint=own.weight) for value, own in pieces if own.weight != 0
        ]

    def _matched(self, below: Stratum, above: Stratum) -> PosteriorCase | None:
        pins = dict(above.pins)
        atom = pins.pop(self.symbol, None)
        if above.order - (atom is None and not self.symbol.is_integer) != below.order:
            return None
        if any(not own.is_integer for own in pins.keys() ^ below.pins.keys()):
            return None
        if any(pins[own] != below.pins[own] for own in pins.keys() & below.pins.keys()):
            return None
        pins |= below.pins
        region = substituted(joined(below.region, above.region), pins)
        if not is_possible(region):
            return None
        given = joined(*(fixed(own, value) for own, value in pins.items()))
        return PosteriorCase(given, region, atom, above.values[0].xreplace(pins), below.values[0].xreplace(pins))

    def branches(self) -> list[Branch]:
        """Return the simplified posterior in each region where it is not zero."""
        found = []
        for part in self.parts:
            value = simplified(part.joint / part.evidence, part.region)
            if is_defined(value) and value != 0:
                found.append(Branch(joined(part.given, self.at_atom(part), minimal(part.region)), value))
        return [*found, *self._closing_cases(found)] if any(pinned(region) for region, _ in found) else merged(found)

    def _closing_cases(self, found: list[Branch]) -> Iterator[Branch]:
        """Yield a case of 0 for each atom of the observations at which a case of the range around it would apply."""
        for given in dict.fromkeys(part.given for part in self.parts):
            pins = pinned(given)
            ranges = [region for region, _ in found if not self._has_atom(region)] if self._has_atom(given) else []
            left = list(filter(is_possible, (substituted(closure(region), pins) for region in ranges)))
            for own in (substituted(region, pins) for region, _ in found if set(given) <= set(region)):
                left = [rest for region in left for rest in without(region, own)]
            if left:
                yield Branch(given, ZERO)

    def _has_atom(self, region: Region) -> bool:
        """Return whether a region fixes a continuous observation at one value."""
        return any(part.expr.atoms(Atom) - {Atom(self.symbol)} for part in region)

    def height(self, value: Expr, point: Mapping[Expr, Expr]) -> Expr:
        """Return the posterior at a value of the target, where `point` fixes all else.

        At a jump it is the higher side.
        """
        values = with_atoms({**point, self.symbol: value})
        parts = [part for part in self.parts if NEVER not in substituted(part.given, values)]
        most_fixed, heights = max((len(part.given) for part in parts), default=0), []
        for given, region, atom, joint, evidence in parts:
            if atom is None:
                is_there = is_integer_valued(value) or not self.symbol.is_integer
            else:
                is_there = cancels(atom.xreplace(values) - value)
            if is_there and len(given) == most_fixed and NEVER not in substituted(closure(region), values):
                heights.append(simplified((joint / evidence).xreplace(with_atoms(point))).xreplace(values))
        if all(map(is_defined, heights)):
            return Largest(ZERO, *heights)
        return INFINITY if any(height.has(sympy.zoo) for height in heights) else sympy.nan

    def parts_in_order(self) -> list[PosteriorCase]:
        """Return the cases by rising observations, and then by rising values of the target."""
        return in_rising_order(self.parts, lambda part: joined(part.given, self.at_atom(part), part.region))

    def at_atom(self, part: PosteriorCase) -> Region:
        """Return the equation that fixes the target in a case that is a single value, and otherwise nothing."""
        return () if part.atom is None else fixed(self.symbol, part.atom)

    def pieces_of(self, part: PosteriorCase) -> list[Piece]:
        """Return the integrals that gave a case's joint density, or none if that was tabulated or has no record."""
        found = [own for own in self._joint if not own.pins and own.values[0] == part.joint]
        found = [own for own in found if is_possible(joined(own.region, part.region))]
        return found[0].pieces_in(self._layer, self._points) if len(found) == 1 else []

    def is_about_value(self, constraint: Constraint) -> bool:
        """Return whether a constraint bears on the target's value, and not only on what is given."""
        return constraint.expr.has(self.symbol, Atom(self.symbol))

    @property
    def kind(self) -> Literal["discrete", "continuous", "mixed"]:
        """Whether every case is a probability, every case is a density, or there are both."""
        are_atoms = {bool(self.symbol.is_integer) or part.atom is not None for part in self.parts}
        return "mixed" if len(are_atoms) > 1 else "discrete" if True in are_atoms else "continuous"

    @property
    def is_mixed(self) -> bool:
        """Whether the posterior can have both atoms and a density for one observed value."""
        atoms = [part for part in self.parts if part.atom is not None]
        spread = [part for part in self.parts if part.atom is None and not self.symbol.is_integer]
        return any(a.given == b.given and is_possible(joined(a.region, b.region)) for a in atoms for b in spread)
