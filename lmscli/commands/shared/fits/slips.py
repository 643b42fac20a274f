"""The usual mistakes in a least-squares problem, each made on purpose."""

import copy
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import TypeVar

from lmscli.algebra.elimination import inverse
from lmscli.algebra.matrix import Matrix, ones
from lmscli.algebra.scalar import ONE
from lmscli.commands.shared.fits.solution import FitSolution
from lmscli.commands.shared.fits.variant import Reporter
from lmscli.commands.shared.projections.homework import swapped_projectors
from lmscli.report.entries import Report, Slip, Value, as_matrix
from lmscli.solver.least_squares import Fit
from lmscli.solver.noise import Weighting

AnyFit = TypeVar("AnyFit", bound=Fit)
_MOST_ENTRIES = 20_000


def fit_slips(report: Report, solution: FitSolution, reporter: Reporter) -> Iterator[Slip]:
    """Yield the usual mistakes, each with the values that it leads to, so that --check can name one."""
    problem, fit = solution.problem, solution.fit
    sums = problem.sums
    if sums.rows * sums.size <= _MOST_ENTRIES:
        yield from _of_weights(solution, reporter)
        yield from _of_the_model(report, solution)
    yield from _of_the_noise(solution, reporter)
    yield Slip(
        "This is the right-hand side of the normal equations: they were not solved.",
        lambda: {"solution": sums.normal_rhs.entries()},
    )
    yield Slip(
        "The normal matrix was multiplied in, not inverted.",
        lambda: {"solution": (sums.normal_matrix @ sums.normal_rhs).entries()},
    )
    yield Slip("This is the residual, b − Aθ.", lambda: {"fitted": report["residual"]})
    yield Slip("This is the fitted value Aθ; the residual is b − Aθ.", lambda: {"residual": report["fitted"]})
    yield Slip("This is the mean of the squares; the rss is their sum.", lambda: {"rss": fit.rss / sums.observations})
    yield Slip("This is the unweighted sum of squares.", lambda: {"rss": as_matrix(report["residual"]).squared_norm()})
    yield Slip("This is the correlation, not its square.", lambda: {"r_squared": report["r_squared"].sqrt()})
    yield Slip("This is the share left unexplained, 1 − R².", lambda: {"r_squared": 1 - report["r_squared"]})
    yield swapped_projectors(report)


def _of_weights(solution: FitSolution, reporter: Reporter) -> Iterator[Slip]:
    weighting = solution.problem.weighting()
    if weighting is None:
        return

    def slip(hint: str, make: Callable[[], Weighting | None]) -> Slip:
        return Slip(hint, lambda: reporter(solution.reweighted(make())))

    is_covariance = weighting.is_covariance
    yield slip("The weights were ignored: this is ordinary least squares.", lambda: None)
    yield slip("The weights were inverted: a noisier row must count for less.", weighting.swapped)
    if weighting.full:
        diagonal = weighting.full.diagonal_entries()
        yield slip("The entries off the diagonal were ignored.", lambda: Weighting(diagonal, is_covariance))
        return
    roots, squares = (lambda: [x.sqrt() for x in weighting.diagonal]), [x * x for x in weighting.diagonal]
    unsquared = "The weights were not squared: 1/σ, with a standard deviation, in place of 1/σ², with a variance."
    yield slip(
        unsquared if is_covariance else "The square roots of the weights were used.",
        lambda: Weighting(roots(), is_covariance),
    )
    yield slip(
        "The weights were inverted and not squared: σ in place of 1/σ².", lambda: Weighting(roots(), not is_covariance)
    )
    squared = "The weights were squared: the rows were scaled by W, not by its square root."
    if solution.problem.weight_kind == "variance":
        squared += " Or a variance was taken for a standard deviation."
    yield slip(squared, lambda: Weighting(squares, is_covariance))


