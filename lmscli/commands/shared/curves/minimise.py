"""Finding a minimum of the rss: a search in floating point, and then a proof in balls."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from flint import arb

from lmscli.algebra.scope import current
from lmscli.commands.shared.curves.active_set import boundary_minimum
from lmscli.commands.shared.curves.breakpoints import centred, scanned, with_jump_intervals
from lmscli.commands.shared.curves.curve import Curve
from lmscli.commands.shared.curves.descent import (
    LONG_ROWS,
    MIDDLE_ROWS,
    Trials,
    VariableProjection,
    is_lower,
    projection_of,
)
from lmscli.commands.shared.curves.expansion import Point, expand, is_definite
from lmscli.commands.shared.curves.failures import NowhereDefined, no_fit, point_text, short
from lmscli.commands.shared.curves.newton import Minimum, Unconverged, refine, with_best_linear
from lmscli.commands.shared.curves.observations import Observations
from lmscli.commands.shared.curves.search import search, settled
from lmscli.commands.shared.curves.symmetries import Symmetry, find_symmetry
from lmscli.errors import NotDetermined, counted

_TRIED_SIZE = 50_000  # rows × parameters², over the further points that are polished if the best is no minimum
_GLANCE = 0.05  # of the full search, to see whether the minimum that a start led to is beaten


class SearchResult(NamedTuple):
    """A proved minimum, and whether the user's start led to it.

    If the rss `is_lower_elsewhere`, then `lower` is the minimum there, unless that point is not one.
    """

    minimum: Minimum
    is_from_start: bool
    is_lower_elsewhere: bool = False
    lower: Minimum | None = None


@np.errstate(all="ignore")
def minimise(
    curve: Curve, data: Observations, start: Mapping[str, float], seeds: np.ndarray | None = None
) -> SearchResult:
    """Return a strict local minimum of (y − f)ᵀW(y − f) under the constraints and the rows with no noise.

    It is the one that `start` leads to, which may name only some parameters. With no start, or one that leads to no
    minimum, it is the lowest that the search finds; that no lower one exists is not proved. Raises NoAnswer, with the
    cause, if the lowest point found is not a minimum at which the data determine the parameters.
    The search also tries the `seeds`, which are rows of values of the nonlinear parameters.
    """
    soft = data.softened
    if soft.count + sum(each.is_equality for each in curve.constraints) < len(curve.parameters):
        counts = f"{counted(soft.count, 'observation')} cannot determine {counted(len(curve.parameters), 'parameter')}"
        raise NotDetermined(f"There is no unique fit: {counts}.", "Add data, or give a parameter its value with --set.")
    projection = projection_of(curve, soft.sample)

    def balls(point: np.ndarray) -> Point:
        return [arb(value) for value in projection.completed(point[None])[0]]

    own = current().once("point from the start", lambda: _led_from(projection, start))
    result = _refined(curve, data, balls(own.points[0])) if len(own.costs) else None
    if isinstance(result, Minimum):
        found = current().once("points from a glance", lambda: _lower_than(projection, own))
        if not len(found.costs):
            return SearchResult(result, True)
        other = _refined(curve, data, balls(found.points[0]))
        is_beaten = other.expansion.rss < result.expansion.rss and (isinstance(other, Minimum) or not data.noise_free)
        return SearchResult(result, True, is_beaten, other if is_beaten and isinstance(other, Minimum) else None)
    found = current().once("points from the search", lambda: search(curve, soft.sample, {}, seeds=seeds))
    best, least = result, own.costs[0] if result else np.inf
    for point, cost in list(zip(*found, strict=True))[: 1 + _TRIED_SIZE // (data.rows * len(curve.parameters) ** 2)]:
        result = _refined(curve, data, balls(point))
        if isinstance(result, Unconverged):
            best, least = (result, cost) if cost < least else (best, least)
        # An overflow can make a point seem lower in floats than it is in balls.
        elif best is None or best.misses or not is_lower(least, cost) or best.expansion.rss > result.expansion.rss:
            return SearchResult(result, False)
        else:
            there = f'--start "{point_text(curve.parameters, result.point)}"'
            raise no_fit(curve, data, best, f"A local minimum, with rss {short(result.expansion.rss)}, is at {there}.")
    if curve.constraints and (inside := _within_constraints(curve, data)):
        return SearchResult(inside, False)
    if best is None:
        raise NowhereDefined("No fit was found: for all the values tried, the model is undefined in some row.")
    raise no_fit(curve, data, best)


@np.errstate(all="ignore")
def nearest_minimum(curve: Curve, data: Observations, start: Point) -> Minimum:
    """Return the minimum downhill from `start`, with no search. Raises NotFound if there is none."""
    projection, values = (
        projection_of(curve, data.softened.sample),
        dict(zip(curve.parameters, start, strict=True)),
    )
    point = curve.polyhedron.nearest(np.array([[float(values[name]) for name in curve.nonlinear]]))
    reached = settled(projection, point[0])
    result = _refined(curve, data, [arb(value) for value in projection.completed(reached.points)[0]])
    if isinstance(result, Unconverged):
        raise no_fit(curve, data, result)
    return result


@np.errstate(all="ignore")
def symmetry_at(minimum: Minimum, data: Observations) -> Symmetry | None:
    """Return a symmetry of the model that leads from this minimum to another with the same curve, if one is found."""
    curve = minimum.curve
    values = dict(zip(curve.parameters, minimum.point, strict=True))
    point = np.array([0.0 if values[name].contains(0) else float(values[name]) for name in curve.nonlinear])
    if not curve.nonlinear:
        return None
    return find_symmetry(VariableProjection(curve, data.softened.sample.thinned(MIDDLE_ROWS)), point)


def _within_constraints(curve: Curve, data: Observations) -> Minimum | None:
    """Return the lowest minimum with no constraints, if it meets them.

    A search under constraints misses it when it has a constrained amplitude past the range of floats.
    """
    free, sample = curve.unconstrained, data.softened.sample
    point = projection_of(free, sample).completed(search(free, sample, {}).points[:1])
    if not np.isnan(point).any() or not isinstance(found := _refined(free, data, [*map(arb, point[0])]), Minimum):
        return None
    minimum = boundary_minimum(curve, data, found.point)
    return minimum if minimum and not minimum.active else None


def _refined(curve: Curve, data: Observations, start: Point) -> Minimum | Unconverged:
    """Prove the minimum that a search has come near, by Newton's method alone if nothing holds θ there."""
    soft = data.softened
    if not all(value.is_finite() for value in start):
        start = list(with_best_linear(curve, soft, np.array(start, object))[0])
    start = centred(curve, soft.sample, start)
    if curve.constraints or curve.jumps:
        stop = Unconverged(start, expand(curve.with_branches_at(start), soft, start, "Refining the fit"), start)
    elif isinstance(result := _unconstrained(curve, soft, start), Unconverged):
        if not curve.comparisons:
            return result
        stop = result._replace(expansion=expand(curve.with_branches_at(result.point), soft, result.point, "Refining"))
    elif data.noise_free:
        stop = Unconverged(result.point, result.expansion, start, misses=True)
    else:
        return result
    if minimum := boundary_minimum(curve, data, stop.point):
        return with_jump_intervals(minimum, data) or stop._replace(has_open_jump=True)
    if curve.constraints and not curve.comparisons:
        # A point that drifts inside the constraints is recognised by the way in which Newton's method moves it.
        drift = refine(curve, soft, start)
        point = np.array([float(drift.point[curve.parameters.index(name)]) for name in curve.nonlinear])
        if isinstance(drift, Unconverged) and curve.polyhedron.contains(point):
            return drift
    return stop


