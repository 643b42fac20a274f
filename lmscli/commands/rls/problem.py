"""The statement of a recursive fit."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from lmscli.algebra.matrix import Matrix
from lmscli.algebra.scalar import Scalar
from lmscli.algebra.scope import current
from lmscli.commands.shared.adaptive import CONVENTION
from lmscli.inputs.terms import Columns, LinearModel
from lmscli.solver.recursive import Prior, Recursion, WeightedRows


class RecursiveProblem(NamedTuple):
    """A model, its rows, the forgetting factor and the prior.

    `rows` reads the data from its start. With no forgetting, `sums` is a quicker way to the end: it returns the
    weighted Gram matrix of [A b] and the number of rows. If the fit `is_filter`, its rows are delayed samples.
    """

    model: LinearModel
    rows: Callable[[], Iterator[WeightedRows]]
    forgetting: Scalar
    prior: Prior | None
    has_noise: bool
    columns: Columns | None = None
    sums: Callable[[], tuple[Matrix, int]] | None = None
    is_filter: bool = False

    def start(self, is_exact: bool = True) -> Recursion:
        """Return the recursion before its first row."""
        return Recursion(len(self.model.parameters), self.forgetting, self.prior, is_exact)

    def solved(self) -> Recursion:
        """Return the recursion after its last row."""
        recursion = self.start()
        if self.sums:
            recursion.add_sums(*self.sums())
        else:
            for rows in self.rows():
                recursion.add(rows)
        return recursion

    def single_rows(self) -> Iterator[WeightedRows]:
        """Read the rows one at a time."""
        return (rows.part(range(at, at + 1)) for rows in self.rows() for at in range(rows.values.height))

    def all_rows(self) -> tuple[Matrix, Matrix]:
        """Return [A b], and the column of weights 1/σ²."""
        first, *rest = self.rows()
        values = first.values.above(*(rows.values for rows in rest))
        return values, first.weight_column.above(*(rows.weight_column for rows in rest))

    def note_conventions(self) -> None:
        """Note how the rows fade and how the recursion starts."""
        scope = current()
        if self.is_filter:
            scope.note(CONVENTION)
        if self.forgetting != 1:
            prior = ", and the prior fades like a row before the first" if self.prior else ""
            scope.note(f"After n rows, row k has the weight λⁿ⁻ᵏ{prior}.")
        if not self.prior:
            scope.note("There is no prior: the start is exact, at the first row that determines every parameter.")