def _of_the_model(report: Report, solved: FitSolution) -> Iterator[Slip]:
    problem = solved.problem
    design, weighting = problem.design, problem.weighting()
    matrix, response, intercept = design.matrix, design.response, design.model.intercept

    def from_solution(solution: Matrix) -> dict[str, Value]:
        """Return this solution, and all the values that are worked out from it."""
        values: dict[str, Value] = {"solution": solution.entries()}
        for key in ("equation", "fitted", "residual", "rss", "prediction"):
            if derive := report.entries[key].derive:
                values[key] = derive(values.__getitem__)
        return values

    def fitted(columns: Matrix, target: Matrix = response) -> Matrix:
        return solved.estimate_from(columns, target)

    def unconjugated() -> dict[str, Value]:
        weighted = (weighting.times(matrix) if weighting else matrix).T
        gram, right = weighted @ matrix, weighted @ response
        found = {"normal_matrix": gram, "normal_rhs": right.entries()}
        if problem.sums.rows < problem.sums.size:
            return found | from_solution(matrix.T @ inverse(matrix @ matrix.T) @ response)
        return found | {"P": matrix @ inverse(gram) @ weighted} | from_solution(inverse(gram) @ right)

    if matrix.is_complex:
        yield Slip("A was transposed without conjugating: complex data need Aᴴ, not Aᵀ.", unconjugated)
    if intercept is None:
        yield Slip(
            "An intercept was added, but this model has none.",
            lambda: {"solution": fitted(ones(matrix.height).beside(matrix)).entries()},
        )
    elif matrix.width > 1:
        others = Matrix.identity(matrix.width).take(columns=[k for k in range(matrix.width) if k != intercept])
        forgotten = "The intercept was forgotten: this is the fit through the origin."
        yield Slip(forgotten, lambda: from_solution(others @ fitted(matrix @ others)))
        yield Slip(forgotten, lambda: {"solution": fitted(matrix @ others).entries()})
    if intercept is not None and matrix.width == 2:
        x, order = matrix.take(columns=[1 - intercept]), [intercept, 1 - intercept]

        def reverse() -> Matrix:
            return fitted(ones(matrix.height).beside(response), x)

        def turned() -> Matrix:
            constant, slope = reverse().entries()
            return Matrix.column([-constant / slope, ONE / slope])

        yield Slip("The roles are swapped: this fits x to y.", lambda: from_solution(reverse().take(order)))
        yield Slip(
            "The roles are swapped: x was fitted to y, and the line then solved for y.",
            lambda: from_solution(turned().take(order)),
        )


def miscounted_dof(
    fit: AnyFit, counts: Sequence[int], rule: str, reported: Callable[[AnyFit], Report]
) -> Iterator[Slip]:
    """Yield the slips of using each of `counts` as the degrees of freedom, or one too few or too many."""

    def with_dof(dof: int) -> Report:
        miscounted = copy.copy(fit)
        miscounted.dof = dof
        return reported(miscounted)

    for dof in dict.fromkeys([*counts, fit.dof - 1, fit.dof + 1]):
        if 0 < dof != fit.dof:
            hint = f"The degrees of freedom are wrong: {dof} were used, but there are {fit.dof} ({rule})."
            yield Slip(hint, partial(with_dof, dof))


def _of_the_noise(solution: FitSolution, reporter: Reporter) -> Iterator[Slip]:
    problem, fit = solution.problem, solution.fit
    sums = problem.sums
    counts = [sums.observations, sums.observations - 1, sums.rows - sums.size, sums.rows - fit.rank]
    yield from miscounted_dof(fit, counts, "observations − rank", lambda other: reporter(FitSolution(problem, other)))
    if problem.known_scale is None and not problem.noise:
        yield Slip(
            "The factor s² = rss/dof was left out.",
            lambda: reporter(FitSolution(problem._replace(known_scale=ONE), fit)),
        )
        yield Slip(
            "The noise was taken as known: the normal distribution was used in place of t.",
            lambda: reporter(FitSolution(problem._replace(known_scale=fit.rss / fit.dof), fit)),
        )
        return
    yield Slip(
        "The noise is known, but the error bars were rescaled by the residuals.",
        lambda: reporter(FitSolution(problem._replace(known_scale=None, noise=None), fit)),
    )
    if scale := problem.known_scale:
        yield Slip(
            "A standard deviation was used in place of the variance.",
            lambda: reporter(FitSolution(problem._replace(known_scale=scale.sqrt()), fit)),
        )
        yield Slip(
            "The variance was taken for a standard deviation.",
            lambda: reporter(FitSolution(problem._replace(known_scale=scale * scale), fit)),
        )
