"""The plot of a total least-squares fit."""

import math

from lmscli.algebra.matrix import Matrix
from lmscli.algebra.scalar import ZERO, Scalar
from lmscli.commands.shared.fits.figures import agreement_figure, sampled_rows
from lmscli.commands.shared.fits.singular import singular_value_panel
from lmscli.commands.tls.solve import TlsSolution
from lmscli.inputs.designs import ColumnDesign
from lmscli.report.coordinates import Axis, paired, refuse_symbols
from lmscli.report.entries import Report, as_matrix
from lmscli.report.figures import Panel, Series

_MOST_CORRECTIONS = 40


def total_figure(report: Report, solution: TlsSolution) -> list[Panel]:
    """Draw the points, the closest line and each correction; with several x's, observed against fitted values."""
    design, fit = solution.design, solution.fit
    if isinstance(design, ColumnDesign):
        rows = sampled_rows(design.columns, design.read_terms)
    else:
        rows = design.matrix.beside(design.response)
    refuse_symbols(rows)
    matrix, response = rows.take(columns=range(fit.sums.size)), rows.take(columns=[fit.sums.size])
    *names, name = report.entries["scatter"].columns
    fitted = matrix @ fit.solution
    if len(names) > 1 or rows.is_complex:
        return [agreement_figure(name, response, fitted)[0], singular_value_panel(report["singular_values"])]
    (column,) = fit.noisy
    points = matrix.take(columns=[column]).beside(response)
    feet = points + fit.correction(fit.solution, response - fitted).take(columns=[column, fit.sums.size])
    (xs, ys), (foot_xs, foot_ys) = points.T.rows(), feet.T.rows()
    across, up = Axis(names[0] if design.columns else "A", [*xs, *foot_xs]), Axis(name, [*ys, *foot_ys])

    def line(estimate: Matrix) -> list[tuple[float, ...]]:
        intercept: Scalar = ZERO if fit.intercept is None else estimate[fit.intercept, 0]
        ends = across.grid(2)
        return paired(across, ends, up, [intercept + estimate[column, 0] * x for x in ends])

    data = paired(across, xs, up, ys)
    moves = zip(data, paired(across, foot_xs, up, foot_ys), strict=True)
    corrections = [point for move in moves for point in (*move, (math.nan, math.nan))]
    series = [
        Series("data", "points", data),
        Series("tls", "line", line(fit.solution)),
        Series("ordinary ls", "dashed", line(as_matrix(report["ls_solution"]))),
    ]
    if len(data) <= _MOST_CORRECTIONS:
        series.append(Series("correction", "line", corrections))
    return [Panel("Data and the closest line", (across.label, up.label), series, square=True)]
