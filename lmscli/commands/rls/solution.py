"""The solution of a recursive fit."""

from collections.abc import Iterator
from functools import cached_property

from lmscli import limits
from lmscli.algebra.matrix import Matrix
from lmscli.algebra.scalar import Scalar
from lmscli.algebra.scope import current
from lmscli.commands.rls.problem import RecursiveProblem
from lmscli.commands.shared.by_step import Writer
from lmscli.report.entries import NotListed
from lmscli.solver.recursive import Update, WeightedRows

# An exact history holds rows·size fractions, each as long as the size; any history costs rows·size³ steps.
_EXACT_HISTORY = 250_000
_HISTORY_STEPS = 10**8


class RecursiveSolution:
    """A recursive fit after its last row.

    `final` is the recursion that has taken in every row, and `estimate` its θ: of many minimisers, the shortest.
    The other results are computed when they are first asked for. `write` is for --residuals.
    """

    def __init__(self, problem: RecursiveProblem, write: Writer | None = None) -> None:
        self.problem, self.write = problem, write
        self.final = problem.solved()
        self.estimate = self.final.solution()

    @cached_property
    def covariance(self) -> Matrix:
        """P, the inverse of the information matrix. Raises NotDetermined if that is singular."""
        return self.final.covariance()

    @cached_property
    def cost(self) -> Scalar:
        """The least value of the objective, the prior's term included."""
        return self.final.cost(self.estimate)

    @cached_property
    def rss(self) -> Scalar:
        """The weighted sum of squared residuals at the estimate."""
        return self.cost - self.final.prior_cost(self.estimate)

    @property
    def free_directions(self) -> Matrix:
        """The columns along which the estimate can move at no cost. There are none if it is unique."""
        final = self.final
        return Matrix.zeros(final.size, 0) if final.is_determined else final.information.null_space

    @cached_property
    def updates(self) -> list[Update]:
        """The estimate, the gain and the innovation at each row. Raises NotListed if there are too many rows."""
        rows, size = self.final.rows, self.final.size
        most = min(limits.LISTED_ROWS, _HISTORY_STEPS // size**3)
        if rows > most:
            raise NotListed(f"They are listed for up to {most:,} rows of this width.", "Use --follow.")
        return [update for _, update in self.each_update()]

    def each_update(self) -> Iterator[tuple[WeightedRows, Update]]:
        """Yield each row with what it leads to, however many rows there are."""
        rows, size = self.final.rows, self.final.size
        recursion = self.problem.start(rows * size**2 <= _EXACT_HISTORY or bool(current().symbols))
        for number, pair in enumerate(recursion.updates(self.problem.single_rows()), 1):
            yield pair
            if not number % 100:
                current().progress("Updating", number, rows)
