"""Conditional means: given observations, as functions of them or at their values, and given an event."""

from collections.abc import Sequence
from functools import cached_property
from math import gcd, lcm

import sympy

from lmscli.algebra.matrix import Matrix
from lmscli.algebra.scalar import NONZERO, scalar
from lmscli.algebra.scope import current
from lmscli.algebra.symbolic import expression_text
from lmscli.calculus.atoms import (
    ONE,
    ZERO,
    Diverges,
    Expr,
    NoClosedForm,
    Observed,
    Stepped,
    Unsolvable,
    by_name,
    has_fraction,
    is_defined,
    is_integer_valued,
    take_as_integer,
    variable,
    variables_in,
    with_atoms,
)
from lmscli.calculus.expansion import cancels, expand_in
from lmscli.calculus.integration.products import Interval, limit_of_quotient
from lmscli.calculus.pieces import Piece
from lmscli.calculus.regions.branches import Branch, without
from lmscli.calculus.regions.cells import cells, is_possible
from lmscli.calculus.regions.constraints import NEVER, Region, span, substituted
from lmscli.calculus.scalars import as_scalar
from lmscli.calculus.simplification.simplify import simplified
from lmscli.errors import DoesNotExist, NoAnswer
from lmscli.probability.inference.disintegration import Stratum, at_point, observed_pieces, strata
from lmscli.probability.inference.existence import ConditionalExistence
from lmscli.probability.inference.expectation import Expectations, restricted
from lmscli.probability.inference.second_moments import is_elliptical, is_jointly_normal, second_moments
from lmscli.probability.model.laws import NoDensity
from lmscli.solver.linear_lms import LinearEstimator

CANNOT_OCCUR = "This observation cannot occur: it is outside the support of the model."


class Impossible(DoesNotExist):
    """What is given has probability, or density, zero."""


