"""The report of `wiener`."""

from typing import TYPE_CHECKING

from lmscli.algebra.matrix import Matrix
from lmscli.algebra.scalar import Scalar
from lmscli.commands.shared.estimators.optional import SURFACE_KEYS, omit
from lmscli.commands.shared.filters.notation import judge_autocorrelation, judge_sequence
from lmscli.commands.shared.filters.report import filter_report
from lmscli.commands.shared.filters.solution import FilterSolution
from lmscli.errors import NotDetermined, counted
from lmscli.report.entries import Lookup, Report, Section, as_matrix
from lmscli.report.layout import MOST_ROWS
from lmscli.solver.filters import Filter

if TYPE_CHECKING:
    from lmscli.commands.wiener.iir.solve import AnyIirSolution


def report(solution: "FilterSolution | AnyIirSolution") -> Report:
    """Describe a Wiener filter, its error and the correlations or spectra that it was found from."""
    if isinstance(solution, FilterSolution):
        return _fir_report(solution)
    from lmscli.commands.wiener.iir.report import iir_report
    from lmscli.commands.wiener.iir.solve import IirSolution

    if isinstance(solution, IirSolution):
        return iir_report(solution)
    from lmscli.commands.wiener.iir.frequency_report import frequency_report

    return frequency_report(solution)


def _fir_report(solution: FilterSolution) -> Report:
    best = solution.best
    described = filter_report(solution, f"Wiener filter, {counted(best.taps.height, 'tap')}", _fir_report)
    _add_correlations(described, best)
    if solution.problem.has_orders:
        from lmscli.commands.wiener.orders import add_orders

        add_orders(described, solution)
    else:
        omit(described, ("orders", "reflection"), "--orders")
    if solution.problem.has_surface:
        from lmscli.commands.shared.estimators.surface import add_surface

        add_surface(described, solution.surface, lambda: best.taps, 0, "Give --power, which may be a symbol.")
    else:
        omit(described, SURFACE_KEYS, "--eigen")
    return described


def _add_correlations(report: Report, best: Filter) -> None:
    matrix, cross, known_power = best.correlations

    def power() -> Scalar:
        if known_power is None:
            raise NotDetermined("It needs E[|d|²].", "Give --power.")
        return known_power

    def error_from(get: Lookup) -> Scalar:
        return get("power") - (as_matrix(get("rdx")).H @ as_matrix(get("taps")))[0, 0]

    lags = [str(lag) for lag in range(matrix.height)]
    report.add("mse", "mean squared error", lambda: power() and best.error, derive=error_from)
    report.add("power", "E[|d|²]", power)
    report.add("rx", "r_x[k]", matrix.take(columns=[0]).entries, names=lags, notation=judge_autocorrelation)
    is_small = matrix.height <= MOST_ROWS
    report.add("R", "R", lambda: matrix, wanted=is_small, derive=lambda get: Matrix.toeplitz(get("rx")))
    report.add("rdx", "r_dx[k]", cross.entries, names=lags, notation=judge_sequence)
    report.chain = ["power", "rx", "R", "rdx", "taps", "mse"]
    report.sections.append(Section("Error", ["mse", "power"]))
    if is_small:
        report.sections.append(Section("Correlations", ["rx", "rdx"], "k"))
