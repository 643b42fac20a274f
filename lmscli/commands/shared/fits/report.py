"""Describing a linear least-squares solution, for `ls` and `wls`."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

from lmscli import limits
from lmscli.algebra.scalar import ZERO
from lmscli.algebra.scope import current
from lmscli.commands.shared.fits.analysis_report import add_analysis, criteria_keys
from lmscli.commands.shared.fits.design_report import (
    add_comparison,
    add_design,
    add_projectors,
    fit_title,
    null_space_sections,
)
from lmscli.commands.shared.fits.parameters import add_solution
from lmscli.commands.shared.fits.solution import FitSolution
from lmscli.commands.shared.fits.uncertainty import add_predictions, add_uncertainty, note_uncounted_rows
from lmscli.commands.shared.fits.variant import Variant
from lmscli.errors import NoAnswer, NotAskedFor
from lmscli.report.entries import Identity, Lookup, Report, Section, Slip, Value, absent, as_matrix, require_listed
from lmscli.report.figures import Panel
from lmscli.report.layout import MOST_ROWS
from lmscli.report.style import Style
from lmscli.solver.steps import Step, adjoint_mark

_CHAIN = ["whitener", "normal_matrix", "normal_rhs", "solution", "equation", "fitted", "residual", "rss", "dof"]
_CHAIN += ["residual_sd", "covariance", "std_errors", "r_squared", "prediction", "derived"]
_KEYS_OF_OPTIONS = {
    "--constraint": ["constraints", "multipliers", "slack", "active"],
    "--ridge": ["objective", "effective_parameters"],
    "--orders": ["orders"],
}


def fit_report(solution: FitSolution) -> Report:
    """Describe a least-squares solution: its keys, how they are shown and judged, its steps and its plot."""
    problem, fit, inference = solution.problem, solution.fit, solution.inference
    if not problem.design.has_response:
        from lmscli.commands.shared.fits.estimator_report import estimator_report

        return estimator_report(solution)
    names = problem.design.model.parameters
    report = Report(fit_title(solution))
    _add_solution(report, solution)
    _add_rows(report, solution)
    quality, *uncertainty = add_uncertainty(report, inference, names)
    if not problem.shows_statistics:
        quality, uncertainty = quality._replace(keys=["rss"]), []
    at = (
        (problem.at[0], (problem.at[0] @ fit.solution + problem.at[1]).entries(), problem.at[2]) if problem.at else None
    )
    variants, analysed = list(_add_variants(report, solution)), add_analysis(report, solution.analysis)
    report.sections = [
        Section("Solution", ["solution"], "parameter"),
        *add_predictions(report, inference, at, solution.analysis.new_weight),
        *(section for variant in analysed for section in variant.sections),
        *null_space_sections(solution),
        *(section for variant in variants for section in variant.sections),
        quality._replace(keys=["rows", "rank", *quality.keys, *criteria_keys(solution.analysis)]),
        *uncertainty,
        *add_comparison(report, solution),
        *([Section("Rows", ["fitted", "residual"], "row")] if problem.sums.rows <= MOST_ROWS else []),
        *(section for variant in analysed for section in variant.last_sections),
        add_projectors(report, solution),
    ]
    if problem.at:
        rows, offsets, _ = problem.at
        predict = report.entries["prediction"]._replace(
            derive=lambda get: (rows @ as_matrix(get("solution")) + offsets).entries()
        )
        report.entries["prediction"] = predict
    report.chain, report.save = list(_CHAIN), solution.save
    _add_notes(solution)
    _add_homework(report, solution, variants + analysed)
    return report


def _add_variants(report: Report, solution: FitSolution) -> Iterator[Variant]:
    """Add what each further option asks for. Its module is imported only then, so a plain fit starts no later."""
    problem = solution.problem
    has_svd = problem.svd or problem.rcond is not None
    for option, keys in _KEYS_OF_OPTIONS.items():
        for key in keys:
            report.add(key, "", absent("It was not asked for.", f"Give {option}.", NotAskedFor), wanted=False)
    if problem.constraints:
        from lmscli.commands.shared.fits.constrained import add_constraints

        yield add_constraints(report, solution, fit_report)
    if problem.penalty:
        from lmscli.commands.shared.fits.ridge import add_ridge

        yield add_ridge(report, solution, fit_report)
    if has_svd:
        from lmscli.commands.shared.fits.singular import singular_variant

        yield singular_variant(report, solution, fit_report)
    if problem.orders:
        from lmscli.commands.shared.fits.orders import add_orders

        yield add_orders(report, solution)


def _add_homework(report: Report, solution: FitSolution, variants: Sequence[Variant]) -> None:
    def steps() -> Iterable[Step]:
        from lmscli.commands.shared.fits.working import fit_steps

        return fit_steps(report, solution, variants)

    def identities() -> Iterable[Identity]:
        from lmscli.commands.shared.fits.identities import fit_identities

        return fit_identities(report, solution, variants)

    def slips() -> Iterable[Slip]:
        from lmscli.commands.shared.fits.slips import fit_slips

        own = [slip for variant in variants for slip in variant.slips()]
        return [*own, *fit_slips(report, solution, fit_report)]

    def figure() -> list[Panel]:
        from lmscli.commands.shared.fits.figures import fit_figure

        panels = fit_figure(solution.problem.design, solution.analysis, solution.problem.shows_statistics)
        for variant in variants:
            with suppress(NoAnswer):
                panels += variant.panels()
        return panels

    report.steps, report.identities, report.slips, report.figure = steps, identities, slips, figure


def _add_solution(report: Report, solution: FitSolution) -> None:
    problem, fit = solution.problem, solution.fit
    design, sums = problem.design, problem.sums
    names = design.model.parameters
    mark = adjoint_mark(sums.gram) + problem.weight_symbol

    is_truncated = solution.is_truncated

    def appraise(answer: Value) -> str:
        mine, style = as_matrix(answer), Style()
        if not fit.is_feasible(mine):
            return "It breaks a constraint."
        what = "penalised rss" if fit.penalty else "rss"
        own, best = (style.words(fit.objective(each)) for each in (mine, fit.solution))
        return f"Its {what} is {own}, against {'that of the truncated fit' if is_truncated else 'the least'}, {best}."

    def from_normal_equations(get: Lookup) -> Value:
        sides = as_matrix(get("normal_matrix")), as_matrix(get("normal_rhs"))
        return solution.estimate_from_normal_equations(*sides).entries()

    add_solution(
        report,
        design.model,
        design.columns,
        fit.solution,
        is_best=fit.is_minimiser,
        directions=lambda: fit.null_space,
        appraise=appraise,
        derive=from_normal_equations,
    )
    add_design(report, solution)
    report.add("consistent", "Aθ = b has a solution", lambda: solution.is_consistent)
    report.add("normal_rhs", f"A{mark}b", sums.normal_rhs.entries, names=names)
    rss = "weighted rss" if problem.weight_kind else "rss"
    report.add("rss", rss, lambda: fit.rss, derive=lambda get: _rss_of(solution, get))


def _rss_of(solution: FitSolution, get: Lookup) -> Value:
    if solution.fit.sums.rows > limits.LISTED_ROWS:
        return solution.fit.sums.rss_at(as_matrix(get("solution")))
    return solution.weighted_square(as_matrix(get("residual")))


def _add_rows(report: Report, solution: FitSolution) -> None:
    problem, fit = solution.problem, solution.fit
    design = problem.design

    def fitted(get: Lookup) -> Value:
        require_listed(problem.sums.rows, "Use --residuals PATH.")
        return solution.fitted_at(as_matrix(get("solution"))).entries()

    def residual(get: Lookup) -> Value:
        return (-as_matrix(get("fitted")) + design.response + design.offsets).entries()

    def own_fitted() -> Value:
        return (design.response + design.offsets).entries() if fit.meets_every_row else fitted(report.__getitem__)

    def own_residual() -> Value:
        return [ZERO] * problem.sums.rows if fit.meets_every_row else residual(report.__getitem__)

    report.add("fitted", "fitted", own_fitted, derive=fitted)
    report.add("residual", "residual", own_residual, derive=residual)


def _add_notes(solution: FitSolution) -> None:
    problem, fit = solution.problem, solution.fit
    scope, sums, model = current(), problem.sums, problem.design.model
    if not fit.is_unique and not solution.is_truncated:
        scope.caution("The solution is not unique: many fit equally well, and this is the one of minimum norm.")
    if sums.gram.is_complex:
        scope.note("The data are complex, so every transpose is a conjugate transpose.")
    note_uncounted_rows(sums)
    if collinear := [model.parameters[place] for place in solution.inference.collinear_columns(model.intercept)]:
        listed = ", ".join(collinear[:8]) + (", …" if len(collinear) > 8 else "")
        scope.caution(
            f"The columns for {listed} are nearly collinear. The answer is right for the data as given, but a small "
            "change in them would move it far. If they are rounded, try --rcond to drop the weak directions."
        )
