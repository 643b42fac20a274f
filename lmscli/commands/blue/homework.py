"""The working, the identities and the usual slips of `blue`."""

from collections.abc import Callable, Iterator

import sympy

from lmscli.algebra.matrix import Matrix
from lmscli.algebra.scalar import scalar
from lmscli.calculus.atoms import Expr
from lmscli.calculus.scalars import as_scalar
from lmscli.commands.blue.solution import BlueSolution
from lmscli.commands.shared.samples.linear import combined, has_its_coefficients, reduction_steps, statistic_names
from lmscli.commands.shared.samples.moments import EstimatorMoments
from lmscli.commands.shared.samples.presenting import SampleReport, as_written
from lmscli.probability.samples.linear import LinearReduction, UnbiasedEstimator
from lmscli.report.entries import Identity, Slip, Value
from lmscli.report.style import Style, hatted
from lmscli.solver.normal import NormalSystem
from lmscli.solver.steps import Step, bare, step


def steps(solution: BlueSolution, report: SampleReport) -> Iterator[Step]:
    """Yield the linear model of the observations, its information matrix, and the Gauss-Markov solution."""
    estimator, names = solution.estimator, statistic_names(solution.reduction)
    yield from reduction_steps(report, solution.reduction)
    x = names[0] if len(names) == 1 else "T"
    whole = x if len(names) == 1 else f"T = ({', '.join(names)})"
    features = Matrix.column(list(map(as_written, estimator.features)))
    offset = () if estimator.offset.is_zero() else (",   c = ", bare(estimator.offset))
    yield step(
        f"The mean of {whole} is linear in the unknowns: E[{x}] = {'c + ' if offset else ''}H·θ, with covariance C.",
        ("θ = ", bare(features), ",   H = ", bare(estimator.design), *offset),
        ("C = ", bare(estimator.noise)),
    )
    is_direct = estimator.combination.shape[0] == estimator.combination.shape[1] and estimator.combination.equals(
        Matrix.identity(features.height)
    )
    front, centred = "" if is_direct else "L·", f"({x} − c)" if offset else x
    yield step(
        "Of the weights K that are unbiased, these have the least variance (the Gauss-Markov theorem).",
        *([] if is_direct else [("The targets are L·θ, with L = ", bare(estimator.combination))]),
        ("HᵀC⁻¹H = ", bare(estimator.information)),
        (f"K = {front}(HᵀC⁻¹H)⁻¹HᵀC⁻¹ = ", bare(estimator.coefficients)),
    )
    yield step(
        f"The estimator is K·{centred}.",
        *((f"{hatted(name)} = ", own) for name, own in zip(solution.fixed.targets, report["estimator"], strict=True)),
    )
    formula = "(HᵀC⁻¹H)⁻¹" if is_direct else "L(HᵀC⁻¹H)⁻¹Lᵀ"
    yield step("Its covariance is K·C·Kᵀ.", (f"{formula} = ", bare(Matrix.of(report["covariance"]))))


def identities(solution: BlueSolution, report: SampleReport) -> Iterator[Identity]:
    """Yield tests of the estimator's formula by its own moments, and of the condition for the least variance."""
    fixed, estimator = solution.fixed, solution.estimator
    moments, places = EstimatorMoments(fixed.problem.sample, solution.formulas), range(len(fixed.targets))

    def is_unbiased() -> bool:
        return all(moments.mean(k).equals(scalar(own)) for k, own in enumerate(fixed.targets.values()))

    def has_covariance() -> bool:
        return all(moments.covariance(j, k).equals(estimator.covariance[j, k]) for j in places for k in places)

    def is_least() -> bool:
        null = NormalSystem(estimator.design @ estimator.design.T).null_space
        return (estimator.coefficients @ estimator.noise @ null).is_zero()

    yield has_its_coefficients(report)
    yield Identity("the estimator's mean is the target, so it is unbiased", is_unbiased)
    yield Identity("the moments of the estimator's formula give the same covariance", has_covariance)
    yield Identity("it is uncorrelated with every combination of the statistics that has mean zero", is_least)


def appraised(solution: BlueSolution, answer: Value) -> str:
    """Return the bias of another estimator or, if it has none, its variance beside the least."""
    words, moments = Style().words, EstimatorMoments(solution.fixed.problem.sample, [own.expr() for own in answer])
    for place, (label, target) in enumerate(solution.fixed.targets.items()):
        if not (mean := moments.mean(place)).equals(scalar(target)):
            return f"It is biased: its mean is {words(mean)}, not {label}."
    own = sum((moments.covariance(k, k) for k in range(len(answer))), scalar(0))
    return (
        f"It is unbiased, with variance {words(own)} against the least, {words(solution.estimator.covariance.trace())}."
    )


def slips(solution: BlueSolution, report: SampleReport) -> Iterator[Slip]:
    """Yield the results of weighting the observations wrongly, and of misreading the variance."""
    fixed, estimator = solution.fixed, solution.estimator

    def weighted(change: Callable[[Expr], Expr]) -> dict[str, Value]:
        """Return the unbiased estimator that takes each variance v to be change(v), and the covariances as zero."""
        problem = fixed.problem
        reduction = LinearReduction(problem.sample, problem.observations, unknowns=set(fixed.unknowns), misread=change)
        design = UnbiasedEstimator(reduction, fixed.targets)
        gains = design.coefficients
        if not reduction.members:
            weights = Matrix.diagonal([1 / scalar(change(own.expr())) for own in design.noise.diagonal_entries()])
            gains = design.combination @ NormalSystem(design.design.T @ weights @ design.design).solve(
                design.design.T @ weights
            )
        formulas = combined(reduction, gains, design.constant - gains @ design.offset)
        return {
            "estimator": list(map(report.shown, formulas)),
            "covariance": gains @ design.noise @ gains.T,
            **({"estimate": list(map(problem.estimate, formulas))} if problem.has_values else {}),
        }

    yield Slip(
        "This is ordinary least squares: each observation must be weighted by 1/variance.",
        lambda: weighted(lambda v: sympy.S.One),
    )
    yield Slip("The covariances between the observations were left out.", lambda: weighted(lambda v: v))
    yield Slip("The weights are 1/(standard deviation), and must be 1/variance.", lambda: weighted(sympy.sqrt))
    yield Slip(
        "The weights were inverted: a noisier observation must count for less.", lambda: weighted(lambda v: 1 / v)
    )
    yield Slip("This is HᵀC⁻¹H: the covariance is its inverse.", lambda: {"covariance": estimator.information})
    if len(members := solution.reduction.members) == 1 and not members[0].plate.varies(members[0].noise[0, 0]):
        each, size = as_scalar(members[0].noise[0, 0]), scalar(members[0].plate.size)
        yield Slip("This is the variance of one sample.", lambda: {"covariance": [[each]]})
        hint = "The gains H were taken as 1: this is the variance of a plain mean."
        yield Slip(hint, lambda: {"covariance": [[each / size]]})
