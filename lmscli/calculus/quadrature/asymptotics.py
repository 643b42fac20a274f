"""Proved bounds on a function for all u from some start onwards, and so on the tail of its integral or sum.

The function is expanded, part by part, into a `series` that encloses it.
A singular end of an integral is the same problem, with u the reciprocal of the distance from it.
"""

import math
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import lru_cache
from typing import TypeVar

import sympy
from flint import acb, arb, ctx, fmpq

from lmscli.calculus.atoms import Expr
from lmscli.calculus.quadrature.analytic import ANYWHERE, plain
from lmscli.calculus.quadrature.compiling import constant_ball
from lmscli.calculus.quadrature.enclosures import Enclosure
from lmscli.calculus.quadrature.series import (
    LOG,
    LOG_LOG,
    Series,
    SeriesArithmetic,
    Term,
    Unbounded,
    as_fmpq,
    as_rate,
    as_scale,
    between,
    by_growth,
    checked,
    over_growth,
    power_of_u,
    rate_ball,
    rate_times,
    rate_value,
    scaled,
    summed_rates,
    times,
)
from lmscli.errors import NoAnswer

T = TypeVar("T")
LEAST_START = 3  # of log u; from there on log log u is above 1
_ZERO_BITS = 1024
_MOST_EXPANDED_POWER = 6
_ORDERS = (1, 6, 14)  # of Taylor remainders; the higher ones are needed only where leading terms cancel
_Z = sympy.Dummy("z")


class Asymptotics:
    """A function of u, or with `at_zero` of 1/u, from some start on. Each start is given as its logarithm.

    With a `height`, the argument is u + iy for any |y| up to it, and a finite result proves it analytic there.
    With `assumes_zeros`, constants that agree to every known digit are taken to be equal, which is not a proof.
    """

    def __init__(
        self, expr: Expr, variable: Expr, *, at_zero: bool = False, height: int = 0, assumes_zeros: bool = False
    ) -> None:
        self._expr, self._is_complex, self._assumes_zeros = expr, bool(height), assumes_zeros
        argument = [power_of_u(-1 if at_zero else 1), *([Term(acb(0, arb(0, height)))] if height else [])]
        self._argument, self._jacobian = {variable: argument}, power_of_u(-2 if at_zero else 0)
        self._orders = list(_ORDERS)

    def integral(self, log_start: arb) -> arb:
        """Enclose the integral beyond the start, and prove that it converges absolutely; or return NaN."""

        def compute(expansion: _Expansion) -> arb:
            terms = (times(term, self._jacobian) for term in expansion.of(self._expr))
            return sum(map(expansion.integral, terms), arb(0))

        return self._first(compute, log_start, arb.nan())

    def size(self, log_start: arb) -> arb:
        """Bound the integral of the absolute value beyond the start, and its sum over the integers above the start."""

        def compute(expansion: _Expansion) -> arb:
            return sum(map(expansion.size, expansion.of(self._expr)), arb(0)).upper()

        return self._first(compute, log_start, arb.pos_inf())

    def largest(self, log_start: arb) -> arb:
        """Bound the absolute value beyond the start."""
        return self._first(
            lambda expansion: expansion.range(expansion.of(self._expr)).abs_upper(), log_start, arb.pos_inf()
        )

    def sign(self, log_start: arb) -> int:
        """Return the sign that the function is proved to keep beyond the start, or 0."""

        def compute(expansion: _Expansion) -> int:
            if sign := expansion.sign(expansion.of(self._expr)):
                return sign
            raise Unbounded

        return self._first(compute, log_start, 0)

    def _first(self, compute: Callable[["_Expansion"], T], log_start: arb, otherwise: T) -> T:
        """Compute with the lowest order of expansion that gives a result, and keep to that order afterwards."""
        for order in self._orders if log_start >= LEAST_START else ():
            with suppress(Unbounded, NoAnswer), ctx.workprec(_ZERO_BITS if self._assumes_zeros else ctx.prec):
                found = compute(
                    _Expansion(dict(self._argument), log_start, order, self._is_complex, self._assumes_zeros)
                )
                self._orders = [order]
                return found
        return otherwise


