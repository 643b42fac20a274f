"""What the cells of each column mean. The first rows decide that; what they leave open, the whole file does."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Protocol
from unicodedata import normalize

from flint import fmpq

from lmscli import limits
from lmscli.algebra.scalar import IMAGINARY, Scalar
from lmscli.errors import InputError, LimitError
from lmscli.inputs.tables import dates, numbers
from lmscli.inputs.tables.dialect import Row
from lmscli.inputs.tables.layout import IsValue, Layout
from lmscli.syntax.vocabulary import canonical_name

_INDEX_NAME = re.compile(r"Unnamed: [0-9]+|\.\.\.[0-9]+|#|")
# Loose enough to pass every number and date, and tight enough to spare Python most names and codes.
_MAY_BE_VALUE = (
    r"(?i)^[^a-z]*[0-9][^a-z]*([edijt][^a-z]*){0,3}([ap]m)? ?(z|utc|gmt)?$|^[^a-z]*[０-９]"
    r"|\b(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*[ -][0-9]"
)
# With no other evidence: a comma is decimal where semicolons separate cells, and marks thousands where commas do.
_USUAL_MARKS = {(";", ","): ",", (";", "."): None, (",", ","): "."}


class Cells(Protocol):
    """The text of a table: a file, or what has arrived of a pipe."""

    label: str
    layout: Layout
    sample: list[Row]

    def note(self, text: str) -> None: ...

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
        self.least_cells = kept[-1] + 1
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
        shown = {each.own_mark for each in self.by_name.values()} - {None}
        if shown:
            return shown.pop() if len(shown) == 1 else None
        cells = self.cells.survey([each.position for each in self.by_name.values()], numbers.MAY_SHOW_MARK)
        return next(filter(None, (numbers.mark_shown(cell) for _, cell in cells)), None)

    def reconsider(self) -> None:
        """Forget what was left open, now that there is another row to judge by."""
        for holder in (self, *self.by_name.values()):
            decided = vars(holder)
            calendar = decided.get("calendar")
            if decided.get("first", "") is None or (calendar and not calendar.is_settled):
                decided.pop("calendar", None)
            for key in ("first", "mark"):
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
                        f"“{_shortened(row.cells[position])}” is outside the columns of the table.",
                        "If numbers hold commas, put them in quotes or separate cells with semicolons."
                        if is_comma
                        else "Give every column a name, and put text that holds a separator in quotes.",
                    )


class Column:
    def __init__(self, columns: Columns, name: str, heading: str, position: int) -> None:
        self._columns, self._cells = columns, columns.cells
        self.name, self.heading, self.position = name, heading, position
        self.is_named = not _INDEX_NAME.fullmatch(heading)

    def place(self, line: int) -> str:
        return f"{self._cells.label}, line {line}, column {self.name}"

    @cached_property
    def sample(self) -> list[str]:
        cells = (row.cells[self.position] for row in self._cells.sample if self.position < len(row.cells))
        return [cell for cell in cells if not numbers.is_missing(cell)]

    @cached_property
    def first(self) -> str | None:
        """The first number or date. None if the column is empty or wholly textual."""
        return next(filter(self._columns.is_value, self.sample), None) or self._columns.late_values.get(self.position)

    @cached_property
    def own_mark(self) -> str | None:
        return next(filter(None, map(numbers.mark_shown, self.sample)), None)

    @cached_property
    def mark(self) -> str | None:
        """The decimal mark, unless nothing in the table shows it."""
        mark = self.own_mark or self._columns.mark
        if mark == ",":
            self._cells.note("Commas are read as decimal marks: 1,5 is 1.5.")
        return mark

    def usual_mark(self, sign: str) -> str | None:
        """The decimal mark by which to read `1.234` or `1,234`, whose `sign` is given."""
        return self.mark or _USUAL_MARKS.get((self._cells.layout.separator, sign), "." if sign == "." else None)

    @cached_property
    def calendar(self) -> dates.Calendar | None:
        """How to read the column's dates, if it holds dates."""
        if self.first is None:
            return None
        known, given = dates.formats_of(self.first), self._columns.date_formats
        patterns = [pattern for pattern in given if dates.moment_of(self.first, pattern)]
        if known and given and not patterns and not set(known) & {"%Y-%m-%d", dates.TIME_ALONE}:
            raise InputError(f"{self._cells.label}, column {self.name}: {self.first} does not fit --date-format.")
        patterns = patterns or known
        # 1/2024 is a fraction and 20240105 an integer, unless the whole column reads as dates.
        doubtful = filter(numbers.is_number, self.sample) if numbers.is_number(self.first) else ()
        if not patterns or not all(dates.moment_of(cell, patterns[0]) for cell in doubtful):
            return None
        every_cell = (cell for _, cell in self._cells.survey([self.position], "[0-9]"))
        return dates.settle_calendar(self.first, patterns, every_cell, f"{self._cells.label}, column {self.name}")

    def note_conventions(self) -> None:
        if self.calendar:
            self._cells.note(f"{self.name} is in days since {self.first}{self.calendar.order}.")
        elif self.first and self.first.endswith("%"):
            self._cells.note(f"{self.name} is in per cent: 5% is read as 0.05.")

    def plain_spelling(self, cell: str) -> str | None:
        """A decimal as Python would write it, or None."""
        sign = "," if "," in cell else "." if "." in cell or "．" in cell else ""
        mark = self.usual_mark(sign) if sign else "."
        plain = numbers.plain_spelling(cell, mark) if mark else None
        if plain and sign == "," and not self.mark:
            meaning = "a decimal mark" if mark == "," else "marking thousands"
            self._cells.note(f"In column {self.name}, a comma before three digits is read as {meaning}.")
        return plain

    def value(self, cell: str, line: int) -> Scalar | None:
        """None for a missing value."""
        try:
            if self.calendar:
                elapsed = self.calendar.nanoseconds_since_first(cell)
                number = None if elapsed is None else fmpq(elapsed, dates.NANOSECONDS_A_DAY)
            elif (number := numbers.decimal_value(cell)) is None or ("." in cell and self.usual_mark(".") != "."):
                plain = self.plain_spelling(cell)
                number = numbers.decimal_value(plain) if plain else numbers.fraction_value(cell)
                if number is None and (parts := numbers.complex_parts(cell)):
                    real, imaginary = (Scalar(numbers.decimal_value(part)) for part in parts)
                    return real + imaginary * IMAGINARY
        except OverflowError:
            limit = f"{limits.DIGITS:,} digits and an exponent of {limits.DECIMAL_EXPONENT:,}"
            raise LimitError(f"{self.place(line)}: {_shortened(cell)} is past the limits of {limit}.") from None
        if number is not None:
            return Scalar(number)
        if numbers.is_missing(cell):
            return None
        raise self._bad_cell(cell, line)

    def _bad_cell(self, cell: str, line: int) -> InputError:
        found = f"{self.place(line)}: “{_shortened(cell)}”"
        if self.calendar:
            return InputError(f"{found} is not a date like {self.first}.", "Mend it, or give --date-format.")
        if numbers.is_number(cell) and self.mark:
            word = "comma" if self.mark == "," else "point"
            return InputError(f"{found} does not fit the decimal {word} of the other cells.", "Use one decimal mark.")
        if numbers.is_number(cell):
            return InputError(
                f"{found} is ambiguous: its mark may be decimal, or may group thousands.",
                "Remove the thousands separators; or, if it is a decimal mark, add a zero to one cell, as in 1.2340.",
            )
        if numbers.SPREADSHEET_ERROR.match(cell):
            return InputError(f"{found} is a spreadsheet error.", "Mend its formula, or empty the cell.")
        if re.fullmatch(r"\([0-9]+\)|[0-9.,]+-", cell):
            return InputError(f"{found} is not a finite number.", "If it is negative, put a minus sign before it.")
        if self.first is None:
            return InputError(f"{found} is text, like the rest of this column.", "For dates, give --date-format.")
        return InputError(f"{found} is not a finite number.", "Mend it, or write NA and add --drop-missing.")


def _shortened(cell: str) -> str:
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in cell[:40]) + "…" * (len(cell) > 40)
