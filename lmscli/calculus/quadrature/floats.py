"""The functions of a model on NumPy arrays. Each is right to about 13 digits, or is NaN or infinite."""

from collections.abc import Callable
from functools import reduce

import numpy as np
from scipy import special

_FRACTION_DEPTH = 120  # enough at x = 1, where the continued fraction is slowest
_SERIES_TERMS = 22


def _expint(order: np.ndarray, x: np.ndarray) -> np.ndarray:
    """Eₙ(x) for any real n and x ≥ 0. SciPy's `expn` would cut n to an integer."""
    order, x = np.broadcast_arrays(np.asarray(order, float), np.asarray(x, float))
    found = np.where((x == 0) & (order > 1), 1 / (order - 1), np.nan)
    is_far = x > np.maximum(1, 2 - 2 * order)
    for chosen, method in (
        (is_far, _by_continued_fraction),
        (~is_far & (x > 0) & (order >= 0), _by_series),
        (~is_far & (x > 0) & (order < 0), lambda n, z: z ** (n - 1) * _upper_gamma(1 - n, z)),
    ):
        if chosen.any():
            found[chosen] = method(order[chosen], x[chosen])
    return found


def _by_continued_fraction(order: np.ndarray, x: np.ndarray) -> np.ndarray:
    rest = np.zeros_like(x)
    for k in range(_FRACTION_DEPTH, 0, -1):
        rest = k * (order + k - 1) / (x + order + 2 * k - rest)
    return np.exp(-x) / (x + order - rest)


def _by_series(order: np.ndarray, x: np.ndarray) -> np.ndarray:
    """Eₙ(x) = xⁿ⁻¹·(Eₙ(1) + ∫ t⁻ⁿ·exp(−t) dt from x to 1), term by term in a form that holds at integer n too."""
    total, logarithm = x ** (order - 1) * _by_continued_fraction(order, np.ones_like(x)), np.log(x)
    for k in range(_SERIES_TERMS):
        term = x ** np.minimum(k, order - 1) * -logarithm * special.exprel(np.abs(k + 1 - order) * logarithm)
        total += (-1) ** k * term / special.factorial(k)
    return total


def _upper_gamma(order: np.ndarray, x: np.ndarray) -> np.ndarray:
    """Γ(a, x) for any real a and x ≥ 0. SciPy's `gammaincc` needs a > 0, and underflows before Γ(a, x) does."""
    order, x = np.broadcast_arrays(np.asarray(order, float), np.asarray(x, float))
    share = special.gammaincc(order, x)
    found = np.array(share * special.gamma(order))
    if (other := (order <= 0) & (x > 0)).any():
        found[other] = x[other] ** order[other] * _expint(1 - order[other], x[other])
    return np.where((order > 1) & (share < 1e-300) & (order * np.log(x) - x > -700), np.nan, found)


def _binomial(n: np.ndarray, k: np.ndarray) -> np.ndarray:
    """SciPy's `binom` has no value at a negative integer n, where C(n, k) = (−1)ᵏ·C(k − n − 1, k) for integer k ≥ 0."""
    is_reflected = (n < 0) & (n == np.floor(n)) & (k >= 0) & (k == np.floor(k))
    return special.binom(np.where(is_reflected, k - n - 1, n), k) * np.where(is_reflected & (k % 2 == 1), -1, 1)


def _polygamma(order: np.ndarray, x: np.ndarray) -> np.ndarray:
    return np.where((order >= 0) & (order == np.floor(order)), special.polygamma(order, x), np.nan)


def _indicator(test: Callable[[np.ndarray, float], np.ndarray]) -> Callable[[np.ndarray], np.ndarray]:
    return lambda x: np.where(np.isnan(x), np.nan, test(x, 0))


def _choose(indicator: np.ndarray, value: np.ndarray, other: np.ndarray) -> np.ndarray:
    return np.where(indicator == 1, value, other)


FUNCTIONS: dict[str, Callable[..., np.ndarray]] = {
    **{
        name: getattr(np, name) for name in ("exp", "log", "sin", "cos", "tan", "sinh", "cosh", "tanh", "sign", "floor")
    },
    **{"a" + name: getattr(np, "arc" + name) for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh")},
    **{name: getattr(special, name) for name in ("erf", "erfc", "erfi", "gamma", "beta")},
    "Pow": np.power,
    "Abs": np.abs,
    "ceiling": np.ceil,
    "Ei": special.expi,
    "expint": _expint,
    "binomial": _binomial,
    "factorial": lambda x: special.gamma(x + 1),
    "polygamma": _polygamma,
    "uppergamma": _upper_gamma,
    "Largest": lambda *values: reduce(np.maximum, values),
    "IsPositive": _indicator(np.greater),
    "IsNonnegative": _indicator(np.greater_equal),
    "IsZero": _indicator(np.equal),
    "Choose": _choose,
    "Ridge": lambda z: np.exp(-z * z),
    "Clamped": np.maximum,
}
