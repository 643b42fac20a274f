"""The statement of a nonlinear least-squares problem."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from flint import arb

from lmscli.algebra.scalar import ONE, Scalar
from lmscli.commands.shared.curves.curve import Curve
from lmscli.commands.shared.curves.observations import Observations
from lmscli.commands.shared.curves.rows import Rows
from lmscli.commands.shared.fits.analysis import Request
from lmscli.commands.shared.fits.weights import RowWeights
from lmscli.errors import NoAnswer
from lmscli.inputs.terms import Points
from lmscli.syntax.tree import Node, names_in

if TYPE_CHECKING:
    from lmscli.inputs.tables import Table


class CurveProblem(NamedTuple):
    """A formula, the rows that it is fitted to, and what is known of their noise.

    `data` holds the terms that the solver needs, and `rows` the cells that they came from.
    `also` are further terms read with each row. `known_scale` is σ² if the noise has the covariance σ²W⁻¹, and
    `new_weight` is the weight of a further observation, if that is known. `at` holds the curve's inputs at the points
    to predict, and their labels.
    """

    curve: Curve
    data: Observations
    rows: Sequence[Rows]
    columns: "Points | Table"
    response: Node
    also: Sequence[Node]
    start: Mapping[str, Scalar]
    level: Scalar
    request: Request
    weights: RowWeights | None = None
    new_weight: Scalar | None = ONE
    known_scale: Scalar | None = None
    at: tuple[Mapping[Node, np.ndarray], list[str]] | None = None

    @property
    def weight_kind(self) -> str:
        """Whether the rows were given a weight, a variance or a sigma; empty if they are not weighted."""
        return self.weights.kind if self.weights else ""

    @property
    def predictors(self) -> list[str]:
        """The columns that the formula uses."""
        return [name for name in self.columns.names if name in names_in(self.curve.formula)]


def real_balls(values: Sequence[Scalar]) -> list[arb]:
    """Return parameter values as real balls. Raises NoAnswer if one is complex."""
    if not all(value.is_real() for value in values):
        raise NoAnswer("The parameters are real.")
    return [value.ball().real for value in values]
