"""Quantiles of beta and gamma laws whose parameters are large, as they are after many samples.

There Arb's incomplete functions are very slow, so the distribution function is summed as a series of positive terms.
"""

from collections.abc import Callable
from itertools import count

from flint import acb, arb, ctx

from lmscli.algebra.scalar import Scalar
from lmscli.algebra.scope import current
from lmscli.algebra.symbolic import ball_of
from lmscli.calculus.atoms import Expr
from lmscli.probability.model.families import Beta, Family, Gamma

_MOST_STEPS = 60


def family_quantile(family: Family, level: Expr) -> Scalar | None:
    """Return an enclosure of a quantile of a beta or gamma law with numbers, or None if none is proved."""
    if not isinstance(family, Beta | Gamma) or any(own.free_symbols for own in family.parameters()):
        return None
    if isinstance(family, Beta) and family.a > family.b:  # the series is quick only below ½
        mirrored = family_quantile(Beta(family.b, family.a), 1 - level)
        return mirrored and 1 - mirrored
    bits = 4 * current().digits + 32
    with ctx.workprec(2 * bits + 64):
        a, b, wanted = (ball_of(own).real for own in (*family.parameters(), level))
        if isinstance(family, Gamma):
            found = _crossing(lambda x: _gamma_below(a, x), a, 4 * a + 200, wanted, bits)
            return None if found is None else Scalar(acb(found / b))
        found = _crossing(lambda x: _beta_below(a, b, x), a / (a + b), arb(7) / 8, wanted, bits)
        return None if found is None else Scalar(acb(found))


def _gamma_below(a: arb, x: arb) -> tuple[arb, arb]:
    """Return the distribution function and the density at x, for a rate of 1."""
    density = ((a - 1) * x.log() - x - a.lgamma()).exp()
    return density * x / a * _series(lambda k: x / (a + 1 + k), arb(0)), density


def _beta_below(a: arb, b: arb, x: arb) -> tuple[arb, arb]:
    density = ((a - 1) * x.log() + (b - 1) * (1 - x).log() + (a + b).lgamma() - a.lgamma() - b.lgamma()).exp()
    return density * x * (1 - x) / a * _series(lambda k: x * (a + b + k) / (a + 1 + k), x), density


def _series(ratio: Callable[[int], arb], limit: arb) -> arb:
    """Return the sum of terms that start at 1, and whose ratios tend steadily to a limit below 1."""
    total, term, small = arb(0), arb(1), arb(2) ** -ctx.prec
    for k in count():
        total, own = total + term, ratio(k)
        term, most = term * own, own.max(limit)
        if most < 1 and term < small * total:
            break
    return total + arb(0).union(term / (1 - most))


def _crossing(below: Callable[[arb], tuple[arb, arb]], mean: arb, top: arb, level: arb, bits: int) -> arb | None:
    """Return the point at which a distribution function reaches a level, by Newton's method, up to `top`."""
    x = mean.mid()
    for _ in range(_MOST_STEPS):
        value, density = below(x)
        step = ((value - level) / density).mid()
        if abs(step) * 2 ** (bits + 8) < x:
            low, high = ((x * (1 + side * arb(2) ** -bits)).mid() for side in (-1, 1))
            return low.union(high) if below(low)[0] < level < below(high)[0] else None
        x = (x - step).max(x / 2).min(x * 3 / 2).min(top).mid()
    return None
