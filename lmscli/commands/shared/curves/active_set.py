"""A minimum on the boundary of a smooth piece of the problem: at an active constraint, or at a corner of the model.

Each comparison in the formula, such as x < c, divides the parameters' space in two for each row, and the rss is smooth
on every piece. So a corner is one more inequality that bounds the piece in hand, and one active-set method finds both.
A point on a corner is a minimum if it is one on each of the pieces that meet there.
"""

from collections.abc import Iterator, Sequence
from itertools import combinations, product

import numpy as np
from flint import arb

from lmscli.algebra.balls import exact_value, is_zero
from lmscli.algebra.elimination import row_reduce
from lmscli.algebra.matrix import Matrix
from lmscli.algebra.scalar import ZERO, scalar
from lmscli.commands.shared.curves.curve import Curve
from lmscli.commands.shared.curves.expansion import (
    Expansion,
    Point,
    column_lengths,
    expand,
    is_definite,
    midpoints,
    solve_definite,
    values_at,
)
from lmscli.commands.shared.curves.lagrange import Boundary, StationaryPoint, stationary_point
from lmscli.commands.shared.curves.newton import Minimum
from lmscli.commands.shared.curves.observations import Observations
from lmscli.commands.shared.curves.rows import as_array, as_ball_matrix
from lmscli.syntax.tree import Name

_ROUNDS = 30
_MOST_CORNERS = 6  # that meet at one point; each doubles the pieces
# These distances are in units of the change in θ that would move the curve by the size of the response.
_NEAR = 1e-7
_BESIDE = arb(2) ** -70
_TIE = arb(2) ** -100


def boundary_minimum(curve: Curve, data: Observations, start: Point) -> Minimum | None:
    """Return a strict local minimum near `start`, under the constraints and the rows with no noise; or else None.

    It may lie on a corner of the model. A parameter that only places a jump keeps its starting value.
    """
    here = expand(curve.with_branches_at(start), data.softened, start, "Refining the fit")
    return _ActiveSet(curve, data, start, here).minimum() if here.is_finite else None


