"""The working for one target by Bayes' rule: prior, likelihood, evidence, posterior, and what follows from that."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property

from lmscli.calculus.atoms import Expr, Unsolvable, is_defined
from lmscli.calculus.expansion import cancels
from lmscli.calculus.regions.branches import Branch, merged, minimal
from lmscli.calculus.regions.cells import cells, implies, is_possible, sign_in
from lmscli.calculus.regions.constraints import Region, fixed, joined, substituted
from lmscli.calculus.regions.switches import IsZero
from lmscli.calculus.scalars import in_rising_order, is_numeric
from lmscli.calculus.simplification.simplify import simplified
from lmscli.commands.mmse.solution import MmseSolution
from lmscli.commands.shared.models.functions import case_rows
from lmscli.errors import NoAnswer
from lmscli.probability.inference.conditioning import Conditioning
from lmscli.probability.inference.disintegration import Stratum
from lmscli.probability.inference.expectation import Expectations
from lmscli.probability.inference.modes import modes
from lmscli.probability.inference.posterior import Posterior, PosteriorCase
from lmscli.probability.inference.working import (
    MOST_TERMS,
    factor_part,
    joined_parts,
    limited,
    limits_of,
    range_text,
    text_of,
    value_part,
)
from lmscli.report.entries import Report
from lmscli.report.style import lettered
from lmscli.solver.steps import Line, Step, step

_LONGEST_QUOTIENT = 16  # operations; a longer one is not set out again


class BayesWorking:
    """The steps for the target at `place`. Raises NoAnswer if its posterior is not found."""

    def __init__(self, solution: MmseSolution, results: Report, place: int) -> None:
        self.solution, self.results, self.place, solver = solution, results, place, solution.solver
        self.posterior, self.target, self.shown = solver.posterior(place), solver.targets[place], solver.shown
        self.own, self.name = self.posterior.symbol, lettered(solution.values[place])
        self.at = solution.at_text() if solver.has_numbers else solution.x
        self.strata = in_rising_order(solver.given.strata([], solver.points), Stratum.whole_region)
        self.parts = self.posterior.parts_in_order()
        self.evidence = f"{'f' if any(stratum.order for stratum in self.strata) else 'P'}({self.at}"

    @cached_property
    def prior(self) -> Posterior:
        """The distribution of the target, given nothing."""
        return Posterior(Conditioning(Expectations(self.solution.model), [], []), self.target, self.own.name, [])

    def _value(self, atom: Expr | None) -> str:
        return self.name if atom is None else f"{self.name} = {text_of(atom, self.shown)}"

    def _law(self, atom: Expr | None, given: str = "") -> str:
        """Return the notation for the target's density or probability, such as f(Θ | X) or P(Θ = 1)."""
        return f"{'f' if atom is None and not self.own.is_integer else 'P'}({self._value(atom)}{given})"

    def _where(self, *regions: Region) -> Line:
        text = range_text(minimal(joined(*regions)), self.shown)
        return (f",   for {text}",) if text else ()

    def _priors_of(self, part: PosteriorCase) -> Iterator[tuple[Region, Expr]]:
        """Yield each range in which the prior has one formula within a case of the posterior, with that formula."""
        at = {} if part.atom is None else {self.own: part.atom}
        for prior in self.prior.parts:
            is_match = prior.atom == part.atom or (prior.atom is None and self.own.is_integer)
            if is_match and is_possible(region := joined(part.region, substituted(prior.region, at))):
                yield region, (prior.joint / prior.evidence).xreplace(at)

    def posterior_steps(self) -> Iterator[Step]:
        """Yield the prior, the likelihood, the evidence and the posterior."""
        shown = self.shown
        yield from limited(
            "The prior is the distribution of the target before the observation.",
            (
                (f"{self._law(atom)} = ", value_part(joint / evidence, None, region), *self._where(region))
                for _, region, atom, joint, evidence in self.prior.parts_in_order()
            ),
        )
        yield from limited(
            "The likelihood is the distribution of the observation for each value of the target.", self._likelihoods()
        )
        yield from limited(
            "The evidence is prior times likelihood, added up over the values of the target.",
            (
                (
                    f"{self.evidence}) = ",
                    *self._total(stratum, self._product),
                    value_part(stratum.simplest(0), shown, stratum.region),
                    *self._where(stratum.whole_region()),
                )
                for stratum in self.strata
            ),
        )
        yield from self.result_steps("By Bayes' rule the posterior is prior times likelihood, over the evidence.", True)

    def _likelihoods(self) -> Iterator[Line]:
        groups: dict[tuple[Expr | None, Region], list[Branch]] = {}
        for part in self.parts:
            cases = (Branch(region, simplified(part.joint / prior, region)) for region, prior in self._priors_of(part))
            groups.setdefault((part.atom, part.given), []).extend(cases)
        for (atom, given), branches in groups.items():
            for region, value in merged(branches):
                label = f"{self.evidence} | {self._value(atom)}) = "
                yield (label, value_part(value, self.shown, region), *self._where(given, region))

    def result_steps(self, text: str, shows_quotient: bool) -> Iterator[Step]:
        """Yield the posterior in each of its cases, and its family if it has one."""

        def line(part: PosteriorCase) -> Line:
            top, bottom = (factor_part(own, self.shown, part.region) for own in (part.joint, part.evidence))
            is_short = shows_quotient and (part.joint / part.evidence).count_ops() < _LONGEST_QUOTIENT
            return (
                f"{self._law(part.atom, f' | {self.at}')} = ",
                *((top, "/", bottom, " = ") if is_short else ()),
                value_part(self._height(part), self.shown, part.region),
                *self._where(part.given, part.region),
            )

        with suppress(NoAnswer):
            if family := self.results["posterior_family"][self.place]:
                text += f" It is {family}."
        yield from limited(text, map(line, self.parts))

    def _height(self, part: PosteriorCase) -> Expr:
        return simplified(part.joint / part.evidence, part.region)

    def _product(self, part: PosteriorCase) -> list[Expr]:
        priors = [prior for _, prior in self._priors_of(part)]
        if len(priors) != 1 or priors[0] == 1:
            return [simplified(part.joint, part.region)]
        return [simplified(priors[0], part.region), simplified(part.joint / priors[0], part.region)]

    def _total(self, stratum: Stratum, factors: Callable[[PosteriorCase], list[Expr]]) -> Line:
        """Write out the sum or integral of a product over the target, or nothing if it has no one form here."""
        whole, terms = stratum.whole_region(), list[Line]()
        pins = set(joined(*(fixed(own, value) for own, value in stratum.pins.items())))
        for part in self.parts:
            if not is_possible(region := joined(whole, part.given, part.region)):
                continue
            try:
                found = cells(region, self.own) if part.atom is None else [(None, None, region)]
            except Unsolvable:
                return ()
            is_throughout = all(implies(whole, each) for *_, rest in found for each in rest)
            if set(part.given) != pins or not is_throughout or is_numeric(part.joint) or len(terms) == MOST_TERMS:
                return ()
            product = joined_parts(([factor_part(each, self.shown, part.region)] for each in factors(part)), "·")
            for low, high, _ in found:
                sign = () if low is None else (limits_of(self.own, low, high, self.shown),)
                terms.append((*sign, *product, *([f" d{self.name}"] if sign and not self.own.is_integer else [])))
        return (*joined_parts(terms, " + "), " = ") if terms else ()

    def moment_steps(self, power: int) -> Iterator[Step]:
        """Yield the mean of the posterior or, for the power 2, its second moment and its variance."""
        solver, shown, name, at = self.solution.solver, self.shown, self.name, self.at

        def factors(part: PosteriorCase) -> list[Expr]:
            return [(self.own if part.atom is None else part.atom) ** power, self._height(part)]

        def lines(stratum: Stratum) -> Iterator[Line]:
            where, moment = self._where(stratum.whole_region()), stratum.ratio(power)
            label = f"E[{name}{'²' if power == 2 else ''} | {at}] = "
            yield (label, *self._total(stratum, factors), value_part(moment, shown, stratum.region), *where)
            if power == 2:
                mean, region = stratum.ratio(1), stratum.region
                terms = (value_part(moment, shown, region), " − ", factor_part(mean, shown, region), "² = ")
                yield (f"var({name} | {at}) = ", *terms, value_part(moment - mean**2, shown, region), *where)

        found = solver.given.strata([self.target, self.target**2][:power], solver.points)
        found = in_rising_order(found, Stratum.whole_region)
        text = "The LMS estimate is the mean of the posterior."
        if power == 2:
            text = "The variance of the posterior is its second moment less the square of its mean."
        yield from limited(text, (line for stratum in found for line in lines(stratum)))

    def mode_steps(self) -> Iterator[Step]:
        """Yield the search for the posterior's highest point. Raises NoAnswer if that was not found."""
        mode, parts = self.results["map"][self.place], self.parts
        text = "The MAP estimate is where the posterior is highest. "
        if all(part.atom is not None for part in parts):
            text, lines = text + "Compare the probabilities of its values.", list(self._odds())
        elif self.own.is_integer:
            text += "It rises while the ratio of neighbouring probabilities is above 1."
            lines = [self._ratio_line(part) for part in parts if part.atom is None]
        else:
            text += "That is at a zero of the derivative of its logarithm, or at an end of its range."
            lines = [self._slope_line(part) for part in parts if part.atom is None]
        rows = case_rows(mode) or [("", mode)]
        results = [
            (f"highest at {self.name} = ", value, *([f",   {when[:-1]}"] if when else [])) for when, value in rows
        ]
        yield from limited(text, [*lines[:MOST_TERMS], *results])

    def _odds(self) -> Iterator[Line]:
        """Yield the posterior odds, if the target has two values and they depend on the observations."""
        if len(self.posterior.parts) == 2:
            first, second = self.parts
            odds = simplified(second.joint / first.joint, second.region)
            if (first.given, set(first.region)) == (second.given, set(second.region)) and odds.free_symbols:
                top, bottom = (self._law(part.atom, f" | {self.at}") for part in (second, first))
                yield (f"{top}/{bottom} = ", value_part(odds, self.shown))

    def _case(self, part: PosteriorCase) -> Line:
        return self._where(part.given, part.region) if len(self.posterior.parts) > 1 else ()

    def _ratio_line(self, part: PosteriorCase) -> Line:
        ratio = simplified(part.joint.xreplace({self.own: self.own + 1}) / part.joint, part.region)
        side = {1: " > 1", -1: " < 1"}.get(sign_in(part.region, ratio - 1) or 0, "")
        label = f"P({self.name} + 1 | {self.at})/P({self.name} | {self.at}) = "
        return (label, value_part(ratio, self.shown, part.region), side, *self._case(part))

    def _slope_line(self, part: PosteriorCase) -> Line:
        slope = simplified(part.joint.diff(self.own) / part.joint, part.region)
        outcome: Line = ({1: " > 0", -1: " < 0"}.get(sign_in(part.region, slope) or 0, ""),)
        roots = [value for _, value in modes(self.posterior) if slope != 0 and not is_numeric(value)]
        if zero := [root for root in roots if _is_zero_at(slope, self.own, root)]:
            outcome = (f",   which is 0 at {self.name} = ", value_part(zero[0], self.shown))
        label = f"d/d{self.name} log f({self.name} | {self.at}) = "
        return (label, value_part(slope, self.shown, part.region), *outcome, *self._case(part))

    def interval_steps(self) -> Iterator[Step]:
        """Yield the ends of the credible interval. Raises NoAnswer if they were not found."""
        tail, ends = (1 - self.solution.level) / 2, self.results["intervals"][self.place]
        yield step(
            "The credible interval leaves the same probability in each tail of the posterior.",
            *(
                (f"P({self.name} ≤ t | {self.at}) reaches ", level, " at t = ", end)
                for level, end in zip((tail, 1 - tail), ends, strict=True)
            ),
        )

    def error_probability_steps(self) -> Iterator[Step]:
        """Yield the MAP rule's probability of error, by the law of total probability over the target's values."""
        total = self.results["map_error_probability"]
        solution, atoms, terms = self.solution, self.prior.parts, list[Line]()
        rule, means = solution.as_variable(solution.map_rules[self.place]), Expectations(solution.model)
        for part in atoms if len(atoms) <= MOST_TERMS and all(own.atom is not None for own in atoms) else ():
            prior = part.joint / part.evidence
            right = means.mean(IsZero(self.target - part.atom) * IsZero(rule - part.atom)) / prior
            terms.append((factor_part(prior), "·", factor_part(1 - right)))
        yield step(
            "The MAP rule errs when the target is another value than the one that it picks.",
            (
                f"P(error) = Σ P({self.name})·P(error | {self.name}) = ",
                *((*joined_parts(terms, " + "), " = ") if terms else ()),
                total,
            ),
        )


def _is_zero_at(slope: Expr, own: Expr, point: Expr) -> bool:
    value = slope.xreplace({own: point})
    return is_defined(value) and cancels(value)
