"""The working, the defining identities and the usual mistakes of an IIR Wiener filter."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial

from lmscli.algebra.matrix import Matrix
from lmscli.algebra.scalar import NONNEGATIVE, Scalar
from lmscli.commands.shared.filters.expressions import ImpulseResponse, RationalFunction
from lmscli.commands.wiener.iir.solve import IirSolution
from lmscli.commands.wiener.processes.rational import FilteredNoise
from lmscli.errors import NoAnswer
from lmscli.report.entries import Identity, Report, Slip, Value, as_matrix
from lmscli.solver.filters import Correlations, Filter
from lmscli.solver.iir import CausalFilter, NoncausalFilter, Spectra
from lmscli.solver.steps import Line, Step, step
from lmscli.solver.transfer import Ratio, StableSystem, assume_stable

_RIVAL_TAPS = 3


def iir_steps(report: Report, solution: IirSolution) -> Iterator[Step]:
    """Yield the steps from the spectra, through their factors for a causal filter, to the response and the error."""
    problem, best = solution.problem, solution.best
    star = "" if problem.spectra.is_real else "*"
    yield from _spectra_steps(report, solution, star)
    if isinstance(best, CausalFilter):
        yield from _causal_steps(report, best, star)
    else:
        at = _argument(solution)
        text = "The error must be orthogonal to x[n−k] for every k, so h ∗ r_x = r_dx. Transform this, and divide."
        yield step(text, (f"H{at} = P_dx{at}/P_x{at} = ", solution.transfer))
    with suppress(NoAnswer):
        lines: list[Line] = [("poles = ", Matrix.of([poles]))] if (poles := report["poles"]) else []
        side = "for k ≥ 0" if problem.is_causal else "with the poles outside the unit circle giving the earlier lags"
        yield step(
            f"Invert the transform by partial fractions, {side}.", *lines, ("h[k] = ", report["impulse_response"])
        )
    with suppress(NoAnswer):
        yield step(
            "The error is the power that the filter does not explain.",
            (
                f"mse = E[|d|²] − ∑ h[k] r_dx{star}[k] = ",
                solution.power,
                " − ",
                solution.output_power,
                " = ",
                report["mse"],
            ),
        )


def _argument(solution: IirSolution) -> str:
    return {"z": "(z)", "cycles": "(f)", "radians": "(ω)"}[solution.problem.variable.kind]


def _spectra_steps(report: Report, solution: IirSolution, star: str) -> Iterator[Step]:
    model, variable, at = solution.problem.model, solution.problem.variable, _argument(solution)
    heard, cross = (f"P_x{at} = ", report["input_psd"]), (f"P_dx{at} = ", report["cross_psd"])
    if model is None:
        used = " Only the lags k ≥ 0 of r_dx matter to a causal filter." if solution.problem.is_causal else ""
        yield step(f"Take the z-transforms of the correlations.{used}", heard, cross)
        return
    processes = {name: each for name, each in ((model.name, model.signal), ("v", model.noise)) if each}
    for name, process in processes.items():
        if isinstance(process, FilteredNoise) and not process.is_white:
            yield process.spectrum_step(name)
    lines: list[Line] = [
        (f"P_{name}{at} = ", RationalFunction.two_sided(process.spectrum(), variable))
        for name, process in processes.items()
    ]
    if model.channel:
        lines.append(("C(z) = ", RationalFunction.of(model.channel)))
    yield step("Write down the spectra, which are the transforms of the autocorrelations.", *lines)
    mirrored = f"C{star}(1/z{star})·" if model.channel else ""
    if model.noise or model.channel:
        formula = f"{'C(z)·' if model.channel else ''}{mirrored}P_s{at}{f' + P_v{at}' if model.noise else ''}"
        text = "The signal and the noise are uncorrelated, so their spectra add."
        yield step(text if model.noise else "The channel shapes the signal.", (f"P_x{at} = {formula} = ", heard[1]))
    advance = {0: "", 1: "z·"}.get(model.ahead, f"z^({model.ahead})·")
    formula = f"{advance}{mirrored}P_{model.name}{at}"
    yield step(f"The desired signal is {model.target}.", (f"P_dx{at} = {formula} = ", cross[1]))


def _causal_steps(report: Report, best: CausalFilter, star: str) -> Iterator[Step]:
    mirrored = f"Q{star}(1/z{star})"
    yield step(
        "Factor the spectrum of the input. Q takes the zeros and poles inside the unit circle, so 1/Q whitens x.",
        (f"P_x(z) = σ₀²·Q(z)·{mirrored}",),
        ("σ₀² = ", report["innovation_variance"], ",   Q(z) = ", report["spectral_factor"]),
    )
    yield step(
        "Divide the cross-spectrum by the other factor, and keep the causal part: the terms with k ≥ 0.",
        (f"F(z) = P_dx(z)/{mirrored} = ", RationalFunction.of(best.whitened)),
        ("[F(z)]₊ = ", RationalFunction.of(Ratio(best.kept.numerator, best.kept.causal))),
    )
    yield step("Put the whitening filter in front.", ("H(z) = [F(z)]₊/(σ₀²·Q(z)) = ", report["transfer"]))


def iir_identities(report: Report, solution: IirSolution) -> Iterator[Identity]:
    """Yield the identities that the reported filter must satisfy. They use its transfer function and no factors."""
    (heard, cross, power), is_causal = solution.problem.spectra, solution.problem.is_causal
    transfer = Ratio(*report["transfer"].fraction)

    def system() -> StableSystem:
        return StableSystem(transfer.top, transfer.bottom) if is_causal else transfer.stable

    def is_orthogonal() -> bool:
        passed = system() * heard.stable
        # Both sides obey a recurrence of this order from the last lag of their numerators on.
        count = max(passed.numerator.last, cross.stable.numerator.last, 0) + passed.causal.degree + cross.bottom.degree
        return all(passed(lag).equals(cross.stable(lag)) for lag in range(count + 1))

    if is_causal:
        yield Identity("h ∗ r_x = r_dx for k ≥ 0: the error is orthogonal to each x[n−k]", is_orthogonal)
        yield Identity(
            "the filter is causal and stable", lambda: transfer.top.first >= 0 and assume_stable(transfer.bottom)
        )
        yield Identity("σ₀²·Q(z)·Q*(1/z*) = P_x(z)", partial(_is_factored, report, heard))
    else:
        yield Identity(
            "H·P_x = P_dx: the error is orthogonal to every x[n−k]", lambda: (transfer * heard).equals(cross)
        )
    yield Identity("the impulse response is that of H(z)", lambda: _is_response(report["impulse_response"], system()))
    yield Identity(
        "the listed taps are those of H(z)",
        lambda: as_matrix(report["taps"]).equals(Matrix.column(list(map(system(), solution.listed_lags)))),
    )
    if power is not None:
        yield Identity(
            "E[|d|²] = E[|d\u0302|²] + mse (Pythagoras)",
            lambda: power.equals((system() * heard.stable * system().adjoint())(0) + report["mse"]),
        )
    if not report["transfer"].symbols:
        yield Identity(f"the best filter of {_RIVAL_TAPS} taps does no better", partial(_beats_short_filter, solution))


def _is_factored(report: Report, spectrum: Ratio) -> bool:
    zeros, poles = report["spectral_factor"].fraction
    product = zeros * zeros.adjoint() * spectrum.bottom * report["innovation_variance"]
    return bool(product.equals(spectrum.top * poles * poles.adjoint()))


def _is_response(response: ImpulseResponse, system: StableSystem) -> bool:
    lags = range(0 if response.is_causal else response.centre - response.reach, response.centre + response.reach + 1)
    return all(response.at(lag).equals(system(lag)) for lag in lags)


def _beats_short_filter(solution: IirSolution) -> bool:
    heard, cross, _ = solution.problem.spectra
    lags = range(_RIVAL_TAPS)
    auto, right = (Matrix.column([each.stable(lag).numeric() for lag in lags]) for each in (heard, cross))
    rival = Filter(Correlations(Matrix.toeplitz(auto.entries()), right, None))
    return (solution.output_power - rival.output_power).assume(NONNEGATIVE)


def iir_slips(solution: IirSolution, describe: Callable[[IirSolution], Report]) -> Iterator[Slip]:
    """Yield the usual mistakes. Each solves a mistaken problem for `describe` to report on, or gives a few values."""
    problem, best = solution.problem, solution.best

    def solved(spectra: Callable[[], Spectra]) -> Report:
        return describe(IirSolution(problem._replace(spectra=spectra())))

    def causal(hint: str, system: Callable[[], StableSystem]) -> Slip:
        def values() -> dict[str, Value]:
            found = system()
            response = ImpulseResponse(found, is_causal=True)
            return {"transfer": RationalFunction.of(found), "impulse_response": response}

        return Slip(hint, values)

    other = "non-causal filter, which uses later samples too" if problem.is_causal else "causal filter"
    yield Slip(
        f"This is for the {other}.", lambda: describe(IirSolution(problem._replace(is_causal=not problem.is_causal)))
    )
    if isinstance(best, CausalFilter):
        variance, kept, (top, bottom) = best.factors.variance, best.kept, solution.transfer.fraction
        yield causal("The factor 1/σ₀² was left out.", lambda: StableSystem(top * variance, bottom))
        hint = "This is the filter for the whitened input: it must still be divided by Q(z)."
        yield causal(hint, lambda: StableSystem(kept.numerator * (1 / variance), kept.causal))
        yield causal("This is the causal part [F(z)]₊: it must still be divided by σ₀²·Q(z).", lambda: kept)
        hint = "This is the non-causal filter cut off at k = 0. The input must be whitened before the cut."
        yield causal(hint, lambda: NoncausalFilter(problem.spectra).system.causal_part())
        yield Slip("This is σ₀, not its square.", lambda: {"innovation_variance": Scalar.sqrt(variance)})
    yield from (Slip(hint, partial(solved, spectra)) for hint, spectra in problem.slips())
    hint = "This is the power of the output; the error is what is left of that of d."
    yield Slip(hint, lambda: {"mse": solution.output_power})
