"""Describing the answers of `expect`."""

from functools import partial
from typing import TYPE_CHECKING

from lmscli.commands.expect.figure import law_figure
from lmscli.commands.expect.solve import solve
from lmscli.commands.shared.models.queries.named import named_query
from lmscli.commands.shared.models.queries.report import query_report
from lmscli.commands.shared.models.queries.solution import QuerySolution
from lmscli.report.entries import Report

if TYPE_CHECKING:
    from lmscli.commands.shared.samples.queries import SampleQueries


def report(solution: "QuerySolution | SampleQueries") -> Report:
    """Describe the values, with a plot of the last quantity's distribution. --check may name any further query."""
    if not isinstance(solution, QuerySolution):
        from lmscli.commands.expect.samples import samples_report

        return samples_report(solution, lambda options: report(solve(options)))
    described, queries = query_report(solution), solution.queries
    described.named = partial(named_query, queries.model)
    described.figure = lambda: law_figure(queries.means, queries.answers[-1])
    return described
