import io
import math
import re

import pytest
from rich.cells import cell_len
from rich.console import Console

from lmscli.render.plots.characters import Plot
from lmscli.render.plots.views import best_view
from lmscli.report.figures import Panel, Series

KINDS = ["points", "line", "dashed", "stems", "region"]
EVERYTHING = Panel(
    "[bold]時間\x1b[31m",
    ["x" * 100, "θ"],
    [Series(kind, kind, [(k + n / 7, (k * n) % 5) for k in range(6)]) for n, kind in enumerate(KINDS, 1)],
)
IN_SPACE = Panel(
    "",
    ["x1", "x2", "x3"],
    [
        Series("span", "plane", [(0, 0, 0), (2, 0, 0), (2, 2, 0), (0, 2, 0)]),
        Series("b", "arrow", [(0, 0, 0), (1, 1, 2)]),
    ],
    square=True,
)


def drawn(*panels, width=80, encoding="utf-8", **settings):
    stream = io.TextIOWrapper(io.BytesIO(), encoding)
    Console(file=stream, width=width, **settings).print(Plot(panels))
    stream.seek(0)
    return stream.read()


@pytest.mark.parametrize("width", [30, 50, 80, 200])
def test_it_fits_the_width(width):
    assert max(map(cell_len, drawn(EVERYTHING, IN_SPACE, width=width).splitlines())) == min(width, 110)


@pytest.mark.parametrize("encoding", ["utf-8", "ascii"])
def test_series_differ_without_colour(encoding):
    text = drawn(EVERYTHING, encoding=encoding)
    assert "\x1b" not in text
    assert "[bold]" in text
    assert len({re.search(rf"(\S) {kind}", text)[1] for kind in KINDS}) == len(KINDS)


def test_a_terminal_gets_colour():
    assert "\x1b[34m" in drawn(EVERYTHING, force_terminal=True, color_system="standard", no_color=False)


def test_a_point_stands_at_its_ticks():
    points = [(1700000000, 1e-9), (1700000200, 2e-9), (1700000300, 4e-9)]
    lines = drawn(Panel("", ["x", "y"], [Series("data", "points", points)])).splitlines()
    row = next(line for line in lines if line.startswith("2.0e-9") or line.lstrip().startswith("2e-9"))
    frame = next(number for number, line in enumerate(lines) if "┬" in line)
    ticks = dict(zip(lines[frame + 1].split(), re.finditer("┬", lines[frame]), strict=True))
    assert ticks["1700000200"].start() == row.index("●")


def test_a_line_breaks_at_a_gap():
    line = [(0, 0), (1, 0), (math.nan, math.nan), (9, 1), (10, 1)]
    rows = drawn(Panel("", ["x", "y"], [Series("", "line", line)])).splitlines()
    assert sum(bool(re.search("[⠁-⣿]", row)) for row in rows) == 2


def test_a_square_panel_has_one_scale():
    corners = Series("data", "points", [(0, 0), (4, 0), (0, 4), (4, 4)])
    lines = drawn(Panel("", ["x", "y"], [corners], square=True)).splitlines()
    top, bottom = (number for number, line in enumerate(lines) if "●" in line)
    assert lines[top].rindex("●") - lines[top].index("●") == pytest.approx(2 * (bottom - top), abs=2)


@pytest.mark.parametrize("direction", [(1, 0, 0), (0.81, 0.47, 0.34), (1, 1, 1), (0, 0, 1)])
def test_no_arrow_points_at_the_eye(direction):
    view = best_view(Panel("", "xyz", [Series("b", "arrow", [(0, 0, 0), direction])]))
    assert math.hypot(*view.flat(direction)) > 0.9 * math.hypot(*direction)
