"""Solving a linear estimation problem, and the record of its solution."""

from typing import TYPE_CHECKING, NamedTuple

from lmscli.algebra.scope import current
from lmscli.commands.shared.estimators.problem import LinearProblem
from lmscli.solver.information_form import InformationEstimator, ModelVariance
from lmscli.solver.linear_lms import LinearEstimator

if TYPE_CHECKING:
    from lmscli.solver.surface import ErrorSurface


class LinearSolution(NamedTuple):
    """A linear estimation problem together with its best estimator, which finds its costly results on demand."""

    problem: LinearProblem
    estimator: LinearEstimator

    @property
    def surface(self) -> "ErrorSurface":
        """The error as a function of the coefficients, each with the best intercept for them."""
        from lmscli.solver.filters import Correlations
        from lmscli.solver.surface import ErrorSurface

        return ErrorSurface(Correlations.of(self.estimator.used), self.estimator.system.rank)


def solve_linear(problem: LinearProblem) -> LinearSolution:
    """Find the estimator of least mean squared error, and caution the user if the observations are redundant."""
    if isinstance(model := problem.moments.var_x, ModelVariance):
        return LinearSolution(problem, InformationEstimator(problem.moments, model))
    estimator = LinearEstimator(problem.moments, problem.has_intercept)
    if not estimator.system.is_regular:
        current().caution(
            "The coefficients are not unique, for the observations are redundant; these have minimum norm."
        )
    if estimator.is_nearly_singular():
        current().caution(
            "The observations are collinear but for the last digits of var(X), and those digits decide the "
            "coefficients. Leave out the redundant observation."
        )
    if not problem.has_intercept:
        current().note("With no intercept the error may have a mean: error_cov is E[eeᴴ], not its covariance.")
    return LinearSolution(problem, estimator)
