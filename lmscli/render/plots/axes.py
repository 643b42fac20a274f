"""The range of an axis, and ticks whose labels are exactly where they stand."""

import math
from collections.abc import Iterable, Sequence
from decimal import Decimal
from itertools import count, pairwise
from statistics import median
from typing import NamedTuple

from lmscli.report.figures import Panel, Point

_MARGIN = 0.04
_FINEST_CELL = 1 / 150


class Range(NamedTuple):
    low: float
    high: float

    @staticmethod
    def around(values: Iterable[float]) -> "Range":
        """With a margin, and never so narrow that floats could not tell its ticks apart."""
        listed = list(values) or [0.0]
        low, high = min(listed), max(listed)
        size = max(abs(low), abs(high))
        margin = max((high - low) * _MARGIN, size * 1e-13) if high > low else size / 10 or 1
        return Range(low - margin, high + margin)

    @property
    def span(self) -> float:
        return self.high - self.low

    def share(self, value: float) -> float:
        return (value - self.low) / self.span

    def widened(self, span: float) -> "Range":
        extra = (span - self.span) / 2
        return Range(self.low - extra, self.high + extra)

    def ticks(self, most: int, room: float = math.inf) -> dict[float, str]:
        """Labels by position, at most `most`; side by side with gaps they take at most `room` characters."""
        low, high = Decimal(self.low), Decimal(self.high)
        exponents = count((high - low).adjusted() - 2)
        for step in (Decimal(digit).scaleb(exponent) for exponent in exponents for digit in (1, 2, 5)):
            multiples = range(math.ceil(low / step), math.floor(high / step) + 1)
            if len(multiples) <= most:
                labels = _labels([step * multiple for multiple in multiples])
                if len(labels) < 2 or (max(map(len, labels)) + 3) * (high - low) / step <= room:
                    return {float(label): label for label in labels}
        raise AssertionError


def _labels(values: Sequence[Decimal]) -> list[str]:
    plain = [f"{value:f}" if value else "0" for value in values]
    short = [f"{value.normalize():e}".replace("+", "") if value else "0" for value in values]
    longest, shortest = (max(map(len, labels), default=0) for labels in (plain, short))
    return short if longest > max(7, shortest + 1) else plain


def is_drawable(point: Point) -> bool:
    return all(map(math.isfinite, point))


def ranges(panel: Panel) -> list[Range]:
    points = [point for series in panel.series for point in series.points if is_drawable(point)]
    points += [(point[0], 0) for series in panel.series if series.kind == "stems" for point in series.points]
    return [Range.around(point[axis] for point in points) for axis in range(len(panel.axes))]


def is_counted(panel: Panel) -> bool:
    """Whether the horizontal axis counts things, so that a tick between two whole numbers would mean nothing."""
    stems = [point[0] for series in panel.series if series.kind == "stems" for point in series.points]
    return bool(stems) and all(float(place).is_integer() for place in stems)


def horizontal_ticks(panel: Panel, across: Range, most: int, room: float) -> dict[float, str]:
    if not is_counted(panel):
        return across.ticks(most, room)
    most = min(most, math.floor(across.high) - math.ceil(across.low) + 1)
    ticks = across.ticks(most, room)
    return {place: label.removesuffix(".0") for place, label in ticks.items() if place.is_integer()}


def cell_size(cloud: Sequence[Point], extents: Sequence[Range]) -> list[float]:
    """The width and height of the patch that each point of a region stands for."""
    sizes = []
    for axis, extent in enumerate(extents):
        gaps = [after - before for before, after in pairwise(sorted({point[axis] for point in cloud}))]
        sizes.append(max(median(gaps or [0]), extent.span * _FINEST_CELL))
    return sizes
