"""The model and the rss around a point, in balls."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from flint import arb, arb_mat

from lmscli.commands.shared.curves.arithmetic import BALLS, TIES
from lmscli.commands.shared.curves.curve import Curve
from lmscli.commands.shared.curves.observations import Block, Observations
from lmscli.commands.shared.curves.rows import as_array, as_balls
from lmscli.syntax.tree import Name, Node

Point = Sequence[arb]


class Expansion(NamedTuple):
    """The rss to second order about a point.

    `gram` is the Gram matrix of [J 1 r y] under W, and `hessian` is half the Hessian of the rss, JᵀWJ − Σ (Wr)ₖ ∇²fₖ.
    A rough one has `second_squares`, the squared norm under W of each second derivative of f.
    Where the point is a box, they hold the values at every point of it.
    """

    gram: np.ndarray
    hessian: np.ndarray
    second_squares: np.ndarray | None = None

    @property
    def normal_matrix(self) -> np.ndarray:
        """JᵀWJ."""
        return self.gram[:-3, :-3]

    @property
    def normal_rhs(self) -> np.ndarray:
        """JᵀWr, which is zero at a stationary point."""
        return self.gram[:-3, -2]

    @property
    def rss(self) -> arb:
        """The weighted sum of the squared residuals."""
        return self.gram[-2, -2]

    @property
    def response_size(self) -> arb:
        """The weighted norm of y, roughly, or 1 if it is zero."""
        return self.gram[-1, -1].mid().sqrt().mid() if self.gram[-1, -1] > 0 else arb(1)

    @property
    def is_finite(self) -> bool:
        """Whether the model and its derivatives have a value in every row."""
        return all(entry.is_finite() for entry in (*self.gram.flat, *self.hessian.flat))


def values_at(
    curve: Curve, slots: Sequence[int], point: Point, given: Mapping[Node, np.ndarray | arb]
) -> list[np.ndarray | arb]:
    """Return the slots' values at a point, in the rows whose inputs are `given`."""
    names: list[Node] = [Name(name) for name in curve.parameters]
    fixed = {}
    if curve.branches_at:
        tests = [slot for slot in curve.program.plan(tuple(slots)) if slot in curve.comparisons]
        settled = {**given, **dict(zip(names, curve.branches_at, strict=True))}
        fixed = dict(zip(tests, curve.program.run(tests, TIES, settled), strict=True))
    return curve.program.run(slots, BALLS, {**given, **dict(zip(names, point, strict=True))}, fixed)


def expand(
    curve: Curve, data: Observations, point: Point, task: str, with_hessian: bool = False, is_rough: bool = False
) -> Expansion:
    """Sum the products over the rows, showing the progress as `task`.

    Second derivatives count as zero unless it is `with_hessian`. If it `is_rough`, about 12 digits are enough.
    """
    size, second = len(point), curve.second_derivatives if with_hessian else {}
    gram, curvature = arb_mat(size + 3, size + 3), arb_mat(len(second), 2)
    for store in data.stores(task):
        rows = None
        if arrays := store.arrays():
            from lmscli.commands.shared.curves.long_tables import array_sums

            if summed := array_sums(curve, arrays, store.height, point, [*second.values()], is_rough):
                gram, curvature, rows = gram + summed[0], curvature + summed[1], summed[2]
        if (rows is None or len(rows)) and len((block := data.block_of(store, rows)).response):
            own = _ball_sums(curve, data, block, point, [*second.values()], with_squares=is_rough)
            gram, curvature = gram + own[0], curvature + own[1]
    sums = as_array(gram)
    hessian, squares = sums[:size, :size].copy(), np.full((size, size), arb(0), object)
    for (row, column), (total, square) in zip(second, as_array(curvature), strict=True):
        hessian[row, column] = hessian[column, row] = hessian[row, column] - total
        squares[row, column] = squares[column, row] = square
    return Expansion(sums, hessian, squares if is_rough else None)


def _ball_sums(
    curve: Curve, data: Observations, block: Block, point: Point, second: list[int], with_squares: bool
) -> tuple[arb_mat, arb_mat]:
    """Return the Gram matrix of [J 1 r y] under W, and the row [sᵀWr, sᵀWs] for each slot s in `second`."""
    size, count = len(point), len(block.response)
    value, *rest = values_at(curve, [curve.value, *curve.derivatives, *second], point, block.given)
    table, seconds = as_balls([*rest[:size], arb(1), block.response - value, block.response], count), rest[size:]
    weighted = data.weighted(table, block).transpose()
    products = as_balls(seconds, count) * arb_mat(count, 1, [weighted[k, size + 1] for k in range(count)])
    squares = [np.sum(each * each * block.weights) if with_squares else 0 for each in seconds]
    return table * weighted, arb_mat(2, len(second), [*products.entries(), *squares]).transpose()


def midpoints(balls: Iterable[arb]) -> np.ndarray:
    """Return the midpoint of each ball, as an exact ball."""
    return np.array([ball.mid() for ball in balls], object)


def is_definite(matrix: np.ndarray) -> bool:
    """Return whether every symmetric matrix within these balls is certainly positive definite."""
    while len(matrix):
        if not matrix[0, 0] > 0:
            return False
        matrix = matrix[1:, 1:] - np.outer(matrix[1:, 0] / matrix[0, 0], matrix[0, 1:])
    return True


def column_lengths(matrix: np.ndarray) -> np.ndarray:
    """Return roughly the lengths of the columns whose Gram matrix this is, with 1 for a column of zeros."""
    return np.array([entry.mid().sqrt().mid() if entry > 0 else arb(1) for entry in matrix.diagonal()], object)


def solve_definite(matrix: np.ndarray, right: np.ndarray) -> np.ndarray | None:
    """Return balls that hold the solution for every matrix within this one; None unless all are positive definite."""
    lengths = column_lengths(matrix)
    scaled = matrix / np.outer(lengths, lengths)
    if not is_definite(scaled):
        return None
    columns = right.reshape(len(right), -1) / lengths[:, None]
    found = as_balls(list(scaled), len(right)).solve(as_balls(list(columns), columns.shape[1]), nonstop=True)
    result = (as_array(found) / lengths[:, None]).reshape(right.shape)
    return result if all(entry.is_finite() for entry in result.flat) else None
