"""The usual mistakes in finding an FIR filter."""

from collections.abc import Callable, Iterator
from functools import partial

from lmscli import limits
from lmscli.algebra.matrix import Matrix
from lmscli.algebra.scalar import Scalar
from lmscli.commands.shared.filters.problem import FilterProblem
from lmscli.commands.shared.filters.solution import FilterSolution, solve_filter
from lmscli.report.entries import Report, Slip, Value
from lmscli.solver.filters import Correlations, Filter
from lmscli.solver.normal import best_solution

_MOST_SOLVED_TAPS = 64  # a longer filter is not solved again for each mistake


def filter_slips(
    report: Report, problem: FilterProblem, best: Filter, describe: Callable[[FilterSolution], Report]
) -> Iterator[Slip]:
    """Yield the usual mistakes. Each solves a mistaken problem for `describe` to report on, or gives a few values."""
    matrix, cross, power = correlations = problem.correlations
    key = problem.error_key

    def solved(variant: Callable[[], Correlations]) -> Report:
        return describe(solve_filter(problem._replace(correlations=variant())))

    def changed(hint: str, **changes: Matrix | Scalar) -> Slip:
        return Slip(hint, partial(solved, lambda: correlations._replace(**changes)))  # type: ignore[arg-type]

    def taps(hint: str, compute: Callable[[], Matrix]) -> Slip:
        return Slip(hint, lambda: {"taps": compute().entries()})

    is_short = matrix.height <= _MOST_SOLVED_TAPS
    if is_short:
        yield from (Slip(hint, partial(solved, variant)) for hint, variant in problem.slips())
    if problem.is_complex:
        yield taps(
            "These are the conjugates of the taps, as for an output wᴴx; here it is Σ w[k] x[n−k].", best.taps.conjugate
        )
    if problem.is_complex and is_short:
        yield changed(
            "The lag has the wrong sign in the matrix, which transposes it: R[m, k] is r_x[m−k].", matrix=matrix.T
        )
        yield changed("The cross-correlation was conjugated: it is d[n] times x*[n−k].", cross=cross.conjugate())
        yield from _unconjugated(problem, best)
    yield taps(
        "The taps are in reverse order: the first multiplies x[n], the newest sample.",
        lambda: best.taps.take(range(matrix.height)[::-1]),
    )
    if is_short:
        hint = "The entries off the diagonal were ignored, as if x were white."
        yield changed(hint, matrix=Matrix.diagonal(matrix.diagonal_entries()))
        yield taps("The matrix was multiplied in, not inverted.", lambda: matrix @ cross)
    yield taps("This is the right-hand side of the equations: they were not solved.", lambda: cross)
    yield Slip(
        "This is the power of the output; the error is what is left of that of d.", lambda: {key: best.output_power}
    )
    if power is not None:
        yield Slip(
            "The part that the filter explains was added, not subtracted.", lambda: {key: power + best.output_power}
        )
        own = matrix.take(columns=[0])[0, 0]
        yield Slip(
            "The power of x was used in place of that of d.", lambda: {"power": own, key: own - best.output_power}
        )
    if problem.window:
        for count in {len(problem.times), problem.signals.count if problem.signals else 1}:
            mean: dict[str, Value] = {"rss": best.error / count}
            yield Slip("This is the mean of the squares; the rss is their sum.", mean.copy)
        yield Slip("This is the output; the residual is d less the output.", lambda: {"residual": report["fitted"]})


def _unconjugated(problem: FilterProblem, best: Filter) -> Iterator[Slip]:
    """Yield the mistakes of treating complex correlations or samples as if they were real."""
    matrix, cross, power = problem.correlations
    signals, times = problem.signals, problem.times

    def symmetric() -> Matrix:
        places = range(matrix.height)
        return Matrix.of([[matrix[abs(row - column), 0] for column in places] for row in places])

    def solving(left: Matrix, right: Matrix) -> dict[str, Value]:
        taps = best_solution(left, right).entries()
        return {"R": left, "normal_matrix": left, "normal_rhs": right.entries(), "taps": taps}

    def transposed() -> dict[str, Value]:
        assert signals
        rows = signals.data_matrix(times)
        return solving(rows.T @ rows, rows.T @ signals.desired(times))

    if not problem.window:
        yield Slip("R was filled in without conjugating: r_x[−k] = r_x*[k].", lambda: solving(symmetric(), cross))
    if signals and len(times) * signals.taps <= limits.LISTED_ROWS:
        yield Slip("The input was not conjugated in the sums: complex data need Aᴴ, not Aᵀ.", transposed)
    if power is not None:
        hint = "The cross-correlation was not conjugated in the error."
        yield Slip(hint, lambda: {problem.error_key: power - (cross.T @ best.taps)[0, 0]})
