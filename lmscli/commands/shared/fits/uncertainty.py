"""The error bars, tests and predictions of a fit, linear or not."""

from collections.abc import Sequence

from lmscli.algebra.decimals import decimal_text
from lmscli.algebra.matrix import Matrix
from lmscli.algebra.scalar import Scalar
from lmscli.algebra.scope import current
from lmscli.errors import NotAskedFor, NotDetermined
from lmscli.grading.notations import judge_intervals
from lmscli.report.entries import Lookup, Report, Section, Value, absent
from lmscli.solver.inference import Inference
from lmscli.solver.least_squares import Sums

_SHOWN_COVARIANCE = 6


def interval_label(inference: Inference) -> str:
    """Return the heading of a column of intervals, which states their level."""
    return f"{decimal_text(inference.level * 100, 15)}% interval"


def add_uncertainty(report: Report, inference: Inference, names: Sequence[str]) -> list[Section]:
    """Add the error bars and tests of the parameters `names`, and return the sections that show them."""
    fit, is_known = inference.fit, inference.is_known

    def residual_sd(get: Lookup) -> Value:
        return (get("rss") / get("dof")).sqrt()

    def r_squared() -> Scalar:
        value = inference.r_squared()
        if note := inference.r_squared_note:
            current().note(note)
        return value

    def std_errors() -> Value:
        errors = inference.std_errors
        if unknown := [name for name, error in zip(names, errors, strict=True) if error is None]:
            current().note(f"The data do not determine {', '.join(unknown[:10])}, so there is no error bar there.")
        return errors

    report.add("dof", "degrees of freedom", lambda: fit.dof)
    report.add("residual_sd", "residual sd", lambda: inference.residual_variance.sqrt(), derive=residual_sd)
    report.add("covariance", "cov(θ̂)", inference.covariance, names=names, columns=names)
    report.add("std_errors", "std error", std_errors, names=names)
    report.add("t_values", "z" if is_known else "t", lambda: inference.t_values, names=names)
    report.add("p_values", "p-value", inference.p_values, names=names)
    report.add("intervals", interval_label(inference), inference.intervals, names=names, notation=judge_intervals)
    report.add("r_squared", "R²", r_squared, derive=lambda get: 1 - get("rss") / inference.total_squares)
    report.add("adjusted_r_squared", "adjusted R²", inference.adjusted_r_squared, wanted=inference.is_linear)
    report.add("f_statistic", "F", inference.f_statistic, wanted=inference.is_linear)
    report.add("f_p_value", "p-value of F", inference.f_p_value, wanted=inference.is_linear)
    report.add("chi2", "χ²", inference.chi2, wanted=inference.known_scale is not None)
    report.add("chi2_p_value", "p-value of χ²", inference.chi2_p_value, wanted=inference.known_scale is not None)
    gram = fit.sums.gram
    has_tests = (
        not gram.symbols and not gram.is_complex and not (inference.known_scale and inference.known_scale.symbols)
    )
    has_tests = has_tests and not (inference.noise_gram and inference.noise_gram.symbols)
    quality = ["rss", "dof", "residual_sd", "r_squared"] if fit.dof > 0 else ["rss", "dof"]
    if fit.dof > 0:
        tests = (
            ["chi2", "chi2_p_value"]
            if is_known
            else ["f_statistic", "f_p_value"]
            if len(names) > 1 and not inference.is_robust
            else []
        )
        quality += tests if has_tests else ["chi2"] if is_known else []
    columns = ["std_errors", "t_values", "p_values", "intervals"] if has_tests else ["std_errors"]
    covariance = [Section("Covariance", ["covariance"])] if 1 < len(names) <= _SHOWN_COVARIANCE else []
    return [Section("Quality of the fit", quality), Section("Uncertainty", columns, "parameter"), *covariance]


def note_uncounted_rows(sums: Sums) -> None:
    """Say how many rows are no observations, because they have no noise or no weight."""
    if exact := sums.noise_free.left.height:
        current().note(
            f"The noise covariance is singular: {exact:,} of the equations, having no noise, must hold exactly."
        )
    elif ignored := sums.rows - sums.observations:
        current().note(f"Rows of weight zero are not observations: {ignored:,} of {sums.rows:,} do not count.")


def add_predictions(
    report: Report, inference: Inference, at: tuple[Matrix, list[Scalar], list[str]] | None, weight: Scalar | None
) -> list[Section]:
    """Add the predictions with their error bars, and return the section that shows them.

    `at` holds the derivatives of each prediction by the parameters, its value and its label. `weight` is that of a new
    observation, if it is known.
    """
    if at is None:
        for key in ("prediction", "prediction_std_errors", "prediction_intervals"):
            report.add(
                key, key, absent("It needs a place to predict at.", "Give --predict.", NotAskedFor), wanted=False
            )
        return []
    rows, values, labels = at

    def prediction() -> list[Scalar]:
        for label, is_determined in zip(labels, inference.fit.determines(rows), strict=True):
            if not is_determined:
                raise NotDetermined(
                    f"The data do not determine the prediction {label}".strip() + ": it is not estimable.",
                    "Equally good solutions differ there. Only combinations of the rows of A can be predicted.",
                )
        return values

    def std_errors() -> list[Scalar]:
        return [variance.sqrt() for variance in inference.prediction_variances(rows)]

    def intervals() -> Value:
        return inference.prediction_intervals(rows, values, weight)

    report.add("prediction", "prediction", prediction, names=labels, main=True)
    report.add("prediction_std_errors", "std error of the mean", std_errors, names=labels)
    report.add(
        "prediction_intervals",
        f"{interval_label(inference)} for a new value",
        intervals,
        names=labels,
        notation=judge_intervals,
    )
    return [Section("Prediction", ["prediction", "prediction_std_errors", "prediction_intervals"], " ")]
