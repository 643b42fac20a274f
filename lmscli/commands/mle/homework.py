"""The working, the identities and the usual slips of `mle`."""

import random
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice

import sympy

from lmscli.algebra.aggregates import Maximum, Median, Minimum, Total
from lmscli.algebra.matrix import Matrix
from lmscli.algebra.scalar import scalar
from lmscli.algebra.scope import assumed, current
from lmscli.calculus.atoms import Expr
from lmscli.calculus.quadrature.evaluation import ball
from lmscli.commands.mle.solution import MleSolution
from lmscli.commands.shared.samples.cases import small_cases
from lmscli.commands.shared.samples.likelihood import likelihood_steps
from lmscli.commands.shared.samples.presenting import SampleReport, as_written
from lmscli.errors import NoAnswer, NotFound
from lmscli.probability.samples.data import Data
from lmscli.report.entries import Identity, Slip, Value
from lmscli.report.style import hatted
from lmscli.solver.steps import Line, Step, step

_RULES = {
    "quadratic": "Set the score to zero. ℓ is a concave quadratic in {}, so this is its highest point.",
    "root": "Set the score to zero. It falls from + to − there and nowhere else, so this is the highest point in {}.",
    "clipped": "The score falls from + to − once. If it does so outside the range of {}, the nearer edge is highest.",
    "rising": "The score is positive, so ℓ is highest at the greatest {} that is allowed. No derivative is zero there.",
    "falling": "The score is negative, so ℓ is highest at the least {} that is allowed. No derivative is zero there.",
    "flat": "The score is zero wherever the likelihood is positive, so every such {} is as good. Take the middle.",
    "median": "The score counts the samples above {} less those below, so it changes sign at the median.",
    "phase": "ℓ is a·cos + b·sin of {}, which is highest at atan2(b, a).",
    "ratio": "{} is an integer, so compare neighbours. The likelihood rises until their ratio is no more than 1.",
    "search": "No formula solves the score equation for {}. Solve it numerically; no other place is higher.",
    "local": "No formula solves the score equations for {}. Solve them numerically; the curvature shows a maximum.",
}
_RIVALS, _CASES = 30, 3


def steps(solution: MleSolution, report: SampleReport) -> Iterator[Step]:
    """Yield the likelihood, each score with the best value that it gives, the moments, and the information."""
    fixed, maximum = solution.fixed, solution.formula or solution.at_data
    assert maximum
    yield from likelihood_steps(solution.likelihood)
    for number, move in enumerate(maximum.moves):
        names = ", ".join(own.name for own in move.values)
        slopes = move.slopes
        if move.rule in ("search", "local") and not number:
            slopes = [solution.likelihood.log.diff(own) for own in fixed.unknowns]
        lines: list[Line] = [
            (f"∂ℓ/∂{own.name} = ", as_written(maximum.named(slope)))
            for own, slope in zip(move.values, slopes, strict=False)
        ]
        if move.rule == "ratio":
            lines = [(f"L({names} + 1)/L({names}) = ", as_written(maximum.named(slopes[0])))]
        lines += [(f"{hatted(own.name)} = ", report.shown(maximum.named(value))) for own, value in move.values.items()]
        yield step(("Put that into ℓ. " if number else "") + _RULES[move.rule].format(names), *lines)
    targets = list(fixed.targets)
    if solution.formula and (len(maximum.moves) > 1 or list(fixed.targets.values()) != fixed.unknowns):
        text = "The estimator of a function of the unknowns is that function of their estimators."
        pairs = zip(targets, report["estimator"], strict=True)
        yield step(
            "Together:" if list(fixed.targets.values()) == fixed.unknowns else text,
            *((f"{hatted(name)} = ", own) for name, own in pairs),
        )
    if solution.formula and solution.at_data:
        sums = [(as_written(meaning), " = ", fixed.problem.estimate(meaning)) for meaning in maximum.shown.values()]
        pairs = zip(targets, report["estimate"], strict=True)
        yield step("Put in the observed values.", *sums, *((f"{hatted(name)} = ", own) for name, own in pairs))
    with suppress(NoAnswer):
        rows = zip(fixed.targets.items(), report["bias"], strict=True)
        means = [
            (f"E[{hatted(name)}] = ", report.shown(bias + fixed.at_truth(scalar(own))), ",   bias = ", bias)
            for (name, own), bias in rows
        ]
        yield step("The bias is the estimator's mean less the true value.", *means)
    with suppress(NoAnswer):
        bound = Matrix.of(report["asymptotic_covariance"])
        with current().aside():
            fisher = solution.information.fisher
        yield step(
            "For many samples the covariance nears the inverse of the Fisher information I = −E[∂²ℓ].",
            ("I = ", fisher[0, 0] if fisher.height == 1 else fisher),
            ("asymptotic covariance = ", bound[0, 0] if bound.height == 1 else bound),
        )


