"""The solution of `mmse`: the conditional mean, the posterior and the MAP estimate, in the names of the problem."""

from functools import cached_property

import sympy

from lmscli.algebra.evaluate import evaluate
from lmscli.algebra.scalar import ZERO, Scalar, scalar, symbol
from lmscli.algebra.scope import current
from lmscli.calculus.atoms import Expr, Stepped
from lmscli.calculus.regions.cells import rule_out
from lmscli.calculus.regions.switches import IsZero
from lmscli.calculus.scalars import NoFormula, as_scalar, piecewise
from lmscli.calculus.simplification.simplify import simplified
from lmscli.calculus.simplification.wording import with_root_of_pi
from lmscli.commands.shared.levels import read_level
from lmscli.commands.shared.models.figures import typical_values
from lmscli.commands.shared.models.functions import pieces_of, through_point
from lmscli.commands.shared.models.reading import Estimation
from lmscli.errors import NotAskedFor, NotDetermined, NotFound
from lmscli.probability.inference.expectation import Expectations
from lmscli.probability.inference.least_mean_squares import LeastMeanSquares
from lmscli.probability.inference.modes import TIE_NOTES
from lmscli.probability.inference.naming import NamedLaw
from lmscli.probability.inference.reading_back import as_random
from lmscli.probability.inference.working import range_text
from lmscli.probability.model.families import Bernoulli
from lmscli.probability.model.laws import Law, TableLaw
from lmscli.report.combination import Combination
from lmscli.report.entries import Value
from lmscli.report.style import lettered, side_names
from lmscli.syntax.tree import ONE, Name

_TABULATED = 9


