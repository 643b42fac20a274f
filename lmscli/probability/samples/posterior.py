"""The posterior from N samples: the prior times a likelihood in which each statistic is one observed symbol."""

from collections.abc import Set
from contextlib import suppress

import sympy

from lmscli.algebra.aggregates import Aggregate, outermost
from lmscli.algebra.scalar import Scalar
from lmscli.algebra.scope import current
from lmscli.calculus.atoms import ONE, Diverges, Expr, Observed, variable
from lmscli.calculus.expansion import expand_in
from lmscli.calculus.regions.branches import Branch
from lmscli.calculus.regions.cells import is_possible, side_of
from lmscli.calculus.regions.constraints import joined, nonnegative, substituted
from lmscli.calculus.regions.switches import indicator
from lmscli.calculus.scalars import GIVE_AT, NoFormula, is_numeric, piecewise
from lmscli.errors import DoesNotExist, NoAnswer
from lmscli.probability.inference.conditioning import CANNOT_OCCUR, Conditioning, Impossible
from lmscli.probability.inference.expectation import Expectations
from lmscli.probability.inference.posterior import Posterior
from lmscli.probability.samples.data import Data
from lmscli.probability.samples.likelihood import Likelihood
from lmscli.probability.samples.statistics import in_variables

_HIGH_POWER = 100


class SamplePosterior:
    """The law of the variables outside the families, given the observations. With `data`, it is at those values.

    The likelihood is `kernel`, and `meanings` gives what each of its symbols stands for. If it `hides_powers`, each
    high power is a symbol too, so that a closed form costs as little for many samples as for few. Raises NoFormula if,
    with no data, a parameter cannot be parted from the samples.
    """

    def __init__(self, likelihood: Likelihood, data: Data | None, hides_powers: bool = True) -> None:
        self.model, self._has_data = likelihood.sample.model, bool(data)
        log, support, self.facts, stand_ins = likelihood.in_statistics()
        self.meanings = stand_ins.meanings
        if data:
            values = {own: data.of(meaning, True) for own, meaning in self.meanings.items()}
            log, support = data.of(log.xreplace(values), True), substituted(support, values)
            self.meanings, self.facts = {}, ()
        if any(own.free_symbols & likelihood.symbols for own in outermost(log, Aggregate)):
            raise NoFormula("The likelihood does not reduce to a few sums of the samples.", GIVE_AT)
        names = {own.name: own for own in likelihood.parameters}
        self.kernel = in_variables(_exponential(log, likelihood.symbols), names)
        self.powers: dict[Expr, Expr] = {}
        factors = [self._with_power_hidden(own) if hides_powers else own for own in sympy.Mul.make_args(self.kernel)]
        event = in_variables(indicator(support), names) * indicator(self.facts)
        self._given = Conditioning(Expectations(self.model), [], [], event, sympy.Mul(*factors))

    def _with_power_hidden(self, factor: Expr) -> Expr:
        """Return a factor with a symbol for a high power, which as a number would be multiplied out."""
        base, power = factor.as_base_exp()
        if base is sympy.E or abs(power.as_coeff_Add()[0]) <= _HIGH_POWER or self.model.drawn_in(power):
            return factor
        if not (side := side_of(self.facts, power)):
            return factor
        own = variable(f"P′{len(self.powers)}", kind=Observed)
        self.powers[own] = side * power
        self.meanings = self.meanings | {own: side * power.xreplace(self.meanings)}
        self.facts = joined(self.facts, [nonnegative(own - (_HIGH_POWER if power.is_number else 0))])
        return base ** (side * own)

    def has_closed_form(self) -> bool:
        """Return whether the mean of the likelihood under the prior has a closed form."""
        with suppress(NoAnswer), current().aside():
            return not any(is_numeric(own.values[0]) for own in self._given.strata([]))
        return False

    def moments(self, *quantities: Expr) -> list[tuple[Branch, ...]]:
        """Return the cases of the posterior means of values of the model. Raises DoesNotExist if one is infinite."""
        try:
            if self._given.event == 0 or not self._given.strata([]):
                raise Impossible(CANNOT_OCCUR)
        except Diverges:
            if self._has_data:
                raise
            # The evidence is a density, so it can be infinite only at values that the statistics cannot have together.
            raise NoFormula("No closed form was found.", GIVE_AT) from None
        try:
            return self._given.function(quantities)
        except Diverges:
            raise DoesNotExist("This moment of the posterior is infinite, or does not exist.") from None

    def law(self, target: Expr, name: str) -> Posterior:
        """Return the whole posterior of a target, as a function of the symbol `name`."""
        return Posterior(self._given, target, name, [])

    def at_powers(self, branches: list[Branch]) -> list[Branch]:
        """Return cases with the high powers in place of their symbols."""
        found = (Branch(substituted(region, self.powers), value.xreplace(self.powers)) for region, value in branches)
        return [own for own in found if is_possible(own.region)] if self.powers else branches

    def formula(self, branches: list[Branch], keeps_ranges: bool = False) -> Scalar:
        """Return a result from its cases, with each statistic in place of its symbol."""
        return piecewise(self.at_powers(branches), self.meanings, keeps_ranges=keeps_ranges)


def _exponential(log: Expr, symbols: Set[Expr]) -> Expr:
    """Return exp of a log-likelihood, with each term c·log(g) of the symbols as the power gᶜ."""
    found, exponent = ONE, []
    for term, factor in expand_in(log, symbols).items():
        logarithms = [own for own in sympy.Mul.make_args(term) if isinstance(own, sympy.log)]
        if len(logarithms) == 1:
            found *= logarithms[0].args[0] ** (factor * term / logarithms[0])
        elif term != 1:
            exponent.append(term * factor)
    return found * sympy.exp(sympy.Add(*exponent))
