"""The results of a linear fit that depend on A and the weights alone, and so are there with or without b."""

from collections.abc import Iterator

from lmscli import limits
from lmscli.algebra.scope import current
from lmscli.commands.shared.fits.parameters import other_minimisers
from lmscli.commands.shared.fits.solution import FitSolution
from lmscli.grading.notations import judge_basis, judge_singular_values, judge_whitener
from lmscli.report.entries import Report, Section
from lmscli.solver.steps import adjoint_mark

_SHOWN_PROJECTOR = 8


def fit_title(solution: FitSolution) -> str:
    """Return the kind of fit and of system, such as `Weighted least squares, overdetermined`."""
    problem, fit = solution.problem, solution.fit
    qualities = {
        "truncated": solution.is_truncated,
        "constrained": problem.constraints,
        "weighted": problem.weight_kind,
        "ridge": problem.penalty,
    }
    words = [word for word, applies in qualities.items() if applies]
    return " ".join([*words, f"least squares, {fit.case}"]).capitalize()


def add_design(report: Report, solution: FitSolution) -> None:
    """Add the rank, the normal matrix, the null space, the estimator matrix and the singular values."""
    problem, fit = solution.problem, solution.fit
    sums, names = problem.sums, problem.design.model.parameters
    mark, has_svd = adjoint_mark(sums.gram) + problem.weight_symbol, problem.svd or problem.rcond is not None
    report.add("case", "case", lambda: fit.case)
    report.add("rank", "rank", lambda: fit.rank)
    report.add("unique", "unique", lambda: fit.is_unique)
    report.add("normal_matrix", f"A{mark}A", lambda: sums.normal_matrix, names=names, columns=names)
    report.add("whitener", "L", lambda: solution.whitener, wanted=bool(problem.weight_kind), notation=judge_whitener)
    report.add("null_space", "N", lambda: fit.null_space.T, columns=names, notation=judge_basis)
    report.add("rows", "rows", lambda: sums.rows)
    is_main = not problem.design.has_response
    letter = "K" if problem.weight_kind or problem.is_altered else "A⁺"
    report.add("estimator_matrix", letter, lambda: solution.estimator_matrix, names=names, main=is_main, wanted=is_main)
    report.add(
        "singular_values",
        "σ",
        lambda: solution.spectrum.singular_values(sums.rows),
        wanted=has_svd,
        notation=judge_singular_values,
    )
    report.add(
        "condition_number", "condition number", lambda: solution.spectrum.condition_number(sums.rows), wanted=has_svd
    )


def null_space_sections(solution: FitSolution) -> Iterator[Section]:
    """Yield the section of the null space, unless the solution is unique."""
    if solution.is_truncated:
        yield Section("These rows span the dropped directions", ["null_space"])
    elif not solution.fit.is_unique:
        is_bounded = not all(constraint.is_equality for constraint in solution.problem.constraints)
        title = "Other solutions lie along these rows, as far as the inequalities allow"
        yield Section(title if is_bounded else "Add any combination of these rows for another solution", ["null_space"])


def add_projectors(report: Report, solution: FitSolution) -> Section:
    """Add P and P⊥. A small exercise in numbers shows them unasked, unless P is I or does not give the fit."""
    problem, sums = solution.problem, solution.problem.sums
    if problem.projectors and problem.is_altered:
        current().note("P projects onto all the columns of A, whatever the constraints, ridge or truncation.")
    is_plain = not (problem.is_altered or sums.noise_free.left.height or sums.normal_matrix.symbols)
    is_telling = problem.is_exercise and is_plain and solution.fit.rank < sums.rows <= _SHOWN_PROJECTOR
    wanted = problem.projectors or (is_telling and problem.design.has_response)
    exists = sums.rows <= limits.PROJECTOR_SIDE and not sums.noise_free.left.height
    shape = (sums.rows, sums.rows) if exists else ()
    report.add("P", "P", lambda: solution.projector.onto, wanted=wanted, shape=shape)
    report.add("P_perp", "P⊥", lambda: solution.projector.away, wanted=wanted, shape=shape)
    return Section("Projectors", ["P", "P_perp"])


def add_comparison(report: Report, solution: FitSolution) -> Iterator[Section]:
    """Add the fit weighted by the known noise, whose covariance is the least by the Gauss-Markov theorem."""
    problem, fit = solution.problem, solution.fit
    if not problem.noise:
        return
    names = problem.design.model.parameters
    own, best = ("with these weights", "with V⁻¹") if problem.weight_kind else ("of ls", "of wls")
    label = "" if problem.weight_kind else "wls "
    if problem.design.has_response:
        others = other_minimisers(lambda: solution.gauss_markov.fit)
        estimate = f"{label}estimate"
        report.add(
            "wls_solution", estimate, lambda: solution.gauss_markov.fit.solution.entries(), names=names, **others
        )
    report.add(
        "wls_covariance", f"cov(θ̂) {best}", lambda: solution.gauss_markov.covariance(), names=names, columns=names
    )
    report.add("wls_std_errors", f"{label}std error", lambda: solution.gauss_markov.std_errors, names=names)
    report.entries["covariance"] = report.entries["covariance"]._replace(label=f"cov(θ̂) {own}")
    title = "With the weights V⁻¹" if fit.why_no_error_bars else "Gauss-Markov: weighting by V⁻¹ never does worse"
    yield Section(title, ["wls_solution", "wls_std_errors"], "parameter")
    is_alone = len(names) == 1 and problem.design.has_response
    yield Section(
        "Covariance with the weights V⁻¹", ["covariance", "wls_covariance"] if is_alone else ["wls_covariance"]
    )
