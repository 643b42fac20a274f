"""Integrals and sums within each other, estimated in floating point on grids that are refined until they agree.

Each integral uses the double-exponential rule, which tolerates singular and infinite ends. Agreement alone would not
show a peak that every grid steps over. So a survey first finds the fine detail; the ranges are cut there, and whatever
still has no node near it counts as error.
"""

import math
from collections.abc import Mapping
from itertools import pairwise

import numpy as np
import sympy
from flint import arb

from lmscli.calculus.atoms import INFINITY, Expr, Pending
from lmscli.calculus.quadrature.adaptive import unsettled
from lmscli.calculus.quadrature.compiling import Compiled, Point, compiled
from lmscli.calculus.quadrature.floats import FUNCTIONS
from lmscli.calculus.quadrature.intervals import as_float
from lmscli.calculus.quadrature.nesting import Dimension, Leaf, leaves, own_ridges, ridge_line, standardised
from lmscli.calculus.quadrature.survey import Survey, surveyed
from lmscli.errors import LimitError

_MOST_POINTS = 3 * 10**7
_CHUNK = 10**6
_LEVELS = 8
_ROUNDING = 2e-14
_GAMMA_ROUNDING = 1e-12  # SciPy finds a large binomial or beta through logarithms
_DRIFT = 1e-2  # of the integral of the absolute value, which a pole would keep growing
_REACH = 4.0  # of the rule's own variable
_FLANK = sympy.Rational(17, 4)  # of a ridge's argument: six standard deviations
_FINEST_RIDGE = 1e-14  # relative to its centre; a narrower one can fall between two floats
_SLIVER = 2e-15
_ALL_TERMS = 10_000
_MOST_CUTS = 12
_CUT_LEVEL = 4  # detail that this level of the rule misses is given a cut

Cuts = Mapping[Expr, list[float]]


class _TooMany(Exception):
    pass


