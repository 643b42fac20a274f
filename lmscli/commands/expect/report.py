"""Describing the answers of `expect`."""

from functools import partial

from lmscli.commands.expect.figure import law_figure
from lmscli.commands.shared.models.queries.named import named_query
from lmscli.commands.shared.models.queries.report import query_report
from lmscli.commands.shared.models.queries.solution import QuerySolution
from lmscli.report.entries import Report


def report(solution: QuerySolution) -> Report:
    """Describe the values, with a plot of the last quantity's distribution. --check may name any further query."""
    described, queries = query_report(solution), solution.queries
    described.named = partial(named_query, queries.model)
    described.figure = lambda: law_figure(queries.means, queries.answers[-1])
    return described
