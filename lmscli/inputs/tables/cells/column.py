"""What the cells of one column mean. The first rows decide that; what they leave open, the whole file does."""

import math
import re
import shlex
from collections import Counter
from collections.abc import Iterator, Sequence
from fractions import Fraction
from functools import cached_property

from flint import fmpq

from lmscli import limits
from lmscli.algebra.decimals import decimal_text
from lmscli.algebra.scalar import IMAGINARY, Scalar, scalar
from lmscli.errors import InputError, LimitError
from lmscli.inputs.tables import dates, numbers
from lmscli.inputs.tables.cells import doubts
from lmscli.inputs.tables.cells.source import Cells, Neighbours
from lmscli.inputs.tables.notes import BadRow, shortened
from lmscli.inputs.tables.text.dialect import Row
from lmscli.syntax.vocabulary import written_name

_INDEX_NAME = re.compile(r"Unnamed: [0-9]+|\.\.\.[0-9]+|#|")
_SAYS_MINUTES = re.compile(r"(?i)(?<![a-z:])(m+|mins?|minutes) ?: ?(s+|secs?|seconds)\b|[(\[]min[)\]]")
# With no other evidence: a comma is decimal where semicolons separate cells, and marks thousands where commas do.
_USUAL_MARKS = {(";", ","): ",", (";", "."): None, (",", ","): ".", (",", "."): "."}


