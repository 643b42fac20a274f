"""The functions of a model on complex balls, as rigorous quadrature needs them.

`acb.integral` bounds its error by the integrand's size on an ellipse, which is valid only where the integrand is
analytic. So each function in `ANALYTIC` is the continuation of the real function, and is NaN on a ball that touches a
branch cut, a kink or a jump. Those in `ANYWHERE` only enclose the values on a real ball.

A wide ball loses its lower bound: exp([100, 200]) holds zero, so 1/(1 + exp(x)) would be NaN there. Such values are
kept as a `LogScaled`, whose exponent is a ball.
"""

import operator
from collections.abc import Callable
from functools import reduce
from typing import NamedTuple, TypeAlias

from flint import acb, arb

from lmscli.algebra.function_table import BY_SYMPY_NAME
from lmscli.calculus.quadrature.compiling import FUNCTIONS

NAN = acb(arb.nan(), arb.nan())
_ZERO, _ONE = acb(0), acb(1)
_DISC = acb(arb(0, 1), arb(0, 1))
_WIDE = arb(0.25)
_NARROW_BITS = 20


class LogScaled(NamedTuple):
    """The value factor·exp(exponent)."""

    factor: acb
    exponent: acb


Value: TypeAlias = acb | LogScaled


def plain(value: Value) -> acb:
    """Return the value as an ordinary ball."""
    return value.factor * value.exponent.exp() if isinstance(value, LogScaled) else value


def _parts(value: Value) -> LogScaled:
    return value if isinstance(value, LogScaled) else LogScaled(value, _ZERO)


def product(*values: Value) -> Value:
    """Return the product of the values. Their exponents are added, so that huge and tiny factors can cancel."""
    if LogScaled not in map(type, values):
        return reduce(operator.mul, values)
    factors, exponents = zip(*map(_parts, values), strict=True)
    return LogScaled(reduce(operator.mul, factors), sum(exponents))


def total(*values: Value) -> Value:
    """Add the values. If one of them dominates, its exponent is kept apart, so that the sum stays clear of zero."""
    if LogScaled not in map(type, values):
        return reduce(operator.add, values)
    terms = [term for term in map(_parts, values) if not term.factor.is_zero()]
    if len(terms) > 1:
        terms.sort(key=lambda term: (term.exponent.real + term.factor.abs_upper().log()).mid())
        *rest, (factor, exponent) = terms
        factor = sum((term.factor * (term.exponent - exponent).exp() for term in rest), factor)
        if not factor.contains(0):
            return factor if exponent.is_zero() else LogScaled(factor, exponent)
        if found := _of_one_sign(terms):
            return found
    return terms[0] if len(terms) == 1 else sum(map(plain, terms), _ZERO)


def _of_one_sign(terms: list[LogScaled]) -> LogScaled | None:
    """Enclose a sum of real terms of one sign between its largest term and that times their number."""
    sign = 1 if terms[0].factor.real > 0 else -1
    logarithms = [(sign * term.factor).log() + term.exponent for term in terms]
    if not all(each.is_finite() and each.imag.is_zero() for each in logarithms):
        return None
    least, most = max(each.real.lower() for each in logarithms), max(each.real.upper() for each in logarithms)
    return LogScaled(acb(sign), acb(least.union(most + arb(len(terms)).log())))


def exp(value: Value) -> Value:
    """Return the exponential, with its exponent kept apart if that is a wide ball."""
    exponent = plain(value)
    return LogScaled(_ONE, exponent) if exponent.real.rad() > _WIDE else exponent.exp()


def integer_power(base: Value, power: int) -> Value:
    """Return a power, by way of the logarithm where repeated multiplication would widen the ball too much."""
    if isinstance(base, LogScaled):
        return LogScaled(plain(integer_power(base.factor, power)), base.exponent * power)
    if power != -1 and base.rad() * abs(power) > _WIDE * base.abs_lower() and not base.real.contains(0):
        sign = 1 if base.real > 0 else -1
        return LogScaled(acb(sign ** (power % 2)), (sign * base).log() * power)
    return base**power if power > 0 else (1 / base) ** -power


def _log(value: Value, analytic: bool) -> acb:
    if isinstance(value, LogScaled):
        found = value.factor.log(analytic=True) + value.exponent
        if abs(found.imag) < arb.pi():
            return found
    return plain(value).log(analytic=analytic)


def _power(base: Value, exponent: Value, analytic: bool) -> Value:
    exponent = plain(exponent)
    if (logarithm := _log(base, True)).is_finite():
        return exp(logarithm * exponent)
    if analytic:
        return NAN
    base = plain(base)
    if base.contains(0) and base.imag.is_zero() and exponent.imag.is_zero() and exponent.real > 0:
        return _DISC * (base.abs_upper() ** exponent.real).abs_upper() if not base.is_zero() else base
    return base**exponent


