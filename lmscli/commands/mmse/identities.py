"""The identities that --verify tests on the results of `mmse`."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress

from lmscli.algebra.deadline import within
from lmscli.algebra.scalar import ONE, ZERO, Scalar
from lmscli.calculus.atoms import Expr
from lmscli.calculus.measure import integrated, total_of
from lmscli.calculus.pieces import Piece
from lmscli.calculus.scalars import as_scalar
from lmscli.commands.mmse.solution import MmseSolution
from lmscli.errors import NoAnswer
from lmscli.probability.inference.expectation import Expectations
from lmscli.probability.inference.reading_back import are_equal, as_random, is_at_most
from lmscli.report.entries import Identity, Report
from lmscli.syntax.tree import Name

_IDENTITY_SHARE = 0.2


def identities(solution: MmseSolution, results: Report) -> Iterator[Identity]:
    """Yield tests that average the printed estimator over the observations, against moments found without it."""
    solver = solution.solver
    means, names = Expectations(solver.means.model), solution.estimation.variables

    def timed(name: str, holds: Callable[[], bool]) -> Identity:
        def test() -> bool:
            with solver.beside():
                return within(_IDENTITY_SHARE, holds)

        return Identity(name, test)

    def average(place: int, power: int, observation: int | None = None) -> Scalar:
        """Return E[Θ̂ᵖ], or E[Θ̂·X] for one observation."""
        is_plain = all(isinstance(term, Name) for term in solution.estimation.terms)
        if solver.is_by_moments or solver.given.directly(solver.targets[place]) is not None:
            factor = 1 if observation is None else solver.observations[observation]
            return as_scalar(means.mean(solution.as_variable(results["estimator"][place]) ** power * factor))
        given = solver.given
        values = [scale * own + shift for own, (scale, shift) in zip(given.symbols, given.units, strict=True)]
        printed = None
        with suppress(NoAnswer):
            printed = (
                as_random(results["estimator"][place], dict(zip(names, values, strict=True))) if is_plain else None
            )
        weights = []
        for stratum in given.strata([solver.targets[place]]):
            formula = stratum.ratio(1) if printed is None else printed
            weight = formula**power * (1 if observation is None else values[observation])
            weights.append((stratum, weight.xreplace(stratum.pins) * stratum.values[0]))
        return as_scalar(total_of(solver.over_observations(weights)))

    def is_unbiased() -> bool:
        return all(
            are_equal(average(place, 1), as_scalar(means.mean(solver.targets[place]))) for place in solution.places
        )

    def is_orthogonal() -> bool:
        pairs = ((place, index) for place in solution.places for index in range(len(solver.observations)))
        return all(
            are_equal(
                as_scalar(means.mean(solver.targets[place] * solver.observations[index])), average(place, 1, index)
            )
            for place, index in pairs
        )

    def estimators() -> list[Expr]:
        return [solution.as_variable(each) for each in results["estimator"]]

    def is_uncorrelated(others: Sequence[Expr]) -> bool:
        errors = [target - own for target, own in zip(solver.targets, estimators(), strict=True)]
        return all(as_scalar(means.covariance(error.expand(), other)).is_zero() for error in errors for other in others)

    def adds_up() -> bool:
        squares = sum((as_scalar(means.mean(target) ** 2) for target in solver.targets), ZERO)
        explained = sum((average(place, 2) for place in solution.places), ZERO) - squares
        return are_equal(explained + results["mse"], results["var_theta"])

    yield timed("the error has mean zero", is_unbiased)
    if solver.is_by_moments:
        yield timed("the error is uncorrelated with each observation", lambda: is_uncorrelated(solver.observations))
        yield timed("the error is uncorrelated with the estimator", lambda: is_uncorrelated(estimators()))
    else:
        yield timed("the error is uncorrelated with each observation", is_orthogonal)
    yield timed("var Θ = var Θ̂ + mse", adds_up)
    yield timed("no linear estimator has a smaller error", lambda: is_at_most(results["mse"], results["linear_mse"]))
    yield timed("no constant has a smaller error", lambda: is_at_most(results["mse"], results["var_theta"]))
    if not solver.is_by_moments:
        yield timed("the MAP rule has no smaller error", lambda: is_at_most(results["mse"], results["map_mse"]))
    if solver.has_numbers and not solver.is_by_moments:
        yield timed("the posterior has a total of 1", lambda: are_equal(_posterior_moment(solution, results, 0), ONE))
        yield timed(
            "the estimate is the mean of the posterior",
            lambda: are_equal(_posterior_moment(solution, results, 1), results["estimate"][0]),
        )


def _posterior_moment(solution: MmseSolution, results: Report, power: int) -> Scalar:
    posterior = solution.solver.posterior(0)
    own, pieces = posterior.symbol, []
    try:
        printed = as_random(results["posterior"][0], {own.name: own})
    except NoAnswer:
        printed = None
    for part in posterior.parts:
        piece = Piece(own**power * (part.joint / part.evidence if printed is None else printed), part.region, (own,))
        pieces.append(piece if part.atom is None else piece.at({own: part.atom}))
    return as_scalar(total_of(integrated(pieces)))
