"""Where a function of one variable changes sign or has a maximum, when no formula says.

Each interval is ruled out by an enclosure, or shown by one of the derivative to hold a single root, so no narrow dip is
stepped over. An infinite range ends where `asymptotics` settles the rest of it. A pole or a multiple root, beside which
no enclosure has a sign, needs a proof of its own. Where one of these proofs is lacking, the search fails.
"""

import math
from collections import deque
from collections.abc import Callable, Iterator
from functools import cached_property

import sympy
from flint import acb, arb, ctx, fmpq

from lmscli.algebra.balls import exact_value
from lmscli.algebra.scope import current
from lmscli.algebra.symbolic import rational
from lmscli.calculus.atoms import Expr, NumericRoot, Pending, Unsolvable
from lmscli.calculus.quadrature.analytic import LogScaled, Value, plain
from lmscli.calculus.quadrature.asymptotics import Asymptotics
from lmscli.calculus.quadrature.compiling import constant_ball
from lmscli.calculus.quadrature.enclosures import Enclosure

_MOST_BOXES = 6_000
_LONGEST = 120
_JUMPY = (Pending, sympy.floor, sympy.ceiling, sympy.gamma, sympy.factorial, sympy.binomial, sympy.zeta)
_LOG_STARTS = (3, 6, 12, 24, 70, 256, 1024)
_FINEST_BITS = 200
_NEAREST = fmpq(1, 2**16384)  # to a singular end at 0
_CLOSEST_BITS = 1500  # to any other end, relative to it
_MOST_BITS = 40_000
_MOST_ORDER = 4
_REACH = 64  # in widths of a box: how far from a multiple root or a pole the enclosures may still lack a sign
Box = tuple[fmpq, fmpq]


def numeric_roots(expr: Expr, unknown: Expr, low: Expr, high: Expr) -> list[Expr]:
    """Return each place between two rational or infinite ends where the sign changes, in rising order.

    Raise Unsolvable if some interval can be neither ruled out nor shown to hold one.
    """
    if expr.has(*_JUMPY) or expr.count_ops() > _LONGEST:
        raise Unsolvable

    def compute() -> list[Expr] | None:
        with ctx.workprec(_precision()):
            ends = [_end(end, expr, unknown, lambda far, start: bool(far.sign(start))) for end in (low, high)]
            return _RootSearch(expr, unknown).roots((ends[0], ends[1]), lambda box: False)

    if (found := current().once(("roots", expr, low, high), compute)) is None:
        raise Unsolvable
    return found


def turning_points(height: Expr, unknown: Expr, low: Expr, high: Expr) -> list[Expr]:
    """Return places where the slope changes sign, among them each interior point at which the height is greatest.

    Raise Unsolvable if they are not all found.
    """
    function, best = Enclosure(height, unknown), arb.neg_inf()

    def is_low(box: Box) -> bool:
        nonlocal best
        inside = function(acb(_middle(*box))).real
        best = max(best, inside.lower()) if inside.is_finite() else best
        return bool(function(_ball(box)).real < best)

    if function.derivative is None:
        raise Unsolvable
    slope = function.derivative.expr
    with ctx.workprec(_precision()):
        near = [_end(end, height, unknown, lambda far, start: True) for end in (low, high)]
        is_low((near[0], near[1]))

        def is_settled(end: Expr, start: arb) -> bool:
            return Asymptotics(slope.xreplace({unknown: sympy.sign(end) * unknown}), unknown).sign(start) != 0

        ends = [
            _end(end, height, unknown, lambda far, start, end=end: far.largest(start) < best or is_settled(end, start))  # type: ignore[misc]
            for end in (low, high)
        ]
        found = _RootSearch(slope, unknown).roots((ends[0], ends[1]), is_low)
    if found is None:
        raise Unsolvable
    return found


def _precision() -> int:
    return max(8 * current().digits + 160, 4 * _FINEST_BITS + 100)


