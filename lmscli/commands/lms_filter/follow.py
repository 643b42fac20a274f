"""`lms-filter --follow`: the taps, the output and the error as each sample arrives."""

from collections.abc import Iterator
from functools import partial

from lmscli.algebra.scalar import ZERO
from lmscli.commands.lms_filter.divergence import caution_on_step, explaining_divergence, has_diverged
from lmscli.commands.lms_filter.options import LmsFilter
from lmscli.commands.lms_filter.solve import LmsProblem, read_problem
from lmscli.commands.shared.adaptive import are_typed, tap_names
from lmscli.engine.following import Record, Stream, refuse_symbols
from lmscli.inputs.tables import FollowedTable, Options
from lmscli.solver.adaptive.lms import AdaptiveFilter


def is_typed(options: LmsFilter) -> bool:
    """Return whether the samples are typed, so that no table is awaited."""
    return are_typed(options)


def table_options(options: LmsFilter, stated: Options) -> Options:
    """Return the options of the table, in which no sample may be skipped."""
    return stated._replace(is_signal=True)


def stream(options: LmsFilter, table: FollowedTable | None) -> Stream:
    """Read the problem, with its samples in the table if there is one. Raises InputError if it is malformed."""
    problem = read_problem(options, table)
    template: Record = {"row": 0, "taps": problem.rule.start.entries(), "output": ZERO, "error": ZERO}
    return Stream(partial(_records, problem), template, tap_names(problem.rule.start.height), "taps")


def _records(problem: LmsProblem, key: str) -> Iterator[Record]:
    run, has_warned = AdaptiveFilter(problem.rule), False
    adaptations = (each for x, d in problem.samples() for each in run.adapt(x, d, key in ("", "taps")))
    with explaining_divergence(run):
        for row, (_, desired, error, taps) in enumerate(adaptations, 1):
            refuse_symbols()
            if not has_warned and (has_warned := has_diverged(run)):
                caution_on_step(run)
            yield {"row": row, "taps": taps and taps.entries(), "output": desired - error, "error": error}
    if not has_warned:
        caution_on_step(run)
