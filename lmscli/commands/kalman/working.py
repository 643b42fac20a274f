"""The working of a Kalman filter, step by step, of its smoother, and of its steady state."""

from collections.abc import Iterator

from lmscli.algebra.matrix import Matrix
from lmscli.commands.kalman.solution import Run, Stage
from lmscli.commands.shared.subscripts import at
from lmscli.errors import counted
from lmscli.solver.kalman.model import StateSpace
from lmscli.solver.kalman.smoothing import smoother_gain
from lmscli.solver.kalman.steady import SteadyState
from lmscli.solver.normal import NormalSystem
from lmscli.solver.steps import Factor, Line, Step, adjoint_mark, bare, step

_WORKED_STEPS = 6
_X = "x\u0302"


def _model_step(model: StateSpace, text: str) -> Step:
    lines: list[Line] = [
        ("F = ", bare(model.F), ",   H = ", bare(model.H)),
        ("Q = ", bare(model.Q), ",   R = ", bare(model.R)),
    ]
    return step(text, *lines, *([("B = ", bare(model.B))] if model.B.width else []))


def run_steps(run: Run) -> Iterator[Step]:
    """Yield the equations, the start, the first steps in full, the result, and the smoother's pass back."""
    problem, mark = run.problem, adjoint_mark(*run.problem.model, run.problem.prior.covariance)
    has_data, driven = problem.has_data, " + Buₖ" if problem.model.B.width else ""
    varies = run.head[0].reading.model is not None
    yield _model_step(problem.model, "The model at step 1 is:" if varies else "The model is:")
    rules: list[Line] = [
        (f"{_X}ₖ⁻ = F{_X}ₖ₋₁{driven},   Pₖ⁻ = FPₖ₋₁F{mark} + Q",),
        (f"Sₖ = HPₖ⁻H{mark} + R,   Kₖ = Pₖ⁻H{mark}Sₖ⁻¹",),
        (f"eₖ = yₖ − H{_X}ₖ⁻,   {_X}ₖ = {_X}ₖ⁻ + Kₖeₖ,   Pₖ = (I − KₖH)Pₖ⁻",),
    ]
    yield step("Each step predicts the state, marked ⁻, and corrects it by the gain K times the innovation e.", *rules)
    if not problem.starts_with_update:
        mean: Line = (f"{_X}₀ = ", bare(problem.prior.mean), ",   ") if has_data else ()
        yield step(
            "Start from the prior, one step before the first measurement.",
            (*mean, "P₀ = ", bare(problem.prior.covariance)),
        )
    for number, stage in enumerate(run.head[:_WORKED_STEPS], 1):
        yield _prediction(number, stage, has_data, mark, problem.starts_with_update and number == 1)
        yield _update(number, stage, has_data, mark, len(problem.measurements))
    if run.count > _WORKED_STEPS:
        last: list[Line] = [(f"{at(_X, run.count)} = ", bare(run.final.mean))] if has_data else []
        text = f"Go on in the same way for {counted(run.count - _WORKED_STEPS, 'more step')}."
        yield step(text, *last, (f"{at('P', run.count)} = ", bare(run.final.covariance)))
    if problem.ahead:
        number = run.count + problem.ahead
        ahead: list[Line] = [(f"{at(_X, number)}⁻ = ", bare(run.forecast.mean))] if has_data else []
        text = f"To forecast, predict {counted(problem.ahead, 'more time')} with no update."
        yield step(text, *ahead, (f"{at('P', number)}⁻ = ", bare(run.forecast.covariance)))
    if run.is_smoothed:
        yield from _smoothing(run, mark)


def _prediction(number: int, stage: Stage, has_data: bool, mark: str, is_prior: bool) -> Step:
    mean, covariance = stage.step.predicted
    driven = f" + B{at('u', number)}" if stage.reading.u else ""
    moved = "" if is_prior else f"F{at(_X, number - 1)}{driven} = "
    spread = "" if is_prior else f"F{at('P', number - 1)}F{mark} + Q = "
    lines: list[Line] = [(f"{at(_X, number)}⁻ = {moved}", bare(mean))] if has_data else []
    text = "Step 1 needs no prediction: the prior is for its state." if is_prior else f"Step {number}: predict."
    return step(text, *lines, (f"{at('P', number)}⁻ = {spread}", bare(covariance)))