def _is_narrow(z: acb) -> bool:
    return z.rel_one_accuracy_bits() > _NARROW_BITS


def _hyperbolic(sign: int) -> Callable[[acb], Value]:
    def function(z: acb) -> Value:
        if z.real.rad() > _WIDE and not z.real.contains(0):
            side = 1 if z.real > 0 else -1
            return LogScaled((1 + sign * (-2 * side * z).exp()) * (1 if sign > 0 else side) / 2, side * z)
        return z.cosh() if sign > 0 else z.sinh()

    return function


def _erfc(z: acb) -> Value:
    """On the right half-plane |erfc z| ≤ |exp(−z²)|, and within 45° of the axis its asymptotic series is bounded."""
    if _is_narrow(z):
        return z.erfc()
    if z.real < -2:
        return 2 - plain(_erfc(-z))
    exponent = -plain(integer_power(z, 2))
    if z.real > 2 and z.real > abs(z.imag):
        error = (_ONE * arb(0, 1) if z.imag.is_zero() else _DISC) / (2 * z.abs_lower() ** 2)
        return LogScaled((1 + error) / arb.pi().sqrt(), exponent - z.log())
    return _tighter(z.erfc(), 1 + _DISC * (1 + exponent.real.exp().abs_upper()))


def _tighter(first: acb, second: acb) -> acb:
    return first if first.is_finite() and not second.rad() < first.rad() else second


def _expint(order: acb, z: acb) -> acb:
    """Arb's enclosure is poor on a wide ball, where the defining integral bounds it by its value at one corner."""
    if (_is_narrow(z) and _is_narrow(order)) or not z.real > 0:
        return z.expint(order)
    bound = _DISC * acb(z.real.lower()).expint(acb(order.real.lower())).abs_upper()
    return _tighter(z.expint(order), bound) if z.rad() < 1 else bound


def _upper_gamma(order: acb, z: acb) -> acb:
    if (_is_narrow(z) and _is_narrow(order)) or not z.real > 0:
        return z.gamma_upper(order)
    return z**order * _expint(1 - order, z)


def _bessel_k(order: acb, z: acb) -> acb:
    if (_is_narrow(z) and _is_narrow(order)) or not z.real > 0:
        return z.bessel_k(order)
    bound = _DISC * acb(z.real.lower()).bessel_k(acb(order.real.abs_upper())).abs_upper()
    return _tighter(z.bessel_k(order), bound) if z.rad() < 1 else bound


def _bessel(name: str) -> Callable[[acb, acb], Value]:
    """For ν ≥ 0, |Jᵥ(z)| ≤ |z/2|ᵛ·exp|Im z|/Γ(ν + 1), and Iᵥ likewise with Re z. Arb can hang on a very wide ball."""

    def function(order: acb, z: acb) -> Value:
        if z.rad() < 1:
            return FUNCTIONS[name](order, z)
        if not (order.imag.is_zero() and order.real >= 0):
            return NAN
        size = (z.abs_upper() / 2) ** order.real * (order.real + 1).rgamma()
        return LogScaled(_DISC * size.abs_upper(), acb((z.imag if name == "besselj" else z.real).abs_upper()))

    return function


def _zeta(z: acb) -> acb:
    """For Re z ≥ 2, |ζ(z) − 1| ≤ 3·2^(−Re z). Arb can hang on a very wide ball."""
    if z.rad() < 1:
        return z.zeta()
    return 1 + _DISC * (3 * arb(2) ** -z.real.lower()).abs_upper() if z.real >= 2 else NAN


def _gamma(z: acb) -> Value:
    return exp(z.lgamma()) if z.real > 0 and not _is_narrow(z) else z.gamma()


def _reciprocal_gamma(z: acb) -> Value:
    return exp(-z.lgamma()) if z.real > 0 and not _is_narrow(z) else z.rgamma()


def _atan2(y: acb, x: acb) -> acb:
    if x.real > 0:
        return ANALYTIC["atan"](y / x)
    if not y.real.contains(0):
        return y.real_sgn(analytic=True) * arb.pi() / 2 - ANALYTIC["atan"](x / y)
    return NAN


def _on_balls(function: Callable[..., Value], domain: Callable[..., bool] | None = None) -> Callable[..., Value]:
    """Make a function NaN outside `domain` and at NaN, for which Arb gives some bounded functions a finite value."""

    def guarded(*values: Value) -> Value:
        arguments = list(map(plain, values))
        is_inside = all(map(acb.is_finite, arguments)) and (domain is None or domain(*arguments))
        return function(*arguments) if is_inside else NAN

    return guarded


