"""The lowest minima that a seeded search finds, with no start or part of one."""

from collections.abc import Mapping

import numpy as np

from lmscli.algebra.scope import current
from lmscli.commands.shared.curves.breakpoints import scanned
from lmscli.commands.shared.curves.curve import Curve
from lmscli.commands.shared.curves.descent import MIDDLE_ROWS, Trials, VariableProjection, is_lower, projection_of
from lmscli.commands.shared.curves.observations import Sample
from lmscli.commands.shared.curves.starts import Periodogram, StartSampler
from lmscli.commands.shared.curves.symmetries import angle_ranges, natural

_SCOUTED_ROWS = 256
_MOST_ROUNDS = 12
_FINALISTS = 6
_FAR_BETTER = 10
_MOST_WORK = 2e9


def search(
    curve: Curve, sample: Sample, fixed: Mapping[str, float], effort: float = 1, seeds: np.ndarray | None = None
) -> Trials:
    """Return distinct low points that meet the constraints, the lowest first; none if the model has no value.

    Each trial sets out with the `fixed` values, and the rows of `seeds` are further starts for a fit with no
    constraints. The effort is a count and never a time, so every run gives the same.
    """
    scout, whole = VariableProjection(curve, sample.thinned(_SCOUTED_ROWS)), projection_of(curve, sample)
    seeds = np.empty((0, len(curve.nonlinear))) if seeds is None else seeds
    if curve.constraints:
        free = search(curve.unconstrained, sample, fixed, effort)
        seeds = whole.reduced(projection_of(curve.unconstrained, sample).completed(free.points))
        if curve.polyhedron.contains(seeds[:1]).any():
            return whole.trials(seeds).best(len(seeds))
    periodogram = Periodogram(_regular_rows(curve, sample))
    found = _explore(scout, periodogram, fixed, effort * _MOST_WORK, curve.polyhedron.nearest(seeds))
    found = _distinct(scout, _with_scan(scout, found, curve.breakpoints), is_free=not fixed)
    if scout.sample is not sample and len(found.costs):
        middle = VariableProjection(curve, sample.thinned(MIDDLE_ROWS))
        found = _distinct(
            middle, _with_scan(middle, middle.descend(found.points, 60), curve.breakpoints), is_free=not fixed
        )
        found = Trials(*(part[found.costs <= 1.2 * found.costs[:1].max(initial=0)] for part in found))
    result = Trials(found.points[:0], found.costs[:0])
    for point in found.points:
        if whole.work < effort * _MOST_WORK / 4:
            result = result.joined(settled(whole, point))
    if len(sample.response) > MIDDLE_ROWS:
        result = _with_scan(whole, result, curve.jumps)
    return _distinct(whole, result, is_free=not fixed and len(sample.response) <= 2 * MIDDLE_ROWS)


