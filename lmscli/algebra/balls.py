"""Ball arithmetic: the functions of the grammar on intervals that are certain to hold the true value."""

from collections.abc import Callable, Sequence
from functools import reduce

from flint import acb, arb, fmpq

from lmscli.algebra.scope import current
from lmscli.errors import NoAnswer

LARGEST_EXPONENT = 2**23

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
# The grammar lacks these, but SymPy's rewriting can lead to them. They go by SymPy's names.
FUNCTIONS |= {
    "LambertW": lambda x, branch=0: x.lambertw(int(acb(branch).unique_fmpz())),
    "loggamma": acb.lgamma,
    "Shi": acb.shi,
    "Chi": acb.chi,
    "li": acb.li,
    "sech": acb.sech,
    "csch": acb.csch,
    "coth": acb.coth,
    "sinc": acb.sinc,
    "acot": lambda x: (1 / x).atan(),
    "acoth": lambda x: (1 / x).atanh(),
    "asec": lambda x: (1 / x).acos(),
    "acsc": lambda x: (1 / x).asin(),
    "asech": lambda x: (1 / x).acosh(),
    "acsch": lambda x: (1 / x).asinh(),
    "arg": lambda x: acb(x.arg()),
    "frac": lambda x: x - x.real.floor(),
    "fresnels": acb.fresnel_s,
    "fresnelc": acb.fresnel_c,
    "erfinv": lambda x: acb(x.real.erfinv()),
    "erfcinv": lambda x: acb(x.real.erfcinv()),
    "bessely": lambda order, x: x.bessel_y(order),
    "harmonic": lambda n, order=None: (
        (n + 1).digamma() + arb.const_euler() if order is None else order.zeta() - order.zeta(n + 1)
    ),
    "RisingFactorial": acb.rising,
    "FallingFactorial": lambda x, n: (x - n + 1).rising(n),
    "lerchphi": acb.lerch_phi,
}


def is_zero(ball: acb | arb) -> bool:
    """Return whether the ball stands for zero. See `Scope.is_zero` for one that holds zero and other values too."""
    return ball.contains(0) and (ball.is_zero() or current().is_zero(ball.abs_upper()))


def applied(name: str, arguments: Sequence[acb]) -> acb:
    """Return a function's value, and record its magnitude if the scope keeps them."""
    value = FUNCTIONS[name](*arguments)
    if magnitudes := current().magnitudes:
        magnitudes.add_call(name, arguments, [value])
    return value


def exact_value(point: arb) -> fmpq:
    """Return a ball of radius zero as the rational it is, or raise NoAnswer if that is too long to write out."""
    mantissa, exponent = point.man_exp()
    if abs(exponent) > LARGEST_EXPONENT:  # FLINT would end the process for want of memory
        raise NoAnswer("A value is too large or too small to be written as a fraction.")
    return fmpq(mantissa) * fmpq(2) ** int(exponent)
