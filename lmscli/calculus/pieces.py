"""A joint law as a sum of pieces, each a density on a region, and the ways to cut and collect them."""

import random
from collections.abc import Iterable, Iterator, Mapping, Set
from dataclasses import dataclass, replace
from itertools import islice
from typing import NamedTuple

import sympy

from lmscli.algebra.scalar import NONZERO, scalar
from lmscli.calculus.atoms import (
    ONE,
    ZERO,
    Atom,
    Expr,
    Pending,
    Unsolvable,
    is_continuous,
    outer_parts,
    variable,
    variables_in,
)
from lmscli.calculus.enumeration import too_many_cases
from lmscli.calculus.expansion import expand_in
from lmscli.calculus.regions.branches import innermost_switch
from lmscli.calculus.regions.cells import is_possible, linked
from lmscli.calculus.regions.constraints import (
    NEVER,
    Constraint,
    Region,
    joined,
    nonnegative,
    number_sign,
    positive,
    span,
    substituted,
    zero,
)
from lmscli.calculus.regions.points import points_in
from lmscli.calculus.regions.switches import IsZero, cases_of, is_switch
from lmscli.calculus.simplification.simplify import simplified
from lmscli.errors import LimitError

MOST_PIECES = 100_000
MANY_PIECES = 300
FEW_VALUES = 24


class Written(NamedTuple):
    """An iterated integral as it would be set down: the limits run from the innermost out."""

    integrand: Expr
    limits: tuple[tuple[Expr, Expr, Expr], ...]


@dataclass(frozen=True)
class Piece:
    """`weight` is a density in the `variables`, within the `region`. `outputs` are quantities to keep track of."""

    weight: Expr = ONE
    region: Region = ()
    variables: tuple[Expr, ...] = ()
    outputs: tuple[Expr, ...] = ()
    written: tuple[Written, ...] = ()

    def at(self, values: Mapping[Expr, Expr]) -> "Piece":
        """Return the piece with parts of its expressions replaced.

        A variable that is replaced is no longer one of its own.
        """
        region = (
            substituted(self.region, values)
            if all(key.is_Symbol for key in values)
            else joined(Constraint.of(expr.xreplace(values), strict) for expr, strict in self.region)
        )
        if NEVER in region:
            return Piece(ZERO, region)
        left = tuple(own for own in self.variables if own not in values)
        outputs = tuple(output.xreplace(values) for output in self.outputs)
        return Piece(self.weight.xreplace(values), region, left, outputs, self.written)

    def within(self, region: Iterable[Constraint]) -> "Piece":
        """Return the part of the piece that also meets these constraints."""
        return replace(self, region=joined(self.region, region))

    def times(self, factor: Expr) -> "Piece":
        """Return the piece with its weight multiplied by the factor."""
        return replace(self, weight=self.weight * factor)


def collected(pieces: Iterable[Piece]) -> list[Piece]:
    """Return the pieces without the empty ones, and with those that differ only in weight added together.

    Raises LimitError if there are too many.
    """
    groups: dict[object, list[Piece]] = {}
    for count, piece in enumerate(pieces):
        if count > MOST_PIECES:
            raise LimitError(f"This has more than the limit of {MOST_PIECES:,} cases.")
        if piece.weight != 0 and NEVER not in piece.region:
            groups.setdefault((frozenset(piece.region), piece.variables, piece.outputs), []).append(piece)
    return [
        replace(group[0], weight=weight, written=tuple(part for piece in group for part in piece.written))
        for group in groups.values()
        if (weight := sympy.Add(*(piece.weight for piece in group))) != 0
    ]


def finite_values(piece: Piece, own: Expr, most: int) -> range | None:
    """Return the range of an integer variable in the piece, or None if it has more than `most` values."""
    if own.is_integer:
        low, high = span(piece.region, own)
        if high - low < most:
            return range(low, high + 1)
    return None


