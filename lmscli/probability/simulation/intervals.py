"""FloatInterval arithmetic: bounds on a formula over boxes of values, many boxes at once.

Draws can miss a narrow peak or a far tail, and these bounds cannot. They are not rounded outwards, since they serve
only to size what the draws may have missed.
"""

import math
from collections.abc import Callable
from functools import reduce
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lmscli.probability.simulation.floats import FUNCTIONS, RELATIONS, Floats, add, chosen, floats, function
from lmscli.syntax.tree import Call, Name, Node, Number, Operation

_INF = math.inf
_GAMMA_TURNS_AT = 1.4616321449683623
# The increasing functions, each with the ends of its domain.
_INCREASING = {
    **dict.fromkeys(["exp", "cbrt", "sign", "floor", "ceil", "atan", "sinh", "tanh", "asinh", "erf"], (-_INF, _INF)),
    **dict.fromkeys(["re", "im", "conj"], (-_INF, _INF)),
    **dict.fromkeys(["sqrt", "log", "log10", "log2"], (0, _INF)),
    **dict.fromkeys(["asin", "atanh"], (-1, 1)),
    "acosh": (1, _INF),
}


class FloatInterval(NamedTuple):
    """An interval, or an array of intervals, with floating-point ends."""

    low: Floats
    high: Floats

    @staticmethod
    def between(low: object, high: object) -> "FloatInterval":
        """Make an interval, in which an end that is NaN is no bound."""
        return FloatInterval(np.fmax(floats(low), -_INF), np.fmin(floats(high), _INF))

    @staticmethod
    def point(value: object) -> "FloatInterval":
        """Return the interval that holds one value."""
        return FloatInterval.between(value, value)

    @property
    def magnitude(self) -> Floats:
        """The largest absolute value in the interval."""
        return np.maximum(-self.low, self.high)


def _sum(first: FloatInterval, second: FloatInterval) -> FloatInterval:
    return FloatInterval.between(add(first.low, second.low), add(first.high, second.high))


def _negative(x: FloatInterval) -> FloatInterval:
    return FloatInterval(-x.high, -x.low)


def _hull(corners: list[Floats]) -> FloatInterval:
    return FloatInterval.between(reduce(np.fmin, corners), reduce(np.fmax, corners))


def _product(first: FloatInterval, second: FloatInterval) -> FloatInterval:
    corners = [a * b for a in first for b in second]
    if np.isnan(corners[0] + corners[1] + corners[2] + corners[3]).any():
        corners = [np.where(np.isnan(corner), 0.0, corner) for corner in corners]  # zero times an unbounded factor
    return _hull(corners)


def _inverse(x: FloatInterval) -> FloatInterval:
    return FloatInterval(
        np.where((x.low >= 0) & (x.high > 0) | (x.high < 0), 1 / x.high, -_INF),
        np.where((x.high <= 0) & (x.low < 0) | (x.low > 0), 1 / x.low, _INF),
    )


def _absolute(x: FloatInterval) -> FloatInterval:
    return FloatInterval(np.maximum(np.maximum(x.low, -x.high), 0), x.magnitude)


def _power(base: FloatInterval, exponent: FloatInterval) -> FloatInterval:
    if np.ndim(exponent.low) == np.ndim(exponent.high) == 0 and exponent.low == exponent.high:
        power = abs(float(exponent.low))
        if power % 1:
            base = FloatInterval(np.maximum(base.low, 0), np.maximum(base.high, 0))
        elif power % 2 == 0:
            base = _absolute(base)
        found = FloatInterval(base.low**power, base.high**power)
        return _inverse(found) if exponent.low < 0 else found
    size = _hull([a**b for a in _absolute(base) for b in exponent])
    return FloatInterval(np.where(base.low < 0, -size.high, size.low), size.high)


def _compared(relation: str, left: FloatInterval, right: FloatInterval) -> FloatInterval:
    least, most = map(np.sign, _sum(left, _negative(right)))
    return _hull([RELATIONS[relation](sign) for sign in (least, most, np.clip(0, least, most))])


def _cosine(x: FloatInterval) -> FloatInterval:
    def passes(angle: float) -> NDArray[np.bool_]:
        return np.floor((x.high - angle) / math.tau) * math.tau + angle >= x.low

    ends = _hull([np.cos(x.low), np.cos(x.high)])
    return FloatInterval(np.where(passes(math.pi), -1.0, ends.low), np.where(passes(0), 1.0, ends.high))


def _sine(x: FloatInterval) -> FloatInterval:
    return _cosine(_sum(x, FloatInterval.point(-math.pi / 2)))


def _gamma(x: FloatInterval) -> FloatInterval:
    found = _hull([FUNCTIONS["gamma"](own) for own in (*x, np.clip(_GAMMA_TURNS_AT, *x))])
    is_bounded = (x.low >= 0) | (x.low == x.high)
    return FloatInterval(np.where(is_bounded, found.low, -_INF), np.where(is_bounded, found.high, _INF))


def _binomial(n: FloatInterval, k: FloatInterval) -> FloatInterval:
    top = FUNCTIONS["binomial"](n.high, np.clip(n.high / 2, *k))
    is_inside = (k.low >= 0) & (k.high <= n.low)
    is_point = (n.low == n.high) & (k.low == k.high)
    high = np.where(is_inside | is_point, top, np.where(n.low >= 0, np.fmax(top, 1), _INF))
    return FloatInterval.between(np.select([is_point, is_inside, n.low >= 0], [top, 0, -1], -_INF), high)


