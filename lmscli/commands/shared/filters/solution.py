"""Solving an FIR filter problem, and the record of its solution."""

from collections.abc import Sequence
from typing import NamedTuple

from lmscli.algebra.scope import current
from lmscli.commands.shared.filters.problem import FilterProblem
from lmscli.solver.filters import Filter
from lmscli.solver.levinson import Order, levinson
from lmscli.solver.surface import ErrorSurface


class FilterSolution(NamedTuple):
    """An FIR filter problem together with its `best` filter, and the shorter `orders` if they were asked for."""

    problem: FilterProblem
    best: Filter
    orders: Sequence[Order] = ()

    @property
    def surface(self) -> ErrorSurface:
        """The error as a function of the taps."""
        return ErrorSurface(self.problem.correlations, self.best.rank)

    @property
    def is_predictor(self) -> bool:
        """Whether the equations are those of predicting the next sample: r_dx[k] = r_x[k+1]."""
        matrix, cross, _ = self.problem.correlations
        if cross.height == 1:
            return self.problem.estimate.endswith("[n+1]")
        return cross.take(range(cross.height - 1)).equals(matrix.take(columns=[0]).take(range(1, cross.height)))


def solve_filter(problem: FilterProblem) -> FilterSolution:
    """Find the filter of least squared error, note the conventions, and caution the user if it is not unique."""
    best = Filter(problem.correlations)
    scope = current()
    if problem.window:
        scope.note("Tap wₖ multiplies x[n−k].")
    else:
        scope.note("Tap wₖ multiplies x[n−k]. The lags are r_x[k] = E[x[n] x*[n−k]] and r_dx[k] = E[d[n] x*[n−k]].")
    if problem.is_complex:
        scope.note("The taps are not conjugated. A book that writes the output as wᴴx has their conjugates.")
    if not best.is_unique:
        scope.caution("The filter is not unique: many do equally well, and this is the one of minimum norm.")
    if not problem.has_orders:
        return FilterSolution(problem, best)
    matrix, cross, _ = problem.correlations
    return FilterSolution(problem, best, list(levinson(matrix.take(columns=[0]).entries(), cross.entries())))
