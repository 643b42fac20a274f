"""The report of a recursive fit."""

from functools import partial

from lmscli import limits
from lmscli.algebra.matrix import Matrix
from lmscli.algebra.scope import current
from lmscli.commands.rls.figure import filter_figure, recursive_figure
from lmscli.commands.rls.identities import recursive_identities
from lmscli.commands.rls.slips import recursive_slips
from lmscli.commands.rls.solution import RecursiveSolution
from lmscli.commands.rls.working import recursive_steps
from lmscli.commands.shared.adaptive import error_table
from lmscli.commands.shared.filters.notation import judge_taps, taps_named
from lmscli.commands.shared.fits.parameters import add_solution
from lmscli.errors import NoAnswer
from lmscli.grading.notations import judge_rows_or_columns
from lmscli.report.entries import MainTable, Report, Section, Value, as_matrix
from lmscli.report.layout import MOST_ROWS
from lmscli.report.style import Style
from lmscli.solver.normal import along

_FILTER_KEYS = {"taps": "solution", "errors": "innovations"}


def report(solution: RecursiveSolution) -> Report:
    """Describe a recursive fit: its last estimate and covariance, and its history."""
    problem, final, names = solution.problem, solution.final, solution.problem.model.parameters
    result = Report("RLS filter" if problem.is_filter else "Recursive least squares")
    _add_estimate(result, solution)
    result.add("covariance", "P", lambda: solution.covariance, names=names, columns=names)
    result.add("rows", "rows", lambda: final.rows)
    result.add("cost", "rss + prior term", lambda: solution.cost)
    result.add("rss", "weighted rss" if problem.has_noise or problem.forgetting != 1 else "rss", lambda: solution.rss)
    _add_history(result, solution)
    result.sections = [
        Section("Solution", ["solution"], "tap" if problem.is_filter else "parameter"),
        Section("Fit", ["rows", "rss", "cost"] if problem.prior else ["rows", "rss"]),
        Section("Covariance", ["covariance"]),
    ]
    if final.rows <= MOST_ROWS:
        result.sections.append(Section("Estimate after each row", ["history"], "row"))
        result.sections.append(Section("Gain at each row", ["gains"], "row"))
    if problem.is_filter:
        _add_filter_names(result)
    if solution.write:
        result.save = partial(solution.write, lambda: _residuals(solution))
    _add_notes(solution)
    result.steps = lambda: recursive_steps(solution)
    result.identities = lambda: recursive_identities(result, solution)
    result.slips = lambda: recursive_slips(result, solution, report)
    result.figure = lambda: filter_figure(solution) if problem.is_filter else recursive_figure(result)
    return result


def _add_filter_names(result: Report) -> None:
    """Let the keys of the other filters name the same results here."""
    result.entries["solution"] = result.entries["solution"]._replace(notation=judge_taps)
    for key, own in _FILTER_KEYS.items():
        result.entries[key] = result.entries[own]._replace(compute=partial(result.__getitem__, own))
    result.named = partial(taps_named, result)


def _residuals(solution: RecursiveSolution) -> MainTable:
    """Return each row's prediction from the rows before it, and the error of that prediction."""
    last = solution.final.size
    rows = ((row.values[0, 0], row.values[0, last], update.innovation) for row, update in solution.each_update())
    if solution.problem.is_filter:
        return error_table(rows)
    cells = ((number, b, error and b - error, error) for number, (_, b, error) in enumerate(rows, 1))
    return MainTable(["row", "observed", "fitted", "residual"], cells)


def _add_notes(solution: RecursiveSolution) -> None:
    scope, final = current(), solution.final
    solution.problem.note_conventions()
    noise = "" if solution.problem.has_noise else " for a noise variance of 1"
    scope.note(f"P is the inverse of the information matrix{noise}; the residuals do not scale it.")
    if MOST_ROWS < final.rows <= limits.LISTED_ROWS:
        scope.note("For the estimate and the gain after each row, use --json, --follow or --get history.N.")
    if not final.is_determined:
        scope.caution("The rows never determine every parameter. Of the many solutions, this has minimum norm.")
    if final.information.gram.is_complex:
        scope.note("The data are complex, so every transpose is a conjugate transpose.")


def _add_estimate(result: Report, solution: RecursiveSolution) -> None:
    problem, final, estimate = solution.problem, solution.final, solution.estimate

    def is_best(mine: Matrix) -> bool:
        return not final.is_determined and along(solution.free_directions, mine - estimate).equals(mine - estimate)

    def appraise(answer: Value) -> str:
        try:
            own, best = (Style().words(final.cost(each)) for each in (as_matrix(answer), estimate))
        except NoAnswer as error:
            return error.message
        return f"Its {'rss with the prior term' if problem.prior else 'rss'} is {own}, against the least, {best}."

    add_solution(
        result,
        problem.model,
        problem.columns,
        estimate,
        is_best=is_best,
        directions=lambda: solution.free_directions,
        appraise=appraise,
    )
    result.add("unique", "unique", lambda: final.is_determined)


def _add_history(result: Report, solution: RecursiveSolution) -> None:
    rows = {"columns": solution.problem.model.parameters, "notation": judge_rows_or_columns}
    result.add("history", "estimate", lambda: [x.estimate and x.estimate.entries() for x in solution.updates], **rows)
    result.add("gains", "gain", lambda: [x.gain and x.gain.entries() for x in solution.updates], **rows)
    result.add("innovations", "innovation", lambda: [x.innovation for x in solution.updates])
