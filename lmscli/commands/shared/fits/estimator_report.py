"""Describing a problem with no b: the matrix that takes any b to the estimate, and the covariance that it gives."""

from collections.abc import Iterator
from contextlib import suppress

from lmscli.algebra.elimination import inverse
from lmscli.algebra.matrix import Matrix
from lmscli.algebra.scope import current
from lmscli.commands.shared.fits.design_report import (
    add_comparison,
    add_design,
    add_projectors,
    fit_title,
    null_space_sections,
)
from lmscli.commands.shared.fits.solution import FitSolution
from lmscli.commands.shared.fits.working import SHOWN_ROWS, projector_steps, uncertainty_steps, whitening_steps
from lmscli.commands.shared.projections.homework import projector_identities, swapped_projectors
from lmscli.errors import NoAnswer, NotDetermined, counted
from lmscli.report.entries import Identity, MainTable, Report, Section, Slip, absent, as_matrix, leaves
from lmscli.report.figures import Panel
from lmscli.solver.noise import Weighting
from lmscli.solver.steps import Step, adjoint_mark, step


def estimator_report(solution: FitSolution) -> Report:
    """Describe the estimator θ̂ = Kb: the pseudo-inverse of A, or with weights those of the weighted fit."""
    problem, inference = solution.problem, solution.inference
    names, is_known = problem.design.model.parameters, inference.is_known
    report = Report(fit_title(solution))
    report.add("parameters", "parameters", lambda: names)
    add_design(report, solution)
    report.add("solution", "estimate", absent("It needs the data.", "Give --b."), wanted=False)
    unknown = absent("With no b, it needs the noise.", "Give --noise-cov.")
    covariance = inference.covariance if is_known else unknown
    report.add("covariance", "cov(θ̂)", covariance, names=names, columns=names, wanted=is_known)
    report.add(
        "std_errors", "std error", (lambda: inference.std_errors) if is_known else unknown, names=names, wanted=is_known
    )
    letter = report.entries["estimator_matrix"].label
    report.sections = [
        Section(f"Estimator: θ̂ = {letter}b", ["estimator_matrix"]),
        *null_space_sections(solution),
        Section("Singular values", ["singular_values", "condition_number"]),
        Section("Uncertainty", ["std_errors"], "parameter"),
        Section("Covariance", ["covariance"]),
        *add_comparison(report, solution),
        add_projectors(report, solution),
    ]
    report.chain = ["whitener", "normal_matrix", "estimator_matrix", "covariance", "std_errors"]
    report.steps, report.identities = lambda: _steps(report, solution), lambda: _identities(report, solution)
    report.slips, report.figure = lambda: _slips(report, solution), lambda: _figure(solution)
    header = ["parameter", *(f"b{row + 1}" for row in range(problem.sums.rows))]
    report.main_table = lambda: MainTable(
        header, [[name, *row] for name, row in zip(names, report["estimator_matrix"], strict=True)]
    )
    current().note("There is no --b, so this is the matrix that takes any b to the estimate.")
    if not solution.fit.is_unique and not solution.is_truncated:
        current().caution("The solution is not unique: this estimator gives the one of minimum norm.")
    return report


def _steps(report: Report, solution: FitSolution) -> Iterator[Step]:
    problem, fit = solution.problem, solution.fit
    matrix, is_short = problem.design.matrix, problem.sums.rows <= SHOWN_ROWS
    mark, letter = adjoint_mark(matrix, problem.sums.gram), report.entries["estimator_matrix"].label
    product, found = f"A{mark}{problem.weight_symbol}", as_matrix(report["estimator_matrix"])
    gram = f"({product}A{' + λD' if fit.penalty else ''})" + ("⁻¹" if fit.is_unique else "⁺")
    if problem.weight_kind:
        yield from whitening_steps(problem, mark, is_short)
    yield step(
        f"Form the normal matrix. The rank is {fit.rank}, with {counted(problem.sums.size, 'unknown')}.",
        (f"{product}A = ", problem.sums.normal_matrix),
    )
    if not fit.is_plain:
        dropped = "Drop the small singular values" if solution.is_truncated else "Meet the rows with no noise exactly"
        yield step(f"{dropped}, and solve for each column of the identity as b.", (f"{letter} = ", found))
    elif fit.case == "underdetermined" and not problem.weight_kind and not fit.penalty:
        outer = matrix @ matrix.H
        yield step(
            "The rows are independent, so the pseudo-inverse is the right inverse of minimum norm.",
            (f"AA{mark} = ", outer),
            (f"A⁺ = A{mark}(AA{mark})⁻¹ = ", matrix.H, " ", inverse(outer), " = ", found),
        )
    else:
        text = "Invert it" if fit.is_unique else "Take its pseudo-inverse"
        yield step(
            f"{text}, and multiply by {product}.", (f"{gram} = ", fit.spread), (f"{letter} = {gram}{product} = ", found)
        )
    with suppress(NoAnswer):
        yield from uncertainty_steps(report, solution.inference, gram, mark)
    if problem.projectors:
        yield from projector_steps(report, solution, product)


