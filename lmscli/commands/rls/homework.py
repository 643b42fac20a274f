"""A recursive fit's working, identities, usual mistakes and figure."""

from collections.abc import Callable, Iterator
from itertools import islice
from typing import Literal

from lmscli import limits
from lmscli.algebra.elimination import inverse
from lmscli.algebra.matrix import Matrix
from lmscli.algebra.scalar import ONE, Scalar
from lmscli.commands.rls.problem import RecursiveProblem
from lmscli.errors import NoAnswer, counted
from lmscli.report.entries import Identity, Report, Slip, Value, as_matrix, leaves
from lmscli.report.figures import Panel, Series
from lmscli.solver.normal import NormalSystem, best_solution
from lmscli.solver.recursive import Prior, Recursion, Rows, Update
from lmscli.solver.steps import Factor, Line, Step, adjoint_mark, step

_WORKED_ROWS = 8
_MOST_ENTRIES = 5_000
_DRAWN_PARAMETERS = 6
_LOWERED = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")


def _at(name: str, row: int) -> str:
    return name + str(row).translate(_LOWERED)


def _bare(matrix: Matrix) -> Matrix | Scalar:
    return matrix[0, 0] if matrix.shape == (1, 1) else matrix


def recursive_steps(report: Report, problem: RecursiveProblem, final: Recursion) -> Iterator[Step]:
    mark, forgets = adjoint_mark(final.information.gram), problem.forgetting != 1
    fade, noise = "λ" * forgets, "σ²" * problem.has_noise
    over, spread = f"/{noise}" if noise else "", f"{fade}{noise}" or "1"
    rules: list[Line] = [
        (f"Kₙ = Pₙ₋₁aₙ{mark} / ({spread} + aₙPₙ₋₁aₙ{mark})",),
        ("θₙ = θₙ₋₁ + Kₙeₙ,   eₙ = bₙ − aₙθₙ₋₁",),
        ("Pₙ = (I − Kₙaₙ)Pₙ₋₁" + " / λ" * forgets, *((",   λ = ", problem.forgetting) if forgets else ())),
    ]
    yield step("Each row aₙθ ≈ bₙ corrects the estimate by a gain K times the innovation e.", *rules)
    if problem.prior:
        yield step(
            "Start from the prior.", ("θ₀ = ", _bare(problem.prior.mean), ",   P₀ = ", _bare(problem.prior.covariance))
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
    last = _at("θ", final.rows), _bare(as_matrix(report["solution"]))
    if not final.is_determined:
        yield step(
            f"J is still singular after all {final.rows:,} rows. Of the solutions of Jθ = h, take the shortest.",
            (f"{last[0]} = ", last[1]),
        )
    elif final.rows > _WORKED_ROWS:
        text = f"Go on in the same way for {counted(final.rows - _WORKED_ROWS, 'more row')}."
        yield step(
            text, (f"{last[0]} = ", last[1], f",   {_at('P', final.rows)} = ", _bare(as_matrix(report["covariance"])))
        )


def _row_step(recursion: Recursion, row: Rows, before: Update, update: Update, has_noise: bool) -> Step:
    number, places = recursion.rows, range(recursion.size)
    terms, response = row.values.take(columns=places), row.values[0, recursion.size]
    a, b, e, gain, estimate, spread, matrix, right = (_at(name, number) for name in "abeKθPJh")
    noise = (",   σ² = ", 1 / row.first_weight) if has_noise else ()
    lines: list[Line] = [(f"{a} = ", _bare(terms), f",   {b} = ", response, *noise)]
    if before.estimate is None or before.covariance is None:
        gram = recursion.information.gram
        sums = _bare(gram.take(places, places)), _bare(gram.take(places, [recursion.size]))
        lines.append((f"{matrix} = ", sums[0], f",   {right} = ", sums[1]))
        if update.estimate is None or update.covariance is None:
            rank = recursion.size - recursion.information.null_space.width
            return step(f"Row {number}: J has rank {rank} of {recursion.size}, so there is no estimate yet.", *lines)
        lines.append((f"{spread} = {matrix}⁻¹ = ", _bare(update.covariance)))
        lines.append((f"{estimate} = {spread}{right} = ", _bare(update.estimate)))
        return step(f"Row {number}: J can now be inverted.", *lines)
    assert update.estimate and update.gain and update.innovation and update.covariance
    direction = before.covariance @ terms.H
    scale = recursion.forgetting / row.first_weight + (terms @ direction)[0, 0]
    top = Factor(direction[0, 0]) if recursion.size == 1 else direction
    lines += [
        (f"{gain} = ", top, " / ", Factor(scale), " = ", _bare(update.gain)),
        (f"{e} = ", response, " − ", Factor(response - update.innovation), " = ", update.innovation),
        (f"{estimate} = {_at('θ', number - 1)} + {gain}{e} = ", _bare(update.estimate)),
        (f"{spread} = ", _bare(update.covariance)),
    ]
    return step(f"Row {number}.", *lines)


def _faded_sums(problem: RecursiveProblem, final: Recursion) -> tuple[Matrix, Scalar]:
    """The Gram matrix of [A b] by the plain formula, apart from the recursion, and λⁿ."""
    factor = problem.forgetting if final.information.gram.is_exact else problem.forgetting.numeric()
    if final.rows > limits.LISTED_ROWS:
        return problem._replace(prior=None).solved().information.gram, factor**final.rows
    values, weights = problem.all_rows()
    return values.H @ _faded(values, weights, factor), factor**final.rows


def _faded(values: Matrix, weights: Matrix, factor: Scalar) -> Matrix:
    return values.rows_scaled([x * factor ** (values.height - row) for row, x in enumerate(weights.entries(), 1)])


def recursive_identities(report: Report, problem: RecursiveProblem, final: Recursion) -> Iterator[Identity]:
    gram, faded = _faded_sums(problem, final)
    places, mark, prior = range(final.size), adjoint_mark(gram), problem.prior
    matrix, right = gram.take(places, places), gram.take(places, [final.size])
    solution, identity = as_matrix(report["solution"]), Matrix.identity(final.size)
    pull = right - matrix @ solution
    if prior:
        name = f"P₀A{mark}W(b − Aθ) = λⁿ(θ − θ₀): the data and the prior balance"
        yield Identity(name, lambda: (prior.covariance @ pull).equals((solution - prior.mean) * faded))
    else:
        yield Identity(f"A{mark}W(b − Aθ) = 0: it is the batch solution", pull.is_zero)
    rss = gram[final.size, final.size] - (right.H @ solution)[0, 0] - (solution.H @ pull)[0, 0]
    yield Identity(f"rss = e{mark}We", lambda: rss.equals(report["rss"]))
    if not final.is_determined:
        null_space = final.information.null_space
        yield Identity("θ is orthogonal to the null space: minimum norm", lambda: (null_space.H @ solution).is_zero())
        return

    def inverts() -> bool:
        spread = as_matrix(report["covariance"])
        if prior:
            return ((prior.covariance @ matrix + identity * faded) @ spread).equals(prior.covariance)
        return (matrix @ spread).equals(identity)

    def corrects() -> bool:
        estimates = [prior.mean.entries() if prior else None, *report["history"]]
        stages = zip(problem.single_rows(), estimates, estimates[1:], report["gains"], strict=False)
        for row, before, after, gain in stages:
            if before:
                innovation = (row.values @ Matrix.column([*(-x for x in before), ONE]))[0, 0]
                if not (as_matrix(before) + as_matrix(gain) * innovation).equals(as_matrix(after)):
                    return False
        return True

    yield Identity("P is the inverse of the information matrix", inverts)
    if final.rows <= limits.LISTED_ROWS:
        yield Identity("θₙ = θₙ₋₁ + Kₙeₙ at every row", corrects)
        yield Identity("the last estimate is the solution", lambda: as_matrix(report["history"][-1]).equals(solution))


def recursive_slips(
    report: Report, problem: RecursiveProblem, final: Recursion, reporter: Callable[[RecursiveProblem], Report]
) -> Iterator[Slip]:
    yield Slip("This is the information matrix: P is its inverse.", lambda: {"covariance": inverse(final.covariance())})
    if final.rows * final.size > _MOST_ENTRIES:
        return
    values, weights = problem.all_rows()
    forgetting, prior, count = problem.forgetting, problem.prior, final.rows

    def slip(hint: str, changes: Callable[[], dict[str, Value]]) -> Slip:
        return Slip(hint, lambda: reporter(problem._replace(sums=None, **changes())))

    def with_rows(hint: str, make: Callable[[], Rows]) -> Slip:
        return slip(hint, lambda: {"rows": lambda: iter([make()])})

    if forgetting != 1:
        yield slip("The forgetting factor was ignored.", lambda: {"forgetting": ONE})
        yield slip("λ was squared: it weights the squared errors, not the rows.", lambda: {"forgetting": forgetting**2})
        yield slip(
            "1 − λ was used in place of λ.", lambda: {"forgetting": 1 - forgetting if 1 - forgetting != 0 else ONE}
        )
        backwards = range(count)[::-1]
        yield with_rows(
            "The weights run the wrong way: the newest row counts most.", lambda: Rows(values, weights).part(backwards)
        )
        yield Slip("The last division of P by λ was left out.", lambda: {"covariance": final.covariance() * forgetting})
    if prior:
        mean, spread = prior
        yield slip("The prior was ignored.", lambda: {"prior": None})
        yield slip("The prior mean was taken as 0.", lambda: {"prior": Prior(mean * 0, spread)})
        yield slip(
            "P₀ was confused with its inverse.", lambda: {"prior": Prior(mean, NormalSystem(spread).pseudo_inverse)}
        )
        if forgetting != 1:
            hint = "The prior was not forgotten: it fades by λⁿ."
            yield slip(hint, lambda: {"prior": Prior(mean, spread * forgetting**count)})
    if problem.has_noise:
        yield with_rows("The noise variance was taken as 1.", lambda: Rows(values))
        yield with_rows(
            "A standard deviation was used for the noise variance.", lambda: Rows(values, weights.map(Scalar.sqrt))
        )
        yield with_rows("The noise variance was squared.", lambda: Rows(values, weights.map(lambda w: w * w)))
        yield with_rows(
            "The weights were inverted: a noisier row counts for less.",
            lambda: Rows(values, weights.map(lambda w: 1 / w)),
        )
    if count > 1:
        yield with_rows("The last row was left out.", lambda: Rows(values, weights).part(range(count - 1)))
    if count > final.size:
        hint = "P was scaled by the residuals, as in ls; here the noise variance is taken as known."
        yield Slip(hint, lambda: {"covariance": final.covariance() * (report["rss"] / (count - final.size))})

    def moved(by: int) -> dict[str, Value]:
        return {key: [None, *report[key], None][1 + by :][:count] for key in ("history", "gains", "innovations")}

    yield Slip("This belongs to the row before. Rows count from 1.", lambda: moved(-1))
    yield Slip("This belongs to the row after. Rows count from 1.", lambda: moved(1))
    yield Slip("The gain was not divided by λσ² + aPaᴴ.", lambda: {"gains": list(_undivided_gains(problem))})
    if values.is_complex and not prior:
        yield Slip("A was transposed without conjugating.", lambda: _unconjugated(values, weights, forgetting))


def _undivided_gains(problem: RecursiveProblem) -> Iterator[Value]:
    recursion, spread = problem.start(), problem.prior.covariance if problem.prior else None
    for row in problem.single_rows():
        yield spread and (spread @ row.values.take(columns=range(recursion.size)).H).entries()
        spread = recursion.update(row, with_covariance=True).covariance


def _unconjugated(values: Matrix, weights: Matrix, forgetting: Scalar) -> dict[str, Value]:
    gram, places = values.T @ _faded(values, weights, forgetting), range(values.width - 1)
    return {"solution": best_solution(gram.take(places, places), gram.take(places, [values.width - 1])).entries()}


def recursive_figure(report: Report) -> list[Panel]:
    history = report["history"]
    known = [(row, estimate) for row, estimate in enumerate(history, 1) if estimate]
    if not known:
        raise NoAnswer("The rows never determine an estimate.")
    if any(value.symbols for value in leaves([estimate for _, estimate in known])):
        raise NoAnswer("The estimates depend on symbols.", "Give each a value with --set.")
    kind: Literal["line", "points"] = "line" if len(known) > 1 else "points"
    series = [
        Series(name, kind, [(row, float(estimate[place])) for row, estimate in known])
        for place, name in enumerate(report["parameters"][:_DRAWN_PARAMETERS])
    ]
    title = "Estimate after each row" + ", real parts" * as_matrix(report["solution"]).is_complex
    if len(series) < len(report["parameters"]):
        title += f", first {len(series)} parameters"
    innovations = [(row, float(value)) for row, value in enumerate(report["innovations"], 1) if value is not None]
    surprises = [Panel("Innovations", ["row", "b − aθ"], [Series("innovation", "stems", innovations)])]
    return [Panel(title, ["row", "estimate"], series), *(surprises if innovations else [])]
