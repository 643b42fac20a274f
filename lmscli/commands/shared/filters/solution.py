"""Solving an FIR filter problem, and the record of its solution."""

from typing import NamedTuple

from lmscli.algebra.scope import current
from lmscli.commands.shared.filters.problem import FilterProblem
from lmscli.solver.filters import Filter


class FilterSolution(NamedTuple):
    """An FIR filter problem together with its `best` filter."""

    problem: FilterProblem
    best: Filter


def solve_filter(problem: FilterProblem) -> FilterSolution:
    """Find the filter of least squared error, note the conventions, and caution the user if it is not unique."""
    best = Filter(problem.correlations)
    scope = current()
    if problem.window:
        scope.note("Tap wk multiplies x[n−k].")
    else:
        scope.note("Tap wk multiplies x[n−k]. The lags are r_x[k] = E[x[n] x*[n−k]] and r_dx[k] = E[d[n] x*[n−k]].")
    if problem.is_complex:
        scope.note("The taps are not conjugated. A book that writes the output as wᴴx has their conjugates.")
    if not best.is_unique:
        scope.caution("The filter is not unique: many do equally well, and this is the one of minimum norm.")
    return FilterSolution(problem, best)