def _choose(undecided: Callable[[acb, acb], acb]) -> Callable[[Value, Value, Value], Value]:
    def function(indicator: Value, value: Value, other: Value) -> Value:
        chosen = plain(indicator)
        return value if chosen == 1 else other if chosen == 0 else undecided(plain(value), plain(other))

    return function


def _inside_unit(z: acb) -> bool:
    return abs(z.real) < 1 or not z.imag.contains(0)


def _on_the_right(*arguments: acb) -> bool:
    return arguments[-1].real > 0


def _off_zero(z: acb) -> bool:
    return not z.real.contains(0)


def _is_bessel_analytic(order: acb, z: acb) -> bool:
    return z.real > 0 or (order.imag.is_zero() and order.real.is_integer())


# These have poles at worst, where Arb gives NaN by itself. Some have sharper enclosures on wide balls than Arb's.
_MEROMORPHIC: dict[str, Callable[..., Value]] = {
    **{name: entry.ball for name, entry in BY_SYMPY_NAME.items() if entry.is_meromorphic},
    "zeta": _zeta,
    "sinh": _hyperbolic(-1),
    "cosh": _hyperbolic(1),
    "erfc": _erfc,
    "erf": lambda z: z.erf() if _is_narrow(z) else _tighter(z.erf(), 1 - plain(_erfc(z))),
    "gamma": _gamma,
    "factorial": lambda z: _gamma(z + 1),
    "binomial": lambda n, k: product(_gamma(n + 1), _reciprocal_gamma(k + 1), _reciprocal_gamma(n - k + 1)),
    "beta": lambda a, b: product(_gamma(a), _gamma(b), _reciprocal_gamma(a + b)),
}
_WITH_CUTS: dict[str, tuple[Callable[..., Value], Callable[..., bool]]] = {
    **{name: (FUNCTIONS[name], _inside_unit) for name in ("asin", "acos", "atanh")},
    **{name: (FUNCTIONS[name], lambda z: _inside_unit(z * 1j)) for name in ("atan", "asinh")},
    **{name: (_bessel(name), _is_bessel_analytic) for name in ("besseli", "besselj")},
    **{name: (FUNCTIONS[name], _on_the_right) for name in ("Ci", "lowergamma")},
    **{name: (FUNCTIONS[name], _off_zero) for name in ("IsPositive", "IsNonnegative", "IsZero")},
    "acosh": (acb.acosh, lambda z: z.real > 1),
    "polylog": (FUNCTIONS["polylog"], lambda order, z: z.real < 1 or not z.imag.contains(0)),
    "polygamma": (FUNCTIONS["polygamma"], lambda order, z: z.real > 0 or order.is_exact()),
    "expint": (_expint, _on_the_right),
    "uppergamma": (_upper_gamma, _on_the_right),
    "besselk": (_bessel_k, _on_the_right),
    # Arb's Ei jumps across the negative axis, and is real on it.
    "Ei": (lambda z: -_expint(_ONE, -z) if z.real < 0 else z.ei(), _off_zero),
}
_PIECEWISE: dict[str, Callable[..., Value]] = {
    "Abs": lambda z: z.real_abs(analytic=True),
    "sign": lambda z: z.real_sgn(analytic=True),
    "floor": lambda z: z.real_floor(analytic=True),
    "ceiling": lambda z: z.real_ceil(analytic=True),
    "Mod": lambda a, b: a - b * (a / b).real_floor(analytic=True),
    "atan2": _atan2,
    "Min": lambda *values: reduce(lambda a, b: a.real_min(b, analytic=True), values),
    **dict.fromkeys(["Max", "Largest"], lambda *values: reduce(lambda a, b: a.real_max(b, analytic=True), values)),
}
_ARITHMETIC: dict[str, Callable[..., Value]] = {"Add": total, "Mul": product, "exp": exp}

ANYWHERE: dict[str, Callable[..., Value]] = {
    **{name: _on_balls(function) for name, function in (FUNCTIONS | _MEROMORPHIC).items()},
    **{name: _on_balls(function) for name, (function, _) in _WITH_CUTS.items()},
    **_ARITHMETIC,
    "log": lambda z: _log(z, False),
    "Pow": lambda base, exponent: _power(base, exponent, False),
    "Choose": _choose(acb.union),
}
# A function that is not known to be analytic anywhere is still enclosed on the real line, but slowly.
ANALYTIC: dict[str, Callable[..., Value]] = {
    **dict.fromkeys(ANYWHERE, lambda *values: NAN),
    **{name: _on_balls(function) for name, function in (_MEROMORPHIC | _PIECEWISE).items()},
    **{name: _on_balls(*pair) for name, pair in _WITH_CUTS.items()},
    **_ARITHMETIC,
    "log": lambda z: _log(z, True),
    "Pow": lambda base, exponent: _power(base, exponent, True),
    "Choose": _choose(lambda value, other: NAN),
}
