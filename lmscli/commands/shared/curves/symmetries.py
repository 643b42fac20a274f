"""The natural one among fits that a symmetry of the model makes equally good."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations
from typing import Literal, NamedTuple

import numpy as np

from lmscli.commands.shared.curves.arithmetic import FLOATS
from lmscli.commands.shared.curves.curve import Curve
from lmscli.commands.shared.curves.descent import VariableProjection, is_lower
from lmscli.commands.shared.curves.starts import PERIODIC
from lmscli.syntax.tree import Call, Node, names_in, walk

_SWAPPED_TERMS = 5
_DISTINCT = 1e-4


class Symmetry(NamedTuple):
    """A change of the `moved` parameters that gives the same curve, if the `following` linear ones change with them."""

    kind: Literal["turn", "sign", "swap"]
    moved: Sequence[str]
    following: Sequence[str] = ()


def natural(projection: VariableProjection, points: np.ndarray, cost: float) -> np.ndarray:
    """Return the natural one of equally good points, or of their images under the model's symmetries.

    It has the slowest oscillation, then positive scales and amplitudes, phases near zero, and terms in rising order.
    """
    curve = projection.curve
    best = points[0]
    for _ in range(2 * len(curve.nonlinear) + 2):
        phases = _phases(projection, best)
        points = np.array([*dict.fromkeys(map(tuple, [*points, *_images(curve, best, phases)]))])
        costs, _, coefficients, _ = projection.project(points)
        turns = angle_ranges(projection, points).sum(axis=0)
        is_tied = np.array([not is_lower(cost, other) for other in costs])
        is_tied &= turns <= 1.001 * turns[is_tied].min(initial=np.inf)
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


@np.errstate(all="ignore")
def find_symmetry(projection: VariableProjection, point: np.ndarray) -> Symmetry | None:
    """Return a change of the nonlinear parameters that leaves the fitted values as they are, or None if none is found.

    It tries a whole turn of a phase, changes of sign, swaps of like terms and swaps within a term, in floating point.
    """
    curve, is_allowed = projection.curve, projection.curve.polyhedron.contains
    for place, (turn, _) in _phases(projection, point).items():
        if is_allowed(point + np.outer([-turn, turn], np.eye(len(point))[place])).any():
            return Symmetry("turn", [curve.nonlinear[place]])
    images = [*_images(curve, point, {}), *(-image for image in _images(curve, -point, {})), *_swaps(curve, point)]
    others = [image for image in images if is_allowed(image) and not np.allclose(image, point, rtol=_DISTINCT, atol=0)]
    points = np.array([point, *others])
    own, *theirs = projection.project(points).residuals
    # The fitted values must follow the parameters, or an image could agree only because they hardly matter.
    nudged = projection.project(point[None] * (1 + _DISTINCT)).residuals[0]
    for image, residuals in zip(others, theirs, strict=True):
        if np.abs(residuals - own).max() < _DISTINCT * np.abs(nudged - own).max():
            values = zip(curve.parameters, *projection.completed(np.array([point, image])), strict=True)
            is_changed = {name: not np.isclose(here, there, rtol=_DISTINCT, atol=0) for name, here, there in values}
            moved, following = (
                [name for name in names if is_changed[name]] for names in (curve.nonlinear, curve.linear)
            )
            return Symmetry("sign" if np.array_equal(abs(image), abs(point)) else "swap", moved, following)
    return None


def _swaps(curve: Curve, point: np.ndarray) -> Iterator[np.ndarray]:
    """The points with two parameters of one term exchanged, such as the rates of absorption and elimination."""
    for first, second in dict.fromkeys(pair for group in curve.groups for pair in combinations(group[:8], 2)):
        places = [curve.nonlinear.index(first), curve.nonlinear.index(second)]
        image = point.copy()
        image[places] = point[places[::-1]]
        yield image


def _phases(projection: VariableProjection, point: np.ndarray) -> dict[int, tuple[float, float]]:
    """For each parameter that only shifts an angle: the change that makes one turn, and the value to stay near."""
    curve, program, found = projection.curve, projection.curve.program, {}
    for angle in _angles(curve):
        for name in curve.parameters_in(angle):
            slots = [program.slot(angle), program.derivative(program.slot(angle), name)]
            values, slope = program.run(slots, FLOATS, projection.given(point[None]))
            if np.size(slope) == 1 < np.size(values) and (rate := float(np.ravel(slope)[0])):
                place = curve.nonlinear.index(name)
                # In sin(w*(x - c)), c is a place on the x axis, and belongs at the start of the data.
                is_place = any(name in names_in(part) and curve.has_data(part) for part in curve.summands(angle))
                found[place] = 2 * np.pi / abs(rate), point[place] - values.flat[0] / rate if is_place else 0
    return found


def _images(curve: Curve, point: np.ndarray, phases: Mapping[int, tuple[float, float]]) -> Iterator[np.ndarray]:
    """Points that a symmetry of the model might make as good as this one."""
    groups = [[curve.nonlinear.index(name) for name in group] for group in curve.groups]
    subsets = {subset for group in groups for size in (1, 2, 3) for subset in combinations(group[:8], size)}
    for subset in sorted(subsets):
        if any(point[place] < 0 and place not in phases for place in subset):
            image = point.copy()
            image[list(subset)] *= -1
            yield image
    for place, (turn, home) in phases.items():
        for half in (0, turn / 2):
            image = point.copy()
            image[place] = home + (point[place] + half - home + turn / 2) % turn - turn / 2
            yield image
    for size in sorted({len(group) for group in groups}):
        alike = [group for group in groups if len(group) == size]
        for chosen in [alike, *map(list, combinations(alike[:_SWAPPED_TERMS], 2))]:
            for order in (chosen[::-1], sorted(chosen, key=lambda group: np.abs(point[group]).tolist())):
                image = point.copy()
                image[np.ravel(chosen)] = point[np.ravel(order)]
                yield image


def _angles(curve: Curve) -> list[Node]:
    """The arguments of periodic functions that the parameters move."""
    calls = [part for part in walk(curve.formula) if isinstance(part, Call) and part.function in PERIODIC]
    return [call.arguments[0] for call in calls if curve.parameters_in(call)]


def angle_ranges(projection: VariableProjection, points: np.ndarray) -> np.ndarray:
    """Return how far each angle turns across the data, at each point."""
    program, angles = projection.curve.program, _angles(projection.curve)
    values = program.run([*map(program.slot, angles)], FLOATS, projection.given(points))
    return np.reshape(
        [np.ptp(value + np.zeros((len(points), 1)), axis=1) for value in values], (len(angles), len(points))
    )
