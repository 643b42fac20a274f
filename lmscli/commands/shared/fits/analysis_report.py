"""Describing the analysis of a fit, linear or not: the keys of --derive, --invert and --diagnostics, AIC and BIC."""

from collections.abc import Callable, Iterator
from contextlib import suppress

from lmscli import limits
from lmscli.algebra.scope import current
from lmscli.commands.shared.fits.analysis import Analysis
from lmscli.commands.shared.fits.uncertainty import interval_label
from lmscli.commands.shared.fits.variant import Variant
from lmscli.errors import NoAnswer, NotAskedFor
from lmscli.grading.notations import judge_intervals
from lmscli.report.entries import MainTable, Report, Section, Value, absent, require_listed
from lmscli.report.layout import MOST_ROWS, Results


def add_analysis(report: Report, analysis: Analysis) -> list[Variant]:
    """Add every key of the analysis, and return the sections, steps, identities and slips of those asked for."""
    variants = [*add_derived(report, analysis), *add_inverse(report, analysis)]
    if analysis.request.robust_errors:
        current().note("The error bars are robust (HC3): they allow each row its own noise.")
    _add_criteria(report, analysis)
    return [*variants, *_add_diagnostics(report, analysis)]


def add_derived(report: Report, analysis: Analysis) -> list[Variant]:
    """Add the keys of --derive alone, and return what shows and checks them if it was given."""
    report.main_table = lambda: _main_table(report)
    if not analysis.request.definitions:
        _add_absent(report, "derived", "It needs a function of the parameters.", "Give --derive.")
        return []
    return [_add_derived(report, analysis)]


def add_inverse(report: Report, analysis: Analysis) -> list[Variant]:
    """Add the keys of --invert alone, and return what shows and checks them if it was given."""
    if not analysis.request.invert:
        _add_absent(report, "inverse", "It needs a reading.", "Give --invert.")
        return []
    return [_add_inverse(report, analysis)]


def _main_table(report: Report) -> MainTable:
    """Return the table of the parameters, with a further row for each derived quantity and prediction."""
    from lmscli.report.main_table import default_table

    results = Results(report)
    header, rows = default_table(results)
    table = list(rows)

    def add_rows(label: str, key: str, errors_key: str, intervals_key: str) -> None:
        errors, intervals = (results.get(each) if each in report else None for each in (errors_key, intervals_key))
        for place, value in enumerate((results.get(key) if key in report else None) or ()):
            name = f"{label} {report.entries[key].names[place]}".strip()
            cells = {header[0]: name, "estimate": value, "std_error": errors and errors[place]}
            cells |= zip(("interval_low", "interval_high"), (intervals and intervals[place]) or (), strict=False)
            table.append([cells.get(heading) for heading in header])

    add_rows("", "derived", "derived_std_errors", "derived_intervals")
    if "inverse" in report:
        add_rows(report.entries["inverse"].label, "inverse", "inverse_std_errors", "inverse_intervals")
    if "inverse_dates" in report:
        add_rows(report.entries["inverse_dates"].label, "inverse_dates", "", "inverse_date_intervals")
    # The standard error is that of the mean and the interval that of a new value, so they cannot share a row.
    add_rows("mean", "prediction", "prediction_std_errors", "")
    if "prediction" in report and results.get("prediction_intervals"):
        add_rows("new value", "prediction", "", "prediction_intervals")
    return MainTable(header, table)


def criteria_keys(analysis: Analysis) -> list[str]:
    """Return the keys for comparing models that a table shows among those of the quality of the fit."""
    return ["adjusted_r_squared", "aic", "bic"] if analysis.request.stats or analysis.request.diagnostics else []


def _add_absent(report: Report, stem: str, reason: str, hint: str) -> None:
    for key in (stem, f"{stem}_std_errors", f"{stem}_intervals"):
        report.add(key, key, absent(reason, hint, NotAskedFor), wanted=False)


