"""Processes with rational spectra: white noise, white noise through a filter, and a spectrum typed in z or f."""

from collections.abc import Iterator

from lmscli.algebra.matrix import Matrix
from lmscli.algebra.scalar import Scalar
from lmscli.commands.shared.filters.expressions import RationalFunction
from lmscli.commands.shared.filters.rational import Variable, Z
from lmscli.commands.wiener.processes.process import Process
from lmscli.errors import DoesNotExist, InputError, LimitError
from lmscli.inputs.given import Given
from lmscli.solver.steps import Factor, Step, step
from lmscli.solver.transfer import Ratio, StableSystem, assume_nonnegative

FURTHEST_LAG = 3000
_SHOWN_LAGS = 8


class RationalProcess(Process):
    """A process whose spectrum is a rational function that is nowhere negative."""

    is_valid = True

    def __init__(self, spectrum: Ratio, origin: str, variable: Variable = Z) -> None:
        self._spectrum, self.origin, self.variable = spectrum, origin, variable

    def _system(self) -> StableSystem:
        return self._spectrum.stable

    def __call__(self, lag: int) -> Scalar:
        if lag > FURTHEST_LAG:
            raise LimitError(f"The lags of {self.origin} are found up to the limit of {FURTHEST_LAG:,}.")
        value = self._system()(lag)
        return value.real if not lag or self._spectrum.is_real else value

    def spectrum(self) -> Ratio:
        """Return the spectrum."""
        return self._spectrum

    def working(self, name: str, count: int) -> Iterator[Step]:
        """Yield the step from the spectrum to the first lags."""
        written = RationalFunction.two_sided(self._spectrum)
        lags = Matrix.of([list(map(self, range(min(count, _SHOWN_LAGS))))])
        text = f"The autocorrelation of {name} is the inverse z-transform of its spectrum. For k = 0, 1, …:"
        yield step(text, (f"P_{name}(z) = ", written), (f"r_{name}[k] = ", lags))


class FilteredNoise(RationalProcess):
    """White noise of this `variance` through a stable causal filter, which by default is 1."""

    def __init__(self, variance: Scalar, origin: str, shaping: Ratio | None = None) -> None:
        self.variance, self.shaping = variance, shaping or Ratio.constant(1)
        self.is_white = not (self.shaping.top.degree or self.shaping.bottom.degree)
        top, bottom = self.shaping.top, self.shaping.bottom
        # The poles are already parted by the unit circle, so the lags need no roots and stay exact.
        self._parted = StableSystem(top * top.adjoint() * variance, bottom, bottom)
        super().__init__(Ratio(self._parted.numerator, bottom * bottom.adjoint()), origin)

    def _system(self) -> StableSystem:
        return self._parted

    def working(self, name: str, count: int) -> Iterator[Step]:
        """Yield the steps from the filter to the spectrum and the first lags. White noise needs none."""
        if not self.is_white:
            yield self.spectrum_step(name)
            yield from super().working(name, count)

    def spectrum_step(self, name: str) -> Step:
        """Return the step that says how the filter gives the spectrum."""
        mirrored = "G(1/z)" if self.shaping.is_real else "G*(1/z*)"
        return step(
            f"{name} is white noise through a filter G(z).",
            ("G(z) = ", RationalFunction.of(self.shaping)),
            (f"P_{name}(z) = ", Factor(self.variance), f"·G(z)·{mirrored}"),
        )


def checked_spectrum(spectrum: Ratio, given: Given) -> Ratio:
    """Return the function if some process has it for its spectrum, and otherwise raise InputError."""
    if not spectrum.equals(spectrum.adjoint()):
        hint = "Each factor in z^-1 needs its mirror image in z, as in (1 - 0.8*z^-1)*(1 - 0.8*z)."
        raise given.error(f"{given.origin} is not real on the unit circle, so it is no spectrum.", hint)
    try:
        spectrum.stable  # noqa: B018
    except DoesNotExist:
        message = f"{given.origin} has a pole on the unit circle, so its power is infinite."
        raise given.error(message, "No stationary signal has this spectrum.") from None
    if not assume_nonnegative(spectrum):
        raise negative_spectrum(given)
    return spectrum


def negative_spectrum(given: Given) -> InputError:
    """Return the refusal of a spectrum that goes negative."""
    return given.error(f"{given.origin} is negative at some frequency.", "A spectrum is power, so it is 0 or more.")
