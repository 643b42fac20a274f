"""One long or infinite sum, to the digits that are wanted, with a proof of its error.

A block of terms is enclosed, and is added up only if it may matter, so no far hump is missed. A long block or a slowly
falling tail on which the term is analytic is turned into an integral by the Abel-Plana formula. Any other tail is
bounded by `asymptotics`, or, if that finds no bound, estimated from its decay.
"""

import math
from functools import cache

import sympy
from flint import acb, arb, ctx, fmpq

from lmscli.calculus.atoms import INFINITY, ZERO, Expr, Unsettled
from lmscli.calculus.quadrature.adaptive import Known, Numeric, Segment, added_up, real_part, sharpened
from lmscli.calculus.quadrature.asymptotics import Asymptotics
from lmscli.calculus.quadrature.compiling import constant_ball
from lmscli.calculus.quadrature.enclosures import Enclosure
from lmscli.calculus.quadrature.integrals import GUARD_BITS, HORIZON, TRIED_STARTS, along, estimated_tail, integral
from lmscli.calculus.quadrature.integrands import with_powers_merged
from lmscli.errors import NotFound

_MOST_TERMS = 200_000
_SHORT = 32  # terms, which are added up without more ado
_LONG = 4096  # terms, which cost more than an integral
_MOST_PERIOD = 12
_LAST_BITS = 512  # of the index at which a tail starts
_X = sympy.Dummy("x", real=True)


def summed(term: Expr, index: Expr, low: Expr, high: Expr, bits: int) -> Numeric:
    """Add up a real term over the integers from `low` to `high`, to `bits` relative to the sum of absolute values.

    Raise Unsettled if that sum is infinite, or if no useful bound is found.
    """
    with ctx.workprec(bits + GUARD_BITS):
        sums, parts = [], []
        for own, first, last in _upwards(term, index, low, high):
            sums.append(_Sum(own, index, bits))
            parts += sums[-1].parts(first, last)
        try:
            return added_up(parts, bits, lambda: sum(each.function.calls for each in sums) < _MOST_TERMS)
        except Unsettled:
            if low.is_infinite or high.is_infinite or high - low < _MOST_TERMS:
                raise
            raise NotFound(f"It has no closed form, and more than {_MOST_TERMS:,} terms that matter.") from None