class MmseSolution:
    """A Bayesian estimation problem, whose results are found when they are first asked for.

    `targets` label what is estimated, and `values` name the argument of each target's posterior. `theta` and `x` are
    the short names of all the targets and all the observations, and `known` are the observed variables' values.
    `level` is the probability of each credible interval.
    Each result is a list with an entry for each target, and raises NoAnswer if it has no value or none is found.
    """

    def __init__(self, estimation: Estimation, observed: list[Scalar] | None, level: Scalar | None = None) -> None:
        self.level, self.is_level_given = level or read_level(None), level is not None
        targets, observations = list(estimation.targets), list(estimation.observations)
        self.estimation, self.observed, self.targets = estimation, observed, targets
        self.model, self.places = estimation.means.model, range(len(targets))
        self.values = [
            name if name in self.model.values and name not in estimation.variables else f"value{place + 1}"
            for place, name in enumerate(targets)
        ]
        self.solver = LeastMeanSquares(
            estimation.means,
            dict(zip(self.values, estimation.targets.values(), strict=True)),
            list(estimation.observations.values()),
            estimation.in_own_names(),
            None if observed is None else [value.expr() for value in observed],
        )
        self.has_tied_modes = False  # known once `map_rules` is
        self.theta, vector = side_names(targets, observations)
        self.x = ", ".join(map(lettered, observations)) if len(observations) < 4 else vector
        plain = [term.name if isinstance(term, Name) else "" for term in estimation.terms]
        self.known = {name: value for name, value in zip(plain, observed or [], strict=False) if name}

    def at_text(self) -> str:
        """Return the condition of a result, as in X = 3, or the observations' names if they have no values."""
        if self.observed is None or len(self.observed) > 3:
            return self.x
        pairs = zip(self.estimation.observations, self.observed, strict=True)
        return ", ".join(f"{lettered(name)} = {value.text()}" for name, value in pairs)

    @cached_property
    def linear_estimators(self) -> list[Combination]:
        """The best linear estimator of each target."""
        linear, estimation = self.solver.linear, self.estimation
        return [
            Combination([*row, linear.intercept[place, 0]], [*estimation.terms, ONE], estimation.variables)
            for place, row in enumerate(linear.coefficients.rows())
        ]

    @cached_property
    def estimators(self) -> list[Scalar] | list[Combination]:
        """E[Θ | X] for each target, as a function of the observations."""
        return self.linear_estimators if self.solver.is_by_moments else list(map(self._estimator, self.places))

    def _estimator(self, place: int) -> Scalar:
        solver, function = self.solver, self.solver.estimator(place)
        if not (solver.has_numbers and pieces_of(function) and all(own.is_Symbol for own in solver.in_own_names)):
            return function
        point = dict(zip(solver.in_own_names, solver.shown_values, strict=True))
        return through_point(function, point, self.estimates[place])

    @cached_property
    def estimates(self) -> list[Scalar]:
        """E[Θ | X] for each target, at the observed values."""
        if self.solver.observed is None:
            raise NotAskedFor("It needs the observed values.", "Give --at.")
        return self.solver.estimates(self.solver.observed)

    def has_formula(self) -> bool:
        """Return whether the estimator has a closed form. Raises NoFormula if it has none and cannot be tabulated."""
        try:
            return bool(self.estimators)
        except NoFormula:
            if len(self.estimation.terms) > 1 or len(self.targets) > 1 or current().symbols:
                raise
            return False

    def tabulated(self) -> dict[str, Scalar]:
        """Return the estimates at round values across the range of the one observation, by label."""
        values = typical_values(self.solver, _TABULATED)
        return {f"{self.x} = {float(value):g}": self.solver.estimates([value])[0] for value in values}

    def as_variable(self, value: Value) -> Expr:
        """Return a function of the observations as a random variable of the model."""
        model = self.estimation.means.model
        if isinstance(value, Combination):
            value = _scalar_of(value)
        return as_random(value, {name: model.values[name] for name in self.estimation.variables})

    def error_of(self, estimators: list[Value]) -> Scalar:
        """Return the mean squared error of any estimators, one for each target."""
        means, pairs = Expectations(self.model), zip(self.solver.targets, estimators, strict=True)
        return sum((as_scalar(means.mean((target - self.as_variable(each)) ** 2)) for target, each in pairs), ZERO)

    @cached_property
    def posteriors(self) -> list[Scalar]:
        """The density or mass function of each target, given the observations."""
        return list(map(self._posterior, self.places))

    def _posterior(self, place: int) -> Scalar:
        solver = self.solver
        if solver.is_elliptical:
            raise NotDetermined("It depends on the function h, which Elliptical leaves open.")
        if self.values[place] != self.targets[place]:
            current().note(f"In the posterior, {self.values[place]} stands for the value of {self.targets[place]}.")
        if not solver.is_normal:
            posterior = solver.posterior(place)
            if posterior.is_mixed:
                current().note("The posterior gives a probability at each single value, and a density elsewhere.")
            branches = posterior.branches()
            return piecewise(branches, solver.shown_or_observed, keeps_ranges=True)
        normal = solver.normal_posterior(place)
        gap = symbol(self.values[place]).expr() - normal.mean
        deviation = simplified(sympy.sqrt(normal.variance))
        height = sympy.exp(-(gap**2) / (2 * normal.variance)) / (sympy.sqrt(2 * sympy.pi) * deviation)
        return scalar(with_root_of_pi(height))

    @cached_property
    def families(self) -> list[NamedLaw | None]:
        """Each target's posterior as a named family, or None if it is not one."""
        return list(map(self.solver.family, self.places))

    @cached_property
    def intervals(self) -> list[list[Scalar]]:
        """The equal-tailed credible interval of each target."""
        return self.intervals_at(self.level)

    def intervals_at(self, level: Scalar) -> list[list[Scalar]]:
        """Return for each target the quantiles of its posterior at (1 − level)/2 and at (1 + level)/2."""
        tail = (1 - level.expr()) / 2
        return [self.solver.quantiles(place, [tail, 1 - tail]) for place in self.places]

    def has_numeric_intervals(self) -> bool:
        """Return whether the ends of the intervals are numbers, with no symbol or observation in them."""
        return self.solver.has_numbers and not current().symbols and not self.solver.is_elliptical

    def shows_intervals(self) -> bool:
        """Return whether the intervals were asked for, or are numbers that say more than a short list of values."""
        is_listed = all(isinstance(law, TableLaw | Bernoulli) for law in self._target_laws())
        return self.is_level_given or (self.has_numeric_intervals() and not is_listed)

    def _target_laws(self) -> list[Law]:
        return [self.model.draws[self.model.places[own]].law for own in self.model.drawn_in(*self.solver.targets)]

    def is_discrete(self) -> bool:
        """Return whether every target takes only isolated values, as far as the model's form shows."""
        targets = self.solver.targets
        if all(law.is_integer_valued or isinstance(law, TableLaw) for law in self._target_laws()):
            return True
        is_stepped = all(target.has(Stepped, sympy.floor, sympy.ceiling, sympy.sign) for target in targets)
        return is_stepped and all(self.solver.posterior(place).kind == "discrete" for place in self.places)

    def posterior_support(self, place: int) -> str:
        """Return in words where a target's posterior is not zero."""
        solver, name = self.solver, self.values[place]
        if solver.is_normal:
            return f"all {name}"
        branches = solver.posterior(place).branches()
        if len(branches) > 1:
            return "the cases shown (it is 0 elsewhere)"
        kind = " (whole numbers)" if solver.posterior(place).symbol.is_integer else ""
        return (range_text(branches[0].region, solver.shown_or_observed) or f"all {name}") + kind

    @cached_property
    def map_estimates(self) -> Value:
        """The highest point of each target's posterior."""
        solver = self.solver
        if solver.is_elliptical:
            current().note("The MAP estimate assumes that h decreases.")
        elif len(self.targets) > 1 and not solver.is_normal:
            current().note("Each MAP estimate maximises that target's own posterior, not the joint one.")
        if solver.is_by_moments and self.observed is None:
            return self.estimators
        return [solver.mode(place) for place in self.places]

    @cached_property
    def map_rules(self) -> list[Value]:
        """Each target's MAP estimate as a function of the observations, even if they have values."""
        if self.solver.is_by_moments:
            return list(self.estimators)
        scope = current()
        notes, scope.notes = scope.notes, []  # they are about other observations than those given
        try:
            rules = list(map(self.solver.map_rule, self.places))
            self.has_tied_modes = not TIE_NOTES.isdisjoint(scope.notes)
        finally:
            scope.notes = notes
        for rule in rules:
            self._require_total(rule)
        return rules

    def _require_total(self, rule: Scalar) -> None:
        """Assume what the symbols need for some case of a rule to hold, or raise NotFound if none may."""
        if cases := pieces_of(rule):
            is_covered = sympy.Piecewise(*((1, when) for when, _ in cases), (0, True), evaluate=False)
            gaps = self.model.outcomes(IsZero(self.as_variable(scalar(is_covered))))
            if not all(rule_out(piece.region) for piece in gaps):
                raise NotFound("The MAP estimate was not found for every observation.")

    def map_mse(self) -> Scalar:
        """Return the mean squared error of the MAP rule over all observations, summed over the targets."""
        if self.solver.is_by_moments:
            return self.solver.mse()
        error = self.error_of(self.map_rules)
        if self.has_tied_modes:
            current().note("The MAP estimate is not always unique, and its mean squared error depends on the choice.")
        return error

    def error_probability_of(self, estimators: list[Value]) -> Scalar:
        """Return the probability that some target differs from its estimator."""
        pairs = zip(self.solver.targets, estimators, strict=True)
        is_right = sympy.Mul(*(IsZero(target - self.as_variable(each)) for target, each in pairs))
        return as_scalar(1 - Expectations(self.model).mean(is_right))


def _scalar_of(combination: Combination) -> Scalar:
    names = {name: symbol(name) for name in combination.variables}
    return sum(
        (
            value * evaluate(term, names)
            for value, term in zip(combination.coefficients, combination.terms, strict=True)
        ),
        ZERO,
    )