class _ActiveSet:
    """The `point` reached, and the `working` set of boundaries that are held as equalities there.

    Once it `keeps_to_piece`, each row keeps the branch that it has at the point until a corner is crossed on purpose.
    """

    def __init__(self, curve: Curve, data: Observations, start: Point, here: Expansion) -> None:
        self.curve, self.data, self.point, program = curve, data, midpoints(start), curve.program
        self.units = midpoints(here.response_size / column_lengths(here.normal_matrix))
        for place in map(curve.parameters.index, curve.jumps):
            # The curve does not move with a jump's place, so only its own size gives that a unit.
            self.units[place] = self.units[place] if self.point[place].is_zero() else abs(self.point[place])
        self.scale, self.keeps_to_piece = here.response_size, False
        # Newton's method may climb to another valley. Only the rows with no noise can justify a higher rss.
        self.ceiling = arb("inf") if data.noise_free else here.rss * (1 + _NEAR) + (self.scale * _NEAR) ** 2
        self.constraints = [
            Boundary(slot, is_equality=each.is_equality, constraint=number)
            for number, (slot, each) in enumerate(zip(curve.slacks, curve.constraints, strict=True))
        ]
        values = dict(zip(curve.parameters, self.point, strict=True))
        held = [program.sum(program.slot(Name(x)), program.number(-exact_value(values[x]))) for x in curve.jumps]
        self.working = [Boundary(slot, is_equality=True) for slot in held]
        self.working += [each for each in self.constraints if each.is_equality]
        self.working += [each for each in self.constraints if not each.is_equality and self._distance(each) < _NEAR]

    def minimum(self) -> Minimum | None:
        for _ in range(_ROUNDS + 2 * len(self.constraints)):
            piece = self._piece(self.working)
            found = self._stationary(piece, self.working)
            if found is None or (found.expansion.rss > self.ceiling and not self.keeps_to_piece):
                if not self._add_nearest_corner():
                    return None
            elif not (self._add_blocking(piece, found.point) or self._release(found)):
                neighbours = self._neighbours(found)
                if neighbours is not None:
                    return None if found.expansion.rss > self.ceiling else self._proved(piece, found, neighbours)
        return None

    def _gradient(self, boundary: Boundary) -> np.ndarray:
        return boundary.jet(self.curve.with_branches_at(list(self.point)), list(self.point))[1:] * self.units

    def _distance(self, boundary: Boundary) -> float:
        value = boundary.jet(self.curve.with_branches_at(list(self.point)), list(self.point))[0]
        return float(value / max(abs(midpoints(self._gradient(boundary)))))

    def _are_parallel(self, first: Boundary, second: Boundary) -> bool:
        a, b = self._gradient(first), self._gradient(second)
        return all((a[j] * b[k] - a[k] * b[j]).contains(0) for j, k in combinations(range(len(a)), 2))

    def _stationary(self, piece: Curve, working: Sequence[Boundary]) -> StationaryPoint | None:
        return stationary_point(piece, self.data, working, list(self.point), np.append(self.units, self.scale))

    def _piece(self, working: Sequence[Boundary]) -> Curve:
        """Return the smooth model on the side of each boundary where it holds."""
        return self.curve.with_branches_at(self._beside(working)) if self.keeps_to_piece else self.curve

    def _beside(self, working: Sequence[Boundary]) -> Point:
        """Return the nearest point that meets the equalities, and only just meets the inequalities."""
        point = self.point
        for _ in range(5 if working else 0):
            curve = self.curve.with_branches_at(list(point))
            jets = np.array([each.jet(curve, list(point)) for each in working]) * np.append(arb(1), self.units)
            jets = np.array([midpoints(jet / max(abs(midpoints(jet[1:])))) for jet in jets])
            gaps = np.array([arb(0) if each.is_equality else _BESIDE for each in working]) - jets[:, 0]
            # The slight ridge allows dependent boundaries.
            gram = jets[:, 1:] @ jets[:, 1:].T + np.eye(len(jets), dtype=int) * _BESIDE
            if (shares := solve_definite(gram, gaps)) is not None:
                point = midpoints(point + shares @ jets[:, 1:] * self.units)
        return [arb(value, (unit * _TIE).abs_upper()) for value, unit in zip(point, self.units, strict=True)]

    def _corners(self, piece: Curve, start: Point, end: Point) -> Iterator[tuple[Boundary, arb]]:
        """Yield each corner that may be met from `start` to `end`, facing the start, with its value at the end."""
        for store in self.data.softened.stores("Looking for corners"):
            rows = None
            if arrays := store.arrays():
                from lmscli.commands.shared.curves.long_tables import rows_near_corners

                if not len(rows := rows_near_corners(piece, arrays, store.height, start, end)):
                    continue
            block = self.data.softened.block_of(store, rows)
            before, after = (values_at(piece, piece.gaps, point, block.given) for point in (start, end))
            for slot, *values in zip(piece.gaps, before, after, strict=True):
                for row, (first, last) in enumerate(zip(*np.atleast_1d(*values), strict=True)):
                    sign = 1 if first > 0 else -1
                    if last.is_finite() and not sign * last > 0 and not (first.is_zero() and last.is_zero()):
                        given = {node: column[row] for node, column in block.given.items()}
                        yield Boundary(slot, sign, given), sign * last

    def _add_nearest_corner(self) -> bool:
        """Hold the nearest corner that is not yet held, for the rss may have no stationary point beside it."""
        if not self.curve.gaps or sum(each.is_corner for each in self.working) >= _MOST_CORNERS:
            return False
        is_first, self.keeps_to_piece = not self.keeps_to_piece, True
        start = self._beside(self.working)
        for reach in (_NEAR,) if is_first else (_NEAR, 1e-5, 1e-3, 1e-1):
            box = [arb(x.mid(), (unit * reach).abs_upper()) for x, unit in zip(start, self.units, strict=True)]
            for place in map(self.curve.parameters.index, self.curve.jumps):
                box[place] = start[place]
            near = [corner for corner, _ in self._corners(self.curve.with_branches_at(start), start, box)]
            for corner in sorted(near, key=self._distance):
                if not any(self._are_parallel(corner, each) for each in self.working):
                    self.working.append(corner)
                    return True
        return is_first

    def _add_blocking(self, piece: Curve, end: Point) -> bool:
        """Move towards `end` as far as the first boundary in the way, and hold that. Return whether there was one."""
        start = list(piece.branches_at or self.point)
        met = [(each, each.jet(piece, end)[0]) for each in self.constraints if each not in self.working]
        met += self._corners(piece, start, end) if self.keeps_to_piece else ()
        blocking = []
        for boundary, last in met:
            is_held = last.contains(0) and any(self._are_parallel(boundary, each) for each in self.working)
            if not (last > 0 or (is_held and boundary.is_corner)):
                first = boundary.jet(piece, start)[0].mid()
                blocking.append((min((first / (first - last.mid())).mid(), arb(1)) if first > 0 else arb(0), boundary))
        if not blocking:
            self.point = midpoints(end)
            return False
        share, boundary = min(blocking, key=lambda pair: pair[0])
        self.point = midpoints(self.point + share * (np.array(end) - self.point))
        self.working = [x for x in self.working if not (x.is_corner and self._are_parallel(x, boundary))] + [boundary]
        return True

    def _inequalities(self, found: StationaryPoint, working: Sequence[Boundary]) -> dict[int, Boundary]:
        """Return the independent inequalities, by their places among the multipliers."""
        first = self.data.noise_free.size if self.data.noise_free else 0
        held = {own: working[place - first] for own, place in enumerate(found.independent) if place >= first}
        return {own: boundary for own, boundary in held.items() if not boundary.is_equality}

    def _release(self, found: StationaryPoint) -> bool:
        """Let go of an inequality with a negative multiplier, and return whether there was one."""
        held = self._inequalities(found, self.working)
        for own in sorted(held, key=lambda own: found.multipliers[own].mid()):
            if found.multipliers[own] < 0:
                self.point = midpoints(self._beside(self.working))
                self.working = [each for each in self.working if each is not held[own]]
                return True
        return False

    def _neighbours(self, found: StationaryPoint) -> list[tuple[StationaryPoint | None, list[Boundary]]] | None:
        """Return the same point on each other piece that meets here, less those on which the rss jumps up.

        If the rss falls on one of them, move to that piece and return None.
        """
        corners = [place for place, each in enumerate(self.working) if each.is_corner]
        neighbours = []
        for signs in list(product((1, -1), repeat=len(corners)))[1:]:
            flips = dict(zip(corners, signs, strict=True))
            working = [x._replace(sign=x.sign * flips[k]) if k in flips else x for k, x in enumerate(self.working)]
            piece = self._piece(working)
            rss = expand(piece, self.data, found.point, "Looking across a corner").rss
            if rss > found.expansion.rss:
                continue
            other = None if rss < found.expansion.rss else self._stationary(piece, working)
            pulls = [other.multipliers[own] for own in self._inequalities(other, working)] if other else []
            if rss < found.expansion.rss or any(multiplier < 0 for multiplier in pulls):
                self.working = working
                return None
            neighbours.append((other, working))
        return neighbours

    def _is_strict(self, found: StationaryPoint, working: Sequence[Boundary]) -> bool:
        """Apply the second-order test, along all that the boundaries with nonzero multipliers leave free."""
        held = self._inequalities(found, working)
        if sum(each.is_corner for each in held.values()) < sum(each.is_corner for each in working):
            return False
        binding = [own for own, value in enumerate(found.multipliers) if own not in held or not is_zero(value)]
        if not binding:
            return is_definite(found.hessian)
        free = as_array(row_reduce(as_ball_matrix(found.gradients[binding])).null_space().numeric().data)
        return is_definite(free.T @ found.hessian @ free)

    def _proved(
        self, piece: Curve, found: StationaryPoint, neighbours: list[tuple[StationaryPoint | None, list[Boundary]]]
    ) -> Minimum | None:
        point = found.point
        for other, working in [(found, self.working), *neighbours]:
            if not (other and all(map(arb.overlaps, other.point, found.point)) and self._is_strict(other, working)):
                return None
            point = list(map(arb.union, point, other.point))
        corners = [own for own, each in self._inequalities(found, self.working).items() if each.is_corner]
        gradients = self._constraint_gradients(found)
        multipliers = [ZERO] * len(self.constraints)
        first = self.data.noise_free.size if self.data.noise_free else 0
        for place, value in zip(found.independent, found.multipliers, strict=True):
            if place >= first and (number := self.working[place - first].constraint) is not None:
                multipliers[number] = scalar(value)
        active = sorted(each.constraint for each in self.working if each.constraint is not None)
        normals = as_ball_matrix(found.gradients[corners]) if corners else None
        minimum = Minimum(piece, point, found.expansion, gradients, active, multipliers, normals)
        if self.keeps_to_piece:
            # On the corner itself the formula says which branch holds. If that is a higher one, the rss has no minimum.
            curve = self.curve.with_branches_at(point)
            here = expand(curve, self.data, point, "Finding the error bars")
            if not (here.rss.is_finite() and here.rss.overlaps(found.expansion.rss)):
                return None
            if corners and is_definite(minimum.along_free(here.normal_matrix)):
                return minimum._replace(curve=curve, expansion=here)
        return minimum if is_definite(minimum.along_free(found.expansion.normal_matrix)) else None

    def _constraint_gradients(self, found: StationaryPoint) -> Matrix | None:
        """Return the gradients of all that is held but the corners. Those of linear constraints are exact."""
        first, rows = self.data.noise_free.size if self.data.noise_free else 0, []
        for place, gradient in zip(found.independent, found.gradients, strict=True):
            boundary = self.working[place - first] if place >= first else None
            if boundary and boundary.constraint is not None:
                rows.append(self.curve.constraints[boundary.constraint].row)
            elif not (boundary and boundary.is_corner):
                rows.append([scalar(exact_value(x)) if boundary else scalar(x) for x in gradient])
        return Matrix.of(rows) if rows else None
