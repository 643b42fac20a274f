"""Panels in the terminal. Each series has its own characters, so that a plot reads without colour."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise, product
from typing import NamedTuple

import plotext
from rich.console import Console, ConsoleOptions, RenderResult
from rich.text import Text

from lmscli.render.plots.axes import Extent, cell_size, horizontal_ticks, is_drawable, legend_places, ranges, runs
from lmscli.render.plots.views import flattened
from lmscli.render.spelling import printable
from lmscli.report.figures import Panel, Point, Series

_WIDEST, _NARROWEST = 110, 24
_FIRST_ROWS, _LATER_ROWS, _SQUARE_ROWS = 15, 7, 19
_TICK_ROOM = 12
_FEW_POINTS = 100
_COLOURS = (4, 1, 2, 5, 6, 3)  # of the terminal's own palette, which suits its background
_GREY = 8
_FAMILIES = {"stems": "points", "arrow": "line", "plane": "region", "area": "region"}
_MARKERS = {
    "points": ["●", "×", "○", "◆"], "line": ["braille", "hd", "*", "+"], "dashed": ["·", "-"], "region": ["░", "▒"],
    "bars": ["│"], "contour": ["."],
}  # fmt: skip
_ASCII_MARKERS = {
    "points": ["o", "x", "@", "%"], "line": ["*", "#", "=", "+"], "dashed": [".", "-"], "region": [":", ";"],
    "bars": ["|"], "contour": ["'"],
}  # fmt: skip
_SAMPLES = {"braille": "⠒⠒⠒", "hd": "▄▄▄"}
_ASCII_FRAME = str.maketrans("─│┌┐└┘┤├┬┴┼", "-|+++++++++")


class Pen(NamedTuple):
    """The character that draws a series, and its colour's number in the terminal's palette."""

    marker: str
    colour: int


class Plot:
    """Panels as a rich renderable, one under another."""

    def __init__(self, panels: Sequence[Panel]) -> None:
        self.panels = panels

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        self.encoding, self.is_ascii = options.encoding, options.ascii_only
        self.width = max(min(options.max_width, _WIDEST), _NARROWEST)
        labels = (
            label
            for panel in self.panels
            if not panel.square
            for label in ranges(panel)[1].ticks(_FIRST_ROWS // 2 + 1).values()
        )
        self.margin = max(map(len, labels), default=0)  # shared, so that the panels line up
        for number, panel in enumerate(self.panels):
            yield Text()
            yield from self._panel(panel, _SQUARE_ROWS if panel.square else _LATER_ROWS if number else _FIRST_ROWS)

    def _text(self, text: str, style: str = "") -> Text:
        return Text.assemble((printable(" ".join(text.split()), self.encoding), style), overflow="fold")

    def _panel(self, panel: Panel, rows: int) -> Iterator[Text]:
        guides: list[Series] = []
        if len(panel.axes) == 3:
            panel, guides = flattened(panel)
        canvas = _Canvas(panel._replace(series=[*panel.series, *guides]), self.width, rows, self.margin, not guides)
        pens = list(self._pens(panel.series))
        layers = [(guide, Pen("." if self.is_ascii else "·", _GREY)) for guide in guides]
        layers += zip(panel.series, pens, strict=True)
        for series, pen in layers:
            if series.kind == "stems":
                canvas.draw_stalks(series, pen._replace(marker="│"))
        for series, pen in sorted(layers, key=lambda layer: 0.5 if layer[0] in guides else _depth(layer[0])):
            canvas.draw(series, pen)
        for series, pen in layers:
            if series.kind == "arrow":
                canvas.name(series.points[-1], self._text(series.label).plain, pen.colour)
        yield self._text(panel.title, "bold cyan")
        if panel.axes[1]:
            yield self._text(panel.axes[1])
        yield from canvas.lines(self.is_ascii)
        if panel.axes[0]:
            label = self._text(panel.axes[0])
            yield Text(" " * max(self.width - label.cell_len, 0), overflow="fold") + label
        yield from self._legend([(panel.series[place], pens[place]) for place in legend_places(panel)])

    def _pens(self, series: Sequence[Series]) -> Iterator[Pen]:
        used: Counter[str] = Counter()
        for each in series:
            family = _FAMILIES.get(each.kind, each.kind)
            markers = (_ASCII_MARKERS if self.is_ascii else _MARKERS)[family]
            is_backdrop = family in ("region", "bars", "contour") or (family == "dashed" and not each.label)
            colour = _GREY if is_backdrop else _COLOURS[used["colours"] % len(_COLOURS)]
            yield Pen(markers[used[family] % len(markers)], colour)
            used.update([family] if is_backdrop else [family, "colours"])

    def _legend(self, named: Sequence[tuple[Series, Pen]]) -> Iterator[Text]:
        line = Text(overflow="fold")
        for each, (marker, colour) in named:
            sample = _SAMPLES.get(marker) or marker * (1 if each.kind in ("points", "stems", "bars") else 3)
            entry = Text.assemble("   ", (sample, f"color({colour})"), " ", self._text(each.label))
            if line and line.cell_len + entry.cell_len > self.width:
                yield line
                line = Text(overflow="fold")
            line += entry
        if line:
            yield line


def _depth(series: Series) -> float:
    """Return a series' place in the order of drawing. A few points cover a curve, and a curve covers a crowd."""
    if series.kind in ("points", "stems"):
        return 4 if len(series.points) <= _FEW_POINTS else 1
    return {"region": 0, "plane": 0, "area": 0, "contour": 0.6, "bars": 0.8, "dashed": 2}.get(series.kind, 3)