@lru_cache(maxsize=256)
def _enclosure(function: Expr) -> Enclosure:
    return Enclosure(function, _Z, expands_divisors=False)


_IN_OTHER_TERMS: dict[type, Callable[..., Expr]] = {
    sympy.tan: lambda z: sympy.sin(z) / sympy.cos(z),
    sympy.cot: lambda z: sympy.cos(z) / sympy.sin(z),
    sympy.sec: lambda z: 1 / sympy.cos(z),
    sympy.csc: lambda z: 1 / sympy.sin(z),
    sympy.sinc: lambda z: sympy.sin(z) / z,
    sympy.sinh: lambda z: (sympy.exp(z) - sympy.exp(-z)) / 2,
    sympy.cosh: lambda z: (sympy.exp(z) + sympy.exp(-z)) / 2,
    sympy.tanh: lambda z: 1 - 2 / (sympy.exp(2 * z) + 1),
    sympy.atanh: lambda z: (sympy.log(1 + z) - sympy.log(1 - z)) / 2,
    sympy.asinh: lambda z: sympy.sign(z) * sympy.log(abs(z) + sympy.sqrt(z**2 + 1)),
    sympy.acosh: lambda z: sympy.log(z + sympy.sqrt(z**2 - 1)),
    sympy.asin: lambda z: 2 * sympy.atan(z / (1 + sympy.sqrt(1 - z**2))),
    sympy.acos: lambda z: 2 * sympy.atan(sympy.sqrt((1 - z) / (1 + z))),
    sympy.erf: lambda z: 1 - sympy.erfc(z),
    sympy.factorial: lambda z: sympy.gamma(z + 1),
    sympy.binomial: lambda n, k: sympy.gamma(n + 1) / (sympy.gamma(k + 1) * sympy.gamma(n - k + 1)),
    sympy.beta: lambda a, b: sympy.gamma(a) * sympy.gamma(b) / sympy.gamma(a + b),
    sympy.lowergamma: lambda a, z: sympy.gamma(a) - sympy.uppergamma(a, z),
}


