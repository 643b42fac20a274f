"""Panels as a PNG, SVG or PDF file."""

import math
import warnings
from collections.abc import Sequence
from itertools import cycle
from pathlib import Path
from textwrap import fill
from typing import Any

import matplotlib
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.patches import Patch, PathPatch
from matplotlib.path import Path as Outline

from lmscli.render.plots.axes import Extent, cell_size, horizontal_ticks, is_drawable, legend_places, ranges, runs
from lmscli.render.plots.views import best_view
from lmscli.render.spelling import printable
from lmscli.report.figures import Panel, Series

# Labels are the user's names, in which $ and \ mean themselves.
_SETTINGS: Any = {"text.parse_math": False, "text.usetex": False, "svg.fonttype": "none", "svg.hashsalt": "lmscli"}
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")  # distinct to colour-blind eyes too
_GREY, _SHADE = "#777777", "#dce6f0"
_TINTS = (_SHADE, "#b5cce4", "#f3dccb")  # for areas, the later lying on the earlier
_INCHES_WIDE, _FIRST_INCHES, _LATER_INCHES, _SQUARE_INCHES = 7, 4.4, 2.2, 6
_CHARACTERS_WIDE = 70
_FEW_POINTS = 100


def write_picture(panels: Sequence[Panel], path: Path, kind: str) -> None:
    """Write the panels, one under another, to a file of this `kind`. Raises OSError if it cannot be written."""
    heights = [
        _SQUARE_INCHES if panel.square else _LATER_INCHES if number else _FIRST_INCHES
        for number, panel in enumerate(panels)
    ]
    with matplotlib.rc_context(_SETTINGS), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure = Figure(figsize=(_INCHES_WIDE, sum(heights)), dpi=150, layout="constrained")
        grid = figure.add_gridspec(len(panels), height_ratios=heights)
        for number, panel in enumerate(panels):
            _draw_panel(figure.add_subplot(grid[number], projection="3d" if len(panel.axes) == 3 else None), panel)
        # With no date, the same problem gives the same bytes.
        figure.savefig(path, format=kind, metadata={"svg": {"Date": None}, "pdf": {"CreationDate": None}}.get(kind))


def _text(text: str, width: int = _CHARACTERS_WIDE) -> str:
    return fill(printable(text, "utf-8"), width, max_lines=3, placeholder=" …")


def _draw_panel(axes: Any, panel: Panel) -> None:
    extents = ranges(panel)
    if panel.square:
        span = 1.1 * max(extent.span for extent in extents)
        extents = [extent.widened(span) for extent in extents]
    colours, tints, markers = cycle(_COLOURS), cycle(_TINTS), cycle("oxsD")
    by_label: dict[str, str] = {}
    legend, named = [], legend_places(panel)
    for place, series in enumerate(panel.series):
        is_backdrop = series.kind in ("region", "plane", "bars", "contour") or (
            series.kind == "dashed" and not series.label
        )
        marker = next(markers) if series.kind in ("points", "stems") else ""
        if any(map(is_drawable, series.points)):
            colour = _GREY if is_backdrop else next(tints if series.kind == "area" else colours)
            if series.label and series.kind in ("points", "line"):  # a curve has the colour of its own points
                colour = by_label.setdefault(series.label, colour)
            handle = _draw_series(axes, series, colour, marker, extents)
            legend += [(handle, _text(series.label, 40))] if place in named else []
    for name, label, extent in zip("xyz", panel.axes, extents, strict=False):
        is_across = name == "x" and len(extents) == 2
        ticks = horizontal_ticks(panel, extent, 10, _CHARACTERS_WIDE) if is_across else extent.ticks(7)
        getattr(axes, f"set_{name}ticks")(list(ticks), [text.replace("-", "−") for text in ticks.values()])
        axes.set(**{f"{name}lim": extent, f"{name}label": _text(label, _CHARACTERS_WIDE if is_across else 30)})
    axes.set_title(_text(panel.title, 60))
    if len(extents) == 3:
        view = best_view(panel)
        axes.view_init(view.elevation, view.azimuth)
        axes.set_proj_type("ortho")
        axes.computed_zorder = False  # or the plane would cover what lies in it
        axes.set_box_aspect((1, 1, 1), zoom=0.9)
    else:
        axes.set(aspect="equal" if panel.square else "auto", axisbelow=True)
        axes.grid(color="#eeeeee")
    if legend:
        axes.legend(*zip(*legend, strict=True), loc="best", fontsize="small")


def _draw_series(axes: Any, series: Series, colour: str, marker: str, extents: Sequence[Extent]) -> Any:
    """Draw a series, and return the artist that stands for it in the legend."""
    gap = (math.nan,) * len(extents)
    coordinates = list(zip(*(point if is_drawable(point) else gap for point in series.points), strict=True))
    if series.kind in ("region", "plane"):
        _shade(axes, series, extents)
        return Patch(color=_SHADE)
    if series.kind == "area":
        # One path, since separate polygons would show their seams.
        outline = Outline.make_compound_path(*(Outline([*run, run[0]], closed=True) for run in runs(series.points)))
        return axes.add_artist(PathPatch(outline, facecolor=colour, linewidth=0, snap=False, zorder=0))
    if series.kind in ("bars", "contour"):
        return axes.plot(*coordinates, color=colour, linewidth=0.8, zorder=1)[0]
    if marker:
        if series.kind == "stems":
            axes.axhline(0, color=_GREY, linewidth=0.8)
            axes.vlines(coordinates[0], 0, coordinates[1], color=colour, linewidth=1)
        size, alpha = (5, 1) if len(series.points) <= _FEW_POINTS else (2.5, 0.5)
        return axes.plot(*coordinates, marker, color=colour, markersize=size, alpha=alpha, zorder=2)[0]
    style, width = ("--", 1.1) if series.kind == "dashed" else ("-", 1.8)
    if series.kind == "arrow":
        _draw_tip(axes, series, colour)
    return axes.plot(*coordinates, style, color=colour, linewidth=width, zorder=3)[0]


def _shade(axes: Any, series: Series, extents: Sequence[Extent]) -> None:
    points = [point for point in series.points if is_drawable(point)]
    if len(extents) == 3:
        from mpl_toolkits.mplot3d.art3d import Poly3DCollection  # type: ignore[import-untyped]

        axes.add_collection3d(Poly3DCollection([points], facecolor=_SHADE, edgecolor=_GREY, linewidth=0.5, alpha=0.6))
        return
    patches: Any = [points]
    if series.kind == "region":
        width, height = cell_size(points, extents)
        corners = [
            (-width / 2, -height / 2),
            (width / 2, -height / 2),
            (width / 2, height / 2),
            (-width / 2, height / 2),
        ]
        patches = [[(x + right, y + up) for right, up in corners] for x, y in points]
    axes.add_collection(PolyCollection(patches, color=_SHADE, linewidth=0.5, zorder=0))


def _draw_tip(axes: Any, series: Series, colour: str) -> None:
    start, end = series.points
    if len(end) == 3:
        axes.plot(*zip(end), "o", color=colour, markersize=4)
    else:
        head = {"arrowstyle": "-|>", "color": colour, "shrinkA": 0, "shrinkB": 0, "mutation_scale": 16}
        axes.annotate("", end, start, arrowprops=head)
    # Two tips often meet, as b and its fit do, so their names go to opposite sides.
    is_second = sum(bool(text.get_text()) for text in axes.texts) % 2
    axes.text(*end, f"  {_text(series.label)}", color=colour, verticalalignment="top" if is_second else "bottom")
