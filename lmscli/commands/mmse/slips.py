"""The usual mistakes in finding a conditional mean, a MAP estimate and their errors."""

from collections.abc import Callable, Iterator

import sympy

from lmscli.algebra.scalar import Scalar
from lmscli.calculus.regions.branches import Branch
from lmscli.calculus.scalars import as_scalar, piecewise
from lmscli.commands.mmse.solution import MmseSolution
from lmscli.probability.inference.conditioning import Conditioning
from lmscli.probability.inference.expectation import Expectations
from lmscli.probability.inference.quantiles import standard_normal_quantile
from lmscli.report.entries import Report, Slip, Value


def slips(solution: MmseSolution, results: Report) -> Iterator[Slip]:
    """Yield the usual mistakes, each with the results that it would give."""
    solver = solution.solver
    given, means = solver.given, Expectations(solver.means.model)
    mean_key = "estimator" if solver.observed is None else "estimate"

    def swapped(hint: str, key: str, compute: Callable[[], Value]) -> Slip:
        return Slip(hint, lambda: {key: compute()})

    def lines() -> Value:
        return [as_scalar(solver.line(place), solver.shown) for place in solution.places]

    def line_values() -> Value:
        return [as_scalar(solver.line(place), solver.shown_or_observed) for place in solution.places]

    def unnormalised() -> Value:
        layers = (given.strata([target], solver.points) for target in solver.targets)
        parts = ([Branch(stratum.whole_region(), stratum.values[1]) for stratum in layer] for layer in layers)
        return [piecewise(branches, solver.shown_or_observed) for branches in parts]

    def second_moment() -> Value:
        parts = solver.conditional([sympy.Add(*(target**2 for target in solver.targets))], solver.observed)
        return piecewise([part[0] for part in parts], solver.shown)

    def reversed_roles() -> Value:
        (target,), (observation,) = solver.targets, solver.observations
        other = Conditioning(means, [target], ["target"])
        return [piecewise([part[0] for part in other.function([observation])], other.shown(solver.shown_values))]

    def prior_means() -> Value:
        return [as_scalar(means.mean(target)) for target in solver.targets]

    theta, x = solution.theta, solution.x
    linear = f"This is the linear LMS estimator, and here E[{theta} | {x}] is not linear."
    yield swapped(linear, "estimator", lines)
    yield swapped(linear, "estimate", line_values)
    yield swapped(
        "This is the MAP estimate: the mode of the posterior, not its mean.", mean_key, lambda: results["map"]
    )
    yield swapped("This is the mean of the posterior: the MAP estimate is its mode.", "map", lambda: results[mean_key])
    yield Slip(
        "This is the prior mean: the observation was not used.",
        lambda: dict.fromkeys(["estimator", "estimate"], prior_means()),
    )
    yield swapped("The posterior was not normalised: divide by the law of the observation.", mean_key, unnormalised)
    if len(solver.targets) == len(solver.observations) == 1:
        yield swapped(
            "The roles are swapped: this is the mean of the observation, given the target.", mean_key, reversed_roles
        )
    yield swapped(
        f"This is the raw moment E[{theta}² | {x}]: the squared mean was not subtracted.",
        "conditional_mse",
        second_moment,
    )
    yield swapped(
        "This is the overall error, not that given the observation.", "conditional_mse", lambda: results["mse"]
    )
    yield swapped("This is the error of the linear estimator.", "mse", lambda: results["linear_mse"])
    yield swapped(
        "This is the error of the LMS estimator, not of the linear one.", "linear_mse", lambda: results["mse"]
    )
    yield swapped(
        f"This is the variance of the estimator: the error is var({theta}) less that.",
        "mse",
        lambda: results["var_estimator"],
    )
    yield swapped(
        f"This is the mean squared error: the estimator's variance is var({theta}) less that.",
        "var_estimator",
        lambda: results["mse"],
    )
    yield swapped(
        "This is the variance of the target: the observation was not used.", "mse", lambda: results["var_theta"]
    )
    yield swapped(
        "This is the error given this observation, not the overall one.", "mse", lambda: results["conditional_mse"]
    )
    yield from _interval_slips(solution, results)
    yield from _map_error_slips(solution, results)


def _interval_slips(solution: MmseSolution, results: Report) -> Iterator[Slip]:
    def around_mean(spread: Callable[[Scalar], Scalar]) -> dict[str, Value]:
        (mean,) = solution.solver.estimates(solution.solver.shown_values)
        reach = as_scalar(standard_normal_quantile((1 + solution.level.expr()) / 2)) * spread(
            results["conditional_mse"]
        )
        return {"intervals": [[mean - reach, mean + reach]]}

    if 2 * solution.level.expr() > 1:
        yield Slip(
            "This leaves 1 − level in each tail: each should hold half of that.",
            lambda: {"intervals": solution.intervals_at(2 * solution.level - 1)},
        )
    if len(solution.targets) == 1 and solution.solver.has_numbers:
        hint = "This is the mean ± z standard deviations, which holds only for a normal posterior."
        yield Slip(hint, lambda: around_mean(Scalar.sqrt))
        yield Slip("The variance was used in place of the standard deviation.", lambda: around_mean(lambda own: own))


def _map_error_slips(solution: MmseSolution, results: Report) -> Iterator[Slip]:
    def conditional_error() -> dict[str, Value]:
        gaps = ((mean - mode) ** 2 for mean, mode in zip(results["estimate"], results["map"], strict=True))
        return {"map_mse": sum(gaps, results["conditional_mse"])}

    def conditional_probability() -> dict[str, Value]:
        (mode,) = results["map"]
        return {"map_error_probability": as_scalar(1 - solution.solver.posterior(0).height(mode.expr(), {}))}

    yield Slip("This is the error of the LMS estimator, not of the MAP rule.", lambda: {"map_mse": results["mse"]})
    yield Slip("This is the error of the MAP rule, not of the LMS estimator.", lambda: {"mse": results["map_mse"]})
    if solution.solver.has_numbers:
        yield Slip("This is the error given this observation, not the overall one.", conditional_error)
    if not solution.is_discrete():
        return
    yield Slip(
        "This is the probability that the MAP rule is right.",
        lambda: {"map_error_probability": 1 - results["map_error_probability"]},
    )
    if solution.solver.has_numbers and len(solution.targets) == 1:
        yield Slip("This is the probability given this observation, not the overall one.", conditional_probability)
