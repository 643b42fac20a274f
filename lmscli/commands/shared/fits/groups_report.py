"""Describing the fits of --by: every result of each group under `groups`, and the chief ones side by side."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import Generic

from lmscli import limits
from lmscli.algebra.scope import current
from lmscli.commands.shared.fits.groups import Group, Groups, Solution, T
from lmscli.errors import NoAnswer, NotDetermined, NotFound, counted
from lmscli.report.entries import Identity, MainTable, Report, Section, Slip, Value, absent
from lmscli.report.figures import GAP, Panel, Series
from lmscli.report.layout import Results
from lmscli.report.main_table import main_table
from lmscli.solver.steps import Step, step

_VECTORS = {
    "solution": "Solution",
    "std_errors": "Standard errors",
    "prediction": "Prediction",
    "prediction_std_errors": "Standard errors of the predicted means",
    "derived": "Derived",
    "derived_std_errors": "Standard errors of the derived quantities",
    "inverse_dates": "Inverse prediction as a date",
    "inverse": "Inverse prediction",
    "inverse_std_errors": "Standard errors of the inverse predictions",
}
_QUALITY = ["rows", "rss", "residual_sd", "r_squared", "chi2", "aic", "bic"]
_BY_ROW = {"fitted", "residual", "leverage", "cooks_distance", "studentized", "whitener"}
_SHOWN_GROUPS = 6  # in the steps, and in a plot


def groups_report(groups: Groups[Solution], describe: Callable[[Solution], Report]) -> Report:
    """Describe each group's solution as the command does, and gather those reports into one."""
    return _Gathering(groups, describe).report


