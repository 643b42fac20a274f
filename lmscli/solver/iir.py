"""The Wiener filters with infinitely many taps, causal and non-causal, for rational spectra."""

from typing import NamedTuple

from lmscli.algebra.scalar import Scalar
from lmscli.errors import DoesNotExist
from lmscli.solver.laurent import UNIT, tidied
from lmscli.solver.transfer import Ratio, SpectralFactors, StableSystem, located_roots, spectral_factors


class Spectra(NamedTuple):
    """The z-transforms of r_x[k] and of r_dx[k] = E[d[n]·x*[n−k]], and E[|d|²] if it is known."""

    input: Ratio
    cross: Ratio
    power: Scalar | None

    @property
    def is_real(self) -> bool:
        """Whether the correlations, and so the taps, are real."""
        return self.input.is_real and self.cross.is_real


class CausalFilter:
    """H(z) = [P_dx(z)/Q*(1/z*)]₊/(σ₀²·Q(z)), where P_x = σ₀²·Q(z)·Q*(1/z*).

    `whitened` is the function in the brackets, and `kept` its causal part. Only the lags k ≥ 0 of the
    cross-correlation matter. Raises NotFound if the input cannot be whitened.
    """

    def __init__(self, spectra: Spectra) -> None:
        self.factors: SpectralFactors = spectral_factors(spectra.input)
        variance, zeros, _ = self.factors
        cross = spectra.cross.stable
        # Poles that the two spectra share are cancelled here, where they are still exact.
        unshared = Ratio(spectra.input.bottom, spectra.cross.bottom)
        own, other = located_roots(unshared.top), located_roots(unshared.bottom)
        self.whitened = StableSystem(cross.numerator * own.outside.adjoint(), cross.causal, other.outside * zeros)
        self.kept = self.whitened.causal_part()
        self.transfer = Ratio(self.kept.numerator * own.inside * (1 / variance), zeros * other.inside)
        self.system = StableSystem(self.transfer.top, self.transfer.bottom)

    def output_power(self) -> Scalar:
        """Return the power of the estimate, which is the part of the desired signal that the filter explains."""
        return tidied((self.kept * self.kept.adjoint())(0).real / self.factors.variance)


class NoncausalFilter:
    """H(z) = P_dx(z)/P_x(z). Its `system` raises DoesNotExist if that has a pole on the unit circle."""

    def __init__(self, spectra: Spectra) -> None:
        self._cross = spectra.cross
        self.transfer = spectra.cross / spectra.input if spectra.input.top else Ratio(UNIT * 0)

    @property
    def system(self) -> StableSystem:
        """The filter with its poles parted into the causal and the anticausal ones."""
        try:
            return self.transfer.stable
        except DoesNotExist:
            message = "No stable filter is best: the input has no power at a frequency where the desired signal has."
            raise DoesNotExist(message, "Allow for some noise, or ask for an FIR filter with --taps.") from None

    def output_power(self) -> Scalar:
        """Return the power of the estimate, which is the part of the desired signal that the filter explains."""
        return tidied((self.system * self._cross.stable.adjoint())(0).real)
