"""The posterior from N samples: the prior times a likelihood in which each statistic is one symbol."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property

import sympy

from lmscli.algebra.aggregates import Aggregate, outermost
from lmscli.algebra.scalar import Scalar, scalar
from lmscli.algebra.scope import assumed, current
from lmscli.algebra.symbolic import expression_text
from lmscli.calculus.atoms import ONE, Diverges, Expr
from lmscli.calculus.expansion import expand_in
from lmscli.calculus.regions.branches import branches_of
from lmscli.calculus.regions.cells import assume, implies
from lmscli.calculus.regions.constraints import joined, with_signs
from lmscli.calculus.regions.switches import indicator
from lmscli.calculus.scalars import GIVE_AT, NoFormula, as_scalar, plain
from lmscli.calculus.simplification.simplify import simplified
from lmscli.calculus.simplification.wording import condition
from lmscli.errors import DoesNotExist
from lmscli.probability.inference.conditioning import CANNOT_OCCUR, Conditioning, Impossible
from lmscli.probability.inference.expectation import Expectations
from lmscli.probability.inference.posterior import Posterior
from lmscli.probability.samples.data import Data
from lmscli.probability.samples.likelihood import Likelihood
from lmscli.probability.samples.statistics import in_variables


class SamplePosterior:
    """The law of the variables outside the families, given the observations. With `data`, it is at those values.

    Its methods give formulas in symbols that stand for the statistics, and belong inside `working`. Raises NoFormula
    if, with no data, a parameter cannot be parted from the samples.
    """

    def __init__(self, likelihood: Likelihood, data: Data | None) -> None:
        self.likelihood, self.model = likelihood, likelihood.sample.model
        self.means = Expectations(self.model)
        log, support, facts, stand_ins = likelihood.in_statistics(sympy.Symbol)
        self.meanings = stand_ins.meanings
        if data:
            values = {own: data.of(meaning) for own, meaning in self.meanings.items()}
            known = {own: value for own, value in values.items() if value.is_Rational}
            log, self.meanings = data.of(log.xreplace(known), True), {k: values[k] for k in values.keys() - known}
            if not any(outermost(own, Aggregate) for own in self.meanings.values()):
                known, log, self.meanings = values, log.xreplace(values), {}
            support = joined(part._replace(expr=part.expr.xreplace(known)) for part in support)
            facts = tuple(part for part in facts if part.expr.free_symbols.isdisjoint(known))
        if any(own.free_symbols & likelihood.symbols for own in outermost(log, Aggregate)):
            raise NoFormula("The likelihood does not reduce to a few sums of the samples.", GIVE_AT)
        self.facts = facts
        names = {own.name: own for own in likelihood.parameters}
        self.kernel = in_variables(exponential(log, likelihood.symbols), names)
        self.weight = self.kernel * in_variables(indicator(support), names)

    @contextmanager
    def working(self, subject: str = "The posterior") -> Iterator[None]:
        """Assume what is known of the statistics. What more a result needs of them becomes a note."""
        scope, before = current(), assumed()
        for part in self.facts:
            assume(part._replace(strict=True))
        try:
            possible = [region for region, value in branches_of(self.evidence) if value != 0]
            for part in possible[0] if possible else ():
                if part.expr.free_symbols & self.meanings.keys() and all(part in region for region in possible):
                    assume(part)
            start = assumed()
            yield
            needed, sure = assumed().beyond(before), start.signs
        finally:
            scope.assumptions = before
        of_data = [own for own, _ in needed.facts if own.free_symbols & self.meanings.keys()]
        scope.assumptions = before | needed.without(of_data)
        region = joined(*(with_signs(own, needed.signs[own]) for own in of_data if sure.get(own) != needed.signs[own]))
        if region := tuple(part for part in region if not implies(self.facts, part)):
            scope.note(f"{subject} holds where {expression_text(plain(condition(region), self.meanings))}.")

    @cached_property
    def evidence(self) -> Expr:
        """The mean of the likelihood under the prior. Raises Impossible if it is zero."""
        found = self.means.mean(self.weight)
        if found == 0:
            raise Impossible(CANNOT_OCCUR)
        return found

    def mean(self, quantity: Expr) -> Expr:
        """Return the posterior mean of a value of the model. Raises DoesNotExist if it is infinite."""
        inner = self.means.reduced(quantity, self.model.ancestry(*self.likelihood.parameters))
        try:
            evidence = self.evidence
            return simplified(self.means.mean(inner * self.weight) / evidence)
        except Diverges:
            raise DoesNotExist("This moment of the posterior is infinite, or does not exist.") from None

    def law(self, target: Expr, name: str) -> Posterior:
        """Return the whole posterior of a target, as a function of the symbol `name`."""
        return Posterior(Conditioning(self.means, [], [], self.weight), target, name, [])

    def formula(self, value: Expr | Scalar) -> Scalar:
        """Return a result with each statistic in place of its symbol."""
        found = value if isinstance(value, Scalar) else as_scalar(value)
        return scalar(found.expr().xreplace(self.meanings)) if found.symbols and self.meanings else found


def exponential(log: Expr, symbols: Sequence[Expr] | set[Expr]) -> Expr:
    """Return exp of a log-likelihood, with each term c·log(g) of the symbols as the power gᶜ."""
    found, exponent = ONE, []
    for term, factor in expand_in(log, set(symbols)).items():
        logarithms = [own for own in sympy.Mul.make_args(term) if isinstance(own, sympy.log)]
        if len(logarithms) == 1:
            found *= logarithms[0].args[0] ** (factor * term / logarithms[0])
        elif term != 1:
            exponent.append(term * factor)
    return found * sympy.exp(sympy.Add(*exponent))
