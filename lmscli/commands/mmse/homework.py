"""The steps, identities and usual mistakes of a conditional mean."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress

import sympy

from lmscli.algebra.deadline import within
from lmscli.algebra.scalar import ONE, ZERO, Scalar
from lmscli.calculus.atoms import Expr
from lmscli.calculus.measure import Piece, integrated, total_of
from lmscli.calculus.regions.branches import Branch
from lmscli.calculus.scalars import as_scalar, piecewise
from lmscli.commands.mmse.report import MmseReport
from lmscli.commands.shared.models.linear import moment_steps
from lmscli.errors import NoAnswer
from lmscli.probability.inference.conditioning import Conditioning
from lmscli.probability.inference.disintegration import Stratum
from lmscli.probability.inference.expectation import Expectations
from lmscli.probability.inference.reading_back import are_equal, as_random, is_at_most
from lmscli.probability.inference.working import (
    constant_steps,
    factor_part,
    integrals_of,
    limited,
    range_text,
    value_part,
)
from lmscli.report.entries import Identity, Slip, Value
from lmscli.report.style import hatted, lettered, side_names
from lmscli.solver.steps import Factor, Line, Step, step
from lmscli.syntax.tree import Name

_IDENTITY_SHARE = 0.2


def steps(report: MmseReport) -> Iterator[Step]:
    """A part of the working whose result could not be had is left out."""
    yield from constant_steps(report.estimation.means.model)
    parts = [_linear_steps] if report.solver.is_by_moments else [_mean_steps, _error_steps, _linear_steps]
    for part in parts:
        with suppress(NoAnswer):
            yield from part(report)


def _mean_steps(report: MmseReport) -> Iterator[Step]:
    solver, given = report.solver, report.solver.given
    at = report.at_text() if solver.has_numbers else report.x
    for name, target in zip(map(lettered, report.targets), solver.targets, strict=True):
        if (direct := given.directly(target)) is not None:
            text = "Given the observations, the rest of the model has known moments, so no density is needed."
            yield step(text, (f"E[{name} | {report.x}] = ", value_part(direct, solver.shown)))
            continue
        points = solver.points
        if solver.has_numbers and not given.evidence_at(points):
            points, at = given.symbols, report.x
        found = given.strata([target], points)
        law = "P" if all(stratum.order == 0 for stratum in found) else "f"
        reduced = given.reduced(target)

        def lines(
            label: str, index: int, quantity: Expr, found: list[Stratum] = found, points: list[Expr] = points
        ) -> Iterator[Line]:
            layer = given.layer(quantity, points)
            for stratum in found:
                own = stratum.pieces_in(layer, points)
                value = value_part(stratum.simplest(index), solver.shown)
                yield (f"{label} = ", *integrals_of(own, solver.shown), value, *_where(stratum, report))

        if name == lettered(report.targets[0]):
            yield from limited(
                "Find the law of the observation: sum or integrate over everything else.",
                lines(f"{law}({at})", 0, sympy.S.One),
            )
        yield from limited(f"Do the same with each outcome weighted by {name}.", lines(f"E[{name}; {at}]", 1, reduced))
        yield from limited(
            "By Bayes' rule their ratio is the mean of the posterior.",
            (
                (
                    f"E[{name} | {at}] = ",
                    factor_part(stratum.simplest(1), solver.shown),
                    "/",
                    factor_part(stratum.simplest(0), solver.shown),
                    " = ",
                    value_part(stratum.ratio(1), solver.shown),
                    *_where(stratum, report),
                )
                for stratum in found
            ),
        )
        if len(report.targets) == 1:
            with suppress(NoAnswer):
                report["conditional_mse"]
                yield from limited(
                    "The second moment gives the variance of the posterior.",
                    _variance_lines(report, given.strata([target, target**2], points), at),
                )


def _variance_lines(report: MmseReport, found: list[Stratum], at: str) -> Iterator[Line]:
    shown, name = report.solver.shown, report.theta
    for stratum in found:
        first, second = stratum.ratio(1), stratum.ratio(2)
        formula = f"var({name} | {at}) = E[{name}² | {at}] − E[{name} | {at}]² = "
        values = (
            value_part(second, shown),
            " − ",
            factor_part(first, shown),
            "² = ",
            value_part(second - first**2, shown),
        )
        yield (formula, *values, *_where(stratum, report))


def _where(stratum: Stratum, report: MmseReport) -> Line:
    text = range_text(stratum.whole_region(), report.solver.shown)
    return (f",   for {text}",) if text else ()


def _error_steps(report: MmseReport) -> Iterator[Step]:
    mse, theta, x = report["mse"], report.theta, report.x
    integrals = integrals_of(report.solver.error_pieces, report.solver.shown)
    yield step(
        "The mean squared error is the mean of that variance.", (f"mse = E[var({theta} | {x})] = ", *integrals, mse)
    )
    yield step(
        "By the law of total variance, the rest of the target's variance is the estimator's.",
        (
            f"var(E[{theta} | {x}]) = var({theta}) − mse = ",
            report["var_theta"],
            " − ",
            Factor(mse),
            " = ",
            report["var_estimator"],
        ),
    )


def _linear_steps(report: MmseReport) -> Iterator[Step]:
    solver, (theta, x) = report.solver, side_names(report.targets, list(report.estimation.observations))
    estimators = report["linear_estimator"]
    yield from moment_steps(report.estimation, solver.derived)
    moments, linear = solver.derived.moments, solver.linear
    text = "These give the linear estimator, for comparison."
    if solver.is_by_moments:
        kind = "jointly normal" if solver.is_normal else "elliptical"
        text = f"The variables are {kind}, so the posterior is symmetric about the linear estimator, which is its mean."
    is_scalar = moments.cov.shape == (1, 1) and linear.system.is_regular
    quotient: Line = (Factor(moments.cov[0, 0]), "/", Factor(moments.var_x[0, 0]), " = ") if is_scalar else ()
    lines: list[Line] = [
        (
            f"K = cov({theta}, {x}) var({x})⁻¹ = ",
            *quotient,
            linear.coefficients[0, 0] if is_scalar else linear.coefficients,
        )
    ]
    for name, estimator in zip(report.targets[:4], estimators, strict=False):
        lines.append((f"{hatted(name)} = E[{lettered(name)}] + K·({x} − E[{x}]) = ", estimator))
    with suppress(NoAnswer):
        explained = Factor(linear.var_estimator.trace())
        lines.append(
            (
                f"mse = var({theta}) − K·cov({x}, {theta}) = ",
                report["var_theta"],
                " − ",
                explained,
                " = ",
                report["linear_mse"],
            )
        )
    yield step(text, *lines)


def identities(report: MmseReport) -> Iterator[Identity]:
    """The printed estimator is averaged over the observations, and compared with moments found without it."""
    solver = report.solver
    means, names = Expectations(solver.means.model), report.estimation.variables

    def timed(name: str, holds: Callable[[], bool]) -> Identity:
        def test() -> bool:
            with solver.beside():
                return within(_IDENTITY_SHARE, holds)

        return Identity(name, test)

    def average(place: int, power: int, observation: int | None = None) -> Scalar:
        """E[Θ̂ᵖ], or E[Θ̂·X] for one observation."""
        is_plain = all(isinstance(term, Name) for term in report.estimation.terms)
        if solver.is_by_moments or solver.given.directly(solver.targets[place]) is not None:
            factor = 1 if observation is None else solver.observations[observation]
            return as_scalar(means.mean(report.as_variable(report["estimator"][place]) ** power * factor))
        given = solver.given
        values = [scale * own + shift for own, (scale, shift) in zip(given.symbols, given.units, strict=True)]
        printed = None
        with suppress(NoAnswer):
            printed = as_random(report["estimator"][place], dict(zip(names, values, strict=True))) if is_plain else None
        weights = []
        for stratum in given.strata([solver.targets[place]]):
            formula = stratum.ratio(1) if printed is None else printed
            weight = formula**power * (1 if observation is None else values[observation])
            weights.append((stratum, weight.xreplace(stratum.pins) * stratum.values[0]))
        return as_scalar(total_of(solver.over_observations(weights)))

    def is_unbiased() -> bool:
        return all(
            are_equal(average(place, 1), as_scalar(means.mean(solver.targets[place]))) for place in report.places
        )

    def is_orthogonal() -> bool:
        pairs = ((place, index) for place in report.places for index in range(len(solver.observations)))
        return all(
            are_equal(
                as_scalar(means.mean(solver.targets[place] * solver.observations[index])), average(place, 1, index)
            )
            for place, index in pairs
        )

    def estimators() -> list[Expr]:
        return [report.as_variable(each) for each in report["estimator"]]

    def is_uncorrelated(others: Sequence[Expr]) -> bool:
        errors = [target - own for target, own in zip(solver.targets, estimators(), strict=True)]
        return all(as_scalar(means.covariance(error.expand(), other)).is_zero() for error in errors for other in others)

    def adds_up() -> bool:
        squares = sum((as_scalar(means.mean(target) ** 2) for target in solver.targets), ZERO)
        explained = sum((average(place, 2) for place in report.places), ZERO) - squares
        return are_equal(explained + report["mse"], report["var_theta"])

    yield timed("the error has mean zero", is_unbiased)
    if solver.is_by_moments:
        yield timed("the error is uncorrelated with each observation", lambda: is_uncorrelated(solver.observations))
        yield timed("the error is uncorrelated with the estimator", lambda: is_uncorrelated(estimators()))
    else:
        yield timed("the error is uncorrelated with each observation", is_orthogonal)
    yield timed("var Θ = var Θ̂ + mse", adds_up)
    yield timed("no linear estimator has a smaller error", lambda: is_at_most(report["mse"], report["linear_mse"]))
    yield timed("no constant has a smaller error", lambda: is_at_most(report["mse"], report["var_theta"]))
    if solver.has_numbers and not solver.is_by_moments:
        yield timed("the posterior has a total of 1", lambda: are_equal(_posterior_moment(report, 0), ONE))
        yield timed(
            "the estimate is the mean of the posterior",
            lambda: are_equal(_posterior_moment(report, 1), report["estimate"][0]),
        )


def _posterior_moment(report: MmseReport, power: int) -> Scalar:
    posterior = report.solver.posterior(0)
    own, pieces = posterior.symbol, []
    try:
        printed = as_random(report["posterior"][0], {own.name: own})
    except NoAnswer:
        printed = None
    for part in posterior.parts:
        piece = Piece(own**power * (part.joint / part.evidence if printed is None else printed), part.region, (own,))
        pieces.append(piece if part.atom is None else piece.at({own: part.atom}))
    return as_scalar(total_of(integrated(pieces)))


def slips(report: MmseReport) -> Iterator[Slip]:
    solver = report.solver
    given, means = solver.given, Expectations(solver.means.model)
    mean_key = "estimator" if solver.observed is None else "estimate"

    def swapped(hint: str, key: str, compute: Callable[[], Value]) -> Slip:
        return Slip(hint, lambda: {key: compute()})

    def lines() -> Value:
        return [as_scalar(solver.line(place), solver.shown) for place in report.places]

    def line_values() -> Value:
        return [as_scalar(solver.line(place), solver.shown_or_observed) for place in report.places]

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

    theta, x = report.theta, report.x
    linear = f"This is the linear LMS estimator, and here E[{theta} | {x}] is not linear."
    yield swapped(linear, "estimator", lines)
    yield swapped(linear, "estimate", line_values)
    yield swapped("This is the MAP estimate: the mode of the posterior, not its mean.", mean_key, lambda: report["map"])
    yield swapped("This is the mean of the posterior: the MAP estimate is its mode.", "map", lambda: report[mean_key])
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
        "This is the overall error, not that given the observation.", "conditional_mse", lambda: report["mse"]
    )
    yield swapped("This is the error of the linear estimator.", "mse", lambda: report["linear_mse"])
    yield swapped("This is the error of the LMS estimator, not of the linear one.", "linear_mse", lambda: report["mse"])
    yield swapped(
        f"This is the variance of the estimator: the error is var({theta}) less that.",
        "mse",
        lambda: report["var_estimator"],
    )
    yield swapped(
        f"This is the mean squared error: the estimator's variance is var({theta}) less that.",
        "var_estimator",
        lambda: report["mse"],
    )
    yield swapped(
        "This is the variance of the target: the observation was not used.", "mse", lambda: report["var_theta"]
    )
    yield swapped(
        "This is the error given this observation, not the overall one.", "mse", lambda: report["conditional_mse"]
    )
