"""Describing a linear least-squares solution, for `ls` and `wls`."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

from lmscli import limits
from lmscli.algebra.scalar import ZERO
from lmscli.algebra.scope import current
from lmscli.commands.shared.fits.analysis_report import add_analysis, criteria_keys
from lmscli.commands.shared.fits.parameters import add_solution, other_minimisers
from lmscli.commands.shared.fits.solution import FitSolution
from lmscli.commands.shared.fits.uncertainty import add_predictions, add_uncertainty, note_uncounted_rows
from lmscli.commands.shared.fits.variant import Variant
from lmscli.errors import NoAnswer
from lmscli.grading.notations import judge_basis, judge_singular_values, judge_whitener
from lmscli.report.entries import Identity, Lookup, Report, Section, Slip, Value, absent, as_matrix, require_listed
from lmscli.report.figures import Panel
from lmscli.report.layout import MOST_ROWS
from lmscli.report.style import Style
from lmscli.solver.steps import Step, adjoint_mark

_CHAIN = ["whitener", "normal_matrix", "normal_rhs", "solution", "equation", "fitted", "residual", "rss", "dof"]
_CHAIN += ["residual_sd", "covariance", "std_errors", "r_squared", "prediction", "derived"]


def fit_report(solution: FitSolution) -> Report:
    """Describe a least-squares solution: its keys, how they are shown and judged, its steps and its plot."""
    problem, fit, inference = solution.problem, solution.fit, solution.inference
    names = problem.design.model.parameters
    report = Report(_title(solution))
    _add_solution(report, solution)
    _add_rows(report, solution)
    quality, *uncertainty = add_uncertainty(report, inference, names)
    at = (
        (problem.at[0], (problem.at[0] @ fit.solution + problem.at[1]).entries(), problem.at[2]) if problem.at else None
    )
    variants, analysed = list(_add_variants(report, solution)), add_analysis(report, solution.analysis)
    report.sections = [
        Section("Solution", ["solution"], "parameter"),
        *add_predictions(report, inference, at, solution.analysis.new_weight),
        *(section for variant in analysed for section in variant.sections),
        *([] if fit.is_unique else [Section(_null_space_title(solution), ["null_space"])]),
        *(section for variant in variants for section in variant.sections),
        quality._replace(keys=["rows", "rank", *quality.keys, *criteria_keys(solution.analysis)]),
        *uncertainty,
        *_add_comparison(report, solution),
        *([Section("Rows", ["fitted", "residual"], "row")] if problem.sums.rows <= MOST_ROWS else []),
        *(section for variant in analysed for section in variant.last_sections),
        *_add_projectors(report, solution),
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


def _title(solution: FitSolution) -> str:
    problem, fit = solution.problem, solution.fit
    qualities = {
        "truncated": solution.is_truncated,
        "constrained": problem.constraints,
        "weighted": problem.weight_kind,
        "ridge": problem.penalty,
    }
    words = [word for word, applies in qualities.items() if applies]
    return " ".join([*words, f"least squares, {fit.case}"]).capitalize()


def _null_space_title(solution: FitSolution) -> str:
    if solution.is_truncated:
        return "These rows span the dropped directions"
    if not all(constraint.is_equality for constraint in solution.problem.constraints):
        return "Other solutions lie along these rows, as far as the inequalities allow"
    return "Add any combination of these rows for another solution"


def _add_variants(report: Report, solution: FitSolution) -> Iterator[Variant]:
    """Add what each further option asks for. Its module is imported only then, so a plain fit starts no later."""
    problem = solution.problem
    rows, has_svd = problem.sums.rows, problem.svd or problem.rcond is not None
    report.add(
        "singular_values",
        "σ",
        lambda: solution.spectrum.singular_values(rows),
        wanted=has_svd,
        notation=judge_singular_values,
    )
    report.add("condition_number", "condition number", lambda: solution.spectrum.condition_number(rows), wanted=has_svd)
    report.add("orders", "", absent("Give --orders."), wanted=False)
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

        panels = fit_figure(solution.problem.design, solution.fit.solution)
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
    report.add("case", "case", lambda: fit.case)
    report.add("consistent", "Aθ = b has a solution", lambda: solution.is_consistent)
    report.add("rank", "rank", lambda: fit.rank)
    report.add("unique", "unique", lambda: fit.is_unique)
    report.add("normal_matrix", f"A{mark}A", lambda: sums.normal_matrix, names=names, columns=names)
    report.add("normal_rhs", f"A{mark}b", sums.normal_rhs.entries, names=names)
    report.add("whitener", "L", lambda: solution.whitener, wanted=bool(problem.weight_kind), notation=judge_whitener)
    report.add("null_space", "N", lambda: fit.null_space.T, columns=names, notation=judge_basis)
    report.add("rows", "rows", lambda: sums.rows)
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


def _add_comparison(report: Report, solution: FitSolution) -> Iterator[Section]:
    """Add the fit weighted by the known noise, whose covariance is the least by the Gauss-Markov theorem."""
    problem, fit = solution.problem, solution.fit
    if not problem.noise:
        return
    names = problem.design.model.parameters
    others = other_minimisers(lambda: solution.gauss_markov.fit)
    report.add(
        "wls_solution", "wls estimate", lambda: solution.gauss_markov.fit.solution.entries(), names=names, **others
    )
    report.add(
        "wls_covariance", "cov(θ̂) of wls", lambda: solution.gauss_markov.covariance(), names=names, columns=names
    )
    report.add("wls_std_errors", "wls std error", lambda: solution.gauss_markov.std_errors, names=names)
    report.entries["covariance"] = report.entries["covariance"]._replace(label="cov(θ̂) of ls")
    title = "With the weights V⁻¹" if fit.why_no_error_bars else "Gauss-Markov: weighting by V⁻¹ never does worse"
    yield Section(title, ["wls_solution", "wls_std_errors"], "parameter")
    yield Section(
        "Covariance with weighting", ["covariance", "wls_covariance"] if len(names) == 1 else ["wls_covariance"]
    )


def _add_projectors(report: Report, solution: FitSolution) -> Iterator[Section]:
    problem = solution.problem
    if problem.projectors and problem.is_altered:
        current().note("P projects onto all the columns of A, whatever the constraints, ridge or truncation.")
    report.add("P", "P", lambda: solution.projector.onto, wanted=problem.projectors)
    report.add("P_perp", "P⊥", lambda: solution.projector.away, wanted=problem.projectors)
    yield Section("Projectors", ["P", "P_perp"])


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
