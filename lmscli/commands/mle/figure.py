"""The plot of `mle`: the log-likelihood of the observed values, or the error against the number of samples."""

import math

import sympy

from lmscli.calculus.atoms import Expr
from lmscli.calculus.quadrature.evaluation import ball
from lmscli.calculus.regions.constraints import span, substituted
from lmscli.commands.mle.solution import MleSolution
from lmscli.commands.shared.samples.figures import against_size, points_of, require_only, spaced
from lmscli.commands.shared.samples.presenting import SampleReport
from lmscli.report.figures import GAP, Panel, Point, Series

_DROP = 4  # how far below its top the curve is followed
_WIDENINGS, _WIDEST = 60, 20


def likelihood_figure(solution: MleSolution, report: SampleReport) -> list[Panel]:
    """Plot the log-likelihood along each unknown, with the others at their estimates, and mark its highest point."""
    if solution.at_data is None:
        return against_size(report, "The mean squared error", {"mse": report["mse"]})
    height, region = solution.height_at_data()
    require_only(height, *solution.variables.values())
    point = solution.at_data.point
    best = {variable: float(ball(point[own]).real.mid()) for own, variable in solution.variables.items()}
    panels = []
    for own, middle in best.items():
        others = {other: sympy.Rational(value) for other, value in best.items() if other != own}
        low, high = map(float, span(substituted(region, others), own))
        series = [
            Series("log-likelihood", "line", _curve(height.xreplace(others), own, middle, low, high)),
            Series("estimate", "points", [(middle, 0.0)]),
        ]
        panels.append(Panel(f"The log-likelihood of {own.name}", [own.name, "ℓ less its top"], series))
    return panels


def _curve(height: Expr, own: Expr, middle: float, low: float, high: float) -> list[Point]:
    """Return the graph of a height less its top, from the highest point out to where it has fallen far."""

    def at(place: float) -> float:
        return points_of(height, own, [place])[0][1]

    def reach(side: int, end: float) -> float:
        step = 1e-4 * (abs(middle) or 1)
        for _ in range(_WIDENINGS):
            if side * (middle + side * step - end) >= 0:
                return end
            if step > _WIDEST * (abs(middle) + 1) or not at(middle + side * step) > top - _DROP:
                break
            step *= 1.5
        return middle + side * step

    # On an edge, such as p = 0, only the limit has a value.
    top = next((y for y in map(at, (middle, middle + 1e-9, middle - 1e-9)) if not math.isnan(y)), math.nan)
    points = points_of(height, own, spaced(reach(-1, low), reach(1, high)))
    return [(x, y - top) if y > top - 2 * _DROP else GAP for x, y in points]
