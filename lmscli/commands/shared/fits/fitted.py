"""What the analysis of a fit needs to know of it, in a form that a linear and a nonlinear fit can both supply."""

from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple, Protocol

from lmscli.algebra.matrix import Matrix
from lmscli.algebra.scalar import ONE, ZERO, Scalar
from lmscli.inputs.terms import Points
from lmscli.solver.inference import Inference
from lmscli.syntax.tree import Node, names_in

if TYPE_CHECKING:
    from lmscli.commands.shared.fits.weights import RowWeights
    from lmscli.inputs.tables import Table


class FittedRows(NamedTuple):
    """Some rows of a fit, in order. `matrix` holds their rows of A, or of the Jacobian at the minimum.

    `lines` are their lines in a table's file, or else their places from 1. A row with no noise has the weight None.
    """

    lines: Sequence[int]
    matrix: Matrix
    residuals: Sequence[Scalar]
    weights: Sequence[Scalar | None]


class BulkPasses(Protocol):
    """Quick passes over many rows for the diagnostics. Each also yields the rows that must be worked out alone."""

    def robust_parts(self) -> Iterator[Matrix | FittedRows]:
        """Yield parts of the sum Σ (w·e/(1 − h))²·xᵀx, and the rows that are in none of them."""

    def candidates(self, count: int) -> Iterator[FittedRows]:
        """Yield a few rows, among which are the `count` of largest Cook's distance."""

    def texts(self, digits: int) -> Iterator[tuple[dict[int, list[str]], list[FittedRows]]]:
        """Yield for each block the three diagnostics as decimals by line, and the rows that are not among those."""


class FittedCurve(NamedTuple):
    """The model `response` = `formula`, where `unknowns` are the names in the formula of the parameters, in order.

    `also` are further terms, such as a weight, whose missing values drop a row too.
    """

    columns: "Points | Table"
    response: Node
    formula: Node
    unknowns: Sequence[str]
    also: Sequence[Node] = ()

    @property
    def predictors(self) -> list[str]:
        """The columns that the formula uses, in the order of the data."""
        used = set(names_in(self.formula))
        return [name for name in self.columns.names if name in used]


class FittedModel(NamedTuple):
    """A fit, with the names of its `parameters` and its `inference` before any --robust-errors.

    `rows` reads the data again, some rows at a time, and raises DoesNotExist if W is not diagonal. `curve` is None for
    a problem given as matrices. `weights` is the option that weights the rows or gives their noise, `new_weight` the
    weight of a further observation if all have the same, and `log_det_weights` gives log det W over the observations.
    `variances` gives the known variance of each row, where the weights of `rows` do not tell it. `bulk` is a
    quicker way over the rows of a large table.
    """

    parameters: list[str]
    inference: Inference
    rows: Callable[[], Iterator[FittedRows]]
    curve: FittedCurve | None = None
    weights: "RowWeights | None" = None
    new_weight: Scalar | None = ONE
    log_det_weights: Callable[[], Scalar] = lambda: ZERO
    variances: Callable[[], Sequence[Scalar]] | None = None
    bulk: Callable[[], BulkPasses] | None = None

    @property
    def row_word(self) -> str:
        """What the `lines` of the rows count: lines of a file, or rows."""
        return "row" if self.curve is None or isinstance(self.curve.columns, Points) else "line"
