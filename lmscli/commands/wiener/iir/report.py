"""The report of an IIR Wiener filter with a rational transfer function."""

import re
from collections.abc import Callable

from lmscli.algebra.scalar import Scalar, symbol
from lmscli.algebra.scope import current
from lmscli.commands.shared.filters.expressions import RationalFunction
from lmscli.commands.shared.filters.notation import judge_impulse_response, judge_rational_function
from lmscli.commands.shared.filters.problem import shifted
from lmscli.commands.shared.filters.report import WeightedSamples
from lmscli.commands.shared.subscripts import at
from lmscli.commands.wiener.iir import homework
from lmscli.commands.wiener.iir.figure import iir_figure
from lmscli.commands.wiener.iir.solve import IirSolution
from lmscli.errors import DoesNotExist
from lmscli.report.entries import Report, Section, Statement, absent
from lmscli.solver.iir import CausalFilter
from lmscli.solver.laurent import Laurent
from lmscli.solver.modes import poles_of
from lmscli.solver.transfer import Ratio

_HEADLINE_TERMS = 8


def iir_report(solution: IirSolution) -> Report:
    """Describe an IIR filter by its transfer function and impulse response, with its error and its spectra."""
    problem = solution.problem
    report = Report(f"{'Causal' if problem.is_causal else 'Non-causal'} IIR Wiener filter")
    report.variables = [problem.variable.name, "k"]
    as_function = {"notation": judge_rational_function}
    report.add("transfer", "H", lambda: solution.transfer, main=True, **as_function)
    report.add("impulse_response", "h[k]", lambda: solution.impulse_response, notation=judge_impulse_response)
    add_taps(report, solution.tap, solution.listed_lags)
    report.add("mse", "mean squared error", lambda: solution.error)
    report.add("power", "E[|d|²]", lambda: solution.power)
    report.add("poles", "pole", lambda: _poles(solution))
    for key, name, spectrum in (
        ("input_psd", "P_x", problem.spectra.input),
        ("cross_psd", "P_dx", problem.spectra.cross),
    ):
        report.add(key, name, lambda own=spectrum: RationalFunction.two_sided(own, problem.variable), **as_function)  # type: ignore[misc]
    _add_causal_keys(report, solution)
    report.headline = lambda: _headline(solution)
    heading = "Impulse response, from lag 0 on" if problem.is_causal else "Impulse response"
    report.sections = [Section(heading, ["impulse_response", "taps"]), Section("Error", ["mse", "power"])]
    report.named = lambda key: named_key(report, key)
    report.steps = lambda: homework.iir_steps(report, solution)
    report.identities = lambda: homework.iir_identities(report, solution)
    report.slips = lambda: homework.iir_slips(solution, iir_report)
    report.figure = lambda: iir_figure(solution)
    return report


def add_taps(report: Report, tap: Callable[[int], Scalar], lags: range) -> None:
    """Add the key `taps`, which holds the impulse response at a few lags."""
    report.add("taps", "", lambda: list(map(tap, lags)), names=[f"h[{lag}]" for lag in lags])


def named_key(report: Report, key: str) -> tuple[Report, str] | None:
    """Return the key that a book's name stands for in --check, such as H(z), Q(z), h[n] or h[0]."""
    if re.fullmatch(r"[HW](\(.*\))?", key):
        return report, "transfer"
    if key == "Q(z)" and "spectral_factor" in report:
        return report, "spectral_factor"
    if re.fullmatch(r"[hw]([\[(][a-z][\])])?", key):
        return report, "impulse_response"
    tap = re.fullmatch(r"[hw][\[(]?(-?\d+)[\])]?", key)
    return (report, f"taps.h[{tap[1]}]") if tap else None


def _poles(solution: IirSolution) -> list[Scalar]:
    return [pole for pole, count in poles_of(solution.best.transfer.bottom) for _ in range(count)]


def _add_causal_keys(report: Report, solution: IirSolution) -> None:
    best = solution.best
    if not isinstance(best, CausalFilter):
        missing = absent("It belongs to the causal filter.", "Use --iir causal.", DoesNotExist)
        for key in ("numerator", "denominator", "innovation_variance", "spectral_factor"):
            report.add(key, key, missing, wanted=False)
        return
    (variance, zeros, poles), top, bottom = best.factors, best.transfer.top, best.transfer.bottom
    report.add("numerator", "b", lambda: [top[delay] for delay in range(max(top.last, 0) + 1)])
    report.add("denominator", "a", lambda: bottom.values)
    report.add("innovation_variance", "σ₀²", lambda: variance)
    report.add("spectral_factor", "Q(z)", lambda: RationalFunction(zeros, poles), notation=judge_rational_function)


def _in_named_coefficients(transfer: Ratio) -> list[Statement]:
    """Return H(z) with a name for each coefficient that is a formula with a root, and then the value of each.

    The list is empty if there is no such coefficient, or if one of the names is a symbol of the problem.
    """
    named: dict[str, Scalar] = {}

    def short(letter: str, polynomial: Laurent) -> Laurent:
        values = dict(enumerate(polynomial.values, polynomial.first))
        long = {delay for delay, value in values.items() if value.symbols and "sqrt" in (value.text() or "")}
        named.update({f"{letter}{delay}": values[delay] for delay in sorted(long)})
        return Laurent(
            (symbol(f"{letter}{k}") if k in long else value for k, value in values.items()), polynomial.first
        )

    function = RationalFunction(short("b", transfer.top), short("a", transfer.bottom))
    if not named or named.keys() & current().symbols:
        return []
    return [
        Statement("H(z)", function),
        *(Statement(at(name[0], int(name[1:])), value) for name, value in named.items()),
    ]


def _headline(solution: IirSolution) -> list[Statement]:
    problem, transfer = solution.problem, solution.best.transfer
    letter = {"z": "z", "cycles": "f", "radians": "ω"}[problem.variable.kind]
    statements = (problem.is_causal and _in_named_coefficients(transfer)) or [
        Statement(f"H({letter})", solution.transfer)
    ]
    fed_back, fed_forward = list(transfer.bottom.terms())[1:], list(transfer.top.terms())
    if problem.is_causal and len(fed_back) + len(fed_forward) <= _HEADLINE_TERMS and not solution.transfer.symbols:
        weights = {shifted("y", -delay): -value for delay, value in fed_back}
        weights |= {shifted("x", -delay): value for delay, value in fed_forward}
        statements.append(Statement("y[n]", WeightedSamples(weights)))
    return statements
