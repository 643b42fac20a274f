"""The entries of a filter's report."""

import re
from collections.abc import Callable

from lmscli import limits
from lmscli.algebra.matrix import Matrix
from lmscli.algebra.scalar import Scalar
from lmscli.algebra.scope import current
from lmscli.commands.shared.filters import homework
from lmscli.commands.shared.filters.notation import judge_autocorrelation, judge_sequence, judge_taps
from lmscli.commands.shared.filters.problem import FilterProblem, shifted
from lmscli.errors import NoAnswer, counted
from lmscli.report.combination import Combination
from lmscli.report.entries import Lookup, Report, Section, Statement, Value, as_matrix, require_listed
from lmscli.report.layout import MOST_ROWS
from lmscli.report.style import Style
from lmscli.solver.filters import Filter
from lmscli.solver.normal import best_solution
from lmscli.solver.signals import Signals
from lmscli.solver.steps import adjoint_mark
from lmscli.syntax.tree import Name

_HEADLINE_TAPS = 8


class _Convolution(Combination):
    """Σ w[k]·x[n−k] for the headline, in the notation of signals and not that of the grammar."""

    def __init__(self, taps: list[Scalar]) -> None:
        names = [shifted("x", -delay) for delay in range(len(taps))]
        super().__init__(taps, [Name(name) for name in names], names)

    def written(self, write: Callable[[Scalar], str]) -> str:
        return super().written(write).replace("*{x[", " x[").replace("{x[", "x[").replace("]}", "]")

    def text(self) -> str | None:
        is_exact = all(coefficient.is_exact for coefficient in self.coefficients)
        return self.written(lambda coefficient: coefficient.text() or "") if is_exact else None


def filter_report(problem: FilterProblem) -> Report:
    best = Filter(problem.correlations)
    size = counted(best.taps.height, "tap")
    report = Report(
        f"Least-squares filter, {size}, {problem.window} window" if problem.window else f"Wiener filter, {size}"
    )
    _add_taps(report, problem, best)
    report.sections = [Section("Taps", ["taps"], "tap")]
    if problem.window and problem.signals:
        _add_sums(report, problem, best, problem.signals)
    else:
        _add_correlations(report, problem, best)
    if best.taps.height <= _HEADLINE_TAPS:
        report.headline = lambda: [Statement(problem.estimate, _Convolution(report["taps"]))]
    _add_notes(problem, best)
    report.steps = lambda: homework.filter_steps(report, problem, best)
    report.identities = lambda: homework.filter_identities(report, problem)
    report.slips = lambda: homework.filter_slips(report, problem, best, filter_report)
    report.figure = lambda: homework.filter_figure(problem, best)
    return report


def _add_taps(report: Report, problem: FilterProblem, best: Filter) -> None:
    def accepts(answer: Value) -> str | None:
        is_best = best.is_minimiser(as_matrix(answer))
        return "It is one of the many best filters, though not the minimum-norm one." if is_best else None

    def appraise(answer: Value) -> str:
        mine, style = as_matrix(answer), Style()
        what = "rss" if problem.window else "mean squared error"
        miss = mine - best.taps
        excess = f"{style.words((miss.H @ problem.correlations.matrix @ miss)[0, 0].real)} above the least"
        if problem.correlations.power is None:
            return f"Its {what} is {excess}."
        own, least = best.error_of(mine), best.error
        if style.decimal(own) and style.decimal(own) == style.decimal(least):
            return f"Its {what} is only {excess}, {style.words(least)}."
        return f"Its {what} is {style.words(own)}, against the least, {style.words(least)}."

    def from_equations(get: Lookup) -> Value:
        matrix, right = (as_matrix(get(key)) for key in report.chain[report.chain.index("taps") - 2 :][:2])
        return best_solution(matrix, right).entries()

    names = [f"w{delay}" for delay in range(best.taps.height)]
    details = {"accepts": accepts, "appraise": appraise, "derive": from_equations, "directions": best.directions}
    report.add("taps", "weight", best.taps.entries, names=names, main=True, notation=judge_taps, **details)
    report.add("unique", "unique", lambda: best.is_unique)
    report.named = lambda key: (report, "taps") if re.fullmatch(r"[WH]\(z\)", key) else None


def _add_correlations(report: Report, problem: FilterProblem, best: Filter) -> None:
    matrix, cross, known_power = problem.correlations

    def power() -> Scalar:
        if known_power is None:
            raise NoAnswer("It needs E[|d|²].", "Give --power.")
        return known_power

    def error_from(get: Lookup) -> Scalar:
        return get("power") - (as_matrix(get("rdx")).H @ as_matrix(get("taps")))[0, 0]

    lags = [str(lag) for lag in range(matrix.height)]
    report.add("mse", "mean squared error", lambda: power() and best.error, derive=error_from)
    report.add("power", "E[|d|²]", power)
    report.add("rx", "r_x[k]", matrix.take(columns=[0]).entries, names=lags, notation=judge_autocorrelation)
    is_small = matrix.height <= MOST_ROWS
    report.add("R", "R", lambda: matrix, wanted=is_small, derive=lambda get: Matrix.toeplitz(get("rx")))
    report.add("rdx", "r_dx[k]", cross.entries, names=lags, notation=judge_sequence)
    report.chain = ["power", "rx", "R", "rdx", "taps", "mse"]
    report.sections.append(Section("Error", ["mse", "power"]))
    if is_small:
        report.sections.append(Section("Correlations", ["rx", "rdx"], "k"))


def _add_sums(report: Report, problem: FilterProblem, best: Filter, signals: Signals) -> None:
    times, (matrix, cross, _) = problem.times, problem.correlations
    is_listed = len(times) <= limits.LISTED_ROWS

    def data_matrix() -> Matrix:
        require_listed(len(times))
        return signals.data_matrix(times)

    def fitted(get: Lookup) -> Value:
        require_listed(len(times))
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


def _add_notes(problem: FilterProblem, best: Filter) -> None:
    scope = current()
    if problem.window:
        scope.note("Tap wk multiplies x[n−k].")
    else:
        scope.note("Tap wk multiplies x[n−k]. The lags are r_x[k] = E[x[n] x*[n−k]] and r_dx[k] = E[d[n] x*[n−k]].")
    if problem.is_complex:
        scope.note("The taps are not conjugated. A book that writes the output as wᴴx has their conjugates.")
    if not best.is_unique:
        scope.caution("The filter is not unique: many do equally well, and this is the one of minimum norm.")