def identities(solution: MleSolution, report: SampleReport) -> Iterator[Identity]:
    """Yield tests of the highest point on the log-likelihood itself, at the data or at seeded samples."""
    likelihood, fixed = solution.likelihood, solution.fixed
    maximum = solution.at_data or solution.formula
    assert maximum

    point = maximum.point
    if not solution.at_data:
        printed = zip(fixed.targets.values(), report["estimator"], strict=True)
        point |= {target: own.expr() for target, own in printed if target in point}

    def trials() -> Iterator[tuple[Callable[[Expr], Expr], dict[Expr, Expr]]]:
        """Yield a way to put numbers in a formula, leaving the unknowns, and the best point for those numbers."""
        data = fixed.problem.data
        for case in islice(small_cases(fixed.problem.sample, data), _CASES):
            known = case._replace(settings={k: v for k, v in case.settings.items() if k not in fixed.unknowns})
            if solution.at_data and data:
                known = known._replace(data=data)
            with suppress(NoAnswer):
                yield known.of, {own: known.of(value) for own, value in point.items()}
            if solution.at_data:
                return

    def on_each(test: Callable[[Callable[[Expr], Expr], dict[Expr, Expr]], bool]) -> Callable[[], bool]:
        def holds() -> bool:
            if not (found := [test(*trial) for trial in trials()]):
                raise NotFound("No samples were found to try it on.")
            return all(found)

        return holds

    def is_allowed(numbers: Callable[[Expr], Expr], point: dict[Expr, Expr]) -> bool:
        gaps = [*likelihood.bounds, *(part.expr for part in solution.range)]
        return not any(ball(numbers(gap).xreplace(point)).real < 0 for gap in gaps)

    def is_highest(numbers: Callable[[Expr], Expr], point: dict[Expr, Expr]) -> bool:
        generator, height = random.Random(0), _written_out(numbers(likelihood.kernel))
        top = ball(height.xreplace(point)).real
        if not top.is_finite():  # on an edge, as at p = 0, only the limit has a value
            return True
        for _ in range(_RIVALS):
            size = generator.choice([1e-3, 0.1, 1, 5])
            rival = {own: _moved(own, value, size * generator.gauss(0, 1)) for own, value in point.items()}
            there = ball(height.xreplace(rival))
            if is_allowed(numbers, rival) and there.imag.contains(0) and there.real > top:
                return False
        return True

    def is_stationary(numbers: Callable[[Expr], Expr], point: dict[Expr, Expr]) -> bool:
        height = _written_out(numbers(likelihood.kernel))
        if any(ball(numbers(part.expr).xreplace(point)).contains(0) for part in solution.range):
            return True  # on an edge the score need not vanish
        slopes = (ball(height.diff(own).xreplace(point)) for own in point)
        return all(not slope.is_finite() or slope.contains(0) for slope in slopes)

    yield Identity(
        "the estimate lies in the range of the unknowns, and gives each sample a density", on_each(is_allowed)
    )
    yield Identity(f"the likelihood is no higher at {_RIVALS} other points, near and far", on_each(is_highest))
    if all(move.rule in ("quadratic", "root", "phase", "local") for move in maximum.moves):
        yield Identity("the score is zero at the estimate, unless that is on an edge", on_each(is_stationary))


def _written_out(expr: Expr) -> Expr:
    return Data({}, {}).of(expr, True)


def _moved(own: Expr, value: Expr, share: float) -> Expr:
    middle = float(ball(value).real.mid())
    place = sympy.Rational(middle + share * (abs(middle) + 0.1))
    return sympy.floor(place) if own.name in assumed().integers else place


def slips(solution: MleSolution, report: SampleReport) -> Iterator[Slip]:
    """Yield the estimators that are usually given in place of the maximum likelihood one, and the wrong errors."""
    problem, targets = solution.fixed.problem, list(solution.fixed.targets.values())

    def changed(change: Callable[[int, Expr], Expr]) -> Callable[[], dict[str, Value]]:
        def results() -> dict[str, Value]:
            formulas = [change(place, own) for place, own in enumerate(solution.formulas)]
            estimates = {"estimate": list(map(problem.estimate, formulas))} if problem.has_values else {}
            return {"estimator": list(map(report.shown, formulas)), **estimates}

        return results

    def unbiased(place: int, formula: Expr) -> Expr:
        mean = solution.moments.mean(place)
        factor, shift = scalar(targets[place]) / mean, scalar(targets[place]) - mean
        if not shift.expr().has(*solution.fixed.unknowns):
            return formula + shift.expr()
        return formula * factor.expr()

    def replaced(old: type, new: Callable[..., Expr]) -> Callable[[], dict[str, Value]]:
        return changed(lambda _, own: own.replace(old, new))

    def mean(*parts: Expr) -> Expr:
        return Total(*parts) / (parts[3] - parts[2] + 1)

    hint = "This is corrected for bias, as with N − 1 in a variance. The maximum likelihood estimator is not."
    yield Slip(hint, changed(unbiased))
    yield Slip(
        "This is the reciprocal: a rate was taken for a mean, or a mean for a rate.", changed(lambda _, x: 1 / x)
    )
    yield Slip("This is the square root: the target is the variance.", changed(lambda _, own: sympy.sqrt(own)))
    yield Slip("This is the square: the root was not taken.", changed(lambda _, own: own**2))
    hint = "A sum was not divided by the number of samples."
    yield Slip(hint, replaced(Total, lambda *parts: Total(*parts).count_of_terms * Total(*parts)))
    hint = "This matches the mean, as the method of moments does. The likelihood is highest on the edge of the support."
    yield Slip(hint, replaced(Maximum, lambda *parts: 2 * mean(*parts)))
    yield Slip("The likelihood is zero there: the bound is the greatest sample.", replaced(Maximum, Minimum))
    yield Slip("The likelihood is zero there: the bound is the least sample.", replaced(Minimum, Maximum))
    yield Slip("The mean minimises squared errors. Absolute errors give the median.", replaced(Median, mean))
    hint = "This is the Cramér-Rao bound, which the covariance only nears for many samples."
    yield Slip(
        hint, lambda: {"covariance": report["asymptotic_covariance"], "mse": report["asymptotic_covariance"][0][0]}
    )
    hint = "This is the estimator's mean: the bias is that less the true value."
    yield Slip(hint, lambda: {"bias": [solution.moments.mean(place) for place in range(len(targets))]})
    hint = "The mean squared error is the variance plus the square of the bias."
    yield Slip(hint, lambda: {"mse": Matrix.of(report["covariance"]).trace(), "covariance": [[report["mse"]]]})