class _Gathering(Generic[Solution]):
    """The `report` of all the groups. A key such as `group_solution` has a row for each, or None."""

    def __init__(self, groups: Groups[Solution], describe: Callable[[Solution], Report]) -> None:
        def described(group: Group[Solution]) -> Report:
            assert group.solution is not None
            own = reports[group] = describe(group.solution)
            own["solution"]  # a group that has none fails here
            return own

        def refuse_undetermined(group: Group[Solution]) -> None:
            if _is_unique(reports[group]) is False:
                rows = counted(reports[group]["rows"], "row")
                raise NotDetermined(f"With {rows}, many solutions fit it equally well.", "--where shows it alone.")

        reports: dict[Group[Solution], Report] = {}
        # Beside determined groups, a solution of minimum norm would pass for an estimate.
        if any(own and _is_unique(own) for own in groups.each(described, is_quiet=True)):
            groups.each(refuse_undetermined)
        self.groups, self.reports = groups, {group: own for group, own in reports.items() if not group.failure}
        self.first = next(iter(self.reports.values()))
        levels = [group.level for group in groups.members]
        # To --get, a bare number is a place, so it cannot be the name of a group.
        self.names = [f"{groups.column}[{level}]" for level in levels] if any(map(str.isdigit, levels)) else levels
        self.report = report = Report(f"{self.first.title.partition(',')[0]}, for each {groups.column}")
        report.variables = self.first.variables
        report.add("by", "by", lambda: groups.column)
        report.add("parameters", "parameters", lambda: self._columns("solution"))
        self._add_side_by_side()
        report.add("groups", "", self._records, names=self.names)
        report.steps, report.identities, report.slips = self._steps, self._identities, self._slips
        report.figure, report.main_table = self._figure, self._main_table
        report.save = self._save if groups.residuals else None
        current().note(f"Every other result of a group is in --json, or --get groups.{self.names[0]}.KEY.")

    def _each(self, work: Callable[[Report], T]) -> list[T | None]:
        """Return the work's result for each group, or None where it has none, which fails no group."""

        def attempt(group: Group[Solution]) -> T | None:
            with suppress(NoAnswer):
                return work(self.reports[group])
            return None

        return self.groups.each(attempt)

    def _columns(self, key: str) -> list[str]:
        return list(dict.fromkeys(name for own in self.reports.values() for name in own.entries[key].names))

    def _add_side_by_side(self) -> None:
        report, entries, column = self.report, self.first.entries, self.groups.column
        for key, title in _VECTORS.items():
            if key in entries and entries[key].wanted:
                values, columns = partial(self._values, key), self._columns(key)
                self._add(key, values, columns=columns, main=entries[key].main)
                report.sections.append(Section(title, [f"group_{key}"], column))
            elif key in entries:
                report.add(f"group_{key}", "", entries[key].compute, wanted=False)  # it says what to ask for
        shown = {key for own in self.reports.values() for section in own.sections for key in section.keys}
        quality = [key for key in _QUALITY if key in entries]
        for key in quality:
            self._add(key, partial(self._values, key), wanted=entries[key].wanted)
        report.sections.append(
            Section("Quality of the fits", [f"group_{key}" for key in quality if key in shown], column)
        )

    def _add(self, key: str, values: Callable[[], Value], **details: object) -> None:
        """Add `group_KEY`. The key itself would have another shape than it has everywhere else, so it points there."""
        self.report.add(f"group_{key}", self.first.entries[key].label, values, names=self.names, **details)
        self.report.add(key, key, absent("Each group has its own.", f"Use group_{key}."), wanted=False)

    def _values(self, key: str) -> Value:
        columns = self._columns(key)

        def value(group: Group[Solution]) -> Value:
            own = self.reports[group]
            try:
                found = own[key]
            except NoAnswer as error:
                if own.entries[key].main:
                    current().caution(f"No {key}. {error}")
                else:
                    current().note(error.message)
                return None
            by_name = dict(zip(own.entries[key].names, found, strict=True)) if columns else {}
            return [by_name.get(name) for name in columns] if columns else found

        return self.groups.each(value)

    def _records(self) -> Value:
        is_large = sum(own["rows"] for own in self.reports.values()) > limits.LISTED_ROWS
        if is_large:
            current().note(f"Over {limits.LISTED_ROWS:,} rows, no group lists its own. Use --residuals PATH.")

        def values(group: Group[Solution]) -> dict[str, Value]:
            results = Results(self.reports[group])
            found = {key: None if is_large and key in _BY_ROW else results.get(key) for key in self.first.entries}
            # What is said of the whole table may concern another group, and is among the notes of the whole result.
            shared = {*self.groups.table.notes.texts, *self.groups.table.notes.cautions}
            cautions = [f"Caution: {text}" for text in group.cautions if text not in shared]
            return found | {"notes": [*cautions, *(x for x in group.notes if x not in shared), *results.notes()]}

        blank: dict[str, Value] = dict.fromkeys(self.first.entries) | {"notes": []}
        return [
            {"group": group.level, "error": group.failure and str(group.failure), **(found or blank)}
            for group, found in zip(self.groups.members, self.groups.each(values), strict=True)
        ]

    def _main_table(self) -> MainTable:
        """Return the tables of the groups one under another, with the level before each row."""
        tables = self._each(lambda own: main_table(Results(own)))
        header = next(table.header for table in tables if table)
        rows = [
            [*group.levels, *row]
            for group, table in zip(self.groups.members, tables, strict=True)
            for row in (table.rows if table else [[None] * len(header)])
        ]
        return MainTable([*self.groups.columns, *header], rows)

    def _steps(self) -> Iterator[Step]:
        for group, own in list(self.reports.items())[:_SHOWN_GROUPS]:
            steps = [step(f"Take the {counted(own['rows'], 'row')} with {self.groups.column} = {group.level}.")]
            with group.entered(), suppress(NoAnswer):
                steps += own.steps()
            yield from steps
        if len(self.reports) > _SHOWN_GROUPS:
            yield step("Fit the other groups in the same way.")

    def _identities(self) -> Iterator[Identity]:
        """Yield each identity of a single fit, as one that must hold in every group that has it."""
        by_name: dict[str, list[tuple[Group[Solution], Identity]]] = {}
        for group, found in zip(self.groups.members, self._each(lambda own: list(own.identities())), strict=True):
            for identity in found or ():
                by_name.setdefault(identity.name, []).append((group, identity))

        def holds(group: Group[Solution], identity: Identity) -> bool:
            with group.entered():
                return identity.holds()

        def all_hold(name: str) -> bool:
            return all(holds(*pair) for pair in by_name[name])

        def is_gathered() -> bool:
            rows = zip(self.report["group_solution"], self._values("solution"), strict=True)
            return all(x is y or x.equals(y) for shown, own in rows if own for x, y in zip(shown, own, strict=True))

        yield Identity("each row of the solution is that of its group", is_gathered)
        yield from (Identity(f"in each group, {name}", partial(all_hold, name)) for name in by_name)

    def _slips(self) -> Iterator[Slip]:
        def shifted(places: int) -> dict[str, Value]:
            keys = [f"group_{key}" for key in (*_VECTORS, "rss") if key in self.report]
            return {key: self.report[key][places:] + self.report[key][:places] for key in keys}

        for places in range(1, min(len(self.names), _SHOWN_GROUPS)):
            yield Slip("This belongs to another group: they are in sorted order.", partial(shifted, places))

    def _figure(self) -> list[Panel]:
        """Draw the groups' data and residuals on the same axes."""
        if len(self.reports) > _SHOWN_GROUPS:
            raise NotFound(f"Up to {_SHOWN_GROUPS} groups are drawn together.", "Choose some with --where.")
        figures = {}
        for group, own in self.reports.items():
            with group.entered():
                figures[f"{self.groups.column} = {group.level}"] = own.figure()[:2] if own.figure else []
        return [_overlaid(list(figures), panels) for panels in zip(*figures.values(), strict=False)]

    def _save(self) -> None:
        """Write the table once, with each row's residual from the fit of its own group."""
        from lmscli.inputs.tables.residuals import PooledResiduals

        assert self.groups.residuals
        pool = PooledResiduals(self.groups.table.body)
        for group, own in self.reports.items():
            assert own.save
            group.table.pool = pool
            with group.entered():
                own.save()
        pool.write(self.groups.residuals)


def _is_unique(report: Report) -> bool | None:
    """Return whether the fit has only one solution, or None if its command cannot tell."""
    with suppress(NoAnswer):
        return bool(report["unique"]) if "unique" in report else None
    return None


def _overlaid(labels: Sequence[str], panels: Sequence[Panel]) -> Panel:
    """Return one panel with each group's points and curve under its label, and their bands and bars joined."""
    if len({(panel.title, *panel.axes) for panel in panels}) > 1:
        raise NotFound("The groups are on different scales.", "Choose one with --where.")
    points, curves, joined = [], [], dict[tuple[str, str], Series]()
    for label, panel in zip(labels, panels, strict=True):
        for series in panel.series:
            if series.kind == "points":
                points.append(series._replace(label=label))
            elif series.label == "fit":
                curves.append(series._replace(label=label))
            else:
                earlier = joined.get((series.label, series.kind))
                added = [*earlier.points, GAP, *series.points] if earlier else series.points
                joined[series.label, series.kind] = series._replace(points=added)
    return panels[0]._replace(series=[*points, *curves, *joined.values()])
