"""What the cells of one column mean. The first rows decide that; what they leave open, the whole file does."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from flint import fmpq

from lmscli import limits
from lmscli.algebra.scalar import IMAGINARY, Scalar
from lmscli.errors import InputError, LimitError
from lmscli.inputs.tables import dates, numbers
from lmscli.inputs.tables.dialect import Row
from lmscli.inputs.tables.layout import REMARKS

if TYPE_CHECKING:
    from lmscli.inputs.tables.columns import Columns

_INDEX_NAME = re.compile(r"Unnamed: [0-9]+|\.\.\.[0-9]+|#|")
# With no other evidence: a comma is decimal where semicolons separate cells, and marks thousands where commas do.
_USUAL_MARKS = {(";", ","): ",", (";", "."): None, (",", ","): ".", (",", "."): "."}


class Column:
    def __init__(self, columns: "Columns", name: str, heading: str, position: int) -> None:
        self._columns, self._cells = columns, columns.cells
        self.name, self.heading, self.position = name, heading, position
        self.anchor = self  # the column from whose first date this one's days are counted
        self._assumed_mark: str | None = None
        self.is_named = not _INDEX_NAME.fullmatch(heading)

    def place(self, line: int) -> str:
        return f"{self._cells.label}, line {line}, column {self.name}"

    def cell_in(self, row: Row) -> str:
        return row.cells[self.position] if self.position < len(row.cells) else ""

    @cached_property
    def sample(self) -> list[str]:
        return [cell for cell in map(self.cell_in, self._cells.sample) if not numbers.is_missing(cell)]

    @cached_property
    def first(self) -> str | None:
        """The first number or date. None if the column is empty or wholly textual."""
        return next(filter(self._columns.is_value, self.sample), None) or self._columns.late_values.get(self.position)

    @cached_property
    def is_numeric(self) -> bool:
        """Whether it is a column of numbers, perhaps with gaps, and not remarks of which a few look like numbers."""
        cells = self.sample[:50]
        is_sparse = len(cells) == 1 < len(self._cells.sample)
        return 2 * sum(map(numbers.is_number, cells)) > len(cells) and not is_sparse and not REMARKS.match(self.heading)

    @cached_property
    def own_mark(self) -> str | None:
        return next(filter(None, map(numbers.mark_shown, self.sample)), None)

    @cached_property
    def mark(self) -> str | None:
        """The decimal mark, unless nothing in the table shows it."""
        mark = self.own_mark or self._assumed_mark or self._columns.mark
        if not mark and not self.is_numeric:
            mark = self._late_mark
        if mark == ",":
            self._cells.notes.add("Commas are read as decimal marks: 1,5 is 1.5.")
        return mark

    @cached_property
    def _late_mark(self) -> str | None:
        return self._columns.late_mark([self])

    def usual_mark(self, sign: str) -> str | None:
        """The decimal mark by which to read `1.234` or `1,234`, whose `sign` is given. None if that is open."""
        separator = self._cells.layout.separator
        if not self.mark:
            return _USUAL_MARKS.get((separator, sign), "." if sign == "." else None)
        # Another column's word is not enough to multiply by a thousand against the usual reading.
        is_contested = _USUAL_MARKS.get((separator, sign)) == sign != self.mark and not self.own_mark
        return self._late_mark if is_contested else self.mark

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
        rivals = [] if given else dates.year_first_rivals(self._with_digits(), patterns)
        place = f"{self._cells.label}, column {self.name}"
        calendar = dates.settle_calendar(self.first, patterns + rivals, self._with_digits(), place)
        shared = self.anchor.calendar if self.anchor is not self else None
        if shared and not (calendar.is_settled and shared.is_settled):
            raise InputError(f"{place}: day and month cannot be told apart.", "Give --date-format dmy or mdy.")
        if shared and shared.origin.has_zone != calendar.origin.has_zone:
            raise InputError(f"{place}: only one of it and {self.anchor.name} has time zones.", "Give both or neither.")
        return calendar._replace(origin=shared.origin) if shared else calendar

    def _with_digits(self) -> Iterator[str]:
        yield from (cell for _, cell in self._cells.survey([self.position], "[0-9]"))

    @property
    def is_clock(self) -> bool:
        return self.calendar is not None and self.calendar.pattern == dates.TIME_ALONE

    def count_from(self, anchor: "Column") -> None:
        self.anchor = anchor
        vars(self).pop("calendar")

    def note_conventions(self, used: Sequence["Column"] = ()) -> None:
        notes = self._cells.notes
        if self.calendar:
            notes.add(f"{self.name} is in days since {self.anchor.first}{self.calendar.order}.")
            has_days = any(each.calendar and not each.is_clock for each in used)
            if self.is_clock and not has_days and self._passes_midnight:
                notes.caution(f"The times in {self.name} go back at midnight. Add the dates, or write 25:00 for 1:00.")
        elif self.first and self.first.endswith("%"):
            notes.add(f"{self.name} is in per cent: 5% is read as 0.05.")
        elif pattern := dates.format_in_disguise(self.sample):
            notes.caution(f"{self.name} is read as numbers. If {self.first} is a date, give --date-format {pattern}.")

    @cached_property
    def _passes_midnight(self) -> bool:
        return dates.passes_midnight(self._with_digits())

    def plain_spelling(self, cell: str) -> str | None:
        """A decimal as Python would write it, or None."""
        sign = "," if "," in cell else "." if "." in cell or "．" in cell else ""
        mark = self.usual_mark(sign) if sign else "."
        if sign and not self.mark and self._cells.layout.separator != "," and numbers.is_grouped_amount(cell):
            mark = numbers.mark_shown(cell)
        plain = numbers.plain_spelling(cell, mark) if mark else None
        if plain and sign == "," and not self.mark:
            meaning = "a decimal mark" if mark == "," else "marking thousands"
            self._cells.notes.add(f"In column {self.name}, a comma before three digits is read as {meaning}.")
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
            raise LimitError(f"{self.place(line)}: {shortened(cell)} is past the limits of {limit}.") from None
        if number is not None:
            # A live pipe may show the other mark later, when this cell has already been used.
            if not self.calendar and (sign := "," if "," in cell else "." if "." in cell else "") and not self.mark:
                self._assumed_mark = self.usual_mark(sign)
            return Scalar(number)
        if numbers.is_missing(cell):
            return None
        raise self._bad_cell(cell, line)

    def _bad_cell(self, cell: str, line: int) -> InputError:
        found = f"{self.place(line)}: “{shortened(cell)}”"
        if self.calendar:
            return InputError(f"{found} is not a date like {self.first}.", "Mend it, or give --date-format.")
        if numbers.mark_shown(cell) and self.mark:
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


def shortened(cell: str) -> str:
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in cell[:40]) + "…" * (len(cell) > 40)
