"""The figure of a Kalman filter: the track with its error band, or how the errors settle."""

import math
from collections.abc import Callable, Sequence
from itertools import islice

from lmscli.algebra.matrix import Matrix
from lmscli.algebra.scope import current
from lmscli.commands.kalman.solution import Run, Stage
from lmscli.errors import NotDetermined
from lmscli.report.figures import Panel, Series
from lmscli.report.shapes import band
from lmscli.solver.kalman.model import StateEstimate

_DRAWN_STATES = 4
_DRAWN_STEPS = 1_000
_BAND_ERRORS = 2

Drawn = Sequence[tuple[int, Stage]]


def run_figure(run: Run) -> list[Panel]:
    """Draw each of the first states by step. Raises NotDetermined if there are symbols."""
    if current().symbols:
        raise NotDetermined("The estimates depend on symbols.", "Give each a value with --set.")
    stride = math.ceil(run.count / _DRAWN_STEPS)
    drawn = list(islice(enumerate(run.each_stage(), 1), 0, None, stride))
    places = range(min(run.problem.model.size, _DRAWN_STATES))
    every = f", one step in {stride:,}" if stride > 1 else ""
    if run.problem.has_data:
        return [_track(run, drawn, place, every) for place in places]
    return [_errors(run, drawn, place, every) for place in places]


def _deviation(covariance: Matrix, place: int) -> float:
    return math.sqrt(max(float(covariance[place, place]), 0))


def _curve(label: str, drawn: Drawn, value: Callable[[Stage], float], is_dashed: bool = False) -> Series:
    points = [(number, value(stage)) for number, stage in drawn]
    return Series(label, "points" if len(points) == 1 else "dashed" if is_dashed else "line", points)


def _best(stage: Stage) -> StateEstimate:
    return stage.smoothed or stage.step.filtered


def _track(run: Run, drawn: Drawn, place: int, every: str) -> Panel:
    """Draw one state's estimate, a band of two standard errors, and any measurements of that state alone."""
    problem = run.problem
    name, unit = problem.states[place], Matrix.identity(problem.model.size).take([place]).entries()
    middles = [(number, float(_best(x).mean[place, 0]), _deviation(_best(x).covariance, place)) for number, x in drawn]
    edges = [
        (number, middle - _BAND_ERRORS * error, middle + _BAND_ERRORS * error) for number, middle, error in middles
    ]
    series = [band(f"±{_BAND_ERRORS} standard errors", edges)]
    measured = [
        (number, float(value))
        for number, (reading, step, _) in drawn
        for sensor, value in zip(reading.present, reading.measured, strict=True)
        if (reading.model or problem.model).H.take([sensor]).entries() == unit
    ]
    series.append(_curve("filtered", drawn, lambda stage: float(stage.step.filtered.mean[place, 0]), run.is_smoothed))
    if run.is_smoothed:
        series.append(_curve("smoothed", drawn, lambda stage: float(_best(stage).mean[place, 0])))
    series += [Series("measured", "points", measured)] if measured else []
    real = ", real part" if run.final.mean.is_complex else ""
    return Panel(f"The track of {name}{real}{every}", ["step", name], series)


def _errors(run: Run, drawn: Drawn, place: int, every: str) -> Panel:
    series = [
        _curve("predicted", drawn, lambda stage: _deviation(stage.step.predicted.covariance, place), is_dashed=True),
        _curve("filtered", drawn, lambda stage: _deviation(stage.step.filtered.covariance, place)),
    ]
    if run.is_smoothed:
        series.append(_curve("smoothed", drawn, lambda stage: _deviation(_best(stage).covariance, place)))
    return Panel(f"The standard error of {run.problem.states[place]}{every}", ["step", "standard error"], series)
