"""Series that enclose a function of u from some start onwards, and their arithmetic.

A series is a short sum of terms c·exp(Σ rate·scale(u)). Each scale is uᵖ·logᵠu or log log u, so a term
can be a power, an exponential, a Gaussian or a factorial. A coefficient or rate that is a ball stands for some value in
that ball, which may differ from one u to the next: sin u is [−1, 1], and 1/(1 + u²) is u⁻² − [0.99, 1]·u⁻⁴.
"""

from collections.abc import Iterable
from contextlib import suppress
from fractions import Fraction
from functools import reduce
from itertools import pairwise
from typing import NamedTuple, TypeAlias

from flint import acb, arb, ctx, fmpq

Number: TypeAlias = fmpq | acb
Scale = tuple[int | Fraction, int | Fraction]  # p and q of uᵖ·logᵠu; an fmpq is slow to hash

LOG, LOG_LOG = (0, 1), (0, 0)
_MOST_PRODUCTS = 5000  # of terms, in one expansion
_KNOWN_BITS = 100


class _Rate:
    """A rate that is not rational: a sum of rational multiples of balls. Each ball is told apart by its identity, so
    that a rate less itself is zero.
    """

    def __init__(self, exact: fmpq, multiples: dict[int, tuple[acb, fmpq]]) -> None:
        self.exact, self.multiples = exact, multiples
        self.ball = sum((ball * multiple for ball, multiple in multiples.values()), acb(exact))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Rate) and (self.exact, self.multiples) == (other.exact, other.multiples)

    def __hash__(self) -> int:
        return hash(frozenset(self.multiples))


Rate: TypeAlias = fmpq | _Rate
Rates = tuple[tuple[Scale, Rate], ...]  # the fastest scale first


def as_rate(number: Number) -> Rate:
    """Return a number as a rate of growth. A ball keeps its identity, so that it can cancel against itself."""
    return _Rate(fmpq(0), {id(number): (number, fmpq(1))}) if isinstance(number, acb) else number


def rate_value(rate: Rate) -> Number:
    """Return a rate of growth as a rational or a ball."""
    return rate.ball if isinstance(rate, _Rate) else rate


def rate_ball(rate: Rate) -> acb:
    """Return a rate of growth as a ball."""
    return acb(rate_value(rate))


def _rate_sum(first: Rate, second: Rate) -> Rate:
    exact = fmpq(0)
    multiples: dict[int, tuple[acb, fmpq]] = {}
    for rate in (first, second):
        exact += rate.exact if isinstance(rate, _Rate) else rate
        for key, (ball, multiple) in rate.multiples.items() if isinstance(rate, _Rate) else ():
            multiples[key] = ball, multiple + multiples.get(key, (ball, 0))[1]
    multiples = {key: pair for key, pair in multiples.items() if pair[1]}
    return _Rate(exact, multiples) if multiples else exact


def rate_times(rate: Rate, factor: Number) -> Rate:
    """Return a rate of growth multiplied by a number."""
    if isinstance(rate, _Rate) and isinstance(factor, fmpq):
        return _Rate(rate.exact * factor, {key: (ball, own * factor) for key, (ball, own) in rate.multiples.items()})
    if isinstance(rate, fmpq) and isinstance(factor, acb):
        return rate_times(as_rate(factor), rate)
    return as_rate(rate_value(rate) * factor)


class Term(NamedTuple):
    """One term of an asymptotic series: a coefficient, and its rate of growth on each scale."""

    coefficient: Number
    rates: Rates = ()


Series = list[Term]


class Unbounded(Exception):
    """No bound was found, which does not show that there is none."""


def as_scale(p: fmpq, q: fmpq) -> Scale:
    """Return the scale of growth that has these two exponents, in a form that can be sorted."""
    first, second = (int(x.p) if x.q == 1 else Fraction(int(x.p), int(x.q)) for x in (p, q))
    return first, second


def as_fmpq(number: int | Fraction) -> fmpq:
    """Return one of Python's integers or fractions as FLINT's."""
    return fmpq(number.numerator, number.denominator)


def power_of_u(power: Number | int) -> Term:
    """Return the term that is this power of the series' variable."""
    return Term(fmpq(1), summed_rates([(LOG, as_rate(fmpq(0) + power))]))


def summed_rates(pairs: Iterable[tuple[Scale, Rate]]) -> Rates:
    """Return the total rate on each scale, from the fastest scale down, without those that cancel."""
    summed: dict[Scale, Rate] = {}
    for scale, rate in pairs:
        summed[scale] = _rate_sum(summed[scale], rate) if scale in summed else rate
    return tuple((scale, summed[scale]) for scale in sorted(summed, reverse=True) if summed[scale])


def times(first: Term, second: Term) -> Term:
    """Return the product of two terms."""
    rates = summed_rates(first.rates + second.rates) if first.rates and second.rates else first.rates or second.rates
    return Term(first.coefficient * second.coefficient, rates)


def over_growth(term: Term, rates: Rates) -> Term:
    """Return the term divided by one with coefficient 1 and these rates."""
    return Term(term.coefficient) if term.rates == rates else times(term, Term(fmpq(1), scaled(rates, fmpq(-1))))


def scaled(rates: Rates, factor: Number) -> Rates:
    """Return the rates, each multiplied by the factor."""
    return tuple((scale, rate_times(rate, factor)) for scale, rate in rates)


def between(low: arb | fmpq | float, high: arb | fmpq | float) -> acb:
    """Return the ball that covers a real interval."""
    return acb(arb(low).union(arb(high)))


