"""Describing a total least-squares solution."""

from collections.abc import Collection
from typing import TYPE_CHECKING

from lmscli.algebra.matrix import Matrix
from lmscli.algebra.scope import current
from lmscli.commands.shared.fits.groups import Groups
from lmscli.commands.shared.fits.parameters import add_solution, other_minimisers
from lmscli.commands.tls.error_bars import add_error_bars
from lmscli.commands.tls.fit import TotalFit
from lmscli.commands.tls.homework import total_identities, total_slips, total_steps
from lmscli.commands.tls.solve import TlsSolution
from lmscli.grading.notations import judge_singular_values
from lmscli.inputs.terms import label_of
from lmscli.report.entries import Lookup, Report, Section, Value, absent, as_matrix, require_listed
from lmscli.report.figures import Panel
from lmscli.report.judgement import Path
from lmscli.report.style import Style

if TYPE_CHECKING:
    from lmscli.commands.tls.york import YorkSolution


def report(solution: "TlsSolution | YorkSolution | Groups[TlsSolution | YorkSolution]") -> Report:
    """Describe a total least-squares solution: its keys, how they are shown and judged, its steps and its plot."""
    if isinstance(solution, Groups):
        from lmscli.commands.shared.fits.groups_report import groups_report

        return groups_report(solution, report)
    if isinstance(solution, TlsSolution):
        return _total_report(solution)
    from lmscli.commands.tls.york_report import york_report

    return york_report(solution)


def _total_report(solution: TlsSolution) -> Report:
    design, fit, sums = solution.design, solution.fit, solution.fit.sums
    report, names = Report("Total least squares"), design.model.parameters

    def appraise(answer: Value) -> str:
        own, best = map(Style().words, (fit.objective(as_matrix(answer)), fit.rss))
        return f"Its squared correction is {own}, against the least, {best}."

    def from_rss(get: Lookup) -> Value:
        return fit.solution_for(get("rss")).entries()

    def residual(get: Lookup) -> Value:
        require_listed(sums.rows)
        return solution.residual_at(as_matrix(get("solution"))).entries()

    def correction(get: Lookup) -> Matrix:
        return fit.correction(as_matrix(get("solution")), as_matrix(get("residual"))).take(
            columns=[*fit.noisy, sums.size]
        )

    def varies(checked: Collection[str], path: Path) -> str:
        is_open = not fit.is_unique and not fit.rss.is_zero() and "solution" not in checked
        return "It depends on which of the solutions is taken: check solution too." if is_open else ""

    columns = [
        *(names[place] for place in fit.noisy),
        label_of(design.model.response) if design.model.response else "b",
    ]
    add_solution(
        report,
        design.model,
        design.columns,
        fit.solution,
        is_best=lambda mine: not fit.is_unique and fit.objective(mine).equals(fit.rss),
        directions=fit.directions,
        appraise=appraise,
        derive=from_rss,
    )
    report.add("unique", "unique", lambda: fit.is_unique)
    report.add("rows", "rows", lambda: sums.rows)
    report.add("scatter", "S", lambda: fit.scatter, names=columns, columns=columns)
    report.add(
        "singular_values",
        "σ",
        lambda: solution.singular_values,
        notation=judge_singular_values,
    )
    report.add("rss", "rss (squared correction)", lambda: fit.rss)
    report.add("residual", "residual", lambda: residual(report.__getitem__), derive=residual, varies=varies)
    report.add(
        "correction",
        "[ΔA Δb]",
        lambda: correction(report.__getitem__),
        columns=columns,
        derive=correction,
        varies=varies,
    )
    report.add(
        "ls_solution",
        "ordinary ls",
        lambda: solution.ordinary.solution.entries(),
        names=names,
        **other_minimisers(lambda: solution.ordinary),
    )
    more = add_error_bars(report, solution.analysis, solution.questions)
    report.save = solution.questions.writer(design, fit.solution)
    report.add("reduced_chi2", "χ²/dof", absent("It needs known errors.", "Give --sigma-x and --sigma."), wanted=False)
    # A problem in matrices is seldom about measurements, so its error bars are given only as keys.
    has_bars = bool(design.columns and solution.analysis and fit.is_unique and sums.rows > sums.size)
    report.chain = ["rss", "solution", "equation", "residual", "correction", "prediction", "derived"]
    report.sections = [
        Section("Solution", ["solution"], "parameter"),
        *more.sections,
        Section("Quality of the fit", ["rows", "unique", "rss", *(["dof", "residual_sd"] if has_bars else [])]),
        *(more.last_sections[:1] if has_bars else ()),
        Section("Singular values of [A b]" + ("" if fit.intercept is None else ", centred"), ["singular_values"]),
        Section("With errors in b alone", ["ls_solution"], "parameter"),
    ]
    _add_notes(fit)
    report.steps = lambda: [*total_steps(report, solution), *more.steps()]
    report.identities = lambda: [*total_identities(report, solution), *more.identities()]
    report.slips = lambda: [*total_slips(report, solution), *more.slips()]

    def figure() -> list[Panel]:
        from lmscli.commands.tls.figure import total_figure

        return total_figure(report, solution)

    report.figure = figure
    return report


def _add_notes(fit: TotalFit) -> None:
    scope = current()
    scope.note("Errors in A and b are taken to be of the same size, so the answer depends on their units.")
    if fit.intercept is not None:
        scope.note("The intercept is free of error: the fit passes through the means.")
    if not fit.is_unique:
        what = "the one" if fit.intercept is None else "the one with the slopes"
        is_wide = fit.sums.rows < fit.sums.size
        why = "there are fewer rows than unknowns" if is_wide else "the smallest singular value repeats"
        scope.caution(f"The solution is not unique, for {why}; this is {what} of minimum norm.")
    if fit.sums.gram.is_complex:
        scope.note("The data are complex, so every transpose is a conjugate transpose.")
