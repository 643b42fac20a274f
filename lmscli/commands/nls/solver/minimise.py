"""The nonlinear least-squares fit."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from flint import arb

from lmscli.algebra.scope import current
from lmscli.commands.nls.solver.curve import Curve
from lmscli.commands.nls.solver.descent import Trials, VariableProjection, from_start, is_lower
from lmscli.commands.nls.solver.expansion import Point, expand, solve_definite
from lmscli.commands.nls.solver.failures import NowhereDefined, no_fit, point_text, short
from lmscli.commands.nls.solver.newton import Minimum, Unconverged, refine
from lmscli.commands.nls.solver.noise_free import constrained
from lmscli.commands.nls.solver.observations import Observations
from lmscli.commands.nls.solver.search import MIDDLE_ROWS, search, settled
from lmscli.commands.nls.solver.symmetries import has_twin
from lmscli.errors import NoAnswer, counted

_TRIED_SIZE = 50_000  # rows × parameters², over the further points that are polished if the best is no minimum
_GLANCE = 0.05  # of the full search, to see whether the minimum that a start led to is beaten


class SearchResult(NamedTuple):
    """`is_from_start` says whether the user's start led here. `lower` is a better point elsewhere, with its rss."""

    minimum: Minimum
    is_from_start: bool
    lower: tuple[Point, arb] | None = None


@np.errstate(all="ignore")
def minimise(curve: Curve, data: Observations, start: Mapping[str, float]) -> SearchResult:
    """A strict local minimum of (y − f)ᵀW(y − f), at which the Jacobian has full rank, as balls that hold it.

    It is subject to the rows with no noise. It is the one that `start` leads to, which may name only some parameters.
    With no start, or one that leads to no minimum, it is the lowest that the search finds; that no lower one exists is
    not proved.
    Raises NoAnswer, with the best point and the cause, if the lowest point found is not such a minimum.
    """
    soft = data.softened
    if soft.count < len(curve.parameters):
        counts = f"{counted(soft.count, 'observation')} cannot determine {counted(len(curve.parameters), 'parameter')}"
        raise NoAnswer(f"There is no unique fit: {counts}.", "Add data, or give a parameter its value with --set.")
    projection = VariableProjection(curve, soft.sample)

    def balls(point: np.ndarray) -> Point:
        return [arb(value) for value in projection.completed(point)]

    own = current().once("point from the start", lambda: _led_from(projection, start))
    result = _refined(curve, data, balls(own.points[0])) if len(own.costs) else None
    effort = _GLANCE if isinstance(result, Minimum) else 1
    found = current().once(("points from the search", effort), lambda: search(curve, soft.sample, {}, effort))
    if isinstance(result, Minimum):
        if not len(found.costs) or not is_lower(found.costs[0], 0.999 * own.costs[0]):
            return SearchResult(result, True)
        lower = balls(found.points[0])
        if data.noise_free:
            met = _refined(curve, data, lower)
            lower = (met if isinstance(met, Minimum) else result).point
        rss = expand(curve, data, lower, "Comparing minima").rss
        return SearchResult(result, True, (lower, rss) if rss < result.expansion.rss else None)
    best, least = result, own.costs[0] if result else np.inf
    for point, cost in list(zip(*found, strict=True))[: 1 + _TRIED_SIZE // (data.rows * len(curve.parameters) ** 2)]:
        result = _refined(curve, data, balls(point))
        if isinstance(result, Unconverged):
            best, least = (result, cost) if cost < least else (best, least)
        elif best is None or best.misses or not is_lower(least, cost):
            return SearchResult(result, False)
        else:
            other = f'--start "{point_text(curve.parameters, result.point)}"'
            raise no_fit(curve, data, best, f"A local minimum, with rss {short(result.expansion.rss)}, is at {other}.")
    if best is None:
        raise NowhereDefined("No fit was found: for all the values tried, the model is undefined in some row.")
    raise no_fit(curve, data, best)


@np.errstate(all="ignore")
def nearest_minimum(curve: Curve, data: Observations, start: Point) -> Minimum:
    """The minimum downhill from `start`, with no search."""
    projection, values = (
        VariableProjection(curve, data.softened.sample),
        dict(zip(curve.parameters, start, strict=True)),
    )
    reached = settled(projection, np.array([float(values[name]) for name in curve.nonlinear]))
    result = _refined(curve, data, [arb(value) for value in projection.completed(reached.points[0])])
    if isinstance(result, Unconverged):
        raise no_fit(curve, data, result)
    return result


def is_one_of_twins(minimum: Minimum, data: Observations) -> bool:
    """Return whether a symmetry of the model leads from this minimum to another that fits exactly as well."""
    curve = minimum.curve
    values = dict(zip(curve.parameters, minimum.point, strict=True))
    point = np.array([0.0 if values[name].contains(0) else float(values[name]) for name in curve.nonlinear])
    return bool(curve.nonlinear) and has_twin(
        VariableProjection(curve, data.softened.sample.thinned(MIDDLE_ROWS)), point
    )


def _refined(curve: Curve, data: Observations, start: Point) -> Minimum | Unconverged:
    """A strict minimum at which the Jacobian loses rank, as a² has at a = 0, is no fit."""
    result = refine(curve, data.softened, start)
    if (
        isinstance(result, Minimum)
        and solve_definite(result.expansion.normal_matrix, result.expansion.normal_rhs) is None
    ):
        point = [arb(0) if value.contains(0) else value.mid() for value in result.point]
        return Unconverged(point, expand(curve, data.softened, point, "Refining the fit", with_hessian=True), point)
    if isinstance(result, Minimum) and data.noise_free:
        return constrained(result, data) or Unconverged(result.point, result.expansion, start, misses=True)
    return result


def _led_from(projection: VariableProjection, start: Mapping[str, float]) -> Trials:
    """The point that the start leads to, if any."""
    curve, sample = projection.curve, projection.sample
    if len(start) == len(curve.parameters):
        reached = from_start(curve, sample.thinned(MIDDLE_ROWS), [start[name] for name in curve.parameters])
        values = start if reached is None else dict(zip(curve.parameters, reached, strict=True))
        # A long step from a flat place could land in any valley, such as that of an aliased frequency.
        return settled(projection, np.array([values[name] for name in curve.nonlinear]), reach=0.5).best(1)
    if fixed := {name: start[name] for name in curve.nonlinear if name in start}:
        return search(curve, sample, fixed).best(1)
    return Trials(np.empty(0), np.empty(0))
