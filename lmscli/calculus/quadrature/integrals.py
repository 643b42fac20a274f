"""One integral, to the digits that are wanted, with a proof of its error.

FLINT's `acb.integral` proves each finite interval on which the integrand is analytic; elsewhere an interval is bisected
until its enclosure is negligible. Towards an infinite or singular end the distance is exp(±t), and what lies beyond
the last t is bounded by `asymptotics`. Only if no such bound is found is that remainder estimated from its decay.
"""

from collections.abc import Callable, Iterator
from functools import reduce
from itertools import pairwise

import sympy
from flint import acb, arb, ctx, fmpq

from lmscli.algebra.balls import exact_value
from lmscli.algebra.symbolic import rational
from lmscli.calculus.atoms import INFINITY, ONE, ZERO, Expr
from lmscli.calculus.quadrature.adaptive import Known, Numeric, Segment, added_up, real_part, sharpened, unsettled
from lmscli.calculus.quadrature.analytic import NAN, exp, plain, product
from lmscli.calculus.quadrature.asymptotics import LEAST_START, Asymptotics
from lmscli.calculus.quadrature.compiling import constant_ball
from lmscli.calculus.quadrature.enclosures import Enclosure
from lmscli.calculus.quadrature.integrands import (
    by_frequency,
    erf_centres,
    is_odd,
    with_normal_tails,
    with_polynomials_expanded,
)
from lmscli.calculus.quadrature.sampling import estimated_integral, has_cancelled
from lmscli.calculus.quadrature.series import between

GUARD_BITS = 50
TRIED_STARTS = (12, 1024)  # values of t: a tail with no bound from either is taken to have none
HORIZON = 70  # the least t beyond which a tail is estimated: exp(70) is 2.5e30
_LAST, _LAST_ESTIMATED = 2**17, 256
_MOST_STEPS = 6_000_000  # of the integrand's own list of steps, in all its evaluations
_MOST_DEPTH = 400
_SUSPECT_DEPTH = 24
_MOST_CUTS = 40
_MOST_CANCELLED = 150  # failures on intervals where terms cancel, after which such intervals are estimated
_DISTANCE = sympy.Dummy("distance", positive=True)


class _Singularity(Exception):
    """The integrand has no value at this exact place, which lies inside an interval."""

    def __init__(self, place: Expr) -> None:
        self.place = place


def integral(integrand: Expr, variable: Expr, low: Expr, high: Expr, bits: int) -> Numeric:
    """Integrate a real function of one variable to `bits`, relative to the integral of its absolute value.

    Raise Unsettled if the integral of the absolute value is infinite, or if no useful bound is found.
    """
    with ctx.workprec(bits + GUARD_BITS):
        if low == high:
            return Numeric(arb(0))
        if _position(high) < _position(low):
            found = integral(integrand, variable, high, low, bits)
            return found._replace(ball=-found.ball)
        cuts = [low, high]
        for centre in erf_centres(integrand, variable):
            if _position(low) < _position(centre) < _position(high):
                cuts = _with_cut(cuts, centre)
        cuts = [low, ZERO, high] if cuts == [-INFINITY, INFINITY] else cuts
        while len(cuts) < _MOST_CUTS:
            work = _Work(bits)
            parts: list[Segment] = []
            try:
                for start, end in pairwise(cuts):
                    inside = end - 1 if start.is_infinite else start + 1 if end.is_infinite else (start + end) / 2
                    parts += _Quadrature(with_normal_tails(integrand, variable, inside), variable, work).parts(
                        start, end
                    )
                found = added_up(parts, bits, work.can_go_on)
                is_zero = found.ball.contains(0) and is_odd(integrand, variable, low, high)
                return found._replace(ball=arb(0)) if is_zero else found
            except _Singularity as singularity:
                if singularity.place in cuts:
                    break
                cuts = _with_cut(cuts, singularity.place)
    raise unsettled()


def along(function: Callable[[acb, bool], acb], start: acb | arb, end: acb | arb, **options: object) -> acb:
    """Call `acb.integral`, passing on an exception from `function`, which FLINT would turn into a SystemError."""
    failures: list[BaseException] = []

    def guarded(x: acb, analytic: bool) -> acb:
        try:
            return NAN if failures else function(x, analytic)
        except BaseException as failure:
            failures.append(failure)
            return NAN

    try:
        found = acb.integral(guarded, start, end, **options)
    except SystemError as error:  # an interrupt that landed just outside the guard
        raise error.__cause__ or error from None
    if failures:
        raise failures[0]
    return found


