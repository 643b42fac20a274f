"""The report of `ls-filter`."""

from lmscli import limits
from lmscli.algebra.matrix import Matrix
from lmscli.commands.shared.filters.problem import FilterProblem
from lmscli.commands.shared.filters.report import filter_report
from lmscli.commands.shared.filters.solution import FilterSolution
from lmscli.errors import counted
from lmscli.report.entries import Lookup, Report, Section, Value, as_matrix, require_listed
from lmscli.report.layout import MOST_ROWS
from lmscli.solver.filters import Filter
from lmscli.solver.signals import Signals
from lmscli.solver.steps import adjoint_mark


def report(solution: FilterSolution) -> Report:
    """Describe a least-squares filter, its output and residual, and its normal equations."""
    problem, best, _ = solution
    assert problem.signals
    title = f"Least-squares filter, {counted(best.taps.height, 'tap')}, {problem.window} window"
    described = filter_report(solution, title, report)
    _add_sums(described, problem, best, problem.signals)
    return described


def _add_sums(report: Report, problem: FilterProblem, best: Filter, signals: Signals) -> None:
    times, (matrix, cross, _) = problem.times, problem.correlations
    is_listed = len(times) <= limits.LISTED_ROWS

    def data_matrix() -> Matrix:
        require_listed(len(times))
        return signals.data_matrix(times)

    def fitted(get: Lookup) -> Value:
        require_listed(len(times), "Write them with --residuals.")
        return signals.filtered(as_matrix(get("taps")), times).entries()

    def residual(get: Lookup) -> Value:
        return (-as_matrix(get("fitted")) + signals.desired(times)).entries()

    def rss(get: Lookup) -> Value:
        return as_matrix(get("residual")).squared_norm() if is_listed else best.error_of(as_matrix(get("taps")))

    is_short, mark = len(times) <= MOST_ROWS, adjoint_mark(matrix, cross)
    is_small, names = signals.taps <= MOST_ROWS, [str(time) for time in times] if is_short else ()
    report.add("rss", "rss", lambda: best.error, derive=rss)
    report.add("rows", "rows", lambda: len(times))
    report.add("rank", "rank", lambda: best.rank)
    report.add("fitted", "d\u0302[n]", lambda: fitted(report.__getitem__), names=names, derive=fitted)
    report.add("residual", "residual", lambda: residual(report.__getitem__), names=names, derive=residual)
    report.add("data_matrix", "A", data_matrix, wanted=is_short and is_small)
    report.add("normal_matrix", f"A{mark}A", lambda: matrix, wanted=is_small)
    report.add("normal_rhs", f"A{mark}d", cross.entries)
    report.chain = ["data_matrix", "normal_matrix", "normal_rhs", "taps", "fitted", "residual", "rss"]
    report.sections.append(Section("Fit", ["rows", "rank", "rss"]))
    if is_short:
        report.sections.append(Section("Rows", ["fitted", "residual"], "n"))
