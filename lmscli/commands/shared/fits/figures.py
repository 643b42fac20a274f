"""The plot of a fit, and the pieces that other methods build theirs from."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from lmscli.algebra.matrix import Matrix
from lmscli.algebra.scalar import ZERO, Scalar
from lmscli.algebra.scope import current
from lmscli.commands.shared.fits.analysis import Analysis
from lmscli.commands.shared.fits.uncertainty_figures import confidence_band, ellipse_panels, known_error_bars
from lmscli.commands.shared.projections.figure import subspace_panel
from lmscli.errors import InputError, NotFound
from lmscli.inputs.designs import ColumnDesign, Design
from lmscli.inputs.terms import Points, label_of
from lmscli.report.coordinates import (
    Axis,
    LogAxis,
    complex_panel,
    near,
    paired,
    refuse_symbols,
    traced,
    value_at,
)
from lmscli.report.figures import Panel, Point, Series
from lmscli.syntax.tree import Name, Node, names_in

if TYPE_CHECKING:
    from lmscli.inputs.tables import Table

MOST_POINTS = 2_000
Curve = Callable[[Scalar], Scalar]


def sampled_rows(columns: "Points | Table", terms: Sequence[Node]) -> Matrix:
    """Return the terms' values in every row, or in about `MOST_POINTS` rows spread evenly over the data."""
    if isinstance(columns, Points) or columns.is_small:
        return _thinned(columns.matrix(terms))
    rows = columns.sample(terms, MOST_POINTS)
    if not rows.height:
        raise NotFound("Every row in the sample of the table has a missing value.")
    return rows


def _thinned(rows: Matrix) -> Matrix:
    if rows.height <= MOST_POINTS:
        return rows
    from lmscli.inputs.tables.sampling import spread

    return rows.take(spread(rows.height, MOST_POINTS))


def _data_label(columns: "Points | Table | None", rows: Matrix) -> str:
    is_large = columns is not None and not isinstance(columns, Points) and not columns.is_small
    return f"a sample of {rows.height:,} rows" if is_large or rows.height >= MOST_POINTS else "data"


def fit_figure(design: Design, analysis: Analysis, has_ellipse: bool) -> list[Panel]:
    """Draw a linear fit: as a curve if it has one x, and otherwise as observed against fitted values.

    With `has_ellipse`, two parameters also get their error ellipse. Raises NoAnswer if it depends on symbols.
    """
    panels = _data_figure(design, analysis)
    return panels + ellipse_panels(analysis.inference, design.model.parameters) if has_ellipse else panels


def _data_figure(design: Design, analysis: Analysis) -> list[Panel]:
    solution = analysis.inference.fit.solution
    refuse_symbols(solution)
    if not isinstance(design, ColumnDesign):
        return _matrix_figure(design.matrix, design.response, solution)
    model, count = design.model, len(design.model.terms)
    predictors = model.predictors(design.columns)
    single = [Name(predictors[0])] if len(predictors) == 1 else []
    rows = sampled_rows(design.columns, [*design.read_terms, *single])
    refuse_symbols(rows)
    offsets = rows.take(columns=[count + 1])
    observed, fitted = rows.take(columns=[count]) + offsets, rows.take(columns=range(count)) @ solution + offsets
    assert model.response
    name, data = label_of(model.response), _data_label(design.columns, rows)
    if not single:
        return agreement_figure(name, observed, fitted, data)
    coefficients = solution.entries()

    def curve(x: Scalar) -> Scalar:
        at = {predictors[0]: x}
        parts = (value_at(term, at) * each for term, each in zip(model.terms, coefficients, strict=True))
        return sum(parts, value_at(model.offset, at) if model.offset else ZERO)

    return curve_figure(
        (predictors[0], name), rows.take(columns=[rows.width - 1]), observed, fitted, curve, data, analysis
    )


def formula_figure(
    columns: "Points | Table",
    response: Node,
    formula: Node,
    values: Mapping[str, Scalar],
    also: Sequence[Node] = (),
    analysis: Analysis | None = None,
) -> list[Panel]:
    """Draw any fitted formula, given its parameters' `values`. A row that lacks a term in `also` is left out.

    With the fit's `analysis`, a curve has its confidence band, and the points have their error bars if those are known.
    """
    predictors = [name for name in columns.names if name in names_in(formula)]
    rows = sampled_rows(columns, [response, *map(Name, predictors), *also])
    refuse_symbols(rows)
    with current().within_error_bounds():
        places = (dict(zip(predictors, row[1:], strict=False)) for row in rows.rows())
        fitted = Matrix.column([value_at(formula, {**values, **place}) for place in places])
    name, observed, data = label_of(response), rows.take(columns=[0]), _data_label(columns, rows)
    if len(predictors) != 1:
        return agreement_figure(name, observed, fitted, data)

    def curve(x: Scalar) -> Scalar:
        return value_at(formula, {**values, predictors[0]: x})

    xs = rows.take(columns=[1])
    across = _log_axis(columns, predictors[0], xs)
    return curve_figure((predictors[0], name), xs, observed, fitted, curve, data, analysis, across)


