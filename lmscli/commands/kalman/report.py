"""The report of a Kalman filter: its run, its steady state, or both."""

import re
from collections.abc import Callable
from functools import partial
from itertools import chain

from lmscli.algebra.scalar import ONE, ZERO, Scalar
from lmscli.algebra.scope import current
from lmscli.commands.kalman.figure import run_figure
from lmscli.commands.kalman.identities import run_identities, steady_identities
from lmscli.commands.kalman.slips import run_slips, steady_slips
from lmscli.commands.kalman.solution import KalmanSolution, Run, Stage, gain_value, standard_errors
from lmscli.commands.kalman.tables import track_table
from lmscli.commands.kalman.working import run_steps, steady_steps
from lmscli.errors import NotAskedFor, NotDetermined, counted
from lmscli.grading.notations import judge_rows_or_columns
from lmscli.report.entries import Report, Section, Statement, Value, absent
from lmscli.report.judgement import Examiner, Judgement
from lmscli.report.layout import MOST_ROWS
from lmscli.solver.kalman.model import StateEstimate, StateSpace
from lmscli.solver.kalman.steady import SteadyState
from lmscli.solver.laurent import Laurent

_SHOWN_STATES = 8
_SHOWN_COEFFICIENTS = 200
_JSON_ENTRIES = 40_000  # in a list of matrices; each takes about a kilobyte until it is printed
_SQUARES = ("covariances", "predicted_covariances", "innovation_covariances", "smoothed_covariances")
_BOOK_NAMES = {"K": "gain", "P": "covariance", "x": "solution"}
_NEED_DATA = ("solution", "history", "predictions", "innovations", "smoothed")


def report(solution: KalmanSolution) -> Report:
    """Describe a run of the filter, or its steady state."""
    run, steady = solution.run, solution.steady
    result = Report(
        "Kalman filter" + (" and smoother" if run and run.is_smoothed else "") + (", steady state" if steady else "")
    )
    result.add("parameters", "states", lambda: list(solution.states))
    if run:
        _add_run(result, solution, run)
    if steady:
        _add_steady(result, solution, steady)
    for key in () if run and run.problem.has_data else _NEED_DATA:
        result.add(key, key, absent("It needs measurements.", "Give them with --y.", NotAskedFor), wanted=False)
    if any(matrix.is_complex for matrix in solution.model):
        current().note("The model is complex, so every transpose is a conjugate transpose.")
    result.named = lambda name: (result, key) if (key := _key_named(name)) in result else None
    result.steps = lambda: chain(steady_steps(solution.model, steady) if steady else (), run_steps(run) if run else ())
    result.identities = lambda: chain(
        steady_identities(result, solution.model, steady) if steady else (), run_identities(result, run) if run else ()
    )
    result.slips = lambda: chain(
        steady_slips(result, solution, report) if steady else (), run_slips(result, solution, report) if run else ()
    )
    return result


def _key_named(name: str) -> str:
    """Return the key that a book's name stands for in --check, such as K or W(z), or "" if there is none."""
    return "transfer" if re.fullmatch(r"[HW]\(z\)", name) else _BOOK_NAMES.get(name, "")


