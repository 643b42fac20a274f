"""Samplers of the standard distributions, from which every family of the model language is built."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import ClassVar, Protocol

import numpy as np
from numpy.random import Generator

from lmscli.probability.simulation.floats import Floats, floats
from lmscli.probability.simulation.formulas import Abstain, formula
from lmscli.probability.simulation.intervals import FloatInterval
from lmscli.syntax.tree import Node, renamed

_MOST_TERMS = 2**24


class Context(Protocol):
    """What a law may ask of the sample that it is drawn for."""

    count: int
    levels: Floats

    def values(self, node: Node) -> Floats:
        """Return the value of a formula at each draw."""

    def bounds(self, node: Node) -> FloatInterval:
        """Return, for each level, ends that a formula seldom passes."""

    def redrawn(self, node: Node, names: frozenset[str], generator: Generator) -> Floats:
        """Return the value of a formula at each draw, with the named variables drawn afresh."""


@dataclass(frozen=True, eq=False)
class Sampler:
    """A law whose parameters are formulas in earlier variables.

    `written` is its density or mass function, if it has a simple one, as a template in x and the parameters a and b.
    """

    parameters: tuple[Node, ...] = ()
    is_discrete: ClassVar[bool] = False
    written: ClassVar[str] = ""
    support: ClassVar[tuple[float, float] | None] = None

    def draw(self, context: Context, generator: Generator) -> list[Floats]:
        """Draw `context.count` values of each of the law's variables."""
        return [floats(self._draw(generator, context.count, *map(context.values, self.parameters)))]

    def bounds(self, context: Context) -> list[FloatInterval]:
        """Return, for each level L, ends that the variable passes with probability at most exp(−L) each."""
        low, high = self._bounds(context.levels, *map(context.bounds, self.parameters))
        return [
            FloatInterval.between(np.ceil(low), np.floor(high))
            if self.is_discrete
            else FloatInterval.between(low, high)
        ]

    def density(self, x: Node) -> Node:
        """Return the density or mass function at x, as a formula."""
        return formula(self.written, x=x, **dict(zip("ab", self.parameters, strict=False)))

    def renamed(self, names: Mapping[str, str]) -> "Sampler":
        """Return the same law for a copy of the program in which variables have other names."""
        return replace(self, parameters=tuple(renamed(own, names) for own in self.parameters))

    def _draw(self, generator: Generator, count: int, *parameters: Floats) -> object:
        raise NotImplementedError

    def _bounds(self, level: Floats, *parameters: FloatInterval) -> tuple[Floats, Floats]:
        raise NotImplementedError


class UniformSampler(Sampler):
    """The uniform law from 0 to 1."""

    written, support = "if(0 <= x <= 1, 1, 0)", (0, 1)

    def _draw(self, generator: Generator, count: int, *parameters: Floats) -> object:
        return generator.random(count)

    def _bounds(self, level: Floats, *parameters: FloatInterval) -> tuple[Floats, Floats]:
        return np.exp(-level), 1 - np.exp(-level)


class NormalSampler(Sampler):
    """The normal law with mean 0 and variance 1."""

    written = f"exp(-x^2/2)/{math.sqrt(math.tau)}"  # pi could be the name of a variable

    def _draw(self, generator: Generator, count: int, *parameters: Floats) -> object:
        return generator.standard_normal(count)

    def _bounds(self, level: Floats, *parameters: FloatInterval) -> tuple[Floats, Floats]:
        return -np.sqrt(2 * level - 4), np.sqrt(2 * level - 4)  # Mills's ratio allows the 4 at every level above 7


class LaplaceSampler(Sampler):
    """The Laplace law with mean 0 and scale 1."""

    written = "exp(-abs(x))/2"

    def _draw(self, generator: Generator, count: int, *parameters: Floats) -> object:
        return generator.laplace(size=count)

    def _bounds(self, level: Floats, *parameters: FloatInterval) -> tuple[Floats, Floats]:
        return -level, level


def _gamma_bounds(level: Floats, shape: FloatInterval) -> tuple[Floats, Floats]:
    """Return Chernoff's bounds on a gamma variable. A shape of at most 1 has the exponential tail, or a lighter one."""
    low, high = np.maximum(shape.low, 0), shape.high
    return (
        np.maximum(low - np.sqrt(2 * low * level), low * np.exp(-1 - level / low)),
        np.where(high <= 1, level, high + np.sqrt(2 * high * level) + level),
    )