def settled(projection: VariableProjection, point: np.ndarray, reach: float = np.inf) -> Trials:
    """Return the bottom of this valley, as nearly as floats can find it."""
    rounds = max(30, min(400, 2_000_000 // len(projection.sample.response)))
    return projection.descend(point[None], rounds, tolerance=1e-28, damping=1e-8, reach=reach)


def _with_scan(projection: VariableProjection, trials: Trials, names: list[str]) -> Trials:
    """Add the lowest point that moving these breakpoints of the best trial leads to."""
    best = trials.best(1).points
    return trials.joined(scanned(projection, best[0], names)) if names and len(best) else trials


def _regular_rows(curve: Curve, sample: Sample) -> Sample:
    """Return the rows in which the parts of the formula have values of their own, and not just a limit as a whole."""
    if not curve.singular:
        return sample
    return sample.take(np.flatnonzero(~np.any([sample.given[row.condition] for row in curve.singular], axis=0)))


def _explore(
    projection: VariableProjection,
    periodogram: Periodogram,
    fixed: Mapping[str, float],
    most_work: float,
    seeds: np.ndarray,
) -> Trials:
    """Descend from the `seeds` and from rounds of random starts, until some rounds have gained nothing."""
    curve, random = projection.curve, np.random.default_rng(0)
    free = VariableProjection(curve.unconstrained, projection.sample) if curve.constraints else projection
    unknown, rows = (
        [name for name in free.curve.nonlinear if name not in fixed],
        _regular_rows(curve, projection.sample),
    )
    trial_work = len(projection.sample.response) * len(curve.program.steps)
    count = max(32, min(200 * len(unknown), 800, int(most_work / 30 / trial_work)))

    def drawn(size: int, kept: Mapping[str, float]) -> Trials:
        kept = {name: value for name, value in kept.items() if name in free.curve.nonlinear}
        points = StartSampler(free.curve, rows, periodogram, random, size, kept).points()
        if curve.constraints:
            for place, name in enumerate(free.curve.nonlinear):
                if name in curve.constrained:
                    points[:, place] = curve.polyhedron.redrawn(points[:, place], curve.nonlinear.index(name), random)
            points = curve.polyhedron.nearest(projection.reduced(free.completed(points)))
        return projection.trials(points)

    def descended(trials: Trials, size: int) -> Trials:
        # The lowest starts often share one valley, so some are taken as they come.
        finite = trials.points[np.isfinite(trials.costs)]
        return projection.descend(np.concatenate([trials.best(size // 8).points, finite[: size // 16]]), 8)

    if not unknown:
        return projection.descend(drawn(1, fixed).points, 200).best(1)
    groups = [group for group in free.curve.groups if set(group) < set(unknown)]
    found, idle = projection.descend(seeds, 40).best(len(seeds)) if len(seeds) else Trials(seeds, np.empty(0)), 0
    for number in range(_MOST_ROUNDS):
        fresh = descended(drawn(count, fixed), count).best(12)
        for group in groups if number and len(found.costs) else ():
            current().progress("Looking for a start", min(projection.work, most_work), most_work)
            if projection.work > most_work:
                break
            # One term is placed anew while the others stay: peaks and frequencies are found one at a time.
            best = dict(zip(curve.nonlinear, found.joined(fresh).best(1).points[0], strict=True))
            size = max(count // len(groups), 32)
            kept = {name: value for name, value in best.items() if name not in group}
            fresh = fresh.joined(descended(drawn(size, kept), size).best(3))
        kept_on = max(2, min(16, count // 16))
        fresh = projection.descend(np.concatenate([fresh.best(kept_on).points, found.points[:1]]), 40, damping=1e-5)
        fresh = fresh.best(kept_on)
        is_gain = len(fresh.costs) and (not len(found.costs) or is_lower(fresh.costs[0], 0.999 * found.costs[0]))
        found, idle = found.joined(fresh).best(200), 0 if is_gain else idle + 1
        if projection.work > most_work or (len(found.costs) and idle >= min(len(unknown), 3)):
            break
    current().progress("Looking for a start", most_work, most_work)
    # Among oscillations faster than the rows can show, some will always fit the noise a little better.
    is_slow = angle_ranges(projection, found.points).max(axis=0, initial=0) <= 2 * np.pi * (1.1 * periodogram.most + 1)
    is_kept = is_slow | (found.costs <= found.costs[is_slow].min(initial=np.inf) / _FAR_BETTER)
    return Trials(found.points[is_kept], found.costs[is_kept])


def _distinct(projection: VariableProjection, trials: Trials, is_free: bool) -> Trials:
    """Return one point for each level of the rss: with `is_free`, the most natural of those that tie."""
    trials = trials.best(len(trials.costs))
    chosen: list[np.ndarray] = []
    while len(trials.costs) and len(chosen) < max(2, _FINALISTS - len(projection.curve.groups) // 2):
        is_tied = np.array([not is_lower(trials.costs[0], cost) for cost in trials.costs])
        tied = trials.points[is_tied]
        chosen.append(natural(projection, tied, trials.costs[0]) if is_free else tied[0])
        trials = Trials(trials.points[~is_tied], trials.costs[~is_tied])
    return projection.trials(np.array(chosen)) if chosen else trials
