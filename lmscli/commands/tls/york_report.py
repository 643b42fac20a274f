"""Describing York's fit: its keys, its steps, the identities that define it and its usual mistakes."""

from collections.abc import Callable, Iterator
from contextlib import suppress

from lmscli import limits
from lmscli.algebra.definite import ldl_factorisation
from lmscli.algebra.matrix import Matrix
from lmscli.algebra.scalar import ONE, ZERO, Scalar
from lmscli.algebra.scope import current
from lmscli.commands.shared.fits.parameters import add_solution, other_minimisers
from lmscli.commands.shared.fits.working import SHOWN_ROWS
from lmscli.commands.tls.error_bars import add_error_bars
from lmscli.commands.tls.york import RowErrors, YorkSolution
from lmscli.errors import NoAnswer, NotFound
from lmscli.inputs.terms import label_of
from lmscli.report.entries import Identity, Lookup, Report, Section, Slip, Value, absent, as_matrix, require_listed
from lmscli.report.figures import Panel
from lmscli.report.style import Style
from lmscli.solver.steps import Line, Step, step

_NUDGE = 1024  # parts of a standard error


def york_report(solution: YorkSolution) -> Report:
    """Describe York's fit, with the keys of total least squares wherever they have a meaning."""
    design, fit = solution.design, solution.fit
    report, names, rows = Report("Least squares with errors in x and y (York)"), design.model.parameters, fit.sums.rows

    def appraise(answer: Value) -> str:
        require_listed(rows)
        own, best = map(Style().words, (solution.chi2_at(as_matrix(answer)), fit.rss))
        return f"Its χ² is {own}, against the least, {best}."

    def residual(get: Lookup) -> Value:
        require_listed(rows)
        return solution.residual_at(as_matrix(get("solution"))).entries()

    def correction(get: Lookup) -> Value:
        require_listed(rows)
        return solution.correction_at(as_matrix(get("solution"))).rows()

    def figure() -> list[Panel]:
        from lmscli.commands.tls.figure import york_figure

        return york_figure(report, solution)

    response = label_of(design.model.response) if design.model.response else "b"
    columns = [*(names[place] for place in solution.noisy), response]
    add_solution(
        report,
        design.model,
        design.columns,
        fit.solution,
        is_best=lambda mine: False,
        directions=lambda: fit.null_space,
        appraise=appraise,
        derive=None,
    )
    report.add(
        "unique", "unique", absent("Only the minimum's own neighbourhood is examined.", kind=NotFound), wanted=False
    )
    report.add("rows", "rows", lambda: rows)
    for key in ("scatter", "singular_values"):
        report.add(key, key, absent("With known errors, the fit is not found from singular values."), wanted=False)
    report.add("rss", "weighted rss", lambda: fit.rss)
    report.add("residual", "residual", lambda: residual(report.__getitem__), derive=residual)
    report.add("correction", "[ΔA Δb]", lambda: correction(report.__getitem__), columns=columns, derive=correction)
    ordinary = other_minimisers(lambda: solution.ordinary)
    report.add("ls_solution", "ordinary ls", lambda: solution.ordinary.solution.entries(), names=names, **ordinary)
    more = add_error_bars(report, solution.analysis, solution.questions)
    report.save = solution.questions.writer(design, fit.solution)
    report.add("reduced_chi2", "χ²/dof", lambda: solution.analysis.inference.residual_variance)
    report.sections = [
        Section("Solution", ["solution"], "parameter"),
        *more.sections,
        Section("Quality of the fit", ["rows", "chi2", "dof", *(["reduced_chi2", "chi2_p_value"] if fit.dof else [])]),
        *more.last_sections,
    ]
    report.chain = ["solution", "equation", "residual", "correction", "prediction", "derived"]
    report.steps = lambda: [*_steps(report, solution), *more.steps()]
    report.identities = lambda: [*_identities(report, solution), *more.identities()]
    report.slips, report.figure = lambda: [*_slips(report, solution), *more.slips()], figure
    current().note("This is the lowest minimum of χ² that a search over all slopes found.")
    current().note("The errors are known, so the error bars are not rescaled, and use z. They are to first order.")
    return report


def _corrected(solution: YorkSolution, correction: Matrix) -> Matrix:
    """Return A + ΔA."""
    spread = Matrix.identity(solution.fit.sums.size).take(solution.noisy)
    return solution.design.matrix + correction.take(columns=range(len(solution.noisy))) @ spread


