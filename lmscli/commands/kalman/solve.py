"""Reading the options of `kalman` as a run of the filter or a steady state, and solving it."""

import re
from typing import TYPE_CHECKING

from lmscli import limits
from lmscli.algebra.matrix import Matrix
from lmscli.algebra.scope import current
from lmscli.commands.kalman.matrices import ModelReader
from lmscli.commands.kalman.measurements import Measurements, table_measurements, typed_measurements
from lmscli.commands.kalman.options import FIRST_STEPS, Kalman
from lmscli.commands.kalman.problem import KalmanProblem
from lmscli.commands.kalman.solution import KalmanSolution, Run
from lmscli.commands.shared.by_step import residuals_writer
from lmscli.commands.shared.estimators.means import read_mean
from lmscli.commands.shared.fits.designs import read_table
from lmscli.commands.shared.names import numbered
from lmscli.errors import InputError
from lmscli.inputs.given import Given
from lmscli.inputs.values import read_integer, read_matrix, read_names, read_noise_matrix
from lmscli.solver.kalman.model import StateEstimate, StateSpace
from lmscli.solver.kalman.steady import SteadyState, steady_state

if TYPE_CHECKING:
    from lmscli.inputs.tables import FollowedTable, Table

_NO_PRIOR = (
    "the covariance of the state at the start. Write 0 if it is known exactly, or a large number if it is unknown"
)


def solve(options: Kalman) -> KalmanSolution:
    """Run the filter, or find its steady state. Raises InputError if the options state neither."""
    if options.steady and not options.given("y", "data"):
        return _steady_alone(options)
    table = read_table(options, is_signal=True, allows_gaps=True) if options.data else None
    is_long = table is not None and not table.is_small
    current().is_large |= is_long
    problem, steady = read_problem(options, table)
    problem = problem._replace(is_long=is_long)
    if options.residuals and not problem.has_data:
        raise InputError("--residuals needs measurements.", "For the gains and variances, use --format csv.")
    write = residuals_writer(options)
    return KalmanSolution(
        problem.model, problem.states, problem.measurements, Run(problem, options.smooth), steady, write
    )


def read_problem(options: Kalman, table: "Table | FollowedTable | None") -> tuple[KalmanProblem, SteadyState | None]:
    """Read a run of the filter, and find the steady state if it starts there. Raises InputError if it is malformed."""
    found = _measurements(options, table)
    model, has_data = found.model, not options.count
    starts_with_update = bool(options.first and options.first.choice(FIRST_STEPS) == "update")
    mean = Matrix.zeros(model.size, 1)
    if has_data or options.prior_mean:
        typed = read_mean(options.prior_mean, model.size, "--prior-mean", "state")
        mean = typed if has_data else mean
    steady = _steady_start(options, model, found.varies) if options.steady else None
    if steady:
        covariance = (steady.step.predicted if starts_with_update else steady.step.filtered).covariance
    else:
        covariance = _prior_covariance(options.need("prior_cov", _NO_PRIOR), model.size)
    prior = StateEstimate(mean, covariance)
    problem = KalmanProblem(
        model, _states(options, model), found.names, prior, found.readings, starts_with_update, has_data
    )
    problem.note_convention()
    for name in sorted({name for matrix in model for name in matrix.symbols} & {"k", "n"}):
        current().caution(f"{name} is taken as a constant. For the number of the step, from 1, write row.")
    return problem._replace(ahead=_steps_ahead(options, found)), steady


def _measurements(options: Kalman, table: "Table | FollowedTable | None") -> Measurements:
    if options.drop_missing:
        current().caution("--drop-missing leaves out only the measurement. Its row is still a step, as time goes on.")
    options.one_of("y", "count")
    options.one_of("data", "count")
    if table:
        return table_measurements(options, table)
    if not options.given("y", "count"):
        hint = "Give them with --y or a data file. Without any, ask for --count N steps or the --steady state."
        raise InputError("There are no measurements.", hint)
    return typed_measurements(options)


def _prior_covariance(given: Given, size: int) -> Matrix:
    if re.search(r"(?i)\binf(inity)?\b|∞", given.peek()):
        hint = "For a start about which nothing is known, give a large number, or write p and add --limit p=inf."
        raise given.error(f"{given.origin} must be finite.", hint)
    return read_noise_matrix(given, size, "state")


def _steps_ahead(options: Kalman, found: Measurements) -> int:
    if not options.ahead:
        return 0
    if found.varies or (found.model.B.width and not options.count):
        hint = "Add the later steps to the data, with nan for their measurements."
        raise InputError("--ahead cannot tell what the model or the input will be after the last step.", hint)
    return read_integer(options.ahead, 1, limits.COUNTED_STEPS)


def _states(options: Kalman, model: StateSpace) -> list[str]:
    return read_names(options.names, model.size, "state") if options.names else numbered("x", model.size)


def _no_steady_state() -> InputError:
    return InputError("A model that changes from step to step has no steady state.", "Leave out --steady.")


def _steady_start(options: Kalman, model: StateSpace, varies: bool) -> SteadyState:
    if varies:
        raise _no_steady_state()
    if options.prior_cov:
        raise InputError(
            "With measurements, --steady starts the filter in its steady state, so it takes no --prior-cov.",
            "Leave out --prior-cov for the filter with a fixed gain, or the measurements for the steady state alone.",
        )
    current().note(
        "The filter starts with the steady covariance, so its gain is fixed unless a measurement is missing."
    )
    return steady_state(model)


def _steady_alone(options: Kalman) -> KalmanSolution:
    for key in ("count", "smooth", "residuals", "first", "ahead"):
        options.one_of("steady", key)
    if (reader := ModelReader(options)).columns:
        raise _no_steady_state()
    model = reader.model({})
    # These belong to the model as a book states it, and change nothing that is asked for.
    if options.prior_cov:
        read_noise_matrix(options.prior_cov, model.size, "state")
    for given in options.given("prior_mean", "u"):
        read_matrix(given)
    if options.given("prior_cov", "prior_mean", "u"):
        current().note("The steady state is the same for every input, and every prior with a regular covariance.")
    return KalmanSolution(model, _states(options, model), numbered("y", model.H.height), steady=steady_state(model))