def checked(value: acb) -> Number:
    """Return a ball, as a rational if it is exact and short. Raise Unbounded if it is not finite."""
    if not value.is_finite():
        raise Unbounded
    is_short = value.is_exact() and value.imag.is_zero() and abs(value.real.man_exp()[1]) < 64
    return value.real.fmpq() if is_short else value


def by_growth(series: Series) -> Series:
    """Sort the terms, the fastest growing first."""
    scales = sorted({scale for term in series for scale, _ in term.rates}, reverse=True)

    def growth(term: Term) -> list[arb]:
        rates = dict(term.rates)
        return [rate_ball(rates.get(scale, fmpq(0))).real.mid() for scale in scales]

    return sorted(series, key=growth, reverse=True)


class SeriesArithmetic:
    """Sums, products and bounds of series, for log u ≥ `log_start`. Each raises Unbounded if no bound is found."""

    def __init__(self, log_start: arb, most_terms: int, assumes_zeros: bool) -> None:
        self._log_start, self._most_terms, self._assumes_zeros = log_start, most_terms, assumes_zeros
        self._work = 0

    def integral(self, term: Term) -> arb:
        """Enclose the term's integral from the start on. That of uᵃ·logᵇu is known, and any other is only bounded."""
        rates = dict(term.rates)
        decay, order = (sign * (rate_ball(rates.pop(scale, fmpq(0))) + 1) for sign, scale in ((-1, LOG), (1, LOG_LOG)))
        if not rates and decay.real > 0 and decay.imag.is_zero() and order.imag.is_zero():
            found = term.coefficient * (decay * self._log_start).gamma_upper(order) / decay**order
            if found.is_finite():
                return found.real
        return arb(0, self.size(term))

    def size(self, term: Term) -> arb:
        """Bound the term by M/u^(1 + margin), whose integral is known."""
        is_power = term.rates and term.rates[0][0] == LOG
        excess = -1 - rate_ball(term.rates[0][1]).real.upper() if is_power else arb(1)
        # Logarithms need some of the excess to make up for their growth.
        for margin in ((excess * share).lower() for share in (7 / 8, 1 / 2, 1 / 8) if excess > 0):
            with suppress(Unbounded):
                size = self.range([times(term, power_of_u(acb(1 + margin)))]).abs_upper()
                return size * (-margin * self._log_start).exp() / margin
        raise Unbounded

    def _at_start(self, scale: Scale) -> arb:
        start = self._log_start
        return start.log() if scale == LOG_LOG else (as_fmpq(scale[0]) * start).exp() * start ** arb(as_fmpq(scale[1]))

    def range(self, series: Series) -> acb:
        """Return a ball that holds the series for every u."""
        return sum((self._growth_range(term.rates) * term.coefficient for term in series), acb(0))

    def _growth_range(self, rates: Rates) -> acb:
        if not rates:
            return acb(1)
        # Where each slower scale falls relative to the fastest, the exponent is at most its bound at the start.
        exponent = arb(0)
        for place, (scale, rate) in enumerate(rates):
            most = rate_ball(rate).real.upper()
            if place and most > 0 and not self._is_falling(scale, rates[0][0]):
                raise Unbounded
            exponent += most * self._at_start(scale) if most > 0 or not place else 0
        if not exponent <= 0:
            raise Unbounded
        largest = exponent.upper().exp().upper()
        is_real = all(rate_ball(rate).imag.is_zero() for _, rate in rates)
        return between(0, largest) if is_real else acb(arb(0, largest), arb(0, largest))

    def _is_falling(self, slower: Scale, faster: Scale) -> bool:
        """Whether the ratio of the scales falls from the start on. log log u rises more slowly than log u would."""
        logarithms = (1 if slower == LOG_LOG else slower[1]) - faster[1]
        return bool(as_fmpq(logarithms) <= as_fmpq(faster[0] - slower[0]) * self._log_start)

    def _collapsed(self, series: Series) -> Term:
        """Return the series as one term, with the growth of its leading one."""
        rates = by_growth(series)[0].rates if series else ()
        return series[0] if len(series) == 1 else Term(self.range([over_growth(t, rates) for t in series]), rates)

    def _sum(self, terms: Iterable[Term]) -> Series:
        gathered: dict[tuple, Term] = {}
        for term in map(self._without_zero_rates, terms) if self._assumes_zeros else terms:
            key = tuple((scale, rate if isinstance(rate, _Rate) else (rate.p, rate.q)) for scale, rate in term.rates)
            earlier = gathered.get(key)
            gathered[key] = Term(self._added(earlier.coefficient, term.coefficient), term.rates) if earlier else term
        series = [term for term in gathered.values() if not acb(term.coefficient).is_zero()]
        if len(series) <= self._most_terms:
            return series
        series = by_growth(series)
        for kept in range(self._most_terms - 1, 0, -1):
            with suppress(Unbounded):
                return [*series[:kept], self._collapsed(series[kept:])]
        return [self._collapsed(series)]

    def _without_zero_rates(self, term: Term) -> Term:
        """Drop each rate that is zero to nearly every digit, as log 4 − 2·log 2 is."""
        tiny = arb(2) ** -(ctx.prec // 2)
        return Term(term.coefficient, tuple(pair for pair in term.rates if not abs(rate_ball(pair[1])) < tiny))

    def _added(self, first: Number, second: Number) -> Number:
        total = first + second
        if self._assumes_zeros and acb(total).contains(0):
            return fmpq(0) if min(acb(x).rel_accuracy_bits() for x in (first, second)) > _KNOWN_BITS else total
        return total

    def _product(self, *factors: Series) -> Series:
        self._work += sum(len(left) * len(right) for left, right in pairwise(factors))
        if self._work > _MOST_PRODUCTS:
            raise Unbounded
        return reduce(lambda left, right: self._sum(times(a, b) for a in left for b in right), factors)
