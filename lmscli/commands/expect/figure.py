"""The plot of `expect`: the distribution of one quantity."""

import sympy

from lmscli.algebra.symbolic import symbol
from lmscli.calculus.scalars import as_scalar, piecewise
from lmscli.commands.shared.models.figures import (
    CURVE_POINTS,
    float_function,
    grid_over,
    law_series,
    require_numbers,
    weighted_points,
    window_of,
)
from lmscli.errors import NotFound
from lmscli.probability.inference.calls import split_call
from lmscli.probability.inference.conditioning import Conditioning
from lmscli.probability.inference.distribution import Distribution
from lmscli.probability.inference.expectation import Expectations
from lmscli.probability.inference.queries import JOINT, QueryAnswer
from lmscli.report.figures import Panel, Point, Series
from lmscli.syntax.printing import to_text
from lmscli.syntax.tree import names_in

_TAIL = sympy.Rational(1, 200)  # the probability that is left out at each infinite end


def law_figure(means: Expectations, answer: QueryAnswer) -> list[Panel]:
    """Plot the distribution of a query's quantity or, for an event, that of its first variable."""
    require_numbers()
    if answer.kind == JOINT:
        raise NotFound("A plot shows the distribution of one quantity.", "Ask for pdf(X) or pmf(X) last.")
    if answer.distribution and answer.distribution.has_numbers:
        return [_distribution_panel(answer, answer.distribution)]
    subject = split_call(answer.call)[0][0]
    name = (
        next(name for name in names_in(subject) if name in means.model.values)
        if answer.kind == "P"
        else to_text(subject)
    )
    quantity = means.model.values[name] if answer.kind == "P" else answer.quantities[0]
    given = Conditioning(Expectations(means.model), [quantity], [name])
    window = window_of(given, 0, given.support)
    stems: list[Point] = []
    line: list[Point] = []
    for stratum in given.support:
        points = [(*point, weight) for point, weight in weighted_points(given, stratum, [window], CURVE_POINTS)]
        (line if stratum.order else stems).extend(points)
    series = [
        own for own in (Series("density", "line", sorted(line)), Series("probability", "stems", stems)) if own.points
    ]
    return [
        Panel(
            f"The law of {name}, with no condition" if answer.conditioning else f"The law of {name}", [name, ""], series
        )
    ]


def _distribution_panel(answer: QueryAnswer, distribution: Distribution) -> Panel:
    """Plot a cdf, or else the density or mass function, under the query's conditions. A quantile is marked on it."""
    low, high = (float(piecewise(distribution.quantile(level))) for level in (_TAIL, 1 - _TAIL))
    margin = (high - low) / 10 or 1
    window, axes = (low - margin, high + margin), [distribution.name, ""]
    if answer.kind == "cdf":
        own, function = symbol(distribution.name), float_function(answer.value)
        points = [(x, function({own: x})) for x in grid_over(own, window, CURVE_POINTS)]
        return Panel(to_text(answer.call), axes, [Series("cdf", "line", points)])
    series = law_series(distribution.law, window)
    if answer.kind == "quantile":
        series.append(Series("quantile", "points", [(float(as_scalar(answer.value)), 0.0)]))
    return Panel(to_text(answer.call), axes, series)
