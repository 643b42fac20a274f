"""`kalman --follow`: the estimate, its covariance and the gain as each row arrives."""

from collections.abc import Iterator
from functools import partial

from lmscli.algebra.matrix import Matrix
from lmscli.commands.kalman.measurements import MISSING
from lmscli.commands.kalman.options import Kalman
from lmscli.commands.kalman.problem import KalmanProblem
from lmscli.commands.kalman.solution import Stage, gain_value
from lmscli.commands.kalman.solve import read_problem
from lmscli.commands.shared.streams import holds_numbers
from lmscli.engine.following import Record, Stream, refuse_symbols
from lmscli.inputs.given import Given
from lmscli.inputs.tables import FollowedTable, Options


def is_typed(options: Kalman) -> bool:
    """Return whether the measurements are typed, so that no table is awaited."""
    for key in ("smooth", "count", "ahead"):
        options.one_of("follow", key)
    return not options.data and holds_numbers(options.y and Given(MISSING.sub("0", options.y.peek()), ""))


def table_options(options: Kalman, stated: Options) -> Options:
    """Return the options of the table, in which no step may be skipped, though it may lack measurements."""
    return stated._replace(is_signal=True, allows_gaps=True)


def stream(options: Kalman, table: FollowedTable | None) -> Stream:
    """Read the problem, with its measurements in the table if there is one. Raises InputError if it is malformed."""
    problem, _ = read_problem(options, table)
    states, measurements = problem.states, problem.measurements
    column, zeros = Matrix.zeros(len(states), 1).entries(), Matrix.zeros(len(states), len(measurements))
    template: Record = {"row": 0, "parameters": states, "solution": column, "covariance": problem.model.F.rows()}
    template |= {"prediction": column, "gain": gain_value(zeros), "innovation": zeros.rows()[0]}
    labels = {"gain": (states, measurements), "innovation": (measurements, ())}
    return Stream(partial(_records, problem), template, states, labels=labels)


def _records(problem: KalmanProblem, key: str) -> Iterator[Record]:
    kalman, count = problem.start(), len(problem.measurements)
    for reading in problem.readings():
        refuse_symbols()
        stage = Stage(reading, kalman.step(reading))
        record: Record = {"row": kalman.steps, "parameters": problem.states}
        record["solution"] = stage.step.filtered.mean.entries()
        if key != "solution":
            record["covariance"] = stage.step.filtered.covariance.rows()
            record["prediction"] = stage.step.predicted.mean.entries()
            record |= {"gain": gain_value(stage.gain(count)), "innovation": stage.innovations(count)}
        yield record
