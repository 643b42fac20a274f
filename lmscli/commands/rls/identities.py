"""The identities that --verify tests on a recursive fit, by formulas that are not recursive."""

from collections.abc import Iterator

from lmscli import limits
from lmscli.algebra.matrix import Matrix
from lmscli.algebra.scalar import ONE, Scalar
from lmscli.commands.rls.problem import RecursiveProblem
from lmscli.commands.rls.solution import RecursiveSolution
from lmscli.report.entries import Identity, Report, as_matrix
from lmscli.solver.recursive import Recursion
from lmscli.solver.steps import adjoint_mark


def _faded_sums(problem: RecursiveProblem, final: Recursion) -> tuple[Matrix, Scalar]:
    """Return the faded Gram matrix of [A b], computed apart from the recursion, and λⁿ."""
    factor = problem.forgetting if final.information.gram.is_exact else problem.forgetting.numeric()
    if final.rows > limits.LISTED_ROWS:
        return problem._replace(prior=None).solved().information.gram, factor**final.rows
    values, weights = problem.all_rows()
    return values.H @ faded_rows(values, weights, factor), factor**final.rows


def faded_rows(values: Matrix, weights: Matrix, factor: Scalar) -> Matrix:
    """Return row k of n times its weight and times factorⁿ⁻ᵏ."""
    return values.rows_scaled([x * factor ** (values.height - row) for row, x in enumerate(weights.entries(), 1)])


def recursive_identities(report: Report, found: RecursiveSolution) -> Iterator[Identity]:
    """Yield the tests of the reported values against the batch normal equations and the update rule."""
    problem, final = found.problem, found.final
    gram, faded = _faded_sums(problem, final)
    places, mark, prior = range(final.size), adjoint_mark(gram), problem.prior
    matrix, right = gram.take(places, places), gram.take(places, [final.size])
    solution, identity = as_matrix(report["solution"]), Matrix.identity(final.size)
    pull = right - matrix @ solution
    if prior:
        name = f"P₀A{mark}W(b − Aθ) = λⁿ(θ − θ₀): the data and the prior balance"
        yield Identity(name, lambda: (prior.covariance @ pull).equals((solution - prior.mean) * faded))
    else:
        yield Identity(f"A{mark}W(b − Aθ) = 0: it is the batch solution", pull.is_zero)
    rss = gram[final.size, final.size] - (right.H @ solution)[0, 0] - (solution.H @ pull)[0, 0]
    yield Identity(f"rss = e{mark}We", lambda: rss.equals(report["rss"]))
    if not final.is_determined:
        null_space = final.information.null_space
        yield Identity("θ is orthogonal to the null space: minimum norm", lambda: (null_space.H @ solution).is_zero())
        return

    def inverts() -> bool:
        spread = as_matrix(report["covariance"])
        if prior:
            return ((prior.covariance @ matrix + identity * faded) @ spread).equals(prior.covariance)
        return (matrix @ spread).equals(identity)

    def corrects() -> bool:
        estimates = [prior.mean.entries() if prior else None, *report["history"]]
        stages = zip(problem.single_rows(), estimates, estimates[1:], report["gains"], strict=False)
        for row, before, after, gain in stages:
            if before:
                innovation = (row.values @ Matrix.column([*(-x for x in before), ONE]))[0, 0]
                if not (as_matrix(before) + as_matrix(gain) * innovation).equals(as_matrix(after)):
                    return False
        return True

    yield Identity("P is the inverse of the information matrix", inverts)
    if final.rows <= limits.LISTED_ROWS:
        yield Identity("θₙ = θₙ₋₁ + Kₙeₙ at every row", corrects)
        yield Identity("the last estimate is the solution", lambda: as_matrix(report["history"][-1]).equals(solution))
