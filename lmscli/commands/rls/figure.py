"""The figure of a recursive fit."""

from collections.abc import Iterator
from typing import Literal

from lmscli.algebra.scalar import Scalar
from lmscli.algebra.scope import current
from lmscli.commands.rls.solution import RecursiveSolution
from lmscli.commands.shared.adaptive import adaptation_figure, drawn_stride, learning_curve
from lmscli.errors import NotDetermined
from lmscli.report.entries import Report, as_matrix, leaves
from lmscli.report.figures import Panel, Series

_DRAWN_PARAMETERS = 6


def filter_figure(solution: RecursiveSolution) -> list[Panel]:
    """Draw the learning curve and the first taps by sample. Raises NotDetermined if there are no numbers to draw."""
    if current().symbols:
        raise NotDetermined("The taps depend on symbols.", "Give each a value with --set.")
    count, path = solution.final.rows, []

    def errors() -> Iterator[Scalar | None]:
        for number, (_, update) in enumerate(solution.each_update(), 1):
            if update.estimate and not (count - number) % drawn_stride(count):
                path.append((number, update.estimate))
            yield update.innovation

    curve = learning_curve(errors(), count)
    if not path:
        raise NotDetermined("The samples never determine the taps.")
    return adaptation_figure(curve, path)


def recursive_figure(report: Report) -> list[Panel]:
    """Draw the estimates and the innovations by row. Raises NotDetermined if there are no numbers to draw."""
    history = report["history"]
    known = [(row, estimate) for row, estimate in enumerate(history, 1) if estimate]
    if not known:
        raise NotDetermined("The rows never determine an estimate.")
    if any(value.symbols for value in leaves([estimate for _, estimate in known])):
        raise NotDetermined("The estimates depend on symbols.", "Give each a value with --set.")
    kind: Literal["line", "points"] = "line" if len(known) > 1 else "points"
    series = [
        Series(name, kind, [(row, float(estimate[place])) for row, estimate in known])
        for place, name in enumerate(report["parameters"][:_DRAWN_PARAMETERS])
    ]
    title = "Estimate after each row" + (", real parts" if as_matrix(report["solution"]).is_complex else "")
    if len(series) < len(report["parameters"]):
        title += f", first {len(series)} parameters"
    innovations = [(row, float(value)) for row, value in enumerate(report["innovations"], 1) if value is not None]
    surprises = [Panel("Innovations", ["row", "b − aθ"], [Series("innovation", "stems", innovations)])]
    return [Panel(title, ["row", "estimate"], series), *(surprises if innovations else [])]
