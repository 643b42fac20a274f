"""The working and the defining identities of an FIR filter."""

from collections.abc import Iterator

from lmscli import limits
from lmscli.algebra.elimination import inverse
from lmscli.commands.shared.filters.problem import FilterProblem
from lmscli.report.entries import Identity, Report, as_matrix
from lmscli.report.layout import MOST_ROWS
from lmscli.solver.filters import Filter
from lmscli.solver.normal import NormalSystem
from lmscli.solver.signals import lagged_sums
from lmscli.solver.steps import Step, adjoint_mark, step


def filter_steps(report: Report, problem: FilterProblem, best: Filter) -> Iterator[Step]:
    """Yield the steps from the problem's own working to the normal equations, the taps and the error."""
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
    """Yield the identities that the reported taps and error must satisfy, on the samples too if they are kept."""
    matrix, cross, power = problem.correlations
    taps, key, mark = as_matrix(report["taps"]), problem.error_key, adjoint_mark(matrix, cross)
    explained = (taps.H @ (matrix @ taps))[0, 0]
    name = f"A{mark}A w = A{mark}d" if problem.window else "R w = r_dx: the error is orthogonal to each x[n−k]"
    yield Identity(name, lambda: (matrix @ taps).equals(cross))
    yield Identity("the error is orthogonal to the output", lambda: (taps.H @ cross)[0, 0].equals(explained))
    if power is not None:
        name = "‖d‖² = ‖Aw‖² + rss" if problem.window else "E[|d|²] = E[|d\u0302|²] + mse"
        yield Identity(f"{name} (Pythagoras)", lambda: power.equals(explained + report[key]))
    if not report["unique"] or matrix.height <= MOST_ROWS:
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