class Conditioning:
    """Finds conditional means given some observations and an event.

    Each observation is scale·value + shift, where the value is an integer if that can be arranged. `values` holds
    these, `units` their scales and shifts, and `symbols` the symbols for them in a result. A `likelihood` weights each
    outcome in the event, and the attribute `event` is the product of the two.
    """

    def __init__(
        self,
        means: Expectations,
        observations: Sequence[Expr],
        names: Sequence[str],
        event: Expr = ONE,
        likelihood: Expr = ONE,
    ) -> None:
        self.means, self.model, self.event = means, means.model, likelihood * event
        self._indicator, self._likelihood = event, likelihood
        self.values, self.units, self.symbols = [], [], []
        for observation, name in zip(observations, names, strict=True):
            value, scale, shift = _in_integer_units(observation)
            self.values.append(value)
            self.units.append((scale, shift))
            self.symbols.append(variable(name, self.model.takes_integer_values(value), Observed))
        self.kept = self.model.ancestry(self.event, *self.values)
        self._reduced: dict[Expr, Expr] = {}
        self._shown_to_exist: set[tuple[Expr, tuple[Expr, ...]]] = set()
        self._layers: dict[tuple[Expr, tuple[Expr, ...]], list[Piece]] = {}

    def points(self, observed: Sequence[Expr]) -> list[Expr]:
        """Convert observed values to the units of the symbols."""
        return [
            sympy.expand((value - shift) / scale) for value, (scale, shift) in zip(observed, self.units, strict=True)
        ]

    def shown(self, observed: Sequence[Expr]) -> dict[Expr, Expr]:
        """Return the substitution that writes a result in these observed values or names."""
        return with_atoms(dict(zip(self.symbols, self.points(observed), strict=True)))

    def reduced(self, quantity: Expr) -> Expr:
        """Return a quantity with the same conditional mean, in as few variables as known moments allow."""
        if quantity not in self._reduced:
            self._reduced[quantity] = self.means.reduced(quantity, self.kept)
        return self._reduced[quantity]

    def layer(self, quantity: Expr, points: Sequence[Expr]) -> list[Piece]:
        """Return the joint law of the observations at `points`, with each outcome weighted by the quantity."""
        if (key := (quantity, tuple(points))) not in self._layers:
            weight = self._likelihood * restricted(quantity, self._indicator)
            self._layers[key] = observed_pieces(self.model, weight, self.values, points)
        return self._layers[key]

    def strata(self, quantities: Sequence[Expr], points: Sequence[Expr] | None = None) -> list[Stratum]:
        """Divide the observations' range into strata, whose values are the layers of 1 and of each quantity.

        Raises NoAnswer unless each quantity is shown to have a conditional mean.
        """
        points = self.symbols if points is None else points
        found = strata([self.layer(quantity, points) for quantity in (ONE, *map(self.reduced, quantities))], points)
        self._require_means(quantities, points)
        return found

    def _require_means(self, quantities: Sequence[Expr], points: Sequence[Expr]) -> None:
        """Raise NoAnswer unless each quantity is shown to have a mean, given that the observations are `points`."""
        existence = ConditionalExistence(self.model, self.values, self.event, lambda size: self.layer(size, points))
        for quantity in quantities:
            if (key := (quantity, tuple(points))) not in self._shown_to_exist:
                existence.require(quantity)
                self._shown_to_exist.add(key)

    def directly(self, quantity: Expr) -> Expr | None:
        """Return the conditional mean as one formula, or None if that needs the observations' density."""
        if self.event != 1:
            return None
        reduced = self.reduced(quantity)
        known = {value: own for value, own in zip(self.values, self.symbols, strict=True) if value.is_Symbol}
        if self.model.drawn_in(reduced) <= known.keys():
            return reduced.xreplace(known)
        own = {variable for draw in self.model.ancestry(reduced) for variable in draw.variables}
        if own.isdisjoint(variable for draw in self.kept for variable in draw.variables):
            return self.means.mean(reduced)
        variables = by_name(self.model.drawn_in(reduced))
        together = [*variables, *self.values]
        if is_jointly_normal(self.model, together) or is_elliptical(self.model, [*together, reduced]):
            # What is left of each variable after its linear estimate does not depend on the observations.
            gains = LinearEstimator(
                second_moments(Expectations(self.model), variables, self.values).moments
            ).coefficients
            gaps = [own - value for own, value in zip(self.symbols, self.values, strict=True)]
            moved = {
                own: sympy.expand(own + sympy.Add(*(gain.expr() * gap for gain, gap in zip(row, gaps, strict=True))))
                for own, row in zip(variables, gains.rows(), strict=True)
            }
            return self.means.mean(reduced.xreplace(moved))
        return None

    def function(self, quantities: Sequence[Expr]) -> list[tuple[Branch, ...]]:
        """Return, for each part of the observations' range, each quantity's conditional mean in the symbols."""
        direct: list[Expr] = [self.directly(quantity) for quantity in quantities]
        if all(value is not None for value in direct):
            self._require_means(quantities, self.symbols)
            return [tuple(Branch((), value) for value in direct)]
        return [
            tuple(Branch(stratum.whole_region(), value / stratum.values[0]) for value in stratum.values[1:])
            for stratum in self._nonempty(self.strata(quantities))
        ]

    def at(self, quantities: Sequence[Expr], observed: Sequence[Expr]) -> list[tuple[Branch, ...]]:
        """Return each quantity's conditional mean at observed values, for each range of the parameters.

        Where the density is zero or infinite it is the limit from nearby values. Raises Impossible outside the support.
        """
        points = self.points(observed)
        values = dict(zip(self.symbols, points, strict=True))
        direct: list[Expr] = [self.directly(quantity) for quantity in quantities]
        if all(value is not None for value in direct):
            self.refuse_impossible(points)
            self._require_means(quantities, self.symbols if any(point.free_symbols for point in points) else points)
            known = {value: point for value, point in zip(self.values, points, strict=True) if value.is_Symbol}
            if not all(is_defined(own) or own.has(Stepped) for own in (q.xreplace(known) for q in quantities)):
                raise Diverges  # the mean of X/Y given Y is 0/Y, which has become 0
            return [tuple(Branch((), value.xreplace(values)) for value in direct)]
        if any(point.free_symbols for point in points):
            for own, point in values.items():
                if own.is_integer and point.is_Symbol:
                    take_as_integer(point)
                elif own.is_integer and not is_integer_valued(point) and point.free_symbols:
                    current().note(f"{expression_text(point)} is taken to be a whole number.")
            # A formula in the observation says nothing of its own breakpoints, and P(X ≤ t | max(X, Y) = t) is on one.
            steps = {free for q in (*quantities, self.event) for part in q.atoms(Stepped) for free in part.free_symbols}
            if all(own.is_integer or steps.isdisjoint(point.free_symbols) for own, point in values.items()):
                return self._from_formula(quantities, values)
        if self.evidence_at(points):
            found = self.strata(quantities, points)
            return [tuple(Branch(own.region, value / own.values[0]) for value in own.values[1:]) for own in found]
        if all(own.is_integer for own in self.symbols) or self._cannot_be(points):
            raise self._impossible()
        try:
            limits = self._from_formula(quantities, values)
        except Unsolvable:
            raise self._impossible() from None
        current().note(
            "The observation's density is zero or infinite here, so the result is the limit from nearby values."
        )
        return limits

    def evidence_at(self, points: Sequence[Expr]) -> list[Stratum]:
        """Return the strata of the observations' law at the points, or none if its density is zero or infinite."""
        try:
            found = self.strata([], points)
        except Diverges:
            return []
        return found if all(is_defined(stratum.values[0]) for stratum in found) else []

    def _from_formula(self, quantities: Sequence[Expr], values: dict[Expr, Expr]) -> list[tuple[Branch, ...]]:
        found: list[tuple[Branch, ...]] = []
        taken: list[tuple[int, Region]] = []
        for stratum in self._nonempty(self.strata(quantities)):
            region = at_point(stratum, values)
            if NEVER in region or not is_possible(region):
                continue
            means = [
                _limit(simplified(value / stratum.values[0], stratum.region), stratum, values)
                for value in stratum.values[1:]
            ]
            if all(map(is_defined, means)):
                # An atom overrides the density around it.
                parts = [region]
                for other in (other for order, other in taken if order < stratum.order):
                    parts = [rest for part in parts for rest in without(part, other)]
                found += [tuple(Branch(part, mean) for mean in means) for part in parts]
                taken.append((stratum.order, region))
                if not region:
                    break
        if not found:
            raise self._impossible()
        return found

    def refuse_impossible(self, points: Sequence[Expr]) -> None:
        """Raise Impossible if the observations cannot have these numeric values."""
        if any(point.free_symbols for point in points):
            return
        if points and (is_jointly_normal(self.model, self.values) or is_elliptical(self.model, self.values)):
            estimator = LinearEstimator(second_moments(Expectations(self.model), self.values[:1], self.values).moments)
            estimator.estimate(Matrix.column([as_scalar(point) for point in points]))
            return
        values = dict(zip(self.symbols, points, strict=True))
        if self._cannot_be(points):
            raise self._impossible()
        try:
            if self.evidence_at(points) or any(
                is_possible(at_point(own, values))
                for own in self.support
                if not all(s.is_integer for s in self.symbols)
            ):
                return
        except (NoDensity, Unsolvable):
            known = {value: point for value, point in zip(self.values, points, strict=True) if value.is_Symbol}
            if is_possible(substituted(self.model.support(*self.values), known)):
                return
        raise self._impossible()

    def _cannot_be(self, points: Sequence[Expr]) -> bool:
        """Return whether an integer observation is given a fraction, or any observation two values."""
        pairs = set(zip(self.symbols, points, strict=True))
        return len(dict(pairs)) < len(pairs) or has_fraction(dict(pairs))

    @cached_property
    def support(self) -> list[Stratum]:
        """The strata of the observations' law. Raises Impossible if the event has probability zero."""
        return self._nonempty(self.strata([]))

    def _nonempty(self, found: list[Stratum]) -> list[Stratum]:
        if not found:
            raise self._impossible()
        return found

    def _impossible(self) -> Impossible:
        if not self.values:
            return Impossible("The condition has probability zero.")
        hint = ""
        if len(self.values) == 1 and self.event == 1 and self.units == [(1, 0)]:
            hint = self._range()
        return Impossible(CANNOT_OCCUR, hint)

    def _range(self) -> str:
        (own,) = self.symbols
        try:
            found = self.strata([])
        except NoAnswer:
            return ""
        spans = [span(stratum.whole_region(), own) for stratum in found]
        if not spans or not all(end.is_infinite or end.q < 10**6 for pair in spans for end in pair):
            return ""
        low, high = min(low for low, _ in spans), max(high for _, high in spans)
        ends = [f"{words} {end}" for words, end in (("from", low), ("up to", high)) if end.is_finite]
        kind = "whole values" if own.is_integer else "values"
        return f"{own.name} takes {kind} {' '.join(ends)}".strip() + "." if ends or own.is_integer else ""


