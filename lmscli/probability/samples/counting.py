"""The highest point of a log-likelihood in one integer unknown, from the ratio of neighbouring likelihoods."""

import sympy

from lmscli.algebra.scope import current
from lmscli.calculus.atoms import ONE, ZERO, Expr
from lmscli.calculus.expansion import expand_in
from lmscli.calculus.regions.constraints import NEVER, Region, is_linear, joined, nonnegative, span, substituted
from lmscli.errors import DoesNotExist, NotFound
from lmscli.probability.samples.maximising import Move

_MOST_DEGREE = 400


def integer_maximum(height: Expr, own: Expr, region: Region) -> Move:
    """Return the move to the integer of greatest height, with a caution if its neighbour is as high.

    The ratio L(k + 1)/L(k) must be a rational function with numbers, and pass 1 at most once. Raises NotFound if it is
    not so, and DoesNotExist if the likelihood rises for ever.
    """
    chosen_from = (nonnegative(part.args[0] - part.args[1]) for part in height.atoms(sympy.binomial))
    low, high = span(joined(filter(is_linear, region), chosen_from), own)
    ratio = _ratio(height, own)
    if low.is_infinite or not low.is_number or not high.is_number or ratio.free_symbols - {own}:
        raise _not_found()
    low, high = sympy.ceiling(low), sympy.floor(high)
    top, bottom = (part.as_poly(own, domain="QQ") for part in ratio.as_numer_denom())
    if top is None or bottom is None or max(top.degree(), bottom.degree()) > _MOST_DEGREE or top == bottom:
        raise _not_found()
    gain, last = (top - bottom) * bottom, None if high.is_infinite else high
    places = {low, *([] if last is None else [last])}
    for (start, end), _ in gain.sqf_part().intervals(inf=low, sup=last, eps=ONE / 4):
        places |= {sympy.Integer(k) for k in range(sympy.floor(start), sympy.ceiling(end) + 2) if low <= k <= high}
    # The gain keeps its sign between these places, so its signs at them are all the signs that it has.
    rises = [place != last and bool(gain.eval(place) > 0) for place in sorted(places)]
    if all(rises):
        raise DoesNotExist(f"The likelihood rises for ever with {own.name}, so it has no highest point.")
    best = sorted(places)[rises.index(False)]
    has_pole = any(bottom.eval(place) == 0 for place in places - {last})
    if has_pole or any(rises[rises.index(False) :]) or NEVER in substituted(region, {own: best}):
        raise _not_found()
    if best != last and gain.eval(best) == 0:
        current().caution(f"The likelihood is as high at {own.name} = {best + 1}, so the estimate is not unique.")
    return Move("ratio", {own: best}, [ratio], ZERO, ())


def _ratio(height: Expr, own: Expr) -> Expr:
    """Return exp(height(k + 1) − height(k)), with each ratio of factorials or binomials cancelled."""
    found = ONE
    for term, factor in expand_in(height, {own}).items():
        if isinstance(term, sympy.log):
            inner = term.args[0].rewrite(sympy.gamma)
            found *= sympy.gammasimp(inner.xreplace({own: own + 1}) / inner) ** factor
        else:
            found *= sympy.exp(sympy.expand(factor * (term.xreplace({own: own + 1}) - term)))
    return sympy.factor(found)


def _not_found() -> NotFound:
    message = "The highest point for this integer unknown was not found."
    return NotFound(message, "Give every other symbol a rational value with --set.")
