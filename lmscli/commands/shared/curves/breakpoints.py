"""Parameters that place a corner or a jump: trying each gap between the rows, and the interval of a jump's place."""

from functools import reduce

import numpy as np
from flint import arb, ctx

from lmscli.algebra.evaluate import evaluate, numeric_constants
from lmscli.algebra.scalar import Scalar, scalar
from lmscli.commands.shared.curves.arithmetic import FLOATS
from lmscli.commands.shared.curves.curve import Curve
from lmscli.commands.shared.curves.descent import LONG_ROWS, Trials, VariableProjection, is_lower
from lmscli.commands.shared.curves.expansion import Point
from lmscli.commands.shared.curves.lagrange import Boundary
from lmscli.commands.shared.curves.newton import Minimum
from lmscli.commands.shared.curves.observations import Observations, Sample
from lmscli.syntax.linear import NotLinear, linear_terms
from lmscli.syntax.tree import Name, Node, Number

_VALUES_AT_ONCE = 2**17  # trials × rows
_FEWEST_TRIALS = 9
_ROOT_STEPS = 20


def scanned(projection: VariableProjection, point: np.ndarray, names: list[str]) -> Trials:
    """Return the lowest point found by moving each named parameter in turn into the gaps between the rows.

    The rss has a valley in each gap, and a descent does not see from one into the next.
    """
    best = projection.trials(point[None])
    for _ in range(1 if len(names) == 1 else 3):
        before = best.costs[0]
        for name in names:
            found = _best_gap(projection, best.points[0], name)
            if len(found.costs) and is_lower(found.costs[0], best.costs[0]):
                best = found
        if not is_lower(best.costs[0], before):
            break
    return best


