"""The sequence of a stable system in closed form: damped exponentials and sinusoids, and a few impulses."""

from typing import NamedTuple

from lmscli.algebra.functions import apply
from lmscli.algebra.scalar import ONE, ZERO, Scalar
from lmscli.errors import NotFound
from lmscli.solver.laurent import Laurent, tidied, tidy_solution
from lmscli.solver.spectrum import root
from lmscli.solver.transfer import StableSystem

_MOST_TERMS = 24


class Mode(NamedTuple):
    """The sequence amplitude·k^degree·base^k, times cos(angle·k) or sin(angle·k) if `wave` names one of them."""

    amplitude: Scalar
    degree: int
    base: Scalar
    wave: str = ""
    angle: Scalar = ONE


class ClosedForm(NamedTuple):
    """A sequence for k ≥ 0: the sum of the `modes`, with `impulses[k]` added at a few lags."""

    modes: list[Mode]
    impulses: dict[int, Scalar]

    def at(self, lag: int) -> Scalar:
        """Return the value of the formula at a lag."""
        total = self.impulses.get(lag, ZERO)
        for amplitude, degree, base, wave, angle in self.modes:
            total += amplitude * lag**degree * base**lag * (apply(wave, [(angle * lag).numeric()]) if wave else ONE)
        return total


def poles_of(polynomial: Laurent) -> list[tuple[Scalar, int]]:
    """Return each root of a denominator with its multiplicity. Raises NotFound if symbols hide the roots."""
    return [(pole, power) for factor, power in polynomial.factors() for pole in factor.simple_roots()]


def closed_form(system: StableSystem, first: int = 0) -> ClosedForm:
    """Return the system's sequence from lag `first` on, by partial fractions. Raises NotFound if it has many terms.

    In a real sequence, each conjugate pair of poles becomes a cosine and a sine.
    """
    order = system.causal.degree
    start = max(system.numerator.last - order + 1, first)
    if order + start - max(system.numerator.first if not order else first, first) > _MOST_TERMS:
        raise NotFound(f"Its formula has over {_MOST_TERMS} terms.")
    basis = [(pole, degree) for pole, power in poles_of(system.causal) for degree in range(power)]

    def row(lag: int) -> list[Scalar]:
        return [pole**lag * lag**degree for pole, degree in basis]

    lags = range(start, start + order)
    amplitudes = tidy_solution(list(map(row, lags)), list(map(system, lags)))
    is_real = all(part.is_real for part in (system.numerator, system.causal, system.anticausal))
    impulses = {}
    for lag in range(first, start):
        rest = tidied(system(lag) - sum(a * b for a, b in zip(row(lag), amplitudes, strict=True)))
        if not rest.is_zero():
            impulses[lag] = rest.real if is_real else rest
    modes = [Mode(amplitude, degree, pole) for amplitude, (pole, degree) in zip(amplitudes, basis, strict=True)]
    if is_real:
        modes = [part for mode in modes for part in _in_real_terms(mode)]
    return ClosedForm([mode for mode in modes if not mode.amplitude.is_zero()], impulses)


def _in_real_terms(mode: Mode) -> list[Mode]:
    """Return the real modes that a mode makes together with its conjugate, which then gives none."""
    amplitude, degree, pole, *_ = mode
    if pole.is_real():
        return [Mode(amplitude.real, degree, pole.real)]
    if (side := pole.imag.sign()) is None:
        raise NotFound("Its form depends on the values of the symbols.", "Give them values with --set.")
    if side < 0:
        return []
    radius = root(pole.squared_size())
    angle = apply("acos", [pole.real / radius])
    return [
        Mode(2 * amplitude.real, degree, radius, "cos", angle),
        Mode(-2 * amplitude.imag, degree, radius, "sin", angle),
    ]
