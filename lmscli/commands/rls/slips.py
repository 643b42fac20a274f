"""The usual mistakes in a recursive fit, each found by making it."""

from collections.abc import Callable, Iterator

from lmscli.algebra.elimination import inverse
from lmscli.algebra.matrix import Matrix
from lmscli.algebra.scalar import ONE, Scalar
from lmscli.commands.rls.identities import faded_rows
from lmscli.commands.rls.problem import RecursiveProblem
from lmscli.commands.rls.solution import RecursiveSolution
from lmscli.report.entries import Report, Slip, Value
from lmscli.solver.normal import NormalSystem, best_solution
from lmscli.solver.recursive import Prior, WeightedRows

_MOST_ENTRIES = 5_000
_BY_ROW = ("history", "gains", "innovations", "errors")


def recursive_slips(
    report: Report, solution: RecursiveSolution, describe: Callable[[RecursiveSolution], Report]
) -> Iterator[Slip]:
    """Yield the mistakes that apply to this problem. Most solve a changed problem, and `describe` reports on it."""
    problem, final = solution.problem, solution.final
    yield Slip(
        "This is the information matrix: P is its inverse.", lambda: {"covariance": inverse(solution.covariance)}
    )
    if final.rows * final.size > _MOST_ENTRIES:
        return
    values, weights = problem.all_rows()
    forgetting, prior, count = problem.forgetting, problem.prior, final.rows

    def slip(hint: str, changes: Callable[[], dict[str, Value]]) -> Slip:
        return Slip(hint, lambda: describe(RecursiveSolution(problem._replace(sums=None, **changes()))))

    def with_rows(hint: str, make: Callable[[], WeightedRows]) -> Slip:
        return slip(hint, lambda: {"rows": lambda: iter([make()])})

    if forgetting != 1:
        yield slip("The forgetting factor was ignored.", lambda: {"forgetting": ONE})
        yield slip("λ was squared: it weights the squared errors, not the rows.", lambda: {"forgetting": forgetting**2})
        yield slip(
            "1 − λ was used in place of λ.", lambda: {"forgetting": 1 - forgetting if 1 - forgetting != 0 else ONE}
        )
        backwards = range(count)[::-1]
        yield with_rows(
            "The weights run the wrong way: the newest row counts most.",
            lambda: WeightedRows(values, weights).part(backwards),
        )
        yield Slip(
            "The last division of P by λ was left out.", lambda: {"covariance": solution.covariance * forgetting}
        )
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
        yield with_rows("The noise variance was taken as 1.", lambda: WeightedRows(values))
        yield with_rows(
            "A standard deviation was used for the noise variance.",
            lambda: WeightedRows(values, weights.map(Scalar.sqrt)),
        )
        yield with_rows("The noise variance was squared.", lambda: WeightedRows(values, weights.map(lambda w: w * w)))
        yield with_rows(
            "The weights were inverted: a noisier row counts for less.",
            lambda: WeightedRows(values, weights.map(lambda w: 1 / w)),
        )
    if count > 1:
        yield with_rows("The last row was left out.", lambda: WeightedRows(values, weights).part(range(count - 1)))
    if problem.is_filter and count >= final.size > 1:
        yield with_rows(
            "The filter waited until every tap had a sample. Here it starts at once, with zeros before the first.",
            lambda: WeightedRows(values, weights).part(range(final.size - 1, count)),
        )
    if count > final.size:
        hint = "P was scaled by the residuals, as in ls; here the noise variance is taken as known."
        yield Slip(hint, lambda: {"covariance": solution.covariance * (solution.rss / (count - final.size))})

    def moved(by: int) -> dict[str, Value]:
        return {key: [None, *report[key], None][1 + by :][:count] for key in _BY_ROW if key in report}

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
    gram, places = values.T @ faded_rows(values, weights, forgetting), range(values.width - 1)
    return {"solution": best_solution(gram.take(places, places), gram.take(places, [values.width - 1])).entries()}
