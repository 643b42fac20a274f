"""The columns of a table: their names, and what must be decided for all of them together."""

import copy
import re
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Protocol
from unicodedata import normalize

from lmscli.algebra.scalar import Scalar, scalar
from lmscli.errors import InputError, counted
from lmscli.inputs.references import position_in
from lmscli.inputs.tables import dates
from lmscli.inputs.tables.cells.column import Column, late_mark
from lmscli.inputs.tables.cells.factors import CrossedFactor, Factor, Indicator
from lmscli.inputs.tables.cells.source import Cells
from lmscli.inputs.tables.layout.record import VALUE, kind_test
from lmscli.inputs.tables.notes import BadRow, shortened
from lmscli.inputs.tables.text.dialect import Row
from lmscli.syntax.vocabulary import canonical_name

_UNIT = re.compile(r"(?<=\S) *(\(.*\)|\[.*\]|(?<= )/ .*|%)$")
# Loose enough to pass every number and date, and tight enough to spare Python most names and codes.
_MAY_BE_VALUE = (
    r"(?i)^[^a-z]*[0-9][^a-z]*([edijt][^a-z]*){0,3}([ap]m)? ?(z|utc|gmt)?$|^[^a-z]*[０-９]"
    r"|\b(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*[ -][0-9]"
)


class Field(Protocol):
    """A source of one number for each row: a column, or what is derived from one."""

    name: str

    def read(self, row: Row) -> Scalar | None:
        """Return the field's value in a row, or None if it is missing."""


class RowNumber:
    """The number of each row of the table, from 1, whichever rows are then left out."""

    name = "row"

    def read(self, row: Row) -> Scalar:
        """Return the number of the row."""
        return scalar(row.number)


