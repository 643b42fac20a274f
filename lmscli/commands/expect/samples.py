"""`expect` for a model with families."""

from collections.abc import Iterator
from functools import partial

from lmscli.commands.expect.figure import law_figure
from lmscli.commands.shared.models.queries.report import query_report
from lmscli.commands.shared.samples.figures import against_size
from lmscli.commands.shared.samples.opinion import Run, WrittenOutOpinion
from lmscli.commands.shared.samples.problem import Stated, read_problem
from lmscli.commands.shared.samples.queries import (
    SampleQueries,
    named_sample_query,
    sample_query_report,
    solve_sample_queries,
    unbraced,
)
from lmscli.report.entries import Identity, Report
from lmscli.report.figures import Panel


def solve_samples(stated: Stated) -> SampleQueries:
    """Answer each query. Raises NotByIndex if one needs a law that is not known for every N."""
    return solve_sample_queries(read_problem(stated), stated.queries)


def samples_report(solved: SampleQueries, run: Run) -> Report:
    """Describe the values, with a second opinion from the model written out. `run` solves that."""
    report = sample_query_report(solved)
    opinion = WrittenOutOpinion(report, solved.problem, run, {"values": "values"})

    def all_identities() -> Iterator[Identity]:
        for own in query_report(solved.solution).identities():
            if "total probability" not in own.name and "direct integration" not in own.name:
                yield own._replace(name=unbraced(own.name, solved.named))
        yield from opinion.identities()

    def figure() -> list[Panel]:
        if any(plate.size.free_symbols for plate in solved.problem.sample.plates.values()):
            return against_size(
                report, "The values", dict(zip(report.entries["values"].names, report["values"], strict=True))
            )
        queries = solved.solution.queries
        panels = law_figure(queries.means, queries.answers[-1])
        return [
            own._replace(
                title=unbraced(own.title, solved.named), axes=[unbraced(axis, solved.named) for axis in own.axes]
            )
            for own in panels
        ]

    report.second_opinion, report.identities, report.figure = opinion, all_identities, figure
    report.named = partial(named_sample_query, solved.problem)
    return report
