"""`linear-lms` for N samples: the best linear estimator as a formula in a few sums."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain

import sympy

from lmscli.algebra.scalar import scalar
from lmscli.algebra.scope import current
from lmscli.calculus.atoms import Expr
from lmscli.calculus.scalars import as_scalar
from lmscli.commands.shared.models.linear import constants_of
from lmscli.commands.shared.names import listed
from lmscli.commands.shared.samples.figures import weights_figure
from lmscli.commands.shared.samples.linear import (
    LinearFromSamples,
    add_coefficients,
    combined,
    has_its_coefficients,
    lms_steps,
)
from lmscli.commands.shared.samples.opinion import Run, WrittenOutOpinion
from lmscli.commands.shared.samples.presenting import SampleReport
from lmscli.commands.shared.samples.problem import Stated, read_problem, read_targets
from lmscli.commands.shared.samples.queries import named_sample_query
from lmscli.probability.inference.expectation import Expectations
from lmscli.probability.samples.model import general_index
from lmscli.probability.samples.statistics import with_statistics
from lmscli.report.entries import Identity, Report, Section, Slip, Value
from lmscli.report.style import Style
from lmscli.solver.normal import NormalSystem


def solve_samples(stated: Stated, has_intercept: bool) -> LinearFromSamples:
    """Find the best linear estimator. Raises NotByIndex if the samples do not reduce to a few sums."""
    problem = read_problem(stated)
    return LinearFromSamples(problem, read_targets(problem), has_intercept)


def samples_report(solution: LinearFromSamples, run: Run) -> Report:
    """Describe the estimator, its error and the moments of one sample. `run` solves the problem for small N."""
    problem, estimator, names = solution.problem, solution.estimator, [own.label for own in solution.targets]
    observed = [own.label for own in problem.observations]
    report = SampleReport(f"Linear LMS estimator of {listed(names)} from {listed(observed)}", problem)
    square = {"names": names, "columns": names}
    report.add_estimator(names, lambda: solution.formulas, appraise=partial(_appraised, solution))
    add_coefficients(report, solution.reduction, names, estimator.coefficients, estimator.intercept)
    report.add(
        "unique", "unique", lambda: estimator.system.is_regular or all(own.plate for own in problem.observations)
    )
    report.add_formula("mse", "mean squared error", lambda: report.shown(estimator.mse))
    report.add_formula("error_cov", "error covariance", lambda: report.shown_rows(estimator.error_cov), **square)
    report.add_formula(
        "var_estimator", "variance of the estimator", lambda: report.shown_rows(estimator.var_estimator), **square
    )
    _add_moments(report, solution, names, observed)
    report.sections = [
        Section("Estimate", ["estimate"]),
        Section("Estimator", ["coefficients", "intercept"]),
        Section("Error", ["mse", "var_estimator"] if len(names) == 1 else ["mse", "error_cov"]),
        Section("Moments", ["constants", "mean_theta", "var_theta"]),
    ]
    opinion = WrittenOutOpinion(report, problem, run, {"estimator": "estimate", "mse": "mse", "error_cov": "error_cov"})
    report.second_opinion = opinion
    report.steps = partial(lms_steps, solution, report)
    report.identities = lambda: chain([has_its_coefficients(report)], _identities(solution), opinion.identities())
    report.slips = partial(_slips, solution, report)
    report.named = partial(named_sample_query, problem)
    report.figure = partial(weights_figure, report, names)
    return report


def _add_moments(report: SampleReport, solution: LinearFromSamples, names: list[str], observed: list[str]) -> None:
    """Add the moments of the targets, and those of the observations at one general index."""
    moments, problem = solution.estimator.moments, solution.problem

    def of_one_sample(rows: list[Expr], columns: list[Expr] | None) -> Value:
        with current().aside():
            model, values, _ = with_statistics(problem.sample, [*rows, *(columns or [])])
            means, left, right = Expectations(model), values[: len(rows)], values[len(rows) :]
            if columns is None:
                return [report.shown(means.mean(own)) for own in left]
            return [[report.shown(means.covariance(row, column)) for column in right] for row in left]

    members = [
        own.plate.at(own.formula, general_index(own.plate)) if own.plate else own.value for own in problem.observations
    ]
    targets, is_single = [own.value for own in solution.targets], len(names) == 1
    report.add_formula(
        "mean_theta",
        f"E[{names[0]}]" if is_single else "mean of",
        lambda: list(map(report.shown, moments.mean_theta.entries())),
        names=names,
    )
    report.add_formula(
        "var_theta",
        f"var({names[0] if is_single else 'Θ'})",
        lambda: report.shown_rows(moments.target_variance()),
        names=names,
        columns=names,
    )
    report.add_formula("mean_x", "mean of", partial(of_one_sample, members, None), names=observed)
    report.add_formula(
        "var_x", "variance of one sample", partial(of_one_sample, members, members), names=observed, columns=observed
    )
    report.add_formula(
        "cov", "covariance with one sample", partial(of_one_sample, targets, members), names=names, columns=observed
    )
    report.add("constants", "constant", lambda: constants_of(problem.sample.model))


def _appraised(solution: LinearFromSamples, answer: Value) -> str:
    own, best = map(Style().words, (solution.error_of([each.expr() for each in answer]), solution.estimator.mse))
    return f"Its own mean squared error is {own}, against the best, {best}."


def _identities(solution: LinearFromSamples) -> Iterator[Identity]:
    """Yield the orthogonality principle for a sample at a general index, and the error of the formula itself."""
    sample = solution.problem.sample
    errors = [own.value - formula for own, formula in zip(solution.targets, solution.formulas, strict=True)]

    def is_orthogonal(others: list[Expr]) -> bool:
        model, values, _ = with_statistics(sample, [*errors, *others])
        means = Expectations(model)
        return all(as_scalar(means.mean(a * b)).is_zero() for a in values[: len(errors)] for b in values[len(errors) :])

    def at_ends() -> list[Expr]:
        observations = solution.problem.observations
        return [
            each
            for own in observations
            for each in (
                [own.plate.at(own.formula, own.plate.first), own.plate.total(own.formula * own.plate.index)]
                if own.plate
                else [own.value]
            )
        ]

    if solution.estimator.has_intercept:
        yield Identity("the error has mean 0", lambda: is_orthogonal([sympy.S.One]))
    yield Identity(
        "the error is orthogonal to the first sample, and to a weighted sum", lambda: is_orthogonal(at_ends())
    )
    yield Identity(
        "the formula's own error is the mse",
        lambda: solution.error_of(solution.formulas).equals(solution.estimator.mse),
    )


def _slips(solution: LinearFromSamples, report: SampleReport) -> Iterator[Slip]:
    problem, estimator = solution.problem, solution.estimator

    def results(other: LinearFromSamples, formulas: list[Expr] | None = None) -> dict[str, Value]:
        formulas = formulas or other.formulas
        estimates = {"estimate": list(map(problem.estimate, formulas))} if problem.has_values else {}
        return {"estimator": list(map(report.shown, formulas)), "mse": other.estimator.mse, **estimates}

    def misread(change: Callable[[Expr], Expr]) -> dict[str, Value]:
        return results(LinearFromSamples(problem, solution.targets, estimator.has_intercept, change))

    def without_prior() -> dict[str, Value]:
        moments = estimator.moments
        gains = NormalSystem(moments.target_variance()).solve(moments.cov).T
        noise = NormalSystem(moments.var_x - gains @ moments.cov)
        information = NormalSystem(gains.T @ noise.solve(gains))
        weights = information.solve(noise.solve(gains).T)
        formulas = combined(solution.reduction, weights, moments.mean_theta - weights @ moments.mean_x)
        return results(solution, formulas) | {"mse": information.pseudo_inverse.trace()}

    def without_intercept() -> dict[str, Value]:
        formulas = combined(solution.reduction, estimator.coefficients, estimator.intercept * 0)
        return {key: value for key, value in results(solution, formulas).items() if key != "mse"}

    yield Slip("The prior was left out: this is the unbiased estimator of a fixed unknown (blue).", without_prior)
    yield Slip("The intercept, which carries the prior mean, was left out.", without_intercept)
    yield Slip(
        "The samples were weighted alike: each needs the weight 1/variance.", partial(misread, lambda v: sympy.S.One)
    )
    yield Slip("Standard deviations were used in place of the noise variances.", partial(misread, sympy.sqrt))
    yield Slip("The weights were inverted: a noisier sample must count for less.", partial(misread, lambda v: 1 / v))
    ones = {own.name: scalar(1) for size in report.sizes for own in size.free_symbols}
    hint = "This is the error from one sample. The noise of the mean of N has 1/N of the variance."
    yield Slip(hint, lambda: {"mse": estimator.mse.substituted(ones)})
    yield Slip(
        "This is the variance of the estimator: the error is what is left of var(Θ).",
        lambda: {"mse": estimator.var_estimator.trace()},
    )