def _log_axis(columns: "Points | Table", name: str, xs: Matrix) -> LogAxis | None:
    """Return a logarithmic axis if a column needs one. The groups of a table share theirs, to be drawn together."""
    values = xs.entries()
    if not isinstance(columns, Points) and columns.date_at(name, ZERO):
        return None
    if not isinstance(columns, Points) and columns.columns.group:
        with suppress(InputError):  # a group with a bad cell is not drawn
            values = sampled_rows(columns.view(None), [Name(name)]).entries()
    return LogAxis(name, values) if LogAxis.suits(values) else None


def _matrix_figure(matrix: Matrix, response: Matrix, solution: Matrix) -> list[Panel]:
    fitted = matrix @ solution
    refuse_symbols(matrix, response)
    if matrix.height in (2, 3) and not matrix.is_complex and not response.is_complex:
        labels = "b", "Aθ", "residual", "column space"
        return [subspace_panel("b and its fit in the column space of A", matrix, [(response, fitted)], labels)]
    rows = _thinned(response.beside(fitted))
    return agreement_figure("b", rows.take(columns=[0]), rows.take(columns=[1]), _data_label(None, rows))


def curve_figure(
    names: tuple[str, str],
    xs: Matrix,
    observed: Matrix,
    fitted: Matrix,
    curve: Curve,
    data: str = "data",
    analysis: Analysis | None = None,
    across: Axis | None = None,
) -> list[Panel]:
    """Draw the points with the fitted curve, and the residuals. The three matrices are columns.

    `across` is the axis of the x's, if it is not to be a plain one.
    """
    if xs.is_complex or observed.is_complex or fitted.is_complex:
        return agreement_figure(names[1], observed, fitted, data)
    places, residuals = xs.entries(), (observed - fitted).entries()
    across, up = across or Axis(names[0], places), Axis(names[1], [*observed.entries(), *fitted.entries()])
    points, grid = paired(across, places, up, observed.entries()), across.grid()
    line = paired(across, grid, up, traced(curve, grid))
    line = near(line, [*points, *paired(across, places, up, fitted.entries())])
    misses = Axis("residual", residuals)
    missed = paired(across, places, misses, residuals)
    upper, lower = (
        points_panel((across.label, up.label), points, line, data),
        residual_panel((across.label, misses.label), missed),
    )
    if analysis is None:
        return [upper, lower]
    uncertainty = [*confidence_band(analysis, across, up, points), *known_error_bars(analysis, points, up)]
    return [
        upper._replace(series=[*upper.series, *uncertainty]),
        lower._replace(series=[*lower.series, *known_error_bars(analysis, missed, misses)]),
    ]


def agreement_figure(name: str, observed: Matrix, fitted: Matrix, data: str = "data") -> list[Panel]:
    """Draw observed against fitted values, and the residuals. Complex values are drawn in the complex plane."""
    if observed.is_complex or fitted.is_complex:
        return [complex_panel(f"Observed and fitted {name}", {data: observed.entries(), "fit": fitted.entries()})]
    ys, fits, residuals = observed.entries(), fitted.entries(), (observed - fitted).entries()
    across, up = Axis(f"fitted {name}", [*ys, *fits]), Axis(name, [*ys, *fits])
    misses, ends = Axis("residual", residuals), across.grid(2)
    series = [
        Series(data, "points", paired(across, fits, up, ys)),
        Series("perfect fit", "line", paired(across, ends, up, ends)),
    ]
    return [
        Panel("Observed against fitted", (across.label, up.label), series),
        residual_panel(
            (across.label, misses.label), paired(across, fits, misses, residuals), across(ends[0]), across(ends[1])
        ),
    ]


def points_panel(axes: tuple[str, str], points: Sequence[Point], curve: Sequence[Point], data: str = "data") -> Panel:
    """Return the panel of the data with the fitted curve."""
    return Panel("Data and fit", axes, [Series(data, "points", points), Series("fit", "line", curve)])


def residual_panel(axes: tuple[str, str], residuals: Sequence[Point], *also_across: float) -> Panel:
    """Return the panel of the residuals, with a line at zero that also reaches the places `also_across`."""
    places = [*(x for x, _ in residuals), *also_across]
    zero = Series("", "dashed", [(min(places), 0), (max(places), 0)])
    return Panel("Residuals", axes, [Series("residual", "points", residuals), zero])
