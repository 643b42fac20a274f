"""Plots of a model: its support, its estimators and the law of one quantity."""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import product

import sympy
from flint import acb, ctx

from lmscli.algebra.deadline import within
from lmscli.algebra.scope import current
from lmscli.calculus.atoms import Atom, Expr, Pending, with_atoms
from lmscli.calculus.quadrature.evaluation import ball, in_balls
from lmscli.calculus.regions.branches import Branch, as_switch
from lmscli.calculus.regions.constraints import span
from lmscli.calculus.regions.switches import indicator
from lmscli.calculus.scalars import as_scalar
from lmscli.commands.shared.models.reading import Estimation
from lmscli.errors import LimitError, NoAnswer
from lmscli.probability.inference.conditioning import Conditioning
from lmscli.probability.inference.disintegration import Stratum
from lmscli.probability.inference.expectation import Expectations
from lmscli.probability.inference.least_mean_squares import LeastMeanSquares
from lmscli.probability.inference.queries import QueryAnswer, split_call
from lmscli.report.figures import Panel, Point, Series
from lmscli.syntax.printing import to_text
from lmscli.syntax.tree import Name, names_in

_REACH = 3.5  # standard deviations
_CURVE, _CLOUD, _SLOW_CURVE = 161, 56, 25
_FAINT = 0.004  # of the highest density
_SHARE = 0.3


def _need_numbers() -> None:
    if current().symbols:
        raise NoAnswer(f"It depends on {', '.join(sorted(current().symbols))}.", "Give each a value with --set.")


def _window(given: Conditioning, place: int, found: Sequence[Stratum]) -> tuple[float, float]:
    """An observation's range; where that is unbounded, the part that holds nearly all its probability."""
    own, value = given.symbols[place], given.values[place]
    spans = [span(stratum.whole_region(), own) for stratum in found]
    low, high = float(min(low for low, _ in spans)), float(max(high for _, high in spans))
    if math.isfinite(high - low):
        return low, high
    try:
        mean = float(as_scalar(given.means.mean(value)))
        reach = _REACH * math.sqrt(float(as_scalar(given.means.covariance(value, value))))
    except NoAnswer:
        mean, reach = low if math.isfinite(low) else high if math.isfinite(high) else 0, 10
    return low if math.isfinite(low) else mean - reach, high if math.isfinite(high) else mean + reach


def _grid(own: Expr, window: tuple[float, float], count: int) -> list[float]:
    low, high = window
    if own.is_integer:
        return list(map(float, range(math.ceil(low), math.floor(high) + 1, math.ceil((high - low + 1) / count))))
    # Just inside the ends, where a density or a formula may have no value.
    return [low + (high - low) * min(max(step / (count - 1), 1e-6), 1 - 1e-6) for step in range(count)]


def _function(expr: Expr) -> Callable[[dict[Expr, float]], float]:
    """NaN where it has no value."""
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


def _weighed_points(
    given: Conditioning, stratum: Stratum, windows: list[tuple[float, float]], count: int
) -> list[tuple[Point, float]]:
    """Points of a stratum in the observations' own units, each with its density or probability."""
    free = {own: window for own, window in zip(given.symbols, windows, strict=True) if own not in stratum.pins}
    is_slow = stratum.values[0].has(Pending)
    inside, weight = (
        _function(indicator(stratum.region)),
        _function(sympy.S.One if is_slow and len(windows) > 1 else stratum.values[0]),
    )
    coordinates = [
        _function(scale * stratum.pins.get(own, own) + shift)
        for own, (scale, shift) in zip(given.symbols, given.units, strict=True)
    ]
    found = []
    for values in product(*(_grid(own, window, _SLOW_CURVE if is_slow else count) for own, window in free.items())):
        point = dict(zip(free, values, strict=True))
        if inside(point) > 0.25:
            found.append((tuple(coordinate(point) for coordinate in coordinates), weight(point)))
    return found


