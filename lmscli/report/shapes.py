"""Bands, error bars, ellipses, contour lines and shaded regions, as the series of a plot."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import pairwise, product

from lmscli.report.figures import GAP, Point, Series

_ELLIPSE_SIDES = 96
_BISECTIONS = 7


def band(label: str, rows: Iterable[tuple[float, float, float]]) -> Series:
    """Return the shaded area between two curves, from rows (x, low, high) in rising x. It breaks at a NaN."""
    points: list[Point] = []
    for before, after in pairwise(rows):
        if all(map(math.isfinite, (*before, *after))):
            points += [before[:2], after[:2], after[::2], before[::2], GAP]
    return Series(label, "area", points)


def error_bars(label: str, rows: Iterable[tuple[float, float, float, float]]) -> Series:
    """Return a cross for each row (x, y, dx, dy), reaching dx and dy to each side. An error of zero has no bar."""
    points: list[Point] = []
    for x, y, dx, dy in rows:
        if dx:
            points += [(x - dx, y), (x + dx, y), GAP]
        if dy:
            points += [(x, y - dy), (x, y + dy), GAP]
    return Series(label, "bars", points)


def ellipse(label: str, centre: Point, covariance: Sequence[Sequence[float]], radius: float = 1) -> Series:
    """Return the curve at a Mahalanobis distance of `radius` from the centre. A singular covariance gives a segment."""
    across = math.sqrt(covariance[0][0])
    shared = covariance[1][0] / across if across else 0
    own = math.sqrt(max(covariance[1][1] - shared**2, 0))
    angles = (2 * math.pi * step / _ELLIPSE_SIDES for step in range(_ELLIPSE_SIDES + 1))
    circle = ((radius * math.cos(angle), radius * math.sin(angle)) for angle in angles)
    return Series(label, "line", [(centre[0] + across * u, centre[1] + shared * u + own * v) for u, v in circle])


def contours(
    label: str,
    height: Callable[[float, float], float],
    xs: Sequence[float],
    ys: Sequence[float],
    levels: Sequence[float],
) -> Series:
    """Return the lines along which a function has each level, by marching squares on a rising grid.

    A cell in which the function is NaN at some corner has no line.
    """
    heights: dict[Point, float] = {(x, y): height(x, y) for x, y in product(xs, ys)}
    points: list[Point] = []
    for corners in _cells(xs, ys):
        if not all(math.isfinite(heights[corner]) for corner in corners):
            continue
        for level in levels:
            crossings = [
                _between(start, end, (level - heights[start]) / (heights[end] - heights[start]))
                for start, end in _sides(corners)
                if (heights[start] < level) != (heights[end] < level)
            ]
            for first, second in zip(crossings[::2], crossings[1::2], strict=True):
                points += [first, second, GAP]
    return Series(label, "contour", points)


def shaded(label: str, holds: Callable[[float, float], bool], xs: Sequence[float], ys: Sequence[float]) -> Series:
    """Return the area in which a condition holds, sampled on a rising grid, with its edge found by bisection."""
    inside: dict[Point, bool] = {(x, y): holds(x, y) for x, y in product(xs, ys)}
    edge: dict[tuple[Point, Point], Point] = {}

    def crossing(inner: Point, outer: Point) -> Point:
        if (side := (inner, outer)) not in edge:
            for _ in range(_BISECTIONS):
                middle = _between(inner, outer, 0.5)
                inner, outer = (middle, outer) if holds(*middle) else (inner, middle)
            edge[side] = inner
        return edge[side]

    points: list[Point] = []
    for corners in _cells(xs, ys):
        polygon = []
        for start, end in _sides(corners):
            if inside[start]:
                polygon.append(start)
            if inside[start] != inside[end]:
                polygon.append(crossing(start, end) if inside[start] else crossing(end, start))
        if polygon:
            points += [*polygon, GAP]
    return Series(label, "area", points)


def _cells(xs: Sequence[float], ys: Sequence[float]) -> Iterator[list[Point]]:
    """Yield the corners of each cell of a grid, anticlockwise."""
    for (left, right), (low, high) in product(pairwise(xs), pairwise(ys)):
        yield [(left, low), (right, low), (right, high), (left, high)]


def _sides(corners: Sequence[Point]) -> Iterator[tuple[Point, Point]]:
    return pairwise([*corners, corners[0]])


def _between(start: Point, end: Point, share: float) -> Point:
    return tuple(first + share * (last - first) for first, last in zip(start, end, strict=True))
