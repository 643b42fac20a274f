"""The plot of an FIR filter."""

import cmath
import math

from lmscli.commands.shared.filters.problem import FilterProblem
from lmscli.errors import NotDetermined
from lmscli.report.figures import Panel, Series
from lmscli.solver.filters import Filter
from lmscli.solver.signals import FIRST_SAMPLES

_FREQUENCIES = 256


def filter_figure(problem: FilterProblem, best: Filter) -> list[Panel]:
    """Draw the taps, the frequency response and the first samples. Raises NotDetermined if there are symbols."""
    if best.taps.symbols:
        raise NotDetermined("The taps depend on symbols.", "Give each a value with --set.")
    taps = [complex(float(tap.real), float(tap.imag)) for tap in best.taps.entries()]
    stems = [Series("real part" if problem.is_complex else "w[k]", "stems", [(k, w.real) for k, w in enumerate(taps)])]
    if problem.is_complex:
        stems.append(Series("imaginary part", "points", [(k, w.imag) for k, w in enumerate(taps)]))
    # The response of a real filter is even, so half of it says all.
    shares = [place / _FREQUENCIES for place in range(-_FREQUENCIES if problem.is_complex else 0, _FREQUENCIES + 1)]
    gains = [abs(sum(w * cmath.exp(-1j * math.pi * share * k) for k, w in enumerate(taps))) for share in shares]
    response = Series("|W|", "line", list(zip(shares, gains, strict=True)))
    panels = [Panel("Taps", ["k", "w[k]"], stems), Panel("Frequency response", ["ω/π", "gain"], [response])]
    if signals := problem.signals:
        times = problem.times[:FIRST_SAMPLES]
        desired, output = (
            [(time, float(value.real)) for time, value in zip(times, column.entries(), strict=True)]
            for column in (signals.desired(times), signals.filtered(best.taps, times))
        )
        series = [Series("desired", "points", desired), Series("output", "line", output)]
        panels.insert(0, Panel("Signals, real parts" if problem.is_complex else "Signals", ["n", "d[n]"], series))
    return panels
