"""The lowest minima that a seeded search finds, with no start or part of one."""

from collections.abc import Iterator, Mapping
from itertools import combinations

import numpy as np

from lmscli.algebra.scope import current
from lmscli.solver.nonlinear.arithmetic import FLOATS
from lmscli.solver.nonlinear.curve import Curve
from lmscli.solver.nonlinear.descent import Landscape, Trials
from lmscli.solver.nonlinear.guesses import PERIODIC, Cycles, Draw
from lmscli.solver.nonlinear.observations import Sample
from lmscli.syntax.tree import Call, Node, names_in, walk

SCOUTED_ROWS, MIDDLE_ROWS = 256, 4096
_MOST_ROUNDS = 12
_FINALISTS = 6
_FAR_BETTER = 10
_DRAWN_VALUES = 2_000_000  # in the basis of one round's trials


def is_lower(cost: float, other: float) -> bool:
    """By more than rounding. The costs are those of a Sample, whose response is at most 1."""
    return bool(cost < other * (1 - 1e-7) - 1e-22)


def search(curve: Curve, sample: Sample, fixed: Mapping[str, float]) -> Trials:
    """Distinct low points, the lowest first; none if the model has no value anywhere tried. Each trial sets out with
    the `fixed` values. The effort is a count, never a time, so the result is the same on every run."""
    scout, whole = Landscape(curve, sample.thinned(SCOUTED_ROWS)), Landscape(curve, sample)
    found = _distinct(scout, _explore(scout, Cycles(sample), fixed), is_free=not fixed)
    if scout.sample is not sample and len(found.costs):
        middle = Landscape(curve, sample.thinned(MIDDLE_ROWS))
        found = _distinct(middle, middle.descend(found.points, 60), is_free=not fixed)
        found = Trials(*(part[found.costs <= 1.2 * found.costs[:1].max(initial=0)] for part in found))
    result = Trials(found.points[:0], found.costs[:0])
    for point in found.points:
        result = result.joined(settled(whole, point))
    return _distinct(whole, result, is_free=not fixed and len(sample.response) <= 2 * MIDDLE_ROWS)


