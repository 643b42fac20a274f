"""The usual mistakes in a Kalman filter, each found by making it."""

from collections.abc import Callable, Iterator
from functools import partial

from lmscli.algebra.matrix import Matrix
from lmscli.algebra.scalar import ZERO, Scalar
from lmscli.commands.kalman.problem import KalmanProblem
from lmscli.commands.kalman.solution import KalmanSolution, Run, gain_value
from lmscli.report.entries import Report, Slip, Value
from lmscli.solver.kalman.model import KalmanStep, Reading, StateEstimate, StateSpace, predicted, updated
from lmscli.solver.kalman.steady import steady_state

Describe = Callable[[KalmanSolution], Report]
Change = Callable[[StateSpace], StateSpace]

_MOST_STEPS = 200
_BY_STEP = ("history", "predictions", "innovations", "gains", "covariances", "variances", "predicted_covariances")
_PREDICTOR_GAIN = "This is F K, the gain of the one-step predictor. The filter's gain K has no factor F."


def _model_slips(model: StateSpace) -> Iterator[tuple[str, Change]]:
    def changed(name: str, change: Callable[[Matrix], Matrix]) -> Change:
        return lambda own: own._replace(**{name: change(getattr(own, name))})

    yield "The process noise Q was left out of the prediction.", changed("Q", lambda noise: noise * 0)
    yield "The measurement noise R was left out of the gain.", changed("R", lambda noise: noise * 0)
    if model.Q.shape == model.R.shape:
        yield (
            "Q and R were swapped: Q drives the state, and R is in the measurement.",
            lambda own: own._replace(Q=own.R, R=own.Q),
        )
    for name in "RQ":
        if getattr(model, name).is_diagonal():
            yield (
                f"A standard deviation was used for {name}, which is a variance.",
                changed(name, lambda x: x.map(Scalar.sqrt)),
            )
            yield f"{name} was squared, but it is a variance already.", changed(name, lambda x: x @ x)
    yield "F was left out of the prediction.", changed("F", lambda transition: Matrix.identity(transition.height))
    yield "F was transposed.", changed("F", lambda transition: transition.T)


def steady_slips(report: Report, solution: KalmanSolution, describe: Describe) -> Iterator[Slip]:
    """Yield the mistakes in a steady state. Most solve a changed model, and `describe` reports on it."""
    assert solution.steady
    model, step = solution.model, solution.steady.step
    yield Slip("This is P⁻, the covariance before the update.", lambda: {"covariance": step.predicted.covariance})
    yield Slip(
        "This is P, the covariance after the update.", lambda: {"predicted_covariance": step.filtered.covariance}
    )
    yield Slip(_PREDICTOR_GAIN, lambda: {"gain": model.F @ step.gain})
    nothing = Matrix.zeros(model.H.height, 1)
    yield Slip(
        "The gain was formed from P, not from the predicted P⁻.",
        lambda: {"gain": updated(model, step.filtered, nothing).gain},
    )

    def solved(change: Change) -> Report:
        return describe(solution._replace(model=change(model), run=None, steady=steady_state(change(model))))

    for hint, change in _model_slips(model):
        yield Slip(hint, partial(solved, change))


def run_slips(report: Report, solution: KalmanSolution, describe: Describe) -> Iterator[Slip]:
    """Yield the mistakes in a run. Most solve a changed problem, and `describe` reports on it."""
    run = solution.run
    if not run or run.count > _MOST_STEPS or not run.is_listed:
        return
    problem = run.problem

    def solved(changed: KalmanProblem) -> Report:
        return describe(solution._replace(run=Run(changed, run.is_smoothed), steady=None, write=None))

    def with_readings(change: Callable[[Reading], Reading], model: StateSpace = problem.model) -> Report:
        return solved(problem._replace(model=model, readings=lambda: map(change, problem.readings())))

    def with_model(change: Change) -> Report:
        return with_readings(lambda own: own._replace(model=own.model and change(own.model)), change(problem.model))

    hint = "The first step has no prediction here: the prior is for the state at the first measurement."
    if not problem.starts_with_update:
        hint = "The first prediction was skipped. For a prior at the first measurement, add --first update."
    yield Slip(hint, lambda: solved(problem._replace(starts_with_update=not problem.starts_with_update)))
    yield from _mixed_up(report, run)
    yield from (Slip(hint, partial(with_model, change)) for hint, change in _model_slips(problem.model))
    yield from _changed_equations(run)
    if problem.has_data:
        mean, covariance = problem.prior
        yield Slip(
            "The prior mean was taken as 0.",
            lambda: solved(problem._replace(prior=StateEstimate(mean * 0, covariance))),
        )
    if problem.model.B.width:
        yield Slip(
            "The input B u was left out of the prediction.", partial(with_model, lambda own: own._replace(B=own.B * 0))
        )
    if run.gaps:
        places = tuple(range(problem.model.H.height))

        def filled(reading: Reading) -> Reading:
            known = dict(zip(reading.present, reading.measured, strict=True))
            return reading._replace(present=places, measured=[known.get(place, ZERO) for place in places])

        yield Slip("A missing measurement was taken as 0. It makes no update.", partial(with_readings, filled))


