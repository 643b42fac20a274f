"""Interval arithmetic on many boxes at once, which also tells where a formula may have a feature too narrow to see.

A narrow peak, pole or jump can arise only where the argument of some function sweeps, within one box, over more than
that function's own scale: a few units for exp, a modest ratio for a power. That part of the value is *rough*.
Logarithms of magnitudes are carried along, so that nothing overflows. Rounding is not directed: this is no proof.
"""

from collections.abc import Callable
from functools import lru_cache, reduce
from itertools import product
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import sympy
from scipy import special

from lmscli.calculus.atoms import ONE, Expr
from lmscli.calculus.quadrature.compiling import constant_ball, not_computable
from lmscli.calculus.quadrature.floats import FUNCTIONS
from lmscli.calculus.quadrature.nesting import Clamped

Array: TypeAlias = Any  # an array over the boxes, or a number that stands for one
_SCALE = 4.0  # the range of an exponent, or of a logarithm, over which a function counts as smooth
_LOW_POWER = 8
_LOG_RANGE = 690  # of floats
_NOISE = 1e-7  # a sum this far below its terms is close to having no digits

_MONOTONIC = dict.fromkeys(["erf", "erfc", "tanh", "atan", "asinh"], 2.0)
_SINGULAR_AT_ONE = ("asin", "acos", "atanh", "acosh")
_STEPS = ("floor", "ceiling", "sign", "IsPositive", "IsNonnegative", "InRange")
_GAMMAS = (sympy.factorial, sympy.binomial)
_REWRITTEN: dict[type, Callable[..., Expr]] = {
    sympy.tan: lambda x: sympy.sin(x) / sympy.cos(x),
    sympy.sinh: lambda x: (sympy.exp(x) - sympy.exp(-x)) / 2,
    sympy.cosh: lambda x: (sympy.exp(x) + sympy.exp(-x)) / 2,
    sympy.factorial: lambda x: sympy.gamma(x + 1),
    sympy.beta: lambda a, b: sympy.gamma(a) * sympy.gamma(b) / sympy.gamma(a + b),
    sympy.binomial: lambda n, k: sympy.gamma(n + 1) / (sympy.gamma(k + 1) * sympy.gamma(n - k + 1)),
}


class BoxBounds(NamedTuple):
    """What is known of a value on each of n boxes in d dimensions."""

    low: Array
    high: Array
    least: Array  # the logarithm of the least absolute value
    most: Array  # and of the greatest
    span: Array  # most − least, but for powers of the distance from an end, which the rule is made for
    shares: Array  # d × n: how much of the variation comes from each axis
    rough: Array  # d × n: the part of the greatest absolute value that is rough along each axis
    samples: Array  # the values at the corners and the centre

    @property
    def relative_width(self) -> Array:
        """How far apart the bounds of each box are, as a share of the larger: 2 if they differ in sign."""
        return np.where((self.low < 0) & (self.high > 0), 2, np.nan_to_num(-np.expm1(self.least - self.most)))


def _made(low: Array, high: Array, shares: Array, rough: Array, samples: Array, logs: tuple | None = None) -> BoxBounds:
    low, high = np.where(np.isnan(low), -np.inf, low), np.where(np.isnan(high), np.inf, high)
    least, most = np.log(np.maximum(np.maximum(low, -high), 0)), np.log(np.maximum(-low, high))
    if logs is not None:
        least = np.fmax(np.minimum(least, _LOG_RANGE), logs[0])
        most = np.fmin(np.maximum(most, -_LOG_RANGE), logs[1])
        low, high = np.maximum(low, -np.exp(most)), np.minimum(high, np.exp(most))
    return BoxBounds(low, high, least, most, _difference(most, least), shares, np.minimum(rough, 1), samples)


def _difference(high: Array, low: Array) -> Array:
    return np.where(high == low, 0, high - low)


def _mixed(parts: list[BoxBounds], weights: list[Array]) -> Array:
    shares: Array = sum(
        part.shares * (np.nan_to_num(weight, nan=1) + 1e-300) for part, weight in zip(parts, weights, strict=True)
    )
    return np.nan_to_num(shares / shares.sum(axis=0))


def _roughened(value: BoxBounds, inherited: Array, excess: Array) -> BoxBounds:
    """Mark the whole variation as rough along each axis whose share of the `excess` over the smooth scale counts."""
    own = np.where(value.shares * excess > 0.7, (1 + value.shares) / 2, 0)
    return value._replace(rough=np.minimum(np.maximum(inherited, own), 1) * np.minimum(value.relative_width, 1))


