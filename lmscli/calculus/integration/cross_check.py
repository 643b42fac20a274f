"""A second opinion on each integral and sum that a rule has put in closed form.

Both sides are worked out by mpmath at one seeded value of the symbols. Its quadrature can step over a peak, so a
difference counts only when ball quadrature, which uses none of the rules either, confirms it.
"""

import random
from collections import Counter
from collections.abc import Mapping
from typing import Literal

from flint import ctx

from lmscli.algebra.scope import current
from lmscli.algebra.symbolic import expression_text
from lmscli.calculus.atoms import Diverges, Expr, NoClosedForm, Pending, pending
from lmscli.calculus.integration.mpmath_values import agrees
from lmscli.calculus.integration.products import Interval
from lmscli.calculus.quadrature.evaluation import ball
from lmscli.calculus.regions.cells import linked
from lmscli.calculus.regions.points import points_in
from lmscli.errors import Disagreement, LimitError, NoAnswer

Verdict = Literal["agrees", "abstains"]
_TRIALS = 12
_CLAIM_BITS = 1024


def tally() -> Counter[Verdict]:
    """Return how many closed forms the second opinion has agreed with in this problem, and abstained on."""
    return Counter(_verdicts().values())


def _verdicts() -> dict[tuple[Expr, ...], Verdict]:
    return current().once("verdicts on closed forms", dict)


def cross_check(integrand: Expr, interval: Interval, claim: Expr) -> None:
    """Raise Disagreement if the claim is not the integral, or for an integer variable the sum, over the stretch.

    Raises NoClosedForm if the claim is a constant whose value cannot be computed.
    """
    key = integrand, *interval[:3], claim
    if key not in _verdicts():
        with current().aside():
            _verdicts()[key] = _verdict(integrand, interval, claim)


def _verdict(integrand: Expr, interval: Interval, claim: Expr) -> Verdict:
    over, low, high, region = interval
    symbols = (integrand.free_symbols | low.free_symbols | high.free_symbols) - {over}
    points = points_in(linked(region, symbols), random.Random(0), _TRIALS, symbols) if symbols else iter([{}])
    if integrand.has(Pending) or (point := next(points, None)) is None:
        return "abstains"
    if agrees(integrand, over, low, high, claim, point):
        return "agrees"
    if (is_right := _is_right(integrand, interval, claim, point)) is None:
        return "abstains"
    if is_right:
        return "agrees"
    what, start, end = map(expression_text, (integrand, low, high))
    what = f"the {'sum' if over.is_integer else 'integral'} of {what} from {start} to {end}"
    raise Disagreement(f"The closed form found for {what} fails its numeric check, so no answer is given.")


def _is_right(integrand: Expr, interval: Interval, claim: Expr, point: Mapping[Expr, Expr]) -> bool | None:
    """Compare the claim with ball quadrature. None if either has no value at the point."""
    over, low, high, _ = interval
    try:
        with ctx.workprec(_CLAIM_BITS):
            claimed = ball(claim.xreplace(point))
        if not claimed.is_finite():
            if not claim.free_symbols:
                raise NoClosedForm  # its terms have poles that cancel, so it is of no use
            return None
        truth = ball(pending(integrand.xreplace(point), over, low.xreplace(point), high.xreplace(point)))
    except Diverges:
        return False
    except (NoAnswer, LimitError, OverflowError):  # SymPy overflows on a root of a very long integer
        return None
    return bool(claimed.overlaps(truth)) if truth.is_finite() else None
