"""Ball arithmetic: the functions of the grammar on intervals that are certain to hold the true value."""

from collections.abc import Callable
from functools import reduce

from flint import acb, arb, fmpq

from lmscli.algebra.scope import current

_SAME_NAME = (
    "sqrt exp sin cos tan cot sec csc asin acos atan sinh cosh tanh asinh acosh atanh erf erfc erfi gamma digamma zeta"
)
FUNCTIONS: dict[str, Callable[..., acb]] = {name: getattr(acb, name) for name in _SAME_NAME.split()} | {
    "log": lambda x, base=None: x.log() if base is None else x.log() / base.log(),
    "abs": lambda x: acb(abs(x)),
    "sign": acb.sgn,
    "floor": lambda x: acb(x.real.floor()),
    "ceil": lambda x: acb(x.real.ceil()),
    "mod": lambda x, y: x - y * (x / y).real.floor(),
    "min": lambda *values: acb(reduce(arb.min, (value.real for value in values))),
    "max": lambda *values: acb(reduce(arb.max, (value.real for value in values))),
    "conj": acb.conjugate,
    "re": lambda x: acb(x.real),
    "im": lambda x: acb(x.imag),
    "factorial": lambda x: (x + 1).gamma(),
    "binomial": lambda n, k: (n + 1).gamma() * (k + 1).rgamma() * (n - k + 1).rgamma(),
    "beta": lambda a, b: a.gamma() * b.gamma() * (a + b).rgamma(),
    "atan2": lambda y, x: acb(arb.atan2(y.real, x.real)),
    "Ei": acb.ei,
    "Si": acb.si,
    "Ci": acb.ci,
    "expint": lambda order, x: x.expint(order),
    "uppergamma": lambda order, x: x.gamma_upper(order),
    "lowergamma": lambda order, x: x.gamma_lower(order),
    "polylog": lambda order, x: x.polylog(order),
    "polygamma": lambda order, x: x.polygamma(order),
    "besseli": lambda order, x: x.bessel_i(order),
    "besselj": lambda order, x: x.bessel_j(order),
    "besselk": lambda order, x: x.bessel_k(order),
}


def is_taken_for_zero(ball: acb | arb) -> bool:
    """A ball cannot prove a zero, so one that holds zero is recorded, to be confirmed at a higher precision."""
    if not ball.contains(0):
        return False
    if not ball.is_zero():
        current().assumed_zeros.append(ball.abs_upper())
    return True


def exact_value(point: arb) -> fmpq:
    """A ball of radius zero as the rational it is."""
    mantissa, exponent = point.man_exp()
    return fmpq(mantissa) * fmpq(2) ** int(exponent)
