"""--ridge: the penalised objective, and the slips in forming it."""

from collections.abc import Iterator

from lmscli.algebra.matrix import Matrix
from lmscli.algebra.scalar import ZERO, Scalar
from lmscli.commands.shared.fits.solution import FitSolution
from lmscli.commands.shared.fits.variant import Reporter, Variant
from lmscli.errors import DoesNotExist
from lmscli.report.entries import Identity, Report, Section, Slip, as_matrix
from lmscli.solver.steps import Factor, Step, step


def add_ridge(report: Report, solution: FitSolution, reporter: Reporter) -> Variant:
    """Add the penalised rss and the effective number of parameters, and return their steps, identities and slips."""
    problem, fit = solution.problem, solution.fit
    penalty, sums = problem.penalty, problem.sums
    assert penalty
    strength = next(entry for entry in penalty.diagonal_entries() if entry != ZERO)

    def cost(estimate: Matrix) -> Scalar:
        return (estimate.H @ penalty @ estimate)[0, 0].real

    def effective_parameters() -> Scalar:
        if not all(constraint.is_equality for constraint in problem.constraints):
            raise DoesNotExist("Under inequalities the fit is not linear in b.")
        return (fit.spread @ sums.normal_matrix).trace().real

    def steps() -> Iterator[Step]:
        line = "rss + λ‖Dθ̂‖² = ", Factor(fit.rss), " + ", Factor(cost(fit.solution)), " = ", report["objective"]
        yield step("Add the penalty, for the value that was minimised.", line)

    def identities() -> Iterator[Identity]:
        yield Identity(
            "penalised rss = rss + λ‖Dθ‖²",
            lambda: report["objective"].equals(report["rss"] + cost(as_matrix(report["solution"]))),
        )

    def slips() -> Iterator[Slip]:
        def with_penalty(hint: str, used: Matrix | None) -> Slip:
            return Slip(hint, lambda: reporter(FitSolution.of(problem._replace(penalty=used))))

        yield with_penalty("The ridge penalty was left out.", None)
        yield with_penalty("The intercept was penalised too.", Matrix.identity(sums.size) * strength)
        yield with_penalty("λ was squared: the penalty here is λ‖θ‖².", penalty * strength)
        yield with_penalty("The penalty was added to the mean of the squares, not their sum.", penalty * sums.rows)
        yield with_penalty("The rss was halved, but not the penalty.", penalty * 2)
        yield Slip("This includes the penalty; the rss does not.", lambda: {"rss": report["objective"]})
        yield Slip("This is the rss, without the penalty.", lambda: {"objective": report["rss"]})

    report.add("objective", "penalised rss", lambda: fit.objective(fit.solution))
    report.add("effective_parameters", "effective parameters", effective_parameters)
    return Variant([Section("Ridge", ["objective", "effective_parameters"])], steps, identities, slips)