def estimated_tail(sample: Callable[[fmpq], acb], start: fmpq) -> arb:
    """Return an estimated bound on ∫|g| from `start` on, or infinity if g does not seem to fall exponentially."""

    def size(place: fmpq) -> arb:
        values = (sharpened(lambda k=k: sample(place - fmpq(k, 3)), 4, arb(0))[0] for k in range(4))  # type: ignore[misc]
        return reduce(arb.max, (value.abs_upper() if value.is_finite() else arb.pos_inf() for value in values))

    earlier, last = size(start * 3 / 4), size(start)
    if not (earlier.is_finite() and last.is_finite() and 4 * last <= earlier):
        return arb.pos_inf()
    return (10 * last * start).upper()


def _position(end: Expr) -> arb:
    return arb(float(end)) if end.is_infinite else constant_ball(end).real


def _with_cut(cuts: list[Expr], place: Expr) -> list[Expr]:
    return sorted([*cuts, place], key=lambda cut: _position(cut).mid())


class _Work:
    """The accuracy that one integral is wanted to, and what has been spent on it."""

    def __init__(self, bits: int) -> None:
        self.bits = bits
        self.cancelled = 0
        self._enclosures: list[Enclosure] = []

    def enclosure(self, expr: Expr, variable: Expr) -> Enclosure:
        self._enclosures.append(Enclosure(expr, variable))
        return self._enclosures[-1]

    def _steps(self) -> int:
        return sum(each.calls * (each.size + 30) for each in self._enclosures)

    def can_go_on(self) -> bool:
        return self._steps() < _MOST_STEPS

    def may_estimate(self, is_cancelled: bool) -> bool:
        """Record that an interval was not proved, and say whether to give up on proving it."""
        if is_cancelled:
            self.cancelled += 1
            return self.cancelled > _MOST_CANCELLED
        return self._steps() > _MOST_STEPS // 4


