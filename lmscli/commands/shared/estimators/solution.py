"""Solving a linear estimation problem, and the record of its solution."""

from typing import NamedTuple

from lmscli.algebra.scope import current
from lmscli.commands.shared.estimators.problem import LinearProblem
from lmscli.solver.linear_lms import LinearEstimator


class LinearSolution(NamedTuple):
    """A linear estimation problem together with its best estimator, which finds its costly results on demand."""

    problem: LinearProblem
    estimator: LinearEstimator


def solve_linear(problem: LinearProblem) -> LinearSolution:
    """Find the estimator of least mean squared error, and caution the user if the observations are redundant."""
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
