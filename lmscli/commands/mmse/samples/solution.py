"""The conditional mean, the posterior and the MAP estimate from N samples."""

from functools import cache, cached_property

import sympy

from lmscli.algebra.aggregates import Aggregate, Member, outermost
from lmscli.algebra.scalar import Scalar, scalar
from lmscli.algebra.symbolic import symbol
from lmscli.calculus.atoms import ZERO, Expr
from lmscli.calculus.regions.branches import Branch
from lmscli.calculus.regions.switches import IsZero
from lmscli.calculus.scalars import as_scalar
from lmscli.commands.shared.samples.linear import LinearFromSamples
from lmscli.commands.shared.samples.moments import squared_error
from lmscli.commands.shared.samples.problem import SampleProblem, Stated, read_problem, read_targets
from lmscli.errors import DoesNotExist
from lmscli.probability.inference.expectation import Expectations
from lmscli.probability.inference.modes import modes
from lmscli.probability.inference.naming import NamedLaw, named_law
from lmscli.probability.inference.quantiles import Quantiles, standard_normal_formula, standard_normal_quantile
from lmscli.probability.inference.working import range_text
from lmscli.probability.model.families import Normal
from lmscli.probability.model.laws import TableLaw
from lmscli.probability.samples.data import Data
from lmscli.probability.samples.densities import is_gaussian
from lmscli.probability.samples.likelihood import Likelihood
from lmscli.probability.samples.model import NotByIndex, Quantity
from lmscli.probability.samples.posterior import SamplePosterior
from lmscli.probability.samples.quantiles import family_quantile
from lmscli.probability.samples.statistics import (
    families_in,
    in_variables,
    linear_statistics,
    with_statistics,
)


class NormalPosteriors:
    """The posteriors of a jointly normal model, which follow from its best linear estimator."""

    def __init__(self, linear: LinearFromSamples, is_at_data: bool) -> None:
        self.linear, self.is_at_data = linear, is_at_data

    def mean(self, place: int) -> Scalar:
        """Return a target's conditional mean."""
        formula, problem = self.linear.formulas[place], self.linear.problem
        return problem.estimate(formula) if self.is_at_data else scalar(formula)

    mode = mean

    def variance(self, place: int) -> Scalar:
        """Return a target's conditional variance."""
        return scalar(self.linear.problem.with_sequences(self.linear.estimator.error_cov[place, place].expr()))

    def family(self, place: int) -> NamedLaw:
        """Return a target's posterior. Raises DoesNotExist if it has no spread."""
        if self.variance(place).is_zero():
            raise DoesNotExist("The observations fix the target, so it has no density.")
        return NamedLaw(Normal(self.mean(place).expr(), self.variance(place).expr()))

    def density(self, place: int, name: str) -> tuple[Scalar, str]:
        """Return a target's posterior as a function of `name`, and where that holds."""
        return scalar(self.family(place).family.density(symbol(name))), f"all {name}"

    def quantile(self, place: int, level: Expr) -> Scalar:
        """Return a quantile of a target's posterior."""
        mean, deviation = self.mean(place), self.variance(place).sqrt()
        if mean.symbols or deviation.symbols:
            return scalar(mean.expr() + deviation.expr() * standard_normal_formula(level))
        return mean + deviation * as_scalar(standard_normal_quantile(level))


class IntegratedPosteriors:
    """The posteriors that come from integrating the prior times the likelihood. The methods are those of the normal."""

    def __init__(self, likelihood: Likelihood, data: Data | None, targets: list[Quantity], names: list[str]) -> None:
        self.targets, self.names = [own.value for own in targets], names
        self.posterior = SamplePosterior(likelihood, data)
        self.in_full = cache(lambda: SamplePosterior(likelihood, data, hides_powers=False))
        if data and self.posterior.powers and not self.posterior.has_closed_form():
            self.posterior = self.in_full()
        self._law = cache(lambda place: self.posterior.law(self.targets[place], names[place]))

    def mean(self, place: int) -> Scalar:
        """Return a target's conditional mean."""
        return self.posterior.formula([own for (own,) in self.posterior.moments(self.targets[place])])

    def variance(self, place: int) -> Scalar:
        """Return a target's conditional variance."""
        moments = self.posterior.moments(self.targets[place], self.targets[place] ** 2)
        return self.posterior.formula([Branch(mean.region, square.value - mean.value**2) for mean, square in moments])

    def mode(self, place: int) -> Scalar:
        """Return the highest point of a target's posterior."""
        return self.posterior.formula(modes(self._law(place)))

    def family(self, place: int) -> NamedLaw | None:
        """Return a target's posterior as a named family, or None if it is not one."""
        return named_law(self._law(place), self.posterior.meanings)

    def density(self, place: int, name: str) -> tuple[Scalar, str]:
        """Return a target's posterior as a function of `name`, and where that holds."""
        law = self._law(place)
        branches = self.posterior.at_powers(law.branches())
        value = self.posterior.formula(branches, keeps_ranges=True)
        if len(branches) > 1:
            return value, "the cases shown (it is 0 elsewhere)"
        region = tuple(part for part in branches[0].region if part.expr.has(law.symbol))
        kind = " (whole numbers)" if law.symbol.is_integer else ""
        return value, (range_text(region, self.posterior.meanings) or f"all {name}") + kind

    def quantile(self, place: int, level: Expr) -> Scalar:
        """Return a quantile of a target's posterior."""
        if not self.posterior.powers:
            return self.posterior.formula(Quantiles(self._law(place)).at(level))
        law = self.family(place)
        if law and (found := family_quantile(law.family, level)):
            return found + scalar(law.shift)
        return self.posterior.formula(Quantiles(self.in_full().law(self.targets[place], self.names[place])).at(level))