def _mixed_up(report: Report, run: Run) -> Iterator[Slip]:
    """Yield the slips that give one right value in place of another."""
    has_data, last = run.problem.has_data, run.stages[-1].step

    def renamed(**sources: str) -> dict[str, Value]:
        return {key: report[source] for key, source in sources.items() if has_data or "covariances" in key}

    def before_update() -> dict[str, Value]:
        variances = [stage.step.predicted.covariance.diagonal_entries() for stage in run.stages]
        final = {"solution": last.predicted.mean.entries(), "covariance": last.predicted.covariance}
        return renamed(history="predictions", covariances="predicted_covariances") | final | {"variances": variances}

    def moved(by: int) -> dict[str, Value]:
        keys = [key for key in _BY_STEP if report.entries[key].wanted]
        return {key: [None, *report[key], None][1 + by :][: run.count] for key in keys}

    def predictor_gains() -> dict[str, Value]:
        gains = [stage.step.model.F @ stage.gain(len(run.problem.measurements)) for stage in run.stages]
        return {"gains": list(map(gain_value, gains))}

    yield Slip("This is the prediction, before the update by that step's measurement.", before_update)
    hint = "This is the value after the update. The prediction comes before it."
    yield Slip(hint, lambda: renamed(predictions="history", predicted_covariances="covariances"))
    hint = "This is the filter's value, which uses no later measurement."
    yield Slip(hint, lambda: renamed(smoothed="history", smoothed_covariances="covariances"))
    yield Slip("This belongs to the step before. Steps count from 1.", lambda: moved(-1))
    yield Slip("This belongs to the step after. Steps count from 1.", lambda: moved(1))
    yield Slip(_PREDICTOR_GAIN, predictor_gains)


def _changed_equations(run: Run) -> Iterator[Slip]:
    """Yield the slips in the prediction's own equations, which no other model would give."""
    problem = run.problem

    def filtered(spoil: Callable[[StateSpace, StateEstimate, StateEstimate], StateEstimate]) -> dict[str, Value]:
        estimate = problem.prior
        steps: list[KalmanStep] = []
        for reading in problem.readings():
            model = (reading.model or problem.model).measuring(reading.present)
            if steps or not problem.starts_with_update:
                estimate = spoil(model, estimate, predicted(model, estimate, Matrix.column(reading.u)))
            steps.append(updated(model, estimate, Matrix.column(reading.measured)))
            estimate = steps[-1].filtered
        return {
            "solution": estimate.mean.entries(),
            "covariance": estimate.covariance,
            "history": [step.filtered.mean.entries() for step in steps],
            "gains": [gain_value(step.gain) for step in steps],
            "covariances": [step.filtered.covariance.rows() for step in steps],
            "variances": [step.filtered.covariance.diagonal_entries() for step in steps],
            "predicted_covariances": [step.predicted.covariance.rows() for step in steps],
        }

    def spreading(hint: str, spread: Callable[[Matrix, Matrix], Matrix]) -> Slip:
        return Slip(
            hint,
            lambda: filtered(
                lambda model, old, new: StateEstimate(new.mean, spread(model.F, old.covariance) + model.Q)
            ),
        )

    if problem.model.size == 1:
        yield spreading(
            "F was not squared: the predicted variance is F²P + Q.", lambda transition, spread: transition @ spread
        )
    else:
        yield spreading(
            "The transposes in F P Fᵀ + Q were swapped.", lambda transition, spread: transition.H @ spread @ transition
        )
    yield spreading("F was left out of the predicted covariance.", lambda _, spread: spread)
    hint = "The estimate was not multiplied by F before the update."
    yield Slip(hint, lambda: filtered(lambda _, old, new: StateEstimate(old.mean, new.covariance)))