def support_series(estimation: Estimation) -> list[Series]:
    """Where the one variable observed and the one target can fall together; nothing, if that is not known."""
    means = Expectations(estimation.means.model)
    pair = [means.model.values[estimation.variables[0]], *estimation.targets.values()]

    def series() -> list[Series]:
        _need_numbers()
        given = Conditioning(means, pair, ["x", "θ"])
        windows = [_window(given, place, given.support) for place in range(2)]
        is_bounded = all(
            end.is_finite for own in given.symbols for s in given.support for end in span(s.whole_region(), own)
        )
        found = [each for stratum in given.support for each in _weighed_points(given, stratum, windows, _CLOUD)]
        least = 0 if is_bounded else _FAINT * sorted(weight for _, weight in found if weight > 0)[-1 - len(found) // 50]
        kind = "points" if all(stratum.order == 0 for stratum in given.support) else "region"
        return [Series("support", kind, [point for point, weight in found if weight > least])]  # type: ignore[arg-type]

    with suppress(NoAnswer, LimitError, IndexError):
        return within(_SHARE, series)
    return []


def typical_values(solver: LeastMeanSquares, count: int) -> list[Expr]:
    """Round values of the one observation, across its range."""
    given = solver.given
    ((own,), ((scale, shift),)) = given.symbols, given.units
    low, high = _window(given, 0, given.support)
    unit = sympy.Integer(10) ** math.floor(math.log10((high - low) / count))
    step = max(next(unit * k for k in (1, 2, 5, 10) if unit * k * (count + 1) >= high - low), int(own.is_integer or 0))
    values = [step * k for k in range(math.ceil(low / step), math.floor(high / step) + 1)]
    return [scale * value + shift for value in values if given.evidence_at([sympy.S(value)])]


def conditional_mean_figure(estimation: Estimation, solver: LeastMeanSquares) -> list[Panel]:
    _need_numbers()
    if len(solver.targets) > 1:
        raise NoAnswer("A plot needs one target.")
    panels = []
    if len(solver.observations) == 1:
        panels.append(_estimator_panel(estimation, solver))
    if solver.observed is not None:
        with suppress(NoAnswer):
            panels.append(_posterior_panel(estimation, solver))
    if not panels:
        raise NoAnswer("With several observations, only the posterior can be drawn.", "Give --at.")
    return panels


def _estimator_panel(estimation: Estimation, solver: LeastMeanSquares) -> Panel:
    given, (target,), (observation,) = solver.given, estimation.targets, estimation.observations
    ((own,), ((scale, shift),)) = given.symbols, given.units
    try:
        found = given.support
    except NoAnswer:
        found = [Stratum({}, (), 1, [sympy.S.One])]
    window, estimator = _window(given, 0, found), as_switch(solver.regions(0))
    atoms = [stratum.pins[own] for stratum in found if stratum.pins]
    places = [] if len(atoms) == len(found) else _grid(own, window, _SLOW_CURVE if estimator.has(Pending) else _CURVE)

    def curve(expr: Expr, at: list[float]) -> list[Point]:
        function = _function(expr)
        return [(float(scale) * x + float(shift), function({own: x})) for x in at]

    series = support_series(estimation) if isinstance(estimation.terms[0], Name) else []
    label = f"E[{target} | {observation}]"
    with suppress(NoAnswer):
        series.append(Series("linear", "dashed", curve(solver.line(0), _grid(sympy.Dummy(), window, _CURVE))))
    if places:
        series.append(
            Series(
                label,
                "points" if own.is_integer else "line",
                curve(
                    as_switch([own for own in solver.regions(0) if not any(c.expr.has(Atom) for c in own.region)]),
                    places,
                ),
            )
        )
    if atoms:
        points = [(float(scale * x + shift), _function(estimator.xreplace(with_atoms({own: x})))({})) for x in atoms]
        series.append(Series(label + " at an atom" * bool(places), "points", points))
    return Panel(f"Estimators of {target}", [observation, target], series)


def _posterior_panel(estimation: Estimation, solver: LeastMeanSquares) -> Panel:
    assert solver.observed is not None
    (name,), estimate = estimation.targets, float(solver.estimates(solver.observed)[0])
    reach = _REACH * math.sqrt(float(solver.conditional_mse()))
    if solver.is_normal and reach:
        places = _grid(sympy.Dummy(), (estimate - reach, estimate + reach), _CURVE)
        top = _REACH / (reach * math.sqrt(2 * math.pi))
        series = [
            Series(
                "density", "line", [(x, top * math.exp(-((_REACH * (x - estimate) / reach) ** 2) / 2)) for x in places]
            )
        ]
    else:
        posterior = solver.posterior(0)
        own, series = posterior.symbol, []
        stems: list[Point] = []
        for part in posterior.parts:
            height = _function(as_switch([Branch(part.region, part.joint / part.evidence)]))
            if part.atom is not None:
                stems.append((float(part.atom), height({})))
                continue
            low, high = map(float, span(part.region, own))
            window = (
                low if math.isfinite(low) else estimate - reach,
                high if math.isfinite(high) else estimate + reach,
            )
            points = [(x, height({own: x})) for x in _grid(own, window, _CURVE)]
            stems += points if own.is_integer else []
            series += [] if own.is_integer else [Series("density" * (not series), "line", points)]
        series += [Series("probability", "stems", stems)] * bool(stems)
    return Panel(
        f"Posterior of {name}", [name, "posterior"], [*series, Series("estimate", "points", [(estimate, 0.0)])]
    )


def law_figure(means: Expectations, answer: QueryAnswer) -> list[Panel]:
    """The law of the last query's quantity; of an event, that of its first variable."""
    _need_numbers()
    subject = split_call(answer.call)[0][0]
    name = (
        next(name for name in names_in(subject) if name in means.model.values)
        if answer.kind == "P"
        else to_text(subject)
    )
    quantity = means.model.values[name] if answer.kind == "P" else answer.quantities[0]
    given = Conditioning(Expectations(means.model), [quantity], [name])
    window = _window(given, 0, given.support)
    stems: list[Point] = []
    line: list[Point] = []
    for stratum in given.support:
        points = [(*point, weight) for point, weight in _weighed_points(given, stratum, [window], _CURVE)]
        (line if stratum.order else stems).extend(points)
    series = [Series("density", "line", sorted(line))] * bool(line) + [Series("probability", "stems", stems)] * bool(
        stems
    )
    return [
        Panel(
            f"The law of {name}, with no condition" if answer.conditioning else f"The law of {name}", [name, ""], series
        )
    ]
