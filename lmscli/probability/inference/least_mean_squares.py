"""The LMS estimator E[Θ | X] of a model, its error, and the linear estimator beside it."""

import operator
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property, reduce
from itertools import pairwise

import sympy

from lmscli.algebra.assumptions import Assumptions
from lmscli.algebra.deadline import within
from lmscli.algebra.matrix import Matrix
from lmscli.algebra.scalar import Scalar, scalar
from lmscli.algebra.scope import assumed, current
from lmscli.calculus.atoms import (
    INFINITY,
    Diverges,
    Expr,
    Pending,
    Stepped,
    Unsettled,
    is_defined,
    variables_in,
    with_atoms,
)
from lmscli.calculus.expansion import cancels
from lmscli.calculus.measure import integrated, total_of
from lmscli.calculus.pieces import Piece
from lmscli.calculus.regions.branches import Branch, pinned
from lmscli.calculus.regions.cells import is_possible
from lmscli.calculus.regions.constraints import between
from lmscli.calculus.scalars import GIVE_AT, as_scalar, is_numeric, piecewise, plain
from lmscli.calculus.simplification.simplify import simplified
from lmscli.errors import DoesNotExist, LimitError, NoAnswer, NotDetermined, NotFound
from lmscli.probability.inference.comparing import is_curved, listed_points
from lmscli.probability.inference.conditioning import Conditioning
from lmscli.probability.inference.disintegration import Stratum
from lmscli.probability.inference.expectation import Expectations
from lmscli.probability.inference.modes import modes
from lmscli.probability.inference.naming import NamedLaw, named_law
from lmscli.probability.inference.posterior import Posterior
from lmscli.probability.inference.quantiles import Quantiles, standard_normal_formula, standard_normal_quantile
from lmscli.probability.inference.second_moments import (
    DerivedMoments,
    affine_parts,
    is_elliptical,
    is_jointly_normal,
    second_moments,
)
from lmscli.probability.model.families import Normal
from lmscli.solver.linear_lms import LinearEstimator

_FEW_POINTS, _LONG_FORMULA = 64, 200
_SHARE = 0.25


