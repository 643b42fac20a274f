"""The values of a formula at many points, in floating point. Where it has none, the value is NaN.

Values that differ only by rounding are taken as equal, so that 0.1 + 0.2 <= 0.3 holds.
"""

import math
from collections.abc import Callable
from functools import reduce

import numpy as np
from numpy.typing import NDArray

from lmscli.probability.simulation import precise
from lmscli.probability.simulation.formulas import Abstain
from lmscli.syntax.tree import Call, Name, Node, Number, Operation
from lmscli.syntax.vocabulary import INFINITIES

Floats = NDArray[np.float64]
CONSTANTS = {"pi": math.pi, "e": math.e, "i": math.nan} | dict.fromkeys(INFINITIES, math.inf)
_ROUNDING = 1e-14
_MOST_SLOW_VALUES, _MOST_TERMS = 200, 10**6


def floats(value: object) -> Floats:
    """Return a value as an array of 64-bit floats."""
    return np.asarray(value, dtype=np.float64)


def add(first: Floats, second: Floats) -> Floats:
    """Add, and give exactly zero where only rounding is left."""
    found = first + second
    is_noise = np.abs(found) < _ROUNDING * np.abs(first)
    return np.where(is_noise, 0.0, found) if is_noise.any() else found


def _snapped(values: Floats) -> Floats:
    nearest = np.rint(values)
    return np.where(add(values, -nearest) == 0, nearest, values)


def _pointwise(function: Callable[..., float], most: float = math.inf) -> Callable[..., Floats]:
    """Lift a function of floats to arrays, calling it once for each distinct point, and at `most` that many."""

    def guarded(*point: float) -> float:
        try:
            return float(function(*point))
        except OverflowError:
            return math.inf
        except (ValueError, TypeError, ZeroDivisionError):
            return math.nan

    def lifted(*arguments: Floats) -> Floats:
        columns = np.broadcast_arrays(*arguments)
        key = columns[0] if len(columns) == 1 else sum(np.sin(k + 1) * own for k, own in enumerate(columns))
        _, first, back = np.unique(np.ravel(key), return_index=True, return_inverse=True)
        if len(first) > most:
            raise Abstain("it has a special function that is too slow to simulate")
        found = floats(list(map(guarded, *(own.ravel()[first].tolist() for own in columns))))
        return found[back].reshape(columns[0].shape)

    return lifted


def _quick(function: Callable[[float], float]) -> Callable[[Floats], Floats]:
    return lambda x: np.fromiter(map(function, np.ravel(x).tolist()), float).reshape(np.shape(x))


def _is_pole(x: float) -> bool:
    return x <= 0 and x == math.floor(x)


_gamma = _pointwise(lambda x: math.inf if _is_pole(x) else math.gamma(x))
_log_gamma = _pointwise(lambda x: math.inf if _is_pole(x) else math.lgamma(x) if x > 0 else math.nan)


def _binomial(n: Floats, k: Floats) -> Floats:
    found = np.exp(_log_gamma(n + 1) - _log_gamma(k + 1) - _log_gamma(n - k + 1))
    return np.where((n % 1 == 0) & (k % 1 == 0), np.rint(found), found)


