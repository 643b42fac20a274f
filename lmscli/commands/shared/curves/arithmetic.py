"""The two arithmetics that a program runs in: columns of floats, and columns of balls. Both give NaN for no value."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from flint import arb

from lmscli.algebra.function_table import FUNCTIONS
from lmscli.algebra.scope import current
from lmscli.commands.shared.curves.program import Arithmetic

Balls: TypeAlias = np.ndarray | arb  # a column of balls, or one that stands for every row

NAN = arb("nan")
# A program rewrites each other function in terms of these.
_DIFFERENTIABLE = [entry for entry in FUNCTIONS.values() if entry.derivatives]
_SHARED = {"+": np.add, "*": np.multiply, "neg": np.negative}


def _relative_exp(exponent: np.ndarray) -> np.ndarray:
    """Return exp divided by its largest value in the rows, for where a parameter scales it and it might overflow."""
    return np.exp(exponent - np.max(np.atleast_1d(exponent), axis=-1, keepdims=True))


def _root(square: np.ndarray) -> np.ndarray:
    """Return the square root, or NaN after an overflow: to divide by an infinite root would give a false 0."""
    return np.where(np.isinf(square), np.nan, np.sqrt(square))


FLOATS: Arithmetic = {
    **_SHARED,
    **{entry.name: entry.floats for entry in _DIFFERENTIABLE if entry.floats},
    "constant": lambda value: np.float64(float(value)),
    "inv": np.reciprocal,
    "sqrt": _root,
    "^": np.power,
    "chain": lambda outer, inner: np.where(inner == 0, 0.0, outer * inner),
    "less": lambda left, right: np.maximum(np.sign(right - left), 0.0),
    "select": lambda condition, yes, no: np.where(condition == 1, yes, np.where(condition == 0, no, np.nan)),
    "relative_exp": _relative_exp,
}


def _each(function: Callable[..., arb], arguments: int = 1) -> Callable[..., Balls]:
    return np.frompyfunc(function, arguments, 1)


def _recorded(name: str, function: Callable[..., Balls]) -> Callable[..., Balls]:
    """Wrap a function on columns of balls so that it records their magnitudes, if the scope keeps them."""

    def recording(*arguments: Balls) -> Balls:
        values = function(*arguments)
        if magnitudes := current().magnitudes:
            magnitudes.add_call(name, map(arb, np.ravel(arguments[-1])), np.ravel(values))
        return values

    return recording


BALLS: Arithmetic = {
    **_SHARED,
    **{
        entry.name: _recorded(entry.name, _each(entry.real_ball or entry.on_reals, len(entry.derivatives)))
        for entry in _DIFFERENTIABLE
    },
    "constant": lambda value: value.ball().real,
    "inv": lambda value: np.divide(arb(1), value),
    "^": _recorded("^", np.power),
    "chain": _each(lambda outer, inner: inner if inner.is_zero() else outer * inner, 2),
    # A ball that lies on both sides of a corner has no one derivative.
    "less": _each(lambda left, right: arb(1) if left < right else arb(0) if left >= right else NAN, 2),
    "select": _each(lambda condition, yes, no: yes if condition == 1 else no if condition == 0 else NAN, 3),
}

# For the branches that hold at a point, given as balls: values that cannot be told apart are equal.
TIES: Arithmetic = {
    **BALLS,
    "less": _each(lambda left, right: arb(int(left < right)) if (left - right).is_finite() else NAN, 2),
}
