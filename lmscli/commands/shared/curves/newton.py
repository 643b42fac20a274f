"""From a point near a minimum to balls that are proved to hold it."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from flint import arb, ctx

from lmscli.algebra.elimination import row_reduce
from lmscli.algebra.matrix import Matrix
from lmscli.algebra.scalar import Scalar
from lmscli.commands.shared.curves.arithmetic import FLOATS
from lmscli.commands.shared.curves.curve import Curve
from lmscli.commands.shared.curves.descent import MIDDLE_ROWS
from lmscli.commands.shared.curves.expansion import (
    Expansion,
    Point,
    column_lengths,
    expand,
    is_definite,
    midpoints,
    solve_definite,
)
from lmscli.commands.shared.curves.observations import Observations
from lmscli.commands.shared.curves.rows import as_array
from lmscli.syntax.tree import Name

_SPARE_BITS = 40
_SAFE_STEP = 2.0**-36  # of the response: a shorter Newton step is taken on trust
_PATIENCE_SIZE = 300_000  # rows × parameters², over the steps that gain little
_HALVINGS = 6


class Minimum(NamedTuple):
    """The balls of `point` hold exactly one strict local minimum, and `expansion` is over them.

    The rows of `gradients` are independent, and belong to what holds θ: the rows with no noise, the `active`
    constraints, and the places of jumps. There is one of the `multipliers` for each constraint. The rows of `corners`
    are the normals of the corners that θ lies on. `jump_intervals` has the ends between which each jump can move, by
    the place of its parameter.
    """

    curve: Curve
    point: Point
    expansion: Expansion
    gradients: Matrix | None = None
    active: Sequence[int] = ()
    multipliers: Sequence[Scalar] = ()
    corners: Matrix | None = None
    jump_intervals: Mapping[int, tuple[Scalar, Scalar]] = {}

    @property
    def free(self) -> np.ndarray:
        """The columns along which the constraints let θ move."""
        basis = row_reduce(self.gradients).null_space() if self.gradients else Matrix.identity(len(self.point))
        return as_array(basis.numeric().data)

    @property
    def tangent(self) -> np.ndarray:
        """The columns along which θ can move and also stay on its corners."""
        if not self.corners:
            return self.free
        held = self.corners.above(self.gradients) if self.gradients else self.corners
        return as_array(row_reduce(held).null_space().numeric().data)

    def along_free(self, matrix: np.ndarray) -> np.ndarray:
        """Return a quadratic form restricted to the directions in which θ can move."""
        return self.free.T @ matrix @ self.free if self.gradients else matrix


class Unconverged(NamedTuple):
    """The lowest `point` of a refinement that proved no minimum, and its `start`.

    If it `misses`, it failed only at the rows with no noise. If it `has_open_jump`, a jump has no bounded place.
    """

    point: Point
    expansion: Expansion
    start: Point
    misses: bool = False
    has_open_jump: bool = False


def refine(curve: Curve, data: Observations, start: Point) -> Minimum | Unconverged:
    """Find and prove a minimum by Newton's method, with no constraints. A linear parameter may start as NaN.

    The proof is the interval Newton test: if the Hessian is positive definite all over a box around θ, and θ + H⁻¹JᵀWr
    lies inside the box for each such H, then those points hold the box's one stationary point.
    """
    point = np.array(start, object)
    if not all(value.is_finite() for value in point):
        point = with_best_linear(curve, data, point)[0]
    if data.is_long and (minimum := _in_two_passes(curve, data, point)):
        return minimum
    start, goal = list(point), arb(2) ** (_SPARE_BITS - ctx.prec)
    patience, last, best = min(25, 3 + _PATIENCE_SIZE // (data.rows * len(point) ** 2)), arb("inf"), None
    while True:
        here = expand(curve, data, list(point), "Refining the fit", with_hessian=True)
        if best is None or here.rss.upper() < best.expansion.rss.upper():
            best = Unconverged(list(point), here, start)
        newton = solve_definite(here.hessian, here.normal_rhs) if here.is_finite else None
        step = solve_definite(here.normal_matrix, here.normal_rhs) if newton is None and here.is_finite else newton
        if step is None:
            return best
        units = here.response_size / column_lengths(here.normal_matrix)
        size, noise = _largest(midpoints(step) / units), _largest(_radii(step) / units)
        is_last = size <= 4 * noise
        if newton is not None and (is_last or size * size < goal):
            box = _enclosure(curve, data, point, here, (4 * (size + noise) + goal * goal) * units)
            if box is not None and (is_last or _largest(_radii(box) / units) < goal):
                return Minimum(curve, list(box), expand(curve, data, list(box), "Finding the error bars"))
        patience -= not size < last / 16
        if is_last or patience < 0:
            return best
        moved = midpoints(point + step) if size < _SAFE_STEP else _downhill(curve, data, point, midpoints(step), here)
        if moved is None:
            return best
        point, last = moved, size


def _in_two_passes(curve: Curve, data: Observations, start: np.ndarray) -> Minimum | None:
    """Prove a minimum that floats have all but reached, reading the rows only twice; or return None.

    A rough pass bounds the Hessian over a box, and its midpoints give one Newton step. A precise pass at the new point
    then gives the interval Newton test. The sums at the minimum differ from those at that point by no more than the
    distance between them, times the norms of the next derivatives over the box.
    """
    rows, values = (
        data.sample.thinned(MIDDLE_ROWS),
        dict(zip(map(Name, curve.parameters), start.astype(float), strict=True)),
    )
    size = np.linalg.norm(rows.whitened(rows.response if rows.response.any() else rows.response + 1))
    slopes = curve.program.run(curve.derivatives, FLOATS, rows.given | values)
    radii = np.array([_SAFE_STEP * size / np.linalg.norm(rows.whitened(x)) for x in slopes])
    if not np.isfinite(radii).all():
        return None
    box = expand(curve, data, [*map(arb, start, radii)], "Proving the minimum", with_hessian=True, is_rough=True)
    count, middle = len(start), midpoints(box.hessian.flat).reshape(box.hessian.shape)
    if not box.is_finite or (step := solve_definite(middle, midpoints(box.normal_rhs))) is None:
        return None
    centre = midpoints(start + step)
    here = expand(curve, data, list(centre), "Finding the error bars")
    step = solve_definite(box.hessian, here.normal_rhs) if here.is_finite else None
    if step is None or not all(abs(centre - start) + abs(step) < radii):
        return None
    assert box.second_squares is not None
    distances, norms = abs(step), _upper_roots(box.gram.diagonal())
    moves = np.array([*(_upper_roots(row) @ distances for row in box.second_squares), 0, norms[:count] @ distances, 0])
    bounds = np.outer(moves, norms) + np.outer(norms, moves)
    return Minimum(curve, list(centre + step), Expansion(here.gram + bounds * arb(0, 1), box.hessian))


def _upper_roots(squares: np.ndarray) -> np.ndarray:
    return np.array([square.abs_upper().sqrt() for square in squares], object)


def _enclosure(
    curve: Curve, data: Observations, centre: np.ndarray, here: Expansion, radii: np.ndarray
) -> np.ndarray | None:
    box = [arb(middle, radius.abs_upper()) for middle, radius in zip(centre, radii, strict=True)]
    around = expand(curve, data, box, "Proving the minimum", with_hessian=True)
    step = solve_definite(around.hessian, here.normal_rhs) if around.is_finite else None
    if step is None or not all(abs(move) < radius for move, radius in zip(step, radii, strict=True)):
        return None
    return centre + step


def _downhill(
    curve: Curve, data: Observations, point: np.ndarray, step: np.ndarray, here: Expansion
) -> np.ndarray | None:
    for halvings in range(_HALVINGS):
        moved, rss = with_best_linear(curve, data, midpoints(point + step / 4**halvings))
        if rss.is_finite() and not rss > here.rss:
            return moved
    return None


def with_best_linear(curve: Curve, data: Observations, point: np.ndarray) -> tuple[np.ndarray, arb]:
    """Return the point with its linear parameters solved for, and its rss. That keeps a step in a bent valley."""
    places = [curve.parameters.index(name) for name in curve.linear]
    point = point.copy()
    point[places] = arb(0)
    there = expand(curve, data, list(point), "Refining the fit")
    kept = places if is_definite(there.gram[np.ix_(places, places)]) else []
    for place in places[len(kept) :]:
        kept = [*kept, place] if is_definite(there.gram[np.ix_([*kept, place], [*kept, place])]) else kept
    values = solve_definite(there.gram[np.ix_(kept, kept)], there.normal_rhs[kept]) if kept else None
    if values is None:
        return point, there.rss
    point[kept] = midpoints(values)
    return point, there.rss - values @ there.normal_rhs[kept]


def _radii(balls: np.ndarray) -> np.ndarray:
    return np.array([ball.rad() for ball in balls], object)


def _largest(balls: np.ndarray) -> arb:
    return max(abs(ball).mid() for ball in balls)
