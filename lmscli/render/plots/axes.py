"""The range of an axis, and ticks whose labels are exactly where they stand."""

import math
from collections.abc import Iterable, Sequence
from decimal import Decimal
from itertools import count, groupby, pairwise
from statistics import median
from typing import NamedTuple

from lmscli.report.figures import Panel, Point

_MARGIN = 0.04
_FINEST_CELL, _STRIP = 1 / 150, 1 / 60
_LARGEST_COUNT = 1e7


class Extent(NamedTuple):
    """The interval that an axis shows."""

    low: float
    high: float

    @staticmethod
    def around(values: Iterable[float]) -> "Extent":
        """Return the values' interval with a margin, never so narrow that floats could not tell its ticks apart."""
        listed = list(values) or [0.0]
        low, high = min(listed), max(listed)
        size = max(abs(low), abs(high))
        margin = max((high - low) * _MARGIN, size * 1e-13) if high > low else size / 10 or 1
        return Extent(low - margin, high + margin)

    @property
    def span(self) -> float:
        """The length of the interval."""
        return self.high - self.low

    def share(self, value: float) -> float:
        """Return where a value lies, from 0 at the low end to 1 at the high end."""
        return (value - self.low) / self.span

    def widened(self, span: float) -> "Extent":
        """Return the interval with the same centre and this length."""
        extra = (span - self.span) / 2
        return Extent(self.low - extra, self.high + extra)

    def ticks(self, most: int, room: float = math.inf) -> dict[float, str]:
        """Return labels by position: at most `most`, within `room` characters in all, but never fewer than two."""
        low, high = Decimal(self.low), Decimal(self.high)
        labels: list[str] = []
        exponents = count((high - low).adjusted() - 1)
        for step in (Decimal(digit).scaleb(exponent) for exponent in exponents for digit in (1, 2, 5)):
            multiples = range(math.ceil(low / step), math.floor(high / step) + 1)
            if len(multiples) < 2:
                break
            labels = _labels([step * multiple for multiple in multiples])
            if len(labels) <= most and (max(map(len, labels)) + 3) * (high - low) / step <= room:
                break
        return {float(label): label for label in labels}


def _labels(values: Sequence[Decimal]) -> list[str]:
    plain = [f"{value:f}" if value else "0" for value in values]
    short = [f"{value.normalize():e}".replace("+", "") if value else "0" for value in values]
    longest, shortest = (max(map(len, labels), default=0) for labels in (plain, short))
    return short if longest > max(7, shortest + 1) else plain


def is_drawable(point: Point) -> bool:
    """Return whether every coordinate of the point is finite."""
    return all(map(math.isfinite, point))


def runs(points: Iterable[Point]) -> list[list[Point]]:
    """Return the pieces of a curve, or the polygons of an area: the runs of points between gaps."""
    return [list(run) for is_run, run in groupby(points, is_drawable) if is_run]


def ranges(panel: Panel) -> list[Extent]:
    """Return the extent of each axis that holds all the panel's points, and the feet of its stems."""
    points = [point for series in panel.series for point in series.points if is_drawable(point)]
    stems = [point[0] for series in panel.series if series.kind == "stems" for point in series.points]
    margin = 1 / 3 if stems and _is_counted(panel) else 0
    points += [(place + side * margin, 0) for place in stems for side in (-1, 1)]
    return [Extent.around(point[axis] for point in points) for axis in range(len(panel.axes))]


def _are_integers(values: Iterable[float]) -> bool:
    return all(float(value).is_integer() and abs(value) < _LARGEST_COUNT for value in values if math.isfinite(value))


def _is_counted(panel: Panel) -> bool:
    """Whether the horizontal axis counts things, so that a tick between two integers would mean nothing."""
    is_continuous = panel.square or any(series.kind == "dashed" for series in panel.series)
    return not is_continuous and _are_integers(point[0] for series in panel.series for point in series.points)


def horizontal_ticks(panel: Panel, across: Extent, most: int, room: float) -> dict[float, str]:
    """Return the labels of the horizontal axis by position. An axis that counts things has only integer ticks."""
    ticks = across.ticks(most, room)
    if not _is_counted(panel) or _are_integers(ticks):
        return ticks
    return {place: str(place) for place in range(math.ceil(across.low), math.floor(across.high) + 1)}


def cell_size(cloud: Sequence[Point], extents: Sequence[Extent]) -> list[float]:
    """Return the width and height of the patch that each point of a region stands for. Integers give strips."""
    sizes = []
    for axis, extent in enumerate(extents):
        values = sorted({point[axis] for point in cloud})
        gap = median([after - before for before, after in pairwise(values)] or [math.inf])
        is_strip = len(values) < 2 or (gap == 1 and _are_integers(values))
        sizes.append(min(gap, extent.span * _STRIP) if is_strip else max(gap, extent.span * _FINEST_CELL))
    return sizes


def legend_places(panel: Panel) -> list[int]:
    """Return the places of the series that the legend names. A lone one needs none if the axis says what it is."""
    places = [place for place, series in enumerate(panel.series) if series.label and series.points]
    return [] if len(places) == 1 and panel.axes[1] else places
