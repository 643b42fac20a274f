"""Means under a model, given some conditions, each as an interval that all but surely holds the true value."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lmscli.probability.simulation.conditioning import conditioned
from lmscli.probability.simulation.floats import CONSTANTS, Floats, floats
from lmscli.probability.simulation.formulas import Abstain, all_of, formula, product, substituted
from lmscli.probability.simulation.intervals import FloatInterval, enclose
from lmscli.probability.simulation.program import Program
from lmscli.probability.simulation.sample import Sample
from lmscli.probability.simulation.samplers import Sampler
from lmscli.syntax.tree import ONE, Name, Node, Operation, names_in

Bins = NDArray[np.intp]
BINS = 8
_FEWEST_EFFECTIVE = 150
_WIDEST = 0.25
_UNSEEN = "a heavy tail, a rare event or a narrow peak could matter more than the draws show"


class Rigour(NamedTuple):
    """An interval allows for this many standard `errors`, and for missing an event that is `expected` this often."""

    errors: float
    expected: float


class Trial:
    """One simulation of a program. `doubt` says why, if an interval since it was cleared was too wide to mean much."""

    def __init__(self, program: Program, count: int, seed: str, rigour: Rigour, nudge: float = 0) -> None:
        self.program, self.count, self.seed, self.rigour, self.nudge = program, count, seed, rigour, nudge
        self.populations: dict[tuple[Node, ...], Population] = {}
        self.doubt = ""

    def given(self, conditions: Sequence[Node] = ()) -> "Population":
        """Return the weighted draws that stand for the model given the conditions.

        Raises Abstain if too few meet them.
        """
        if (key := tuple(conditions)) not in self.populations:
            observations, events = [], []
            for condition in conditions:
                if observation := self._observation(condition):
                    observations.append(observation)
                else:
                    events.append(condition)
            found = conditioned(self.program, observations, self.nudge)
            weight = found.likelihood
            if events := [*found.events, *events]:
                weight = formula("if(event, weight, 0)", event=all_of(events), weight=weight)
            if conditions and not observations:
                sample = self.given().sample
            else:
                sample = Sample(found.program, self.count, self.seed, self.rigour.expected / self.count)
            self.populations[key] = Population(self, sample, weight, found.is_continuous)
        return self.populations[key]

    def _observation(self, condition: Node) -> tuple[Node, Node] | None:
        """Read an equation as a quantity and its value."""
        if not (isinstance(condition, Operation) and condition.operator == "="):
            return None
        left, right = condition.operands
        is_left, is_right = (bool(self.program.drawn_in(side)) for side in condition.operands)
        if is_left and is_right:
            return formula("a - b", a=left, b=right), formula("0")
        return (left, right) if is_left else (right, left) if is_right else None


class Population:
    """A sample with a weight for each draw. The weights add up to 1."""

    def __init__(self, trial: Trial, sample: Sample, weight: Node, is_given_continuous: bool) -> None:
        self.trial, self.sample, self.weight, self.is_given_continuous = trial, sample, weight, is_given_continuous
        weights = sample.column(weight)
        self.evidence = float(weights.mean())
        if not math.isfinite(self.evidence) or weights.min() < 0:
            raise Abstain("the likelihood of the condition could not be computed in floating point")
        self.weights = weights / (self.evidence * sample.count)
        effective = 1 / np.square(self.weights).sum()
        if not (effective >= _FEWEST_EFFECTIVE and self.evidence > 1e-250):
            raise Abstain("too few draws meet the condition")
        # The total weight is itself an estimate, which may be too large.
        self._margin = 1 if weight is ONE else 1 / (1 - trial.rigour.errors / math.sqrt(effective))

    def added(self, name: str, law: Sampler) -> Name:
        """Return a further variable. Its name must determine its law, for results share their samples."""
        return Name(name) if name in self.sample.program else self.sample.program.add(law, name)

    def values(self, node: Node) -> Floats:
        """Evaluate a formula, as 0 where the weight is. A draw or two with no value is left to the unseen part."""
        values = self.sample.column(node)
        if self.weight is not ONE:
            values = np.where(self.weights > 0, values, 0.0)
        if (is_finite := np.isfinite(values)).all():
            return values
        if self.sample.count - is_finite.sum() > self.trial.rigour.expected / 4:
            raise Abstain("a formula could not be computed in floating point")
        return np.where(is_finite, values, np.median(values[is_finite & (self.weights > 0)]))

    def average(self, values: Floats) -> float:
        """Return the weighted average of a value for each draw."""
        return float((self.weights * values).sum())

    def noise(self, values: Floats) -> float:
        """Return the allowance for chance in the average of values whose mean is about zero."""
        terms = self.weights * values
        scale = float(np.abs(terms).max()) or 1.0
        return self.trial.rigour.errors * scale * math.sqrt(np.square(terms / scale).sum())

    def unseen(self, node: Node, enough: float) -> float:
        """Bound what the mean of a formula owes to events too rare to be among the draws."""
        found = self.sample.unseen(product([self.weight, node]), enough * self.evidence) / self.evidence
        if not math.isfinite(found):
            raise Abstain(_UNSEEN)
        return found

    def radius(self, noise: float, unseen: float, size: float) -> float:
        """Combine the allowances for a mean of values of about this `size`, and note whether they are too wide."""
        # Where every draw gives 0, rounding may hide an event that is merely very rare.
        radius = (noise + unseen) * self._margin + 1e-9 * (size or 1) + 1e-280
        if not math.isfinite(radius):
            raise Abstain("its values are too large for floating point")
        if radius > _WIDEST * size:
            reason = _UNSEEN if unseen >= noise else "the draws vary too much to confirm it"
            self.trial.doubt = reason if size > 1e-20 * radius else "every draw gives 0, as it would for a rare event"
        return radius

    def mean(self, node: Node, uncertain: Mapping[str, FloatInterval] | None = None) -> FloatInterval:
        """Estimate the mean of a formula, in which each name in `uncertain` is a constant within an interval."""
        plain = at_middles(node, uncertain or {})
        values = self.values(plain)
        centre = self.average(values)
        if not math.isfinite(centre):
            raise Abstain("its values are too large for floating point")
        noise = self.noise(values - centre)
        unseen = self.unseen(formula("x - c", x=plain, c=centre), noise)
        radius = self.radius(noise, unseen, self.average(np.abs(values)))
        if uncertain and not uncertain.keys().isdisjoint(names_in(node)):
            known = {name: FloatInterval.point(value) for name, value in CONSTANTS.items()} | dict(uncertain)
            known |= {
                own: FloatInterval.point(self.values(Name(own))) for own in names_in(node) if own in self.sample.program
            }
            low, high = enclose(node, known.__getitem__)
            widths = np.where(self.weights > 0, high - low, 0)
            radius += self.average(widths) + self.noise(widths)
        return FloatInterval.between(centre - radius, centre + radius)

    def quantile(self, node: Node, level: FloatInterval) -> FloatInterval:
        """Bound a quantile of a formula by the draws whose ranks lie too far from the level for chance."""
        values = self.values(node)
        order = np.argsort(values)
        running = np.cumsum(self.weights[order])

        def at(share: float) -> float:
            return float(values[order[np.searchsorted(running[:-1], share)]])

        def allowance(share: float) -> float:
            noise = self.noise(floats(values <= at(share)) - share)
            # Where one value holds nearly all the weight, the draws show no noise at all.
            noise = max(noise, self.noise(np.full(len(values), math.sqrt(share * (1 - share)))))
            return (noise + self.unseen(ONE, noise)) * self._margin

        low, high = map(float, level)
        low, high = low - allowance(low), high + allowance(high)
        if not 0 < low < high < 1:
            raise Abstain("too few draws lie beyond this quantile")
        slack = 1e-9 * self.average(np.abs(values))
        return FloatInterval.between(at(low) - slack, at(high) + slack)

    def cuts(self, values: Floats) -> Floats:
        """Return the values that cut the draws into `BINS` bins of about equal weight."""
        order = np.argsort(values[:8192])
        running = np.cumsum(self.weights[order])
        return values[order][np.searchsorted(running[:-1], running[-1] * np.arange(1, BINS) / BINS)]

    def balances(self, *parts: tuple[Floats, Bins], unseen: float) -> list[FloatInterval]:
        """Estimate, for each bin, the mean of the values that fall in it. Several parts must not add in one draw."""
        scale = max(float(np.abs(self.weights * values).max()) for values, _ in parts) or 1.0
        sums, squares = np.zeros(BINS), np.zeros(BINS)
        for values, bins in parts:
            terms = self.weights * values / scale
            sums, squares = sums + np.bincount(bins, terms, BINS), squares + np.bincount(bins, terms * terms, BINS)
        radii = (self.trial.rigour.errors * scale * np.sqrt(squares) + unseen) * self._margin + 1e-280
        return list(map(FloatInterval.between, scale * sums - radii, scale * sums + radii))


def binned(values: Floats, cuts: Floats) -> Bins:
    """Number the bin of each value. One that equals a cut but for rounding goes below it."""
    found = np.zeros(len(values), np.int8)
    for cut in cuts + 1e-11 * np.abs(cuts).max():
        found += values > cut
    return found.astype(np.intp)


def at_middles(node: Node, uncertain: Mapping[str, FloatInterval]) -> Node:
    """Replace each uncertain constant by the middle of its interval."""
    middles = {name: formula("x", x=float(low + high) / 2) for name, (low, high) in uncertain.items()}
    return substituted(node, middles) if middles else node
