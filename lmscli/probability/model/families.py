"""The named families of distributions. To add one, write its class here, and its sampler in simulation/program.py."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, fields
from typing import ClassVar

import sympy
from sympy import binomial, exp, factorial, gamma, sqrt
from sympy.functions.combinatorial.numbers import stirling

from lmscli.calculus.atoms import INFINITY, ONE, ZERO, Expr, variables_in
from lmscli.calculus.measure import Piece
from lmscli.calculus.regions.constraints import Region, between, positive, zero
from lmscli.errors import LimitError
from lmscli.probability.model.laws import Law, Requirement

FAMILIES: dict[str, type["Family"]] = {}
Spellings = tuple[Mapping[str, Callable[[Expr], Expr]], ...]
_HIGHEST_MOMENT = 200
_MOST_TRIALS = 20_000


@dataclass(frozen=True)
class Family(Law):
    """A named family of distributions of one variable.

    `spellings` gives, for each parameter, the keywords that can state it and how each is converted. Where they convert
    differently, books disagree, and a value with no keyword is refused. So are values with no keyword at all, unless
    the family `has_usual_order`.
    """

    spellings: ClassVar[Spellings]
    keyword_needs: ClassVar[Mapping[str, str]] = {}
    has_usual_order: ClassVar[bool] = True

    def __init_subclass__(cls) -> None:
        FAMILIES[cls.__name__] = cls

    def parameters(self) -> tuple[Expr, ...]:
        return tuple(getattr(self, part.name) for part in fields(self))

    def ends(self) -> tuple[Expr, Expr]:
        """Return the least and the greatest value, which may be infinite."""
        raise NotImplementedError

    def density(self, x: Expr) -> Expr:
        """Return the density at x, or the probability of x in a discrete family, for x between the ends."""
        raise NotImplementedError

    def raw(self, k: int) -> Expr | None:
        """Return the raw moment E[Xᵏ], or None if it may be infinite and is left to integration."""
        return None

    def collapse(self) -> tuple[Expr, Expr] | None:
        """Return a parameter that can be zero, with the one value that the variable then takes; or None."""
        return None

    def moment(self, variables: tuple[Expr, ...], powers: tuple[Expr, ...]) -> Expr | None:
        (power,) = powers
        return self.raw(int(power)) if power.is_Integer and 0 <= power <= _HIGHEST_MOMENT else None

    def support(self, variables: tuple[Expr, ...]) -> Region:
        low, high = self.ends()
        return between(low, variables[0], high)

    def pieces(self, variables: tuple[Expr, ...]) -> list[Piece]:
        spread, value = self.collapse() or (ONE, ZERO)
        point = Piece(ONE, zero(spread), (), (value,))
        if spread == 0:
            return [point]
        whole = Piece(self.density(variables[0]), self.support(variables), variables, variables)
        return [whole.within([positive(spread)]), point] if variables_in(spread) else [whole]


def _same(value: Expr) -> Expr:
    return value


def _named(*keywords: str) -> dict[str, Callable[[Expr], Expr]]:
    return dict.fromkeys(keywords, _same)


def _inverse(value: Expr) -> Expr:
    return 1 / value


def _squared(value: Expr) -> Expr:
    return value**2


def _from_factorial_moments(k: int, factorial_moment: Callable[[int], Expr]) -> Expr:
    return sympy.Add(*(stirling(k, order) * factorial_moment(order) for order in range(k + 1)))


def _shifted(k: int, centre: Expr, central: Callable[[int], Expr]) -> Expr:
    """Return a raw moment of a symmetric distribution, from its centre and its even central moments."""
    return sympy.Add(*(binomial(k, j) * centre ** (k - j) * central(j) for j in range(0, k + 1, 2)))


def _probability(p: Expr) -> Iterator[Requirement]:
    yield Requirement("a probability from 0 to 1", p, ">=")
    yield Requirement("a probability from 0 to 1", 1 - p, ">=")


def _count(n: Expr) -> Iterator[Requirement]:
    yield Requirement("a whole number of trials", n, "integer")
    yield Requirement("a number of trials that is not negative", n, "spread")


@dataclass(frozen=True)
class Uniform(Family):
    """The uniform distribution on an interval."""

    low: Expr
    high: Expr
    spellings = (_named("a", "low"), _named("b", "high"))

    def requirements(self) -> Iterator[Requirement]:
        width = self.high - self.low
        yield Requirement("its lower end below its upper end", width, "spread" if variables_in(width) else ">")

    def ends(self) -> tuple[Expr, Expr]:
        return self.low, self.high

    def collapse(self) -> tuple[Expr, Expr]:
        return self.high - self.low, self.low

    def density(self, x: Expr) -> Expr:
        return 1 / (self.high - self.low)

    def raw(self, k: int) -> Expr:
        return sympy.Add(*(self.low**j * self.high ** (k - j) for j in range(k + 1))) / (k + 1)


@dataclass(frozen=True)
class Normal(Family):
    """The Gaussian distribution."""

    mean: Expr
    variance: Expr
    spellings = (_named("mean", "m", "mu"), {"var": _same, "sd": _squared})
    keyword_needs = {"sd": "spread"}  # noqa: RUF012

    def requirements(self) -> Iterator[Requirement]:
        yield Requirement("a variance that is not negative", self.variance, "spread")

    def ends(self) -> tuple[Expr, Expr]:
        return -INFINITY, INFINITY

    def collapse(self) -> tuple[Expr, Expr]:
        return self.variance, self.mean

    def density(self, x: Expr) -> Expr:
        return exp(-((x - self.mean) ** 2) / (2 * self.variance)) / (sqrt(2 * sympy.pi) * sqrt(self.variance))

    def raw(self, k: int) -> Expr:
        return _shifted(k, self.mean, lambda j: sympy.factorial2(j - 1) * self.variance ** (j // 2))

    def summed(self, count: Expr) -> Law:
        return Normal(count * self.mean, count * self.variance)


@dataclass(frozen=True)
class Gamma(Family):
    """The gamma distribution, with density proportional to x^(shape − 1)·exp(−rate·x)."""

    shape: Expr
    rate: Expr
    spellings: ClassVar[Spellings] = (_named("shape", "k"), {"rate": _same, "scale": _inverse})
    keyword_needs = {"scale": ">"}  # noqa: RUF012

    def requirements(self) -> Iterator[Requirement]:
        yield Requirement("a positive shape", self.shape, ">")
        yield Requirement("a positive rate", self.rate, ">")

    def ends(self) -> tuple[Expr, Expr]:
        return ZERO, INFINITY

    def density(self, x: Expr) -> Expr:
        return self.rate**self.shape * x ** (self.shape - 1) * exp(-self.rate * x) / gamma(self.shape)

    def raw(self, k: int) -> Expr:
        return sympy.rf(self.shape, k) / self.rate**k

    def summed(self, count: Expr) -> Law:
        return Gamma(count * self.shape, self.rate)


@dataclass(frozen=True, init=False)
class Exponential(Gamma):
    """The exponential distribution, which is a gamma of shape 1."""

    spellings = ({"rate": _same, "mean": _inverse, "scale": _inverse},)
    keyword_needs = {"mean": ">", "scale": ">"}  # noqa: RUF012

    def __init__(self, rate: Expr) -> None:
        super().__init__(ONE, rate)


@dataclass(frozen=True, init=False)
class ChiSquare(Gamma):
    """The sum of the squares of k standard normal variables, which is a gamma of shape k/2 and scale 2."""

    spellings = (_named("k", "n", "df", "dof", "nu"),)

    def __init__(self, degrees: Expr) -> None:
        super().__init__(degrees / 2, ONE / 2)

    def requirements(self) -> Iterator[Requirement]:
        yield Requirement("positive degrees of freedom", self.shape, ">")


@dataclass(frozen=True)
class InverseGamma(Family):
    """The reciprocal of a gamma variable, with density proportional to x^(−shape − 1)·exp(−scale/x)."""

    shape: Expr
    scale: Expr
    spellings = (_named("shape", "alpha"), _named("scale", "beta"))

    def requirements(self) -> Iterator[Requirement]:
        yield Requirement("a positive shape", self.shape, ">")
        yield Requirement("a positive scale", self.scale, ">")

    def ends(self) -> tuple[Expr, Expr]:
        return ZERO, INFINITY

    def density(self, x: Expr) -> Expr:
        return self.scale**self.shape * x ** (-self.shape - 1) * exp(-self.scale / x) / gamma(self.shape)

    def raw(self, k: int) -> Expr | None:
        return self.scale**k / sympy.ff(self.shape - 1, k) if (self.shape - k).is_positive else None


@dataclass(frozen=True)
class LogNormal(Family):
    """The exponential of a normal variable. The parameters are the mean and the variance of the logarithm."""

    mu: Expr
    variance: Expr
    spellings = (_named("mu", "m"), {"var": _same, "sd": _squared})
    keyword_needs = {"sd": ">"}  # noqa: RUF012

    def requirements(self) -> Iterator[Requirement]:
        yield Requirement("a positive variance", self.variance, ">")

    def ends(self) -> tuple[Expr, Expr]:
        return ZERO, INFINITY

    def density(self, x: Expr) -> Expr:
        return Normal(self.mu, self.variance).density(sympy.log(x)) / x

    def moment(self, variables: tuple[Expr, ...], powers: tuple[Expr, ...]) -> Expr:
        (power,) = powers
        return exp(power * self.mu + power**2 * self.variance / 2)


@dataclass(frozen=True)
class Rayleigh(Family):
    """The length of a vector of two independent normal variables, each with mean 0 and standard deviation `scale`."""

    scale: Expr
    spellings = (_named("scale", "sigma"),)

    def requirements(self) -> Iterator[Requirement]:
        yield Requirement("a positive scale", self.scale, ">")

    def ends(self) -> tuple[Expr, Expr]:
        return ZERO, INFINITY

    def density(self, x: Expr) -> Expr:
        return x * exp(-(x**2) / (2 * self.scale**2)) / self.scale**2

    def raw(self, k: int) -> Expr:
        return (sqrt(2) * self.scale) ** k * gamma(1 + ONE * k / 2)


@dataclass(frozen=True)
class Pareto(Family):
    """The power law with P(X > x) = (scale/x)^shape from x = scale on."""

    shape: Expr
    scale: Expr
    spellings = (_named("shape", "alpha"), _named("scale", "xm"))
    has_usual_order = False

    def requirements(self) -> Iterator[Requirement]:
        yield Requirement("a positive shape", self.shape, ">")
        yield Requirement("a positive scale", self.scale, ">")

    def ends(self) -> tuple[Expr, Expr]:
        return self.scale, INFINITY

    def density(self, x: Expr) -> Expr:
        return self.shape * self.scale**self.shape * x ** (-self.shape - 1)

    def raw(self, k: int) -> Expr | None:
        return self.shape * self.scale**k / (self.shape - k) if (self.shape - k).is_positive else None


@dataclass(frozen=True)
class Beta(Family):
    """The beta distribution on (0, 1), with density proportional to x^(a − 1)·(1 − x)^(b − 1)."""

    a: Expr
    b: Expr
    spellings = (_named("a", "alpha"), _named("b", "beta"))

    def requirements(self) -> Iterator[Requirement]:
        return (Requirement("positive parameters", value, ">") for value in (self.a, self.b))

    def ends(self) -> tuple[Expr, Expr]:
        return ZERO, ONE

    def density(self, x: Expr) -> Expr:
        return x ** (self.a - 1) * (1 - x) ** (self.b - 1) * gamma(self.a + self.b) / (gamma(self.a) * gamma(self.b))

    def raw(self, k: int) -> Expr:
        return sympy.rf(self.a, k) / sympy.rf(self.a + self.b, k)


@dataclass(frozen=True)
class Laplace(Family):
    """The two-sided exponential distribution."""

    mean: Expr
    scale: Expr
    spellings = (_named("mean", "m", "mu"), {"scale": _same, "rate": _inverse})
    keyword_needs = {"rate": ">"}  # noqa: RUF012

    def requirements(self) -> Iterator[Requirement]:
        yield Requirement("a positive scale", self.scale, ">")

    def ends(self) -> tuple[Expr, Expr]:
        return -INFINITY, INFINITY

    def density(self, x: Expr) -> Expr:
        return exp(-abs(x - self.mean) / self.scale) / (2 * self.scale)

    def raw(self, k: int) -> Expr:
        return _shifted(k, self.mean, lambda j: factorial(j) * self.scale**j)


@dataclass(frozen=True)
class Binomial(Family):
    """The number of successes in n independent trials."""

    n: Expr
    p: Expr
    spellings: ClassVar[Spellings] = (_named("n"), _named("p"))
    is_integer_valued = True

    def requirements(self) -> Iterator[Requirement]:
        yield from _count(self.n)
        yield from _probability(self.p)

    def ends(self) -> tuple[Expr, Expr]:
        return ZERO, self.n

    def density(self, x: Expr) -> Expr:
        if self.n.is_number and self.n > _MOST_TRIALS:
            raise LimitError(
                f"The probabilities of a Binomial are found for up to {_MOST_TRIALS:,} trials.",
                "Its moments have no limit.",
            )
        return (ONE if self.n == 1 else binomial(self.n, x)) * self.p**x * (1 - self.p) ** (self.n - x)

    def raw(self, k: int) -> Expr:
        return _from_factorial_moments(k, lambda j: sympy.ff(self.n, j) * self.p**j)

    def summed(self, count: Expr) -> Law:
        return Binomial(count * self.n, self.p)


@dataclass(frozen=True, init=False)
class Bernoulli(Binomial):
    """One trial, which gives 1 with probability p and otherwise 0."""

    spellings = (_named("p"),)

    def __init__(self, p: Expr) -> None:
        super().__init__(ONE, p)


@dataclass(frozen=True)
class Poisson(Family):
    """The Poisson distribution."""

    mean: Expr
    spellings = (_named("mean", "m", "rate", "lambda"),)
    is_integer_valued = True

    def requirements(self) -> Iterator[Requirement]:
        yield Requirement("a mean that is not negative", self.mean, "spread")

    def ends(self) -> tuple[Expr, Expr]:
        return ZERO, INFINITY

    def collapse(self) -> tuple[Expr, Expr]:
        return self.mean, ZERO

    def density(self, x: Expr) -> Expr:
        return self.mean**x * exp(-self.mean) / factorial(x)

    def raw(self, k: int) -> Expr:
        return _from_factorial_moments(k, lambda j: self.mean**j)

    def summed(self, count: Expr) -> Law:
        return Poisson(count * self.mean)


@dataclass(frozen=True)
class Pascal(Family):
    """The number of trials up to the r-th success."""

    r: Expr
    p: Expr
    spellings: ClassVar[Spellings] = (_named("r", "k"), _named("p"))
    is_integer_valued = True

    def requirements(self) -> Iterator[Requirement]:
        yield Requirement("a whole number of successes", self.r, "integer")
        yield Requirement("at least one success", self.r, ">")
        yield Requirement("a probability above 0", self.p, ">")
        yield from _probability(self.p)

    def ends(self) -> tuple[Expr, Expr]:
        return self.r, INFINITY

    def density(self, x: Expr) -> Expr:
        return binomial(x - 1, self.r - 1) * self.p**self.r * (1 - self.p) ** (x - self.r)

    def raw(self, k: int) -> Expr:
        """Return E[Xᵏ] from the rising moments E[X(X + 1)…] = r(r + 1)…/pʲ."""
        return _from_factorial_moments(k, lambda j: (-1) ** (k - j) * sympy.rf(self.r, j) / self.p**j)

    def summed(self, count: Expr) -> Law:
        return Pascal(count * self.r, self.p)


@dataclass(frozen=True, init=False)
class Geometric(Pascal):
    """The number of trials up to the first success."""

    spellings = (_named("p"),)

    def __init__(self, p: Expr) -> None:
        super().__init__(ONE, p)


@dataclass(frozen=True)
class DiscreteUniform(Family):
    """Equally likely integers from `low` to `high`."""

    low: Expr
    high: Expr
    spellings = (_named("a", "low"), _named("b", "high"))
    is_integer_valued = True

    def requirements(self) -> Iterator[Requirement]:
        yield from (Requirement("whole numbers for its ends", end, "integer") for end in (self.low, self.high))
        yield Requirement("its lower end at or below its upper end", self.high - self.low, ">=")

    def ends(self) -> tuple[Expr, Expr]:
        return self.low, self.high

    def density(self, x: Expr) -> Expr:
        return 1 / (self.high - self.low + 1)

    def raw(self, k: int) -> Expr:
        low, high = sympy.symbols("low high", cls=sympy.Dummy)
        mean = (sympy.bernoulli(k + 1, high + 1) - sympy.bernoulli(k + 1, low)) / ((k + 1) * (high - low + 1))
        return sympy.cancel(mean).xreplace({low: self.low, high: self.high})