def _passed_on(part: BoxBounds) -> Array:
    """Return the rough part as a share of the variation."""
    return np.minimum(np.nan_to_num(part.rough / np.minimum(part.relative_width, 1)), 1)


def _sum(parts: list[BoxBounds]) -> BoxBounds:
    top = reduce(np.maximum, (part.most for part in parts))
    sizes = [np.exp(-_difference(top, part.most)) for part in parts]
    has_one_sign = reduce(np.logical_and, (x.low >= 0 for x in parts)) | reduce(
        np.logical_and, (x.high <= 0 for x in parts)
    )
    floor = reduce(np.maximum, (part.least for part in parts))
    least, span = np.where(has_one_sign, floor, -np.inf), np.full(1, np.inf)
    for part in parts:
        others = reduce(np.logaddexp, (other.most for other in parts if other is not part), -np.inf)
        is_dominant = others < part.least - 1
        least, span = (
            np.where(is_dominant, np.maximum(least, part.least - 0.5), least),
            np.where(is_dominant, part.span + 0.5, span),
        )
    shares = _mixed(parts, [size * part.relative_width for part, size in zip(parts, sizes, strict=True)])
    low, high, samples = (sum(getattr(part, name) for part in parts) for name in ("low", "high", "samples"))
    value = _made(low, high, shares, shares, samples, (least, top + np.log(sum(sizes))))
    rough = sum(part.rough * size for part, size in zip(parts, sizes, strict=True))
    rough = np.where(rough > 0, rough * np.exp(_difference(top, value.most)), 0)
    return value._replace(span=np.minimum(value.span, span), rough=np.minimum(rough, 1))


def _product(parts: list[BoxBounds]) -> BoxBounds:
    low, high = parts[0].low, parts[0].high
    for part in parts[1:]:
        ends = [np.where((a == 0) | (b == 0), 0, a * b) for a in (low, high) for b in (part.low, part.high)]
        low, high = reduce(np.minimum, ends), reduce(np.maximum, ends)
    is_zero = reduce(np.logical_or, (part.most == -np.inf for part in parts))
    least = np.nan_to_num(sum(part.least for part in parts), nan=-np.inf, posinf=np.inf, neginf=-np.inf)
    most = np.where(is_zero, -np.inf, sum(part.most for part in parts))
    # A factor that underflows makes both ends 0, so they are taken from the logarithms there.
    is_lost = reduce(np.logical_or, ((part.most < -_LOG_RANGE) | (part.least > _LOG_RANGE) for part in parts))
    is_signed = reduce(np.logical_and, ((part.low >= 0) | (part.high <= 0) for part in parts))
    sign = reduce(np.multiply, (np.where(np.signbit(part.high) | (part.low < 0), -1, 1) for part in parts))
    near, far = np.where(is_signed, sign * np.exp(least), -sign * np.exp(most)), sign * np.exp(most)
    is_taken = is_lost | is_signed
    low, high = np.where(is_taken, np.minimum(near, far), low), np.where(is_taken, np.maximum(near, far), high)
    shares, rough = _mixed(parts, [part.relative_width for part in parts]), sum(part.rough for part in parts)
    samples = reduce(np.multiply, (part.samples for part in parts))
    span = sum(part.span for part in parts)
    return BoxBounds(low, high, np.minimum(least, most), most, span, shares, np.minimum(rough, 1), samples)


def _exp(part: BoxBounds, samples: Array) -> BoxBounds:
    span = _difference(part.high, part.low)
    # An exponent that has overflowed is still not a constant.
    low, high = np.minimum(part.low, 1e300), np.maximum(part.high, -1e300)
    value = BoxBounds(np.exp(low), np.exp(high), low, high, span, part.shares, part.rough, samples)
    return _roughened(value, _passed_on(part), span / _SCALE)


