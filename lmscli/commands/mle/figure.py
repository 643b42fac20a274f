"""The plot of `mle`: the log-likelihood of the observed values, or the error against the number of samples."""

import math

import sympy

from lmscli.calculus.quadrature.evaluation import ball
from lmscli.calculus.regions.constraints import span, substituted
from lmscli.commands.mle.solution import MleSolution
from lmscli.commands.shared.samples.figures import against_size, points_of, require_only, spaced
from lmscli.commands.shared.samples.presenting import SampleReport
from lmscli.report.figures import GAP, Panel, Series

_DROP = 8  # how far below its top the curve is followed
_MOST_DOUBLINGS = 60


def likelihood_figure(solution: MleSolution, report: SampleReport) -> list[Panel]:
    """Plot the log-likelihood along each unknown, with the others at their estimates, and mark its highest point."""
    if solution.at_data is None:
        return against_size(report, "The mean squared error", {"mse": report["mse"]})
    height, region = solution.height_at_data()
    require_only(height, *solution.variables.values())
    best = {solution.variables[own]: float(ball(value).real.mid()) for own, value in solution.at_data.point.items()}
    panels = []
    for own, middle in best.items():
        others = {other: sympy.Rational(value) for other, value in best.items() if other != own}
        curve, ends = height.xreplace(others), tuple(map(float, span(substituted(region, others), own)))
        top = points_of(curve, own, [middle])[0][1]
        top = points_of(curve, own, [middle + 1e-9, middle - 1e-9])[middle >= ends[1]][1] if math.isnan(top) else top

        def reach(
            side: int,
            curve: sympy.Expr = curve,
            own: sympy.Expr = own,
            middle: float = middle,
            top: float = top,
            ends: tuple[float, ...] = ends,
        ) -> float:
            step, end = 1e-4 * (abs(middle) or 1), ends[side == 1]
            for _ in range(_MOST_DOUBLINGS):
                if side * (middle + side * step - end) >= 0:
                    return end
                if not points_of(curve, own, [middle + side * step])[0][1] > top - _DROP or step > 20 * (
                    abs(middle) + 1
                ):
                    break
                step *= 1.5
            return middle + side * step

        points = [
            (x, y - top) if y > top - 2 * _DROP else GAP for x, y in points_of(curve, own, spaced(reach(-1), reach(1)))
        ]
        series = [Series("log-likelihood", "line", points), Series("estimate", "points", [(middle, 0.0)])]
        panels.append(Panel(f"The log-likelihood of {own.name}, below its top", [own.name, ""], series))
    return panels