Posteriors = NormalPosteriors | IntegratedPosteriors


class SampleMmse:
    """A Bayesian problem with N samples. `values` name the argument of each target's posterior.

    Raises NotByIndex unless it is jointly normal, or the targets lie outside the families.
    """

    def __init__(self, stated: Stated, level: Scalar, is_level_given: bool) -> None:
        self.problem = problem = read_problem(stated)
        self.targets, self.level, self.is_level_given = read_targets(problem), level, is_level_given
        self.places = range(len(self.targets))
        self.values = [
            own.label
            if own.label in problem.sample.model.values and own.label not in problem.variables
            else f"value{k + 1}"
            for k, own in enumerate(self.targets)
        ]
        self.is_normal = _is_jointly_normal(problem, [*self.targets, *problem.observations])
        self.means = list(map(self.given.mean, self.places))

    @cached_property
    def linear(self) -> LinearFromSamples:
        """The best linear estimator."""
        return LinearFromSamples(self.problem, self.targets)

    @cached_property
    def likelihood(self) -> Likelihood:
        """The likelihood of the variables that the observations share with each other and with the targets."""
        sample, observations = self.problem.sample, self.problem.observations
        if label := next((own.label for own in self.targets if families_in(sample, own.formula)), None):
            raise NotByIndex(f"{label} is part of a family, and the model is not jointly normal.")
        members = [sample.model.values[name] for own in observations for name in families_in(sample, own.formula)]
        singles = [own.value for own in observations if not families_in(sample, own.formula)]
        targets = [own.value for own in self.targets]
        shared = sample.ancestors(*members) | (sample.ancestors(*singles) & sample.ancestors(*targets))
        if sample.model.drawn_in(*singles) & shared and not all(sample.model.drawn_in(own) - shared for own in singles):
            raise NotByIndex("A variable on which the samples or the targets depend is observed itself.")
        return Likelihood(sample, observations, shared & sample.common_variables)

    @cached_property
    def general(self) -> Posteriors:
        """The posteriors as functions of the samples."""
        if self.is_normal:
            return NormalPosteriors(self.linear, False)
        return IntegratedPosteriors(self.likelihood, None, self.targets, self.values)

    @cached_property
    def given(self) -> Posteriors:
        """The posteriors at the observed values or, if there are none, as functions of the samples."""
        problem = self.problem
        if not (problem.has_values and problem.data):
            return self.general
        if self.is_normal:
            return NormalPosteriors(self.linear, True)
        self.likelihood.require_possible(problem.data)
        problem.at_data(self.likelihood.kernel + sympy.Add(*self.likelihood.bounds))
        return IntegratedPosteriors(self.likelihood, problem.data, self.targets, self.values)

    @cached_property
    def formulas(self) -> list[Expr]:
        """The estimator of each target."""
        means = map(self.general.mean, self.places) if self.problem.has_values else self.means
        return [own.expr() for own in means]

    def error_of(self, formulas: list[Expr]) -> Scalar:
        """Return the mean squared error of any estimators. Raises NoAnswer if it needs a law that is not known."""
        return squared_error(self.problem.sample, self.targets, formulas)

    def var_theta(self) -> Scalar:
        """Return the sum of the targets' prior variances."""
        model, values, _ = with_statistics(self.problem.sample, [own.value for own in self.targets])
        means = Expectations(model)
        return as_scalar(sympy.Add(*(means.covariance(own, own) for own in values)))

    @cached_property
    def map_rules(self) -> list[Expr]:
        """The MAP estimate of each target, as a function of the samples."""
        return [self.general.mode(place).expr() for place in self.places]

    @property
    def is_discrete(self) -> bool:
        """Whether every target is a function of variables that take only isolated values."""
        model = self.problem.sample.model
        laws = [model.draws[model.places[own]].law for own in model.drawn_in(*(each.value for each in self.targets))]
        return bool(laws) and all(law.is_integer_valued or isinstance(law, TableLaw) for law in laws)

    def map_error_probability(self) -> Scalar:
        """Return the probability that some target differs from its MAP estimate."""
        model, rules, _ = with_statistics(self.problem.sample, self.map_rules)
        is_right = sympy.Mul(*(IsZero(own.value - rule) for own, rule in zip(self.targets, rules, strict=True)))
        return as_scalar(1 - Expectations(model).mean(is_right))


def _is_jointly_normal(problem: SampleProblem, quantities: list[Quantity]) -> bool:
    sample, values = problem.sample, []
    for own in quantities:
        if (statistics := linear_statistics(sample, own.value)) is None:
            return False
        members = {
            each: ZERO for each in outermost(own.value, (Aggregate, Member, sympy.Symbol)) if families_in(sample, each)
        }
        values += [in_variables(own.value.xreplace(members), sample.model.values), *(each.term for each in statistics)]
    return is_gaussian(
        [draw for draw in sample.model.ancestry(*values) if draw.variables[0] not in sample.indices], values
    )
