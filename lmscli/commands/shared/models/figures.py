"""Evaluating a model's functions on a grid for plots, and the plot of its support."""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import product

import sympy
from flint import acb, ctx

from lmscli.algebra.deadline import within
from lmscli.algebra.scope import current
from lmscli.calculus.atoms import Expr, Pending
from lmscli.calculus.quadrature.evaluation import ball, in_balls
from lmscli.calculus.regions.branches import Branch, as_switch
from lmscli.calculus.regions.constraints import span
from lmscli.calculus.regions.switches import indicator
from lmscli.calculus.scalars import as_scalar
from lmscli.commands.shared.models.reading import Estimation
from lmscli.errors import LimitError, NoAnswer, NotDetermined
from lmscli.probability.inference.conditioning import Conditioning
from lmscli.probability.inference.disintegration import Stratum
from lmscli.probability.inference.expectation import Expectations
from lmscli.probability.inference.least_mean_squares import LeastMeanSquares
from lmscli.probability.inference.posterior import Posterior
from lmscli.report.figures import Point, Series
from lmscli.report.shapes import shaded

REACH = 3.5  # standard deviations
CURVE_POINTS, _CLOUD_POINTS, SLOW_CURVE_POINTS = 161, 56, 25
_FAINT = 0.004  # of the highest density
_SHARE = 0.3


def require_numbers() -> None:
    """Raise NotDetermined if the problem has symbols, for then nothing can be drawn."""
    if current().symbols:
        raise NotDetermined(f"It depends on {', '.join(sorted(current().symbols))}.", "Give each a value with --set.")


def window_of(given: Conditioning, place: int, found: Sequence[Stratum]) -> tuple[float, float]:
    """Return an observation's range or, where that is unbounded, the part that holds nearly all its probability."""
    own, value = given.symbols[place], given.values[place]
    spans = [span(stratum.whole_region(), own) for stratum in found]
    low, high = float(min(low for low, _ in spans)), float(max(high for _, high in spans))
    if math.isfinite(high - low):
        return low, high
    try:
        mean = float(as_scalar(given.means.mean(value)))
        reach = REACH * math.sqrt(float(as_scalar(given.means.covariance(value, value))))
    except NoAnswer:
        mean, reach = low if math.isfinite(low) else high if math.isfinite(high) else 0, 10
    return low if math.isfinite(low) else mean - reach, high if math.isfinite(high) else mean + reach


def grid_over(own: Expr, window: tuple[float, float], count: int) -> list[float]:
    """Return about `count` evenly spaced points in the window, which are integers if the variable is."""
    low, high = window
    if own.is_integer:
        return list(map(float, range(math.ceil(low), math.floor(high) + 1, math.ceil((high - low + 1) / count))))
    # Just inside the ends, where a density or a formula may have no value.
    return [low + (high - low) * min(max(step / (count - 1), 1e-6), 1 - 1e-6) for step in range(count)]


def float_function(expr: Expr) -> Callable[[dict[Expr, float]], float]:
    """Compile an expression into a function of floats, which gives NaN where it has no value."""
    compiled = None if expr.has(Pending) else in_balls(expr)

    def value(point: dict[Expr, float]) -> float:
        try:
            with ctx.workprec(128):
                if compiled:
                    found = compiled({own: acb(at) for own, at in point.items()})
                else:
                    found = ball(expr.xreplace({own: sympy.Rational(at) for own, at in point.items()}))
        except NoAnswer:
            return math.nan
        return float(found.real) if found.is_finite() and found.imag.contains(0) else math.nan

    return value


def weighted_points(
    given: Conditioning, stratum: Stratum, windows: list[tuple[float, float]], count: int
) -> list[tuple[Point, float]]:
    """Return points of a stratum in the observations' own units, each with its density or probability."""
    free = {own: window for own, window in zip(given.symbols, windows, strict=True) if own not in stratum.pins}
    is_slow = stratum.values[0].has(Pending)
    inside, weight = (
        float_function(indicator(stratum.region)),
        float_function(sympy.S.One if is_slow and len(windows) > 1 else stratum.values[0]),
    )
    coordinates = [
        float_function(scale * stratum.pins.get(own, own) + shift)
        for own, (scale, shift) in zip(given.symbols, given.units, strict=True)
    ]
    found = []
    for values in product(
        *(grid_over(own, window, SLOW_CURVE_POINTS if is_slow else count) for own, window in free.items())
    ):
        point = dict(zip(free, values, strict=True))
        if inside(point) > 0.25:
            found.append((tuple(coordinate(point) for coordinate in coordinates), weight(point)))
    return found