def _limit(mean: Expr, stratum: Stratum, values: dict[Expr, Expr]) -> Expr:
    """Return the formula's value at the point, or its limit there from inside the stratum."""
    value = mean.xreplace(values)
    if is_defined(value) or len(values) > 1:
        return value
    ((own, point),) = values.items()
    try:
        for cell in cells(stratum.region, own):
            for end, is_high in ((cell.low, False), (cell.high, True)):
                if end.is_finite is not False and cancels(end - point):
                    return limit_of_quotient(mean, Interval(own, *cell), is_high)
    except (NoClosedForm, Diverges):
        pass
    return value


def _in_integer_units(observation: Expr) -> tuple[Expr, Expr, Expr]:
    """Write an observation as (value, scale, shift), with an integer value if it is a multiple of a count."""
    scale, count = observation.as_independent(*variables_in(observation), as_Add=False)
    if not scale.is_Rational and variables_in(count) and is_integer_valued(count) and scalar(scale).assume(NONZERO):
        return count, scale, ZERO
    terms = expand_in(observation, observation.free_symbols)
    shift = terms.pop(ONE, ZERO)
    if not terms or not all(is_integer_valued(term) and factor.is_Rational for term, factor in terms.items()):
        return observation, ONE, ZERO
    scale = sympy.Rational(gcd(*(factor.p for factor in terms.values())), lcm(*(factor.q for factor in terms.values())))
    if scale == 1 and shift.is_Integer:
        return observation, ONE, ZERO
    return sympy.expand((observation - shift) / scale), scale, shift