def listed(pieces: list[Piece], kept: Set[Expr] = frozenset(), most: int = FEW_VALUES) -> list[Piece]:
    """Return the pieces with each variable that has few values, but those `kept`, replaced by each value in turn."""
    done = []
    while pieces:
        following: list[tuple[Piece, Expr, range]] = []
        for piece in pieces:
            for own in reversed(piece.variables):
                if own not in kept and (values := finite_values(piece, own, most)) is not None:
                    following.append((piece, own, values))
                    break
            else:
                done.append(piece)
        require_few_pieces(sum(case_count([piece]) * len(values) for piece, _, values in following))
        pieces = collected(piece.at({own: sympy.Integer(each)}) for piece, own, values in following for each in values)
    return collected(done)


def require_few_pieces(count: int) -> None:
    """Raise LimitError if a measure would have too many pieces."""
    if count > MOST_PIECES:
        raise too_many_cases(count, MOST_PIECES)


def case_count(pieces: Iterable[Piece]) -> int:
    """Return how many cases the pieces stand for. Those that differ only in weight have become terms of one weight."""
    return sum(len(sympy.Add.make_args(piece.weight)) for piece in pieces)


def smooth(pieces: Iterable[Piece]) -> list[Piece]:
    """Cut wherever a formula switches, such as at abs, min, if and floor."""
    return collected(part for piece in pieces for part in _smooth(piece))


def _smooth(piece: Piece) -> Iterator[Piece]:
    if piece.weight == 0 or NEVER in piece.region:
        return
    if piece.weight.is_Add and len(groups := _by_switches(piece.weight)) > 1:
        for weight in groups:
            yield from _smooth(replace(piece, weight=weight))
        return
    own = set(piece.variables)
    exprs = [*(expr for expr, _ in piece.region), piece.weight, *piece.outputs]

    def matters(part: Expr) -> bool:
        return not isinstance(part, sympy.Abs | sympy.sign) or bool(variables_in(part))

    if (switch := innermost_switch(exprs, matters)) is not None:
        if isinstance(switch, IsZero) and _is_identity(switch.args[0], piece.region):
            yield from _smooth(piece.at({switch: ONE}))
            return
        for region, value in cases_of(switch) or ():
            part = piece.at({switch: value}).within(region)
            if part.weight != 0 and is_possible(part.region):
                yield from _smooth(part)
        return
    for part in sympy.ordered(set().union(*(outer_parts(expr, sympy.floor, sympy.ceiling) for expr in exprs))):
        (inner,) = part.args
        is_spread = any(not (free.is_integer or isinstance(free, Atom)) for free in variables_in(inner))
        is_in_the_way = is_spread or any(expr.has(part) for expr, _ in piece.region)
        if is_in_the_way and inner.free_symbols & own and not inner.has(sympy.floor, sympy.ceiling):
            integer = variable(f"{type(part).__name__}({inner})", integer=True)
            gap = inner - integer if isinstance(part, sympy.floor) else integer - inner
            cut = piece.at({part: integer}).within([nonnegative(gap), positive(1 - gap)])
            for each in listed([replace(cut, variables=(integer, *cut.variables))], set(cut.variables)):
                yield from _smooth(each)
            return
    if is_possible(piece.region):
        yield piece


def _is_identity(gap: Expr, region: Region) -> bool:
    """An equation in continuous variables has probability zero, unless its sides are one function in two forms."""
    if gap.has(Pending) or not is_continuous(gap):
        return False
    factors = expand_in(gap, variables_in(gap))
    if is_possible(joined(*map(zero, factors.values()))):  # a·X = 0, if a is 0
        scalar(next(factor for term, factor in factors.items() if term != 1)).assume(NONZERO)
    if gap.is_polynomial():
        return False
    points = islice(points_in(linked(region, gap.free_symbols), random.Random(0), 60, gap.free_symbols), 20)
    if sum(number_sign(gap.xreplace(point)) == 0 for point in points) < 3:
        return False
    if simplified(gap, region) != 0:
        raise Unsolvable("The two sides of an equation agree over a range of values, and that range was not found.")
    return True


def _by_switches(weight: Expr) -> list[Expr]:
    groups: dict[frozenset[Expr], list[Expr]] = {}
    for term in weight.args:
        groups.setdefault(frozenset(filter(is_switch, term.atoms(sympy.Function))), []).append(term)
    return [sympy.Add(*terms) for terms in groups.values()]
