"""The point at which a rising function reaches a level, enclosed between two points that lie on either side of it.

Only the function's values are used, so it may hold integrals that have no closed form.
"""

import math
from collections.abc import Callable

from flint import acb, arb, ctx, fmpq

from lmscli.algebra.balls import exact_value
from lmscli.algebra.scope import current
from lmscli.algebra.symbolic import rational
from lmscli.calculus.atoms import ZERO, EstimatedRoot, Expr, NumericRoot, Pending
from lmscli.calculus.quadrature.evaluation import ball, computed, in_balls
from lmscli.errors import NotFound

_SPARE_BITS, _SPARE_BITS_OF_INTEGRALS, _MOST_BITS = 60, 8, 2**15
_MOST_STEPS, _MOST_WIDENINGS = 2_000, 12
_LARGEST_DENOMINATOR = 10_000
_NOT_FOUND = "The point with this probability below it could not be enclosed."


def level_crossing(rising: Expr, unknown: Expr, level: Expr, low: Expr, high: Expr) -> Expr:
    """Return the point between `low` and `high` at which a strictly rising function equals `level`.

    The function must be below the level near `low`, and above it near `high`; either end may be infinite. The result
    is a fraction if that is exactly the point, and otherwise a NumericRoot. Raises NotFound if it cannot be enclosed.
    """
    is_integral = rising.has(Pending)
    bits = math.ceil(current().digits * math.log2(10)) + (_SPARE_BITS_OF_INTEGRALS if is_integral else _SPARE_BITS)
    gap = _Gap(rising, unknown, level)
    with ctx.workprec(bits + 64):
        start, end = (None if own.is_infinite else exact_value(ball(own).real.mid()) for own in (low, high))
        near = _approached(gap, *_bracket(gap, start, end), bits)
        guess = rational(near).limit_denominator(_LARGEST_DENOMINATOR)
        is_close = abs(guess - rational(near)) * 2 ** (bits // 2) <= abs(guess)
        if is_close and not is_integral and (rising - level).xreplace({unknown: guess}) == ZERO:
            return guess
        radius = (abs(near) or fmpq(1)) / 2**bits
        for _ in range(_MOST_WIDENINGS):
            if gap(near - radius) < 0 < gap(near + radius):
                kind = EstimatedRoot if gap.is_estimated else NumericRoot
                return kind(rational(near - radius), rational(2 * radius))
            radius *= 16
    raise NotFound(_NOT_FOUND)


class _Gap:
    """The function less the level, at rational points. It `is_estimated` once some value's error bound was."""

    def __init__(self, rising: Expr, unknown: Expr, level: Expr) -> None:
        self.rising, self.unknown, self.level, self.is_estimated = rising, unknown, level, False
        self._compiled = None if rising.has(Pending) else in_balls(rising - level)
        self._bits = 0

    def __call__(self, point: fmpq) -> arb:
        if self._compiled is None:
            found = computed(self.rising.xreplace({self.unknown: rational(point)}))
            self.is_estimated |= found.is_estimated
            return found.ball - ball(self.level).real
        wanted = ctx.prec
        self._bits = max(self._bits, wanted)
        while True:  # the terms of a long polynomial can cancel
            with ctx.workprec(self._bits):
                value = self._compiled({self.unknown: acb(point)}).real
            if value.rel_accuracy_bits() > 16 or value.rad() < fmpq(1, 4**wanted) or self._bits > _MOST_BITS:
                return value
            self._bits *= 2


def _bracket(gap: Callable[[fmpq], arb], start: fmpq | None, end: fmpq | None) -> tuple[fmpq, fmpq]:
    """Return finite ends that hold the crossing. An end that is None is infinite."""
    step = fmpq(1)
    for _ in range(_MOST_STEPS):
        if start is not None and end is not None:
            return start, end
        point = start + step if start is not None else end - step if end is not None else fmpq(0)
        value, step = gap(point), 4 * step
        if not value.is_finite():
            break
        start, end = (point, end) if value < 0 else (start, point) if value > 0 else (point, point)
    raise NotFound(_NOT_FOUND)


def _approached(gap: Callable[[fmpq], arb], start: fmpq, end: fmpq, bits: int) -> fmpq:
    """Return a point near the crossing, by the Illinois method, with a bisection wherever that is slow.

    The function is not evaluated at the first ends, where its formula may have no value.
    """
    ends: dict[int, fmpq] = {-1: start, 1: end}
    values: dict[int, arb] = {}
    widths, last_side = [end - start], 0
    for _ in range(_MOST_STEPS):
        width = ends[1] - ends[-1]
        if width * 2**bits <= min(map(abs, ends.values())) or width == 0:
            return ends[1]
        is_slow = len(widths) > 4 and 2 * width > widths[-4]
        share = arb(0.5) if len(values) < 2 or is_slow else values[-1] / (values[-1] - values[1])
        point = fmpq(0) if ends[-1] < 0 < ends[1] else exact_value((ends[-1] + width * share).mid())
        if not (value := gap(point)).is_finite():
            break
        if value.contains(0) or point in ends.values():
            return point
        side = 1 if value > 0 else -1
        if side == last_side and -side in values:
            values[-side] /= 2
        ends[side], values[side], last_side = point, value.mid(), side
        widths.append(ends[1] - ends[-1])
    raise NotFound(_NOT_FOUND)