class GammaSampler(Sampler):
    """The gamma law with a given shape and scale 1."""

    written, support = "if(x >= 0, x^(a - 1)*exp(-x)/gamma(a), 0)", (0, 1e300)

    def _draw(self, generator: Generator, count: int, *parameters: Floats) -> object:
        return generator.standard_gamma(parameters[0], count)

    def _bounds(self, level: Floats, *parameters: FloatInterval) -> tuple[Floats, Floats]:
        return _gamma_bounds(level, parameters[0])


class InverseGammaSampler(Sampler):
    """The reciprocal of a gamma variable with a given shape and scale 1."""

    written, support = "if(x > 0, x^(-a - 1)*exp(-1/x)/gamma(a), 0)", (1e-300, 1e300)

    def _draw(self, generator: Generator, count: int, *parameters: Floats) -> object:
        return 1 / generator.standard_gamma(parameters[0], count)

    def _bounds(self, level: Floats, *parameters: FloatInterval) -> tuple[Floats, Floats]:
        low, high = _gamma_bounds(level, parameters[0])
        return 1 / high, 1 / low


class LogNormalSampler(Sampler):
    """The exponential of a normal variable with mean 0 and a given standard deviation."""

    written, support = f"if(x > 0, exp(-(log(x)/a)^2/2)/(a*x*{math.sqrt(math.tau)}), 0)", (1e-300, 1e300)

    def _draw(self, generator: Generator, count: int, *parameters: Floats) -> object:
        return generator.lognormal(0, parameters[0], count)

    def _bounds(self, level: Floats, *parameters: FloatInterval) -> tuple[Floats, Floats]:
        reach = parameters[0].high * np.sqrt(2 * level)
        return np.exp(-reach), np.exp(reach)


class RayleighSampler(Sampler):
    """The Rayleigh law with scale 1."""

    written, support = "if(x >= 0, x*exp(-x^2/2), 0)", (0, 1e300)

    def _draw(self, generator: Generator, count: int, *parameters: Floats) -> object:
        return generator.rayleigh(size=count)

    def _bounds(self, level: Floats, *parameters: FloatInterval) -> tuple[Floats, Floats]:
        return np.exp(-level / 2), np.sqrt(2 * level)


class ParetoSampler(Sampler):
    """The Pareto law with a given shape, from 1 on."""

    written, support = "if(x >= 1, a*x^(-a - 1), 0)", (1, 1e300)

    def _draw(self, generator: Generator, count: int, *parameters: Floats) -> object:
        return 1 + generator.pareto(parameters[0], count)

    def _bounds(self, level: Floats, *parameters: FloatInterval) -> tuple[Floats, Floats]:
        return np.ones_like(level), np.exp(level / np.maximum(parameters[0].low, 0))


class BetaSampler(Sampler):
    """The beta law with two given shapes."""

    written, support = "if(0 <= x <= 1, x^(a - 1)*(1 - x)^(b - 1)/beta(a, b), 0)", (0, 1)

    def _draw(self, generator: Generator, count: int, *parameters: Floats) -> object:
        return generator.beta(parameters[0], parameters[1], count)

    def _bounds(self, level: Floats, *parameters: FloatInterval) -> tuple[Floats, Floats]:
        (a_low, a_high), (b_low, b_high) = (_gamma_bounds(level + 1, shape) for shape in parameters)
        return np.fmax(a_low / (a_low + b_high), 0), np.fmin(a_high / (a_high + b_low), 1)


def _count_bounds(level: Floats, low: Floats, high: Floats) -> tuple[Floats, Floats]:
    """Return Bernstein's bounds on a Poisson or binomial count whose mean lies from `low` to `high`."""
    low = np.maximum(low, 0)
    return np.maximum(low - np.sqrt(2 * low * level), 0), high + np.sqrt(2 * high * level) + 2 * level / 3


def _integers(values: Floats) -> np.typing.NDArray[np.int64]:
    if not np.all(np.abs(values - np.rint(values)) < 1e-9) or np.max(np.abs(values)) > 2**53:
        raise Abstain("a count is too large to simulate, or is not an integer")
    return np.rint(values).astype(np.int64)


class PoissonSampler(Sampler):
    """The Poisson law with a given mean."""

    written, is_discrete = "if(x >= 0, a^x*exp(-a)/factorial(x), 0)", True

    def _draw(self, generator: Generator, count: int, *parameters: Floats) -> object:
        return generator.poisson(parameters[0], count)

    def _bounds(self, level: Floats, *parameters: FloatInterval) -> tuple[Floats, Floats]:
        return _count_bounds(level, *parameters[0])