class TableColumns:
    """The columns of a table, by name.

    `names` also has `row` and the fields in `derived`, once they have been asked for. With a `group`, only the rows of
    that level are read. `fitted_levels` are the codes of the levels that each factor of the model has rows for.
    """

    def __init__(self, cells: Cells) -> None:
        layout = cells.layout
        self.cells, self.options = cells, layout.options
        self._kind = kind_test(self.options.date_formats, self.options.missing)
        header = layout.names or [""] * layout.width
        filled = {position for row in cells.sample for position, cell in enumerate(row.cells) if cell}
        kept = [position for position, name in enumerate(header) if name or position in filled] or [0]
        self.must_be_empty = [] if layout.header else sorted(set(range(layout.width)) - set(kept))
        # Remarks at the end of a row may be absent, but a row that ends before its last value has lost a cell.
        self.least_cells = min(layout.shape.positions[-1], kept[-1]) + 1
        self._first_position = 1 if layout.separator == "|" and kept[0] else 0  # a Markdown table starts with a bar
        by_position = {1: ["y"], 2: ["x", "y"]}.get(len(kept)) or [f"x{at - kept[0] + 1}" for at in kept]
        self.by_name: dict[str, Column] = {}
        for position, default in zip(kept, by_position, strict=True):
            heading = " ".join(header[position].split()) if layout.header else default
            name, copy = heading or f"column {position + 1}", 1
            while name in self.by_name or (copy > 1 and name in header):
                copy += 1
                name = f"{heading or 'column'} ({copy})"
            self.by_name[name] = Column(self, name, heading, position)
        self.names = list(self.by_name)
        self.derived: dict[str, Factor | Indicator] = {}
        self.group: Indicator | None = None
        self.fitted_levels: dict[str, list[int]] = {}
        self._factors: dict[tuple[str, ...], Factor] = {}
        # A comment may only look like a header, so the names by position still serve.
        is_free = layout.header and layout.header.mark and not set(map(str.lower, self.names)) & set(by_position)
        self._aliases = dict(zip(by_position, self.by_name, strict=True)) if is_free else {}
        if (
            self.options.date_formats
            and self.options.needs_dates
            and not any(map(self._has_stated_dates, self.by_name.values()))
        ):
            raise InputError(
                f"No column of {cells.label} holds dates in this --date-format.", "Mend it, or leave it out."
            )

    def is_value(self, cell: str) -> bool:
        """Return whether a cell holds a number or a date."""
        return self._kind(cell) == VALUE

    def field(self, name: str) -> Field:
        """Return the field that has one of the `names`: a column, a factor, an indicator or the row number."""
        return self.by_name.get(name) or self.derived.get(name) or RowNumber()

    def factor(self, *names: str) -> Factor:
        """Return the column of this name as a factor, or the combinations of the levels of several."""
        parts = [self._factors.setdefault((name,), Factor(self.by_name[name], self.cells)) for name in names]
        return self._factors.setdefault(names, CrossedFactor(parts)) if len(parts) > 1 else parts[0]

    def add(self, field: Factor | Indicator) -> str:
        """Let terms use a field, and return its name. Raises InputError if a column has that name."""
        if field.name in self.by_name:
            raise InputError(f"{field.name} names both a column of {self.cells.label} and a level.", "Rename it.")
        if self.derived.setdefault(field.name, field) is field and field.name not in self.names:
            self.names.append(field.name)
        return field.name

    def view(self, group: Indicator | None) -> "TableColumns":
        """Return the same columns for the rows of one group, or for all. A field added to it is not added here."""
        other = copy.copy(self)
        other.names, other.derived, other.fitted_levels, other.group = list(self.names), dict(self.derived), {}, group
        return other

    def number_of(self, column: Column) -> int:
        """Return the N for which `col(N)` is this column."""
        return column.position + 1 - self._first_position

    def find(self, name: str) -> str | None:
        """Return the column that a typed name means, or None. Raises InputError if it could mean several.

        It is matched exactly; then without regard to case and space; then against the names less their units.
        """
        if name in self.derived or (name in self.by_name and f"{name} (2)" not in self.by_name):
            return name
        if (number := position_in(name)) is not None:
            return self._at(number)
        spellings: list[Callable[[str], str]] = [str, _loose, lambda text: _loose(text).casefold()]
        if not _UNIT.search(name):
            spellings.append(lambda text: _loose(_UNIT.sub("", text)))
        if not _UNIT.search(name) and len(name) > 1:  # a lone letter of the other case is likelier a parameter
            spellings.append(lambda text: _loose(_UNIT.sub("", text)).casefold())
        for spelling in spellings:
            wanted = spelling(name)
            found = [each for key, each in self.by_name.items() if wanted in (spelling(key), spelling(each.heading))]
            if len(found) > 1 and name.strip():
                raise InputError(
                    f"{name} could be any of these columns of {self.cells.label}: "
                    f"{', '.join(each.name for each in found)}.",
                    f"Choose by position: {' or '.join(f'col({self.number_of(each)})' for each in found[:5])}.",
                )
            if len(found) == 1:
                return found[0].name
        if name == RowNumber.name and name not in self.names:
            self.names.append(name)
        return name if name == RowNumber.name else self._aliases.get(name.strip().lower())

    def find_in_other_lines(self, name: str) -> str | None:
        """Return the one column that has this name on another line of a header of several lines, or None."""
        layout = self.cells.layout
        above = [line for line in layout.preamble[-3:] if layout.header and len(line.cells) == len(layout.header.cells)]
        found = {
            each.name
            for line in (*above, *layout.subheadings)
            for each in self.by_name.values()
            if name and line.cells[each.position : each.position + 1] == [name] and VALUE not in line.kinds
        }
        return found.pop() if len(found) == 1 else None

    def _at(self, number: int) -> str:
        for name, column in self.by_name.items():
            if self.number_of(column) == number:
                return name
        count = max(map(self.number_of, self.by_name.values()))
        fault = (
            "is empty" if 1 <= number < count else f"is not among its {counted(count, 'column')}, which count from 1"
        )
        raise InputError(f"In {self.cells.label}, col({number}) {fault}.", "lmscli table shows each column's position.")

    def advice_on(self, name: str) -> str:
        """Return a hint on the option that might bring a name that was not found into the header, or an empty text."""
        layout, wanted = self.cells.layout, name.casefold()
        for line in (*layout.subheadings, *reversed(layout.preamble)):
            if name and wanted in map(str.casefold, line.cells):
                return f"{name} is on line {line.number}: if that is the header, give --header {line.number}."
        is_garbled = not "".join(self.names).isascii() and not self.options.encoding
        if is_garbled and not self.cells.encoding.startswith("utf"):
            return "The file is not Unicode: if those are garbled, give its --encoding, such as cp1251 or gbk."
        return "" if layout.header else "No header was found: --header gives its line."

    def _has_stated_dates(self, column: Column) -> bool:
        first = column.first
        return first is not None and any(dates.moment_of(first, pattern) for pattern in self.options.date_formats)

    @cached_property
    def usable(self) -> list[str]:
        """The names of the columns that may be fitted without being named: those with values, other than an index."""
        is_skipping = self.options.reads_hidden is False
        valued = [each for each in self.by_name.values() if each.first and not (each.is_hidden and is_skipping)]
        # An unnamed first column that does not just count is the x of the only other.
        if len(valued) == 2 and valued[0].is_index and not valued[1].is_index and not valued[0].counts_rows:
            valued[0].is_index = False
        return [each.name for each in valued if not each.is_index]

    @cached_property
    def late_values(self) -> dict[int, str]:
        """The first number or date of each column that has none among the first rows."""
        waiting = [each.position for each in self.by_name.values() if not any(map(self.is_value, each.sample))]
        found: dict[int, str] = {}
        for position, cell in self.cells.survey(waiting, "[0-9]" if self.options.date_formats else _MAY_BE_VALUE):
            if position not in found and self.is_value(cell):
                found[position] = cell
                if len(found) == len(waiting):
                    break
        return found

    @cached_property
    def mark(self) -> str | None:
        """The decimal mark that the table shows, for a column that shows none itself."""
        # One `1,3` among remarks says nothing of the numbers beside them.
        voters = [each for each in self.by_name.values() if each.is_numeric]
        if shown := {each.own_mark for each in voters} - {None}:
            return shown.pop() if len(shown) == 1 else None
        return late_mark(self.cells, voters)

    def share_origin(self, names: Iterable[str]) -> None:
        """Count these columns' dates from one day, and their times from one time, so that they can be subtracted."""
        wanted = set(names)
        dated = [each for name, each in self.by_name.items() if name in wanted and each.calendar]
        for column in dated:
            first = next(each for each in dated if each.is_clock == column.is_clock)
            if first is not column:
                column.count_from(first.anchor)

    def reconsider(self, is_sample_longer: bool) -> None:
        """Forget what was left open about each column, now that a live pipe has brought another row to judge by."""
        for column in self.by_name.values():
            column.reconsider(is_sample_longer)
        if vars(self).get("mark") is None:
            vars(self).pop("mark", None)
        vars(self).pop("late_values", None)

    def check_length(self, row: Row) -> None:
        """Raise BadRow if the row has lost a cell, or has one outside the columns."""
        count, width = len(row.cells), self.cells.layout.width
        if count < self.least_cells:
            absent = next(each for each in self.by_name.values() if each.position >= count)
            raise BadRow(
                f"{absent.place(row.line)}: the row ends before this column.",
                f"It has {count} of {self.least_cells} cells. Write NA for a missing value.",
            )
        if count > width or self.must_be_empty:
            for position in (*self.must_be_empty, *range(width, count)):
                if position < count and row.cells[position]:
                    raise BadRow(
                        f"{self.cells.label}, line {row.line}, column {position + 1}: "
                        f"“{shortened(row.cells[position])}” is outside the columns of the table.",
                        "If the header is short or wrong, give --header LINE or --header none. "
                        "A cell that holds the separator needs quotes.",
                    )


def _loose(text: str) -> str:
    return canonical_name(" ".join(normalize("NFC", text).split()) or " ")
