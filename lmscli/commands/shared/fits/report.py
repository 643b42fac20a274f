"""The entries of a least-squares report."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache

from lmscli import limits
from lmscli.algebra.scalar import ONE, ZERO
from lmscli.algebra.scope import current
from lmscli.commands.shared.fits.parameters import add_solution, other_minimisers
from lmscli.commands.shared.fits.problem import FitProblem
from lmscli.commands.shared.fits.uncertainty import add_predictions, add_uncertainty, note_uncounted_rows
from lmscli.commands.shared.fits.variant import Variant
from lmscli.errors import NoAnswer
from lmscli.grading.notations import judge_basis, judge_singular_values, judge_whitener
from lmscli.report.entries import Lookup, Report, Section, Value, absent, as_matrix, require_listed
from lmscli.report.layout import MOST_ROWS
from lmscli.report.style import Style
from lmscli.solver.inference import Inference
from lmscli.solver.least_squares import Fit, Sums
from lmscli.solver.normal import best_solution
from lmscli.solver.projection import Projector
from lmscli.solver.steps import adjoint_mark

_CHAIN = ["whitener", "normal_matrix", "normal_rhs", "solution", "equation", "fitted", "residual", "rss", "dof"]
_CHAIN += ["residual_sd", "covariance", "std_errors", "r_squared", "prediction"]


def fit_report(problem: FitProblem, fit: Fit | None = None) -> Report:
    fit = fit or problem.solved()
    inference, names = problem.inference(fit), problem.design.model.parameters
    report = Report(_title(problem, fit))
    _add_solution(report, problem, fit)
    _add_rows(report, problem, fit)
    quality, *uncertainty = add_uncertainty(report, inference, names)
    at = (
        (problem.at[0], (problem.at[0] @ fit.solution + problem.at[1]).entries(), problem.at[2]) if problem.at else None
    )
    variants = list(_add_variants(report, problem, fit))
    report.sections = [
        Section("Solution", ["solution"], "parameter"),
        *add_predictions(report, inference, at, problem.new_weight),
        *([] if fit.is_unique else [Section(_null_space_title(problem, fit), ["null_space"])]),
        *(section for variant in variants for section in variant.sections),
        quality._replace(keys=["rows", "rank", *quality.keys]),
        *uncertainty,
        *_add_comparison(report, problem, fit),
        *([Section("Rows", ["fitted", "residual"], "row")] if problem.sums.rows <= MOST_ROWS else []),
        *_add_projectors(report, problem),
    ]
    if problem.at:
        rows, offsets, _ = problem.at
        predict = report.entries["prediction"]._replace(
            derive=lambda get: (rows @ as_matrix(get("solution")) + offsets).entries()
        )
        report.entries["prediction"] = predict
    report.chain = list(_CHAIN)
    _add_notes(problem, fit, inference)
    _add_homework(report, problem, fit, inference, variants)
    return report


def _is_truncated(problem: FitProblem, fit: Fit) -> bool:
    return problem.rcond is not None and not fit.is_plain


def _title(problem: FitProblem, fit: Fit) -> str:
    qualities = {
        "truncated": _is_truncated(problem, fit),
        "constrained": problem.constraints,
        "weighted": problem.weight_kind,
        "ridge": problem.penalty,
    }
    words = [word for word, applies in qualities.items() if applies]
    return " ".join([*words, f"least squares, {fit.case}"]).capitalize()


def _null_space_title(problem: FitProblem, fit: Fit) -> str:
    if _is_truncated(problem, fit):
        return "These rows span the dropped directions"
    if not all(constraint.is_equality for constraint in problem.constraints):
        return "Other solutions lie along these rows, as far as the inequalities allow"
    return "Add any combination of these rows for another solution"


def _add_variants(report: Report, problem: FitProblem, fit: Fit) -> Iterator[Variant]:
    """Each is imported only when it is asked for, so that a plain fit starts no later."""

    @cache
    def spectrum() -> Value:
        from lmscli.commands.shared.fits.singular import spectrum_of

        return spectrum_of(fit)

    rows, has_svd = problem.sums.rows, problem.svd or problem.rcond is not None
    report.add(
        "singular_values", "σ", lambda: spectrum().singular_values(rows), wanted=has_svd, notation=judge_singular_values
    )
    report.add("condition_number", "condition number", lambda: spectrum().condition_number(rows), wanted=has_svd)
    report.add("orders", "", absent("Give --orders."), wanted=False)
    if problem.constraints:
        from lmscli.commands.shared.fits.constrained import add_constraints

        yield add_constraints(report, problem, fit, fit_report)
    if problem.penalty:
        from lmscli.commands.shared.fits.ridge import add_ridge

        yield add_ridge(report, problem, fit, fit_report)
    if has_svd:
        from lmscli.commands.shared.fits.singular import singular_variant

        yield singular_variant(report, problem, fit, spectrum(), fit_report)
    if problem.orders:
        from lmscli.commands.shared.fits.orders import add_orders

        yield add_orders(report, problem, fit)


def _add_homework(
    report: Report, problem: FitProblem, fit: Fit, inference: Inference, variants: Sequence[Variant]
) -> None:
    def steps() -> Value:
        from lmscli.commands.shared.fits.working import fit_steps

        return fit_steps(report, problem, fit, inference, variants)

    def identities() -> Value:
        from lmscli.commands.shared.fits.identities import fit_identities

        return fit_identities(report, problem, fit, variants)

    def slips() -> Value:
        from lmscli.commands.shared.fits.slips import fit_slips

        own = [slip for variant in variants for slip in variant.slips()]
        return [*own, *fit_slips(report, problem, fit, fit_report)]

    def figure() -> Value:
        from lmscli.commands.shared.fits.figures import fit_figure

        panels = fit_figure(problem.design, fit.solution)
        for variant in variants:
            with suppress(NoAnswer):
                panels += variant.panels()
        return panels

    report.steps, report.identities, report.slips, report.figure = steps, identities, slips, figure


def _add_solution(report: Report, problem: FitProblem, fit: Fit) -> None:
    design, sums = problem.design, problem.sums
    names = design.model.parameters
    mark = adjoint_mark(sums.gram) + "W" * bool(problem.weight_kind)

    is_truncated = _is_truncated(problem, fit)

    def appraise(answer: Value) -> str:
        mine, style = as_matrix(answer), Style()
        if not fit.is_feasible(mine):
            return "It breaks a constraint."
        what = "penalised rss" if fit.penalty else "rss"
        own, best = (style.words(fit.objective(each)) for each in (mine, fit.solution))
        return f"Its {what} is {own}, against {'that of the truncated fit' if is_truncated else 'the least'}, {best}."

    def from_normal_equations(get: Lookup) -> Value:
        if fit.exact_rows.left.height or fit.why_no_error_bars or not fit.is_unique:
            return report["solution"]
        return best_solution(as_matrix(get("normal_matrix")), as_matrix(get("normal_rhs"))).entries()

    def is_consistent() -> bool:
        is_altered = problem.penalty or problem.constraints or problem.rcond is not None
        return (Fit(sums) if is_altered else fit).rss.is_zero()

    def whitener() -> Value:
        weighting = problem.weighting() if sums.rows <= limits.LISTED_ROWS else None
        if weighting is None:
            raise NoAnswer("It is given for weighted fits of few rows.")
        return weighting.whitener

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
    report.add("consistent", "Aθ = b has a solution", is_consistent)
    report.add("rank", "rank", lambda: fit.rank)
    report.add("unique", "unique", lambda: fit.is_unique)
    report.add("normal_matrix", f"A{mark}A", lambda: sums.normal_matrix, names=names, columns=names)
    report.add("normal_rhs", f"A{mark}b", sums.normal_rhs.entries, names=names)
    report.add("whitener", "L", whitener, wanted=bool(problem.weight_kind), notation=judge_whitener)
    report.add("null_space", "N", lambda: fit.null_space.T, columns=names, notation=judge_basis)
    report.add("rows", "rows", lambda: sums.rows)
    rss = "weighted rss" if problem.weight_kind else "rss"
    report.add("rss", rss, lambda: fit.rss, derive=lambda get: _rss_of(problem, get))


def _rss_of(problem: FitProblem, get: Lookup) -> Value:
    if problem.sums.rows > limits.LISTED_ROWS:
        return problem.sums.rss_at(as_matrix(get("solution")))
    residual, weighting = as_matrix(get("residual")), problem.weighting()
    return (residual.H @ (weighting.times(residual) if weighting else residual))[0, 0].real


def _add_rows(report: Report, problem: FitProblem, fit: Fit) -> None:
    design = problem.design

    def fitted(get: Lookup) -> Value:
        require_listed(problem.sums.rows, "Use --residuals PATH.")
        return (design.matrix @ as_matrix(get("solution")) + design.offsets).entries()

    def residual(get: Lookup) -> Value:
        return (-as_matrix(get("fitted")) + design.response + design.offsets).entries()

    def own_fitted() -> Value:
        return (design.response + design.offsets).entries() if fit.meets_every_row else fitted(report.__getitem__)

    def own_residual() -> Value:
        return [ZERO] * problem.sums.rows if fit.meets_every_row else residual(report.__getitem__)

    report.add("fitted", "fitted", own_fitted, derive=fitted)
    report.add("residual", "residual", own_residual, derive=residual)


def _add_comparison(report: Report, problem: FitProblem, fit: Fit) -> Iterator[Section]:
    """Gauss-Markov: no linear unbiased estimator has a smaller covariance than the weighted one."""
    if not problem.noise:
        return
    design, noise, names = problem.design, problem.noise.covariance, problem.design.model.parameters

    @cache
    def weighted() -> Inference:
        best = problem._replace(sums=Sums.of(design.matrix, design.response, noise)).solved()
        return Inference(best, problem.level, ONE)

    others = other_minimisers(lambda: weighted().fit)
    report.add("wls_solution", "wls estimate", lambda: weighted().fit.solution.entries(), names=names, **others)
    report.add("wls_covariance", "cov(θ̂) of wls", lambda: weighted().covariance(), names=names, columns=names)
    report.add("wls_std_errors", "wls std error", lambda: weighted().std_errors, names=names)
    report.entries["covariance"] = report.entries["covariance"]._replace(label="cov(θ̂) of ls")
    title = "With the weights V⁻¹" if fit.why_no_error_bars else "Gauss-Markov: weighting by V⁻¹ never does worse"
    yield Section(title, ["wls_solution", "wls_std_errors"], "parameter")
    yield Section("Covariance with weighting", ["covariance"] * (len(names) == 1) + ["wls_covariance"])


def _add_projectors(report: Report, problem: FitProblem) -> Iterator[Section]:
    @cache
    def projector() -> Projector:
        if problem.sums.rows > limits.PROJECTOR_SIDE:
            raise NoAnswer(f"Projectors are given for up to {limits.PROJECTOR_SIDE:,} rows.")
        if problem.sums.noise_free.left.height:
            raise NoAnswer("With noise-free rows there is no inner product to project in.")
        return Projector(problem.design.matrix, problem.weighting())

    if problem.projectors and (problem.penalty or problem.constraints or problem.rcond is not None):
        current().note("P projects onto all the columns of A, whatever the constraints, ridge or truncation.")
    report.add("P", "P", lambda: projector().onto, wanted=problem.projectors)
    report.add("P_perp", "P⊥", lambda: projector().away, wanted=problem.projectors)
    yield Section("Projectors", ["P", "P_perp"])


def _add_notes(problem: FitProblem, fit: Fit, inference: Inference) -> None:
    scope, sums, model = current(), problem.sums, problem.design.model
    if not fit.is_unique and not _is_truncated(problem, fit):
        scope.caution("The solution is not unique: many fit equally well, and this is the one of minimum norm.")
    if sums.gram.is_complex:
        scope.note("The data are complex, so every transpose is a conjugate transpose.")
    note_uncounted_rows(sums)
    if collinear := [model.parameters[place] for place in inference.collinear_columns(model.intercept)]:
        listed = ", ".join(collinear[:8]) + (", …" if len(collinear) > 8 else "")
        scope.caution(
            f"The columns for {listed} are nearly collinear. The answer is right for the data as given, but a small "
            "change in them would move it far. If they are rounded, try --rcond to drop the weak directions."
        )
