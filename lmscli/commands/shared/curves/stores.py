"""The terms of a fit in some of its rows, in each arithmetic that the solver uses.

A store has a row for each input of the curve, then the response and the weight, and a column for each row of data.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple, Protocol

import numpy as np
from flint import arb, arb_mat

from lmscli.algebra.scalar import scalar
from lmscli.commands.shared.curves.curve import Curve
from lmscli.commands.shared.curves.rows import Rows, as_array, as_balls
from lmscli.commands.shared.fits.weights import RowWeights
from lmscli.errors import LimitError
from lmscli.syntax.tree import Node

if TYPE_CHECKING:
    from lmscli.algebra.ball_arrays import BallArray


class Store(Protocol):
    """The terms of a fit in `height` rows."""

    @property
    def height(self) -> int:
        """The number of rows of data."""

    def balls(self, rows: np.ndarray | None = None) -> np.ndarray:
        """Return the terms in FLINT's balls, in all the rows or in those at these indices."""

    def floats(self) -> np.ndarray:
        """Return the terms in floats. Raises LimitError for a value past their range."""

    def arrays(self) -> "Sequence[BallArray] | None":
        """Return the terms in double-double balls, with the root of the weight last; or None if those cannot serve."""


class BallStore(NamedTuple):
    """A store that holds its terms as balls."""

    matrix: arb_mat

    @staticmethod
    def of(table: Sequence[np.ndarray]) -> "BallStore":
        """Return the store of these arrays of balls, one for each term."""
        return BallStore(as_balls(table, len(table[0])))

    @property
    def height(self) -> int:
        """The number of rows of data."""
        return int(self.matrix.ncols())

    def balls(self, rows: np.ndarray | None = None) -> np.ndarray:
        """Return the terms in all the rows, or in those at these indices."""
        return as_array(self.matrix) if rows is None else as_array(self.matrix)[:, rows]

    def floats(self) -> np.ndarray:
        """Return the terms in floats. Raises LimitError for a value past their range."""
        table = self.balls()
        values = table.astype(float)
        if beyond := [x for x in table[np.isinf(values) | (values == 0)] if x.is_finite() and not x.contains(0)]:
            size = f"about 1e{float(scalar(abs(beyond[0]).log() / arb(10).log())):+.0f}"
            raise LimitError(
                f"A value of {size} is past the limits of a nonlinear fit, 1e-308 to 1e+308.", "Change its units."
            )
        return values

    def arrays(self) -> None:
        """Return None, for so few rows are quicker in FLINT."""


class Terms(NamedTuple):
    """What a fit needs of each row: the inputs of the `curve`, the `response`, and `weights` if a term gives them."""

    curve: Curve
    response: Node
    weights: RowWeights | None = None

    def in_balls(self, rows: Rows) -> list[np.ndarray]:
        """Return each term in these rows. Raises InputError where one has no value, or a weight is negative."""
        columns, weights = rows.columns(), np.full(rows.height, arb(1), object)
        if self.weights and self.weights.term:
            weights = rows.term(self.weights.term, columns)
            for row in np.flatnonzero(weights < 0)[:1]:
                raise self.weights.given.error(f"{self.weights.given.origin} is negative at {rows.place(row)}.")
            if self.weights.kind != "weight":
                variances = weights * weights if self.weights.kind == "sigma" else weights
                weights = np.array([x if x.is_zero() else 1 / x for x in variances], object)
        return [*inputs_in(self.curve, rows).values(), rows.term(self.response, columns), weights]


def inputs_in(curve: Curve, rows: Rows) -> dict[Node, np.ndarray]:
    """Return the curve's inputs in these rows. Raises InputError where one that is needed has no value."""
    columns = rows.columns()
    is_singular = np.any([rows.term(row.condition, columns) == 1 for row in curve.singular], axis=0)
    return {node: rows.term(node, columns, node in curve.optional or is_singular) for node in curve.inputs}
