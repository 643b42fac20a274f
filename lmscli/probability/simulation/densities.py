"""Drawing from a Density or a Mass, by rejection under an envelope that interval arithmetic finds.

Space is cut into boxes, each with an upper bound on the formula, and the boxes that hold much of the envelope are cut
again. No peak can hide from the bounds, so the accepted draws have the stated law wherever its mass lies.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from lmscli.probability.simulation.floats import CONSTANTS, Floats, evaluate, floats
from lmscli.probability.simulation.formulas import Abstain, substituted
from lmscli.probability.simulation.intervals import FloatInterval, enclose
from lmscli.probability.simulation.samplers import Context, Sampler
from lmscli.syntax.tree import ONE, Name, Node, renamed

Places = NDArray[np.intp]
# The binary exponents of the first cuts on each side of zero, by the number of variables.
_CUTS = {
    1: list(range(-100, 101, 2)),
    2: [-40, -20, -6, -2, 0, 1, 2, 4, 6, 10, 20, 40],
    3: [-40, -4, 0, 2, 6, 40],
    4: [-40, 0, 5, 40],
    5: [-40, 0, 40],
}
_MOST_BOXES, _MOST_ROUNDS, _MOST_TRIES, _MOST_ATTEMPTS = 40_000, 60, 30, 2000
_FINEST = 1e-13  # the least width of a box, relative to its distance from zero
_NEAR = 2**10  # a box within this factor of the end of the reach may hold little mass
_TOO_HARD = "the mass of a Density or Mass could not be located well enough to draw from it"


@dataclass(frozen=True, eq=False)
class DensitySampler(Sampler):
    """The law of `names` in proportion to `shape`, which is 0 outside its region. The parameters are its parents."""

    names: tuple[str, ...] = ()
    shape: Node = ONE
    on_integers: bool = False

    def density(self, x: Node) -> Node:
        """Return the formula of a density of one variable, at x."""
        return substituted(self.shape, {self.names[0]: x})

    def renamed(self, names: Mapping[str, str]) -> Sampler:
        """Return the same law with new names for its own variables and for those that it depends on."""
        own = tuple(names[name] for name in self.names)
        return DensitySampler(super().renamed(names).parameters, own, renamed(self.shape, names), self.on_integers)

    def draw(self, context: Context, generator: Generator) -> list[Floats]:
        """Draw each variable by rejection from an envelope. Raises Abstain if too few proposals are accepted."""
        envelope, groups, parents = self._prepared(context)
        found, waiting = np.empty((len(self.names), context.count)), np.arange(context.count)
        tries = 0
        for _ in range(_MOST_ATTEMPTS):
            own = {name: values[waiting] for name, values in parents.items()}
            points, ratios = envelope.proposals(groups[waiting], own, generator)
            is_accepted = generator.random(len(waiting)) < ratios
            found[:, waiting[is_accepted]] = points[:, is_accepted]
            tries, waiting = tries + len(waiting), waiting[~is_accepted]
            if not len(waiting):
                return list(found)
            if tries > _MOST_TRIES * context.count:
                break
        raise Abstain(_TOO_HARD)

    def totals(self, context: Context, generator: Generator) -> tuple[Floats, float]:
        """Return unbiased estimates of the total of the formula, one for each draw, and a bound on them."""
        envelope, groups, parents = self._prepared(context)
        return envelope.totals[groups] * envelope.proposals(groups, parents, generator)[1], envelope.totals.max()

    def bounds(self, context: Context) -> list[FloatInterval]:
        """Return, for each variable and each level L, ends that it passes with probability at most exp(−L)."""
        chances = np.exp(-context.levels)
        if not self.parameters:
            envelope = self._envelope
            ratios = envelope.proposals(np.zeros(2000, np.intp), {}, np.random.default_rng(0))[1]
            return envelope.quantiles(0, chances * envelope.totals[0] * ratios.mean() / 2)
        ranges = {
            name: FloatInterval(*(np.broadcast_to(end, chances.shape) for end in context.bounds(Name(name))))
            for name in self._parents
        }
        envelope = _Envelope(self, ranges, len(chances))
        envelope.keep_reachable(np.arange(len(envelope.group)))
        by_level = floats([envelope.quantiles(level, chances[level]) for level in range(len(chances))])
        return [FloatInterval(*by_level[:, place].T) for place in range(len(self.names))]

    @property
    def _parents(self) -> list[str]:
        return [parent.name for parent in self.parameters if isinstance(parent, Name)]

    @cached_property
    def _envelope(self) -> "_Envelope":
        return _Envelope(self, {}, 1).refined()

    def _prepared(self, context: Context) -> tuple["_Envelope", Places, dict[str, Floats]]:
        """Group the draws whose parents have like values, and give each group its own envelope."""
        groups = np.zeros(context.count, np.intp)
        if not self.parameters:
            return self._envelope, groups, {}
        parents = {name: np.broadcast_to(context.values(Name(name)), context.count) for name in self._parents}
        ends = np.geomspace(1, context.count / 16, 12 // len(parents) ** 2 + 1).astype(int)
        middle = np.linspace(0, context.count - 1, 16 // len(parents)).astype(int)
        for values in parents.values():
            cuts = np.unique(np.sort(values)[np.concatenate([ends, middle, -ends])])
            groups = np.unique(groups * (len(cuts) + 1) + np.searchsorted(cuts, values), return_inverse=True)[1]
        order = np.argsort(groups)
        starts = np.flatnonzero(np.diff(groups[order], prepend=-1))
        ranges = {
            name: FloatInterval(np.minimum.reduceat(values[order], starts), np.maximum.reduceat(values[order], starts))
            for name, values in parents.items()
        }
        return _Envelope(self, ranges, len(starts)).refined(), groups, parents


def _sizes(low: Floats, high: Floats) -> tuple[Floats, Floats]:
    """Return the absolute values of the ends nearer to zero, and of those farther from it."""
    return np.minimum(np.abs(low), np.abs(high)), np.maximum(np.abs(low), np.abs(high))


class _Envelope:
    """Boxes from `low` to `high`, with a column for each box. On the integers a box leaves out its upper ends."""

    def __init__(self, law: DensitySampler, parents: dict[str, FloatInterval], groups: int) -> None:
        self.law, self.parents, self.groups = law, parents, groups
        if (size := len(law.names)) not in _CUTS:
            raise Abstain("a Density or Mass has too many variables to simulate")
        cuts = 2.0 ** floats(_CUTS[size])
        cuts = cuts[(cuts >= 1) & (cuts < 2**53)] if law.on_integers else cuts
        self.nearest, self.farthest = cuts[0], cuts[-1]
        # One more slab at each end is there only to notice mass that is out of reach.
        cuts = np.concatenate([[] if law.on_integers else [2.0**-1000], cuts, [2.0 ** (1000 // size)]])
        low, high = np.concatenate([-cuts[:0:-1], cuts[:-1]]), np.concatenate([-cuts[-2::-1], cuts[1:]])
        if law.on_integers:
            low, high = np.append(low, [-1, 0]), np.append(high, [0, 1])
        if groups * len(low) ** size > _MOST_BOXES:
            raise Abstain(_TOO_HARD)
        group, *slabs = np.indices((groups, *[len(low)] * size)).reshape(size + 1, -1)
        self.low, self.high, self.group, self.top = self._bounded(low[np.array(slabs)], high[np.array(slabs)], group)

    def _bounded(self, low: Floats, high: Floats, group: Places) -> tuple[Floats, Floats, Places, Floats]:
        """Return the boxes in which the formula can be positive, with its upper bound in each."""
        known = {name: FloatInterval.point(value) for name, value in CONSTANTS.items()}
        known |= {name: FloatInterval(own.low[group], own.high[group]) for name, own in self.parents.items()}
        known |= dict(zip(self.law.names, map(FloatInterval, low, high - int(self.law.on_integers)), strict=True))
        top = np.broadcast_to(enclose(self.law.shape, known.__getitem__).high, group.shape)
        kept = (top > 0) & (np.isfinite(top) | ~self._is_beyond(low, high, 1).any(axis=0))
        return low[:, kept], high[:, kept], group[kept], top[kept]

    def _is_beyond(self, low: Floats, high: Floats, margin: float) -> NDArray[np.bool_]:
        """Say of each side of each box whether it is out of reach, or within a factor `margin` of that."""
        inner, outer = _sizes(low, high)
        return (inner >= self.farthest / margin) | ((outer <= self.nearest * margin) & (not self.law.on_integers))

    @property
    def masses(self) -> Floats:
        return self.top * np.prod(self.high - self.low, axis=0)

    def refined(self) -> "_Envelope":
        """Cut the boxes until none holds much of the envelope. Abstain is raised if the mass is not found that way."""
        share = 1 / (24 if self.groups > 1 else 100 * len(self.law.names))
        for _ in range(_MOST_ROUNDS):
            masses = self.masses
            totals = np.bincount(self.group, np.where(np.isfinite(masses), masses, 0), self.groups)[self.group]
            inner, outer = _sizes(self.low, self.high)
            widths = self.high - self.low
            # A long box in a tail is cut although it is light, or it would make the tail look heavy.
            longest = np.select([masses > 1e-8 * totals, masses > 1e-40 * totals], [1.3, 4], np.inf)
            is_long = (outer > longest * inner) & (outer > 1) & (inner < self.farthest) & (self.groups == 1)
            is_long |= (outer > 4 * inner) & (masses > 1e-7 * totals) & self._is_beyond(self.low, self.high, _NEAR)
            wanted = ((masses > share * totals) | is_long) & (widths > (1 if self.law.on_integers else _FINEST * outer))
            if not wanted.any() or len(masses) > _MOST_BOXES:
                break
            self._cut(wanted)
        return self._finished()

    def _cut(self, wanted: NDArray[np.bool_]) -> None:
        """Halve each box along each axis that is wanted for it: in ratio if it spans several octaves."""
        is_cut = wanted.any(axis=0)
        low, high, group, wanted = self.low[:, is_cut], self.high[:, is_cut], self.group[is_cut], wanted[:, is_cut]
        for axis in range(len(low)):
            own = np.flatnonzero(wanted[axis])
            start, end = low[axis, own], high[axis, own]
            octaves = np.log2(np.abs([start, end]))
            is_long = np.abs(octaves[1] - octaves[0]) > 1.5
            middle = np.where(is_long, np.sign(end) * np.exp2(np.rint(octaves.mean(axis=0))), (start + end) / 2)
            middle = np.floor(middle) if self.law.on_integers else middle
            order = np.concatenate([np.arange(len(group)), own])
            low, high, group, wanted = low[:, order], high[:, order], group[order], wanted[:, order]
            high[axis, own], low[axis, len(order) - len(own) :] = middle, middle
        self._keep(np.flatnonzero(~is_cut))
        low, high, group, top = self._bounded(low, high, group)
        self.low, self.high = np.hstack([self.low, low]), np.hstack([self.high, high])
        self.group, self.top = np.hstack([self.group, group]), np.hstack([self.top, top])

    def _keep(self, boxes: Places) -> None:
        self.low, self.high = self.low[:, boxes], self.high[:, boxes]
        self.group, self.top = self.group[boxes], self.top[boxes]

    def _finished(self) -> "_Envelope":
        """Leave out slivers at a pole and boxes out of reach, if the boxes near them hold next to no mass."""
        widths = (self.high - self.low) / _sizes(self.low, self.high)[1]
        is_sliver = ~np.isfinite(self.masses) & (widths <= _FINEST).any(axis=0)
        masses = np.where(is_sliver, 0, self.masses)
        is_extreme = self._is_beyond(self.low, self.high, _NEAR) | (widths < _FINEST * 2**13)
        extreme = np.bincount(self.group, np.where(is_extreme.any(axis=0), masses, 0), self.groups)
        self.keep_reachable(np.flatnonzero(~is_sliver))
        self.totals = np.bincount(self.group, self.masses, self.groups)
        if not np.all((self.totals > 1e-280) & (self.totals < 1e280) & (extreme < 1e-4 * self.totals)):
            raise Abstain(_TOO_HARD)
        self.running = np.cumsum(self.masses / self.totals[self.group])  # group g takes up the part from g to g + 1
        return self

    def keep_reachable(self, boxes: Places) -> None:
        """Keep those of the boxes that are within reach, in the order of their groups."""
        boxes = boxes[~self._is_beyond(self.low[:, boxes], self.high[:, boxes], 1).any(axis=0)]
        self._keep(boxes[np.argsort(self.group[boxes], kind="stable")])

    def proposals(self, groups: Places, parents: dict[str, Floats], generator: Generator) -> tuple[Floats, Floats]:
        """Draw a point from the envelope of each group given, and return the points and the formula over its bound."""
        if self.groups == 1:
            counts = generator.multinomial(len(groups), self.masses / self.totals[0])
            boxes = generator.permutation(np.repeat(np.arange(len(counts)), counts))
        else:
            boxes = np.searchsorted(self.running[:-1], groups + generator.random(len(groups)))
        low, widths = self.low.take(boxes, axis=1), (self.high - self.low).take(boxes, axis=1)
        points = low + widths * generator.random(low.shape)
        points = np.floor(points) if self.law.on_integers else points
        known = {name: floats(value) for name, value in CONSTANTS.items()} | parents
        known |= dict(zip(self.law.names, points, strict=True))
        ratios = evaluate(self.law.shape, known.__getitem__) / self.top[boxes]
        if not np.all((ratios > -1e-6) & (ratios < 1 + 1e-6)):
            raise Abstain("a Density or Mass could not be computed in floating point")
        return points, ratios

    def quantiles(self, group: int, masses: Floats) -> list[FloatInterval]:
        """Give ends for each variable beyond which one group's envelope holds at most each of the `masses`."""
        own = self.group == group
        weights = self.masses[own]

        def least(ends: Floats) -> Floats:
            order = np.argsort(ends)
            return ends[order][np.searchsorted(np.cumsum(weights[order])[:-1], masses)]

        highs = self.high[:, own] - int(self.law.on_integers)
        return [FloatInterval(least(low), -least(-high)) for low, high in zip(self.low[:, own], highs, strict=True)]
