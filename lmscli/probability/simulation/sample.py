"""Seeded draws of a program's variables, with bounds on where the variables can lie."""

import hashlib
import math
from collections.abc import Callable, Container

import numpy as np
from numpy.random import Generator

from lmscli.probability.simulation.floats import CONSTANTS, Floats, evaluate, floats
from lmscli.probability.simulation.formulas import Abstain
from lmscli.probability.simulation.intervals import FloatInterval, enclose
from lmscli.probability.simulation.program import Program
from lmscli.probability.simulation.samplers import ProjectionSampler
from lmscli.syntax.tree import Node

# The bounds are found at these depths below the probability that a sample can miss, in powers of e.
_DEPTHS = floats([0, 1, 2, 3, 4, 6, 8, 11, 15, 20, 26, 34, 44, 57, 74, 96, 125, 160, 210, 270, 350, 460, 600])
_BOXES = 256
_LONG_MODEL = 60


class Sample:
    """`count` draws. Each variable is drawn when first needed, from its own seed, so the order of use is immaterial.

    An event with a probability above `missable` is all but sure to be among the draws. For each entry of `chances`,
    `bounds` gives an interval that a formula leaves with at most that probability.
    """

    def __init__(self, program: Program, count: int, seed: str, missable: float) -> None:
        self.program, self.count, self.seed, self.missable = program.copy(), count, seed, missable
        self.chances = missable * np.exp(-_DEPTHS[1:])
        self.levels = np.log(2 * max(len(program.draws), 1) / self.chances)
        self.known: dict[str, Floats] = {}
        self.evaluated: list[Node] = []
        self._ranges: dict[str, FloatInterval] = {}

    def generator(self, purpose: str) -> Generator:
        """Return a random generator whose seed depends only on the sample's seed and the purpose."""
        return np.random.default_rng(int.from_bytes(hashlib.sha256(f"{self.seed}\0{purpose}".encode()).digest()))

    def values(self, node: Node) -> Floats:
        """Evaluate a formula at each draw, or once if it is constant."""
        self.evaluated.append(node)
        for name in self._chain(node, self.known):
            self.value(name)
        return evaluate(node, self.value)

    def column(self, node: Node) -> Floats:
        """Evaluate a formula at each draw."""
        return np.broadcast_to(self.values(node), self.count)

    def value(self, name: str) -> Floats:
        """Return the draws of a variable, drawing it if need be, or the value of a constant."""
        if name not in self.known:
            if name in self.program.definitions:
                self.known[name] = evaluate(self.program.definitions[name], self.value)
            elif name in self.program.draws:
                names, law = self.program.draws[name]
                try:
                    self.known |= zip(names, law.draw(self, self.generator(names[0])), strict=True)
                except ValueError:
                    raise Abstain("a parameter is outside the range that can be simulated") from None
            else:
                return floats(CONSTANTS[name])
        return self.known[name]

    def redrawn(self, node: Node, names: frozenset[str], generator: Generator) -> Floats:
        """Evaluate a formula with new draws of some of its variables."""
        other = Sample(self.program, self.count, str(generator.integers(2**63)), self.missable)
        other.known = {name: self.value(name) for name in self.program.reach(node) if name not in names}
        return other.values(node)

    def _chain(self, node: Node, done: Container[str]) -> list[str]:
        """List what a formula depends on in a long model, parents first, so that no deep recursion is needed."""
        if len(self.program.draws) + len(self.program.definitions) < _LONG_MODEL:
            return []
        return self.program.in_order(node, done)

    def bounds(self, node: Node) -> FloatInterval:
        """Return, for each entry of `chances`, an interval that the formula leaves with at most that probability."""
        for name in self._chain(node, self._ranges):
            self._range(name)
        return enclose(node, self._range)

    def _range(self, name: str) -> FloatInterval:
        if name in self.program.draws and name not in self._ranges:
            names, law = self.program.draws[name]
            self._ranges |= zip(names, law.bounds(self), strict=True)
        return self._defined(name, self._ranges, self._range)

    def _defined(
        self, name: str, known: dict[str, FloatInterval], look_up: Callable[[str], FloatInterval]
    ) -> FloatInterval:
        if name not in known:
            definition = self.program.definitions.get(name)
            known[name] = enclose(definition, look_up) if definition else FloatInterval.point(CONSTANTS[name])
        return known[name]

    def unseen(self, node: Node, enough: float) -> float:
        """Bound what events too rare to be among the draws can add to the mean of the absolute value of a formula.

        This is the sum, over the depths, of the probability of reaching each times the formula's largest size before
        the next. It is infinite if the sum does not settle. A bound above `enough` is improved by cutting up the boxes.
        """
        found = self._summed(self.bounds(node).magnitude)
        return found if found <= enough else min(found, self._summed(self._largest_in_parts(node)))

    def _summed(self, sizes: Floats) -> float:
        terms = self.missable * np.exp(-_DEPTHS[:-1]) * sizes
        return float(terms.sum()) if terms[-1] <= 1e-3 * terms.sum() else math.inf

    def _largest_in_parts(self, node: Node) -> Floats:
        samplers = {name: self.program.draws[name].law for name in self.program.drawn_in(node)}
        printed = {name: law.parameters[0] for name, law in samplers.items() if isinstance(law, ProjectionSampler)}
        names = [name for name in self.program.drawn_in(node, *printed.values()) if name not in printed]
        parts = int(_BOXES ** (1 / max(len(names), 1)))
        if parts < 2:
            return floats(math.inf)
        known = {}
        for name, slab in zip(names, np.indices([parts] * len(names)), strict=True):
            start, end = self._range(name)
            low, high = (
                start * (1 - at) + end * at for at in (floats(slab + k).reshape(-1, 1) / parts for k in (0, 1))
            )
            if self.program.is_discrete(name):
                low, high = np.minimum(np.ceil(low - 1e-9), np.floor(high + 1e-9)), np.floor(high + 1e-9)
            known[name] = FloatInterval.between(low, high)

        def look_up(name: str) -> FloatInterval:
            if name in printed:  # it has two sets of bounds, and either may be the better
                own, whole = enclose(printed[name], look_up), self._range(name)
                return FloatInterval(np.clip(own.low, *whole), np.clip(own.high, *whole))
            return self._defined(name, known, look_up)

        return np.atleast_2d(enclose(node, look_up).magnitude).max(axis=0)
