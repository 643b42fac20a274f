"""A model as a linear estimation problem, with the working and the slips of deriving its moments."""

from collections.abc import Callable, Iterator
from itertools import count

from lmscli.algebra.matrix import Matrix
from lmscli.algebra.scalar import POSITIVE, Scalar, symbol
from lmscli.algebra.scope import current
from lmscli.calculus.scalars import as_scalar
from lmscli.commands.shared.estimators.problem import LinearProblem
from lmscli.commands.shared.models.reading import Estimation
from lmscli.probability.inference.expectation import Expectations
from lmscli.probability.inference.second_moments import DerivedMoments, second_moments
from lmscli.probability.inference.working import central_steps, constant_steps, mean_steps
from lmscli.probability.model.joint import Model
from lmscli.report.figures import Series
from lmscli.report.style import side_names
from lmscli.solver.linear_lms import Moments
from lmscli.solver.steps import Step, step


def linear_problem(estimation: Estimation, has_intercept: bool) -> LinearProblem:
    means, targets, observations, terms, variables = estimation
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
        terms,
        variables,
        lambda: [*constant_steps(means.model), *moment_steps(estimation, derived)],
        lambda: _slips(estimation, moments),
        constants_of(means.model),
        scenery,
        all_variables=means.model.values.keys(),
    )


def constants_of(model: Model) -> dict[str, Scalar]:
    return {name: as_scalar(value) for name, value in model.constants.items()}


def _with_named_scale(moments: Moments, model: Model) -> Moments:
    names = (f"s{number or ''}" for number in count())
    name = next(name for name in names if name not in {*current().symbols, *model.values, *current().settings})
    scale = symbol(name)
    scale.assume(POSITIVE)
    current().note(
        f"Elliptical leaves h open: the covariances share a factor {name} that depends on it, and there is no mse."
    )
    return moments._replace(var_x=moments.var_x * scale, cov=moments.cov * scale, no_variance="That depends on h.")


def moment_steps(estimation: Estimation, derived: DerivedMoments) -> Iterator[Step]:
    theta, x = side_names(list(estimation.targets), list(estimation.observations))
    if derived.is_by_matrices:
        text = "Each variable is a constant plus a combination, a row of L, of independent errors with variances D."
        yield step(
            f"{text} Their covariance is L·D·Lᵀ.",
            (f"var({x}) = ", derived.moments.var_x),
            (f"cov({theta}, {x}) = ", derived.moments.cov),
        )
    elif derived.is_scaled:
        text = "The density is symmetric about the centre of the form, and its covariance is a multiple of Q⁻¹,"
        moments = derived.moments
        yield step(
            f"{text} the inverse of the form's matrix.",
            (f"E[{theta}] = ", moments.mean_theta, f",   E[{x}] = ", moments.mean_x),
            (f"var({x}) ∝ ", moments.var_x, f",   cov({theta}, {x}) ∝ ", moments.cov),
        )
    else:
        yield from mean_steps(estimation.means)
        yield from central_steps(estimation.means, estimation.targets, estimation.observations)


def _slips(estimation: Estimation, moments: Moments) -> Iterator[tuple[str, Callable[[], Moments]]]:
    means, model = Expectations(estimation.means.model), estimation.means.model
    observed = list(estimation.observations.values())

    def explained() -> Matrix:
        """var(E[X | Θ])"""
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
