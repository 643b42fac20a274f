"""The loop that integrals and sums share: a total of parts, of which the least certain is refined first."""

import heapq
import itertools
import math
from collections.abc import Callable, Iterable
from typing import NamedTuple

from flint import acb, arb, ctx

from lmscli.calculus.atoms import Unsettled
from lmscli.errors import NoAnswer, NotFound

_MOST_BITS = 4096
_SLACK = 64  # parts are left alone once their error is this far below the tolerance


class Numeric(NamedTuple):
    """A computed value. Unless it `is_estimated`, the ball is proved to hold the true one.

    It `is_limited` if asking for more digits would not give them.
    """

    ball: arb
    is_estimated: bool = False
    is_limited: bool = False


class Segment:
    """A share of an integral or sum, with a ball that holds it. The ball is not finite while no bound is known."""

    value: arb
    depth = 0
    is_estimated = False

    def refined(self, tolerance: arb) -> "list[Segment]":
        """Return parts that add up to the same, if possible each within `tolerance`; none if nothing can be gained."""
        return []


class Known(Segment):
    """A part that is as certain as it can be made."""

    def __init__(self, value: arb, is_estimated: bool = False) -> None:
        self.value, self.is_estimated = value, is_estimated


def unsettled() -> NoAnswer:
    """Return the error for an integral or sum whose numeric value does not converge."""
    return Unsettled("No closed form was found, and numerically it does not settle: it may be infinite, or not exist.")


def real_part(value: acb) -> arb:
    """Return the ball's real part, which is NaN if the ball is not finite. Raise NotFound if it is not real."""
    if not value.is_finite():
        return arb.nan()
    if not value.imag.contains(0):
        raise NotFound("No closed form was found, and it is not real everywhere.")
    return value.real


def sharpened(compute: Callable[[], acb], bits: int, tolerance: arb) -> tuple[acb, int]:
    """Compute a value to `bits` or within `tolerance`, raising the precision where terms cancel. Return that too."""
    precision, earlier = ctx.prec, arb.pos_inf()
    while True:
        with ctx.workprec(precision):
            value = compute()
        if precision > _MOST_BITS:
            return value, precision if value.is_finite() and not value.contains(0) else ctx.prec
        if value.is_finite():
            if value.rel_accuracy_bits() >= bits or value.rad() <= tolerance or not value.rad() < earlier / 16:
                return value, precision
            earlier = value.rad()
        precision *= 2


def added_up(parts: Iterable[Segment], bits: int, can_go_on: Callable[[], bool]) -> Numeric:
    """Return the total of the parts, refined until it is known to `bits` relative to that of their absolute values.

    If the work runs out first the ball is wider. Raise Unsettled if it is then of no use.
    """
    heap: list[tuple[float, int, int, Segment]] = []
    finished: list[Segment] = []
    order, size, relative = itertools.count(), arb(0), arb(2) ** -bits / _SLACK

    def add(new: Iterable[Segment]) -> arb:
        least = arb(0)
        for part in new:
            is_bounded = part.value.is_finite()
            error = float(part.value.rad().log()) if is_bounded and not part.value.is_exact() else -math.inf
            # Of unbounded parts the narrowest is first, so that a pole is reached at once.
            heapq.heappush(heap, (-error if is_bounded else -math.inf, -part.depth, next(order), part))
            least += part.value.abs_lower() if is_bounded else 0
        return least

    present = size = add(parts)
    while heap and not (heap[0][3].value.is_finite() and heap[0][3].value.rad() <= relative * size) and can_go_on():
        part = heapq.heappop(heap)[3]
        if better := part.refined((relative * size / 4).lower()):
            present += add(better) - (part.value.abs_lower() if part.value.is_finite() else 0)
            size = size.max(present.lower())
        elif part.value.is_finite():
            finished.append(part)
            size = size.max((part.value.rad() / relative / _SLACK).lower())  # there is no use in doing better elsewhere
        else:
            raise unsettled()
    finished += [entry[3] for entry in heap]
    total = sum((part.value for part in finished), arb(0))
    if not (total.is_finite() and total.rad() <= present.upper() / 10**4):
        raise unsettled()
    is_limited = not total.rad() <= _SLACK**2 * relative * present.upper() * len(finished)
    return Numeric(total, any(part.is_estimated for part in finished), is_limited)
