"""The report of a non-causal Wiener filter for spectra that are not rational."""

import math
from collections.abc import Iterator
from functools import partial

from flint import fmpq

from lmscli.algebra.evaluate import evaluate
from lmscli.algebra.matrix import Matrix
from lmscli.algebra.scalar import NONNEGATIVE, Scalar, scalar, symbol
from lmscli.algebra.scope import current
from lmscli.commands.shared.filters.notation import judge_at_points
from lmscli.commands.wiener.iir.figure import DRAWN_TAPS, Gain, response_panels
from lmscli.commands.wiener.iir.in_frequency import FrequencySolution
from lmscli.commands.wiener.iir.report import add_taps, named_key
from lmscli.commands.wiener.iir.solve import lags_about
from lmscli.commands.wiener.model import SignalModel, mistaken_models
from lmscli.commands.wiener.processes.frequency import OVER_FREQUENCY
from lmscli.errors import LmsError
from lmscli.report.coordinates import refuse_symbols, value_at
from lmscli.report.entries import Identity, Report, Section, Slip, Statement
from lmscli.report.figures import Panel
from lmscli.solver.steps import Step, step
from lmscli.syntax.tree import Node, Operation

_JUDGED_LAGS = 12
# A prime number of steps keeps these off the edges of bands, where the gain may have either value.
_JUDGED_FREQUENCIES = [scalar(fmpq(place, 211)) for place in range(-105, 106, 2)]


def frequency_report(solution: FrequencySolution) -> Report:
    """Describe the filter by its frequency response and impulse response, with its error."""
    model, report = solution.model, Report("Non-causal IIR Wiener filter")
    report.variables = ["f", "k"]
    at_frequencies = partial(judge_at_points, "f", _JUDGED_FREQUENCIES)
    at_lags = partial(
        judge_at_points, "k", [scalar(lag - model.ahead) for lag in range(-_JUDGED_LAGS, _JUDGED_LAGS + 1)]
    )
    report.add("transfer", "H(f)", lambda: solution.transfer, main=True, notation=at_frequencies)
    report.add("impulse_response", "h[k]", lambda: solution.impulse_response, notation=at_lags)
    add_taps(report, solution.tap, lags_about(-model.ahead))
    report.add("mse", "mean squared error", lambda: solution.error)
    report.add("power", "E[|d|²]", lambda: model.signal(0))
    report.headline = lambda: [Statement("H(f)", solution.transfer)]
    report.sections = [Section("Impulse response", ["impulse_response", "taps"]), Section("Error", ["mse", "power"])]
    report.named = partial(named_key, report)
    report.steps = partial(_steps, report, solution)
    report.identities = partial(_identities, report, solution)
    report.slips = partial(_slips, solution)
    report.figure = partial(_figure, solution)
    return report


def _steps(report: Report, solution: FrequencySolution) -> Iterator[Step]:
    model = solution.model
    passed = "|C(f)|²·P_s(f)" if model.channel else "P_s(f)"
    cross = "P_s(f)" + ("·C*(f)" if model.channel else "") + (f"·exp({2 * model.ahead}πif)" if model.ahead else "")
    yield step(
        "The signal and the noise are uncorrelated, so their spectra add.",
        ("P_s(f) = ", solution.signal),
        ("P_v(f) = ", solution.noise),
        (f"P_x(f) = {passed} + P_v(f)",),
    )
    text = "The error must be orthogonal to x[n−k] for every k, so h ∗ r_x = r_dx. Transform this, and divide."
    yield step(text, (f"H(f) = {cross}/P_x(f) = ", solution.transfer))
    yield step(
        "Integrate the spectrum of the error.",
        ("mse = ", OVER_FREQUENCY, "P_s(f)·P_v(f)/P_x(f) df = ", report["mse"]),
    )


def _identities(report: Report, solution: FrequencySolution) -> Iterator[Identity]:
    model, gain = solution.model, solution.gain.formula
    passed = Operation("+", (solution.input, Operation("neg", (solution.noise,))))

    def is_orthogonal() -> bool:
        # |H|·P_x = |P_dx|, where |P_dx|² = P_s·|C|²·P_s.
        def holds(point: Scalar) -> bool:
            signal, heard, through = (
                evaluate(each, {"f": point}) for each in (solution.signal, solution.input, passed)
            )
            transfer = report["transfer"].substituted({"f": point})
            return bool((transfer.squared_size() * heard * heard).equals(signal * through))

        points = [symbol("f")] if report["transfer"].symbols - {"f"} else _JUDGED_FREQUENCIES[::15]
        return all(map(holds, points))

    yield Identity("|H|·P_x = |P_dx|: the error is orthogonal to every x[n−k]", is_orthogonal)
    yield Identity(
        "E[|d|²] = E[|d\u0302|²] + mse (Pythagoras)",
        lambda: model.signal(0).equals(solution.mean_of(gain, passed) + report["mse"]),
    )
    if not (model.channel or model.ahead or report["mse"].symbols) and model.noise:
        signal, noise = model.signal(0), model.noise(0)
        yield Identity(
            "the best filter of one tap does no better",
            lambda: (signal * noise - report["mse"] * (signal + noise)).assume(NONNEGATIVE),
        )


def _slips(solution: FrequencySolution) -> Iterator[Slip]:
    def solved(model: SignalModel) -> Report:
        return frequency_report(FrequencySolution(model))

    hint = "This is the power of the output; the error is what is left of that of d."
    yield Slip(hint, lambda: {"mse": solution.model.signal(0) - solution.error})
    yield from (Slip(hint, partial(solved, mistaken)) for hint, mistaken in mistaken_models(solution.model))


def _figure(solution: FrequencySolution) -> list[Panel]:
    refuse_symbols(Matrix.column([solution.model.signal(0), solution.error]))

    def size_of(formula: Node) -> Gain:
        def size(frequency: float) -> float:
            try:
                with current().within_error_bounds():
                    return float(value_at(formula, {"f": scalar(fmpq(*frequency.as_integer_ratio()))}))
            except LmsError:
                return math.nan

        return size

    spectra = {"input": size_of(solution.input), "signal": size_of(solution.signal), "noise": size_of(solution.noise)}

    def gain(frequency: float) -> float:
        heard, signal, noise = (size(frequency) for size in spectra.values())
        return math.sqrt(max(signal * (heard - noise), 0)) / heard if heard else 0

    first = -solution.model.ahead - DRAWN_TAPS // 2
    return response_panels(solution.tap, first, gain, spectra, solution.gain.is_even)