class _Canvas:
    """One panel on plotext's figure. Points are given as shares of each axis, since plotext rounds its own labels."""

    def __init__(self, panel: Panel, width: int, rows: int, margin: int, has_frame: bool) -> None:
        self.across, self.up = ranges(panel)
        if panel.square:  # a character is twice as tall as it is wide
            self.up = self.up.widened(max(self.up.span, self.across.span * 2 * rows / (width - _TICK_ROOM)))
        up_ticks = self.up.ticks(rows // 2 + 1) if has_frame else {}
        up_ticks = {place: label.rjust(margin) for place, label in up_ticks.items()}
        self.rows = rows
        self.columns = width - max(map(len, up_ticks.values()), default=0) - 2 if has_frame else width
        if panel.square:
            self.across = self.across.widened(self.up.span * self.columns / (2 * rows))
        across_ticks = horizontal_ticks(panel, self.across, 11, self.columns) if has_frame else {}
        plotext.terminal.limit(False, False)
        self.figure = plotext.figure
        self.figure.clear()
        frame_rows = 3 if across_ticks else 2 if has_frame else 0
        self.figure.theme("colorless").plot_size(width, rows + frame_rows)
        self.figure.axes(has_frame)
        for axis, extent, ticks in (("x", self.across, across_ticks), ("y", self.up, up_ticks)):
            ruler = self.figure.ruler(axis)
            ruler.lim(0, 1).alignment("edge")
            ruler.ticks(list(map(extent.share, ticks)), list(ticks.values()))

    def draw_stalks(self, series: Series, pen: Pen) -> None:
        for x, y in filter(is_drawable, series.points):
            self._mark([(x, 0), (x, y)], pen, joined=True)

    def draw(self, series: Series, pen: Pen) -> None:
        points = [point for point in series.points if is_drawable(point)]
        if series.kind == "region":
            self._mark(self._shaded(points), pen)
        elif series.kind in ("points", "stems"):
            self._mark(points, pen)
        elif series.kind in ("area", "plane"):
            self._mark(self._covered(runs(series.points)), pen)
        else:
            for run in runs(series.points):
                is_level_bar = series.kind == "bars" and run[0][1] == run[-1][1]
                self._mark(run, pen._replace(marker="─") if is_level_bar else pen, joined=True)

    def name(self, point: Point, label: str, colour: int) -> None:
        side = "left" if point[0] >= 0 else "right"
        room = self.across.share(point[0]) if side == "right" else 1 - self.across.share(point[0])
        side = side if room * self.columns > len(label) else {"left": "right", "right": "left"}[side]
        text = plotext.colorize(label, plotext.pixel(colour))
        self.figure.draw(self.figure.text(self.across.share(point[0]), self.up.share(point[1]), text, alignment=side))

    def _mark(self, points: Sequence[Point], pen: Pen, joined: bool = False) -> None:
        if points:
            shares = [self.across.share(x) for x, _ in points], [self.up.share(y) for _, y in points]
            signal = self.figure.signal(*shares, marker=plotext.marker(pen.marker, plotext.pixel(pen.colour)))
            self.figure.draw(signal.lines(joined))

    def _centre(self, column: int, row: int) -> Point:
        across, up = self.across, self.up
        return across.low + across.span * (column + 0.5) / self.columns, up.low + up.span * (row + 0.5) / self.rows

    def _covered(self, polygons: Sequence[Sequence[Point]]) -> list[Point]:
        """Return the centres of the characters that lie in some polygon."""

        def reached(values: Sequence[float], extent: Extent, count: int) -> range:
            first, last = (extent.share(end) * count - 0.5 for end in (min(values), max(values)))
            return range(max(math.ceil(first), 0), min(math.floor(last) + 1, count))

        found = []
        for corners in polygons:
            xs, ys = zip(*corners, strict=True)
            cells = product(reached(xs, self.across, self.columns), reached(ys, self.up, self.rows))
            found += [centre for cell in cells if _is_inside(centre := self._centre(*cell), corners)]
        return found

    def _shaded(self, cloud: Sequence[Point]) -> list[Point]:
        width, height = cell_size(cloud, [self.across, self.up])

        def covered(value: float, size: float, extent: Extent, count: int) -> range:
            first, last = (round(extent.share(value + side * size / 2) * count) for side in (-1, 1))
            own = int(extent.share(value) * count)
            return range(max(first, 0), min(last, count)) or range(own, own + 1)

        cells = {
            (column, row)
            for x, y in cloud
            for column in covered(x, width, self.across, self.columns)
            for row in covered(y, height, self.up, self.rows)
        }
        return [self._centre(*cell) for cell in cells]

    def lines(self, is_ascii: bool) -> Iterator[Text]:
        drawn = self.figure.build().string()
        for line in drawn.translate(_ASCII_FRAME if is_ascii else {}).splitlines():
            text = Text.from_ansi(line, no_wrap=True)
            text.rstrip()
            yield text


def _is_inside(point: Point, corners: Sequence[Point]) -> bool:
    """Return whether a point lies in a convex polygon, or on its edge."""
    x, y = point
    turns = [(c - a) * (y - b) - (d - b) * (x - a) for (a, b), (c, d) in pairwise([*corners, corners[0]])]
    return min(turns) >= 0 or max(turns) <= 0