def _update(number: int, stage: Stage, has_data: bool, mark: str, count: int) -> Step:
    own, present = stage.step, stage.reading.present
    mean, covariance, spread, gain, innovation = (at(name, number) for name in (_X, *"PSKe"))
    if not present:
        kept = f"{mean} = {mean}⁻,   {covariance} = {covariance}⁻"
        return step(f"Step {number} has no measurement, so the prediction stands.", (kept,))
    is_regular = not own.innovation_covariance.is_exact or NormalSystem(own.innovation_covariance).is_regular
    text = f"Step {number}: update."
    text += " H and R keep only the rows of the measurements that are present." if len(present) < count else ""
    text += "" if is_regular else " S is singular, so its pseudo-inverse S⁺ stands for its inverse."
    lines: list[Line] = [
        (f"{spread} = H{covariance}⁻H{mark} + R = ", bare(own.innovation_covariance)),
        (f"{gain} = {covariance}⁻H{mark}{spread}{'⁻¹' if is_regular else '⁺'} = ", bare(own.gain)),
    ]
    if has_data:
        measured = Matrix.column(stage.reading.measured)
        expected = own.model.H @ own.predicted.mean
        taken = Factor(expected[0, 0]) if len(present) == 1 else expected
        lines.append((f"{innovation} = ", bare(measured), " − ", taken, " = ", bare(own.innovation)))
        lines.append((f"{mean} = {mean}⁻ + {gain}{innovation} = ", bare(own.filtered.mean)))
    return step(text, *lines, (f"{covariance} = (I − {gain}H){covariance}⁻ = ", bare(own.filtered.covariance)))


def _smoothing(run: Run, mark: str) -> Iterator[Step]:
    yield step(
        "The smoother, marked ˢ, starts from the last estimate and works back with its own gain C.",
        (f"Cₖ = PₖF{mark}(Pₖ₊₁⁻)⁻¹",),
        (f"{_X}ₖˢ = {_X}ₖ + Cₖ({_X}ₖ₊₁ˢ − {_X}ₖ₊₁⁻),   Pₖˢ = Pₖ + Cₖ(Pₖ₊₁ˢ − Pₖ₊₁⁻)Cₖ{mark}",),
    )
    if not run.is_listed:
        return
    for number in range(run.count - 1, 0, -1)[:_WORKED_STEPS]:
        mean, covariance = run.smoothed[number - 1]
        lines: list[Line] = [
            (f"{at('C', number)} = ", bare(smoother_gain(run.stages[number - 1].step, run.stages[number].step)))
        ]
        lines += [(f"{at(_X, number)}ˢ = ", bare(mean))] if run.problem.has_data else []
        yield step(f"Back to step {number:,}.", *lines, (f"{at('P', number)}ˢ = ", bare(covariance)))


def steady_steps(model: StateSpace, steady: SteadyState) -> Iterator[Step]:
    """Yield the Riccati equation, its solution, and the steady filter that follows from it."""
    own, mark = steady.step, adjoint_mark(*model)
    yield _model_step(model, "The model is:")
    yield step(
        "In the steady state an update and a prediction leave the predicted covariance P⁻ as it was. This is the "
        "algebraic Riccati equation.",
        (f"P⁻ = F(P⁻ − P⁻H{mark}(HP⁻H{mark} + R)⁻¹HP⁻)F{mark} + Q",),
    )
    solved: Line = ("P⁻ = ", bare(own.predicted.covariance))
    if model.H.shape == (1, 1) and not model.H.is_zero():
        noise, variance = model.Q[0, 0], model.R[0, 0] / model.H[0, 0].squared_size()
        linear = (1 - model.F[0, 0].squared_size()) * variance - noise
        quadratic: Line = ("(P⁻)² + ", Factor(linear), "·P⁻ − ", Factor(noise * variance), " = 0")
        yield step("With one state it is a quadratic. The filter tends to its greater root.", quadratic, solved)
    else:
        how = "Substituting it confirms it." if own.predicted.covariance.is_exact else "Its digits are proved."
        yield step(f"Repeat the step until P⁻ settles, at the greatest solution. {how}", solved)
    yield step(
        "The gain and the covariance after an update follow.",
        (f"S = HP⁻H{mark} + R = ", bare(own.innovation_covariance)),
        (f"K = P⁻H{mark}S⁻¹ = ", bare(own.gain)),
        ("P = (I − KH)P⁻ = ", bare(own.filtered.covariance)),
    )
    yield step(
        "With a fixed gain the filter is time-invariant. Its transfer function from y is (I − Az⁻¹)⁻¹K.",
        (f"{_X}ₖ = A{_X}ₖ₋₁ + Kyₖ" + (" + (I − KH)Buₖ" if model.B.width else ""),),
        ("A = (I − KH)F = ", bare(steady.closed_loop)),
    )