def _add_run(result: Report, solution: KalmanSolution, run: Run) -> None:
    states, has_data, final = solution.states, run.problem.has_data, run.final
    if has_data:
        result.add("solution", "estimate", final.mean.entries, names=states, main=True)
    result.add("std_errors", "std error", lambda: standard_errors(final.covariance), names=states)
    result.add("covariance", "P", lambda: final.covariance, names=states, columns=states, main=not has_data)
    result.add("rows", "steps", lambda: run.count)
    if not solution.steady:
        _add_last_gain(result, solution, run)
    _add_by_step(result, solution, run)
    _add_smoothed(result, solution, run)
    if run.is_listed and run.count * max(solution.model.H.shape) ** 2 > _JSON_ENTRIES:
        current().note("At this length the covariances at each step are given only by --get.")
        for key in _SQUARES:
            result.entries[key] = result.entries[key]._replace(wanted=False)
    result.sections = (
        [Section(f"State after step {run.count:,}", ["solution", "std_errors"], "state")] if has_data else []
    )
    result.sections.append(Section(f"Covariance after step {run.count:,}", ["covariance"]))
    if len(solution.measurements) > 1 and not solution.steady:
        result.sections.append(Section(f"Gain at step {run.count:,}", ["gain"]))
    if run.problem.ahead:
        _add_forecast(result, run)
    if run.count <= MOST_ROWS and len(states) <= _SHOWN_STATES:
        tables = {"gains": "Gain at each step"} if len(solution.measurements) == 1 else {}
        tables |= {"history": "Estimate after each step", "variances": "Error variance after each step"}
        tables |= {"smoothed": "Smoothed estimate", "smoothed_variances": "Smoothed error variance"}
        result.sections += [Section(title, [key], "step") for key, title in tables.items()]
        if "gains" not in tables and run.count > 1:
            current().note("For the gain at step N, use --get gains.N.")
    else:
        current().note("For the results at each step, use --format csv.")
    if run.gaps:
        current().caution(f"A measurement is missing at {counted(run.gaps, 'step')}, where it makes no update.")
    result.figure = lambda: run_figure(run)
    result.main_table = lambda: track_table(run)
    if solution.write:
        result.save = partial(solution.write, lambda: track_table(run, with_innovations=True))


def _add_last_gain(result: Report, solution: KalmanSolution, run: Run) -> None:
    """Add the gain of the last step. After a long run that takes another pass, so it waits to be asked for."""
    names = {"names": solution.states, "columns": solution.measurements}
    count = len(solution.measurements)
    result.add("gain", "K", lambda: run.last_stage().gain(count), wanted=run.count == len(run.head), **names)


def _add_forecast(result: Report, run: Run) -> None:
    states, step = run.problem.states, run.count + run.problem.ahead
    if run.problem.has_data:
        result.add("forecast", "estimate", lambda: run.forecast.mean.entries(), names=states)
        result.sections.append(Section(f"Forecast for step {step:,}", ["forecast"], "state"))
    result.add("forecast_covariance", "P", lambda: run.forecast.covariance, names=states, columns=states)
    result.sections.append(Section(f"Covariance of the forecast for step {step:,}", ["forecast_covariance"]))


def _judge_matrices(judge: Examiner, truth: Value) -> Judgement | None:
    """Read a list of matrices that is bracketed three deep, as JSON has it, as the matrices one under another."""
    text = judge.answer.text
    return (
        judge.plainly(re.sub(r"\]\s*\]\s*,\s*\[\s*\[", "], [", text)[1:-1], truth)
        if re.match(r"(\[\s*){3}", text)
        else None
    )


def _add_by_step(result: Report, solution: KalmanSolution, run: Run) -> None:
    states, measurements, count = solution.states, solution.measurements, len(solution.measurements)

    def add(key: str, label: str, value: Callable[[Stage], Value], columns: object = ()) -> None:
        notation = judge_rows_or_columns if columns else _judge_matrices
        result.add(key, label, lambda: list(map(value, run.stages)), columns=columns, notation=notation)

    if run.problem.has_data:
        add("history", "estimate", lambda stage: stage.step.filtered.mean.entries(), states)
        add("predictions", "prediction", lambda stage: stage.step.predicted.mean.entries(), states)
        add("innovations", "innovation", lambda stage: stage.innovations(count), measurements)
    add("gains", "gain", lambda stage: gain_value(stage.gain(count)), states if count == 1 else ())
    add("covariances", "P", lambda stage: stage.step.filtered.covariance.rows())
    add("variances", "variance", lambda stage: stage.step.filtered.covariance.diagonal_entries(), states)
    add("predicted_covariances", "P⁻", lambda stage: stage.step.predicted.covariance.rows())
    add("innovation_covariances", "S", lambda stage: stage.innovation_covariance(count))


def _add_smoothed(result: Report, solution: KalmanSolution, run: Run) -> None:
    def add(key: str, label: str, value: Callable[[StateEstimate], Value], columns: object = ()) -> None:
        notation = judge_rows_or_columns if columns else _judge_matrices
        details = {"columns": columns, "notation": notation, "wanted": run.is_smoothed}
        result.add(key, label, lambda: list(map(value, run.smoothed)), **details)

    if run.problem.has_data:
        add("smoothed", "smoothed", lambda estimate: estimate.mean.entries(), solution.states)
    add("smoothed_covariances", "smoothed P", lambda estimate: estimate.covariance.rows())
    add("smoothed_variances", "variance", lambda estimate: estimate.covariance.diagonal_entries(), solution.states)


