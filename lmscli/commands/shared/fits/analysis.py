"""What is asked of a fit once it is made: derived quantities, inverse predictions, diagnostics and robust errors.

A command reads a `Request`, describes its fit as a `FittedModel`, and hands the `Analysis` of both to `add_analysis`.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from flint import arb

from lmscli.algebra.scalar import ZERO, Scalar, scalar
from lmscli.commands.shared.fits.fitted import FittedModel
from lmscli.commands.shared.fits.options import AnalysisOptions
from lmscli.errors import DoesNotExist, NotDetermined, NotFound
from lmscli.inputs.given import Given
from lmscli.inputs.terms import Columns
from lmscli.inputs.values import read_nonnegative
from lmscli.solver.inference import Inference

if TYPE_CHECKING:
    from lmscli.commands.shared.fits.calibration import Calibration
    from lmscli.commands.shared.fits.derived import Definition, Derived
    from lmscli.commands.shared.fits.diagnostics import Diagnostics


class Request(NamedTuple):
    """The options of `AnalysisOptions`, read. The values of `invert` are read later, against the fitted curve."""

    definitions: "Sequence[Definition]" = ()
    invert: Given | None = None
    reading_sigma: Scalar | None = None
    diagnostics: bool = False
    robust_errors: bool = False
    stats: bool = False
    has_level: bool = False

    @property
    def is_statistical(self) -> bool:
        """Whether any option asks for error bars or tests."""
        return bool(self.stats or self.has_level or self.definitions or self.diagnostics or self.robust_errors)


def read_request(options: AnalysisOptions, parameters: list[str], columns: Columns | None) -> Request:
    """Read the options of the analysis. Raises InputError for a --derive that is no function of the parameters."""
    request = Request(diagnostics=options.diagnostics, robust_errors=options.robust_errors, stats=options.stats)
    request = request._replace(has_level=bool(options.level))
    if options.derive:
        from lmscli.commands.shared.fits.derived import read_definitions

        request = request._replace(definitions=read_definitions(options.derive, parameters, columns))
    if options.invert:
        sigma = read_nonnegative(options.invert_sigma) if options.invert_sigma else None
        request = request._replace(invert=options.invert, reading_sigma=sigma)
    return request


class Analysis:
    """The answers to a `request` about a fitted `model`. Each is computed, and its module loaded, on first use."""

    def __init__(self, model: FittedModel, request: Request) -> None:
        self.model, self.request = model, request

    @cached_property
    def inference(self) -> Inference:
        """The error bars and tests of the fit, from the HC3 covariance under --robust-errors."""
        usual = self.model.inference
        return usual.robust(lambda: self.diagnostics.robust_gram) if self.request.robust_errors else usual

    @property
    def new_weight(self) -> Scalar | None:
        """The weight of a further observation, or None if the rows may differ in their noise."""
        return None if self.request.robust_errors else self.model.new_weight

    @cached_property
    def derived(self) -> "Derived":
        """The quantities of --derive, with their error bars."""
        from lmscli.commands.shared.fits.derived import Derived

        return Derived(self.request.definitions, self.model.parameters, self.inference)

    @cached_property
    def calibration(self) -> "Calibration":
        """The x for each reading of --invert. Raises InputError unless that leaves one column unknown."""
        from lmscli.commands.shared.fits.calibration import Calibration

        request = self.request
        assert request.invert
        return Calibration(self.model, self.inference, request.invert, request.reading_sigma)

    @cached_property
    def diagnostics(self) -> "Diagnostics":
        """The leverage and influence of each row."""
        from lmscli.commands.shared.fits.diagnostics import Diagnostics

        return Diagnostics(self.model)

    @property
    def deviations(self) -> list[Scalar]:
        """The known standard deviation of each row. Raises NotDetermined unless the noise is known."""
        model, scale = self.model, self.model.inference.known_scale
        if model.variances:
            return [variance.sqrt() for variance in model.variances()]
        if scale is None:
            raise NotDetermined("The noise is not known.")
        return [ZERO if w is None else (scale / w).sqrt() for rows in model.rows() for w in rows.weights]

    @property
    def aic(self) -> Scalar:
        """Akaike's criterion −2·log L + 2k, where k counts the free parameters and the variance, as in R."""
        return self._deviance + 2 * self._parameter_count

    @property
    def bic(self) -> Scalar:
        """Schwarz's criterion −2·log L + k·log n."""
        count = self.model.inference.fit.sums.observations
        return self._deviance + scalar(arb(count).log()) * self._parameter_count

    @property
    def _parameter_count(self) -> int:
        fit = self.model.inference.fit
        return fit.sums.observations - fit.dof + 1

    @cached_property
    def _deviance(self) -> Scalar:
        """−2·log L for Gaussian noise of covariance σ²W⁻¹, at σ² = rss/n."""
        fit = self.model.inference.fit
        if fit.why_no_error_bars:
            raise DoesNotExist(fit.why_no_error_bars)
        if fit.sums.gram.symbols or fit.rss.symbols or fit.sums.gram.is_complex:
            raise NotFound("They are given for real numbers only.")
        if fit.sums.noise_free.left.height or fit.rss.is_zero():
            raise DoesNotExist("The likelihood is infinite, for rows are met with no noise.")
        count = fit.sums.observations
        variance = (fit.rss / count).numeric().ball().real
        return scalar(count * ((2 * arb.pi() * variance).log() + 1)) - self.model.log_det_weights()
