"""The lowest minima that a seeded search finds, with no start or part of one."""

from collections.abc import Mapping

import numpy as np

from lmscli.algebra.scope import current
from lmscli.commands.nls.solver.curve import Curve
from lmscli.commands.nls.solver.descent import Trials, VariableProjection, is_lower
from lmscli.commands.nls.solver.observations import Sample
from lmscli.commands.nls.solver.starts import Periodogram, StartSampler
from lmscli.commands.nls.solver.symmetries import angle_ranges, natural

SCOUTED_ROWS, MIDDLE_ROWS = 256, 4096
_MOST_ROUNDS = 12
_FINALISTS = 6
_FAR_BETTER = 10
_MOST_WORK = 2e9


def search(curve: Curve, sample: Sample, fixed: Mapping[str, float], effort: float = 1) -> Trials:
    """Distinct low points, the lowest first; none if the model has no value anywhere tried. Each trial sets out with
    the `fixed` values. The effort is a count, never a time, so the result is the same on every run."""
    scout, whole = VariableProjection(curve, sample.thinned(SCOUTED_ROWS)), VariableProjection(curve, sample)
    found = _distinct(scout, _explore(scout, Periodogram(sample), fixed, effort * _MOST_WORK), is_free=not fixed)
    if scout.sample is not sample and len(found.costs):
        middle = VariableProjection(curve, sample.thinned(MIDDLE_ROWS))
        found = _distinct(middle, middle.descend(found.points, 60), is_free=not fixed)
        found = Trials(*(part[found.costs <= 1.2 * found.costs[:1].max(initial=0)] for part in found))
    result = Trials(found.points[:0], found.costs[:0])
    for point in found.points:
        if whole.work < effort * _MOST_WORK / 4:
            result = result.joined(settled(whole, point))
    return _distinct(whole, result, is_free=not fixed and len(sample.response) <= 2 * MIDDLE_ROWS)


def settled(projection: VariableProjection, point: np.ndarray, reach: float = np.inf) -> Trials:
    """The bottom of this valley, as nearly as floats can find it."""
    rounds = max(30, min(400, 2_000_000 // len(projection.sample.response)))
    return projection.descend(point[None], rounds, tolerance=1e-28, damping=1e-8, reach=reach)


def _explore(
    projection: VariableProjection, periodogram: Periodogram, fixed: Mapping[str, float], most_work: float
) -> Trials:
    curve, random = projection.curve, np.random.default_rng(0)
    unknown = [name for name in curve.nonlinear if name not in fixed]
    trial_work = len(projection.sample.response) * len(curve.program.steps)
    count = max(32, min(200 * len(unknown), 800, int(most_work / 30 / trial_work)))

    def drawn(size: int, kept: Mapping[str, float]) -> Trials:
        return projection.trials(StartSampler(curve, projection.sample, periodogram, random, size, kept).points())

    def descended(trials: Trials, size: int) -> Trials:
        # The lowest starts often share one valley, so some are taken as they come.
        finite = trials.points[np.isfinite(trials.costs)]
        return projection.descend(np.concatenate([trials.best(size // 8).points, finite[: size // 16]]), 8)

    if not unknown:
        return projection.descend(drawn(1, fixed).points, 200).best(1)
    groups = [group for group in curve.groups if set(group) < set(unknown)]
    found, idle = Trials(np.empty((0, len(curve.nonlinear))), np.empty(0)), 0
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
    """One point for each level of the rss: with `is_free`, the most natural of those that tie."""
    trials = trials.best(len(trials.costs))
    chosen: list[np.ndarray] = []
    while len(trials.costs) and len(chosen) < max(2, _FINALISTS - len(projection.curve.groups) // 2):
        is_tied = np.array([not is_lower(trials.costs[0], cost) for cost in trials.costs])
        tied = trials.points[is_tied]
        chosen.append(natural(projection, tied, trials.costs[0]) if is_free else tied[0])
        trials = Trials(trials.points[~is_tied], trials.costs[~is_tied])
    return projection.trials(np.array(chosen)) if chosen else trials
