"""The plot of `expect`: the distribution of one quantity."""

from lmscli.commands.shared.models.figures import (
    CURVE_POINTS,
    require_numbers,
    weighted_points,
    window_of,
)
from lmscli.probability.inference.conditioning import Conditioning
from lmscli.probability.inference.expectation import Expectations
from lmscli.probability.inference.queries import QueryAnswer, split_call
from lmscli.report.figures import Panel, Point, Series
from lmscli.syntax.printing import to_text
from lmscli.syntax.tree import names_in


def law_figure(means: Expectations, answer: QueryAnswer) -> list[Panel]:
    """Plot the distribution of a query's quantity or, for an event, that of its first variable."""
    require_numbers()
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
