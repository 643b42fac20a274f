"""Integrals and sums within each other, in floating point, on grids that are refined until they agree."""

import math
from collections.abc import Callable
from functools import reduce

import numpy as np
from flint import arb
from scipy import special

from lmscli.probability.atoms import INFINITY, Expr, Pending
from lmscli.probability.numeric import Compiled, Point, ball, compiled
from lmscli.probability.quadrature import landmarks, unsettled

_MOST_POINTS = 3 * 10**7
_CHUNK = 10**6
_ROUNDING = 2e-14
_DRIFT = 1e-2  # of the integral of the absolute value, which a pole would keep growing
_REACH = 4.0  # of the rule's own variable

_FUNCTIONS: dict[str, Callable] = {
    **{
        name: getattr(np, name) for name in ("exp", "log", "sin", "cos", "tan", "sinh", "cosh", "tanh", "sign", "floor")
    },
    **{"a" + name: getattr(np, "arc" + name) for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh")},
    **{name: getattr(special, name) for name in ("erf", "erfc", "erfi", "gamma", "beta", "polygamma")},
    "Pow": np.power,
    "Abs": np.abs,
    "ceiling": np.ceil,
    "Ei": special.expi,
    "expint": special.expn,
    "binomial": special.binom,
    "factorial": lambda x: special.gamma(x + 1),
    "uppergamma": lambda order, x: special.gammaincc(order, x) * special.gamma(order),
    "Largest": lambda *values: reduce(np.maximum, values),
    "IsPositive": lambda x: 1.0 * (x > 0),
    "IsNonnegative": lambda x: 1.0 * (x >= 0),
    "IsZero": lambda x: 1.0 * (x == 0),
    "Choose": lambda chosen, value, other: np.where(chosen == 1, value, other),
}


class _TooMany(Exception):
    pass


class _Grid:
    """One fineness of every rule. Each doubles the nodes of an integral and the terms of a sum."""

    def __init__(self, level: int) -> None:
        self.level = level
        self.points = 0
        self.size = 0.0  # the outermost integral of the absolute value
        self.lost = 0.0  # the largest term there beside one that could not be computed

    def compile(self, expr: Expr) -> Compiled:
        return compiled(expr, self._special, _FUNCTIONS)

    def _special(self, expr: Expr) -> Compiled | None:
        if not expr.free_symbols:
            value = np.float64(float(expr) if expr in (INFINITY, -INFINITY) else float(ball(expr).real))
            return lambda point: value
        return self.rule(expr) if isinstance(expr, Pending) else None

    def rule(self, expr: Expr) -> Compiled:
        integrand, index, low, high = expr.args
        function, start, end = map(self.compile, (integrand, low, high))
        known = expr.free_symbols
        marks = [self.compile(mark) for mark in landmarks(integrand, index) if mark.free_symbols <= known]
        if low == -INFINITY and high == INFINITY and not marks:
            marks = [lambda point: np.float64(0)]

        def flat(point: Point) -> np.ndarray:
            count = max((len(values) for values in point.values()), default=1)
            first, last, *inner = (np.broadcast_to(part(point), count) for part in (start, end, *marks))
            if index.is_integer:
                nodes, weights = self._terms(first, last)
            else:
                cuts = [first, *np.sort([np.clip(np.nan_to_num(mark), first, last) for mark in inner], axis=0), last]
                rules = [self._nodes(cuts[k][:, None], cuts[k + 1][:, None]) for k in range(len(cuts) - 1)]
                nodes, weights = (np.concatenate(parts, axis=1) for parts in zip(*rules, strict=True))
            is_cut_off = (low == -INFINITY, high == INFINITY) if index.is_integer else (True, True)
            self.points += nodes.size
            if self.points > _MOST_POINTS:
                raise _TooMany
            terms = function({**{name: values[:, None] for name, values in point.items()}, index: nodes}) * weights
            return self._added(np.where(weights == 0, 0, terms), not known, is_cut_off)

        def value(point: Point) -> np.ndarray:
            if not known:
                return flat({})[0]
            arrays = dict(zip(known, np.broadcast_arrays(*(point[name] for name in known)), strict=True))
            shape = next(iter(arrays.values())).shape
            columns = {name: values.ravel() for name, values in arrays.items()}
            rows = max(1, _CHUNK // ((len(marks) + 1) * 32 * 2**self.level))
            parts = [
                flat({name: values[row : row + rows] for name, values in columns.items()})
                for row in range(0, math.prod(shape), rows)
            ]
            return np.concatenate(parts).reshape(shape)

        return value

    def _added(self, terms: np.ndarray, is_outermost: bool, is_cut_off: tuple[bool, bool]) -> np.ndarray:
        """Far out, overflow makes 0/0 and ∞·0. Those terms count as zero, if their neighbours show that they are."""
        bad = ~np.isfinite(terms)
        terms = np.where(bad, 0, terms)
        sizes = np.abs(terms)
        beside = np.pad(bad, ((0, 0), (1, 1)), constant_values=((0, 0), [is_outermost and end for end in is_cut_off]))
        lost = (sizes * (beside[:, :-2] | beside[:, 2:])).max(axis=1, initial=0)
        if is_outermost:
            self.size, self.lost = float(sizes.sum()), float(lost[0])
            return terms.sum(axis=1) if not bad.all() else np.array([np.nan])
        return np.where(lost > 1e-13 * sizes.sum(axis=1), np.nan, terms.sum(axis=1))

    def _nodes(self, low: np.ndarray, high: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        step = 0.25 / 2**self.level
        places = np.arange(-_REACH, _REACH + step / 2, step)
        swing, pace = np.pi / 2 * np.sinh(places), np.pi / 2 * np.cosh(places) * step
        if np.isinf(low).any() or np.isinf(high).any():
            distance = np.exp(swing)
            nodes = (high - distance)[:, ::-1] if np.isinf(low).any() else low + distance
            weights = np.broadcast_to((distance * pace)[:: -1 if np.isinf(low).any() else 1], nodes.shape)
        else:
            distance = (high - low) / (1 + np.exp(2 * np.abs(swing)))
            nodes = np.where(places < 0, low + distance, high - distance)
            weights = (high - low) * pace / 2 / np.cosh(swing) ** 2
        return nodes, np.where((nodes > low) & (nodes < high), weights, 0)

    def _terms(self, low: np.ndarray, high: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        length = np.max(high - low) + 1
        count = int(max(length, 1)) if length <= 10_000 else 32 * 2**self.level
        offsets = np.arange(count, dtype=float)
        is_downwards = np.isinf(low).any()
        nodes = np.minimum(high, count // 2)[:, None] - offsets[::-1] if is_downwards else low[:, None] + offsets
        return nodes, 1.0 * ((nodes >= low[:, None]) & (nodes <= high[:, None]))


def nested(expr: Pending) -> arb:
    results: list[float] = []
    error = size = drift = math.inf
    for level in range(8):
        grid = _Grid(level)
        try:
            with np.errstate(all="ignore"):
                results.append(float(grid.rule(expr)({})))
        except _TooMany:
            break
        if len(results) > 1:
            change, drift, size = abs(results[-1] - results[-2]), abs(grid.size - size), grid.size
            error = 10 * (change + grid.lost * 2**level) + _ROUNDING * size
            if level > 1 and change <= _ROUNDING * size and drift < _DRIFT * size:
                break
        size = grid.size
    if not (error < 1e-4 * size and drift < _DRIFT * size):
        raise unsettled()
    return arb(results[-1], error)