def _power(part: BoxBounds, power: float, samples: Array) -> BoxBounds:
    least, most = (part.least * power, part.most * power)[:: 1 if power > 0 else -1]
    low, high = np.exp(least), np.exp(most)
    if power % 2 == 1:
        is_below = (part.high <= 0) & ((part.low < 0) | np.signbit(part.high))
        low, high = np.where(is_below, -high, np.where(part.low < 0, -high, low)), np.where(is_below, -low, high)
    value = BoxBounds(low, high, least, most, part.span * abs(power), part.shares, part.rough, samples)
    if power.is_integer() and 0 < power <= _LOW_POWER:
        return value._replace(rough=np.minimum(part.rough * power, 1))
    span = part.span if abs(power) <= _LOW_POWER else _difference(part.most, part.least)
    return _roughened(value, _passed_on(part), span * max(abs(power), 1.5) / _SCALE)


def _sinusoid_bounds(part: BoxBounds, function: Callable[[Array], Array], peak: float) -> tuple[Array, Array]:
    def holds(place: float) -> Array:
        return ~(np.ceil((part.low - place) / (2 * np.pi)) > (part.high - place) / (2 * np.pi)) | ~np.isfinite(
            part.low + part.high
        )

    ends = function(part.low), function(part.high)
    return np.where(holds(peak + np.pi), -1, np.minimum(*ends)), np.where(holds(peak), 1, np.maximum(*ends))


def _gamma(part: BoxBounds, samples: Array) -> BoxBounds:
    ends = special.gammaln(part.low), special.gammaln(part.high)
    least = np.where((part.low < 1.47) & (part.high > 1.46), -0.122, np.minimum(*ends))
    is_positive, is_point = part.low > 0, part.low == part.high
    least, most = (
        np.where(is_positive | is_point, least, -np.inf),
        np.where(is_positive | is_point, np.maximum(*ends), np.inf),
    )
    low = np.where(is_positive, np.exp(least), -np.exp(most))
    value = BoxBounds(low, np.exp(most), least, most, _difference(most, least), part.shares, part.rough, samples)
    return _roughened(value, _passed_on(part), value.span / _SCALE)


def _other(name: str, parts: list[BoxBounds], samples: Array) -> BoxBounds:
    """Enclose a function by its values at the corners of its arguments' ranges, between which it is monotonic."""
    part, function = parts[-1], FUNCTIONS[name]
    width, holds_zero = _difference(part.high, part.low), (part.low <= 0) & (part.high >= 0)
    ends = [(each.low, each.high) for each in parts]
    if name in _SINGULAR_AT_ONE:
        ends = [tuple(np.maximum(end, 1) if name == "acosh" else np.clip(end, -1, 1) for end in ends[0])]
    corners = [function(*corner) for corner in product(*ends)]
    low, high = reduce(np.minimum, corners), reduce(np.maximum, corners)
    if name in ("sin", "cos"):
        low, high = _sinusoid_bounds(part, function, np.pi / 2 if name == "sin" else 0)
    elif name in ("Abs", "IsZero"):
        low, high = (np.where(holds_zero, 0, low), high) if name == "Abs" else (low, np.where(holds_zero, 1, high))
    elif name in ("Ei", "polygamma"):
        has_pole = (holds_zero if name == "Ei" else np.ceil(part.low) <= np.minimum(part.high, 0)) & (width > 0)
        low, high = np.where(has_pole, -np.inf, low), np.where(has_pole, np.inf, high)
    shares = _mixed(parts, [np.minimum(_difference(each.high, each.low), 1e100) for each in parts])
    value = _made(low, high, shares, shares, samples)
    if name in ("sin", "cos"):
        excess = width / _SCALE
    elif name in _MONOTONIC:
        is_algebraic = name in ("atan", "asinh")
        excess = np.minimum(width / _MONOTONIC[name], part.span * 2 / _SCALE if is_algebraic else np.inf)
        excess = np.maximum(excess, value.span / _SCALE) if name == "erfc" else excess
    elif name in _SINGULAR_AT_ONE:
        excess = width / np.minimum(np.abs(np.abs(part.low) - 1), np.abs(np.abs(part.high) - 1)) / 8
    elif name in ("Abs", "Largest", "Clamped", "IsZero", *_STEPS):
        floor = reduce(np.maximum, (each.low for each in parts))
        has_corner = sum(each.high > floor for each in parts) > 1 if name == "Largest" else holds_zero
        excess = np.where(has_corner if name in ("Abs", "Largest") else (low < high) & (name != "Clamped"), np.inf, 0)
    else:
        excess = np.minimum(value.span / _SCALE, sum(_difference(x.most, x.least) + x.high - x.low for x in parts))
    found = _roughened(value, sum(map(_passed_on, parts)), excess)
    return found._replace(span=part.span) if name == "Abs" else found


