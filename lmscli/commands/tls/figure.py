"""The plot of a fit with errors in x."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from lmscli.algebra.matrix import Matrix
from lmscli.algebra.scalar import ZERO, Scalar
from lmscli.commands.shared.fits.analysis import Analysis
from lmscli.commands.shared.fits.figures import agreement_figure, sampled_rows
from lmscli.commands.shared.fits.singular import singular_value_panel
from lmscli.commands.shared.fits.uncertainty_figures import confidence_band
from lmscli.commands.tls.solve import TlsSolution
from lmscli.inputs.designs import ColumnDesign, Design
from lmscli.report.coordinates import Axis, paired, refuse_symbols
from lmscli.report.entries import Report
from lmscli.report.figures import GAP, Panel, Point, Series
from lmscli.report.shapes import error_bars
from lmscli.syntax.tree import Name

if TYPE_CHECKING:
    from lmscli.commands.tls.york import YorkSolution

_MOST_CORRECTIONS = 40
_MOST_BARS = 200  # more would hide the points


def total_figure(report: Report, solution: TlsSolution) -> list[Panel]:
    """Draw the points, the closest line and each correction; with several x's, observed against fitted values."""
    fit, (matrix, response) = solution.fit, _rows(solution.design)
    fitted = matrix @ fit.solution
    if len(fit.noisy) > 1 or matrix.is_complex or response.is_complex:
        name = report.entries["correction"].columns[-1]
        return [agreement_figure(name, response, fitted)[0], singular_value_panel(report["singular_values"])]
    points = matrix.take(columns=fit.noisy).beside(response)
    feet = points + fit.correction(fit.solution, response - fitted).take(columns=[*fit.noisy, fit.sums.size])
    plot = _LinePlot(report, solution.design, points.above(feet))
    series = plot.series(points, "tls", solution.analysis)
    if points.height <= _MOST_CORRECTIONS:
        moves = zip(plot.placed(points), plot.placed(feet), strict=True)
        series.append(Series("correction", "line", [point for move in moves for point in (*move, GAP)]))
    return [Panel("Data and the closest line", plot.labels, series, square=True)]


def york_figure(report: Report, solution: "YorkSolution") -> list[Panel]:
    """Draw the points with their error bars, and the line with its band; or observed against fitted values."""
    matrix, response = _rows(solution.design)
    if len(solution.noisy) > 1:
        return agreement_figure(report.entries["correction"].columns[-1], response, matrix @ solution.fit.solution)
    points = matrix.take(columns=solution.noisy).beside(response)
    plot = _LinePlot(report, solution.design, points)
    series = plot.series(points, "York", solution.analysis)
    if points.height == solution.fit.sums.rows <= _MOST_BARS:
        ends = plot.placed(points + Matrix.of([[row.x[0], row.y] for row in solution.errors]))
        pairs = zip(plot.placed(points), ends, strict=True)
        series.append(error_bars("± σ", [(x, y, right - x, top - y) for (x, y), (right, top) in pairs]))
    return [Panel("Data and fit", plot.labels, series)]


def _rows(design: Design) -> tuple[Matrix, Matrix]:
    """Return A and b, or some of the rows of a long table. Raises NoAnswer if they hold symbols."""
    if isinstance(design, ColumnDesign):
        rows = sampled_rows(design.columns, design.read_terms)
    else:
        rows = design.matrix.beside(design.response)
    refuse_symbols(rows)
    size = len(design.model.parameters)
    return rows.take(columns=range(size)), rows.take(columns=[size])


class _LinePlot:
    """The axes of a fit to one x, which reach the `points`: a column of x's beside one of y's."""

    def __init__(self, report: Report, design: Design, points: Matrix) -> None:
        self.report, self.design = report, design
        (xs, ys), (x_name, y_name) = points.T.rows(), report.entries["correction"].columns
        self.across, self.up = Axis(x_name if design.columns else "A", xs), Axis(y_name, ys)
        self.labels = self.across.label, self.up.label

    def placed(self, points: Matrix) -> Sequence[Point]:
        xs, ys = points.T.rows()
        return paired(self.across, xs, self.up, ys)

    def series(self, points: Matrix, label: str, analysis: Analysis | None) -> list[Series]:
        """Return the data, the fitted line with its band, and the ordinary fit."""
        data, model = self.placed(points), self.design.model
        # The band is drawn against a column, which is the axis only if the term is that column itself.
        has_band = bool(self.design.columns) and isinstance(model.terms[-1], Name)
        return [
            *(confidence_band(analysis, self.across, self.up, data) if analysis and has_band else ()),
            Series("data", "points", data),
            Series(label, "line", self._line(self.report["solution"])),
            Series("ordinary ls", "dashed", self._line(self.report["ls_solution"])),
        ]

    def _line(self, estimate: Sequence[Scalar]) -> Sequence[Point]:
        intercept = ZERO if self.design.model.intercept is None else estimate[0]
        ends = self.across.grid(2)
        return paired(self.across, ends, self.up, [intercept + estimate[-1] * x for x in ends])
