"""Describing the error bars of a fit with errors in x, and the quantities derived from it."""

from lmscli.commands.shared.fits.analysis import Analysis
from lmscli.commands.shared.fits.analysis_report import add_derived
from lmscli.commands.shared.fits.uncertainty import add_uncertainty
from lmscli.commands.shared.fits.variant import Variant
from lmscli.errors import NotFound
from lmscli.report.entries import Report, absent

_KEYS = ["dof", "residual_sd", "covariance", "std_errors", "t_values", "p_values", "intervals", "chi2", "chi2_p_value"]
_KEYS += ["derived", "derived_std_errors", "derived_intervals"]
_FOR_ERRORS_IN_Y_ALONE = ("r_squared", "adjusted_r_squared", "f_statistic", "f_p_value")


def add_error_bars(report: Report, analysis: Analysis | None) -> Variant:
    """Add the covariance, the tests and the derived quantities, and return what shows and checks them.

    The `last_sections` are those of the uncertainty. With no `analysis`, the data hold symbols and the keys are null.
    """
    if analysis is None:
        for key in _KEYS:
            reason = absent("Error bars need numbers.", "Give each symbol a value with --set.", NotFound)
            report.add(key, key, reason, wanted=False)
        return Variant()
    _, *uncertainty = add_uncertainty(report, analysis.inference, analysis.model.parameters)
    for key in _FOR_ERRORS_IN_Y_ALONE:
        del report.entries[key]
    (derived,) = add_derived(report, analysis) or [Variant()]
    return derived._replace(last_sections=uncertainty)