def _chosen(indicator: BoxBounds, value: BoxBounds, other: BoxBounds, samples: Array) -> BoxBounds:
    parts = [indicator, value, other]
    shares = _mixed(parts, [indicator.high - indicator.low, np.array(0.1), np.array(0.1)])
    logs = np.minimum(value.least, other.least), np.maximum(value.most, other.most)
    rough = indicator.rough + value.rough + other.rough
    either = _made(
        np.minimum(value.low, other.low), np.maximum(value.high, other.high), shares, rough, samples, (-np.inf, logs[1])
    )
    fields = zip(value, other, either, strict=True)
    found = (np.where(indicator.low > 0.5, a, np.where(indicator.high < 0.5, b, c)) for a, b, c in fields)
    return BoxBounds(*found)._replace(samples=samples)


def _as_divisor(value: BoxBounds, terms: list[BoxBounds]) -> BoxBounds:
    """Tighten a sum whose terms cancel to the range of its samples, where it is smooth.

    Where it has no digits left, the rule leaves the quotient out, having checked that it is negligible next to there.
    """
    is_loose = value.least == -np.inf
    size, sizes = np.sum(np.broadcast_arrays(*(np.abs(term.samples) for term in terms)), axis=0), np.abs(value.samples)
    rough = value.rough.max(axis=0) * np.exp(value.most)
    lowest, highest = value.samples.min(axis=0), value.samples.max(axis=0)
    margin = (highest - lowest) / 4 + rough
    is_tight = is_loose & ((lowest - margin > 0) | (highest + margin < 0))
    tight = _made(
        lowest - margin,
        highest + margin,
        value.shares,
        value.rough * np.exp(value.most) / sizes.max(axis=0),
        value.samples,
    )
    is_blind = is_loose & (sizes <= _NOISE * size + 1e-290).all(axis=0) & (rough <= _NOISE * size.max(axis=0) + 1e-290)
    is_blind &= (sizes <= _NOISE**2 * size + 1e-300).any(axis=0)
    blind = value._replace(low=np.inf, high=np.inf, least=np.inf, most=np.inf, span=0, rough=0)
    return BoxBounds(
        *(np.where(is_blind, a, np.where(is_tight, b, c)) for a, b, c in zip(blind, tight, value, strict=True))
    )