def _add_derived(report: Report, analysis: Analysis) -> Variant:
    from lmscli.commands.shared.fits import analysis_homework as homework

    derived, names = analysis.derived, analysis.derived.names
    report.add(
        "derived",
        "value",
        lambda: derived.values,
        names=names,
        main=True,
        derive=lambda get: derived.values_at(get("solution")),
    )
    report.add("derived_std_errors", "std error", lambda: derived.std_errors, names=names)
    label = interval_label(analysis.inference)
    report.add("derived_intervals", label, derived.intervals, names=names, notation=judge_intervals)
    current().note("The error of a derived quantity is to first order, from the full covariance (the delta method).")
    return Variant(
        [Section("Derived", ["derived", "derived_std_errors", "derived_intervals"], "quantity")],
        steps=lambda: homework.derived_steps(derived),
        identities=lambda: homework.derived_identities(report, derived),
        slips=lambda: homework.derived_slips(derived),
    )


def _add_inverse(report: Report, analysis: Analysis) -> Variant:
    from lmscli.commands.shared.fits import analysis_homework as homework

    found, labels = analysis.calibration, analysis.calibration.labels
    name = f"{found.variable} in days" if found.has_dates else found.variable
    report.add("inverse", name, lambda: found.values, names=labels, main=True)
    report.add("inverse_std_errors", "std error", lambda: found.std_errors, names=labels)
    label = interval_label(analysis.inference)
    report.add("inverse_intervals", label, found.intervals, names=labels, notation=judge_intervals)
    current().note(f"The error of {found.variable} is to first order, from the fit and the noise of one new reading.")
    sections = [Section("Inverse prediction", ["inverse", "inverse_std_errors", "inverse_intervals"], " ")]
    if found.has_dates:

        def spans() -> Value:
            return [ends and [found.date_at(end) for end in ends] for ends in found.intervals()]

        report.add("inverse_dates", found.variable, lambda: list(map(found.date_at, found.values)), names=labels)
        report.add("inverse_date_intervals", label, spans, names=labels)
        sections[:1] = [
            Section("Inverse prediction", ["inverse_dates", "inverse_date_intervals"], " "),
            sections[0]._replace(title="The same in days"),
        ]
    return Variant(
        sections,
        steps=lambda: homework.inverse_steps(found),
        identities=lambda: homework.inverse_identities(report, found),
        slips=lambda: homework.inverse_slips(found),
    )


def _add_criteria(report: Report, analysis: Analysis) -> None:
    model = analysis.model
    fit = model.inference.fit
    is_real = not (fit.sums.gram.symbols or fit.sums.gram.is_complex)
    # The logarithms of a large table's weights take another pass over it.
    is_quick = model.weights is None or fit.sums.rows <= limits.LISTED_ROWS
    wanted = bool(criteria_keys(analysis)) or (is_real and is_quick and fit.dof > 0)
    report.add("aic", "AIC", lambda: analysis.aic, wanted=wanted)
    report.add("bic", "BIC", lambda: analysis.bic, wanted=wanted)


def _add_diagnostics(report: Report, analysis: Analysis) -> Iterator[Variant]:
    wanted, rows = analysis.request.diagnostics, analysis.model.inference.fit.sums.rows
    labels = {"leverage": "leverage", "cooks_distance": "Cook's distance", "studentized": "studentized"}

    def column(key: str) -> Callable[[], Value]:
        def values() -> Value:
            require_listed(rows, "Use --residuals PATH with --diagnostics.")
            found = [getattr(row, key) for row in analysis.diagnostics.listed]
            if None in found:
                current().note(
                    "A diagnostic is undefined where a row has leverage 1, or no noise is left to judge it by."
                )
            return found

        return values

    def influential() -> Value:
        return [
            {word: row.line, **{key: getattr(row, key) for key in labels}}
            for row in analysis.diagnostics.most_influential
        ]

    word, lines = analysis.model.row_word, list[str]()
    if wanted and rows <= MOST_ROWS:
        # Counting the kept rows would misplace every one after a row that was left out.
        with suppress(NoAnswer):
            lines = [str(row.line) for row in analysis.diagnostics.listed]
    for key, label in labels.items():
        report.add(key, label, column(key), names=lines, wanted=wanted)
    report.add("influential", "", influential, wanted=wanted, fields={word: word, **labels})
    if wanted:
        from lmscli.commands.shared.fits import analysis_homework as homework

        is_short = rows <= MOST_ROWS
        section = (
            Section("Diagnostics", list(labels), word)
            if is_short
            else Section("Most influential rows", ["influential"])
        )
        yield Variant(
            last_sections=[section],
            steps=lambda: homework.diagnostic_steps(report, rows),
            identities=lambda: homework.diagnostic_identities(report, analysis),
            slips=lambda: homework.diagnostic_slips(report, analysis),
        )
