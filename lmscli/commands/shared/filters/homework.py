"""A filter's working, identities, usual mistakes and figure."""

import cmath
import math
from collections.abc import Callable, Iterator
from functools import partial

from lmscli import limits
from lmscli.algebra.elimination import inverse
from lmscli.algebra.matrix import Matrix
from lmscli.algebra.scalar import Scalar
from lmscli.commands.shared.filters.problem import FilterProblem
from lmscli.errors import NoAnswer
from lmscli.report.entries import Identity, Report, Slip, Value, as_matrix
from lmscli.report.figures import Panel, Series
from lmscli.solver.filters import Correlations, Filter
from lmscli.solver.normal import NormalSystem, best_solution
from lmscli.solver.signals import lagged_sums
from lmscli.solver.steps import Step, adjoint_mark, step

_DRAWN_SAMPLES = 200
_FREQUENCIES = 256


def filter_steps(report: Report, problem: FilterProblem, best: Filter) -> Iterator[Step]:
    matrix, cross, power = problem.correlations
    mark = adjoint_mark(matrix, cross)
    left, right = (f"A{mark}A", f"A{mark}d") if problem.window else ("R", "r_dx")
    yield from problem.working()
    if problem.window:
        text = "Form the normal equations: the residual is orthogonal to each column of A."
    else:
        text = (
            "The error must be orthogonal to each x[n−m]. That gives the Wiener-Hopf equations, with R[m, k] = r_x[m−k]"
        )
        text += " and r_x[−k] = r_x*[k]." if problem.is_complex else " and r_x[−k] = r_x[k]."
    yield step(text, (f"{left} w = {right}:   ", matrix, " w = ", cross))
    if best.is_unique:
        factors = (inverse(matrix), " ", cross, " = ") if matrix.height <= 3 else ()
        name = f"({left})" if problem.window else left
        yield step("Solve for the taps.", (f"w = {name}⁻¹ {right} = ", *factors, best.taps))
    else:
        text = f"The matrix has rank {best.rank}, not {matrix.height}, so there are many solutions. Take the shortest."
        yield step(text, ("w = ", best.taps))
    if power is None:
        return
    numbers = (power, " − ", best.output_power, " = ", best.error)
    if not problem.window:
        yield step(
            "The error is the power that the filter does not explain.", (f"mse = E[|d|²] − r_dx{mark} w = ", *numbers)
        )
        return
    lines = [("e = d − Aw = ", as_matrix(report["residual"]))] if len(problem.times) <= limits.LISTED_ROWS else []
    yield step("Find what is left over.", *lines, (f"rss = d{mark}d − ({right}){mark} w = ", *numbers))


def filter_identities(report: Report, problem: FilterProblem) -> Iterator[Identity]:
    matrix, cross, power = problem.correlations
    taps, key, mark = as_matrix(report["taps"]), problem.error_key, adjoint_mark(matrix, cross)
    explained = (taps.H @ matrix @ taps)[0, 0]
    name = f"A{mark}A w = A{mark}d" if problem.window else "R w = r_dx: the error is orthogonal to each x[n−k]"
    yield Identity(name, lambda: (matrix @ taps).equals(cross))
    yield Identity("the error is orthogonal to the output", lambda: (taps.H @ cross)[0, 0].equals(explained))
    if power is not None:
        name = "‖d‖² = ‖Aw‖² + rss" if problem.window else "E[|d|²] = E[|d\u0302|²] + mse"
        yield Identity(f"{name} (Pythagoras)", lambda: power.equals(explained + report[key]))
    yield Identity(
        "no filter with the same output has a smaller norm",
        lambda: NormalSystem(matrix).solve(matrix @ taps).equals(taps),
    )
    signals, times = problem.signals, problem.times
    if not signals or len(times) > limits.LISTED_ROWS:
        return
    # From the samples themselves, so that the sums are tested too.
    errors = signals.desired(times) - signals.filtered(taps, times)
    yield Identity(
        "on the samples, Σ e[n] x*[n−k] = 0 for each tap",
        lambda: lagged_sums([errors], signals.inputs(times))[0].is_zero(),
    )
    if problem.window:
        yield Identity("residual = d − Aw", lambda: errors.equals(as_matrix(report["residual"])))
        yield Identity("rss = Σ |e[n]|²", lambda: errors.squared_norm().equals(report["rss"]))
    else:
        yield Identity("mse = Σ |e[n]|² / N", lambda: errors.squared_norm().equals(report["mse"] * signals.count))