class BinomialSampler(Sampler):
    """The binomial law with a given number of trials and probability."""

    written, is_discrete = "if(0 <= x <= a, binomial(a, x)*b^x*(1 - b)^(a - x), 0)", True

    def _draw(self, generator: Generator, count: int, *parameters: Floats) -> object:
        return generator.binomial(_integers(parameters[0]), parameters[1], count)

    def _bounds(self, level: Floats, *parameters: FloatInterval) -> tuple[Floats, Floats]:
        trials, chance = parameters
        low, high = _count_bounds(level, trials.low * np.maximum(chance.low, 0), trials.high * chance.high)
        return low, np.fmin(high, np.rint(trials.high))


class PascalSampler(Sampler):
    """The number of trials up to a given number of successes, which may be none."""

    written, is_discrete = "if(a = 0, x = 0, x >= a, binomial(x - 1, a - 1)*b^a*(1 - b)^(x - a), 0)", True

    def _draw(self, generator: Generator, count: int, *parameters: Floats) -> object:
        successes = _integers(parameters[0])
        failures = generator.negative_binomial(np.maximum(successes, 1), parameters[1], count)
        return np.where(successes > 0, successes + failures, 0)

    def _bounds(self, level: Floats, *parameters: FloatInterval) -> tuple[Floats, Floats]:
        successes, chance = parameters
        rate = np.abs(np.log1p(-np.clip(chance.low, 0, 1)))  # the failures are exponential times, rounded down
        return np.rint(successes.low), np.rint(successes.high) + _gamma_bounds(level, successes)[1] / rate


class IndexSampler(Sampler):
    """The number, from 0, of a row of a table. The parameters are in proportion to the rows' probabilities."""

    is_discrete = True

    def _draw(self, generator: Generator, count: int, *parameters: Floats) -> object:
        chances = np.array(np.broadcast_arrays(*parameters))
        if not (np.all(chances >= 0) and np.all(np.isfinite(chances))):
            raise Abstain("the probabilities of a table could not be computed")
        running = np.cumsum(chances, axis=0)
        points = generator.random(count) * running[-1]
        return np.searchsorted(running[:-1], points) if running.ndim == 1 else (points > running[:-1]).sum(axis=0)

    def bounds(self, context: Context) -> list[FloatInterval]:
        """Return the first and the last index, which hold at every level."""
        return [FloatInterval.between(0, len(self.parameters) - 1)]


@dataclass(frozen=True, eq=False)
class RandomSumSampler(Sampler):
    """The parameters are a count and a term. The variables `fresh` are drawn again for each term."""

    fresh: frozenset[str] = frozenset()

    def draw(self, context: Context, generator: Generator) -> list[Floats]:
        """Draw the number of terms and add that many fresh terms. Raises Abstain if they are too many."""
        counts, found = _integers(context.values(self.parameters[0])), np.zeros(context.count)
        if counts.max() * min(context.count, 2**15) > _MOST_TERMS:
            raise Abstain("a Sum has too many terms to simulate")
        for place in range(counts.max()):
            found += np.where(place < counts, context.redrawn(self.parameters[1], self.fresh, generator), 0)
        return [found]

    def bounds(self, context: Context) -> list[FloatInterval]:
        """Return bounds on the sum, from those on the number of terms and on one term."""
        return [context.bounds(formula("count*term", count=self.parameters[0], term=self.parameters[1]))]

    def renamed(self, names: Mapping[str, str]) -> Sampler:
        """Return the same law with new names, also for the variables that are drawn afresh for each term."""
        return RandomSumSampler(super().renamed(names).parameters, frozenset(names[own] for own in self.fresh))


class ProjectionSampler(Sampler):
    """The parameters are a printed conditional mean, and the quantity that it is the mean of.

    By Jensen's inequality the first has lighter tails than the second, whose bounds it therefore takes. Interval
    arithmetic would do badly on the printed formula itself, which is often a ratio of small differences.
    """

    def draw(self, context: Context, generator: Generator) -> list[Floats]:
        """Return the printed conditional mean at each draw, cut off well outside the range of its quantity."""
        low, high = (np.ravel(end)[0] for end in context.bounds(self.parameters[1]))
        return [np.clip(context.values(self.parameters[0]), 2 * low - high, 2 * high - low)]

    def bounds(self, context: Context) -> list[FloatInterval]:
        """Return the bounds of the quantity, which its conditional mean shares."""
        return [context.bounds(self.parameters[1])]


@dataclass(frozen=True, eq=False)
class AbstainingSampler(Sampler):
    """A variable that cannot be drawn, for the stated reason."""

    reason: str = ""

    def draw(self, context: Context, generator: Generator) -> list[Floats]:
        """Raise Abstain with the reason why this law cannot be drawn from."""
        raise Abstain(self.reason)

    def bounds(self, context: Context) -> list[FloatInterval]:
        """Raise Abstain with the reason why this law cannot be simulated."""
        raise Abstain(self.reason)
