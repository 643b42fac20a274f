"""The plot of a linear estimator."""

import math

from flint import arb

from lmscli.algebra.balls import exact_value
from lmscli.algebra.matrix import Matrix
from lmscli.algebra.scalar import ONE, ZERO, Scalar, scalar
from lmscli.algebra.scope import current
from lmscli.commands.shared.estimators.problem import LinearProblem
from lmscli.inputs.terms import label_of
from lmscli.report.coordinates import Axis, paired, refuse_symbols, stem_panel, traced, value_at
from lmscli.report.figures import Panel, Series
from lmscli.report.shapes import ellipse
from lmscli.solver.linear_lms import LinearEstimator
from lmscli.syntax.tree import Name

_DEVIATIONS = 3
_MOST_TARGETS = 4
_MOST_NAMES = 8
_WIDEST_PRIOR = 12


def estimator_figure(problem: LinearProblem, estimator: LinearEstimator) -> list[Panel]:
    """Draw the estimator as a curve if it has one real variable and one target, and otherwise its coefficients.

    Two real targets get their error ellipse first. Raises NoAnswer if it depends on symbols.
    """
    panels = [_ellipse_panel(problem, estimator)] if _has_ellipse(problem, estimator) else []
    return [*panels, _estimator_panel(problem, estimator)]


def _has_ellipse(problem: LinearProblem, estimator: LinearEstimator) -> bool:
    if len(problem.targets) != 2 or problem.moments.var_theta is None or not problem.has_intercept:
        return False
    parts = problem.moments.var_theta, estimator.error_cov, problem.moments.mean_theta, problem.observed
    return not any(part.symbols or part.is_complex for part in parts if part)


def _ellipse_panel(problem: LinearProblem, estimator: LinearEstimator) -> Panel:
    """Draw the ellipses of one standard deviation: of the prior, and of the error about the estimate."""
    mean, prior = problem.moments.mean_theta, problem.moments.target_variance()
    estimate = estimator.estimate(problem.observed) if problem.observed else mean
    shapes = {"error": (estimate, estimator.error_cov), "prior": (mean, prior)}
    with current().within_error_bounds():
        reaches = [
            [variance.real.numeric().sqrt() for variance in cov.diagonal_entries()] for _, cov in shapes.values()
        ]
    if any(float(error) * _WIDEST_PRIOR < float(wide) for error, wide in zip(*reaches, strict=True) if float(error)):
        del shapes["prior"], reaches[1]  # beside it the error would be a dot
    boxes = list(zip((centre for centre, _ in shapes.values()), reaches, strict=True))
    axes = [
        Axis(name, [centre[place, 0] + side * reach[place] for centre, reach in boxes for side in (-1, 1)])
        for place, name in enumerate(problem.targets)
    ]
    series = []
    for (label, (centre, cov)), reach in zip(shapes.items(), reaches, strict=True):
        middle = tuple(axis(centre[place, 0]) for place, axis in enumerate(axes))
        across, up = (axis(centre[place, 0] + reach[place]) - middle[place] for place, axis in enumerate(axes))
        shared = float(cov[1, 0] / (reach[0] * reach[1])) * across * up if across and up else 0
        curve = ellipse(label, middle, [[across**2, shared], [shared, up**2]])
        series.append(curve._replace(kind="dashed") if label == "prior" else curve)
    point = tuple(axis(estimate[place, 0]) for place, axis in enumerate(axes))
    series.append(Series("estimate" if problem.observed else "prior mean", "points", [point]))
    return Panel("Error ellipse, at one standard deviation", [axis.label for axis in axes], series)


def _estimator_panel(problem: LinearProblem, estimator: LinearEstimator) -> Panel:
    coefficients, variables = estimator.coefficients, problem.used_variables
    refuse_symbols(coefficients, estimator.intercept)
    is_real = not (coefficients.is_complex or estimator.intercept.is_complex or problem.moments.mean_x.is_complex)
    if len(variables) == 1 and coefficients.height == 1 and is_real:
        scenery = list(problem.scenery())
        if ends := _extent(problem, scenery):
            return _curve_panel(problem, estimator, scenery, ends)
    names = [f"{place} = {label_of(term)}" for place, term in enumerate(problem.terms, 1)]
    across = f"observation ({', '.join(names)})" if len(names) <= _MOST_NAMES else "observation"
    rows = list(zip(problem.targets, coefficients.rows(), strict=True))
    title = f"Coefficients for the first {_MOST_TARGETS} targets" if len(rows) > _MOST_TARGETS else "Coefficients"
    return stem_panel(title, (across, "coefficient"), dict(rows[:_MOST_TARGETS]))


def _extent(problem: LinearProblem, scenery: list[Series]) -> list[Scalar]:
    """Return the ends of the variable's range: that of the scenery, or else as far as its moments suggest."""
    places = [point[0] for series in scenery for point in series.points if math.isfinite(point[0])]
    if places:
        return [scalar(exact_value(arb(place))) for place in (min(places), max(places))]
    variable = Name(problem.used_variables[0])
    if variable not in problem.terms:
        return []
    place = list(problem.terms).index(variable)
    mean, variance = problem.moments.mean_x[place, 0], problem.moments.var_x[place, place]
    refuse_symbols(Matrix.column([mean, variance]))
    reach = ONE if variance.is_zero() else _DEVIATIONS * variance.numeric().sqrt()
    return [mean - reach, mean + reach]


def _curve_panel(
    problem: LinearProblem, estimator: LinearEstimator, scenery: list[Series], ends: list[Scalar]
) -> Panel:
    variable, coefficients = problem.used_variables[0], estimator.coefficients.entries()

    def estimate(x: Scalar) -> Scalar:
        parts = (value_at(term, {variable: x}) * each for term, each in zip(problem.terms, coefficients, strict=True))
        return sum(parts, estimator.intercept[0, 0])

    seen = problem.observed if problem.are_terms_names and problem.observed else None
    marked = [seen[0, 0]] if seen and not seen.symbols and not seen.is_complex else []
    across = Axis(variable, [*ends, *marked])
    grid = across.grid()
    values = traced(estimate, grid)
    has_error = problem.moments.var_theta is not None and not estimator.mse.symbols and not estimator.mse.is_zero()
    error = estimator.mse.numeric().sqrt() if has_error else ZERO
    edges = [[None if value is None else value + side for value in values] for side in (-error, error)]
    up = Axis(problem.targets[0], [value for edge in edges for value in edge if value is not None])
    if scenery:  # it is in floats already, so nothing may be shifted
        across, up = Axis(variable, []), Axis(problem.targets[0], [])
    series = [*scenery, Series("linear estimator", "line", paired(across, grid, up, values))]
    if has_error:
        low, high = (paired(across, grid, up, edge) for edge in edges)
        series.append(Series("± root mean squared error", "dashed", [*low, (math.nan, math.nan), *high]))
    if marked:
        series.append(Series("estimate", "points", paired(across, marked, up, traced(estimate, marked))))
    return Panel(f"{problem.targets[0]} estimated from {variable}", (across.label, up.label), series)