def _best_gap(projection: VariableProjection, point: np.ndarray, name: str) -> Trials:
    """Try every gap, or in a long table evenly spaced ones, and then those around the best."""
    curve, place = projection.curve, projection.curve.nonlinear.index(name)
    slots = [*curve.gaps, *(curve.program.derivative(slot, name) for slot in curve.gaps)]
    values = curve.program.run(slots, FLOATS, projection.given(point[None]))
    pairs = zip(values[: len(curve.gaps)], values[len(curve.gaps) :], strict=True)
    crossings = np.unique(np.concatenate([np.ravel(point[place] - gap / slope) for gap, slope in pairs]))
    crossings = crossings[np.isfinite(crossings)]
    middles, batch = (crossings[1:] + crossings[:-1]) / 2, max(_VALUES_AT_ONCE // len(projection.sample.response), 1)
    best, count = Trials(point[None][:0], np.empty(0)), max(batch, _FEWEST_TRIALS)
    is_long = len(projection.sample.response) > LONG_ROWS
    if is_long:
        # Some of the rows have already placed it roughly.
        here, reach = int(np.searchsorted(middles, point[place])), len(middles) // 100 + count
        middles = middles[max(here - reach, 0) : here + reach]
    while len(middles):
        chosen = np.unique(np.linspace(0, len(middles) - 1, count).round().astype(int))
        points = np.repeat(point[None], len(chosen), axis=0)
        points[:, place] = middles[chosen]
        batches = (points[first : first + batch] for first in range(0, len(points), batch))
        parts = [projection.trials(x) if is_long else projection.descend(x, 12, damping=1e-4) for x in batches]
        costs = np.concatenate([part.costs for part in parts])
        best = best.joined(Trials(np.concatenate([part.points for part in parts]), costs)).best(1)
        if len(chosen) == len(middles):
            break
        lowest, width = int(costs.argmin()), max(count // 8, 1)
        middles = middles[chosen[max(lowest - width, 0)] : chosen[min(lowest + width, len(chosen) - 1)] + 1]
    return best


def centred(curve: Curve, sample: Sample, point: Point) -> Point:
    """Return the point with each jump moved to the middle of its interval, clear of the rows at its ends."""
    point = list(point)
    for place in map(curve.parameters.index, curve.jumps):
        low, high = (_edge(curve, sample, point, place, side) for side in (-1, 1))
        if low and high:
            point[place] = arb((low[0] + high[0]) / 2)
    return point


def with_jump_intervals(minimum: Minimum, data: Observations) -> Minimum | None:
    """Return the minimum with the interval over which each jump can move and change no fitted value.

    Each is put in the middle of its interval. Returns None if an interval has no end, or its end cannot be proved.
    """
    curve, point, intervals = minimum.curve, list(minimum.point), {}
    # Moving one jump may move the interval of another, so the intervals are found again once all are in place.
    for is_moving in (True, False)[: len(curve.jumps)]:
        for place in map(curve.parameters.index, curve.jumps):
            low, high = (_proved_edge(curve, data.softened, point, place, side) for side in (-1, 1))
            if low is None or high is None:
                return None
            intervals[place] = low, high
            if is_moving:
                point[place] = ((low + high) / 2).ball().real
    return minimum._replace(point=point, jump_intervals=intervals)


def _edge(curve: Curve, sample: Sample, point: Point, place: int, side: int) -> tuple[float, float, Sample] | None:
    """Return the last value of a parameter that keeps the fit as it is, the next float, and the rows that change."""
    values = np.array([float(value) for value in point])
    columns = [curve.parameters.index(name) for name in curve.nonlinear]

    def at(value: float) -> np.ndarray:
        return np.where(np.arange(len(values)) == place, value, values)

    def fitted(rows: Sample, value: float) -> np.ndarray:
        (found,) = curve.program.run([curve.value], FLOATS, _given(curve, rows, at(value)))
        return np.broadcast_to(found, len(rows.response))

    def is_feasible(value: float) -> bool:
        return bool(curve.polyhedron.contains(at(value)[columns], rounding=0) or not is_inside)

    is_inside = curve.polyhedron.contains(values[columns], rounding=0)
    inside, own, step = values[place], fitted(sample, values[place]), abs(values[place]) / 2**30 or 1e-30
    while np.isfinite(outside := inside + side * step):
        changed = np.flatnonzero(fitted(sample, outside) != own)
        if len(changed) or not is_feasible(outside):
            break
        inside, step = outside, 8 * step
    else:
        return None
    rows, own = sample.take(changed), own[changed]
    while (middle := (inside + outside) / 2) not in (inside, outside):
        is_same = (fitted(rows, middle) == own).all() and is_feasible(middle)
        inside, outside = (middle, outside) if is_same else (inside, middle)
    return inside, outside, rows


def _given(curve: Curve, sample: Sample, values: np.ndarray) -> dict[Node, np.ndarray]:
    return sample.given | dict(zip(map(Name, curve.parameters), values, strict=True))


def _proved_edge(curve: Curve, data: Observations, point: Point, place: int, side: int) -> Scalar | None:
    """Return the end of a jump's interval: where a row changes branch, or a constraint is met."""
    if (edge := _edge(curve, data.sample, point, place, side)) is None:
        return None
    inside, outside, rows = edge
    margin, values = side * 1e-12 * max(abs(outside), abs(float(point[place]))), np.array([*map(float, point)])
    slots, signs = [*curve.gaps, *curve.slacks], []
    for values[place] in (inside - margin, outside + margin):
        signs.append([gap > 0 for gap in curve.program.run(slots, FLOATS, _given(curve, rows, values))])
    roots = []
    for slot, before, after in zip(slots, *signs, strict=True):
        crossed = rows.distinct(before != after) if np.ndim(before) else [None] if before != after else []
        for row in crossed:
            boundary = Boundary(slot, 1, {} if row is None else data.inputs_at(row))
            if (root := _root(curve, boundary, point, place, arb(inside))) is None:
                return None
            roots.append(_exact_root(curve, slot, place, {} if row is None else data.cells_at(row)) or scalar(root))
    if roots and all(root.rational is not None for root in roots):
        return min(roots, key=lambda root: side * root.value)
    return scalar(reduce(arb.min if side > 0 else arb.max, (root.ball().real for root in roots))) if roots else None


def _exact_root(curve: Curve, slot: int, place: int, cells: dict[str, Scalar]) -> Scalar | None:
    """Return the value of a parameter that makes a slot zero in a row, if that is linear in it alone."""
    name, gap = curve.parameters[place], curve.program.tree(slot)
    if gap is None or curve.parameters_in(gap) != [name]:
        return None
    try:
        terms = linear_terms(gap, [name])
    except NotLinear:
        return None
    constant, slope = (evaluate(terms.get(key, Number("0")), numeric_constants() | cells, True) for key in (None, name))
    return -constant / slope


def _root(curve: Curve, boundary: Boundary, point: Point, place: int, value: arb) -> arb | None:
    """Return the value of one parameter at which a boundary is met, by Newton's method and its interval test."""

    def jet(value: arb) -> np.ndarray:
        moved = [*point[:place], value, *point[place + 1 :]]
        return boundary.jet(curve.with_branches_at(moved), moved)[[0, 1 + place]]

    radius = ((abs(value) + abs(point[place])) / arb(2) ** (ctx.prec // 2)).abs_upper()
    for _ in range(_ROOT_STEPS):
        step = -jet(value)[0] / jet(arb(value, radius))[1]
        if abs(step) < radius:
            return value + step
        value = (value + step).mid()
    return None
