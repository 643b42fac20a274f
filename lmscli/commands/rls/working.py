"""The working of a recursive fit, row by row."""

from collections.abc import Iterator
from itertools import islice

from lmscli.commands.rls.solution import RecursiveSolution
from lmscli.commands.shared.subscripts import at
from lmscli.errors import counted
from lmscli.solver.recursive import Recursion, Update, WeightedRows
from lmscli.solver.steps import Factor, Line, Step, adjoint_mark, bare, step

_WORKED_ROWS = 8


def recursive_steps(solution: RecursiveSolution) -> Iterator[Step]:
    """Yield the update rule, the start, the first rows in full, and the result after the last."""
    problem, final = solution.problem, solution.final
    mark, forgets = adjoint_mark(final.information.gram), problem.forgetting != 1
    fade, noise = "λ" if forgets else "", "σ²" if problem.has_noise else ""
    over, spread = f"/{noise}" if noise else "", f"{fade}{noise}" or "1"
    rules: list[Line] = [
        (f"Kₙ = Pₙ₋₁aₙ{mark} / ({spread} + aₙPₙ₋₁aₙ{mark})",),
        ("θₙ = θₙ₋₁ + Kₙeₙ,   eₙ = bₙ − aₙθₙ₋₁",),
        ("Pₙ = (I − Kₙaₙ)Pₙ₋₁ / λ", ",   λ = ", problem.forgetting) if forgets else ("Pₙ = (I − Kₙaₙ)Pₙ₋₁",),
    ]
    yield step("Each row aₙθ ≈ bₙ corrects the estimate by a gain K times the innovation e.", *rules)
    if problem.prior:
        yield step(
            "Start from the prior.", ("θ₀ = ", bare(problem.prior.mean), ",   P₀ = ", bare(problem.prior.covariance))
        )
    else:
        text = "With no prior, add up the information J = P⁻¹ from zero, until it can be inverted."
        yield step(text, (f"Jₙ = {fade}Jₙ₋₁ + aₙ{mark}aₙ{over},   hₙ = {fade}hₙ₋₁ + aₙ{mark}bₙ{over}",))
    recursion = problem.start()
    before = Update(problem.prior.mean, covariance=problem.prior.covariance) if problem.prior else Update()
    for row in islice(problem.single_rows(), _WORKED_ROWS):
        update = recursion.update(row, with_covariance=True)
        yield _row_step(recursion, row, before, update, problem.has_noise)
        before = update
    last = at("θ", final.rows), bare(solution.estimate)
    if not final.is_determined:
        yield step(
            f"J is still singular after all {final.rows:,} rows. Of the solutions of Jθ = h, take the shortest.",
            (f"{last[0]} = ", last[1]),
        )
    elif final.rows > _WORKED_ROWS:
        text = f"Go on in the same way for {counted(final.rows - _WORKED_ROWS, 'more row')}."
        yield step(text, (f"{last[0]} = ", last[1], f",   {at('P', final.rows)} = ", bare(solution.covariance)))


def _row_step(recursion: Recursion, row: WeightedRows, before: Update, update: Update, has_noise: bool) -> Step:
    """Return the working of one row: the sums while there is no estimate, and the gain's correction afterwards."""
    number, places = recursion.rows, range(recursion.size)
    terms, response = row.values.take(columns=places), row.values[0, recursion.size]
    a, b, e, gain, estimate, spread, matrix, right = (at(name, number) for name in "abeKθPJh")
    noise = (",   σ² = ", 1 / row.first_weight) if has_noise else ()
    lines: list[Line] = [(f"{a} = ", bare(terms), f",   {b} = ", response, *noise)]
    if before.estimate is None or before.covariance is None:
        gram = recursion.information.gram
        sums = bare(gram.take(places, places)), bare(gram.take(places, [recursion.size]))
        lines.append((f"{matrix} = ", sums[0], f",   {right} = ", sums[1]))
        if update.estimate is None or update.covariance is None:
            rank = recursion.size - recursion.information.null_space.width
            return step(f"Row {number}: J has rank {rank} of {recursion.size}, so there is no estimate yet.", *lines)
        lines.append((f"{spread} = {matrix}⁻¹ = ", bare(update.covariance)))
        lines.append((f"{estimate} = {spread}{right} = ", bare(update.estimate)))
        return step(f"Row {number}: J can now be inverted.", *lines)
    assert update.estimate and update.gain and update.innovation and update.covariance
    direction = before.covariance @ terms.H
    scale = recursion.forgetting / row.first_weight + (terms @ direction)[0, 0]
    top = Factor(direction[0, 0]) if recursion.size == 1 else direction
    lines += [
        (f"{gain} = ", top, " / ", Factor(scale), " = ", bare(update.gain)),
        (f"{e} = ", response, " − ", Factor(response - update.innovation), " = ", update.innovation),
        (f"{estimate} = {at('θ', number - 1)} + {gain}{e} = ", bare(update.estimate)),
        (f"{spread} = ", bare(update.covariance)),
    ]
    return step(f"Row {number}.", *lines)
