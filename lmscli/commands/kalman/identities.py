"""The identities that --verify tests on a Kalman filter, by formulas other than those that gave its results."""

from collections import deque
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import pairwise

from lmscli.algebra.definite import ldl_factorisation
from lmscli.algebra.matrix import Matrix
from lmscli.algebra.scope import current
from lmscli.commands.kalman.problem import KalmanProblem
from lmscli.commands.kalman.solution import Run, Stage
from lmscli.commands.shared.by_step import within_errors
from lmscli.report.entries import Identity, Report, as_matrix
from lmscli.solver.kalman.model import KalmanStep, StateEstimate, StateSpace
from lmscli.solver.kalman.smoothing import smoother_gain
from lmscli.solver.kalman.steady import SteadyState
from lmscli.solver.normal import NormalSystem
from lmscli.solver.stability import is_stable
from lmscli.solver.steps import adjoint_mark

# The batch estimate is tested up to this many states and measurements, over all its steps.
_BATCH_SIZE, _IRRATIONAL_BATCH_SIZE = 120, 12


def _is_covariance(matrix: Matrix) -> bool:
    return matrix.equals(matrix.H) and not ldl_factorisation(matrix).failure


def _is_optimal(step: KalmanStep) -> bool:
    model, spread = step.model, step.predicted.covariance
    return (step.gain @ (model.H @ spread @ model.H.H + model.R)).equals(spread @ model.H.H)


def _has_joseph_form(step: KalmanStep) -> bool:
    kept = Matrix.identity(step.model.size) - step.gain @ step.model.H
    joseph = kept @ step.predicted.covariance @ kept.H + step.gain @ step.model.R @ step.gain.H
    return joseph.equals(step.filtered.covariance)


def _agree(one: StateEstimate, other: StateEstimate) -> bool:
    return one.mean.equals(other.mean) and one.covariance.equals(other.covariance)


def run_identities(report: Report, run: Run) -> Iterator[Identity]:
    """Yield the tests of the first steps, of the last estimate and of the smoother."""
    problem, steps = run.problem, [stage.step for stage in run.head]
    mark = adjoint_mark(*problem.model, problem.prior.covariance)
    where = "at every step" if run.count == len(steps) else f"at the first {len(steps)} steps"
    yield within_errors(f"K(HP⁻H{mark} + R) = P⁻H{mark} {where}", lambda: all(map(_is_optimal, steps)))
    yield within_errors(f"P has Joseph's form {where}", lambda: all(map(_has_joseph_form, steps)))
    mean = as_matrix(report["solution"]) if problem.has_data else run.final.mean
    final = StateEstimate(mean, as_matrix(report["covariance"]))
    yield within_errors("the last P is Hermitian and positive semidefinite", lambda: _is_covariance(final.covariance))
    if run.count > len(steps):
        name = "the steps taken one by one end at the last estimate"
        yield within_errors(name, lambda: _agree(deque(problem.steps(), 1)[0].filtered, final))
    is_rational = all(matrix.is_rational for matrix in (*problem.model, *final))
    count = max((_BATCH_SIZE if is_rational else _IRRATIONAL_BATCH_SIZE) // sum(problem.model.H.shape), 1)
    stages = run.head[:count]
    batch, is_whole = cache(lambda: _batch_estimates(problem, stages)), len(stages) == run.count
    reached = final if is_whole else stages[-1].step.filtered
    name = f"step {len(stages)} gives the batch LMMSE estimate from all measurements so far"
    yield within_errors(name, lambda: _agree(batch()[-1], reached))
    if run.is_smoothed and is_whole:
        yield within_errors(
            "the smoother gives the batch LMMSE estimate of every state",
            lambda: all(map(_agree, batch(), run.smoothed)),
        )
    elif run.is_smoothed:
        yield within_errors("the smoother satisfies the Rauch-Tung-Striebel recursion", lambda: _is_smoothed(run))


def _batch_estimates(problem: KalmanProblem, stages: Sequence[Stage]) -> list[StateEstimate]:
    """Estimate every state at once from the joint moments of the states and the measurements, with no recursion."""
    size, (mean, spread) = problem.model.size, problem.prior
    means: list[Matrix] = []
    rows: list[list[Matrix]] = []  # cov(xₖ, xⱼ) for j ≤ k
    models = [(reading.model or problem.model).measuring(reading.present) for reading, *_ in stages]
    for model, stage in zip(models, stages, strict=True):
        if means or not problem.starts_with_update:
            mean, spread = model.moved(mean, Matrix.column(stage.reading.u)), model.F @ spread @ model.F.H + model.Q
        means.append(mean)
        rows.append([*(model.F @ block for block in (rows[-1] if rows else ())), spread])
    places = range(len(stages))
    joint = _blocks([[rows[k][j] if j <= k else rows[j][k].H for j in places] for k in places])
    sensors, noise = (_block_diagonal([getattr(model, name) for model in models]) for name in "HR")
    mean, cross = means[0].above(*means[1:]), sensors @ joint
    measured = Matrix.column([value for stage in stages for value in stage.reading.measured])
    if measured.height:
        gain = NormalSystem(cross @ sensors.H + noise).solve(cross).H
        mean, joint = mean + gain @ (measured - sensors @ mean), joint - gain @ cross
    owns = [range(place * size, (place + 1) * size) for place in places]
    return [StateEstimate(mean.take(own), joint.take(own, own)) for own in owns]


def _blocks(rows: Sequence[Sequence[Matrix]]) -> Matrix:
    first, *rest = (row[0].beside(*row[1:]) for row in rows)
    return first.above(*rest)


def _block_diagonal(blocks: Sequence[Matrix]) -> Matrix:
    numbered = list(enumerate(blocks))
    return _blocks(
        [[own if k == j else Matrix.zeros(own.height, other.width) for j, other in numbered] for k, own in numbered]
    )


def _is_smoothed(run: Run) -> bool:
    best = run.head[0].smoothed
    for earlier, later in pairwise(run.each_stage()):
        own, best = earlier.smoothed, later.smoothed
        assert own and best
        gain, (mean, covariance) = smoother_gain(earlier.step, later.step), earlier.step.filtered
        mean += gain @ (best.mean - later.step.predicted.mean)
        covariance += gain @ (best.covariance - later.step.predicted.covariance) @ gain.H
        if not _agree(own, StateEstimate(mean, covariance)):
            return False
    return best is None or _agree(best, run.final)


def steady_identities(report: Report, model: StateSpace, steady: SteadyState) -> Iterator[Identity]:
    """Yield the tests that the reported gain and covariance solve the Riccati equation, and give a stable filter."""
    gain, spread, mark = as_matrix(report["gain"]), as_matrix(report["predicted_covariance"]), adjoint_mark(*model)
    step = steady.step._replace(gain=gain, predicted=StateEstimate(steady.step.predicted.mean, spread))
    filtered = step.filtered.covariance
    yield within_errors(f"K(HP⁻H{mark} + R) = P⁻H{mark}", lambda: _is_optimal(step))
    yield within_errors("P has Joseph's form", lambda: _has_joseph_form(step))
    yield within_errors(f"P⁻ = FPF{mark} + Q", lambda: (model.F @ filtered @ model.F.H + model.Q).equals(spread))
    if not current().symbols:
        loop = model.F - gain @ model.H @ model.F
        name = "no pole of the steady filter is outside the unit circle"
        yield within_errors("P⁻ is Hermitian and positive semidefinite", lambda: _is_covariance(spread))
        if steady.has_one_gain:
            yield within_errors(name, lambda: is_stable(loop, may_touch=True))