def _add_transfer(result: Report, solution: KalmanSolution, steady: SteadyState) -> None:
    """Add one function of z for each state and measurement, state by state. One alone is in no list."""
    from lmscli.commands.shared.filters.expressions import RationalFunction
    from lmscli.commands.shared.filters.notation import judge_rational_function

    def transfer() -> Value:
        if "z" in current().symbols:
            raise NotDetermined("Its variable z is a symbol of the model.", "Rename the symbol.")
        if steady.closed_loop.shape == (1, 1):
            functions = [_first_order(gain, steady.closed_loop[0, 0]) for gain in steady.step.gain.entries()]
        else:
            functions = [RationalFunction.of(ratio) for row in steady.transfer() for ratio in row]
        return functions if len(functions) > 1 else functions[0]

    def notation(judge: Examiner, truth: Value) -> Judgement | None:
        if isinstance(truth, list):
            raise judge.answer.error("This key holds several functions.", "Check one of them, as in transfer.1.")
        return judge_rational_function(judge, truth)

    sources = [f" from {name}" for name in solution.measurements] if len(solution.measurements) > 1 else [""]
    names = [state + source for state in solution.states for source in sources]
    if not (is_short := len(names) * len(solution.states) <= _SHOWN_COEFFICIENTS):
        current().note("For the transfer functions, use --get transfer.")
    result.variables = [] if "z" in current().symbols else ["z"]
    result.add("transfer", "W(z)", transfer, names=names, notation=notation, wanted=is_short)


def _first_order(gain: Scalar, pole: Scalar) -> Value:
    """Return gain/(1 − pole·z⁻¹). Roots stay in their denominators, for to clear them would divide by the pole."""
    from lmscli.commands.shared.filters.expressions import RationalFunction

    return RationalFunction(Laurent.as_written([gain]), Laurent.as_written([ONE, ZERO if gain.is_zero() else -pole]))


def _transfer_in_gain(model: StateSpace, steady: SteadyState) -> Value:
    """Return the transfer function in terms of K, if there is one gain and it is a formula with a root."""
    gain = steady.step.gain
    if gain.shape != (1, 1) or not gain.symbols or {"K", "z"} & current().symbols:
        return None
    if "sqrt" not in (gain[0, 0].text() or ""):
        return None
    from lmscli.commands.shared.filters.expressions import GainForm

    return GainForm(model.F[0, 0], model.H[0, 0])


def _add_steady(result: Report, solution: KalmanSolution, steady: SteadyState) -> None:
    step, states, measurements = steady.step, solution.states, solution.measurements
    square = {"names": states, "columns": states}
    result.add("gain", "K", lambda: step.gain, names=states, columns=measurements, main=True)
    result.add("predicted_covariance", "P⁻", lambda: step.predicted.covariance, **square)
    result.add(
        "innovation_covariance", "S", lambda: step.innovation_covariance, names=measurements, columns=measurements
    )
    result.add("closed_loop", "(I − KH)F", lambda: steady.closed_loop, **square)
    sections = [
        Section("Steady gain", ["gain"]),
        Section("Steady covariance before an update", ["predicted_covariance"]),
    ]
    if not solution.run:
        result.add("covariance", "P", lambda: step.filtered.covariance, **square)
        result.add("std_errors", "std error", lambda: standard_errors(step.filtered.covariance), names=states)
        sections.append(Section("Steady covariance after an update", ["covariance"]))
    _add_transfer(result, solution, steady)
    if (in_gain := _transfer_in_gain(solution.model, steady)) is not None:
        result.headline = lambda: [Statement("W(z)", in_gain)]
    else:
        sections.append(Section("Transfer function from y to the estimate", ["transfer"]))
    result.sections += sections
    if not steady.has_one_gain:
        current().caution(
            "Some combination of the measurements is predicted with no error, so the gain is not unique. This one has "
            "the least norm, and a filter with it need not be stable."
        )
    elif steady.is_marginal:
        current().caution(
            "A part of the state gets no process noise and does not decay. Its variance and gain tend to 0, ever more "
            "slowly, so a filter with the steady gain would never correct it."
        )
