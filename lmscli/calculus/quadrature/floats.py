"""The functions that nested integrals can hold, on NumPy arrays and by SymPy's names."""

from collections.abc import Callable
from functools import reduce

import numpy as np

from lmscli.algebra.function_table import BY_SYMPY_NAME

# Only for these does `intervals.py` know bounds over a box.
_WITH_BOUNDS = (
    "exp log sin cos tan sinh cosh tanh asin acos atan asinh acosh atanh Abs sign floor ceiling "
    "erf erfc erfi gamma beta factorial binomial Ei expint polygamma uppergamma"
)


def _indicator(test: Callable[[np.ndarray, float], np.ndarray]) -> Callable[[np.ndarray], np.ndarray]:
    return lambda x: np.where(np.isnan(x), np.nan, test(x, 0))


def _choose(indicator: np.ndarray, value: np.ndarray, other: np.ndarray) -> np.ndarray:
    return np.where(indicator == 1, value, other)


FUNCTIONS: dict[str, Callable[..., np.ndarray]] = {
    **{name: form for name in _WITH_BOUNDS.split() if (form := BY_SYMPY_NAME[name].floats)},
    "Pow": np.power,
    "Largest": lambda *values: reduce(np.maximum, values),
    "IsPositive": _indicator(np.greater),
    "IsNonnegative": _indicator(np.greater_equal),
    "InRange": _indicator(np.greater_equal),
    "IsZero": _indicator(np.equal),
    "Choose": _choose,
    "Ridge": lambda z: np.exp(-z * z),
    "Clamped": np.maximum,
}