def _identities(report: Report, solution: FitSolution) -> Iterator[Identity]:
    """Yield the Penrose conditions under the weights, or the equations that define an altered estimator."""
    problem, fit = solution.problem, solution.fit
    matrix, weighting, found = problem.design.matrix, problem.weighting(), as_matrix(report["estimator_matrix"])
    k, mark, weight = report.entries["estimator_matrix"].label, adjoint_mark(matrix, found), problem.weight_symbol
    weighted, back = weighting.times(matrix) if weighting else matrix, found @ matrix
    if fit.is_plain:
        gram = f"(A{mark}{weight}A + λD)" if fit.penalty else f"A{mark}{weight}A"
        yield Identity(f"{gram} {k} = A{mark}{weight}", lambda: (fit.matrix @ found).equals(weighted.H))
    if not fit.penalty:
        yield Identity(f"{k}A{k} = {k}", lambda: (back @ found).equals(found))
        if fit.is_unique:
            yield Identity(f"{k}A = I: the estimate is unbiased", lambda: back.equals(Matrix.identity(back.height)))
        else:
            yield Identity(f"{k}A = ({k}A){mark}: minimum norm", lambda: back.equals(back.H))
    if not problem.is_altered and problem.sums.observations == problem.sums.rows:
        yield Identity(f"A{k}A = A", lambda: (matrix @ back).equals(matrix))
    if solution.inference.is_known:
        yield Identity(f"cov(θ̂) = {k}V{k}{mark}", lambda: _has_covariance(report, solution, found))
    if problem.projectors:
        yield from projector_identities(report, problem.weighting(), lambda: solution.projector)


def _has_covariance(report: Report, solution: FitSolution, found: Matrix) -> bool:
    problem = solution.problem
    noise = problem.noise.covariance if problem.noise else problem.weighting()
    expected = found @ noise.swapped().times(found.H) if noise else found @ found.H * solution.inference.scale
    pairs = zip(leaves(report["covariance"]), expected.entries(), strict=True)
    return all(value is None or value.equals(other) for value, other in pairs)


def _slips(report: Report, solution: FitSolution) -> Iterator[Slip]:
    matrix, weighting = solution.problem.design.matrix, solution.problem.weighting()

    def reweighted(hint: str, other: Weighting | None) -> Slip:
        return Slip(hint, lambda: estimator_report(solution.reweighted(other)))

    if weighting:
        yield reweighted("The weights were ignored: this is ordinary least squares.", None)
        yield reweighted("The weights were inverted: a noisier row must count for less.", weighting.swapped())
    yield Slip(
        "The inverse of the normal matrix was left out.",
        lambda: {"estimator_matrix": (weighting.times(matrix) if weighting else matrix).H},
    )
    yield Slip(
        "This is the inverse of the normal matrix, which must still multiply the transpose of A.",
        lambda: {"estimator_matrix": solution.fit.spread},
    )
    if matrix.is_complex:
        yield Slip(
            "A was transposed without conjugating: complex data need Aᴴ, not Aᵀ.",
            lambda: {"estimator_matrix": inverse(matrix.T @ matrix) @ matrix.T},
        )
    yield swapped_projectors(report)


def _figure(solution: FitSolution) -> list[Panel]:
    from lmscli.commands.shared.fits.uncertainty_figures import ellipse_panels
    from lmscli.report.coordinates import stem_panel

    names, rows = solution.problem.design.model.parameters, solution.estimator_matrix.rows()
    if len(names) > SHOWN_ROWS:
        raise NotDetermined(f"The weights are drawn for up to {SHOWN_ROWS} unknowns.")
    weights = stem_panel("The weight of each entry of b", ("row", "weight"), dict(zip(names, rows, strict=True)))
    errors = [f"error of {name}" for name in names]
    return [weights, *(ellipse_panels(solution.inference, errors) if solution.inference.is_known else [])]
