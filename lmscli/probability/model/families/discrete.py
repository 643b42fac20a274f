"""The named families on the integers."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import ClassVar

import sympy
from sympy import binomial, exp, factorial
from sympy.functions.combinatorial.numbers import stirling

from lmscli.calculus.atoms import INFINITY, ONE, ZERO, Expr
from lmscli.errors import LimitError
from lmscli.probability.model.families.family import Family, Spellings, keywords
from lmscli.probability.model.laws import Law, Requirement

_MOST_TRIALS = 20_000


def _from_factorial_moments(k: int, factorial_moment: Callable[[int], Expr]) -> Expr:
    return sympy.Add(*(stirling(k, order) * factorial_moment(order) for order in range(k + 1)))


def _probability(p: Expr) -> Iterator[Requirement]:
    yield Requirement("a probability from 0 to 1", p, ">=")
    yield Requirement("a probability from 0 to 1", 1 - p, ">=")


def _count(n: Expr) -> Iterator[Requirement]:
    yield Requirement("a whole number of trials", n, "integer")
    yield Requirement("a number of trials that is not negative", n, "spread")


@dataclass(frozen=True)
class Binomial(Family):
    """The number of successes in n independent trials."""

    n: Expr
    p: Expr
    spellings: ClassVar[Spellings] = (keywords("n"), keywords("p"))
    is_integer_valued = True

    def requirements(self) -> Iterator[Requirement]:
        """Yield the conditions that n is an integer which is not negative, and that p is a probability."""
        yield from _count(self.n)
        yield from _probability(self.p)

    def ends(self) -> tuple[Expr, Expr]:
        """Return 0 and the number of trials."""
        return ZERO, self.n

    def density(self, x: Expr) -> Expr:
        """Return the probability of x successes. Raises LimitError if there are too many trials."""
        if self.n.is_number and self.n > _MOST_TRIALS:
            raise LimitError(
                f"The probabilities of a Binomial are found for up to {_MOST_TRIALS:,} trials.",
                "Its moments have no limit.",
            )
        return (ONE if self.n == 1 else binomial(self.n, x)) * self.p**x * (1 - self.p) ** (self.n - x)

    def raw(self, k: int) -> Expr:
        """Return E[Xᵏ], from the factorial moments n(n − 1)…(n − j + 1)·pʲ."""
        return _from_factorial_moments(k, lambda j: sympy.ff(self.n, j) * self.p**j)

    def summed(self, count: Expr) -> Law:
        """Return the binomial law of the sum of `count` independent copies, whose trials add."""
        return Binomial(count * self.n, self.p)


@dataclass(frozen=True, init=False)
class Bernoulli(Binomial):
    """One trial, which gives 1 with probability p and otherwise 0."""

    spellings = (keywords("p"),)

    def __init__(self, p: Expr) -> None:
        super().__init__(ONE, p)


@dataclass(frozen=True)
class Poisson(Family):
    """The Poisson distribution."""

    mean: Expr
    spellings = (keywords("mean", "m", "rate", "lambda"),)
    is_integer_valued = True

    def requirements(self) -> Iterator[Requirement]:
        """Yield the condition that the mean is not negative."""
        yield Requirement("a mean that is not negative", self.mean, "spread")

    def ends(self) -> tuple[Expr, Expr]:
        """Return 0 and ∞, for a Poisson variable is a count with no bound."""
        return ZERO, INFINITY

    def collapse(self) -> tuple[Expr, Expr]:
        """Return the mean, which may be zero, with 0 as the one value that is then taken."""
        return self.mean, ZERO

    def density(self, x: Expr) -> Expr:
        """Return the Poisson probability λˣ·exp(−λ)/x!, for the mean λ."""
        return self.mean**x * exp(-self.mean) / factorial(x)

    def raw(self, k: int) -> Expr:
        """Return E[Xᵏ], from the factorial moments λʲ of the mean λ."""
        return _from_factorial_moments(k, lambda j: self.mean**j)

    def summed(self, count: Expr) -> Law:
        """Return the Poisson law of the sum of `count` independent copies, whose means add."""
        return Poisson(count * self.mean)


@dataclass(frozen=True)
class Pascal(Family):
    """The number of trials up to the r-th success."""

    r: Expr
    p: Expr
    spellings: ClassVar[Spellings] = (keywords("r", "k"), keywords("p"))
    is_integer_valued = True

    def requirements(self) -> Iterator[Requirement]:
        """Yield the conditions that the number of successes is a positive integer, and that 0 < p ≤ 1."""
        yield Requirement("a whole number of successes", self.r, "integer")
        yield Requirement("at least one success", self.r, ">")
        yield Requirement("a probability above 0", self.p, ">")
        yield from _probability(self.p)

    def ends(self) -> tuple[Expr, Expr]:
        """Return the number of successes, which is the fewest trials, and ∞."""
        return self.r, INFINITY

    def density(self, x: Expr) -> Expr:
        """Return the probability that the r-th success comes at trial x."""
        return binomial(x - 1, self.r - 1) * self.p**self.r * (1 - self.p) ** (x - self.r)

    def raw(self, k: int) -> Expr:
        """Return E[Xᵏ] from the rising moments E[X(X + 1)…] = r(r + 1)…/pʲ."""
        return _from_factorial_moments(k, lambda j: (-1) ** (k - j) * sympy.rf(self.r, j) / self.p**j)

    def summed(self, count: Expr) -> Law:
        """Return the Pascal law of the sum of `count` independent copies, whose successes add."""
        return Pascal(count * self.r, self.p)


@dataclass(frozen=True, init=False)
class Geometric(Pascal):
    """The number of trials up to the first success."""

    spellings = (keywords("p"),)

    def __init__(self, p: Expr) -> None:
        super().__init__(ONE, p)


@dataclass(frozen=True)
class DiscreteUniform(Family):
    """Equally likely integers from `low` to `high`."""

    low: Expr
    high: Expr
    spellings = (keywords("a", "low"), keywords("b", "high"))
    is_integer_valued = True

    def requirements(self) -> Iterator[Requirement]:
        """Yield the conditions that the ends are integers, and that the lower is not above the upper."""
        yield from (Requirement("whole numbers for its ends", end, "integer") for end in (self.low, self.high))
        yield Requirement("its lower end at or below its upper end", self.high - self.low, ">=")

    def ends(self) -> tuple[Expr, Expr]:
        """Return the least and the greatest of the integers."""
        return self.low, self.high

    def density(self, x: Expr) -> Expr:
        """Return the probability of each integer between the ends, which is 1 over their number."""
        return 1 / (self.high - self.low + 1)

    def raw(self, k: int) -> Expr:
        """Return E[Xᵏ], from the sum of k-th powers that Bernoulli polynomials give."""
        low, high = sympy.symbols("low high", cls=sympy.Dummy)
        mean = (sympy.bernoulli(k + 1, high + 1) - sympy.bernoulli(k + 1, low)) / ((k + 1) * (high - low + 1))
        return sympy.cancel(mean).xreplace({low: self.low, high: self.high})
