"""The named families that have a density."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import ClassVar

import sympy
from sympy import binomial, exp, factorial, gamma, sqrt

from lmscli.calculus.atoms import INFINITY, ONE, ZERO, Expr, variables_in
from lmscli.probability.model.families.family import Family, Spellings, as_given, keywords
from lmscli.probability.model.laws import Law, Requirement


def _inverse(value: Expr) -> Expr:
    return 1 / value


def _squared(value: Expr) -> Expr:
    return value**2


def _shifted(k: int, centre: Expr, central: Callable[[int], Expr]) -> Expr:
    """Return a raw moment of a symmetric distribution, from its centre and its even central moments."""
    return sympy.Add(*(binomial(k, j) * centre ** (k - j) * central(j) for j in range(0, k + 1, 2)))


@dataclass(frozen=True)
class Uniform(Family):
    """The uniform distribution on an interval."""

    low: Expr
    high: Expr
    spellings = (keywords("a", "low"), keywords("b", "high"))

    def requirements(self) -> Iterator[Requirement]:
        """Yield the condition that the lower end is below the upper end."""
        width = self.high - self.low
        yield Requirement("its lower end below its upper end", width, "spread" if variables_in(width) else ">")

    def ends(self) -> tuple[Expr, Expr]:
        """Return the two ends of the interval."""
        return self.low, self.high

    def collapse(self) -> tuple[Expr, Expr]:
        """Return the width, which may be zero, with the lower end as the one value that is then taken."""
        return self.high - self.low, self.low

    def density(self, x: Expr) -> Expr:
        """Return 1/(b − a), the uniform density between the ends a and b."""
        return 1 / (self.high - self.low)

    def raw(self, k: int) -> Expr:
        """Return E[Xᵏ] for the ends a and b, which is the mean of aʲ·bᵏ⁻ʲ over j from 0 to k."""
        return sympy.Add(*(self.low**j * self.high ** (k - j) for j in range(k + 1))) / (k + 1)


@dataclass(frozen=True)
class Normal(Family):
    """The Gaussian distribution."""

    mean: Expr
    variance: Expr
    spellings = (keywords("mean", "m", "mu"), {"var": as_given, "sd": _squared})
    keyword_needs = {"sd": "spread"}  # noqa: RUF012

    def requirements(self) -> Iterator[Requirement]:
        """Yield the condition that the variance is not negative."""
        yield Requirement("a variance that is not negative", self.variance, "spread")

    def ends(self) -> tuple[Expr, Expr]:
        """Return −∞ and ∞, for a normal variable takes every real value."""
        return -INFINITY, INFINITY

    def collapse(self) -> tuple[Expr, Expr]:
        """Return the variance, which may be zero, with the mean as the one value that is then taken."""
        return self.variance, self.mean

    def density(self, x: Expr) -> Expr:
        """Return the normal density exp(−(x − μ)²/(2σ²))/√(2πσ²)."""
        return exp(-((x - self.mean) ** 2) / (2 * self.variance)) / (sqrt(2 * sympy.pi) * sqrt(self.variance))

    def raw(self, k: int) -> Expr:
        """Return E[Xᵏ], from the mean and the even central moments (j − 1)!!·σʲ."""
        return _shifted(k, self.mean, lambda j: sympy.factorial2(j - 1) * self.variance ** (j // 2))

    def summed(self, count: Expr) -> Law:
        """Return the normal law of the sum of `count` independent copies, whose means and variances add."""
        return Normal(count * self.mean, count * self.variance)


@dataclass(frozen=True)
class Gamma(Family):
    """The gamma distribution, with density proportional to x^(shape − 1)·exp(−rate·x)."""

    shape: Expr
    rate: Expr
    spellings: ClassVar[Spellings] = (keywords("shape", "k"), {"rate": as_given, "scale": _inverse})
    keyword_needs = {"scale": ">"}  # noqa: RUF012

    def requirements(self) -> Iterator[Requirement]:
        """Yield the conditions that the shape and the rate are positive."""
        yield Requirement("a positive shape", self.shape, ">")
        yield Requirement("a positive rate", self.rate, ">")

    def ends(self) -> tuple[Expr, Expr]:
        """Return 0 and ∞, for a gamma variable is positive."""
        return ZERO, INFINITY

    def density(self, x: Expr) -> Expr:
        """Return the gamma density λᵃ·xᵃ⁻¹·exp(−λx)/Γ(a), for the shape a and the rate λ."""
        return self.rate**self.shape * x ** (self.shape - 1) * exp(-self.rate * x) / gamma(self.shape)

    def raw(self, k: int) -> Expr:
        """Return E[Xᵏ] = a(a + 1)…(a + k − 1)/λᵏ, for the shape a and the rate λ."""
        return sympy.rf(self.shape, k) / self.rate**k

    def summed(self, count: Expr) -> Law:
        """Return the gamma law of the sum of `count` independent copies, whose shapes add."""
        return Gamma(count * self.shape, self.rate)


@dataclass(frozen=True, init=False)
class Exponential(Gamma):
    """The exponential distribution, which is a gamma of shape 1."""

    spellings = ({"rate": as_given, "mean": _inverse, "scale": _inverse},)
    keyword_needs = {"mean": ">", "scale": ">"}  # noqa: RUF012

    def __init__(self, rate: Expr) -> None:
        super().__init__(ONE, rate)


@dataclass(frozen=True, init=False)
class ChiSquare(Gamma):
    """The sum of the squares of k standard normal variables, which is a gamma of shape k/2 and scale 2."""

    spellings = (keywords("k", "n", "df", "dof", "nu"),)

    def __init__(self, degrees: Expr) -> None:
        super().__init__(degrees / 2, ONE / 2)

    def requirements(self) -> Iterator[Requirement]:
        """Yield the condition that the degrees of freedom are positive."""
        yield Requirement("positive degrees of freedom", self.shape, ">")


@dataclass(frozen=True)
class InverseGamma(Family):
    """The reciprocal of a gamma variable, with density proportional to x^(−shape − 1)·exp(−scale/x)."""

    shape: Expr
    scale: Expr
    spellings = (keywords("shape", "alpha"), keywords("scale", "beta"))

    def requirements(self) -> Iterator[Requirement]:
        """Yield the conditions that the shape and the scale are positive."""
        yield Requirement("a positive shape", self.shape, ">")
        yield Requirement("a positive scale", self.scale, ">")

    def ends(self) -> tuple[Expr, Expr]:
        """Return 0 and ∞, for an inverse gamma variable is positive."""
        return ZERO, INFINITY

    def density(self, x: Expr) -> Expr:
        """Return the density bᵃ·x⁻ᵃ⁻¹·exp(−b/x)/Γ(a), for the shape a and the scale b."""
        return self.scale**self.shape * x ** (-self.shape - 1) * exp(-self.scale / x) / gamma(self.shape)

    def raw(self, k: int) -> Expr | None:
        """Return E[Xᵏ] = bᵏ/((a − 1)…(a − k)), or None unless the shape a is known to exceed k."""
        return self.scale**k / sympy.ff(self.shape - 1, k) if (self.shape - k).is_positive else None


@dataclass(frozen=True)
class LogNormal(Family):
    """The exponential of a normal variable. The parameters are the mean and the variance of the logarithm."""

    mu: Expr
    variance: Expr
    spellings = (keywords("mu", "m"), {"var": as_given, "sd": _squared})
    keyword_needs = {"sd": ">"}  # noqa: RUF012

    def requirements(self) -> Iterator[Requirement]:
        """Yield the condition that the variance of the logarithm is positive."""
        yield Requirement("a positive variance", self.variance, ">")

    def ends(self) -> tuple[Expr, Expr]:
        """Return 0 and ∞, for a log-normal variable is positive."""
        return ZERO, INFINITY

    def density(self, x: Expr) -> Expr:
        """Return the log-normal density, which is the normal density at log(x), over x."""
        return Normal(self.mu, self.variance).density(sympy.log(x)) / x

    def moment(self, variables: tuple[Expr, ...], powers: tuple[Expr, ...]) -> Expr:
        """Return E[Xᵖ] = exp(p·μ + p²σ²/2), which holds for every real power p."""
        (power,) = powers
        return exp(power * self.mu + power**2 * self.variance / 2)


@dataclass(frozen=True)
class Rayleigh(Family):
    """The length of a vector of two independent normal variables, each with mean 0 and standard deviation `scale`."""

    scale: Expr
    spellings = (keywords("scale", "sigma"),)

    def requirements(self) -> Iterator[Requirement]:
        """Yield the condition that the scale is positive."""
        yield Requirement("a positive scale", self.scale, ">")

    def ends(self) -> tuple[Expr, Expr]:
        """Return 0 and ∞, for a Rayleigh variable is positive."""
        return ZERO, INFINITY

    def density(self, x: Expr) -> Expr:
        """Return the Rayleigh density x/s²·exp(−x²/(2s²)), for the scale s."""
        return x * exp(-(x**2) / (2 * self.scale**2)) / self.scale**2

    def raw(self, k: int) -> Expr:
        """Return E[Xᵏ] = (√2·s)ᵏ·Γ(1 + k/2), for the scale s."""
        return (sqrt(2) * self.scale) ** k * gamma(1 + ONE * k / 2)


@dataclass(frozen=True)
class Pareto(Family):
    """The power law with P(X > x) = (scale/x)^shape from x = scale on."""

    shape: Expr
    scale: Expr
    spellings = (keywords("shape", "alpha"), keywords("scale", "xm"))
    has_usual_order = False

    def requirements(self) -> Iterator[Requirement]:
        """Yield the conditions that the shape and the scale are positive."""
        yield Requirement("a positive shape", self.shape, ">")
        yield Requirement("a positive scale", self.scale, ">")

    def ends(self) -> tuple[Expr, Expr]:
        """Return the scale, which is the least value, and ∞."""
        return self.scale, INFINITY

    def density(self, x: Expr) -> Expr:
        """Return the Pareto density a·bᵃ/xᵃ⁺¹, for the shape a and the scale b."""
        return self.shape * self.scale**self.shape * x ** (-self.shape - 1)

    def raw(self, k: int) -> Expr | None:
        """Return E[Xᵏ] = a·bᵏ/(a − k) for the scale b, or None unless the shape a is known to exceed k."""
        return self.shape * self.scale**k / (self.shape - k) if (self.shape - k).is_positive else None


@dataclass(frozen=True)
class Beta(Family):
    """The beta distribution on (0, 1), with density proportional to x^(a − 1)·(1 − x)^(b − 1)."""

    a: Expr
    b: Expr
    spellings = (keywords("a", "alpha"), keywords("b", "beta"))

    def requirements(self) -> Iterator[Requirement]:
        """Yield the conditions that both parameters are positive."""
        return (Requirement("positive parameters", value, ">") for value in (self.a, self.b))

    def ends(self) -> tuple[Expr, Expr]:
        """Return 0 and 1, the ends of a beta variable's range."""
        return ZERO, ONE

    def density(self, x: Expr) -> Expr:
        """Return the beta density xᵃ⁻¹·(1 − x)ᵇ⁻¹/B(a, b)."""
        return x ** (self.a - 1) * (1 - x) ** (self.b - 1) * gamma(self.a + self.b) / (gamma(self.a) * gamma(self.b))

    def raw(self, k: int) -> Expr:
        """Return E[Xᵏ], which is the product of (a + j)/(a + b + j) over j from 0 to k − 1."""
        return sympy.rf(self.a, k) / sympy.rf(self.a + self.b, k)


@dataclass(frozen=True)
class Laplace(Family):
    """The two-sided exponential distribution."""

    mean: Expr
    scale: Expr
    spellings = (keywords("mean", "m", "mu"), {"scale": as_given, "rate": _inverse})
    keyword_needs = {"rate": ">"}  # noqa: RUF012

    def requirements(self) -> Iterator[Requirement]:
        """Yield the condition that the scale is positive."""
        yield Requirement("a positive scale", self.scale, ">")

    def ends(self) -> tuple[Expr, Expr]:
        """Return −∞ and ∞, for a Laplace variable takes every real value."""
        return -INFINITY, INFINITY

    def density(self, x: Expr) -> Expr:
        """Return the Laplace density exp(−|x − μ|/b)/(2b), for the mean μ and the scale b."""
        return exp(-abs(x - self.mean) / self.scale) / (2 * self.scale)

    def raw(self, k: int) -> Expr:
        """Return E[Xᵏ], from the mean and the even central moments j!·bʲ of the scale b."""
        return _shifted(k, self.mean, lambda j: factorial(j) * self.scale**j)
