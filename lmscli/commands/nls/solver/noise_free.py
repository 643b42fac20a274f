"""Rows with no noise, which the curve must meet: from a minimum that nearly does, to balls that hold one that does."""

from collections.abc import Sequence

import numpy as np
from flint import arb, ctx

from lmscli.algebra.balls import is_zero
from lmscli.algebra.elimination import row_reduce
from lmscli.commands.nls.solver.curve import Curve
from lmscli.commands.nls.solver.expansion import (
    Expansion,
    Point,
    column_lengths,
    expand,
    is_definite,
    midpoints,
    values_at,
)
from lmscli.commands.nls.solver.newton import Minimum
from lmscli.commands.nls.solver.observations import Observations, as_array, as_ball_matrix, as_balls

_STEPS = 40


def noise_free_residuals(curve: Curve, data: Observations, point: Point, slots: Sequence[int] = ()) -> np.ndarray:
    """A column for each constraint: its y − f, and then its value of each slot."""
    assert data.noise_free
    block, mixing = data.noise_free_block, data.noise_free.mixing
    value, *rest = values_at(curve, [curve.value, *slots], point, block.given)
    table = as_balls([block.response - value, *rest], len(block.response))
    return as_array(table * mixing.T.numeric().data if mixing else table)


def constrained(near: Minimum, data: Observations) -> Minimum | None:
    """Newton's method on Lagrange's conditions, then the interval Newton test, as in `polish`.

    None if it reaches no strict minimum that meets every constraint. Those with dependent gradients are only tested.
    """
    curve, size, scale = near.curve, len(near.point), near.expansion.response_size
    units = scale / column_lengths(near.expansion.normal_matrix)
    gradients = noise_free_residuals(curve, data, near.point, curve.derivatives)[1:] * units[:, None]
    if not all(entry.is_finite() for entry in gradients.flat):
        return None
    kept = list(row_reduce(as_ball_matrix(gradients)).pivots)
    units = midpoints([*units, *(scale * scale / max(abs(midpoints(gradients[:, place]))) for place in kept)])

    def conditions(unknowns: np.ndarray) -> tuple[np.ndarray, np.ndarray, Expansion]:
        """The matrix and the right side of a Newton step in θ and the multipliers."""
        point, multipliers = list(unknowns[:size]), unknowns[size:]
        here = expand(curve, data, point, "Meeting the rows with no noise", with_hessian=True)
        table = noise_free_residuals(curve, data, point, [*curve.derivatives, *curve.second_derivatives.values()])[
            :, kept
        ]
        slopes, matrix = table[1 : size + 1], np.full((len(unknowns), len(unknowns)), arb(0), object)
        matrix[:size, :size], matrix[:size, size:], matrix[size:, :size] = here.hessian, slopes, slopes.T
        for (row, column), bend in zip(curve.second_derivatives, (table[size + 1 :] * multipliers).sum(1), strict=True):
            matrix[row, column] = matrix[column, row] = matrix[row, column] + bend
        return matrix, np.concatenate([here.normal_rhs - (slopes * multipliers).sum(1), table[0]]), here

    def stepped(matrix: np.ndarray, right: np.ndarray) -> np.ndarray:
        scaled = as_balls(list(matrix * np.outer(units, units)), len(units))
        return as_array(scaled.solve(as_balls(list(right * units), 1), nonstop=True))[:, 0] * units

    centre, radii = midpoints([*near.point, *[arb(0)] * len(kept)]), units / arb(2) ** (ctx.prec // 2)
    for _ in range(_STEPS):
        step = stepped(*conditions(centre)[:2])
        if all(4 * abs(step) < radii) or not all(move.is_finite() for move in step):
            break
        centre = midpoints(centre + step)
    step = stepped(conditions(np.array([*map(arb, centre, radii)], object))[0], conditions(centre)[1])
    if not all(abs(step) < radii):
        return None
    matrix, _, here = conditions(centre + step)
    point, gradients = list((centre + step)[:size]), matrix[size:, :size]
    found = Minimum(curve, point, here, as_ball_matrix(gradients) if kept else None)
    is_strict = all(is_definite(found.along_free(each)) for each in (matrix[:size, :size], here.normal_matrix))
    return found if is_strict and all(map(is_zero, noise_free_residuals(curve, data, point)[0])) else None
