"""The two arithmetics that a program runs in: columns of floats, and columns of balls. Both give NaN for no value."""

from collections.abc import Callable
from typing import Any

import numpy as np
from flint import acb, arb

from lmscli.algebra import balls
from lmscli.algebra.scope import current
from lmscli.commands.nls.solver.program import Arithmetic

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
# SciPy's regularised gamma functions need a positive order, and its gamma overflows. FLINT takes the other orders.
_SCIPY_ORDERS: dict[str, Callable[[Any], Any]] = {
    "polygamma": lambda order: (order == np.floor(order)) & (order >= 0) & (order < 170),
    "lowergamma": lambda order: (order > 0) & (order < 170),
    "uppergamma": lambda order: (order > 0) & (order < 170),
}
_SHARED = {"+": np.add, "*": np.multiply, "neg": np.negative}


def _from_scipy(name: str) -> Callable[..., Any]:
    def function(*arguments: Any) -> Any:
        from scipy import special

        values = _SPECIAL[name](special, *arguments)
        if name in _SCIPY_ORDERS and not np.all(is_safe := _SCIPY_ORDERS[name](arguments[0])):
            by_flint = np.vectorize(lambda *point: float(_from_complex(name)(*map(arb, point))), otypes=[float])
            values, is_safe, *arguments = map(np.array, np.broadcast_arrays(values, is_safe, *arguments))  # type: ignore[assignment]
            values[~is_safe] = by_flint(*(argument[~is_safe] for argument in arguments))
        return values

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


def _recorded(name: str, function: Callable[..., Any]) -> Callable[..., Any]:
    """Wrap a function on columns of balls so that it records their magnitudes, if the scope keeps them."""

    def recording(*arguments: Any) -> Any:
        values = function(*arguments)
        if magnitudes := current().magnitudes:
            magnitudes.add_call(name, map(arb, np.ravel(arguments[-1])), np.ravel(values))
        return values

    return recording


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
BALLS = {**BALLS, **{name: _recorded(name, BALLS[name]) for name in (*_ELEMENTARY, *_SPECIAL, "^")}}
