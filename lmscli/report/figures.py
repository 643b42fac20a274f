"""A plot as plain numbers, to be drawn in the terminal or to a file. shapes.py builds the composite series."""

import math
from collections.abc import Sequence
from typing import Literal, NamedTuple

Point = tuple[float, ...]
Kind = Literal["points", "line", "dashed", "stems", "arrow", "bars", "contour", "area", "region", "plane"]

GAP: Point = (math.nan, math.nan)


class Series(NamedTuple):
    """Points that are drawn in one way. A series with no label stays out of the legend.

    | kind | the points are |
    |---|---|
    | `points`, `stems` | marks; a stem rises to its mark from zero |
    | `line`, `dashed`, `contour` | a curve, which breaks at each GAP; a contour is thin and lies behind the rest |
    | `arrow` | its tail and its tip |
    | `bars` | the two ends of each error bar, with a GAP after them |
    | `area` | the corners of convex polygons, anticlockwise, with a GAP after each |
    | `region` | a cloud on a grid, each point shading its own cell; along an axis of integers the cells are strips |
    | `plane` | the corners of one convex polygon, in two or three dimensions |
    """

    label: str
    kind: Kind
    points: Sequence[Point]


class Panel(NamedTuple):
    """One plot, with the labels of its two or three `axes`. In a `square` panel a right angle looks like one."""

    title: str
    axes: Sequence[str]
    series: Sequence[Series]
    square: bool = False