class _Grid:
    """One fineness of every rule. Each doubles the nodes of an integral and the terms of a sum."""

    def __init__(self, level: int, cuts: Cuts) -> None:
        self.level, self.cuts = level, cuts
        self.points = 0
        self.size = 0.0  # the outermost integral of the absolute value
        self.lost = 0.0  # the largest term there beside one that could not be computed

    def compile(self, expr: Expr) -> Compiled:
        return compiled(expr, self._special, FUNCTIONS)

    def _special(self, expr: Expr) -> Compiled | None:
        if not expr.free_symbols:
            value = np.float64(as_float(expr))
            return lambda point: value
        return self.rule(expr) if isinstance(expr, Pending) else None

    def rule(self, expr: Expr) -> Compiled:
        integrand, index, low, high = expr.args
        function, start, end = map(self.compile, (integrand, low, high))
        known = expr.free_symbols
        lines = [ridge_line(ridge, index) for ridge in own_ridges(integrand, index)]
        marks = [self.compile(mark) for mark in _marks(integrand, index) if mark.free_symbols]
        marks += [self.compile(sympy.Rational(cut)) for cut in self.cuts[index]]
        # Beside a narrow ridge, an infinite interval on the scale of 1 would put its first node far past it.
        units = [self.compile(width) for _, width in lines]
        centres = [self.compile(centre) for centre, _ in lines]

        def flat(point: Point) -> np.ndarray:
            count = max((len(values) for values in point.values()), default=1)
            first, last, *inner = (np.broadcast_to(part(point), count) for part in (start, end, *marks))
            if index.is_integer:
                nodes, weights = self.terms(first, last)
            else:
                cuts = [first, *np.sort([np.clip(np.nan_to_num(mark), first, last) for mark in inner], axis=0), last]
                unit = np.clip(
                    np.min([np.broadcast_to(each(point), count) for each in units] or [np.ones(1)], axis=0), 1e-4, 1
                )
                rules = [self.nodes(left[:, None], right[:, None], unit[:, None]) for left, right in pairwise(cuts)]
                nodes, weights = (np.concatenate(parts, axis=1) for parts in zip(*rules, strict=True))
            is_cut_off = (low == -INFINITY, high == INFINITY) if index.is_integer else (True, True)
            self.points += nodes.size
            if self.points > _MOST_POINTS:
                raise _TooMany
            terms = function({**{name: values[:, None] for name, values in point.items()}, index: nodes}) * weights
            total = self._added(np.where(weights == 0, 0, terms), not known, is_cut_off)
            for centre, width in zip(centres, units, strict=True):
                place = centre(point)
                is_blurred = (first <= place) & (place <= last) & (width(point) < _FINEST_RIDGE * np.abs(place))
                total = np.where(is_blurred, np.nan, total)
            return total

        def value(point: Point) -> np.ndarray:
            if not known:
                return flat({})[0]
            arrays = dict(zip(known, np.broadcast_arrays(*(point[name] for name in known)), strict=True))
            shape = next(iter(arrays.values())).shape
            columns = {name: values.ravel() for name, values in arrays.items()}
            rows = max(1, int(_CHUNK / ((len(marks) + 1) * 32 * 2**self.level)))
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

    def nodes(self, low: np.ndarray, high: np.ndarray, unit: np.ndarray | float = 1) -> tuple[np.ndarray, np.ndarray]:
        step = 0.25 / 2**self.level
        places = np.arange(-_REACH, _REACH + step / 2, step)
        swing, pace = np.pi / 2 * np.sinh(places), np.pi / 2 * np.cosh(places) * step
        if np.isinf(low).any() or np.isinf(high).any():
            distance = np.atleast_2d(np.exp(swing) * unit)
            nodes = (high - distance)[:, ::-1] if np.isinf(low).any() else low + distance
            weights = np.broadcast_to((distance * pace)[:, :: -1 if np.isinf(low).any() else 1], nodes.shape)
        else:
            distance = (high - low) / (1 + np.exp(2 * np.abs(swing)))
            nodes = np.where(places < 0, low + distance, high - distance)
            weights = (high - low) * pace / 2 / np.cosh(swing) ** 2
        # No float is nearer to 1 than 1e-16. Every other grid stops further off, so that its change shows what is lost.
        last = np.where((high == 1) & (self.level % 2 == 1), 1 - _SLIVER, high)
        return nodes, np.where((nodes > low) & (nodes < last), weights, 0)

    def terms(self, low: np.ndarray, high: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        length = np.max(high - low) + 1
        count = int(max(length, 1)) if length <= _ALL_TERMS else int(32 * 2**self.level)
        offsets = np.arange(count, dtype=float)
        is_downwards = np.isinf(low).any()
        nodes = np.minimum(high, count // 2)[:, None] - offsets[::-1] if is_downwards else low[:, None] + offsets
        return nodes, 1.0 * ((nodes >= low[:, None]) & (nodes <= high[:, None]))

    def unseen(self, axis: Dimension, low: np.ndarray, high: np.ndarray) -> np.ndarray:
        """Return whether each interval has no node in or beside it or, in a sum, has a term that is left out."""
        if axis.index.is_integer:
            if not (axis.low.is_infinite or axis.high.is_infinite) and (axis.high - axis.low).free_symbols:
                return np.zeros(len(low), bool)  # the rule takes every term, or else does not settle
            first, last = (0.0 if end.free_symbols else as_float(end) for end in (axis.low, axis.high))
            terms = self.terms(np.array([first]), np.array([last]))[0]
            return (low < terms.min()) | (high > terms.max())
        ends = [as_float(axis.low), *sorted(self.cuts[axis.index]), as_float(axis.high)]
        rules = (self.nodes(np.array([[left]]), np.array([[right]])) for left, right in pairwise(ends))
        places = np.sort(np.concatenate([nodes[weights > 0] for nodes, weights in rules]))
        margin = (high - low) / 2
        return np.searchsorted(places, low - margin) == np.searchsorted(places, high + margin, "right")

    def missed(self, survey: Survey) -> float:
        """Return the share of the integral in detail that this grid does not see, or that rounding blurs."""
        share = survey.unresolved
        for axis, low, high, stake in zip(survey.axes, survey.low, survey.high, survey.stake, strict=True):
            blur = 0 if axis.index.is_integer else np.spacing(np.maximum(abs(low), abs(high))) / (high - low)
            share += float((stake * np.where(self.unseen(axis, low, high), 1, np.minimum(blur, 1))).sum())
        return share


def _marks(integrand: Expr, index: Expr) -> list[Expr]:
    """Return the centre and the flanks of each ridge."""
    lines = [ridge_line(ridge, index) for ridge in own_ridges(integrand, index)]
    return [centre + side * _FLANK * width for centre, width in lines for side in (-1, 0, 1)]


def _first_cuts(expr: Expr) -> dict[Expr, list[float]]:
    """Cut each range at the ridges that stay in one place, and the whole line at least once."""
    cuts = {}
    for part in expr.atoms(Pending):
        integrand, index, low, high = part.args
        places = {as_float(mark) for mark in _marks(integrand, index) if not mark.free_symbols} or {0.0}
        cuts[index] = [] if index.is_integer else [x for x in sorted(places) if as_float(low) < x < as_float(high)]
    return cuts


def _add_cuts(survey: Survey, cuts: dict[Expr, list[float]]) -> None:
    """Cut each range at its finest detail that the rule would miss, and again for as long as that helps."""
    grid = _Grid(_CUT_LEVEL if len(survey.axes) < 3 else _CUT_LEVEL - 1, cuts)
    for axis, low, high, stake in zip(survey.axes, survey.low, survey.high, survey.stake, strict=True):
        own, shares = cuts[axis.index], []
        count = len(own)
        while not axis.index.is_integer:
            missed = np.where(grid.unseen(axis, low, high), stake, 0)
            shares.append(missed.sum())
            if shares[-1] < _ROUNDING or len(shares) > _MOST_CUTS:
                del own[
                    count + next(k for k, share in enumerate(shares) if share <= 10 * max(min(shares), _ROUNDING)) :
                ]
                break
            place = (missed / (high - low)).argmax()
            own.append(float(low[place] + high[place]) / 2)


def _survey(leaf: Leaf, cuts: dict[Expr, list[float]]) -> Survey:
    def size() -> float:
        found = float(_Grid(-1 if len(leaf.axes) > 2 else 0, cuts).rule(leaf.size())({}))
        return found if math.isfinite(found) else 0

    # A node that falls on a narrow peak makes the size far too large, and too much is then taken as negligible.
    estimate = size()
    while True:
        survey, before = surveyed(leaf, estimate), sum(map(len, cuts.values()))
        _add_cuts(survey, cuts)
        if before == sum(map(len, cuts.values())) or (later := size()) >= estimate / 10:
            return survey
        estimate = later


def nested(expr: Pending) -> arb:
    """Return an estimate of an integral or sum that has others inside it. Raise Unsettled if none is found."""
    has_gammas = expr.has(sympy.gamma, sympy.factorial, sympy.binomial, sympy.beta, sympy.uppergamma)
    try:
        with np.errstate(all="ignore"):
            return _refined(standardised(expr), _GAMMA_ROUNDING if has_gammas else _ROUNDING)
    except _TooMany:
        raise unsettled() from None


def _term_count(axis: Dimension) -> int | None:
    """Return the length of a sum of which every grid takes every term, and None for any other axis."""
    count = axis.high - axis.low + 1
    return int(count) if axis.index.is_integer and count.is_Integer and count <= _ALL_TERMS else None


def _refined(expr: Expr, rounding: float) -> arb:
    cuts = _first_cuts(expr)
    counts = {leaf: [_term_count(axis) for axis in leaf.axes] for leaf in leaves(expr)}
    if (most := max(math.prod(filter(None, each)) for each in [[], *counts.values()])) > _MOST_POINTS:
        raise LimitError(f"This sum has no closed form, and {most:,} terms: the limit is {_MOST_POINTS:,}.")
    surveys = [_survey(leaf, cuts) for leaf, each in counts.items() if not all(each)]
    results: list[float] = []
    error = size = drift = change = math.inf
    for level in range(_LEVELS if sum(survey.unresolved for survey in surveys) < 1e-4 else 0):
        grid = _Grid(level, cuts)
        try:
            results.append(float(grid.rule(expr)({})))
        except _TooMany:
            break
        if len(results) > 1:
            earlier, change, drift = change, abs(results[-1] - results[-2]), abs(grid.size - size)
            missed = sum(map(grid.missed, surveys)) * grid.size
            # Once rounding has taken over, two grids can agree by chance.
            noise = earlier if rounding * grid.size < change and earlier < 1000 * change else 0
            error = 10 * (max(change, noise) + grid.lost * 2**level) + missed + rounding * grid.size
            if level > 2 and grid.lost > 1e-3 * grid.size:
                break
            if level > 1 and max(change, missed / 4) <= rounding * grid.size and drift < _DRIFT * grid.size:
                size = grid.size
                break
        size = grid.size
    if not (error < 1e-4 * size and drift < _DRIFT * size):
        raise unsettled()
    return arb(results[-1], error)
