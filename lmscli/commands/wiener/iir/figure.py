"""The plot of an IIR Wiener filter."""

import cmath
import math
from collections.abc import Callable, Mapping

from lmscli.algebra.matrix import Matrix
from lmscli.algebra.scalar import Scalar
from lmscli.algebra.scope import current
from lmscli.commands.wiener.iir.solve import IirSolution
from lmscli.report.coordinates import refuse_symbols, stem_panel
from lmscli.report.figures import Panel, Series
from lmscli.solver.laurent import Laurent
from lmscli.solver.transfer import Ratio

Gain = Callable[[float], float]  # of the frequency in cycles

DRAWN_TAPS = 24
_FREQUENCIES = 256


def iir_figure(solution: IirSolution) -> list[Panel]:
    """Draw the impulse response, the gain and the spectra. Raises NotDetermined if there are symbols."""
    problem, model = solution.problem, solution.problem.model
    spectra = {"input": problem.spectra.input}
    if model and model.noise:
        spectra |= {"signal": model.signal.spectrum(), "noise": model.noise.spectrum()}
    first = 0 if problem.is_causal else solution.centre - DRAWN_TAPS // 2
    gains = {name: _size_of(spectrum) for name, spectrum in spectra.items()}
    return response_panels(solution.tap, first, _size_of(solution.best.transfer), gains, problem.spectra.is_real)


def response_panels(
    tap: Callable[[int], Scalar], first: int, gain: Gain, spectra: Mapping[str, Gain], is_real: bool
) -> list[Panel]:
    """Return the panels for the taps from lag `first` on, for the filter's gain, and for the named spectra."""
    # The response of a real filter is even, so half of it says all.
    shares = [place / _FREQUENCIES for place in range(0 if is_real else -_FREQUENCIES, _FREQUENCIES + 1)]

    def curve(label: str, size: Gain) -> Series:
        return Series(label, "line", [(share, size(share / 2)) for share in shares])

    taps = [tap(lag) for lag in range(first, first + DRAWN_TAPS + 1)]
    with current().within_error_bounds():
        stems = stem_panel("Impulse response", ("k", "h[k]"), {"h[k]": taps}, first)
    return [
        stems,
        Panel("Frequency response", ["ω/π", "gain"], [curve("|H|", gain)]),
        Panel("Spectra", ["ω/π", "power"], [curve(name, size) for name, size in spectra.items()]),
    ]


def _size_of(function: Ratio) -> Gain:
    top, bottom = _on_circle(function.top), _on_circle(function.bottom)
    return lambda frequency: top(frequency) / below if (below := bottom(frequency)) else math.nan


def _on_circle(polynomial: Laurent) -> Gain:
    refuse_symbols(Matrix.column(polynomial.values))
    terms = [(delay, complex(value.ball().mid())) for delay, value in polynomial.terms()]
    return lambda frequency: abs(sum(value * cmath.exp(-2j * math.pi * frequency * delay) for delay, value in terms))
