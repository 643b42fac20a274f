"""The float forms in the table of functions that NumPy and SciPy lack, or give for only some arguments.

Each works on arrays, and is right to about 13 digits, or is NaN or infinite. SciPy is slow to load, so it is imported
only by the functions that use it.
"""

import math

import numpy as np
from flint import acb, ctx

_FRACTION_DEPTH = 120  # enough at x = 1, where the continued fraction is slowest
_SERIES_TERMS = 22
_LARGEST_ORDER = 170  # beyond it, SciPy's gamma function overflows


def log(x: np.ndarray, base: np.ndarray | None = None) -> np.ndarray:
    """Return the logarithm of x, which is natural unless a base is given."""
    return np.log(x) if base is None else np.log(x) / np.log(base)


def sinc(x: np.ndarray) -> np.ndarray:
    """Return sin(x)/x, which is 1 at 0. NumPy's `sinc` is the normalised one."""
    divisor = np.where(x == 0, 1.0, x)
    return np.where(x == 0, 1.0, np.sin(divisor) / divisor)


def spherical_ratio(order: float, x: np.ndarray) -> np.ndarray:
    """Return jₙ(x)/xⁿ for one small integer n ≥ 0: by its series near 0, where the recurrence from sinc cancels."""
    n, is_near = int(order), np.abs(x) < 2
    near, far = np.where(is_near, x, 0.0), np.where(is_near, 2.0, x)
    series = np.ones_like(near)
    for k in range(_SERIES_TERMS // 2, 0, -1):
        series = 1 - series * near**2 / (2 * k * (2 * n + 2 * k + 1))
    lower, ratio = np.cos(far), np.sin(far) / far
    for k in range(n):
        lower, ratio = ratio, ((2 * k + 1) * ratio - lower) / far**2
    return np.where(is_near, series / math.prod(range(1, 2 * n + 2, 2)), ratio)


def factorial(x: np.ndarray) -> np.ndarray:
    """Return Γ(x + 1)."""
    from scipy import special

    return special.gamma(x + 1)


def sine_integral(x: np.ndarray) -> np.ndarray:
    """Return Si(x)."""
    from scipy import special

    return special.sici(x)[0]


def cosine_integral(x: np.ndarray) -> np.ndarray:
    """Return Ci(x), which is NaN for x < 0. SciPy would drop the imaginary part there."""
    from scipy import special

    return np.where(x < 0, np.nan, special.sici(x)[1])


def expint(order: np.ndarray, x: np.ndarray) -> np.ndarray:
    """Return Eₙ(x) for any real n and x ≥ 0. SciPy's `expn` would cut n to an integer."""
    order, x = np.broadcast_arrays(np.asarray(order, float), np.asarray(x, float))
    found = np.where((x == 0) & (order > 1), 1 / np.where(order > 1, order - 1, 1), np.nan)
    is_far = x > np.maximum(1, 2 - 2 * order)
    for chosen, method in (
        (is_far, _by_continued_fraction),
        (~is_far & (x > 0) & (order >= 0), _by_series),
        (~is_far & (x > 0) & (order < 0), lambda n, z: z ** (n - 1) * upper_gamma(1 - n, z)),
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
    from scipy import special

    total, logarithm = x ** (order - 1) * _by_continued_fraction(order, np.ones_like(x)), np.log(x)
    for k in range(_SERIES_TERMS):
        term = x ** np.minimum(k, order - 1) * -logarithm * special.exprel(np.abs(k + 1 - order) * logarithm)
        total += (-1) ** k * term / math.factorial(k)
    return total


def upper_gamma(order: np.ndarray, x: np.ndarray) -> np.ndarray:
    """Return Γ(a, x) for any real a and x ≥ 0. SciPy's `gammaincc` needs a > 0, and underflows before Γ(a, x) does."""
    from scipy import special

    order, x = np.broadcast_arrays(np.asarray(order, float), np.asarray(x, float))
    share = special.gammaincc(order, x)
    found = np.array(share * special.gamma(order))
    if (other := (order <= 0) & (x > 0)).any():
        found[other] = x[other] ** order[other] * expint(1 - order[other], x[other])
    if (other := order > _LARGEST_ORDER).any():
        found[other] = np.exp(np.log(share[other]) + special.gammaln(order[other]))
    return np.where((order > 1) & (share < 1e-300) & (order * np.log(x) - x > -700), np.nan, found)


def lower_gamma(order: np.ndarray, x: np.ndarray) -> np.ndarray:
    """Return the lower incomplete gamma function of any real order. SciPy's `gammainc` needs a positive one."""
    from scipy import special

    found = special.gammainc(order, x) * special.gamma(order)
    return _completed_by_flint(found, (order > 0) & (order < _LARGEST_ORDER), "gamma_lower", order, x)


def polygamma(order: np.ndarray, x: np.ndarray) -> np.ndarray:
    """Return ψ⁽ⁿ⁾(x) for any real n. It is NaN below −1000, for SciPy's time grows with the distance below zero."""
    from scipy import special

    x = np.where(x < -1e3, np.nan, x)
    is_covered = (order == np.floor(order)) & (order >= 0) & (order < _LARGEST_ORDER)
    return _completed_by_flint(special.polygamma(order, x), is_covered, "polygamma", order, x)


def _completed_by_flint(
    found: np.ndarray, is_covered: np.ndarray, method: str, order: np.ndarray, x: np.ndarray
) -> np.ndarray:
    """Replace SciPy's values at the orders that it does not cover by those of FLINT's method, one at a time."""
    if np.all(is_covered):
        return found

    def at(own_order: float, place: float) -> float:
        value = getattr(acb(place), method)(acb(own_order))
        return float(value.real) if value.imag.is_zero() and value.rel_accuracy_bits() > 44 else math.nan

    found, is_covered, order, x = map(np.array, np.broadcast_arrays(found, is_covered, order, x))
    with ctx.workprec(128):
        found[~is_covered] = list(map(at, order[~is_covered].tolist(), x[~is_covered].tolist()))
    return found


def binomial(n: np.ndarray, k: np.ndarray) -> np.ndarray:
    """Return C(n, k). SciPy's has no value at a negative integer n, where it is (−1)ᵏ·C(k − n − 1, k) for k ≥ 0."""
    from scipy import special

    is_reflected = (n < 0) & (n == np.floor(n)) & (k >= 0) & (k == np.floor(k))
    return special.binom(np.where(is_reflected, k - n - 1, n), k) * np.where(is_reflected & (k % 2 == 1), -1, 1)
