"""Plots for N samples: the weight of each sample, and a result against the number of samples or an unknown."""

import math
from collections.abc import Iterable, Sequence

import sympy

from lmscli.algebra.scalar import Scalar
from lmscli.algebra.symbolic import ball_of, symbol
from lmscli.calculus.atoms import Expr
from lmscli.commands.shared.samples.presenting import SampleReport
from lmscli.errors import NotDetermined
from lmscli.probability.samples.data import Data
from lmscli.report.figures import GAP, Panel, Point, Series

CURVE_POINTS = 121
_MOST_STEMS, _SIZES = 200, 40


def require_only(expr: Expr, *allowed: Expr) -> None:
    """Raise NotDetermined if an expression has other symbols than these, for then it cannot be drawn."""
    if others := sorted(own.name for own in expr.free_symbols - set(allowed)):
        raise NotDetermined(f"It depends on {', '.join(others)}.", "Give each a value with --set.")


def points_of(expr: Expr, own: Expr, places: Iterable[float]) -> list[Point]:
    """Return the graph of a formula in one symbol, with a gap wherever it has no real value."""
    require_only(expr, own)

    def point(place: float) -> Point:
        value = ball_of(expr, {own: sympy.Rational(place)})
        return (place, float(value.real.mid())) if value.is_finite() and value.imag.contains(0) else GAP

    return list(map(point, places))


def spaced(low: float, high: float) -> list[float]:
    """Return evenly spaced points just inside an interval."""
    return [low + (high - low) * (step + 0.5) / CURVE_POINTS for step in range(CURVE_POINTS)]


def against_size(report: SampleReport, title: str, values: dict[str, Scalar]) -> list[Panel]:
    """Plot results against the symbol for the number of samples. Raises NotDetermined if they have other symbols."""
    counts = set().union(*(plate.size.free_symbols for plate in report.problem.sample.plates.values()))
    if len(counts) != 1:
        raise NotDetermined("It is drawn against one symbol for the number of samples.")
    (count,) = counts
    curves = {label: points_of(value.expr(), count, range(1, _SIZES + 1)) for label, value in values.items()}
    series = [Series(label, "points", [own for own in points if own is not GAP]) for label, points in curves.items()]
    return [Panel(title, [count.name, ""], series)]


def weights_figure(report: SampleReport, names: Sequence[str]) -> list[Panel]:
    """Plot the weight of each observation or, if their number is a symbol, the error against that number."""
    problem, key = report.problem, "covariance" if "covariance" in report else "error_cov"
    if any(own.plate and not own.plate.size.is_Integer for own in problem.observations):
        errors = {name: report[key][place][place] for place, name in enumerate(names)}
        return against_size(report, "The variance of the error", errors)
    data, panels = problem.data or Data({}, {}), []
    for name, row in zip(names, report["coefficients"], strict=True):
        singles: list[Point] = []
        series = []
        for own, weight in zip(problem.observations, row, strict=True):
            if plate := own.plate:
                places = range(int(plate.first), int(plate.last) + 1, math.ceil(plate.size / _MOST_STEMS))
                weights = (data.of(weight.expr().xreplace({symbol(plate.letter): sympy.Integer(k)})) for k in places)
                series.append(
                    Series(own.label, "stems", [(k, _number(w)) for k, w in zip(places, weights, strict=True)])
                )
            else:
                singles.append((len(singles) + 1, _number(weight.expr())))
        series += [Series("in the order of --from", "stems", singles)] if singles else []
        panels.append(Panel(f"The weight of each observation for {name}", ["index", "weight"], series))
    return panels


def _number(expr: Expr) -> float:
    require_only(expr)
    return float(ball_of(expr).real.mid())
