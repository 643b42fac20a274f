"""The uncertainty in the plot of a fit: its confidence band, the error bars of its data, and its error ellipse."""

import math
from collections.abc import Sequence
from contextlib import suppress

from lmscli.algebra.decimals import decimal_text
from lmscli.algebra.derivatives import derivative
from lmscli.algebra.matrix import Matrix
from lmscli.algebra.scalar import ONE, Scalar
from lmscli.commands.shared.fits.analysis import Analysis
from lmscli.errors import NoAnswer, NotDetermined
from lmscli.report.coordinates import Axis, near, paired, refuse_symbols, traced, value_at
from lmscli.report.figures import Panel, Point, Series
from lmscli.report.shapes import band, ellipse, error_bars
from lmscli.solver.inference import Inference

_BAND_POINTS = 101
_MOST_BARS = 200  # more would hide the points


def _per_cent(inference: Inference) -> str:
    return f"{decimal_text(inference.level * 100, 15)}%"


def confidence_band(analysis: Analysis, across: Axis, up: Axis, points: Sequence[Point]) -> list[Series]:
    """Return the interval of the fitted mean at each x of a curve in one column, or nothing if it has none."""
    curve, inference = analysis.model.curve, analysis.inference
    if curve is None:
        return []
    values, grid = dict(zip(curve.unknowns, inference.fit.solution.entries(), strict=True)), across.grid(_BAND_POINTS)
    try:
        refuse_symbols(inference.full_covariance)
        covariance, quantile = inference.full_covariance.numeric(), inference.quantile
        slopes = [derivative(curve.formula, name) for name in curve.unknowns]
    except NoAnswer:
        return []
    name = curve.predictors[0]

    def margin(x: Scalar) -> Scalar:
        row = Matrix.of([[value_at(slope, values | {name: x}) for slope in slopes]])
        if not inference.fit.determines(row)[0]:
            raise NotDetermined("The data do not determine the curve here.")
        return quantile * (row @ covariance @ row.H)[0, 0].real.sqrt()

    centres = traced(lambda x: value_at(curve.formula, values | {name: x}), grid)
    pairs = list(zip(centres, traced(margin, grid), strict=True))
    ends = ([None if y is None or dy is None else y + dy * side for y, dy in pairs] for side in (-1, 1))
    low, high = (paired(across, grid, up, side) for side in ends)
    middle = near(paired(across, grid, up, centres), points)
    rows = [(x, a if math.isfinite(y) else y, b) for (x, y), (_, a), (_, b) in zip(middle, low, high, strict=True)]
    is_visible = any(a < b for _, a, b in rows)
    return [band(f"{_per_cent(inference)} band", _clipped(rows, points))] if is_visible else []


def _clipped(rows: list[tuple[float, float, float]], points: Sequence[Point]) -> list[tuple[float, float, float]]:
    """Return the band cut off where it is so wide that it would flatten the points."""
    low, high = min(y for _, y in points), max(y for _, y in points)
    reach = high - low or math.inf
    return [(x, max(a, low - reach), min(b, high + reach)) for x, a, b in rows]


def known_error_bars(analysis: Analysis, points: Sequence[Point], up: Axis) -> list[Series]:
    """Return a bar of one standard deviation to each side of each row's point, if the noise is known."""
    if len(points) != analysis.model.inference.fit.sums.rows or len(points) > _MOST_BARS:
        return []
    with suppress(NoAnswer):
        deviations = analysis.deviations
        refuse_symbols(Matrix.column(deviations))
        lengths = [up(deviation) - up(deviation * 0) for deviation in deviations]
        return [error_bars("± σ", [(x, y, 0, dy) for (x, y), dy in zip(points, lengths, strict=True)])]
    return []


def ellipse_panels(inference: Inference, names: Sequence[str]) -> list[Panel]:
    """Return the joint confidence region of two real parameters, or nothing if they have none."""
    estimate = inference.fit.solution
    if len(names) != 2 or not inference.fit.is_unique or inference.fit.sums.gram.is_complex:
        return []
    try:
        covariance = inference.full_covariance
        refuse_symbols(covariance, estimate)
    except NoAnswer:
        return []
    errors = [variance.numeric().sqrt() for variance in covariance.diagonal_entries()]
    if any(error.is_zero() for error in errors):
        return []
    # The square of the radius is a quantile of χ² with 2 degrees of freedom, or of 2F, and both have closed forms.
    dof, logarithm = inference.fit.dof, float((ONE - inference.level).ball().real.log())
    exponent = -2 * logarithm / dof if dof > 0 else math.inf
    if not inference.is_known and exponent > 100:
        return []
    radius = math.sqrt(-2 * logarithm if inference.is_known else dof * math.expm1(exponent))
    centres, correlation = estimate.entries(), float(covariance[0, 1] / (errors[0] * errors[1]))
    axes = [Axis(name, [x - error, x + error]) for name, x, error in zip(names, centres, errors, strict=True)]
    centre = tuple(axis(x) for axis, x in zip(axes, centres, strict=True))
    a, b = (axis(x + error) - axis(x) for axis, x, error in zip(axes, centres, errors, strict=True))
    spread = [[a * a, correlation * a * b], [correlation * a * b, b * b]]
    series = [Series("estimate", "points", [centre]), ellipse(f"{_per_cent(inference)} region", centre, spread, radius)]
    return [Panel("Error ellipse", [axis.label for axis in axes], series)]