def _remainder(x: FloatInterval, y: FloatInterval) -> FloatInterval:
    low, high = FUNCTIONS["mod"](x.low, y.low), FUNCTIONS["mod"](x.high, y.low)
    is_unbroken = (y.low == y.high) & (x.high - x.low < y.low) & (low <= high)
    return FloatInterval(
        np.where(is_unbroken, low, np.minimum(y.low, 0)), np.where(is_unbroken, high, np.maximum(y.high, 0))
    )


def _ends(name: str) -> Callable[..., FloatInterval]:
    """Return the bounds of a function that increases with each of its arguments."""
    return lambda *parts: FloatInterval.between(*(FUNCTIONS[name](*ends) for ends in zip(*parts, strict=True)))


_RULES: dict[str, Callable[..., FloatInterval]] = {
    "abs": _absolute,
    "cosh": lambda x: _ends("cosh")(_absolute(x)),
    "erfc": lambda x: FloatInterval(FUNCTIONS["erfc"](x.high), FUNCTIONS["erfc"](x.low)),
    "acos": lambda x: FloatInterval(np.acos(np.clip(x.high, -1, 1)), np.acos(np.clip(x.low, -1, 1))),
    "cos": _cosine,
    "sin": _sine,
    "tan": lambda x: _product(_sine(x), _inverse(_cosine(x))),
    "cot": lambda x: _product(_cosine(x), _inverse(_sine(x))),
    "sec": lambda x: _inverse(_cosine(x)),
    "csc": lambda x: _inverse(_sine(x)),
    "atan2": lambda y, x: FloatInterval.between(-math.pi, math.pi),
    "gamma": _gamma,
    "factorial": lambda x: _gamma(FloatInterval(x.low + 1, x.high + 1)),
    "beta": lambda a, b: FloatInterval.between(FUNCTIONS["beta"](a.high, b.high), FUNCTIONS["beta"](a.low, b.low)),
    "binomial": _binomial,
    "mod": _remainder,
    **{name: _ends(name) for name in ("min", "max", "clamp")},
}


def _called(name: str, parts: list[FloatInterval]) -> FloatInterval:
    if name == "log" and len(parts) == 2:
        return _product(_called(name, parts[:1]), _inverse(_called(name, parts[1:])))
    if name in _INCREASING:
        return _ends(name)(FloatInterval(*(np.clip(end, *_INCREASING[name]) for end in parts[0])))
    if name in _RULES:
        return _RULES[name](*parts)
    if all(np.array_equal(*part) for part in parts):
        return FloatInterval.point(function(name)(*(part.low for part in parts)))
    return FloatInterval.between(-_INF, _INF)


def _cases(parts: list[FloatInterval]) -> FloatInterval:
    """Bound if(…) by the values of every case that can be the first to hold."""
    low, high, is_open = floats(_INF), floats(-_INF), np.asarray(True)
    if len(parts) % 2:
        parts.insert(-1, FloatInterval.point(1))
    for condition, own in zip(parts[::2], parts[1::2], strict=True):
        can_hold = is_open & (condition.high > 0)
        low = np.where(can_hold, np.minimum(low, own.low), low)
        high = np.where(can_hold, np.maximum(high, own.high), high)
        is_open = is_open & (condition.low < 1)
    return FloatInterval(np.where(low > high, 0.0, low), np.where(low > high, 0.0, high))


def _choice(index: FloatInterval, options: list[FloatInterval]) -> FloatInterval:
    lows, highs = map(list, zip(*options, strict=True))
    is_known = index.low == index.high
    return FloatInterval(
        np.where(is_known, chosen(index.low, lows), reduce(np.minimum, lows)),
        np.where(is_known, chosen(index.low, highs), reduce(np.maximum, highs)),
    )


def enclose(node: Node, look_up: Callable[[str], FloatInterval]) -> FloatInterval:
    """Bound a formula wherever it has a value, with `look_up` for the bounds of its names."""

    def of(part: Node) -> FloatInterval:
        match part:
            case Number(text):
                return FloatInterval(floats(float(text)), floats(float(text)))
            case Name(name):
                return look_up(name)
            case Operation("+", terms):
                return reduce(_sum, map(of, terms))
            case Operation("*", factors):
                return reduce(_product, map(of, factors))
            case Operation("neg", (operand,)):
                return _negative(of(operand))
            case Operation("inv", (operand,)):
                return _inverse(of(operand))
            case Operation("^", (base, exponent)):
                return _power(of(base), of(exponent))
            case Operation("not", (operand,)):
                low, high = of(operand)
                return FloatInterval(1 - high, 1 - low)
            case Operation("and" | "or" as word, operands):
                return _RULES["min" if word == "and" else "max"](*map(of, operands))
            case Operation(relation, (left, right)):
                return _compared(relation, of(left), of(right))
            case Call("if", arguments):
                return _cases([of(argument) for argument in arguments])
            case Call("choose", (index, *options)):
                return _choice(of(index), [of(option) for option in options])
            case Call("sum", (term, Name(index), first, last)):
                start, end = of(first), of(last)
                indices = FloatInterval(start.low, np.maximum(end.high, start.low))
                each = enclose(term, lambda name: indices if name == index else look_up(name))
                fewest, most = _sum(_sum(end, _negative(start)), FloatInterval.point(1))
                return _product(FloatInterval(np.maximum(fewest, 0), np.maximum(most, 0)), each)
            case Call(name, arguments):
                return _called(name, [of(argument) for argument in arguments])
        raise TypeError(part)

    return of(node)