def _end(end: Expr, expr: Expr, unknown: Expr, is_settled: Callable[[Asymptotics, arb], bool]) -> fmpq:
    """Return a rational end for the search. For an infinite one, raise Unsolvable unless a tail `is_settled`."""
    if not end.is_infinite:
        return fmpq(end.p, end.q) if end.is_Rational else exact_value(constant_ball(end).real.mid())
    side = int(sympy.sign(end))
    far = Asymptotics(expr.xreplace({unknown: side * unknown}), unknown)
    start = next((start for start in _LOG_STARTS if is_settled(far, arb(start))), None)
    if start is None:
        raise Unsolvable
    return side * arb(start).exp().upper().ceil().fmpq()


def _ball(box: Box) -> acb:
    return acb(arb(box[0]).union(arb(box[1])))


def _middle(start: fmpq, end: fmpq) -> fmpq:
    """Return a point off centre, so that a root at a round number is not the end of a box, in scale with both ends."""
    near, far = sorted((abs(start), abs(end)))
    side = 1 if abs(end) > abs(start) else -1
    near = max(near, fmpq(1)) if start * end <= 0 else near
    if far > 16 * near:
        return side * (arb(near * far).sqrt() * fmpq(998, 1009)).mid().fmpq()
    return arb(start + (end - start) * fmpq(499, 1009)).mid().fmpq()


def _sign(value: Value) -> int:
    if isinstance(value, LogScaled) and value.exponent.imag.is_zero() and value.exponent.is_finite():
        value = value.factor
    number = plain(value)
    return 0 if not number.is_finite() else 1 if number.real > 0 else -1 if number.real < 0 else 0