def _steps(report: Report, solution: YorkSolution) -> Iterator[Step]:
    fit, is_short = solution.fit, solution.fit.sums.rows <= SHOWN_ROWS
    variance = "σ_y² + Σ m²σ_x², over the slopes m"
    if len(solution.noisy) == 1:
        is_correlated = fit.sums.rows > limits.LISTED_ROWS or any(row.correlation != ZERO for row in solution.errors)
        variance = (
            "σ_y² + m²σ_x²"
            + (" − 2 m r σ_x σ_y, for the correlation r and" if is_correlated else ", for")
            + " the slope m"
        )
    yield step(f"Minimise χ² = Σ e²/v. Each point's residual e = b − Aθ has the variance v = {variance}.")
    if fit.sums.rows <= limits.LISTED_ROWS:
        with suppress(NoAnswer):
            estimate = solution.ordinary.solution.numeric()
            lines: list[Line] = [("θ₀ = ", solution.ordinary.solution, ",   χ² = ", solution.chi2_at(estimate))]
            for number in "₁₂":
                corrected = _corrected(solution, solution.correction_at(estimate))
                estimate = solution.weighted_by(solution.variances_at(estimate), corrected)
                lines.append((f"θ{number} = ", estimate, ",   χ² = ", solution.chi2_at(estimate)))
            yield step(
                "The weights W = diag(1/v) depend on θ, so iterate from the ordinary fit. Move each point onto the "
                "present fit, to get the corrected matrix Ã, and solve ÃᵀWA θ = ÃᵀWb.",
                *lines,
            )
    points: list[Line] = []
    if is_short:
        weights = Matrix.column([1 / each for each in solution.variances_at(fit.solution)])
        points = [("1/v = ", weights, ",   [ΔA Δb] = ", as_matrix(report["correction"]))]
    yield step(
        "At the minimum ÃᵀWe = 0, and the Hessian of χ² is positive definite.",
        ("θ̂ = ", fit.solution),
        *points,
        ("χ² = ", fit.rss),
    )
    yield step(
        "The errors are known, so the covariance is not scaled by the residuals.",
        ("cov(θ̂) = (ÃᵀWÃ)⁻¹ = ", as_matrix(report["covariance"])),
    )


def _holds_zero(matrix: Matrix) -> bool:
    """Each reported ball holds the true value, so an identity that holds has sides that overlap."""
    return all(entry.ball().contains(0) for entry in matrix.entries())


def _identities(report: Report, solution: YorkSolution) -> Iterator[Identity]:
    """Yield identities that are worked out from the rows, and so share nothing with the solver's sums."""
    design, estimate, covariance = solution.design, as_matrix(report["solution"]), as_matrix(report["covariance"])
    yield Identity("cov(θ̂) is positive definite", lambda: not ldl_factorisation(covariance).failure)
    if solution.fit.sums.rows > limits.LISTED_ROWS:
        return
    correction, chi2 = as_matrix(report["correction"]), report["chi2"]
    corrected, moved = _corrected(solution, correction), correction.take(columns=[correction.width - 1])
    weighted = corrected.rows_scaled([1 / each for each in solution.variances_at(estimate)]).T

    def nudges_cost() -> bool:
        moves = (Matrix.diagonal(report["std_errors"]) * (ONE / _NUDGE)).rows()
        others = (solution.chi2_at(estimate + Matrix.column(move) * side) for move in moves for side in (-1, 1))
        return not any(other.ball().real < chi2.ball().real for other in others)

    yield Identity("(A + ΔA)θ = b + Δb", lambda: _holds_zero(corrected @ estimate - design.response - moved))
    yield Identity("χ² = Σ e²/v", lambda: _holds_zero(Matrix.column([solution.chi2_at(estimate) - chi2])))
    yield Identity("ÃᵀWe = 0, where Ã = A + ΔA", lambda: _holds_zero(weighted @ solution.residual_at(estimate)))
    yield Identity("a small change in any one parameter does not lower χ²", nudges_cost)
    yield Identity(
        "cov(θ̂) ÃᵀWÃ = I", lambda: _holds_zero(covariance @ weighted @ corrected - Matrix.identity(covariance.width))
    )


def _slips(report: Report, solution: YorkSolution) -> Iterator[Slip]:
    fit = solution.fit

    def solved(hint: str, estimate: Callable[[], Matrix]) -> Slip:
        def values() -> dict[str, Value]:
            found: dict[str, Value] = {"solution": estimate().entries()}
            if derive := report.entries["equation"].derive:
                found["equation"] = derive(found.__getitem__)
            return found

        return Slip(hint, values)

    def refitted(hint: str, change: Callable[[RowErrors], RowErrors]) -> Slip:
        return solved(hint, lambda: solution.refitted(change))

    def with_settled_weights() -> Matrix:
        estimate = fit.solution
        for _ in range(40):
            found = solution.weighted_by(solution.variances_at(estimate))
            estimate = found.map(lambda value: Scalar(value.ball().mid()))
        return estimate

    def rescaled() -> dict[str, Value]:
        covariance = as_matrix(report["covariance"]) * report["reduced_chi2"]
        return {"covariance": covariance, "std_errors": [each.sqrt() for each in covariance.diagonal_entries()]}

    yield solved("This is ordinary least squares, which ignores the known errors.", lambda: solution.ordinary.solution)
    yield Slip("The errors are known, but the error bars were rescaled by χ²/dof.", rescaled)
    yield Slip("This is χ²/dof.", lambda: dict.fromkeys(["chi2", "rss"], report["reduced_chi2"]))
    if fit.sums.rows > limits.LISTED_ROWS // 10:
        return
    yield solved(
        "This weights by the errors in y alone.",
        lambda: solution.weighted_by([row.y * row.y for row in solution.errors]),
    )
    yield solved(
        "This reweights an ordinary fit by 1/v until it settles. That leaves out how v depends on the slope.",
        with_settled_weights,
    )
    yield refitted("This gives every x and y the same error.", lambda row: RowErrors([ONE] * len(row.x), ONE))
    yield refitted(
        "Standard deviations were taken for variances.",
        lambda row: row._replace(x=[x.numeric().sqrt() for x in row.x], y=row.y.numeric().sqrt()),
    )
    if len(solution.noisy) == 1:
        yield refitted("The errors of x and y are swapped.", lambda row: row._replace(x=[row.y], y=row.x[0]))
    if any(row.correlation != ZERO for row in solution.errors):
        yield refitted("The correlation of the errors was ignored.", lambda row: row._replace(correlation=ZERO))