def _upwards(term: Expr, index: Expr, low: Expr, high: Expr) -> list[tuple[Expr, int, int | None]]:
    """Split the sum into sums from a finite start, and by the index's remainder where that makes each term smooth."""
    if low == -INFINITY:
        top = ZERO if high.is_infinite else high
        rest = _upwards(term, index, top + 1, high) if high.is_infinite else []
        return [*_upwards(term.xreplace({index: -index}), index, -top, INFINITY), *rest]
    first, last = _integer(low), None if high.is_infinite else _integer(high)
    if last is not None and last - first < _LONG:
        return [(term, first, last)]
    signed = [part for part in term.atoms(sympy.Pow) if part.base.is_negative and part.exp.has(index)]
    slopes = [part.exp.diff(index) / 2 for part in signed if part.exp.is_polynomial(index)]
    steps = (part.args[0] for part in term.atoms(sympy.floor, sympy.ceiling))
    slopes += [step.diff(index) for step in steps if step.is_polynomial(index)]
    period = math.lcm(*(slope.q for slope in slopes if slope.is_Rational))
    if not 1 < period <= _MOST_PERIOD:
        return [(with_powers_merged(term, index), first, last)]
    sums = []
    for start in range(first, first + period):
        place = {index: period * index + start}
        powers = {part: part.exp.xreplace(place) for part in signed}
        own = term.xreplace(place | {part: (-1) ** power * (-part.base) ** power for part, power in powers.items()})
        sums.append((with_powers_merged(own, index), 0, None if last is None else (last - start) // period))
    return sums


def _integer(end: Expr) -> int:
    found = end if end.is_Integer else constant_ball(end).unique_fmpz()
    if found is None:
        raise NotFound("An end of this sum could not be computed.")
    return int(found)


class _Sum:
    """What the parts of one sum share."""

    def __init__(self, term: Expr, index: Expr, bits: int) -> None:
        self.term, self.index, self.bits = term, index, bits
        self.function = Enclosure(term, index)
        self.height = bits // 6 + 4  # of the Abel-Plana contour, on which the kernel is exp(−2π·height)
        self.is_estimated = True
        self._correction = cache(self._side_integral)
        self._tails: dict[int, Asymptotics] = {}

    @property
    def has_bound(self) -> bool:
        return bool(self._tails)

    def parts(self, first: int, last: int | None) -> list[Segment]:
        if last is not None:
            return [_Block(self, first, last)] if first <= last else []
        for assumes_zeros in (False, True):
            tails = {
                h: Asymptotics(self.term, self.index, height=h, assumes_zeros=assumes_zeros) for h in (0, self.height)
            }
            if any(tails[0].size(arb(start)).is_finite() for start in TRIED_STARTS):
                self._tails, self.is_estimated = tails, assumes_zeros
                break
        start = max(first + _SHORT, _SHORT if self.has_bound else int(math.exp(HORIZON)))
        return [_Tail(self, start), _Block(self, first, start - 1)]

    def bound(self, start: int, height: int = 0) -> arb:
        """Bound the absolute values of the terms from `start` on, or their integral at this height."""
        return self._tails[height].size(arb(start - 1).log().lower())

    def by_integral(self, first: int, last: int | None, on_contour: arb, tolerance: arb) -> Segment | None:
        """Apply the Abel-Plana formula, given a bound on ∫|term| along the top of a contour in which it is analytic."""
        error = 2 * on_contour / (2 * arb.pi() * self.height).expm1()
        if not error <= tolerance:
            return None
        low, high = first - sympy.S.Half, INFINITY if last is None else last + sympy.S.Half
        total = self._correction(first) + arb(0, error.upper()) - (0 if last is None else self._correction(last + 1))
        if not total.is_finite():
            return None
        found = integral(self.term.xreplace({self.index: _X}), _X, low, high, self.bits + 4)
        self.function.calls += _LONG // 8
        return Known(total + found.ball, found.is_estimated or (last is None and self.is_estimated))

    def _side_integral(self, start: int) -> arb:
        """Return 2·Im ∫ f(a + iy)/(exp(2πy) + 1) dy over the contour's side, at a = start − 1/2."""

        def integrand(y: acb, analytic: bool) -> acb:
            return self.function(y * 1j + fmpq(2 * start - 1, 2), True) / ((2 * arb.pi() * y).exp() + 1)

        with ctx.workprec(ctx.prec + 2 * start.bit_length()):
            return 2 * along(integrand, acb(0), acb(self.height), rel_tol=arb(2) ** -(self.bits + 8), abs_tol=0).imag


class _Tail(Segment):
    """The terms from `start` on."""

    def __init__(self, series: _Sum, start: int) -> None:
        self.series, self.start, self.is_estimated = series, start, series.is_estimated
        self.depth = _LAST_BITS  # so that a tail with no bound is refused before any other work is done
        if series.has_bound:
            self.value = arb(0, series.bound(start))
        else:
            self.value = arb(0, estimated_tail(self._sample, fmpq(int(math.log(start)))))

    def _sample(self, logarithm: fmpq) -> acb:
        place = arb(logarithm).exp().mid().floor()
        return self.series.function(acb(place)) * place

    def refined(self, tolerance: arb) -> list[Segment]:
        series, start = self.series, self.start
        if start.bit_length() > _LAST_BITS:
            return []
        is_slow = series.has_bound and start >= _LONG // 8 and self.value.is_finite()
        if is_slow and (found := series.by_integral(start, None, series.bound(start, series.height), tolerance)):
            return [found]
        farther = 4 * start if start < _MOST_TERMS else start * math.isqrt(math.isqrt(start))
        return [_Block(series, start, farther - 1), _Tail(series, farther)]


class _Block(Segment):
    """The terms from `first` to `last`."""

    def __init__(self, series: _Sum, first: int, last: int, depth: int = 0) -> None:
        self.series, self.first, self.last, self.depth = series, first, last, depth
        self.count = last - first + 1
        self._precision = ctx.prec + 32 * (max(abs(first), abs(last)).bit_length() // 16)
        with ctx.workprec(self._precision):
            found = series.function(acb(arb(first).union(arb(last))))
        self.value = found.real * self.count if found.is_finite() else arb.nan()

    def refined(self, tolerance: arb) -> list[Segment]:
        series, first, last = self.series, self.first, self.last
        if self.count <= _SHORT:
            with ctx.workprec(self._precision):
                terms = [real_part(self._term(k, tolerance / _SHORT)) for k in range(first, last + 1)]
            # The two signs are kept apart, so that the sum of the absolute values is known.
            groups = sympy.sift(terms, lambda term: bool(term > 0)).values()
            return [Known(sum(group, arb(0))) for group in groups]
        if self.count >= _LONG and self.value.is_finite():
            contour = acb(arb(first - 1).union(arb(last + 1)), arb(0, series.height))
            with ctx.workprec(self._precision):
                size = series.function(contour, True)
                # Before anything is known of the total, the block's own size sets the tolerance.
                least = min(self._term(k, tolerance).abs_lower() for k in (first, (first + last) // 2, last))
                tolerance = tolerance.max(least * self.count * arb(2) ** -(series.bits + 12))
            if size.is_finite() and (
                found := series.by_integral(first, last, size.abs_upper() * self.count, tolerance)
            ):
                return [found]
        middle = math.isqrt((first + 1) * last) if 0 < 16 * (first + 1) < last else (first + last) // 2
        return [_Block(series, first, middle, self.depth + 1), _Block(series, middle + 1, last, self.depth + 1)]

    def _term(self, k: int, tolerance: arb) -> acb:
        return sharpened(lambda: self.series.function(acb(k)), self.series.bits + 8, tolerance)[0]