class _Quadrature:
    """An integrand in the form that suits one interval between cuts."""

    def __init__(self, integrand: Expr, variable: Expr, work: _Work) -> None:
        self.integrand, self.variable, self.work, self.bits = integrand, variable, work, work.bits
        self.function = work.enclosure(integrand, variable)

    def parts(self, low: Expr, high: Expr) -> Iterator[Segment]:
        if low.is_infinite or high.is_infinite:
            end, side = (low, 1) if high.is_infinite else (high, -1)
            yield from self.parts(*(end, end + side)[::side])
            yield from self._to_infinity(end, side)
            return
        singular = [self.is_singular(end) for end in (low, high)]
        # The interval's own scale may be anything, so a singular end is approached in fractions of it.
        reach = (high - low) / 4
        for end, side, is_singular in zip((low, high), (1, -1), singular, strict=True):
            if is_singular:
                yield from _End(self, end, side * reach, -1).parts()
        chart = _Line(self, low, high)
        yield _Interval(chart, fmpq(1, 4) if singular[0] else fmpq(0), fmpq(3, 4) if singular[1] else fmpq(1))

    def is_singular(self, place: Expr) -> bool:
        with ctx.workprec(4 * ctx.prec):
            point = constant_ball(place)
            blur = arb(0, (point.abs_upper() + 1) * arb(2) ** (-ctx.prec // 2))
            return not self.function(point + acb(blur, blur), True).is_finite()

    def _to_infinity(self, origin: Expr, side: int) -> Iterator[Segment]:
        end = _End(self, origin, side * ONE, 1)
        sinusoids = by_frequency(end.expr, _DISTANCE) if end.expr.has(sympy.sin, sympy.cos) else None
        is_slow = sinusoids and not end.tail(fmpq(16)).rad() < end.tail(fmpq(8)).rad() * arb(2) ** -self.bits
        if sinusoids and is_slow and (found := self._oscillating_tail(sinusoids)):
            start, value = found
            steady = integral(sinusoids.get(ZERO, ZERO), _DISTANCE, start, INFINITY, self.bits)
            yield Known(value + steady.ball, steady.is_estimated)
            yield from self.parts(*(origin + side, origin + side * start)[::side])
        else:
            yield from end.parts()

    def _oscillating_tail(self, sinusoids: dict[Expr, Expr]) -> tuple[Expr, arb] | None:
        """Return a start, and the integral from there of each g(x)·exp(iωx) and its conjugate.

        The path is moved up into the complex plane, where exp(iωx) is negligible.
        """
        rates = {frequency: rate for frequency in sinusoids if (rate := _position(frequency)) > 0}
        heights = {frequency: int(exact_value((self.bits / rate).upper().ceil())) for frequency, rate in rates.items()}
        start = 8 * max([4, *heights.values()])
        total = arb(0)
        for frequency, rate in rates.items():
            rest = Asymptotics(sinusoids[frequency], _DISTANCE, height=heights[frequency]).size(
                arb(start).log().lower()
            )
            if not rest.is_finite():
                return None
            sinusoid = Enclosure(sinusoids[frequency] * sympy.exp(sympy.I * frequency * _DISTANCE), _DISTANCE)
            upwards = along(
                sinusoid, acb(start), acb(start, heights[frequency]), rel_tol=arb(2) ** -self.bits, abs_tol=0
            )
            total += 2 * (upwards.real + arb(0, 1) * rest * (-rate * heights[frequency]).exp())
        is_paired = 2 * len(rates) == len(sinusoids.keys() - {ZERO})
        return (sympy.Integer(start), total) if is_paired and total.is_finite() else None

    def look_for_singularity(self, ball: arb) -> None:
        """Raise _Singularity if the integrand has no value at a place in the ball that has a simple formula."""
        candidates = []
        for unit in (ONE, sympy.pi) if abs(ball) < 10**9 else ():
            candidates.append(rational(exact_value((ball / _position(unit)).mid())).limit_denominator(1000) * unit)
        inner = {part.args[0] for part in self.integrand.atoms(sympy.Pow, sympy.Function)}
        for factor in sympy.ordered({factor for part in inner for factor in sympy.Mul.make_args(part)}):
            if factor.has(self.variable) and factor.is_polynomial(self.variable) and factor.count_ops() < 20:
                polynomial = sympy.Poly(factor, self.variable)
                candidates += sympy.roots(polynomial) if polynomial.degree() <= 2 else ()
        for place in candidates:
            if constant_ball(place).overlaps(acb(ball)) and self.is_singular(place):
                raise _Singularity(place)


class _Chart:
    """A change of variable. Calling it gives the integrand times the Jacobian."""

    problem: _Quadrature
    function: Enclosure

    def __call__(self, s: acb, analytic: bool = False) -> acb:
        raise NotImplementedError

    def place(self, s: acb) -> acb:
        """Return the original variable's value."""
        raise NotImplementedError


class _Line(_Chart):
    """x = low + (high − low)·s"""

    def __init__(self, problem: _Quadrature, low: Expr, high: Expr) -> None:
        self.problem, self.function, self._ends = problem, problem.function, (low, high - low)
        self._known: dict[int, list[acb]] = {}

    def _start_and_width(self) -> list[acb]:
        if ctx.prec not in self._known:
            self._known[ctx.prec] = list(map(constant_ball, self._ends))
        return self._known[ctx.prec]

    def __call__(self, s: acb, analytic: bool = False) -> acb:
        start, width = self._start_and_width()
        return self.function(start + width * s, analytic) * width

    def place(self, s: acb) -> acb:
        start, width = self._start_and_width()
        return start + width * s


class _End(_Chart):
    """x = origin + unit·exp(direction·t) for t > 0, which leads to infinity or back to the origin.

    The origin is put in symbolically, so that 1 − x at x = 1 − h is h exactly.
    """

    def __init__(self, problem: _Quadrature, origin: Expr, unit: Expr, direction: int) -> None:
        self.problem, self.origin, self.unit, self.direction = problem, origin, unit, direction
        self.expr = problem.integrand.xreplace({problem.variable: origin + unit * _DISTANCE}) * abs(unit)
        if direction < 0 and origin != 0:
            self.expr = with_polynomials_expanded(self.expr, _DISTANCE)
        self.function = problem.work.enclosure(self.expr, _DISTANCE)
        self._asymptotics: Asymptotics | None = None
        self.is_estimated = True
        for assumes_zeros in (False, True):
            found = Asymptotics(self.expr, _DISTANCE, at_zero=direction < 0, assumes_zeros=assumes_zeros)
            if any(found.integral(arb(start)).is_finite() for start in TRIED_STARTS):
                self._asymptotics, self.is_estimated = found, assumes_zeros
                break

    @property
    def has_bound(self) -> bool:
        return self._asymptotics is not None

    def __call__(self, s: acb, analytic: bool = False) -> acb:
        distance = exp(self.direction * s)
        return plain(product(self.function.value(distance, analytic), distance))

    def place(self, s: acb) -> acb:
        return constant_ball(self.origin) + constant_ball(self.unit) * (self.direction * s).exp()

    def parts(self) -> list[Segment]:
        start = fmpq(LEAST_START if self.has_bound else HORIZON)
        return [_InfiniteTail(self, start), _Interval(self, fmpq(0), start)]

    def tail(self, start: fmpq) -> arb:
        """Return the integral from t = `start` on."""
        if self._asymptotics:
            return self._asymptotics.integral(arb(start))
        return arb(0, estimated_tail(lambda t: self(acb(t)), start))


class _InfiniteTail(Segment):
    """All of an `_End` from t = `start` on."""

    def __init__(self, end: _End, start: fmpq) -> None:
        self.end, self.start, self.is_estimated, self.value = end, start, end.is_estimated, end.tail(start)
        self.depth = _MOST_DEPTH  # so that a tail with no bound is refused before any other work is done

    def refined(self, tolerance: arb) -> list[Segment]:
        if self.start > (_LAST if self.end.has_bound else _LAST_ESTIMATED):
            return []
        farther = _InfiniteTail(self.end, fmpq((self.start * 3 / 2).ceil()))
        is_worse = self.is_estimated and self.value.is_finite() and not farther.value.rad() < self.value.rad()
        # An end that is itself only a ball cannot be approached any closer. Anything else has started to rise.
        if is_worse and sharpened(lambda: self.end(acb(farther.start)), 4, arb(0))[0].rel_accuracy_bits() < 4:
            return []
        return [_Interval(self.end, self.start, farther.start), farther]


class _Interval(Segment):
    """An interval of a chart: enclosed at first, then integrated, or else bisected."""

    def __init__(self, chart: _Chart, start: fmpq, end: fmpq, depth: int = 0, value: arb | None = None) -> None:
        self.chart, self.start, self.end, self.depth = chart, start, end, depth
        self.is_integrated = value is not None
        self.value = real_part(chart(between(start, end)) * (end - start)) if value is None else value

    def refined(self, tolerance: arb) -> list[Segment]:
        chart, start, end, problem = self.chart, self.start, self.end, self.chart.problem
        width, is_bounded = end - start, self.value.is_finite()
        if self.depth > _MOST_DEPTH:
            return []
        if not is_bounded and self.depth and self.depth % _SUSPECT_DEPTH == 0:
            problem.look_for_singularity(chart.place(between(start, end)).real)
        with ctx.workprec(ctx.prec + 32 * (self.depth // 32)):
            inside = start + width * fmpq(7, 17)
            sample, precision = sharpened(lambda: chart(acb(inside)) * width, problem.bits + 16, tolerance)
        if is_bounded and sample.is_finite() and self.value.rad() < 16 * sample.rad():
            return []
        with ctx.workprec(precision):
            is_cancelled = has_cancelled(chart.function)
            if is_bounded and not self.is_integrated and (found := self._improved(self._proved(sample, tolerance))):
                return [found]
            if sample.is_finite() and not self.is_integrated and problem.work.may_estimate(is_cancelled):
                value = estimated_integral(chart.function, chart, start, end, problem.bits + 16, tolerance)
                if found := self._improved(value):
                    found.is_estimated = True
                    return [found]
            middle = start + width / 2
            return [_Interval(chart, start, middle, self.depth + 1), _Interval(chart, middle, end, self.depth + 1)]

    def _proved(self, sample: acb, tolerance: arb) -> arb:
        bits = self.chart.problem.bits
        relative = arb(2) ** -(bits + 12)
        scale = sample.abs_upper().min(self.value.abs_upper()) if sample.is_finite() else arb(0)
        # A depth of 1 is one attempt at Gauss-Legendre quadrature: the bisecting is done here.
        options = {"abs_tol": tolerance.max(scale * relative), "rel_tol": relative, "depth_limit": 1}
        return real_part(along(self.chart, arb(self.start), arb(self.end), deg_limit=bits // 2, **options))

    def _improved(self, value: arb) -> Segment | None:
        is_better = value.is_finite() and not (self.value.is_finite() and value.rad() >= self.value.rad() / 16)
        return _Interval(self.chart, self.start, self.end, self.depth, value) if is_better else None