def _unconstrained(curve: Curve, data: Observations, start: Point) -> Minimum | Unconverged:
    """Refine a point, and refuse a strict minimum at which the Jacobian loses rank, as that of a² does at a = 0."""
    result = refine(curve, data, start)
    if isinstance(result, Minimum) and not is_definite(result.expansion.normal_matrix):
        point = [arb(0) if value.contains(0) else value.mid() for value in result.point]
        return Unconverged(point, expand(curve, data, point, "Refining the fit", with_hessian=True), point)
    return result


def _lower_than(projection: VariableProjection, own: Trials) -> Trials:
    """Return a point that is clearly lower than this one, if a brief search finds any."""
    curve, sample = projection.curve, projection.sample
    if len(sample.response) > LONG_ROWS:
        # All the rows are used only to confirm what some of them suggest.
        some = VariableProjection(curve, sample.thinned(MIDDLE_ROWS))
        found = _lower_than(some, settled(some, own.points[0]))
        found = settled(projection, found.points[0]) if len(found.costs) else found
    else:
        found = search(curve, sample, {}, _GLANCE)
    return found.best(1 if len(found.costs) and is_lower(found.costs[0], 0.999 * own.costs[0]) else 0)


def _led_from(projection: VariableProjection, start: Mapping[str, float]) -> Trials:
    """Return the point that the start leads to, if any. A start that breaks a constraint is first moved onto it."""
    curve, sample = projection.curve, projection.sample
    if len(start) == len(curve.parameters):
        whole = VariableProjection(curve.unseparated, sample.thinned(MIDDLE_ROWS))
        given = whole.curve.polyhedron.nearest(np.array([[start[name] for name in curve.parameters]]))
        point = projection.reduced(whole.descend(given, 200, tolerance=1e-6, reach=1).points)
        if len(sample.response) > LONG_ROWS:
            point = settled(VariableProjection(curve, sample.thinned(MIDDLE_ROWS)), point[0], reach=0.5).points
        # A long step from a flat place could land in any valley, such as that of an aliased frequency.
        found = settled(projection, point[0], reach=0.5).best(1)
        # The rss has no slope that could lead a jump anywhere.
        return scanned(projection, found.points[0], curve.jumps) if curve.jumps and len(found.costs) else found
    if fixed := {name: start[name] for name in curve.unconstrained.nonlinear if name in start}:
        return search(curve, sample, fixed).best(1)
    return Trials(np.empty(0), np.empty(0))
