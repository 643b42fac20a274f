"""Bands, bars, ellipses, contours and shaded regions lie where they should, and both renderers draw them."""

import io
import math
from itertools import pairwise

import pytest
from rich.console import Console

from lmscli.render.plots.axes import runs
from lmscli.render.plots.characters import Plot
from lmscli.render.plots.picture import write_picture
from lmscli.report.figures import Panel
from lmscli.report.shapes import band, contours, ellipse, error_bars, shaded

GRID = [step / 10 - 2 for step in range(41)]


def area_of(series):
    """The shoelace formula, which counts a clockwise polygon as negative."""
    return sum(a * d - b * c for run in runs(series.points) for (a, b), (c, d) in pairwise([*run, run[0]])) / 2


def test_a_band_covers_the_area_between_its_curves_and_breaks_at_a_gap():
    rows = [(0, 0, 1), (1, 0, 3), (2, math.nan, math.nan), (3, 1, 2), (4, 1, 2)]
    assert area_of(band("", rows)) == 3


def test_a_shaded_disc_has_a_smooth_edge():
    disc = shaded("", lambda x, y: x * x + y * y < 1, GRID, GRID)
    assert area_of(disc) == pytest.approx(math.pi, rel=0.004)


def test_contours_keep_to_their_levels():
    lines = contours("", lambda x, y: x * x + y * y, GRID, GRID, [0.5, 2])
    assert {round(x * x + y * y, 1) for run in runs(lines.points) for x, y in run} == {0.5, 2}
    length = sum(math.dist(*run) for run in runs(lines.points))
    assert length == pytest.approx(2 * math.pi * (0.5**0.5 + 2**0.5), rel=0.01)


def test_an_ellipse_is_at_its_mahalanobis_distance():
    for x, y in ellipse("", (1, -1), [[2, 1], [1, 1]], 3).points:
        assert (x - 1) ** 2 - 2 * (x - 1) * (y + 1) + 2 * (y + 1) ** 2 == pytest.approx(9)


def test_an_error_of_zero_has_no_bar():
    assert runs(error_bars("", [(1, 2, 0, 0.5)]).points) == [[(1, 1.5), (1, 2.5)]]


def test_each_shape_is_drawn_and_named(tmp_path):
    series = [
        band("interval", [(x, x - 1, x + 1) for x in GRID]),
        error_bars("error", [(0, 2, 0, 1)]),
        contours("cost", lambda x, y: x * x + y * y, GRID, GRID, [1]),
    ]
    panels, out = [Panel("Shapes", ["x", "y"], series)], io.StringIO()
    Console(file=out, width=80).print(Plot(panels))
    canvas = "".join(line.partition("│")[2][:-1] for line in out.getvalue().splitlines() if line.endswith("│"))
    assert {"░", "│", "."} <= set(canvas)
    write_picture(panels, tmp_path / "shapes.svg", "svg")
    assert all(f">{each.label}<" in (tmp_path / "shapes.svg").read_text() for each in series)