class _RootSearch:
    """Branch and bound for the changes of sign of one function."""

    def __init__(self, expr: Expr, unknown: Expr) -> None:
        self._expr, self._unknown, self._function = expr, unknown, Enclosure(expr, unknown)

    def roots(self, searched: Box, can_skip: Callable[[Box], bool]) -> list[Expr] | None:
        """Return the changes of sign, but for those in boxes that it `can_skip`; None if some box stays in doubt."""
        boxes = deque([searched] if searched[0] < searched[1] else [])
        found: list[Box] = []
        for _ in range(_MOST_BOXES):
            if not boxes:
                return [self._bisected(*box) for box in sorted(found) if not can_skip(box)]
            start, end = box = boxes.popleft()
            if self._sign_on(box, self._function) or can_skip(box):
                continue
            is_smooth, slope = self._function(_ball(box), True).is_finite(), self._function.derivative
            is_monotonic = is_smooth and slope is not None and self._sign_on(box, slope)
            if not is_monotonic and (middle := self._cut(box)) is not None:
                boxes += [(start, middle), (middle, end)]
            elif not (is_monotonic or self._has_one_boundary(box, searched)):
                return None
            elif self._sign_at(start) * self._sign_at(end) < 0:
                found.append(box)
        return None

    def _has_one_boundary(self, box: Box, searched: Box) -> bool:
        """Return whether a tiny box is proved to hold one point at most where the function is zero or has no value."""
        start, end = box
        near = start - _REACH * (end - start), end + _REACH * (end - start)
        candidates = [*(rational(own) for own in searched if near[0] <= own <= near[1]), *_simple_points(*near)]
        if any(self._keeps_sign_beside(point, box) for point in candidates):
            return True
        doubtful = [own for own in self._factors if not self._sign_on(box, own)]
        if len(doubtful) != 1:
            return not doubtful
        (factor,) = doubtful
        is_smooth = factor(_ball(box), True).is_finite()
        return is_smooth and factor.derivative is not None and self._sign_on(box, factor.derivative) != 0

    @cached_property
    def _factors(self) -> list[Enclosure]:
        """The distinct factors of the function's numerator and denominator, without their integer powers."""
        in_sines = self._expr.replace(sympy.tan, lambda angle: sympy.sin(angle) / sympy.cos(angle))
        parts = (part for side in in_sines.as_numer_denom() for part in sympy.Mul.make_args(sympy.factor(side)))
        bases = {part.base if part.is_Pow and part.exp.is_Integer else part for part in parts if part.free_symbols}
        return [Enclosure(base, self._unknown) for base in bases]

    def _keeps_sign_beside(self, point: Expr, box: Box) -> bool:
        """Return whether the function's expansion at the point shows one sign in the box on each side of it."""
        distance = sympy.Dummy(positive=True)
        for side, end in zip((-1, 1), box, strict=True):
            reach = constant_ball(side * (rational(end) - point)).real
            if not reach <= 0:
                beside = self._expr.xreplace({self._unknown: point + side * distance})
                if not Asymptotics(beside, distance, at_zero=True).sign((-reach.upper().log()).lower()):
                    return False
        return True

    def _cut(self, box: Box) -> fmpq | None:
        start, end = box
        if start * end == 0 and end - start < fmpq(1, 256) and not self._function(acb(0)).is_finite():
            return (start + end) * (end - start) if end - start > _NEAREST else None
        scale = min(abs(start), abs(end)) if start * end > 0 and not self._function(acb(0)).is_finite() else 0
        return (
            _middle(start, end)
            if (end - start) * 2**_FINEST_BITS > (scale or max(1, min(abs(start), abs(end))))
            else None
        )

    def _sign_at(self, place: fmpq) -> int:
        for bits in (ctx.prec, 4 * ctx.prec, _MOST_BITS):
            with ctx.workprec(bits):
                value = self._function.value(acb(place))
            if (sign := _sign(value)) or plain(value).is_zero():
                return sign
        return 0

    def _sign_on(self, box: Box, function: Enclosure) -> int:
        """Return the sign throughout the box, or 0. Where terms cancel, a Taylor polynomial may still show it."""
        ball = _ball(box)
        if (sign := _sign(function.value(ball))) or not function(ball, True).is_finite():
            return sign
        middle, offset = ball.mid(), ball - ball.mid()
        polynomial = function(middle)
        for order in range(1, _MOST_ORDER + 1):
            if polynomial.contains(0) or (derivative := function.derivative) is None:
                break
            function, weight = derivative, offset**order / math.factorial(order)
            if sign := _sign(polynomial + function(ball) * weight):
                return sign
            polynomial += function(middle) * weight
        return 0

    def _bisected(self, low: fmpq, high: fmpq) -> Expr:
        """Narrow a box until its root is known relative to its distance from 0 and from each end of the box."""
        start, end, side, bits = low, high, self._sign_at(low), 4 * current().digits + 100
        if low < 0 < high and self._simple_root(low, high) == 0:
            return sympy.S.Zero
        while (end - start) * 2**bits > min(abs(start), abs(end), start - low, high - end):
            is_beside_end = (start == low or end == high) and (end - start) * 2**_CLOSEST_BITS < min(
                abs(start), abs(end)
            )
            if is_beside_end or end - start < _NEAREST:
                raise Unsolvable("A boundary in this problem is too close to 0, or to an end of a range, to be found.")
            middle = start + (end - start) / 2 if end - start < min(abs(start), abs(end)) else _middle(start, end)
            if not (sign := self._sign_at(middle)):
                break
            start, end = (middle, end) if sign == side else (start, middle)
        simple = self._simple_root(start, end)
        return NumericRoot(rational(start), rational(end - start)) if simple is None else simple

    def _simple_root(self, start: fmpq, end: fmpq) -> Expr | None:
        """Return a short fraction, or such a multiple of π, that lies in the box and is exactly a root."""
        points = _simple_points(start, end)
        return next((point for point in points if self._expr.xreplace({self._unknown: point}) == 0), None)


def _simple_points(start: fmpq, end: fmpq) -> Iterator[Expr]:
    """Yield a short fraction, and such a multiple of π, if one lies in a narrow box."""
    if start * end <= 0:
        yield sympy.S.Zero
        return
    for unit in (sympy.S.One, sympy.pi):
        guess = rational((start / constant_ball(unit).real).mid().fmpq()).limit_denominator(1000) * unit
        if constant_ball(guess).overlaps(_ball((start, end))):
            yield guess
