"""The plots of `mmse`: the estimators over the support, and the posterior."""

import math
from contextlib import suppress

import sympy

from lmscli.calculus.atoms import Atom, Expr, Pending, with_atoms
from lmscli.calculus.regions.branches import as_switch
from lmscli.commands.shared.models.figures import (
    CURVE_POINTS,
    REACH,
    SLOW_CURVE_POINTS,
    float_function,
    grid_over,
    law_series,
    require_numbers,
    support_series,
    window_of,
)
from lmscli.commands.shared.models.reading import Estimation
from lmscli.errors import NoAnswer, NotAskedFor, NotFound
from lmscli.probability.inference.disintegration import Stratum
from lmscli.probability.inference.least_mean_squares import LeastMeanSquares
from lmscli.report.figures import Panel, Point, Series
from lmscli.syntax.tree import Name


def conditional_mean_figure(estimation: Estimation, solver: LeastMeanSquares) -> list[Panel]:
    """Plot the estimators against one observation, and the posterior if there are observed values."""
    require_numbers()
    if len(solver.targets) > 1:
        raise NotFound("A plot needs one target.")
    panels = []
    if len(solver.observations) == 1:
        panels.append(_estimator_panel(estimation, solver))
    if solver.observed is not None:
        with suppress(NoAnswer):
            panels.append(_posterior_panel(estimation, solver))
    if not panels:
        raise NotAskedFor("With several observations, only the posterior can be drawn.", "Give --at.")
    return panels


def _estimator_panel(estimation: Estimation, solver: LeastMeanSquares) -> Panel:
    given, (target,), (observation,) = solver.given, estimation.targets, estimation.observations
    ((own,), ((scale, shift),)) = given.symbols, given.units
    try:
        found = given.support
    except NoAnswer:
        found = [Stratum({}, (), 1, [sympy.S.One])]
    window, estimator = window_of(given, 0, found), as_switch(solver.regions(0))
    atoms = [stratum.pins[own] for stratum in found if stratum.pins]
    places = (
        []
        if len(atoms) == len(found)
        else grid_over(own, window, SLOW_CURVE_POINTS if estimator.has(Pending) else CURVE_POINTS)
    )

    def curve(expr: Expr, at: list[float]) -> list[Point]:
        function = float_function(expr)
        return [(float(scale) * x + float(shift), function({own: x})) for x in at]

    series = support_series(estimation) if isinstance(estimation.terms[0], Name) else []
    label = f"E[{target} | {observation}]"
    with suppress(NoAnswer):
        series.append(Series("linear", "dashed", curve(solver.line(0), grid_over(sympy.Dummy(), window, CURVE_POINTS))))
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
        points = [
            (float(scale * x + shift), float_function(estimator.xreplace(with_atoms({own: x})))({})) for x in atoms
        ]
        series.append(Series(f"{label} at an atom" if places else label, "points", points))
    return Panel(f"Estimators of {target}", [observation, target], series)


def _posterior_panel(estimation: Estimation, solver: LeastMeanSquares) -> Panel:
    assert solver.observed is not None
    (name,), estimate = estimation.targets, float(solver.estimates(solver.observed)[0])
    reach = REACH * math.sqrt(float(solver.conditional_mse()))
    if solver.is_normal and reach:
        places = grid_over(sympy.Dummy(), (estimate - reach, estimate + reach), CURVE_POINTS)
        top = REACH / (reach * math.sqrt(2 * math.pi))
        series = [
            Series(
                "density", "line", [(x, top * math.exp(-((REACH * (x - estimate) / reach) ** 2) / 2)) for x in places]
            )
        ]
    else:
        series = law_series(solver.posterior(0), (estimate - reach, estimate + reach))
    return Panel(
        f"Posterior of {name}", [name, "posterior"], [*series, Series("estimate", "points", [(estimate, 0.0)])]
    )