def law_series(law: Posterior, window: tuple[float, float]) -> list[Series]:
    """Return a distribution with no symbols as curves and stems. The window stands in for ends that are infinite."""
    own, series, stems = law.symbol, list[Series](), list[Point]()
    for part in law.parts:
        height = float_function(as_switch([Branch(part.region, part.joint / part.evidence)]))
        if part.atom is not None:
            stems.append((float(part.atom), height({})))
            continue
        low, high = map(float, span(part.region, own))
        ends = low if math.isfinite(low) else window[0], high if math.isfinite(high) else window[1]
        points = [(x, height({own: x})) for x in grid_over(own, ends, CURVE_POINTS)]
        if own.is_integer:
            stems += points
        else:
            series.append(Series("" if series else "density", "line", points))
    return [*series, Series("probability", "stems", stems)] if stems else series


def support_series(estimation: Estimation) -> list[Series]:
    """Return points at which the one observed variable and the one target can fall, or nothing if not known."""
    means = Expectations(estimation.means.model)
    pair = [means.model.values[estimation.variables[0]], *estimation.targets.values()]

    def series() -> list[Series]:
        require_numbers()
        given = Conditioning(means, pair, ["x", "θ"])
        windows = [window_of(given, place, given.support) for place in range(2)]
        is_bounded = all(
            end.is_finite for own in given.symbols for s in given.support for end in span(s.whole_region(), own)
        )
        is_area = not any(own.is_integer for own in given.symbols) and not any(each.pins for each in given.support)
        count = _CLOUD_POINTS // 2 if is_area else _CLOUD_POINTS
        found = [each for stratum in given.support for each in weighted_points(given, stratum, windows, count)]
        least = 0 if is_bounded else _FAINT * sorted(weight for _, weight in found if weight > 0)[-1 - len(found) // 50]
        if is_area:
            return [_support_area(given, windows, least)]
        kind = "points" if all(stratum.order == 0 for stratum in given.support) else "region"
        return [Series("support", kind, [point for point, weight in found if weight > least])]  # type: ignore[arg-type]

    with suppress(NoAnswer, LimitError, IndexError):
        return within(_SHARE, series)
    return []


def _support_area(given: Conditioning, windows: list[tuple[float, float]], least: float) -> Series:
    """Return the area in which two continuous variables can fall, less any part with a density under `least`."""
    units = [(float(scale), float(shift)) for scale, shift in given.units]
    strata = [
        (float_function(indicator(each.region)), float_function(each.values[0]))
        if least and not each.values[0].has(Pending)
        else (float_function(indicator(each.region)), None)
        for each in given.support
    ]

    def holds(*at: float) -> bool:
        point = {own: (x - shift) / scale for own, x, (scale, shift) in zip(given.symbols, at, units, strict=True)}
        return any(inside(point) > 0.25 and (not density or density(point) > least) for inside, density in strata)

    xs, ys = (
        sorted(scale * x + shift for x in grid_over(own, window, _CLOUD_POINTS))
        for own, window, (scale, shift) in zip(given.symbols, windows, units, strict=True)
    )
    return shaded("support", holds, xs, ys)


def typical_values(solver: LeastMeanSquares, count: int) -> list[Expr]:
    """Return about `count` round values that the one observation can take, across its range."""
    given = solver.given
    ((own,), ((scale, shift),)) = given.symbols, given.units
    low, high = window_of(given, 0, given.support)
    unit = sympy.Integer(10) ** math.floor(math.log10((high - low) / count))
    step = max(next(unit * k for k in (1, 2, 5, 10) if unit * k * (count + 1) >= high - low), int(own.is_integer or 0))
    values = [step * k for k in range(math.ceil(low / step), math.floor(high / step) + 1)]
    return [scale * value + shift for value in values if given.evidence_at([sympy.S(value)])]
