"""A subspace, a vector and its projection, in two or three dimensions."""

import math
from collections.abc import Sequence

from lmscli.algebra.elimination import row_reduce
from lmscli.algebra.matrix import Matrix
from lmscli.algebra.scalar import ZERO
from lmscli.report.coordinates import Axis
from lmscli.report.figures import Panel, Point, Series

_OVERHANG = 0.25


def subspace_panel(
    title: str, basis: Matrix, pairs: Sequence[tuple[Matrix, Matrix]], labels: tuple[str, str, str, str]
) -> Panel:
    """Draw the span of `basis` in two or three dimensions, with `pairs` of vectors and their images.

    `labels` name the vectors, the images, their differences and the span.
    """
    scale = Axis("", [ZERO, *(entry for pair in pairs for vector in pair for entry in vector.entries())])
    vectors, images = ([tuple(map(scale, pair[side].entries())) for pair in pairs] for side in (0, 1))
    origin, gap = (0.0,) * basis.height, (math.nan,) * basis.height
    reach = max(math.hypot(*vector) for vector in vectors) or 1
    series = _span(labels[3], _directions(basis), [origin, *images], reach * _OVERHANG)
    for label, ends in zip(labels, (vectors, images), strict=False):
        series.append(Series(label, "arrow", [origin, *ends]) if len(pairs) == 1 else Series(label, "points", ends))
    drops = [point for ends in zip(vectors, images, strict=True) for point in (*ends, gap)]
    series.append(Series(labels[2], "dashed", drops))
    return Panel(title, [f"x{k + 1}{scale.label}" for k in range(basis.height)], series, square=True)


def _directions(basis: Matrix) -> list[Point]:
    """Return an orthonormal basis of the span, made orthogonal before rounding as columns may be nearly parallel."""
    found: list[Matrix] = []
    for pivot in row_reduce(basis).pivots if basis.width else ():
        column = basis.take(columns=[pivot])
        for earlier in found:
            column -= earlier * ((earlier.T @ column)[0, 0] / earlier.squared_norm())
        found.append(column)
    return [tuple(map(float, (each * (1 / each.squared_norm().numeric().sqrt())).entries())) for each in found]


def _span(label: str, directions: Sequence[Point], covered: Sequence[Point], overhang: float) -> list[Series]:
    """Return a piece of the line or plane that reaches past the `covered` points. The whole space is not drawn."""
    size = len(covered[0])
    if len(directions) == size:
        return []
    if not directions:
        return [Series(label, "points", covered[:1])]
    ends = []
    for direction in directions:
        along = [sum(a * b for a, b in zip(direction, point, strict=True)) for point in covered]
        ends.append((min(along) - overhang, max(along) + overhang))
    sides = [(0,), (1,)] if len(directions) == 1 else [(0, 0), (1, 0), (1, 1), (0, 1)]
    corners = [
        tuple(sum(ends[k][side] * directions[k][axis] for k, side in enumerate(corner)) for axis in range(size))
        for corner in sides
    ]
    return [Series(label, "line" if len(directions) == 1 else "plane", corners)]