class Column:
    """The column at `position` in each row. `heading` is what the header has over it, and `name` is unique."""

    def __init__(self, columns: Neighbours, name: str, heading: str, position: int) -> None:
        self._columns, self._cells, self._options = columns, columns.cells, columns.cells.layout.options
        self.name, self.heading, self.position = name, heading, position
        self.anchor = self  # the column from whose first date this one's days are counted
        self.cycle: doubts.Cycle | None = None  # if its times start again, and that is to be counted
        self.is_hidden = position in self._cells.hidden_columns
        marks = (numbers.rough_value(text) for text in self._options.missing)
        self.missing_numbers = {number for number in marks if number is not None}
        self._assumed_mark: str | None = None
        self._currency = ""
        self._cycles: list[doubts.Cycle] | None = None
        self._followed_to = 0
        self._is_confirmed = False

    def place(self, line: int) -> str:
        """Return the words by which a message names this column's cell on a line."""
        return f"{self._cells.label}, line {line}, column {self.name}"

    def cell_in(self, row: Row) -> str:
        """Return the text of this column's cell in a row, which is empty if the row ends before it."""
        return row.cells[self.position] if self.position < len(row.cells) else ""

    def is_missing(self, cell: str) -> bool:
        """Return whether a cell marks a missing value, in a usual way or as --missing says."""
        if numbers.is_missing(cell) or cell in self._options.missing:
            return True
        if not self.missing_numbers:
            return False
        return numbers.rough_value(cell, self._options.decimal_mark) in self.missing_numbers

    @cached_property
    def sample(self) -> list[str]:
        """The column's cells in the first rows, less the missing ones."""
        return [cell for cell in map(self.cell_in, self._cells.sample) if not self.is_missing(cell)]

    @property
    def is_unnamed(self) -> bool:
        """Whether the heading is empty, or is one that pandas or R makes up for a column with no name."""
        return bool(_INDEX_NAME.fullmatch(self.heading))

    @cached_property
    def is_index(self) -> bool:
        """Whether the column has no name, and holds labels or the row numbers that pandas or R wrote."""
        is_first = all(not cell for row in self._cells.sample[:1] for cell in row.cells[: self.position])
        are_integers = all(cell.isdigit() for cell in self.sample)
        return self.is_unnamed and (not is_first or are_integers or not self.first)

    @property
    def counts_rows(self) -> bool:
        """Whether the column's first cells count up by one, from 0 or from 1."""
        return any(self.sample == list(map(str, range(first, first + len(self.sample)))) for first in (0, 1))

    @cached_property
    def first(self) -> str | None:
        """The first number or date in the column, or None if it is empty or wholly textual."""
        return next(filter(self._columns.is_value, self.sample), None) or self._columns.late_values.get(self.position)

    @cached_property
    def is_numeric(self) -> bool:
        """Whether the column holds numbers, perhaps with gaps, and not remarks of which a few look like numbers."""
        cells = self.sample[:50]
        is_sparse = len(cells) == 1 < len(self._cells.sample)
        return 2 * sum(map(numbers.is_number, cells)) > len(cells) and not is_sparse

    @cached_property
    def own_mark(self) -> str | None:
        """The decimal mark that is stated, or that the column's first cells show, or else None."""
        return self._options.decimal_mark or next(filter(None, map(numbers.mark_shown, self.sample)), None)

    @cached_property
    def mark(self) -> str | None:
        """The decimal mark, unless nothing in the table shows it."""
        mark = self.own_mark or self._assumed_mark or self._columns.mark
        if not mark and not self.is_numeric:
            mark = self._late_mark
        if mark == "," and not self._options.decimal_mark:
            self._cells.notes.add("Commas are read as decimal marks: 1,5 is 1.5.")
        return mark

    @cached_property
    def _late_mark(self) -> str | None:
        return late_mark(self._cells, [self])

    def usual_mark(self, sign: str) -> str | None:
        """Return the decimal mark by which to read `1.234` or `1,234`, whose `sign` is given, or None if unsure."""
        separator = self._cells.layout.separator
        if not self.mark:
            usual = _USUAL_MARKS.get((separator, sign), "." if sign == "." else None)
            return None if usual == sign and separator != "," and self._unlike_sizes[sign] else usual
        # Another column's word is not enough to multiply by a thousand against the usual reading.
        is_contested = _USUAL_MARKS.get((separator, sign)) == sign != self.mark and not self.own_mark
        return self._late_mark if is_contested else self.mark

    @cached_property
    def _unlike_sizes(self) -> dict[str, tuple[str, str] | None]:
        """For each sign, two cells such as 950 and 1.900, which speak against its being a decimal mark."""
        pattern = r"^-?[1-9][0-9]{0,2}([.,][0-9]{3})?$"
        return {sign: doubts.may_group_thousands(self._cells_with(pattern), sign) for sign in ".,"}

    @cached_property
    def is_per_cent(self) -> bool:
        """Whether most of the column's first cells, other than zeros, have a per cent sign."""
        if "%" not in "".join(self.sample):
            return False
        signs = Counter("%" in cell for cell in self.sample if numbers.rough_value(cell))
        return signs[True] > signs[False] or (signs[True] == signs[False] > 0 and "%" in self.sample[0])

    @cached_property
    def calendar(self) -> dates.Calendar | None:
        """The format and origin of the column's dates, or None if it has none.

        Raises InputError if that is in doubt.
        """
        if self.first is None:
            return None
        known, given = dates.formats_of(self.first), self._options.date_formats
        if known == [dates.TIME_ALONE] and self._says_minutes:
            known = [dates.MINUTES]
        patterns = [pattern for pattern in given if dates.moment_of(self.first, pattern)]
        if known and given and not patterns and not set(known) & {"%Y-%m-%d", dates.TIME_ALONE, dates.MINUTES}:
            raise InputError(f"{self._cells.label}, column {self.name}: {self.first} does not fit --date-format.")
        if self._options.numbers_are_not_dates and numbers.is_number(self.first):
            known = []
        patterns = patterns or known
        # 1/2024 is a fraction and 20240105 an integer, unless the whole column reads as dates.
        doubtful = filter(numbers.is_number, self.sample) if numbers.is_number(self.first) else ()
        if not patterns or not all(dates.moment_of(cell, patterns[0]) for cell in doubtful):
            return None
        rivals = [] if given else dates.year_first_rivals(self._with_digits(), patterns)
        place = f"{self._cells.label}, column {self.name}"
        first_year = self._options.first_year or dates.FIRST_YEAR
        calendar = dates.settle_calendar(self.first, patterns + rivals, self._with_digits(), place, first_year)
        shared = self.anchor.calendar if self.anchor is not self else None
        if shared and not (calendar.is_settled and shared.is_settled):
            raise InputError(f"{place}: day and month cannot be told apart.", "Give --date-format dmy or mdy.")
        if shared and shared.origin.has_zone != calendar.origin.has_zone:
            raise InputError(f"{place}: only one of it and {self.anchor.name} has time zones.", "Give both or neither.")
        return calendar._replace(origin=shared.origin) if shared else calendar

    @property
    def _says_minutes(self) -> bool:
        lines = self._cells.layout.subheadings
        headings = [self.heading, *(line.cells[self.position] for line in lines if self.position < len(line.cells))]
        return any(_SAYS_MINUTES.search(text) or text == "min" for text in headings) or any(
            dates.formats_of(cell) == [dates.MINUTES] for cell in self.sample[:20]
        )

    def _cells_with(self, pattern: str) -> Iterator[str]:
        yield from (cell for _, cell in self._cells.survey([self.position], pattern))

    def _with_digits(self) -> Iterator[str]:
        return self._cells_with("[0-9]")

    @property
    def is_clock(self) -> bool:
        """Whether the column holds times with no date."""
        return self.calendar is not None and not re.search("%[dmbBYyj]", self.calendar.pattern)

    def count_from(self, anchor: "Column") -> None:
        """Count this column's days from the first date of another."""
        self.anchor = anchor
        vars(self).pop("calendar")

    def read_like(self, other: "Column") -> None:
        """Count dates from the first of another table's column, and in its format where they fit that."""
        calendar, first = other.calendar, self.first or ""
        if calendar and calendar.is_settled and calendar.nanoseconds_since_first(first) is not None:
            self.anchor, self.calendar = other.anchor, calendar
        elif self.calendar and calendar and self.is_clock == other.is_clock:
            self.count_from(other.anchor)
        elif self.calendar:
            raise InputError(f"{self._cells.label}, column {self.name}: {first} is not a value like {other.first}.")
        if self.calendar and other.cycle and other.cycle.lines:
            other.days_until(first)  # which refuses, as the day is not known

    def days_until(self, text: str) -> Scalar | None:
        """Return the value that this column would give a typed date, or None unless both are dates.

        Raises InputError if the text could stand for more than one moment.
        """
        if not (calendar := self.calendar):
            return None
        is_own = calendar.is_settled and dates.moment_of(text, calendar.pattern)
        patterns = [calendar.pattern] if is_own else dates.formats_of(text) or dates.compact_formats_of(text)
        elapsed = {
            calendar._replace(pattern=pattern).nanoseconds_since_first(text)
            for pattern in patterns
            if is_own or (pattern in (dates.TIME_ALONE, dates.MINUTES)) == self.is_clock
        }
        if not elapsed:
            return None
        if len(elapsed) != 1 or (nanoseconds := elapsed.pop()) is None or (self.cycle and self.cycle.lines):
            hint = "Give a number of days." if self.cycle else f"Write it like {self.first}, or as a number of days."
            raise InputError(f"It is not clear what {text} is among the dates of {self.name}.", hint)
        return scalar(nanoseconds) / dates.NANOSECONDS_A_DAY

    def date_at(self, days: Scalar, is_rounded: bool) -> str | None:
        """Return the date that a value of this column stands for, or None if it has no dates or that one is unknown.

        If it `is_rounded`, that is the day in which the value falls, or the nearest second if the column has times.
        Otherwise it is None unless the value is a whole number of seconds.
        """
        if not (self.calendar and self.calendar.is_settled) or days.symbols or not days.is_real():
            return None
        value = (
            Fraction(int(days.rational.p), int(days.rational.q))
            if days.rational is not None
            else Fraction(decimal_text(days, 15))
        )
        seconds = (value * dates.NANOSECONDS_A_DAY + self.calendar.origin.nanoseconds) / 10**9
        shows_time = any(dates.has_time(cell, self.calendar.pattern) for cell in self.sample[:20])
        if is_rounded:
            return self.calendar.text_at(round(seconds) if shows_time else math.floor(seconds), shows_time)
        is_whole = days.rational is not None and seconds.denominator == 1
        return self.calendar.text_at(int(seconds), shows_time or seconds % 86_400 != 0) if is_whole else None

    def reconsider(self, is_sample_longer: bool) -> None:
        """Forget what was left open about the column, now that a live pipe has brought another row to judge by."""
        decided = vars(self)
        calendar = decided.get("calendar")
        if decided.get("first", "") is None or (calendar and not calendar.is_settled):
            decided.pop("calendar", None)
        for key in ("first", "mark", "_late_mark", "_unlike_sizes"):
            if decided.get(key) is None or key == "_unlike_sizes":
                decided.pop(key, None)
        if is_sample_longer:
            decided.pop("sample", None)
        self._is_confirmed = False

    def confirm(self, used: Sequence["Column"]) -> None:
        """Note how a column that is to be fitted is read. Raises InputError if another reading is as likely."""
        place, options = f"{self._cells.label}, column {self.name}", self._options
        if self.calendar:
            self._cells.notes.add(f"{self.name} is in days since {self.anchor.first}{self.calendar.order}.")
        elif self.is_per_cent and options.applies_unit_signs is not False:
            self._cells.notes.add(f"{self.name} is in per cent: 5% is read as 0.05.")
        if self._is_confirmed:
            return
        if not options.numbers_are_not_dates and (pattern := self._format_in_disguise()):
            line = next(row.line for row in self._cells.sample if self.cell_in(row) == self.first)
            one, other, otherwise = ("season", "month", "%Y-%m") if self.calendar else ("date", "number", "none")
            raise InputError(
                f"{self.place(line)}: {self.first} may be a {one} or a {other}.",
                f"Give --date-format {pattern} for {one}s, or --date-format {otherwise} for {other}s.",
            )
        if self.calendar and self.calendar.has_short_years and not options.first_year:
            doubts.refuse_split_century(self._with_digits(), self.calendar, place)
        if self.calendar and not any(self.is_clock and each.calendar and not each.is_clock for each in used):
            self._follow_cycles(self.calendar.pattern)
        self._is_confirmed = True

    def _format_in_disguise(self) -> str | None:
        if not self.calendar:
            return dates.format_in_disguise(self.sample)
        is_open = self.calendar.pattern == "%Y-%m" and not self._options.date_formats and len(set(self.sample)) > 1
        return "%Y-%y" if is_open and all(dates.moment_of(cell, "%Y-%y") for cell in self.sample) else None

    def _follow_cycles(self, pattern: str) -> None:
        if self._cycles is None:
            self._cycles = [] if self._options.rolls_over is False else doubts.cycles_of(pattern, self.first or "")
        leading = r"^([0-9]*)[^AaPp]*([AaPp]?)" if self.is_clock else "(.*)"
        for line, cell in self._cells.changes(self.position, leading) if self._cycles else ():
            if line > self._followed_to and (nanoseconds := doubts.since_start_of_cycle(cell, pattern)) is not None:
                self._followed_to = line
                for cycle in self._cycles:
                    cycle.follow(line, nanoseconds)
                if not self._options.rolls_over and not any(cycle.is_orderly for cycle in self._cycles):
                    return
        rolled = next((cycle for cycle in self._cycles if cycle.has_rolled_over), None)
        if self._options.rolls_over:
            self.cycle = rolled or next((cycle for cycle in self._cycles if cycle.is_possible), None)
        elif rolled:
            raise InputError(
                f"{self.place(rolled.lines[0])}: the values may run on past {rolled.event} here, or jump back.",
                "Give --rollover forward if they run on, or --rollover none to take them as they stand.",
            )

    def has_usual_sign(self, cell: str) -> bool:
        """Return whether the cell's per cent or currency sign, or its lack of one, agrees with the column's."""
        sign = numbers.unit_sign(cell)
        if self._options.applies_unit_signs is not None:
            return True
        if sign not in ("", "%"):
            self._currency = self._currency or next(filter(None, map(numbers.unit_sign, self.sample)), sign)
            return sign == self._currency
        return bool(sign) == self.is_per_cent or not numbers.rough_value(cell)

    def plain_spelling(self, cell: str) -> str | None:
        """Return the decimal in a cell as Python would write it, or None if it holds none or its mark is in doubt."""
        if self._options.applies_unit_signs is False:
            cell = cell.removesuffix("%").rstrip()
        sign = "," if "," in cell else "." if "." in cell or "．" in cell else ""
        mark = self.usual_mark(sign) if sign else "."
        if sign and not self.mark and self._cells.layout.separator != "," and numbers.is_grouped_amount(cell):
            mark = numbers.mark_shown(cell)
        plain = numbers.plain_spelling(cell, mark) if mark else None
        if plain and sign == "," and not self.mark:
            meaning = "a decimal mark" if mark == "," else "marking thousands"
            self._cells.notes.add(f"In column {self.name}, a comma before three digits is read as {meaning}.")
        return plain

    def read(self, row: Row) -> Scalar | None:
        """Return the value in this row, or None if it is missing. Raises InputError if the cell cannot be read."""
        cell, line = self.cell_in(row), row.line
        if self._options.missing and self.is_missing(cell):
            return None
        try:
            if self.calendar:
                elapsed = self.calendar.nanoseconds_since_first(cell)
                if elapsed is not None and self.cycle:
                    elapsed += self.cycle.nanoseconds_at(line)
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
            if not self.has_usual_sign(cell):
                raise self._unlike_sign(cell, line)
            # A live pipe may show the other mark later, when this cell has already been used.
            if not self.calendar and (sign := "," if "," in cell else "." if "." in cell else "") and not self.mark:
                self._assumed_mark = self.usual_mark(sign)
            return Scalar(number)
        if numbers.is_missing(cell):
            return None
        raise self._bad_cell(cell, line)

    def _unlike_sign(self, cell: str, line: int) -> InputError:
        other = next(
            (each for each in self.sample if self.has_usual_sign(each) and numbers.rough_value(each)), "the others"
        )
        found = f"{self.place(line)}: “{shortened(cell)}” is in another unit than {other}, or its sign is a slip."
        if "%" in cell or self.is_per_cent:
            hint = "Give --unit-signs ignore to read 5% as 5, or --unit-signs apply to read it as 0.05 and 5 as 5."
        else:
            hint = "Convert it, or give --unit-signs ignore to take the amounts as they stand."
        return InputError(found, hint)

    def _bad_cell(self, cell: str, line: int) -> InputError:
        found = f"{self.place(line)}: “{shortened(cell)}”"
        as_missing = f"If it marks a missing value, add --missing {shlex.quote(shortened(cell))} --drop-missing."
        if cell == numbers.UNSAVED:
            hint = "Open the workbook in a spreadsheet and save it, which calculates it."
            return BadRow(f"{self.place(line)}: the formula was saved without its result.", hint)
        if self.calendar:
            return BadRow(f"{found} is not a date like {self.first}.", "Mend it, or give --date-format.")
        if numbers.mark_shown(cell) and self.mark:
            word = "comma" if self.mark == "," else "point"
            return BadRow(f"{found} does not fit the decimal {word} of the other cells.", "Use one --decimal-mark.")
        if numbers.is_number(cell):
            sign, other = (",", ".") if "," in cell else (".", ",")
            return InputError(
                f"{found} is ambiguous: its mark may be decimal, or may group thousands.",
                f"Give --decimal-mark {sign} if it is decimal, or --decimal-mark {other} for thousands.",
            )
        if numbers.SPREADSHEET_ERROR.match(cell):
            return BadRow(f"{found} is a spreadsheet error.", as_missing)
        if re.fullmatch(r"\([0-9]+\)|[0-9.,]+-", cell):
            return BadRow(f"{found} is not a finite number.", "If it is negative, put a minus sign before it.")
        if cell.startswith('"'):
            return BadRow(f"{found} is a quoted cell that does not end at a separator.", "Close its quotes.")
        if self.first is None:
            return InputError(f"{found} is text, like the rest of this column.", self._advice_on_text(cell))
        if not self._cells.layout.header and line == self._cells.sample[0].line and cell[0].isalpha():
            as_missing = f"If this line holds the names, give --header {line}."
        elif not self.is_numeric:
            as_missing += f" If the values are levels, write factor({written_name(self.name)})."
        return BadRow(f"{found} is not a finite number.", as_missing)

    def _advice_on_text(self, cell: str) -> str:
        as_factor = (
            f"ls and wls take it as a factor: write factor({written_name(self.name)}) among the x's. "
            f"In --fit, a[{self.name}] is a parameter for each level."
        )
        if re.search(r"[0-9] ?(±|\+/?-) ?[0-9.]|^-?[0-9]*\.[0-9]+\([0-9]+\)$", cell):
            return "Put the value and its error in two columns, and give the second to wls --sigma."
        if len(re.findall("[0-9]+", cell)) > 1:
            return f"For dates, give --date-format. {as_factor}"
        if re.search("[0-9]", cell) or len(set(self.sample)) == len(self.sample):
            return as_factor
        level = next((each for each in self.sample if each.lower() in ("yes", "y", "true", "t")), cell)
        indicator = f"{self.name}[{shortened(level)}]"
        indicator = indicator if written_name(self.name) == self.name else f"{{{indicator}}}"
        return f"Write {indicator} for 1 in the rows with {shortened(level)}, and 0 in the others. {as_factor}"


def late_mark(cells: Cells, columns: Sequence[Column]) -> str | None:
    """Return the first decimal mark that any cell of these columns shows, anywhere in the table."""
    found = cells.survey([each.position for each in columns], numbers.MAY_SHOW_MARK)
    return next(filter(None, (numbers.mark_shown(cell) for _, cell in found)), None)