def filter_slips(
    report: Report, problem: FilterProblem, best: Filter, reporter: Callable[[FilterProblem], Report]
) -> Iterator[Slip]:
    matrix, cross, power = correlations = problem.correlations
    key = problem.error_key

    def solved(variant: Callable[[], Correlations]) -> Report:
        return reporter(problem._replace(correlations=variant()))

    def changed(hint: str, **changes: Matrix | Scalar) -> Slip:
        return Slip(hint, partial(solved, lambda: correlations._replace(**changes)))  # type: ignore[arg-type]

    def taps(hint: str, compute: Callable[[], Matrix]) -> Slip:
        return Slip(hint, lambda: {"taps": compute().entries()})

    yield from (Slip(hint, partial(solved, variant)) for hint, variant in problem.slips())
    if problem.is_complex:
        yield taps(
            "These are the conjugates of the taps, as for an output wᴴx; here it is Σ w[k] x[n−k].", best.taps.conjugate
        )
        yield changed(
            "The lag has the wrong sign in the matrix, which transposes it: R[m, k] is r_x[m−k].", matrix=matrix.T
        )
        yield changed("The cross-correlation was conjugated: it is d[n] times x*[n−k].", cross=cross.conjugate())
        yield from _unconjugated(problem, best)
    yield taps(
        "The taps are in reverse order: the first multiplies x[n], the newest sample.",
        lambda: best.taps.take(range(matrix.height)[::-1]),
    )
    yield changed(
        "The entries off the diagonal were ignored, as if x were white.",
        matrix=Matrix.diagonal(matrix.diagonal_entries()),
    )
    yield taps("This is the right-hand side of the equations: they were not solved.", lambda: cross)
    yield taps("The matrix was multiplied in, not inverted.", lambda: matrix @ cross)
    yield Slip(
        "This is the power of the output; the error is what is left of that of d.", lambda: {key: best.output_power}
    )
    if power is not None:
        yield Slip(
            "The part that the filter explains was added, not subtracted.", lambda: {key: power + best.output_power}
        )
        yield changed("The power of x was used in place of that of d.", power=matrix[0, 0])
    if problem.window:
        for count in {len(problem.times), problem.signals.count if problem.signals else 1}:
            mean: dict[str, Value] = {"rss": best.error / count}
            yield Slip("This is the mean of the squares; the rss is their sum.", mean.copy)
        yield Slip("This is the output; the residual is d less the output.", lambda: {"residual": report["fitted"]})


def _unconjugated(problem: FilterProblem, best: Filter) -> Iterator[Slip]:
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


def filter_figure(problem: FilterProblem, best: Filter) -> list[Panel]:
    if best.taps.symbols:
        raise NoAnswer("The taps depend on symbols.", "Give each a value with --set.")
    taps = [complex(float(tap.real), float(tap.imag)) for tap in best.taps.entries()]
    stems = [Series("real part" if problem.is_complex else "w[k]", "stems", [(k, w.real) for k, w in enumerate(taps)])]
    if problem.is_complex:
        stems.append(Series("imaginary part", "points", [(k, w.imag) for k, w in enumerate(taps)]))
    # The response of a real filter is even, so half of it says all.
    shares = [place / _FREQUENCIES for place in range(-_FREQUENCIES * problem.is_complex, _FREQUENCIES + 1)]
    gains = [abs(sum(w * cmath.exp(-1j * math.pi * share * k) for k, w in enumerate(taps))) for share in shares]
    response = Series("|W|", "line", list(zip(shares, gains, strict=True)))
    panels = [Panel("Taps", ["k", "w[k]"], stems), Panel("Frequency response", ["ω/π", "gain"], [response])]
    if signals := problem.signals:
        times = problem.times[:_DRAWN_SAMPLES]
        desired, output = (
            [(time, float(value.real)) for time, value in zip(times, column.entries(), strict=True)]
            for column in (signals.desired(times), signals.filtered(best.taps, times))
        )
        series = [Series("desired", "points", desired), Series("output", "line", output)]
        panels.insert(0, Panel("Signals" + ", real parts" * problem.is_complex, ["n", "d[n]"], series))
    return panels
