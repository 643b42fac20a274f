"""The columns of a table: their names, and what must be decided for all of them together."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Protocol
from unicodedata import normalize

from lmscli.errors import InputError
from lmscli.inputs.tables import dates, numbers
from lmscli.inputs.tables.column import Column, shortened
from lmscli.inputs.tables.dialect import Row
from lmscli.inputs.tables.layout import REMARKS, IsValue, Layout
from lmscli.inputs.tables.notes import Notes
from lmscli.syntax.vocabulary import canonical_name

# Loose enough to pass every number and date, and tight enough to spare Python most names and codes.
_MAY_BE_VALUE = (
    r"(?i)^[^a-z]*[0-9][^a-z]*([edijt][^a-z]*){0,3}([ap]m)? ?(z|utc|gmt)?$|^[^a-z]*[０-９]"
    r"|\b(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*[ -][0-9]"
)


class Cells(Protocol):
    """The text of a table: a file, or what has arrived of a pipe."""

    label: str
    layout: Layout
    sample: list[Row]
    notes: Notes

    def survey(self, positions: Sequence[int], pattern: str) -> Iterator[tuple[int, str]]: ...


class Columns:
    """The columns of a table, by name."""

    def __init__(self, cells: Cells, is_value: IsValue, date_formats: tuple[str, ...]) -> None:
        self.cells, self.is_value, self.date_formats = cells, is_value, date_formats
        layout = cells.layout
        header = layout.header or [""] * layout.width
        filled = {position for row in cells.sample for position, cell in enumerate(row.cells) if cell}
        kept = [position for position, name in enumerate(header) if name or position in filled]
        self.must_be_empty = [] if layout.header else sorted(set(range(layout.width)) - set(kept))
        is_optional = REMARKS.fullmatch(header[kept[-1]]) and all(len(row.cells) == kept[-1] for row in cells.sample)
        self.least_cells = kept[-2 if is_optional else -1] + 1
        by_position = {1: ["y"], 2: ["x", "y"]}.get(len(kept)) or [f"x{count + 1}" for count in range(len(kept))]
        self.by_name: dict[str, Column] = {}
        for position, default in zip(kept, by_position, strict=True):
            heading = " ".join(header[position].split()) if layout.header else default
            name, copy = heading or f"column {position + 1}", 1
            while name in self.by_name or (copy > 1 and name in header):
                copy += 1
                name = f"{heading or 'column'} ({copy})"
            self.by_name[name] = Column(self, name, heading, position)
        # A comment may only look like a header, so the names by position still serve.
        is_free = layout.header_is_comment and not {name.lower() for name in self.by_name} & set(by_position)
        self._aliases = dict(zip(by_position, self.by_name, strict=True)) if is_free else {}

    def find(self, name: str) -> str | None:
        def loose(text: str) -> str:
            return canonical_name(" ".join(normalize("NFC", text).split()) or " ")

        if name in self.by_name and f"{name} (2)" not in self.by_name:
            return name
        for spelling in (str, loose, lambda text: loose(text).casefold()):
            wanted = spelling(name)
            found = [key for key, each in self.by_name.items() if wanted in (spelling(key), spelling(each.heading))]
            if len(found) > 1 and name.strip():
                raise InputError(
                    f"{name} could be any of these columns of {self.cells.label}: {', '.join(found)}.",
                    "Type it exactly as in the header; if the header repeats it, rename one.",
                )
            if len(found) == 1:
                return found[0]
        return self._aliases.get(name.strip().lower())

    def has_dates(self, name: str) -> bool:
        first = self.by_name[name].first
        return first is not None and any(dates.moment_of(first, pattern) for pattern in self.date_formats)

    @cached_property
    def usable(self) -> list[str]:
        return [name for name, each in self.by_name.items() if each.is_named and each.first]

    @cached_property
    def late_values(self) -> dict[int, str]:
        """The first number or date of each column that has none among the first rows."""
        waiting = [each.position for each in self.by_name.values() if not any(map(self.is_value, each.sample))]
        found: dict[int, str] = {}
        for position, cell in self.cells.survey(waiting, "[0-9]" if self.date_formats else _MAY_BE_VALUE):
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
        return self.late_mark(voters)

    def late_mark(self, columns: Sequence[Column]) -> str | None:
        cells = self.cells.survey([each.position for each in columns], numbers.MAY_SHOW_MARK)
        return next(filter(None, (numbers.mark_shown(cell) for _, cell in cells)), None)

    def share_origin(self, names: Iterable[str]) -> None:
        """Count these columns' dates from one day, and their times from one time, so that they can be subtracted."""
        wanted = set(names)
        dated = [each for name, each in self.by_name.items() if name in wanted and each.calendar]
        for column in dated:
            first = next(each for each in dated if each.is_clock == column.is_clock)
            if first is not column:
                column.count_from(first.anchor)

    def reconsider(self) -> None:
        """Forget what was left open, now that there is another row to judge by."""
        for holder in (self, *self.by_name.values()):
            decided = vars(holder)
            calendar = decided.get("calendar")
            if decided.get("first", "") is None or (calendar and not calendar.is_settled):
                decided.pop("calendar", None)
            for key in ("first", "mark", "_late_mark"):
                if decided.get(key) is None:
                    decided.pop(key, None)
        vars(self).pop("late_values", None)

    def check_length(self, row: Row) -> None:
        count, width = len(row.cells), self.cells.layout.width
        if count < self.least_cells:
            absent = next(each for each in self.by_name.values() if each.position >= count)
            raise InputError(
                f"{absent.place(row.line)}: the row ends before this column.",
                f"It has {count} of {self.least_cells} cells. Write NA for a missing value, or put # before the line.",
            )
        if count > width or self.must_be_empty:
            for position in (*self.must_be_empty, *range(width, count)):
                if position < count and row.cells[position]:
                    is_comma = self.cells.layout.separator == ","
                    raise InputError(
                        f"{self.cells.label}, line {row.line}, column {position + 1}: "
                        f"“{shortened(row.cells[position])}” is outside the columns of the table.",
                        "If numbers hold commas, put them in quotes or separate cells with semicolons."
                        if is_comma
                        else "Give every column a name, and put text that holds a separator in quotes.",
                    )