FUNCTIONS: dict[str, Callable[..., Floats]] = {
    **{name: getattr(np, name) for name in ("sqrt", "cbrt", "exp", "log10", "log2", "abs", "sign", "atan2")},
    **{name: getattr(np, name) for name in ("sin", "cos", "tan", "asin", "acos", "atan")},
    **{name: getattr(np, name) for name in ("sinh", "cosh", "tanh", "asinh", "acosh", "atanh")},
    "log": lambda x, base=math.e: np.log(x) / np.log(base),
    "cot": lambda x: 1 / np.tan(x),
    "sec": lambda x: 1 / np.cos(x),
    "csc": lambda x: 1 / np.sin(x),
    "floor": lambda x: np.floor(_snapped(x)),
    "ceil": lambda x: np.ceil(_snapped(x)),
    "mod": lambda x, y: add(x, -y * np.floor(_snapped(x / y))),
    "min": lambda *values: reduce(np.minimum, values),
    "max": lambda *values: reduce(np.maximum, values),
    "re": np.positive,
    "conj": np.positive,
    "im": np.zeros_like,
    "erf": _quick(math.erf),
    "erfc": _quick(math.erfc),
    "gamma": _gamma,
    "factorial": lambda x: _gamma(x + 1),
    "binomial": _binomial,
    "beta": lambda a, b: np.exp(_log_gamma(a) + _log_gamma(b) - _log_gamma(a + b)),
    "clamp": np.clip,
}
# Each comparison from the sign of the left side less the right, in a way that keeps NaN.
RELATIONS: dict[str, Callable[[Floats], Floats]] = {
    ">": lambda sign: np.maximum(sign, 0),
    "<": lambda sign: np.maximum(-sign, 0),
    ">=": lambda sign: np.minimum(1 + sign, 1),
    "<=": lambda sign: np.minimum(1 - sign, 1),
    "=": lambda sign: 1 - np.abs(sign),
    "!=": np.abs,
}


def function(name: str) -> Callable[..., Floats]:
    """Return the array form of a function of the grammar."""
    return FUNCTIONS.get(name) or _pointwise(precise.function(name), _MOST_SLOW_VALUES)


def chosen(index: Floats, options: list[Floats]) -> Floats:
    """Take, at each point, the option that `index` numbers from 0."""
    places = index.astype(int)
    if not any(np.ndim(option) for option in options):
        return floats(options)[places]
    return np.select([places == place for place in range(len(options))], options)


def _summed(term: Callable[[Floats], Floats], first: Floats, last: Floats) -> Floats:
    """Add up a term that depends on its index alone, between ends that differ from point to point."""
    is_range = (first % 1 == 0) & (last % 1 == 0) & (last >= first - 1)
    if not is_range.any():
        return floats(math.nan)
    low = np.where(is_range, first, math.inf).min()
    first, last = np.where(is_range, first, low), np.where(is_range, last, low - 1)
    if last.max() - low > _MOST_TERMS:
        raise Abstain("it has a sum with too many terms to simulate")
    running = np.concatenate([[0], np.cumsum(term(np.arange(low, last.max() + 1)))])
    return np.where(is_range, running[(last - low + 1).astype(int)] - running[(first - low).astype(int)], math.nan)


def evaluate(node: Node, look_up: Callable[[str], Floats]) -> Floats:
    """Evaluate a formula, with `look_up` for its names. A condition is 1 where it holds and 0 where it does not."""

    def of(part: Node) -> Floats:
        match part:
            case Number(text):
                return floats(float(text))
            case Name(name):
                return look_up(name)
            case Operation("+", terms):
                return reduce(add, map(of, terms))
            case Operation("*", factors):
                return reduce(np.multiply, map(of, factors))
            case Operation("neg", (operand,)):
                return -of(operand)
            case Operation("inv", (operand,)):
                return 1 / of(operand)
            case Operation("^", (base, exponent)):
                return of(base) ** of(exponent)
            case Operation("not", (operand,)):
                return 1 - of(operand)
            case Operation("and" | "or" as word, operands):
                undecided = int(word == "and")
                return reduce(lambda so_far, own: np.where(so_far == undecided, own, so_far), map(of, operands))
            case Operation(relation, (left, right)):
                return RELATIONS[relation](np.sign(add(of(left), -of(right))))
            case Call("if", arguments):
                found = of(arguments[-1]) if len(arguments) % 2 else floats(math.nan)
                for condition, own in reversed(list(zip(arguments[::2], arguments[1::2], strict=False))):
                    found = np.where(of(condition) == 1, of(own), found)
                return found
            case Call("choose", (index, *options)):
                return chosen(of(index), [of(option) for option in options])
            case Call("sum", (term, Name(index), first, last)):
                return _summed(
                    lambda at: evaluate(term, lambda name: at if name == index else look_up(name)), of(first), of(last)
                )
            case Call(name, arguments):
                return function(name)(*map(of, arguments))
        raise TypeError(part)

    return of(node)
