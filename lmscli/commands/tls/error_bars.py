"""Describing the error bars of a fit with errors in x, and what is derived, predicted or inverted from it."""

from lmscli.algebra.scope import current
from lmscli.commands.shared.fits.analysis import Analysis
from lmscli.commands.shared.fits.analysis_report import add_derived, add_inverse
from lmscli.commands.shared.fits.uncertainty import add_predictions, add_uncertainty
from lmscli.commands.shared.fits.variant import Variant
from lmscli.commands.tls.uncertainty import Questions
from lmscli.errors import NotFound
from lmscli.report.entries import Report, Section, absent, as_matrix

_KEYS = ["dof", "residual_sd", "covariance", "std_errors", "t_values", "p_values", "intervals", "chi2", "chi2_p_value"]
_KEYS += [stem + end for stem in ("prediction", "derived", "inverse") for end in ("", "_std_errors", "_intervals")]
_FOR_ERRORS_IN_Y_ALONE = ("r_squared", "adjusted_r_squared", "f_statistic", "f_p_value")


def add_error_bars(report: Report, analysis: Analysis | None, questions: Questions) -> Variant:
    """Add the covariance, the tests and the answers to the questions, and return what shows and checks them.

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
    predictions = _add_predictions(report, analysis, questions)
    parts = [*add_derived(report, analysis), *add_inverse(report, analysis)]
    return Variant(
        [*predictions, *(section for part in parts for section in part.sections)],
        steps=lambda: [each for part in parts for each in part.steps()],
        identities=lambda: [each for part in parts for each in part.identities()],
        slips=lambda: [each for part in parts for each in part.slips()],
        last_sections=uncertainty,
    )


def _add_predictions(report: Report, analysis: Analysis, questions: Questions) -> list[Section]:
    if not questions.at:
        return add_predictions(report, analysis.inference, None, None)
    rows, offsets, labels = questions.at
    values = (rows @ analysis.inference.fit.solution + offsets).entries()
    sections = add_predictions(report, analysis.inference, (rows, values, labels), analysis.new_weight)
    report.entries["prediction"] = report.entries["prediction"]._replace(
        derive=lambda get: (rows @ as_matrix(get("solution")) + offsets).entries()
    )
    current().note("A prediction takes its x as true, with no error.")
    return sections
