"""Nonnegative least squares on a Gram matrix, and the test of feasibility that rests on it."""

from collections.abc import Hashable, Sequence
from functools import reduce
from typing import NamedTuple

from flint import arb

from lmscli.algebra.elimination import row_reduce, solve
from lmscli.algebra.matrix import Matrix
from lmscli.algebra.scalar import NONZERO, ZERO, Scalar
from lmscli.algebra.scope import current
from lmscli.errors import NotDetermined, NotFound


class DependsOnSymbol(NotDetermined):
    """A choice of the search turns on the value of a symbol."""


def sign_of(value: Scalar) -> int:
    """Return −1, 0 or 1. Raises DependsOnSymbol if the value can have either sign.

    A symbolic value that can only touch zero is assumed not to, which becomes a condition.
    """
    signs = value.signs()
    if {-1, 1} <= signs:
        raise DependsOnSymbol(
            f"Which inequalities are active depends on {', '.join(sorted(value.symbols))}.",
            "Give each symbol a value with --set, or narrow it with --assume.",
        )
    if len(signs) > 1:
        value.assume(NONZERO)
    return sum(signs)


def signs_of(column: Matrix) -> list[int]:
    """Return the sign of each entry of a column."""
    return [sign_of(entry) for entry in column.entries()]


def least(values: Sequence[Scalar]) -> Scalar:
    """Return the least of some real values. Raises DependsOnSymbol if their order is open."""
    return reduce(lambda best, value: value if sign_of(value - best) < 0 else best, values)


class Visits:
    """The sets of constraints that a search has met. Only one on balls that are too wide can meet a set twice."""

    def __init__(self) -> None:
        self._seen: set[Hashable] = set()

    def add(self, state: Hashable) -> None:
        """Record a state. Raises NotFound, and asks for more precision, if it was met before."""
        if state in self._seen:
            current().ask_for_precision()
            raise NotFound("The inequalities are too ill-conditioned for the precision of their data.")
        self._seen.add(state)


def nonnegative_solution(gram: Matrix, right: Matrix) -> Matrix:
    """An x ≥ 0 that minimises ‖Bx − y‖², given gram = BᵀB and right = Bᵀy, for a real B of any rank.

    This is the method of Lawson and Hanson. The columns in use stay independent, and each round lowers the objective,
    so no set of them recurs.
    """
    size, visits = gram.height, Visits()

    def best_with(used: list[int]) -> list[Scalar]:
        values = dict(zip(used, solve(gram.take(used, used), right.take(used)).entries(), strict=True))
        return [values.get(place, ZERO) for place in range(size)]

    # Starting from all the columns that will serve at once usually leaves nothing to do.
    used = row_reduce(gram).pivots if size else []
    while True:
        point = best_with(used)
        if used == (positive := [place for place in used if sign_of(point[place]) > 0]):
            break
        used = positive
    while True:
        visits.add(frozenset(used))
        pulls = (right - gram @ Matrix.column(point)).entries()
        wanted = [place for place in range(size) if place not in used and sign_of(pulls[place]) > 0]
        if not wanted:
            return Matrix.column(point)
        used.append(max(wanted, key=lambda place: _gain(pulls[place], gram[place, place])))
        while True:
            target = best_with(used)
            blocking = [place for place in used if sign_of(target[place]) <= 0]
            if not blocking:
                break
            shares = {place: point[place] / (point[place] - target[place]) for place in blocking}
            share = least(list(shares.values()))
            point = [old + (new - old) * share for old, new in zip(point, target, strict=True)]
            used = [
                place
                for place in used
                if shares.get(place) is not share and (place not in shares or sign_of(point[place]) > 0)
            ]
        point = target


def _gain(pull: Scalar, square: Scalar) -> arb:
    """Return what one column alone would take off the objective. It only guides the search."""
    return arb(0) if pull.symbols or square.symbols else (pull.ball().real ** 2 / square.ball().real).mid()


class Feasibility(NamedTuple):
    """A `point` that meets every inequality, or else the rows that are in `conflict`."""

    point: Matrix | None
    conflict: list[int]


def feasibility(left: Matrix, right: Matrix) -> Feasibility:
    """Find an x with left·x ≥ right, or the rows that rule one out.

    By Farkas's lemma there is no x just when some u ≥ 0 has leftᵀu = 0 and rightᵀu = 1.
    """
    weights = nonnegative_solution(left @ left.T + right @ right.T, right)
    shortfall = 1 - (right.T @ weights)[0, 0]
    if sign_of(shortfall):
        return Feasibility(left.T @ weights * (1 / shortfall), [])
    return Feasibility(None, [place for place, sign in enumerate(signs_of(weights)) if sign])
