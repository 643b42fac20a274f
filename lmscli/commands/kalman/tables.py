"""The tables of a Kalman filter's run, with a row for each step: for --format csv and for --residuals."""

from collections.abc import Iterator, Sequence
from functools import lru_cache

from lmscli.commands.kalman.solution import Run, Stage, standard_errors
from lmscli.report.entries import MainTable, Value
from lmscli.solver.kalman.filtering import BLOCK_STEPS


def track_table(run: Run, with_innovations: bool = False) -> MainTable:
    """Return each step's estimate and standard errors, and then the smoothed ones. With no data it has the gains.

    `with_innovations` adds each measurement with its prediction H x⁻ and its innovation.
    """
    problem = run.problem
    states, measurements, count = problem.states, problem.measurements, len(problem.measurements)
    errors = lru_cache(4 * BLOCK_STEPS)(standard_errors)  # a filter that has settled repeats its covariances

    header = ["step", *(states if problem.has_data else _gain_names(states, measurements))]
    header += [f"std_error_{name}" for name in states]
    if run.is_smoothed:
        header += [f"smoothed_{name}" for name in states if problem.has_data]
        header += [f"smoothed_std_error_{name}" for name in states]
    if with_innovations:
        header += [f"{kind}_{name}" for name in measurements for kind in ("measured", "fitted", "residual")]

    def cells(stage: Stage) -> Iterator[Value]:
        mean, covariance = stage.step.filtered
        yield from (mean if problem.has_data else stage.gain(count)).entries()
        yield from errors(covariance)
        if stage.smoothed:
            yield from stage.smoothed.mean.entries() if problem.has_data else ()
            yield from errors(stage.smoothed.covariance)
        if with_innovations:
            measured = dict(zip(stage.reading.present, stage.reading.measured, strict=True))
            fitted = ((stage.reading.model or problem.model).H @ stage.step.predicted.mean).entries()
            for place, innovation in enumerate(stage.innovations(count)):
                yield from (measured.get(place), fitted[place], innovation)

    return MainTable(header, ([number, *cells(stage)] for number, stage in enumerate(run.each_stage(), 1)))


def _gain_names(states: Sequence[str], measurements: Sequence[str]) -> list[str]:
    return [
        f"gain_{state}" + (f"_{name}" if len(measurements) > 1 else "") for state in states for name in measurements
    ]
