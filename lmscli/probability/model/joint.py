"""A model: variables drawn one after another, and formulas in them."""

from collections.abc import Iterable, Set
from dataclasses import dataclass, field
from typing import NamedTuple

from lmscli.calculus.atoms import ONE, Expr, is_integer_valued, variables_in
from lmscli.calculus.pieces import MANY_PIECES, Piece, case_count, collected, listed, require_few_pieces, smooth
from lmscli.calculus.regions.constraints import Region, joined
from lmscli.errors import LimitError
from lmscli.probability.model.laws import Elliptical, KnownByMoments, Law, NoDensity


class Draw(NamedTuple):
    """Variables that are drawn together from one law, whose parameters depend on the earlier variables `parents`."""

    variables: tuple[Expr, ...]
    law: Law
    parents: frozenset[Expr]

    @staticmethod
    def of(variables: tuple[Expr, ...], law: Law) -> "Draw":
        """Return the draw of variables from a law, with the parents that its parameters name."""
        return Draw(variables, law, frozenset().union(*map(variables_in, law.parameters())))


class Normalisation(NamedTuple):
    """The working for a normalising constant: the `pieces` of an integral whose `total` must be 1."""

    name: str
    pieces: list[Piece]
    total: Expr


def joint(draws: list[Draw], start: Piece, kept: Set[Expr] = frozenset()) -> list[Piece]:
    """Multiply a piece by the joint law of the draws. The variables `kept` are not replaced by their values.

    The draws are taken from the last to the first, so that equal partial sums share one piece.
    """
    pieces, is_merging = [start], True
    for draw in reversed(draws):
        parts = draw.law.pieces(draw.variables)
        require_few_pieces(case_count(pieces) * len(parts))
        pieces = collected(_times(piece, part, draw.variables) for piece in pieces for part in parts)
        if draw.law.is_integer_valued and is_merging:
            before, pieces = case_count(pieces), listed(pieces, kept)
            # Cases that stay distinct are left for a sum over the grid, which is far quicker.
            is_merging = case_count(pieces) <= max(MANY_PIECES, 2 * before)
    return pieces


def _times(piece: Piece, part: Piece, variables: tuple[Expr, ...]) -> Piece:
    values = {own: value for own, value in zip(variables, part.outputs, strict=True) if own != value}
    piece = piece.at(values) if values else piece
    region = joined(part.region, piece.region)
    return Piece(piece.weight * part.weight, region, part.variables + piece.variables, piece.outputs)


@dataclass
class Model:
    """A probability model: variables that are drawn one after another, and names for formulas in them.

    `values` gives each name in terms of drawn variables, and `places` the position of each variable's draw. `bounds` is
    what is assumed of the range of variables that have no density.
    """

    draws: list[Draw] = field(default_factory=list)
    values: dict[str, Expr] = field(default_factory=dict)
    constants: dict[str, Expr] = field(default_factory=dict)
    parameters: set[str] = field(default_factory=set)
    bounds: Region = ()
    normalisations: list[Normalisation] = field(default_factory=list)
    places: dict[Expr, int] = field(default_factory=dict)
    text: str = ""  # the statements as they were typed

    def add(self, draw: Draw) -> None:
        """Append a draw to the model."""
        self.places |= dict.fromkeys(draw.variables, len(self.draws))
        self.draws.append(draw)

    def drawn_in(self, *exprs: Expr) -> set[Expr]:
        """Return the drawn variables that occur in the expressions."""
        return {free for expr in exprs for free in expr.free_symbols if free in self.places}

    def ancestry(self, *exprs: Expr) -> list[Draw]:
        """Return the draws that the expressions depend on, directly or through parameters, in the order of drawing."""
        found: set[int] = set()
        waiting = [self.places[own] for own in self.drawn_in(*exprs)]
        while waiting:
            if (place := waiting.pop()) not in found:
                found.add(place)
                waiting += [self.places[parent] for parent in self.draws[place].parents]
        return [self.draws[place] for place in sorted(found)]

    def support(self, *exprs: Expr) -> Region:
        """Return a region that holds all the probability of the expressions' variables."""
        return joined(self.bounds, *(draw.law.support(draw.variables) for draw in self.ancestry(*exprs)))

    def pieces(self, weight: Expr, outputs: tuple[Expr, ...] = (), kept: Set[Expr] = frozenset()) -> list[Piece]:
        """Return the integrand of E[weight] in pieces, each of which also tracks the values of `outputs`."""
        return joint(self.ancestry(weight, *outputs), Piece(weight, outputs=outputs), kept)

    def outcomes(self, event: Expr, outputs: tuple[Expr, ...] = ()) -> list[Piece]:
        """Return the pieces in which an event happens, of which there are none if it cannot.

        A variable with no density is allowed any value within its bounds.
        """
        draws = [_with_density(draw) for draw in self.ancestry(event, *outputs)]
        if not outputs and not any(map(_has_atoms, draws)):
            variables = tuple(own for draw in draws for own in draw.variables)
            if not smooth([Piece(event, self.support(event), variables)]):
                return []
        return smooth(piece for piece in joint(draws, Piece(event, self.bounds, outputs=outputs)))

    def takes_integer_values(self, expr: Expr) -> bool:
        """Return whether the expression is an integer in every outcome."""
        if is_integer_valued(expr) or (expr.is_polynomial() and not self.has_atoms(expr)):
            return is_integer_valued(expr.expand())
        return all(is_integer_valued(piece.outputs[0].expand()) for piece in self.outcomes(ONE, (expr,)))

    def has_atoms(self, expr: Expr) -> bool:
        """Return whether the expression depends on a real variable that takes some value with positive probability."""
        return any(map(_has_atoms, self.ancestry(expr)))

    def without_density(self, exprs: Iterable[Expr]) -> set[Expr]:
        """Return the variables in the expressions whose whole distribution the model does not give."""
        draws = (self.draws[self.places[own]] for own in self.drawn_in(*exprs))
        return {own for draw in draws if isinstance(draw.law, KnownByMoments | Elliptical) for own in draw.variables}


@dataclass(frozen=True)
class _Anywhere(Law):
    """A stand-in for a law with no density, for use when only its possible values matter."""

    region: Region

    def pieces(self, variables: tuple[Expr, ...]) -> list[Piece]:
        return [Piece(ONE, self.region, variables, variables)]


def _with_density(draw: Draw) -> Draw:
    try:
        draw.law.pieces(draw.variables)
    except (NoDensity, LimitError):
        return draw._replace(law=_Anywhere(draw.law.support(draw.variables)))
    return draw


def _has_atoms(draw: Draw) -> bool:
    """Return whether a variable that is not an integer takes some single value with positive probability."""
    return not draw.law.is_integer_valued and any(
        not part.variables for part in _with_density(draw).law.pieces(draw.variables)
    )
