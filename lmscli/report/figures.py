"""A plot as plain numbers, for the terminal or a file."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

Point = tuple[float, ...]


class Series(NamedTuple):
    """A `line` breaks at a NaN. `stems` rise from zero, a `region` is a cloud that shades an area, and an `arrow` runs
    from its first point to its second. A `plane` is a polygon, given by its corners. A series with no label stays out
    of the legend."""

    label: str
    kind: Literal["points", "line", "dashed", "stems", "region", "arrow", "plane"]
    points: Sequence[Point]


class Panel(NamedTuple):
    """Two or three `axes`, by their labels. In a `square` panel a right angle looks like one."""

    title: str
    axes: Sequence[str]
    series: Sequence[Series]
    square: bool = False
