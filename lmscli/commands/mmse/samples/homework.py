"""The working, the identities and the usual slips of `mmse` for N samples."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial

import sympy

from lmscli.algebra.aggregates import outermost
from lmscli.algebra.deadline import within
from lmscli.algebra.scalar import Scalar, scalar
from lmscli.algebra.scope import assumed, current
from lmscli.calculus.atoms import ONE
from lmscli.calculus.scalars import plain
from lmscli.commands.mmse.samples.solution import IntegratedPosteriors, SampleMmse
from lmscli.commands.shared.samples.likelihood import by_terms, likelihood_steps, parameter_names
from lmscli.commands.shared.samples.linear import lms_steps
from lmscli.commands.shared.samples.moments import EstimatorMoments
from lmscli.commands.shared.samples.presenting import SampleReport, as_written
from lmscli.errors import NoAnswer
from lmscli.probability.inference.reading_back import are_equal, is_at_most
from lmscli.probability.inference.working import constant_steps, range_text
from lmscli.probability.samples.densities import logarithm
from lmscli.report.entries import Identity, Slip
from lmscli.solver.steps import Line, Step, step

_SHARE = 0.1


def steps(solution: SampleMmse, report: SampleReport) -> Iterator[Step]:
    """Yield the working: the normal equations of a jointly normal model, and otherwise Bayes' rule."""
    yield from constant_steps(solution.problem.sample.model)
    if isinstance(solution.given, IntegratedPosteriors):
        yield from _bayes_steps(solution, solution.given, report)
        return
    yield step("The model is jointly normal, so the conditional mean is the best linear estimator.")
    yield from lms_steps(solution.linear, report)
    with suppress(NoAnswer):
        lines = [
            (f"{own.label} | data ~ {text}",)
            for own, text in zip(solution.targets, report["posterior_family"], strict=True)
        ]
        yield step("The posterior is normal with that mean and variance, so its highest point is its mean.", *lines)


def _bayes_steps(solution: SampleMmse, given: IntegratedPosteriors, report: SampleReport) -> Iterator[Step]:
    likelihood, posterior = solution.likelihood, given.posterior
    names, labels = parameter_names(likelihood), [own.label for own in solution.targets]
    yield from likelihood_steps(likelihood, with_logarithm=False)
    lines: list[Line] = [(f"L({names}) ∝ ", as_written(plain(posterior.kernel, posterior.meanings)))]
    yield step(
        f"Keep only its factors with {names}" + (", at the observed values." if solution.problem.has_values else "."),
        *lines,
    )
    pieces = posterior.model.pieces(ONE, tuple(likelihood.parameters))
    prior = pieces[0] if len(pieces) == 1 else None
    lines = []
    if prior:
        product = as_written(sympy.powsimp(plain(prior.weight * posterior.kernel, posterior.meanings)))
        where = range_text(prior.region)
        lines.append((f"f({names}) = ", as_written(prior.weight), *([f",   for {where}"] if where else [])))
        lines.append((f"f({names} | data) ∝ ", product))
    with suppress(NoAnswer):
        for name, density, where in zip(solution.values, report["posterior"], report["posterior_support"], strict=True):
            lines.append((f"f({name} | data) = ", density, f",   for {where}"))
    with suppress(NoAnswer):
        lines += [
            (f"{label} | data ~ {text}",)
            for label, text in zip(labels, report["posterior_family"] or (), strict=False)
            if text
        ]
    yield step("By Bayes' rule the posterior is the prior times the likelihood, scaled to a total of 1.", *lines)
    means = report["estimate" if solution.problem.has_values else "estimator"]
    yield step(
        "The estimate is the posterior's mean.",
        *((f"E[{label} | data] = ", own) for label, own in zip(labels, means, strict=True)),
    )
    with suppress(NoAnswer):
        lines = [(f"MAP estimate of {label} = ", own) for label, own in zip(labels, report["map"], strict=True)]
        if prior and len(prior.variables) == 1 and not prior.variables[0].is_integer:
            with current().aside():
                slope = logarithm(prior.weight * posterior.kernel, (*prior.region, *posterior.facts)).diff(
                    prior.variables[0]
                )
                shown = as_written(plain(by_terms(slope, set(prior.variables)), posterior.meanings))
            lines.insert(0, (f"d/d{names} log f({names} | data) = ", shown))
        yield step("The MAP estimate is its highest point: where the derivative changes sign, or else an edge.", *lines)


def identities(solution: SampleMmse, report: SampleReport) -> Iterator[Identity]:
    """Yield the law of total expectation, and the order of the errors."""
    sample, values = solution.problem.sample, [own.value for own in solution.targets]

    def is_unbiased() -> bool:
        moments = EstimatorMoments(sample, [*(own.expr() for own in report["estimator"]), *values])
        return all(are_equal(moments.mean(k), moments.mean(len(values) + k)) for k in solution.places)

    def is_below(first: str, second: str) -> bool:
        lower, upper = report[first], report[second]
        with current().assuming(assumed() | report.side_assumptions):
            return is_at_most(lower, upper)

    yield Identity(
        "the estimator has the target's mean, by the law of total expectation", lambda: within(_SHARE, is_unbiased)
    )
    yield Identity("its error is at most that of the best linear estimator", partial(is_below, "mse", "linear_mse"))
    yield Identity("the linear error is at most the prior variance", partial(is_below, "linear_mse", "var_theta"))


def slips(solution: SampleMmse, report: SampleReport) -> Iterator[Slip]:
    """Yield the other estimates and errors that are given in place of those asked for."""
    problem = solution.problem

    def as_estimate(values: list[Scalar]) -> dict[str, list[Scalar]]:
        return {"estimate" if problem.has_values else "estimator": values}

    def linear() -> dict[str, object]:
        estimates = {"estimate": list(map(problem.estimate, solution.linear.formulas))} if problem.has_values else {}
        return {"estimator": report["linear_estimator"], "mse": report["linear_mse"], **estimates}

    def from_one_sample() -> dict[str, list[Scalar]]:
        counts = set().union(*(plate.size.free_symbols for plate in problem.sample.plates.values()))
        held = {own: own for value in report["estimator"] for own in outermost(value.expr())}
        return {
            "estimator": [scalar(own.expr().xreplace(dict.fromkeys(counts, ONE) | held)) for own in report["estimator"]]
        }

    yield Slip(
        "This is the MAP estimate, the posterior's highest point, and not its mean.", lambda: as_estimate(report["map"])
    )
    yield Slip("This is the posterior's mean, and not its highest point.", lambda: {"map": solution.means})
    yield Slip("This belongs to the best linear estimator.", linear)
    yield Slip(
        "The likelihood of N samples is a product, so N enters its power: this has that of one.", from_one_sample
    )
    yield Slip(
        "This is the error given the observations: the mse is its mean over them.",
        lambda: {"mse": report["conditional_mse"]},
    )
    yield Slip(
        "This is the error over all observations, and not given these.", lambda: {"conditional_mse": report["mse"]}
    )
