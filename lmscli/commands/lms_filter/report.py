"""The report of an LMS filter."""

from functools import partial

from lmscli.algebra.scalar import Scalar
from lmscli.algebra.scope import current
from lmscli.commands.lms_filter.divergence import caution_on_step
from lmscli.commands.lms_filter.homework import lms_identities, lms_slips, lms_steps
from lmscli.commands.lms_filter.solve import LmsSolution
from lmscli.commands.shared.adaptive import adaptation_figure, drawn_stride, error_table, learning_curve, tap_names
from lmscli.commands.shared.filters.notation import judge_taps, taps_named
from lmscli.errors import NotDetermined
from lmscli.grading.notations import judge_rows_or_columns
from lmscli.report.entries import Report, Section
from lmscli.report.figures import Panel
from lmscli.report.layout import MOST_ROWS

_SHOWN_TAPS = 8


def report(solution: LmsSolution) -> Report:
    """Describe an LMS filter: its last taps, and its taps and error at each sample."""
    final, names = solution.final, tap_names(solution.final.size)
    result = Report("LMS filter" if final.rule.offset is None else "Normalized LMS filter")

    def step_limit() -> Scalar:
        if (limit := final.step_limit) is None:
            raise NotDetermined("The input is zero throughout.")
        return limit

    def history() -> list[list[Scalar]]:
        return [taps.entries() for taps in solution.history]

    result.add("taps", "weight", final.taps.entries, names=names, main=True, notation=judge_taps)
    result.add("rows", "samples", lambda: final.count)
    result.add("mse", "mean squared error", lambda: final.error_energy / final.count)
    result.add("step_limit", "limit of the step", step_limit)
    result.add("history", "taps", history, columns=names, notation=judge_rows_or_columns)
    result.add("outputs", "output", lambda: [each.d - each.error for each in solution.errors])
    result.add("errors", "error", lambda: [each.error for each in solution.errors])
    result.sections = [Section("Taps", ["taps"], "tap"), Section("Run", ["rows", "mse", "step_limit"])]
    if final.count <= MOST_ROWS and final.size <= _SHOWN_TAPS:
        result.sections.append(Section("Before each update", ["outputs", "errors"], "sample"))
        result.sections.append(Section("Taps after each sample", ["history"], "sample"))
    else:
        current().note("For the error at each sample use --residuals PATH, and for the taps --follow.")
    caution_on_step(final)
    result.named = lambda key: taps_named(result, key)
    result.steps = lambda: lms_steps(solution)
    result.identities = lambda: lms_identities(result, solution)
    result.slips = lambda: lms_slips(result, solution, report)
    result.figure = lambda: _figure(solution)
    if solution.write:
        result.save = partial(solution.write, lambda: error_table(each[:3] for each in solution.each_sample()))
    return result


def _figure(solution: LmsSolution) -> list[Panel]:
    if current().symbols:
        raise NotDetermined("The taps depend on symbols.", "Give each a value with --set.")
    count = solution.final.count
    curve = learning_curve((each.error for each in solution.each_sample()), count)
    return adaptation_figure(curve, [(0, solution.problem.rule.start), *solution.taps_every(drawn_stride(count))])
