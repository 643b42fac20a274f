"""The two arithmetics that a program runs in: columns of floats, and columns of balls. Both give NaN for no value."""

from collections.abc import Callable
from typing import Any

import numpy as np
from flint import acb, arb

from lmscli.algebra import balls
from lmscli.solver.nonlinear.program import Arithmetic

NAN = arb("nan")
_ELEMENTARY = ["exp", "log", "sqrt", "sin", "cos", "tan", "sinh", "cosh", "tanh"]
_ELEMENTARY += ["asin", "acos", "atan", "asinh", "acosh", "atanh"]
_SPECIAL: dict[str, Callable[..., Any]] = {
    "erf": lambda special, x: special.erf(x),
    "erfc": lambda special, x: special.erfc(x),
    "erfi": lambda special, x: special.erfi(x),
    "gamma": lambda special, x: special.gamma(x),
    "Ei": lambda special, x: special.expi(x),
    # SciPy's time grows with the distance below zero.
    "polygamma": lambda special, order, x: special.polygamma(order, np.where(x < -1e3, np.nan, x)),
    "besselj": lambda special, order, x: special.jv(order, x),
    "besseli": lambda special, order, x: special.iv(order, x),
    "besselk": lambda special, order, x: special.kv(order, x),
    "lowergamma": lambda special, order, x: special.gammainc(order, x) * special.gamma(order),
    "uppergamma": lambda special, order, x: special.gammaincc(order, x) * special.gamma(order),
}
_SHARED = {"+": np.add, "*": np.multiply, "neg": np.negative}


def _from_scipy(name: str) -> Callable[..., Any]:
    def function(*arguments: Any) -> Any:
        from scipy import special

        return _SPECIAL[name](special, *arguments)

    return function


def _relative_exp(exponent: Any) -> Any:
    """exp over its largest value in the rows: where a parameter multiplies it, its size is free, and may overflow."""
    return np.exp(exponent - np.max(np.atleast_1d(exponent), axis=-1, keepdims=True))


FLOATS: Arithmetic = {
    **_SHARED,
    **{name: getattr(np, name) for name in (*_ELEMENTARY, "atan2")},
    **{name: _from_scipy(name) for name in _SPECIAL},
    "constant": lambda value: np.float64(float(value)),
    "inv": np.reciprocal,
    "^": np.power,
    "chain": lambda outer, inner: np.where(inner == 0, 0.0, outer * inner),
    "less": lambda left, right: np.heaviside(right - left, 0.0),
    "select": lambda condition, yes, no: np.where(condition == 1, yes, np.where(condition == 0, no, np.nan)),
    "relative_exp": _relative_exp,
}


def _from_complex(name: str) -> Callable[..., arb]:
    def function(*arguments: arb) -> arb:
        value = balls.FUNCTIONS[name](*map(acb, arguments))
        return value.real if value.imag.is_zero() else NAN

    return function


def _each(function: Callable[..., arb], arguments: int = 1) -> Callable[..., Any]:
    return np.frompyfunc(function, arguments, 1)


BALLS: Arithmetic = {
    **_SHARED,
    **{name: _each(getattr(arb, name)) for name in (*_ELEMENTARY, "erf", "erfc", "erfi", "gamma")},
    **{name: _each(_from_complex(name), 2) for name in _SPECIAL if name.startswith(("bessel", "poly", "low", "up"))},
    "Ei": _each(arb.ei),
    "atan2": _each(arb.atan2, 2),
    "constant": lambda value: value.ball().real,
    "inv": lambda value: np.divide(arb(1), value),
    "^": np.power,
    "chain": _each(lambda outer, inner: inner if inner.is_zero() else outer * inner, 2),
    # A ball that lies on both sides of a corner has no one derivative.
    "less": _each(lambda left, right: arb(1) if left < right else arb(0) if left >= right else NAN, 2),
    "select": _each(lambda condition, yes, no: yes if condition == 1 else no if condition == 0 else NAN, 3),
}
