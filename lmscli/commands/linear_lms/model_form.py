"""`linear-lms --model`: the best linear estimator, from moments that are derived from a probability model."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import count
from typing import NamedTuple

from lmscli.algebra.matrix import Matrix
from lmscli.algebra.scalar import POSITIVE, Scalar, symbol
from lmscli.algebra.scope import current
from lmscli.calculus.scalars import as_scalar
from lmscli.commands.linear_lms.model_opinion import LinearOpinion
from lmscli.commands.shared.estimators.observed import observed_values, with_observation
from lmscli.commands.shared.estimators.problem import LinearProblem
from lmscli.commands.shared.estimators.report import estimator_report
from lmscli.commands.shared.estimators.solution import LinearSolution, solve_linear
from lmscli.commands.shared.models.linear import constants_of, moment_steps
from lmscli.commands.shared.models.observation import caution_if_impossible
from lmscli.commands.shared.models.queries.named import named_query
from lmscli.commands.shared.models.reading import Estimation
from lmscli.inputs.given import Given
from lmscli.probability.inference.expectation import Expectations
from lmscli.probability.inference.second_moments import second_moments
from lmscli.probability.inference.working import constant_steps
from lmscli.probability.model.joint import Model
from lmscli.report.entries import Report
from lmscli.report.figures import Series
from lmscli.report.style import side_names
from lmscli.solver.linear_lms import Moments


class ModelSolution(NamedTuple):
    """The best linear estimator in a probability model, together with that model."""

    estimation: Estimation
    linear: LinearSolution


def solve_model(estimation: Estimation, at: Given | None, has_intercept: bool) -> ModelSolution:
    """Derive the moments and solve the normal equations. Raises NoAnswer if a moment that they need is not found."""
    problem = with_observation(_linear_problem(estimation, has_intercept), at)
    if problem.observed and at:
        variables = {} if problem.are_terms_names else observed_values(at, problem.used_variables)
        caution_if_impossible(estimation, problem.observed.entries(), variables)
    return ModelSolution(estimation, solve_linear(problem))


def model_report(solution: ModelSolution) -> Report:
    """Describe the estimator, and have a simulation of the model judge each result."""
    estimation, report = solution.estimation, estimator_report(solution.linear)
    model, problem = estimation.means.model, solution.linear.problem
    report.second_opinion = LinearOpinion(report, model, estimation.target_terms, problem)
    return report


def _linear_problem(estimation: Estimation, has_intercept: bool) -> LinearProblem:
    means, targets, observations = estimation.means, estimation.targets, estimation.observations
    derived = second_moments(means, list(targets.values()), list(observations.values()), has_intercept)
    moments = derived.moments
    if derived.is_scaled:
        moments = _with_named_scale(moments, means.model)
    elif derived.no_variance:
        moments = moments._replace(no_variance=str(derived.no_variance))

    def scenery() -> list[Series]:
        from lmscli.commands.shared.models.figures import support_series

        return support_series(estimation)

    return LinearProblem(
        moments,
        list(targets),
        estimation.terms,
        estimation.variables,
        lambda: [*constant_steps(means.model), *moment_steps(estimation, derived)],
        lambda: _slips(estimation, moments),
        constants_of(means.model),
        scenery,
        has_intercept=has_intercept,
        all_variables=means.model.values.keys(),
        ask=partial(named_query, means.model),
    )


def _with_named_scale(moments: Moments, model: Model) -> Moments:
    """Multiply the covariances of an elliptical law by a new positive symbol, which stands for its open scale."""
    names = (f"s{number or ''}" for number in count())
    name = next(name for name in names if name not in {*current().symbols, *model.values, *current().settings})
    scale = symbol(name)
    scale.assume(POSITIVE)
    current().note(
        f"Elliptical leaves h open: the covariances share a factor {name} that depends on it, and there is no mse."
    )
    return moments._replace(var_x=moments.var_x * scale, cov=moments.cov * scale, no_variance="That depends on h.")


def _slips(estimation: Estimation, moments: Moments) -> Iterator[tuple[str, Callable[[], Moments]]]:
    """Yield the usual mistakes in deriving moments, each with a function that gives the mistaken moments."""
    means, model = Expectations(estimation.means.model), estimation.means.model
    observed = list(estimation.observations.values())

    def explained() -> Matrix:
        """Return var(E[X | Θ])."""
        inner = [means.reduced(value, model.ancestry(*estimation.targets.values())) for value in observed]
        return Matrix.of([[as_scalar(means.covariance(row, column)) for column in inner] for row in inner])

    def unscaled(constant: Scalar) -> Moments:
        raw = moments.raw()
        theta, x = moments.mean_theta * (1 / constant), moments.mean_x * (1 / constant)
        variance = None if raw.var_theta is None else raw.var_theta * (1 / constant) - theta @ theta.T
        return Moments(theta, x, variance, raw.var_x * (1 / constant) - x @ x.T, raw.cov * (1 / constant) - theta @ x.T)

    for name, value in constants_of(model).items():
        yield f"The constant {name} was left out of the integrals.", lambda value=value: unscaled(value)  # type: ignore[misc]
    theta, x = side_names(list(estimation.targets), list(estimation.observations))
    between, inside = f"var(E[{x} | {theta}])", f"E[var({x} | {theta})]"
    law = f"the law of total variance is var({x}) = {inside} + {between}"
    yield f"The term {between} was left out: {law}.", lambda: moments._replace(var_x=moments.var_x - explained())
    yield f"The term {inside} was left out: {law}.", lambda: moments._replace(var_x=explained())
    yield (
        f"E[{theta}·{x}] was taken as E[{theta}]·E[{x}], but they are not independent.",
        lambda: moments._replace(cov=moments.cov * 0),
    )
