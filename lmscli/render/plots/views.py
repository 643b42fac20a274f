"""Projecting a three-dimensional plot onto the page."""

import math
from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

from lmscli.report.figures import Panel, Point, Series


class View(NamedTuple):
    """Where the eye is, in degrees, as matplotlib counts them."""

    azimuth: int
    elevation: int

    def flat(self, point: Point) -> Point:
        """Return the orthographic projection of a point onto the page."""
        x, y, z = point
        turn, tilt = math.radians(self.azimuth), math.radians(self.elevation)
        depth = x * math.cos(turn) + y * math.sin(turn)
        return y * math.cos(turn) - x * math.sin(turn), z * math.cos(tilt) - depth * math.sin(tilt)


# None looks along an axis.
_VIEWS = [View(quarter + turn, tilt) for tilt in (20, 35) for quarter in (0, -90, 90, 180) for turn in (30, 60, 15, 75)]


def best_view(panel: Panel) -> View:
    """Return the view that least foreshortens the panel's lines, and least closes the angles between them."""
    directions = [
        _unit([end - start for start, end in zip(*series.points[place : place + 2], strict=True)])
        for series in panel.series
        for place in range(min(len(series.points) - 1, 2 if series.kind == "plane" else 1))
    ]
    directions = [direction for direction in directions if direction]

    def clarity(view: View) -> float:
        kept = [math.hypot(*view.flat(direction)) for direction in directions]
        for first, second in combinations(directions, 2):
            sine = math.sqrt(max(1 - sum(a * b for a, b in zip(first, second, strict=True)) ** 2, 0))
            (a, b), (c, d) = view.flat(first), view.flat(second)
            kept += [abs(a * d - b * c) / sine] if sine > 0.1 else []
        return round(min(kept, default=0), 6)

    return max(_VIEWS, key=clarity)


def _unit(vector: Sequence[float]) -> Point:
    length = math.hypot(*vector)
    return tuple(entry / length for entry in vector) if length > 0 else ()


def flattened(panel: Panel) -> tuple[Panel, list[Series]]:
    """Return the panel as seen from its best view, and the three coordinate axes as arrows."""
    view = best_view(panel)
    reach = max(abs(entry) for series in panel.series for point in series.points for entry in point if entry == entry)
    axes = [
        Series(label, "arrow", [(0, 0), view.flat(tuple(reach if k == axis else 0 for k in range(3)))])
        for axis, label in enumerate(panel.axes)
    ]
    series = [each._replace(points=[view.flat(point) for point in each.points]) for each in panel.series]
    return Panel(panel.title, ["", ""], series, square=True), axes
