"""The boundaries at which a piecewise result jumps. Each belongs to one piece only."""

import random
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from lmscli.calculus.atoms import Expr, by_name, is_continuous, is_defined, variables_in
from lmscli.calculus.expansion import cancels, linear_parts
from lmscli.calculus.regions.branches import Branch
from lmscli.calculus.regions.cells import is_possible
from lmscli.calculus.regions.constraints import Constraint, Region, joined, number_sign, substituted
from lmscli.calculus.regions.points import points_in

_TRIALS, _SAMPLES = 40, 3


class Jump(NamedTuple):
    """The branch at `place` leaves out its boundary `edge`. If not `is_certain`, the two sides may yet meet."""

    place: int
    edge: Constraint
    is_certain: bool


def jumps(branches: list[Branch]) -> Iterator[Jump]:
    """Yield the boundaries at which neighbouring branches differ in value.

    A boundary goes to the side that the model gives it to, and otherwise to the earlier one.
    """
    earlier: dict[Expr, list[tuple[int, Constraint]]] = {}
    for place, (region, value) in enumerate(branches):
        for edge in (part for part in region if is_continuous(part.expr)):
            for other, facing in earlier.get(edge.negated().expr, ()):
                shared = joined(part for part in (*region, *branches[other].region) if part not in (edge, facing))
                if (differs := _differs(value - branches[other].value, edge.expr, shared)) is not False:
                    is_theirs = facing.strict and not edge.strict
                    yield Jump(other if is_theirs else place, facing if is_theirs else edge, bool(differs))
            earlier.setdefault(edge.expr, []).append((place, edge))


def _differs(gap: Expr, boundary: Expr, region: Region) -> bool | None:
    """Whether the gap is other than zero on the boundary. None if that is not known."""
    if not is_possible(region) or cancels(gap):
        return False
    for own in by_name(variables_in(boundary)):
        if not own.is_integer and (line := linear_parts(boundary, own)):
            on_edge = {own: -line[1] / line[0]}
            gap, region = gap.xreplace(on_edge), substituted(region, on_edge)
            points = islice(points_in(region, random.Random(0), _TRIALS, gap.free_symbols), _SAMPLES)
            return is_defined(gap) and any(number_sign(gap.xreplace(point)) for point in points)
    return True if gap.is_number else None