class _Expansion(SeriesArithmetic):
    """The series of expressions, given that of their variable. Each method raises Unbounded where it finds none."""

    def __init__(
        self, known: dict[Expr, Series], log_start: arb, order: int, is_complex: bool, assumes_zeros: bool
    ) -> None:
        super().__init__(log_start, 8 + order, assumes_zeros)
        self._known, self._order, self._is_complex = known, order, is_complex

    def of(self, expr: Expr) -> Series:
        if expr not in self._known:
            self._known[expr] = self._expanded(expr)
        return self._known[expr]

    def sign(self, series: Series) -> int:
        value = acb(self._collapsed(series).coefficient)
        return (value.real > 0) - (value.real < 0) if self._is_complex or value.imag.is_zero() else 0

    def _expanded(self, expr: Expr) -> Series:
        if not expr.free_symbols:
            return self._sum([Term(fmpq(expr.p, expr.q) if expr.is_Rational else checked(constant_ball(expr)))])
        if expr.is_Add:
            return self._sum(term for part in expr.args for term in self.of(part))
        if expr.is_Mul:
            return self._product(*map(self.of, expr.args))
        if expr.is_Pow:
            return self._any_power(*expr.args)
        if isinstance(expr, sympy.exp):
            return self._exp(self.of(expr.args[0]))
        if isinstance(expr, sympy.log):
            return self._log(self.of(expr.args[0]))
        if type(expr).__name__ == "Choose":
            return self._chosen(*expr.args)
        if len(varying := {part for part in expr.args if part.free_symbols}) == 1:
            with suppress(Unbounded):
                return self._smooth(expr.func(*(_Z if x in varying else x for x in expr.args)), self.of(*varying))
        if type(expr) in _IN_OTHER_TERMS and (other := _IN_OTHER_TERMS[type(expr)](*expr.args)) != expr:
            return self.of(other)
        return self._limiting(expr)

    def _smooth(self, function: Expr, argument: Series) -> Series:
        """Expand a function of _Z about the argument's constant term, with Lagrange's remainder."""
        centre = next((term.coefficient for term in argument if not term.rates), fmpq(0))
        offset = [term for term in argument if term.rates]
        around, derivative = centre + self.range(offset), _enclosure(function)
        everywhere = checked(derivative(acb(around), analytic=True))
        series, power = [], [Term(fmpq(1))]
        for order in range(self._order + 1):
            value = checked(derivative(acb(centre if order < self._order else around), analytic=True))
            series += [times(term, Term(value / math.factorial(order))) for term in power]
            if order == self._order or not offset:
                break
            if derivative.derivative is None:
                return [Term(everywhere)]
            power, derivative = self._product(power, offset), derivative.derivative
        return self._sum(series)

    def _factored(self, series: Series) -> tuple[Term, Series]:
        """Return the leading term c·M and the small r for which the series is c·M·(1 + r)."""
        if not series or acb((ordered := by_growth(series))[0].coefficient).contains(0):
            raise Unbounded
        leading, *rest = ordered
        return leading, [times(over_growth(term, leading.rates), Term(1 / leading.coefficient)) for term in rest]

    def _positive(self, series: Series) -> tuple[Term, Series]:
        """As `_factored`, where the logarithm of the series is the sum of those of c, M and 1 + r."""
        leading, rest = self._factored(series)
        is_real = all(rate_ball(rate).imag.is_zero() for _, rate in leading.rates)
        if not (is_real and acb(leading.coefficient).real > 0 and self.range(rest).real > -1):
            raise Unbounded
        return leading, rest

    def _any_power(self, base: Expr, exponent: Expr) -> Series:
        if isinstance(base, sympy.gamma | sympy.factorial) and not exponent.free_symbols:
            with suppress(Unbounded):
                z = base.args[0] + (1 if isinstance(base, sympy.factorial) else 0)
                return self._exp(self._product(self.of(exponent), self._log_gamma(z)))
        if not exponent.free_symbols:
            return self._power(self.of(base), exponent)
        if base.is_negative and not self._is_complex:
            return self._product([Term(between(-1, 1))], self._any_power(-base, exponent))
        return self._exp(self._product(self.of(exponent), self._log(self.of(base))))

    def _power(self, base: Series, exponent: Expr | int) -> Series:
        exponent = sympy.S(exponent)
        if exponent.is_Integer and 0 < exponent <= _MOST_EXPANDED_POWER:
            return self._product(*[base] * int(exponent))
        power = self.of(exponent)[0].coefficient
        try:
            leading, rest = (self._factored if exponent.is_Integer else self._positive)(base)
            correction = self._smooth((1 + _Z) ** exponent, rest)
        except Unbounded:
            if self._is_complex or not acb(power).real > 0:
                raise
            coefficient, rates = self._collapsed(base)
            return [Term(between(-1, 1) * checked(acb(acb(coefficient).abs_upper()) ** power), scaled(rates, power))]
        factor = leading.coefficient ** int(exponent) if abs(exponent) == 1 else acb(leading.coefficient) ** power
        return self._product([Term(factor, scaled(leading.rates, power))], correction)

    def _log(self, series: Series) -> Series:
        leading, rest = self._positive(series)
        if any(scale == LOG_LOG for scale, _ in leading.rates):
            # 0 < log log u ≤ log u·(its ratio at the start)
            ratio = between(0, self._log_start.log() / self._log_start)
            leading = Term(
                leading[0],
                summed_rates((LOG, rate_times(r, ratio)) if s == LOG_LOG else (s, r) for s, r in leading.rates),
            )
        terms = [
            Term(rate_value(rate), summed_rates([(LOG, as_fmpq(p)), (LOG_LOG, as_fmpq(q))]))
            for (p, q), rate in leading.rates
        ]
        constant = Term(checked(acb(leading.coefficient).log()))
        return self._sum([constant, *terms, *self._smooth(sympy.log(1 + _Z), rest)])

    def _exp(self, series: Series) -> Series:
        growing, bounded, rates = [], [], []
        for term in series:
            powers = dict(term.rates)
            p, q = powers.pop(LOG, fmpq(0)), powers.pop(LOG_LOG, fmpq(0))
            if not powers and isinstance(p, fmpq) and isinstance(q, fmpq) and q >= 0 and (p > 0 or (p == 0 and q >= 1)):
                rates.append((as_scale(p, q), as_rate(term.coefficient)))
            elif term.rates and rate_ball(term.rates[0][1]).real.upper() > 0:
                growing.append(term)
            else:
                bounded.append(term)
        factors = [[Term(fmpq(1), summed_rates(rates))], self._smooth(sympy.exp(_Z), bounded)]
        return self._product(*factors, *([self._decay(self._collapsed(growing))] if growing else []))

    def _decay(self, exponent: Term) -> Series:
        """Bound exp of a term that is on no scale, as exp(−eᵘ) is, by exp(−c·uᵖ)."""
        most = acb(exponent.coefficient).real.upper()
        is_real = all(rate_ball(rate).imag.is_zero() for _, rate in exponent.rates)
        for power in (fmpq(4), fmpq(1), fmpq(1, 4), fmpq(1, 32)) if most < 0 and is_real else ():
            with suppress(Unbounded):
                least = 1 / self.range([over_growth(power_of_u(power), exponent.rates)]).abs_upper()
                size = acb(arb(0, 1), arb(0, 1)) if self._is_complex else between(0, 1)
                return [Term(size, ((as_scale(power, fmpq(0)), as_rate(acb((most * least).upper()))),))]
        raise Unbounded

    def _chosen(self, indicator: Expr, value: Expr, other: Expr) -> Series:
        chosen = self.range(self.of(indicator))
        if chosen == 1 or chosen == 0:
            return self.of(value if chosen == 1 else other)
        return self._any_of([self.of(value), self.of(other)])

    def _any_of(self, options: Iterable[Series]) -> Series:
        if self._is_complex:
            raise Unbounded
        return self._sum(times(term, Term(between(0, 1))) for series in options for term in series)

    def _limiting(self, expr: Expr) -> Series:
        """Expand a function whose argument grows without bound, or tends to a point where it is not smooth."""
        name, arguments = type(expr).__name__, list(map(self.of, expr.args))
        z, last = expr.args[-1], arguments[-1]
        if name in ("sin", "cos", "Si") and not self._is_complex:
            return [Term(between(-1, 1) * (2 if name == "Si" else 1))]
        if name in ("floor", "ceiling") and not self._is_complex:
            return self._sum([*last, Term(between(0, -1 if name == "floor" else 1))])
        if name == "Mod" and not self._is_complex:
            return self._product([Term(between(0, 1))], last)
        if name in ("Largest", "Max", "Min"):
            return self._any_of(arguments)
        sign = self.sign(last)
        if name == "Abs":
            return self.of(sign * z) if sign else self._any_of([last, self.of(-z)])
        if name in ("sign", "IsPositive", "IsNonnegative", "IsZero") and (sign or not self._is_complex):
            return self._sum([Term(checked(plain(ANYWHERE[name](acb(sign) if sign else between(-1, 1)))))])
        if name == "atan" and sign:
            return self._sum([Term(sign * acb.pi() / 2), *self._smooth(-sympy.atan(_Z), self._power(last, -1))])
        if name == "gamma" and sign > 0:
            return self._gamma(z)
        if self._is_complex:
            raise Unbounded
        return self._real_limiting(name, expr, sign)

    def _gamma(self, z: Expr) -> Series:
        with suppress(Unbounded):
            return self._product(self._smooth(sympy.gamma(1 + _Z), self.of(z)), self.of(1 / z))
        return self._exp(self._log_gamma(z))

    def _log_gamma(self, z: Expr) -> Series:
        """Return Stirling's series, whose remainder is under 1/(6|z|) on the right half-plane."""
        remainder = acb(arb(0, 1), arb(0, 1)) / 6 if self._is_complex else between(0, 1) / 12
        terms = self._product(self.of(z - sympy.S.Half), self._log(self.of(z)))
        terms += self.of(sympy.log(2 * sympy.pi) / 2 - z) + self._product([Term(remainder)], self.of(1 / z))
        return self._sum(terms)

    def _real_limiting(self, name: str, expr: Expr, sign: int) -> Series:
        first, z, share = expr.args[0], expr.args[-1], [Term(between(0, 1))]
        if name == "erfc" and sign > 0:
            # The error of the asymptotic series is less than the first term left out, and has its sign.
            terms = [
                sympy.factorial2(2 * m - 1) * (-2) ** sympy.S(-m) / z ** (2 * m) for m in range(self._order // 2 + 2)
            ]
            correction = self._sum(self.of(sympy.Add(*terms[:-1])) + self._product(share, self.of(terms[-1])))
            return self._product(self.of(sympy.exp(-(z**2)) / (z * sympy.sqrt(sympy.pi))), correction)
        if name == "erfc" and sign < 0:
            mirrored = self._real_limiting(name, sympy.erfc(-z, evaluate=False), 1)
            return self._sum([Term(fmpq(2)), *self._product([Term(fmpq(-1))], mirrored)])
        if name in ("erfc", "atan"):
            return [Term(between(-2, 2))]
        if name == "Ei" and sign < 0:
            return self._product([Term(fmpq(-1))], self._expint(sympy.S.One, -z))
        if name == "expint" and sign > 0 and not first.free_symbols:
            return self._expint(first, z)
        if name in ("besseli", "besselj") and sign > 0 and first.is_number and first.is_nonnegative:
            size = (z / 2) ** first / sympy.gamma(first + 1) * (sympy.exp(z) if name == "besseli" else 1)
            return self._product([Term(between(-1, 1))], self.of(size))
        if name == "besselk" and first.is_number and self.sign(self.of(z - 1)) > 0:
            return self._product(share, self.of(sympy.besselk(first, 1) * sympy.exp(1 - z)))
        if name == "zeta" and len(expr.args) == 1 and self.sign(self.of(z - 2)) > 0:
            return self._sum([Term(fmpq(1)), *self._product(share, self.of(3 * 2**-z))])
        if (name == "digamma" or (name == "polygamma" and first == 0)) and sign > 0:
            return self._sum(self.of(sympy.log(z)) + self._product(share, self.of(-1 / z)))
        if name == "uppergamma" and sign > 0:
            with suppress(Unbounded):
                if not first.free_symbols:
                    return self._product(self.of(z**first), self._expint(1 - first, z))
            if self.sign(self.of(first)) > 0:
                return self._product(share, self.of(sympy.gamma(first)))
        raise Unbounded

    def _expint(self, order: Expr, z: Expr) -> Series:
        """Eₙ(z) is exp(−z)/(z + θ), with θ between 0 and n. Near 0, E₁(z) is −γ − log z + θ·z, with θ under 1."""
        share = [Term(between(0, 1))]
        with suppress(Unbounded):
            if order == 1 and self.range(self.of(z)).real < 1:
                return self._sum(self.of(-sympy.EulerGamma - sympy.log(z)) + self._product(share, self.of(z)))
        divisor = self._sum(self.of(z) + self._product(share, self.of(order)))
        if self.sign(divisor) <= 0:
            raise Unbounded
        return self._product(self.of(sympy.exp(-z)), self._power(divisor, -1))