def settled(landscape: Landscape, point: np.ndarray, reach: float = np.inf) -> Trials:
    """The bottom of this valley, as nearly as floats can find it."""
    rounds = max(30, min(400, 2_000_000 // len(landscape.sample.response)))
    return landscape.descend(point[None], rounds, tolerance=1e-28, damping=1e-8, reach=reach)


def _explore(landscape: Landscape, cycles: Cycles, fixed: Mapping[str, float]) -> Trials:
    curve, random = landscape.curve, np.random.default_rng(0)
    unknown = [name for name in curve.nonlinear if name not in fixed]
    count = min(200 * len(unknown), 800, _DRAWN_VALUES // len(landscape.sample.response) // (len(curve.linear) + 1))
    count = max(count, 32)

    def drawn(size: int, kept: Mapping[str, float]) -> Trials:
        return landscape.trials(Draw(curve, landscape.sample, cycles, random, size, kept).points())

    def descended(trials: Trials, size: int) -> Trials:
        # The lowest starts often share one valley, so some are taken as they come.
        finite = trials.points[np.isfinite(trials.costs)]
        return landscape.descend(np.concatenate([trials.best(size // 8).points, finite[: size // 16]]), 8)

    if not unknown:
        return landscape.descend(drawn(1, fixed).points, 200).best(1)
    groups = [group for group in _groups(curve) if set(group) < set(unknown)]
    found, idle = Trials(np.empty((0, len(curve.nonlinear))), np.empty(0)), 0
    for number in range(_MOST_ROUNDS):
        current().progress("Looking for a start", number, _MOST_ROUNDS)
        fresh = descended(drawn(count, fixed), count).best(12)
        for group in groups if len(found.costs) else ():
            # One term is placed anew while the others stay: peaks and frequencies are found one at a time.
            best = dict(zip(curve.nonlinear, found.points[0], strict=True))
            size = max(count // len(groups), 32)
            kept = {name: value for name, value in best.items() if name not in group}
            fresh = fresh.joined(descended(drawn(size, kept), size).best(3))
        fresh = landscape.descend(np.concatenate([fresh.points, found.points[:2]]), 40, damping=1e-5).best(16)
        is_gain = len(fresh.costs) and (not len(found.costs) or is_lower(fresh.costs[0], 0.999 * found.costs[0]))
        found, idle = found.joined(fresh).best(200), 0 if is_gain else idle + 1
        if len(found.costs) and idle >= min(len(unknown), 3):
            break
    current().progress("Looking for a start", _MOST_ROUNDS, _MOST_ROUNDS)
    # Among oscillations faster than the rows can show, some will always fit the noise a little better.
    is_slow = _turning(landscape, found.points).max(axis=0, initial=0) <= 2 * np.pi * (1.1 * cycles.most + 1)
    is_kept = is_slow | (found.costs <= found.costs[is_slow].min(initial=np.inf) / _FAR_BETTER)
    return Trials(found.points[is_kept], found.costs[is_kept])


def _angles(curve: Curve) -> list[Node]:
    """The arguments of periodic functions that the parameters move."""
    calls = [part for part in walk(curve.formula) if isinstance(part, Call) and part.function in PERIODIC]
    return [call.arguments[0] for call in calls if curve.parameters_in(call)]


def _turning(landscape: Landscape, points: np.ndarray) -> np.ndarray:
    """How far each angle turns across the data, at each point."""
    program, angles = landscape.curve.program, _angles(landscape.curve)
    values = program.run([*map(program.slot, angles)], FLOATS, landscape.given(points))
    return np.reshape([np.ptp(value, axis=1) for value in values], (len(angles), len(points)))


def _groups(curve: Curve) -> list[tuple[str, ...]]:
    """The nonlinear parameters of each term."""
    terms = [part for term in curve.terms.values() for part in curve.summands(term)]
    return [group for group in dict.fromkeys(tuple(curve.parameters_in(term)) for term in terms) if group]


def _distinct(landscape: Landscape, trials: Trials, is_free: bool) -> Trials:
    """One point for each level of the rss: with `is_free`, the most natural of those that tie."""
    trials = trials.best(len(trials.costs))
    chosen: list[np.ndarray] = []
    while len(trials.costs) and len(chosen) < _FINALISTS:
        is_tied = np.array([not is_lower(trials.costs[0], cost) for cost in trials.costs])
        tied = trials.points[is_tied]
        chosen.append(_natural(landscape, tied, trials.costs[0]) if is_free else tied[0])
        trials = Trials(trials.points[~is_tied], trials.costs[~is_tied])
    return landscape.trials(np.array(chosen)) if chosen else trials


def _natural(landscape: Landscape, points: np.ndarray, cost: float) -> np.ndarray:
    """Of equally good points: the slowest oscillation, then positive scales, then positive amplitudes, then phases
    near zero, then like terms in rising order."""
    curve = landscape.curve
    best = points[0]
    for _ in range(2 * len(curve.nonlinear) + 2):
        phases = _phases(landscape, best)
        points = np.array([*points, *_images(curve, best, phases)])
        costs, _, coefficients, _ = landscape.project(points)
        turning = _turning(landscape, points).sum(axis=0)
        is_tied = np.array([not is_lower(cost, other) for other in costs])
        is_tied &= turning <= 1.001 * turning[is_tied].min(initial=np.inf)
        ranks = {
            row: (
                sum(value < 0 for place, value in enumerate(points[row]) if place not in phases),
                (coefficients[row] < 0).sum(),
                round(sum(abs(points[row, place] - home) / turn for place, (turn, home) in phases.items()), 3),
                [float(f"{abs(value):.3g}") for value in points[row]],
            )
            for row in np.flatnonzero(is_tied)
        }
        winner = points[min(ranks, key=ranks.__getitem__)] if ranks else best
        if np.array_equal(winner, best):
            break
        best, points = winner, winner[None]
    return best


def _phases(landscape: Landscape, point: np.ndarray) -> dict[int, tuple[float, float]]:
    """For each parameter that only shifts an angle: the change that makes one turn, and the value to stay near."""
    curve, program, found = landscape.curve, landscape.curve.program, {}
    for angle in _angles(curve):
        for name in curve.parameters_in(angle):
            slots = [program.slot(angle), program.derivative(program.slot(angle), name)]
            values, slope = program.run(slots, FLOATS, landscape.given(point[None]))
            if np.size(slope) == 1 < np.size(values) and (rate := float(np.ravel(slope)[0])):
                place = curve.nonlinear.index(name)
                # In sin(w*(x - c)), c is a place on the x axis, and belongs at the start of the data.
                is_place = any(name in names_in(part) and curve.has_data(part) for part in curve.summands(angle))
                found[place] = 2 * np.pi / abs(rate), (point[place] - values.flat[0] / rate) * is_place
    return found


def _images(curve: Curve, point: np.ndarray, phases: Mapping[int, tuple[float, float]]) -> Iterator[np.ndarray]:
    """Points that a symmetry of the model might make as good as this one."""
    groups = [[curve.nonlinear.index(name) for name in group] for group in _groups(curve)]
    subsets = {subset for group in groups for size in (1, 2, 3) for subset in combinations(group[:8], size)}
    for subset in sorted(subsets):
        image = point.copy()
        image[list(subset)] *= -1
        yield image
    for place, (turn, home) in phases.items():
        for half in (0, turn / 2):
            image = point.copy()
            image[place] = home + (point[place] + half - home + turn / 2) % turn - turn / 2
            yield image
    for first, second in combinations(groups, 2):
        if len(first) == len(second):
            image = point.copy()
            image[first + second] = point[second + first]
            yield image