class LeastMeanSquares:
    """Minimises E‖Θ − g(X)‖² over all functions g.

    `shown` are the observations in the user's own names, and `observed` their values, if any were given. Results are
    then at those values, but for `estimator` and the overall error. A variance is summed over the targets.
    """

    def __init__(
        self,
        means: Expectations,
        targets: dict[str, Expr],
        observations: Sequence[Expr],
        shown: Sequence[Expr],
        observed: Sequence[Expr] | None,
    ) -> None:
        self.means, self.names, self.targets = means, list(targets), list(targets.values())
        self.observations, self.in_own_names, self.observed = observations, shown, observed
        self.given = Conditioning(means, observations, [str(each) for each in shown])
        self.shown = self.given.shown(shown)
        together = [*self.targets, *observations]
        self.is_elliptical = is_elliptical(means.model, together)
        self.is_normal = is_jointly_normal(means.model, together)
        self.is_by_moments = self.is_normal or self.is_elliptical
        self.error_pieces: list[Piece] = []
        self.side_assumptions = Assumptions()
        self._is_beside = False
        self._posteriors: dict[tuple[Expr, ...], Posterior] = {}

    @contextmanager
    def beside(self) -> Iterator[None]:
        """Work on a side result. What it must assume goes to `side_assumptions`, and leaves the estimator free."""
        scope, is_outermost = current(), not self._is_beside
        main, self._is_beside = assumed(), True
        scope.assumptions = main | self.side_assumptions if is_outermost else main
        try:
            yield
        except NoAnswer as error:
            if self.has_numbers and error.hint == GIVE_AT:
                raise type(error)(error.message) from None
            raise
        finally:
            if is_outermost:
                self.side_assumptions = assumed().beyond(main)
                scope.assumptions, self._is_beside = main, False

    @cached_property
    def derived(self) -> DerivedMoments:
        """The means and covariances of the targets and the observations."""
        return second_moments(self.means, self.targets, self.observations)

    @cached_property
    def linear(self) -> LinearEstimator:
        """The best linear estimator."""
        return LinearEstimator(self.derived.moments)

    def linear_mse(self) -> Scalar:
        """Return the error of the best linear estimator. Raises NoAnswer if a target has no known variance."""
        if self.derived.no_variance:
            raise self.derived.no_variance
        return self.linear.mse

    def line(self, place: int) -> Expr:
        """Return a target's linear estimator in the conditioning's symbols."""
        gains = zip(self.linear.coefficients.rows()[place], self.given.symbols, self.given.units, strict=True)
        terms = (gain.expr() * (scale * own + shift) for gain, own, (scale, shift) in gains)
        return self.linear.intercept[place, 0].expr() + sympy.Add(*terms)

    @cached_property
    def functions(self) -> list[list[Branch]]:
        """The cases of E[Θ | X] for each target, in the conditioning's symbols."""
        if self.is_by_moments:
            return [[Branch((), self.line(place))] for place in range(len(self.targets))]
        found = [[part[0] for part in self.conditional([target], None)] for target in self.targets]
        return [[Branch(region, simplified(value, region)) for region, value in branches] for branches in found]

    def conditional(self, quantities: list[Expr], observed: Sequence[Expr] | None) -> list[tuple[Branch, ...]]:
        """Return the cases of the quantities' conditional means. Raises DoesNotExist if one is infinite."""
        try:
            return self.given.function(quantities) if observed is None else self.given.at(quantities, observed)
        except Diverges:
            what = "mean" if len(quantities) == 1 else "variance"
            raise DoesNotExist(f"The {what} of the posterior is infinite, or does not exist.") from None

    def estimator(self, place: int) -> Scalar:
        """Return E[Θ | X] for one target, as a single line if all its cases lie on one."""
        branches = self.functions[place]
        if len(branches) > 1 or (branches[0].region and not branches[0].value.is_polynomial()):
            with suppress(NoAnswer, LimitError), self.beside():
                if within(_SHARE, lambda: not is_curved(branches) and self._lies_on_line(place, self.regions(place))):
                    branches = [Branch((), self.line(place))]
        return piecewise(branches, self.shown, subject="The estimator")

    def estimates(self, observed: Sequence[Expr]) -> list[Scalar]:
        """Return E[Θ | X] for each target, at observed values."""
        if self.is_by_moments:
            return self.linear.estimate(Matrix.column([as_scalar(value) for value in observed])).entries()
        return [piecewise([part[0] for part in self.conditional([target], observed)]) for target in self.targets]

    def regions(self, place: int) -> list[Branch]:
        """Return the cases of a target's estimator, within the support of the observations if that is known."""
        branches = self.functions[place]
        if len(branches) > 1 or branches[0].region or self.is_by_moments:
            return branches
        try:
            return [Branch(stratum.whole_region(), branches[0].value) for stratum in self.given.support]
        except NoAnswer:
            return branches

    def is_linear(self) -> bool:
        """Return whether E[Θ | X] equals the linear estimator wherever the observations can fall."""
        if self.is_by_moments:
            return True
        places = range(len(self.targets))
        if all(len(own) == 1 and _is_affine(own[0].value) for own in self.functions):
            return True
        if any(is_curved(self.regions(place)) for place in places):
            return False
        try:
            self.linear  # noqa: B018
        except Diverges:
            return False
        # The linear estimator's conditions may have ruled some cases out.
        return all(
            self._lies_on_line(place, [own for own in self.regions(place) if is_possible(own.region)])
            for place in places
        )

    def _lies_on_line(self, place: int, branches: list[Branch]) -> bool:
        if not is_defined(line := self.line(place)):
            raise DoesNotExist("The linear estimator is undefined for some values of the symbols.")
        for region, value in branches:
            gap = (value - line).xreplace(pinned(region))
            if is_numeric(gap):
                raise NotFound("The two agree numerically, which proves nothing.")
            gaps = [gap.xreplace(point) for point in listed_points(region, variables_in(gap), _FEW_POINTS) or [{}]]
            if not all(scalar(plain(each)).is_zero() for each in gaps if is_defined(each)):
                return False
        return True

    def conditional_mse(self) -> Scalar:
        """Return var(Θ | X), summed over the targets."""
        if self.is_by_moments:
            return self.linear_mse()
        squares = sympy.Add(*(target**2 for target in self.targets))
        found = [
            Branch(square.region, square.value - sympy.Add(*(mean.value**2 for mean in means)))
            for *means, square in self.conditional([*self.targets, squares], self.observed)
        ]
        return piecewise(found, self.shown)

    def mse(self) -> Scalar:
        """Return E[var(Θ | X)], summed over the targets. Raises DoesNotExist if it is infinite."""
        if self.is_by_moments:
            return self.linear_mse()
        try:
            return reduce(operator.add, (as_scalar(self._error_of(place)) for place in range(len(self.targets))))
        except Diverges:
            raise DoesNotExist("It is infinite.") from None
        except Unsettled as unsettled:
            try:
                self.var_theta()
            except NoAnswer:
                raise unsettled from None
            raise NotFound("It is finite, but no closed form was found, and the numeric rule did not settle.") from None

    def _error_of(self, place: int) -> Expr:
        target, ((_, formula), *others) = self.targets[place], self.functions[place]
        is_direct = self.given.directly(target) is not None
        if not others and (is_direct or (formula.is_polynomial() and not is_numeric(formula))):
            try:
                return self.means.mean((target - self.of_model(formula)) ** 2)
            except Diverges:
                if is_direct:
                    raise
        if not others and (statistic := self._one_statistic(formula)) is not None:
            # The estimator is a function of this one sum, so it is the estimator from that sum too.
            with suppress(NoAnswer, LimitError), current().trial():
                single = LeastMeanSquares(self.means, {"target": target}, [statistic], [sympy.Symbol("sum")], None)
                return single._error_of(0)
        weights = []
        for stratum in self.given.strata([target, target**2]):
            evidence, first, second = stratum.values
            weight = second - first**2 / evidence
            # Only a rational variance is likely to have an integral in closed form, and so to be worth simplifying.
            if not is_numeric(weight) and _is_rational(stratum.ratio(1)):
                spread = simplified(second / evidence - stratum.ratio(1) ** 2, stratum.region)
                weight = spread * evidence if evidence.has(sympy.exp) else simplified(spread * evidence, stratum.region)
            weights.append((stratum, weight))
        pieces = self.over_observations(weights)
        self.error_pieces += pieces
        return total_of(pieces)

    def _one_statistic(self, formula: Expr) -> Expr | None:
        """Return a weighted sum of several continuous observations, if the formula depends on them only through it."""
        symbols = self.given.symbols
        if len(symbols) < 2 or any(own.is_integer for own in symbols) or is_numeric(formula) or formula.has(Stepped):
            return None
        if formula.count_ops() > _LONG_FORMULA or cancels(first := formula.diff(symbols[0])):
            return None
        weights = [simplified(formula.diff(own) / first) for own in symbols]
        if any(map(variables_in, weights)) or not all(map(is_defined, weights)):
            return None
        return sympy.Add(*(weight * value for weight, value in zip(weights, self.given.values, strict=True)))

    def over_observations(self, weights: list[tuple[Stratum, Expr]]) -> list[Piece]:
        """Integrate or sum each weight over its stratum."""
        pieces = []
        for stratum, weight in weights:
            free = tuple(own for own in self.given.symbols if own not in stratum.pins)
            parts = [Piece(weight, stratum.region, free)]
            for own in free if weight.has(Pending) else ():
                parts = [
                    part.within(between(low, own, high)) for part in parts for low, high in pairwise(self._cuts(own))
                ]
            pieces += parts
        return integrated(pieces)

    def _cuts(self, own: Expr) -> list[Expr]:
        """Return cuts around an observation's mean, for quadrature cannot find its mass through an inner integral."""
        value = self.given.values[self.given.symbols.index(own)]
        try:
            mean, variance = as_scalar(self.means.mean(value)), as_scalar(self.means.covariance(value, value))
            middle, reach = float(mean), 4 * float(variance) ** 0.5
        except NoAnswer:
            return [-INFINITY, INFINITY]
        inner = [] if own.is_integer else [sympy.Rational(f"{middle + side * reach:.12g}") for side in (-1, 0, 1)]
        return [-INFINITY, *inner, INFINITY]

    def of_model(self, formula: Expr) -> Expr:
        """Return a formula in the observations' symbols as a random variable of the model."""
        return formula.xreplace(with_atoms(dict(zip(self.given.symbols, self.given.values, strict=True))))

    def var_theta(self) -> Scalar:
        """Return the sum of the targets' prior variances."""
        if self.is_by_moments:
            variance = self.derived.moments.var_theta
            if variance is None:
                raise self.derived.no_variance or NotDetermined("It is left open.")
            return variance.trace()
        return as_scalar(sympy.Add(*(self.means.covariance(target, target) for target in self.targets)))

    def posterior(self, place: int) -> Posterior:
        """Return a target's posterior. Raises DoesNotExist where the observation's density is zero or infinite."""
        if self.has_numbers and not self.given.evidence_at(self.points):
            raise DoesNotExist("The observation's density is zero or infinite at this value.")
        return self._posterior_at(place, self.points)

    def _posterior_at(self, place: int, points: Sequence[Expr]) -> Posterior:
        if (key := (place, *points)) not in self._posteriors:
            self._posteriors[key] = Posterior(self.given, self.targets[place], self.names[place], points)
        return self._posteriors[key]

    @property
    def has_numbers(self) -> bool:
        """Whether the observations have values, and none of those is a symbol."""
        return self.observed is not None and not any(value.free_symbols for value in self.observed)

    @property
    def points(self) -> list[Expr]:
        """The observed numbers in the conditioning's units or, without numbers, its symbols."""
        return self.given.points(self.shown_values) if self.has_numbers else self.given.symbols

    @property
    def shown_or_observed(self) -> dict[Expr, Expr]:
        """The substitution that writes a result in the observed values, or else in the user's names."""
        return self.given.shown(self.shown_values)

    @property
    def shown_values(self) -> Sequence[Expr]:
        """The observed values or, if there are none, the observations in the user's names."""
        return self.in_own_names if self.observed is None else self.observed

    def mode(self, place: int) -> Scalar:
        """Return a target's MAP estimate. Raises NotFound if the posterior could not be maximised."""
        if self.is_by_moments:
            return self.estimator(place) if self.observed is None else self.estimates(self.observed)[place]
        posterior = self.posterior(place)
        return within(1 if self.has_numbers else _SHARE, lambda: piecewise(modes(posterior), self.shown_or_observed))

    def map_rule(self, place: int) -> Scalar:
        """Return a target's MAP estimate as a function of the observations, even if they have values."""
        return piecewise(modes(self._posterior_at(place, self.given.symbols)), self.shown)

    def normal_posterior(self, place: int) -> Normal:
        """Return a target's posterior in a jointly normal model. Raises DoesNotExist if it has no spread."""
        variance = self.linear.error_cov[place, place]
        if variance.is_zero():
            raise DoesNotExist("The observations fix the target, so it has no density.")
        return Normal(self.mode(place).expr(), variance.expr())

    def family(self, place: int) -> NamedLaw | None:
        """Return a target's posterior as a named family, in the user's names, or None if it is not one."""
        if self.is_elliptical:
            return None
        if self.is_normal:
            return NamedLaw(self.normal_posterior(place))
        return named_law(self.posterior(place), self.shown_or_observed)

    def quantiles(self, place: int, levels: Sequence[Expr]) -> list[Scalar]:
        """Return quantiles of a target's posterior. Raises NotFound if they have symbols and no formula is found."""
        if self.is_elliptical:
            raise NotDetermined("It depends on the function h, which Elliptical leaves open.")
        if not self.is_normal:
            quantiles = Quantiles(self.posterior(place))
            return [piecewise(quantiles.at(level), self.shown_or_observed) for level in levels]
        mean, deviation = self.mode(place), self.linear.error_cov[place, place].sqrt()
        if mean.symbols or deviation.symbols:
            return [mean + deviation * scalar(standard_normal_formula(level)) for level in levels]
        return [mean + deviation * as_scalar(standard_normal_quantile(level)) for level in levels]


def _is_rational(expr: Expr) -> bool:
    """Return whether the expression is rational in its variables, their roots and at most two exponentials."""
    own = variables_in(expr)
    functions = [part for part in expr.atoms(sympy.Function) if part.free_symbols & own]
    return all(isinstance(part, sympy.exp) for part in functions) and len(functions) < 3


def _is_affine(expr: Expr) -> bool:
    own = variables_in(expr)
    return not is_numeric(expr) and bool(expr.is_polynomial(*own)) and affine_parts(expr) is not None