class BoxEvaluator:
    """The ranges of expressions on boxes, given as d × n arrays of their lower and upper ends along each index."""

    def __init__(self, indexes: list[Expr], low: Array, high: Array) -> None:
        self._widths = dict(zip(indexes, high - low, strict=True))
        self._known: dict[Expr, BoxBounds] = {}
        self._flat = np.zeros((len(indexes), 1))
        corners = np.array(list(product((False, True), repeat=len(indexes))))
        for axis, index in enumerate(indexes):
            middle = (low[axis] + high[axis]) / 2
            samples = np.vstack(
                [np.where(corners[:, [axis]], high[axis], low[axis]), np.floor(middle) if index.is_integer else middle]
            )
            shares = np.where(np.arange(len(indexes))[:, None] == axis, np.sign(high[axis] - low[axis]), 0)
            self._known[index] = self._from_end(_made(low[axis], high[axis], shares, self._flat, samples), index)

    @staticmethod
    def _from_end(value: BoxBounds, index: Expr) -> BoxBounds:
        return value if index.is_integer else value._replace(span=np.where(value.least > -np.inf, 0, np.inf))

    def of(self, expr: Expr) -> BoxBounds:
        """Return bounds on the expression in each box."""
        if expr not in self._known:
            self._known[expr] = self._computed(expr)
        return self._known[expr]

    def _computed(self, expr: Expr) -> BoxBounds:
        name = type(expr).__name__
        if not expr.free_symbols:
            number = np.array([as_float(expr)])
            return _made(number, number, self._flat, self._flat, number[None])
        if expr.is_Add:
            value, index = _sum(list(map(self.of, expr.args))), min(expr.free_symbols, key=str)
            return self._from_end(value, index) if expr in (1 - index, index - 1) else value
        if expr.is_Mul:
            return self._by_stirling(_product(list(map(self.of, expr.args))), expr)
        if name not in FUNCTIONS:
            raise not_computable(expr)
        parts = list(map(self.of, expr.args))
        samples = FUNCTIONS[name](*(part.samples for part in parts))
        if type(expr) in _REWRITTEN:
            return self.of(_REWRITTEN[type(expr)](*expr.args))._replace(samples=samples)
        if expr.is_Pow and expr.exp.free_symbols:
            is_negative = expr.base.is_negative
            value = _exp(self.of(expr.exp * sympy.log(-expr.base if is_negative else expr.base)), samples)
            return value._replace(low=-value.high) if is_negative else value
        if expr.is_Pow:
            is_divisor = expr.base.is_Add and expr.exp < 0
            base = _as_divisor(parts[0], list(map(self.of, expr.base.args))) if is_divisor else parts[0]
            return _power(base, as_float(expr.exp), samples)
        if name == "gamma" and expr.args[0].is_integer:  # its poles are zeros of a term, or lie outside the sum
            return _gamma(self.of(Clamped(expr.args[0], ONE)), samples)
        if name == "Ridge":
            return self._ridge(expr.args[0], samples)
        if name == "log":
            value = _made(
                np.maximum(parts[0].least, np.minimum(parts[0].most, 0) - _LOG_RANGE),
                parts[0].most,
                parts[0].shares,
                self._flat,
                samples,
            )
            return _roughened(value, _passed_on(parts[0]), parts[0].span * 1.5 / _SCALE)
        special_case = {"exp": _exp, "gamma": _gamma, "Choose": _chosen}.get(name)
        return special_case(*parts, samples) if special_case else _other(name, parts, samples)  # type: ignore[operator]

    def _by_stirling(self, value: BoxBounds, expr: Expr) -> BoxBounds:
        """Tighten a product with factorials, whose large logarithms cancel those of its powers."""
        if (form := _stirling_form(expr)) is None:
            return value
        exponent, others = map(self.of, form)
        most = np.maximum(np.fmin(value.most, exponent.high + others.most), value.least)
        return value._replace(
            most=most, low=np.maximum(value.low, -np.exp(most)), high=np.minimum(value.high, np.exp(most))
        )

    def _ridge(self, argument: Expr, samples: Array) -> BoxBounds:
        """Bound a ridge by its mean along its own axis. The rule follows it, so it is never rough."""
        index = [own for own in self._widths if argument.has(own)][-1]
        value = _exp(_product([self.of(sympy.S.NegativeOne), _power(self.of(argument), 2.0, samples)]), samples)
        mean = np.log(np.sqrt(np.pi) / self._widths[index]) - self.of(argument.diff(index)).least
        most = np.maximum(np.fmin(value.most, mean), value.least)
        return value._replace(most=most, high=np.exp(most), rough=self._flat)


@lru_cache(maxsize=256)
def _stirling_form(expr: Expr) -> tuple[Expr, Expr] | None:
    """Return g and h for which |expr| ≤ exp(g)·|h|, with g gathered by each index; None if it has no factorial."""
    rewritten = expr.replace(lambda part: type(part) in _GAMMAS, lambda part: _REWRITTEN[type(part)](*part.args))
    exponents, others, has_factorial = [], [], False
    for factor in sympy.Mul.make_args(rewritten):
        base, power = factor.as_base_exp()
        if isinstance(base, sympy.gamma) and base.args[0].is_integer and power.is_Integer:
            z, has_factorial = base.args[0], True
            # For z ≥ 1, log Γ(z) − (z − 1/2)·log z + z is between 9/10 and 1.
            constant = ONE if power > 0 else ONE * 9 / 10
            exponents.append(power * ((z - ONE / 2) * sympy.log(Clamped(z, ONE)) - z + constant))
        elif power.free_symbols:
            exponents.append(power * sympy.log(-base if base.is_negative else base))
        else:
            others.append(factor)
    if not has_factorial:
        return None
    terms = sympy.Add.make_args(sympy.expand_mul(sympy.Add(*exponents)))
    groups = sympy.sift(
        terms, lambda term: next((x for x in sympy.Mul.make_args(term) if x.is_Symbol and x.is_integer), ONE)
    )
    return sympy.Add(*(index * sympy.Add(*(x / index for x in own)) for index, own in groups.items())), sympy.Mul(
        *others
    )


def as_float(number: Expr) -> float:
    """Return a real constant, which may be infinite, as a float."""
    return float(number) if number.is_infinite or number.is_Rational else float(constant_ball(number).real)
