"""A stationary point of the rss where some functions of θ are zero, as balls that are proved to hold it."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from flint import arb, ctx

from lmscli.algebra.balls import is_zero
from lmscli.algebra.elimination import row_reduce
from lmscli.commands.shared.curves.curve import Curve
from lmscli.commands.shared.curves.expansion import Expansion, Point, expand, midpoints, values_at
from lmscli.commands.shared.curves.observations import Observations
from lmscli.commands.shared.curves.rows import as_array, as_ball_matrix, as_balls
from lmscli.syntax.tree import Node

_STEPS = 40


class Boundary(NamedTuple):
    """The condition h(θ) ≥ 0, or h(θ) = 0, where h is `sign` times a slot of the curve's program.

    It is the `constraint` of that number, or else a corner: a comparison in the row whose inputs are `given`.
    """

    slot: int
    sign: int = 1
    given: Mapping[Node, arb] = {}
    is_equality: bool = False
    constraint: int | None = None

    @property
    def is_corner(self) -> bool:
        """Whether the model takes another branch beyond it."""
        return self.constraint is None and not self.is_equality

    def jet(self, curve: Curve, point: Point, order: int = 1) -> np.ndarray:
        """Return h and its gradient, and with `order` 2 also its second derivatives, row after row."""
        program = curve.program
        slots = [self.slot, *(program.derivative(self.slot, name) for name in curve.parameters)]
        if order == 2:
            slots += [program.derivative(slot, name) for slot in slots[1:] for name in curve.parameters]
        return np.array([self.sign * np.ravel(x)[0] for x in values_at(curve, slots, point, self.given)], object)


class StationaryPoint(NamedTuple):
    """The balls of `point` hold exactly one solution of Lagrange's conditions, −JᵀWr = Σ μ·∇h with each h = 0.

    The functions h are those of the rows with no noise, and then those of the boundaries. `independent` are the places
    among them of the ones whose gradients are independent, which have the `multipliers` μ and the `gradients`.
    `hessian` is that of the Lagrangian, halved.
    """

    point: Point
    expansion: Expansion
    hessian: np.ndarray
    independent: list[int]
    multipliers: np.ndarray
    gradients: np.ndarray


def noise_free_residuals(curve: Curve, data: Observations, point: Point, slots: Sequence[int] = ()) -> np.ndarray:
    """Return a column for each row with no noise: its y − f, and then its value of each slot."""
    assert data.noise_free
    block, mixing = data.noise_free_block, data.noise_free.mixing
    value, *rest = values_at(curve, [curve.value, *slots], point, block.given)
    table = as_balls([block.response - value, *rest], len(block.response))
    return as_array(table * mixing.T.numeric().data if mixing else table)


def _jets(curve: Curve, data: Observations, boundaries: Sequence[Boundary], point: Point) -> np.ndarray:
    """Return a row for each function h: its value, its gradient and its second derivatives."""
    program, size = curve.program, len(point)
    rows = [boundary.jet(curve, point, 2) for boundary in boundaries]
    if data.noise_free:
        second = [program.derivative(slot, name) for slot in curve.derivatives for name in curve.parameters]
        table = noise_free_residuals(curve, data, point, [*curve.derivatives, *second])
        table[0] = -table[0]
        rows = [*table.T, *rows]
    return np.array(rows, object).reshape(len(rows), 1 + size + size * size)


def stationary_point(
    curve: Curve, data: Observations, boundaries: Sequence[Boundary], start: Point, units: np.ndarray
) -> StationaryPoint | None:
    """Solve Lagrange's conditions by Newton's method, and prove the solution by the interval Newton test.

    `units` are the sizes of change that matter in each parameter, and last in the response. Returns None if no solution
    is proved near `start`, or if a function whose gradient depends on the others' is not zero there.
    """
    size, scale, units = len(start), units[-1], units[:-1]
    gradients = _jets(curve, data, boundaries, start)[:, 1 : size + 1] * units
    if not all(entry.is_finite() for entry in gradients.flat):
        return None
    kept = list(row_reduce(as_ball_matrix(gradients.T)).pivots) if len(gradients) else []
    units = midpoints([*units, *(scale * scale / max(abs(midpoints(gradients[place]))) for place in kept)])

    def conditions(unknowns: np.ndarray) -> tuple[np.ndarray, np.ndarray, Expansion]:
        """Return the matrix and the right side of a Newton step in θ and −μ."""
        point, multipliers = list(unknowns[:size]), -unknowns[size:]
        here = expand(curve, data, point, "Meeting the constraints", with_hessian=True)
        jets = _jets(curve, data, boundaries, point)[kept]
        slopes, matrix = jets[:, 1 : size + 1], np.full((len(unknowns), len(unknowns)), arb(0), object)
        matrix[:size, :size] = here.hessian - (jets[:, size + 1 :].T * multipliers).sum(1).reshape(size, size)
        matrix[:size, size:], matrix[size:, :size] = slopes.T, slopes
        return matrix, np.concatenate([here.normal_rhs + (slopes.T * multipliers).sum(1), -jets[:, 0]]), here

    def stepped(matrix: np.ndarray, right: np.ndarray) -> np.ndarray:
        scaled = as_balls(list(matrix * np.outer(units, units)), len(units))
        return as_array(scaled.solve(as_balls(list(right * units), 1), nonstop=True))[:, 0] * units

    centre, radii = midpoints([*start, *[arb(0)] * len(kept)]), units / arb(2) ** (ctx.prec // 2)
    for _ in range(_STEPS):
        matrix, right, _ = conditions(centre)
        step = stepped(matrix, right)
        if not all(move.is_finite() for move in step):
            return None
        if all(4 * abs(step) < radii):
            break
        centre = midpoints(centre + step)
    else:
        return None
    step = stepped(conditions(np.array([*map(arb, centre, radii)], object))[0], right)
    if not all(abs(step) < radii):
        return None
    matrix, _, here = conditions(centre + step)
    point, multipliers = list((centre + step)[:size]), -(centre + step)[size:]
    values = _jets(curve, data, boundaries, point)[:, 0]
    if not all(place in kept or is_zero(value) for place, value in enumerate(values)):
        return None
    return StationaryPoint(point, here, matrix[:size, :size], kept, multipliers, matrix[size:, :size])
