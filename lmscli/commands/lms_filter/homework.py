"""The working of an LMS filter, the identities that --verify tests, and its usual mistakes."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import islice

from lmscli.algebra.matrix import Matrix
from lmscli.algebra.scalar import ZERO, Scalar
from lmscli.commands.lms_filter.solve import LmsProblem, LmsSolution
from lmscli.commands.shared.by_step import within_errors
from lmscli.commands.shared.subscripts import at
from lmscli.errors import counted
from lmscli.report.entries import Identity, Report, Slip, Value, as_matrix
from lmscli.solver.adaptive.lms import Adaptation
from lmscli.solver.steps import Factor, Line, Step, bare, step

_WORKED_SAMPLES = 8
_TESTED_SAMPLES = 200
_MOST_ENTRIES = 20_000


def _windows(samples: Sequence[Adaptation], size: int) -> list[Matrix]:
    """Return the column x[n], x[n−1], … at each sample."""
    inputs = [*[ZERO] * (size - 1), *(each.x for each in samples)]
    return [Matrix.column(inputs[time : time + size][::-1]) for time in range(len(samples))]


def _first(solution: LmsSolution, count: int) -> list[tuple[Adaptation, Matrix, Matrix, Matrix]]:
    """Return the first samples, each with its column of inputs and the taps before and after it."""
    samples = list(islice(solution.each_sample(with_taps=True), count))
    taps = [solution.problem.rule.start, *(each.taps for each in samples if each.taps)]
    return list(zip(samples, _windows(samples, solution.final.size), taps, taps[1:], strict=False))


def lms_steps(solution: LmsSolution) -> Iterator[Step]:
    """Yield the update rule, the first samples in full, and the taps after the last."""
    rule, final, worked = solution.problem.rule, solution.final, _first(solution, _WORKED_SAMPLES)
    star = "*" if any(window.is_complex for _, window, _, _ in worked) else ""
    factor = "μ" if rule.offset is None else "μₙ"
    lines: list[Line] = [(f"eₙ = dₙ − xₙᵀw(n−1),   w(n) = w(n−1) + {factor}eₙxₙ{star}",)]
    if rule.offset is not None:
        lines.append(("μₙ = μ / (ε + ‖xₙ‖²),   ε = ", rule.offset))
    lines.append(("μ = ", rule.step, ",   w(0) = ", bare(rule.start)))
    yield step("The vector xₙ holds the latest inputs, the newest first. Each error moves the taps along it.", *lines)
    for number, (sample, window, _, after) in enumerate(worked, 1):
        x, d, error, own = (at(name, number) for name in "xdeμ")
        own, size = "μ" if rule.offset is None else own, rule.step_at(window.squared_norm())
        yield step(
            f"Sample {number}.",
            (f"{x} = ", bare(window), f",   {d} = ", sample.d, *((f",   {own} = ", size) if rule.offset else ())),
            (f"{error} = ", sample.d, " − ", Factor(sample.d - sample.error), " = ", sample.error),
            (f"w({number}) = w({number - 1}) + {own}{error}{x}{star} = ", bare(after)),
        )
    if final.count > _WORKED_SAMPLES:
        text = f"Go on in the same way for {counted(final.count - _WORKED_SAMPLES, 'more sample')}."
        yield step(text, (f"w({final.count}) = ", bare(final.taps)))


def lms_identities(report: Report, solution: LmsSolution) -> Iterator[Identity]:
    """Yield the tests of the first samples one by one, and of the last taps and the mse against every error."""
    rule, final, first = solution.problem.rule, solution.final, _first(solution, _TESTED_SAMPLES)
    where = "at every sample" if len(first) == final.count else f"at the first {len(first)} samples"

    def are_errors() -> bool:
        return all((each.d - (x.T @ before)[0, 0]).equals(each.error) for each, x, before, _ in first)

    def shrink() -> bool:
        energies = (x.squared_norm() for _, x, _, _ in first)
        return all(
            (each.d - (x.T @ after)[0, 0]).equals(each.error * (1 - rule.step_at(energy) * energy))
            for (each, x, _, after), energy in zip(first, energies, strict=True)
        )

    def add_up() -> bool:
        window, total, squares = deque([ZERO] * final.size, final.size), rule.start, ZERO
        for sample, _, error, _ in solution.each_sample():
            window.appendleft(sample if final.taps.is_exact else sample.numeric())
            x = Matrix.column(window).conjugate()
            size = rule.step if rule.offset is None else rule.step_at((x.H @ x)[0, 0].real)
            total, squares = total + x * (size * error), squares + error.squared_size()
        return total.equals(as_matrix(report["taps"])) and squares.equals(report["mse"] * final.count)

    yield within_errors(f"e = d − wᵀx with the taps before the update, {where}", are_errors)
    yield within_errors(f"the update leaves the error (1 − μ‖x‖²)e, {where}", shrink)
    yield within_errors("the taps are the sum of all the updates, and mse the mean of |e|²", add_up)


def lms_slips(report: Report, solution: LmsSolution, describe: Callable[[LmsSolution], Report]) -> Iterator[Slip]:
    """Yield the mistakes that apply to this run. Most make a changed run, and `describe` reports on it."""
    (rule, samples), final = solution.problem, solution.final
    if final.count * final.size > _MOST_ENTRIES:
        return
    x, d = [each.x for each in solution.errors], [each.d for each in solution.errors]

    def with_rule(hint: str, **changes: Value) -> Slip:
        return Slip(hint, lambda: describe(LmsSolution(LmsProblem(rule._replace(**changes), samples))))

    def with_samples(hint: str, inputs: Sequence[Scalar], desired: Sequence[Scalar]) -> Slip:
        pair = Matrix.column(inputs), Matrix.column(desired)
        return Slip(hint, lambda: describe(LmsSolution(LmsProblem(rule, lambda: iter([pair])))))

    def moved(by: int) -> dict[str, Value]:
        return {key: [None, *report[key], None][1 + by :][: final.count] for key in ("history", "outputs", "errors")}

    def after_update() -> dict[str, Value]:
        outputs = [(window.T @ after)[0, 0] for _, window, _, after in _first(solution, final.count)]
        return {"outputs": outputs, "errors": [wanted - output for wanted, output in zip(d, outputs, strict=True)]}

    yield with_rule(
        "The step was doubled, as in books that write w + 2μ e x. For those, give --step 2μ.", step=rule.step * 2
    )
    yield with_rule("The step was halved.", step=rule.step / 2)
    yield with_rule("The update was subtracted: with e = d − y it is added.", step=-rule.step)
    if rule.offset is None:
        yield with_rule("The step was divided by ‖x‖². That is the filter with --normalized.", offset=ZERO)
    else:
        yield with_rule("The step was not divided by ‖x‖².", offset=None)
        yield with_rule("The offset ε was left out.", offset=ZERO)
    yield with_rule("The taps were started from zero.", start=rule.start * 0)
    yield Slip("This is from the taps after the update. The error uses the taps before it.", after_update)
    yield Slip(
        "This belongs to the sample before. Samples count from 1, and history.1 follows the first.", partial(moved, -1)
    )
    yield Slip(
        "This belongs to the sample after. Samples count from 1, and history.1 follows the first.", partial(moved, 1)
    )
    yield with_samples("The roles are swapped: this filters d to match x.", d, x)
    yield with_samples(
        "The inputs start one sample late: the first tap multiplies x[n], not x[n−1].", [ZERO, *x[:-1]], d
    )
    if final.count > 1:
        yield with_samples("The last sample was left out.", x[:-1], d[:-1])
    if final.count >= final.size > 1:
        hint = "The filter waited until every tap had a sample. Here it starts at once, with zeros before the first."
        yield with_samples(hint, x, [*[ZERO] * (final.size - 1), *d[final.size - 1 :]])
    if any(not value.is_real() for value in x):
        yield Slip("x was not conjugated in the update.", partial(_unconjugated, solution))


def _unconjugated(solution: LmsSolution) -> dict[str, Value]:
    rule, history = solution.problem.rule, [solution.problem.rule.start]
    for sample, window in zip(solution.errors, _windows(solution.errors, solution.final.size), strict=True):
        error = sample.d - (window.T @ history[-1])[0, 0]
        history.append(history[-1] + window * (rule.step_at(window.squared_norm()) * error))
    return {"taps": history[-1].entries(), "history": [taps.entries() for taps in history[1:]]}
