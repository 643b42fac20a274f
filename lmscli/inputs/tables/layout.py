"""Where the table is in a file: its separator, its header and its first row, judged from the first lines."""

import re
from collections import Counter
from collections.abc import Callable
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from lmscli import limits
from lmscli.errors import InputError, LimitError, counted
from lmscli.inputs.tables.blocks import Block
from lmscli.inputs.tables.dates import is_date, moment_of
from lmscli.inputs.tables.dialect import WHITESPACE, Row, rows_in, split_line
from lmscli.inputs.tables.numbers import SPREADSHEET_ERROR, is_missing, is_number

_SEPARATORS = ("\t", ";", "|", WHITESPACE, ",")  # the first wins a tie
_HEADER_LINES = 6
_BYTES_JUDGED = 4000
_COMMENT_MARKS = ("#", "% ", "// ")
_UNIT = (
    r"(?:[pnuµμmcdhkMG]?(?:m|g|s|A|K|V|W|J|N|Pa|Hz|F|H|T|C|[lL]|mol|Ω|[oO]hms?|bar|eV|Wh|B)|°[CF]?|deg ?[CF]?|rad|%|1"
    r"|min|sec|hr?|d|yr|in|ft|mi|lbs?|psi|rpm|ppm|dB|mph|USD|EUR|GBP|[$€£]|a\.u\.|(?i:units?|counts?|seconds?|minutes"
    r"|hours|days|years|met(?:er|re)s?|volts?|amps?|grams?|degrees|inch|lbf|kgf|smp))(?:\^?-?[1-4]|[²³])?"
)
_FAULTY = re.compile(r"[<>≤≥~≈]? ?[-+.0-9].*|(?i:unknown|n\.? ?d\.?|overflow|pending|tbd)")
_FAULTY_OR_NAME = re.compile(r"(?i)absent|missing|err(or)?")
_YEAR = re.compile(r"(1[5-9]|20)[0-9]{2}")
# Instruments head a last column so, and end each row before it.
REMARKS = re.compile(r"(?i)(comment|note|remark)s?")
_UNITS = re.compile(rf"|-+|\(.*\)|\[.*\]|{_UNIT}(?:[/*· ]{_UNIT})*")

IsValue = Callable[[str], bool]


class Layout(NamedTuple):
    """`header` has a name, perhaps empty, for each cell of a row. It is None if the file has no header."""

    separator: str
    header: list[str] | None
    width: int
    first_line: int
    notes: list[str]
    header_is_comment: bool = False


class _Shape(NamedTuple):
    """What the last rows of the head look like: their usual length, and the cells that hold numbers or dates."""

    width: int
    value_positions: list[int]
    digits: int


def value_test(date_formats: tuple[str, ...]) -> IsValue:
    @lru_cache(maxsize=4096)
    def is_value(cell: str) -> bool:
        return is_number(cell) or is_date(cell) or any(moment_of(cell, pattern) for pattern in date_formats)

    return is_value


def find_layout(head: Block, label: str, is_value: IsValue, separator: str | None = None) -> Layout | None:
    """The layout, or None if these lines hold no row of data."""
    lines = head.lines()
    if lines and (declared := re.fullmatch(r'"?sep=(.)"?[,;\t ]*', lines[0], re.IGNORECASE)):
        if not declared[1].isascii() or declared[1].isalnum() or declared[1] in '"+-.':
            raise InputError(f"{label}, line 1: {declared[1]} cannot separate cells.", "Use commas or tabs.")
        separator, head = declared[1], head.part(2)
    candidates = [each for each in _SEPARATORS if each.encode() in head.data or each in (",", WHITESPACE)]
    readings = [_Reading(head, each, label, is_value) for each in ([separator] if separator else candidates)]
    best = max(readings, key=_Reading.merit)
    return best.layout() if best.shape.value_positions else None


def no_data(head: Block, label: str) -> InputError:
    if not head.data.strip():
        return InputError(f"{label} is empty.")
    hint = "A table has rows of numbers, separated by commas, semicolons, tabs or spaces."
    if re.search(rb"(?m)^#[0-9]", head.data):
        hint = "A line that starts with # is a comment; put quotes round a first cell that starts with it."
    return InputError(f"{label} has no rows of data.", hint)


class _Reading:
    """The head of a file as one separator would split it."""

    def __init__(self, head: Block, separator: str, label: str, is_value: IsValue) -> None:
        self.head, self.separator, self.label, self.is_value = head, separator, label, is_value
        self.rows = list(rows_in(head, separator, label, strict=False))
        if any(len(row.cells) > limits.ROW_CELLS for row in self.rows[-1:]):
            raise LimitError(f"{label} has a row of over {limits.ROW_CELLS:,} cells, the limit.")
        self.shape = self._shape()
        self.start = next((index for index, row in enumerate(self.rows) if self._is_whole(row)), None)
        if self.start is None:
            self.start = next((index for index, row in enumerate(self.rows) if self._has_value(row)), 0)
        self.headings = self._headings()

    def merit(self) -> tuple[bool, bool, int, bool]:
        width = self.shape.width
        headers = [self._names(self.rows[index]) for index in self.headings]
        fits_header = width > 1 and any(len(names) == width or self._has_remarks(names) for names in headers)
        return bool(self.shape.value_positions), fits_header, self.shape.digits, width > 1

    def _has_remarks(self, names: list[str]) -> bool:
        return len(names) == self.shape.width + 1 and bool(REMARKS.fullmatch(names[-1]))

    def _shape(self) -> _Shape:
        # The count must not depend on the separator, or the reading with fewest cells would find most digits.
        count = max(_BYTES_JUDGED * self.head.line_count // max(len(self.head.data), 1), 3)
        judged = [row.cells for row in self.rows[-count:]]
        judged = [cells for cells in judged if any(map(self.is_value, cells))]
        if not judged:
            return _Shape(0, [], 0)
        # Later rows win a tie, as the earlier may be titles.
        width = Counter(len(cells) for cells in reversed(judged)).most_common(1)[0][0]
        positions, digits = [], 0
        full = [cells[:width] for cells in judged if len(cells) >= width and not any(cells[width:])]
        for position, cells in enumerate(zip(*full, strict=True)):
            values = list(filter(self.is_value, cells))
            digits += len(re.sub("[^0-9]", "", "".join(values)))
            if values and 2 * len(values) >= sum(not is_missing(cell) for cell in cells):
                positions.append(position)
        return _Shape(width, positions or ([width - 1] if digits else []), digits)

    def _value_cells(self, row: Row) -> list[str]:
        return [row.cells[position] for position in self.shape.value_positions if position < len(row.cells)]

    def _has_value(self, row: Row) -> bool:
        return any(map(self.is_value, self._value_cells(row)))

    def _is_whole(self, row: Row) -> bool:
        """Whether the row is data beyond doubt."""
        cells = self._value_cells(row)
        is_setting = row.cells[0].endswith((":", "="))
        fits = len(cells) == len(self.shape.value_positions) and not any(row.cells[self.shape.width :])
        is_stamp = not any(map(is_number, cells)) and any(map(is_number, self._value_cells(self.rows[-1])))
        is_words = is_setting or is_stamp or self._is_numbered_header(row)
        return fits and all(map(self.is_value, cells)) and not is_words

    def _is_numbered_header(self, row: Row) -> bool:
        """Years as names, or the `,0,1` that pandas writes over unnamed columns."""

        def run_from(cells: list[str]) -> int | None:
            numbers = [int(cell) for cell in cells if re.fullmatch("[0-9]{1,4}", cell)]
            steps = {later - earlier for earlier, later in pairwise(numbers)}
            return numbers[0] if len(numbers) == len(cells) and steps == {1} else None

        if row.cells == ["", *map(str, range(len(row.cells) - 1))] and self._counts_from_zero(row):
            return True
        if self._is_row_of_years(row):
            return True
        first = run_from(row.cells[1:])
        if first is None or self.is_value(row.cells[0]) or run_from(self.rows[-1].cells[1:]) is not None:
            return False
        return 1900 <= first < 2100 or (first == 0 and not row.cells[0])

    def _is_row_of_years(self, row: Row) -> bool:
        """Rising years beside a word, over columns that hold no years, and below no other row of names."""
        years = self._value_cells(row)
        if len(years) < 2 or not all(map(_YEAR.fullmatch, years)) or years != sorted(set(years)):
            return False
        place = self.rows.index(row)
        above, below = self.rows[max(place - 1, 0) : place], self.rows[place + 1 : place + 21]
        is_named = any(len(each.cells) == len(row.cells) and all(self._value_cells(each)) for each in above)
        has_years = any(_YEAR.fullmatch(cell) for each in below for cell in self._value_cells(each))
        return bool(below) and not self.is_value(row.cells[0]) and not is_named and not has_years

    def _counts_from_zero(self, header: Row) -> bool:
        return [row.cells[0] for row in self.rows if row.line > header.line][:2] == ["0", "1"]

    def _is_heading(self, row: Row) -> bool:
        if self._is_numbered_header(row):
            return True
        words = [cell for cell in row.cells if cell]
        if self._has_value(row) or all(map(_stands_for_a_number, words)):
            return False
        if self.separator == WHITESPACE:
            if row.cells[0] + " " in _COMMENT_MARKS:
                return False
            return len(self._names(row)) == self.shape.width or _names_x_or_y(row.cells)
        # A lone cell at the left is a title, unless it stands over the only column of numbers.
        return len(words) > 1 or (not row.cells[0] and len(row.cells) > 1) or self.shape.value_positions == [0]

    def _headings(self) -> list[int]:
        """The last run of rows of words above the data, by index."""
        headings: list[int] = []
        for index in reversed(range(self.start or 0)):
            if headings and not self._text(self.rows[index + 1].line - 1).strip(" \t,;"):
                break
            if self._is_heading(self.rows[index]):
                headings.insert(0, index)
            elif headings:
                break
        return headings

    def _names(self, row: Row) -> list[str]:
        """The row as a header: with an empty name over R's row names, and `time (s)` as one name."""
        names = [re.sub(r"^(\*\*|`)(.+)\1$", r"\2", cell) for cell in row.cells]  # Markdown's bold and code
        if self.separator == WHITESPACE and len(names) > self.shape.width:
            is_labelled = len(names) == self.shape.width + 1 and names[0].endswith(":")  # `Data: y x`
            names = names[1:] if is_labelled else _spaced_names(self._text(row.line), self.shape.width) or names
        return ["", *names] if len(names) == self.shape.width - 1 and self._has_row_names(row) else names

    def _has_row_names(self, header: Row) -> bool:
        below = [row for row in self.rows if row.line > header.line][:20]
        labels = [row.cells[0] for row in below]
        if len(set(labels)) < len(labels) or any(len(row.cells) != self.shape.width for row in below):
            return False
        are_quoted = all(self._text(row.line).startswith('"') for row in [header, *below])
        if are_quoted or self.separator == ",":
            return are_quoted and not any(map(is_date, labels))
        counts = [[str(first + index) for index in range(len(labels))] for first in (0, 1)]
        return labels in counts or (len(header.cells) > 1 and not any(map(self.is_value, labels)))

    def _text(self, line: int) -> str:
        return self.head.part(line, line + 1).lines()[0]

    def layout(self) -> Layout:
        if not self.headings:
            return self._without_header()
        index = self._header_index()
        if len(earlier := [row for row in self.rows[:index] if self._is_all_values(row)]) > 1:
            raise InputError(
                f"{self.label} holds rows of numbers from line {earlier[0].line}, "
                f"and then another table from line {self.rows[index].line}.",
                "Keep one table in the file, or put # before the lines of the other.",
            )
        header = self._names(self.rows[index])
        notes = self._skipped(self.rows[:index], "above the header")
        index += 1
        while self._is_units(self.rows[index]) and not self._has_value(self.rows[index]):
            notes.append(f"Line {self.rows[index].line} is taken as units, and skipped.")
            if index + 1 == len(self.rows):
                break
            index += 1
        return Layout(self.separator, header, len(header), self.rows[index].line, notes)

    def _header_index(self) -> int:
        """The last row of words, unless it holds units, or is more like a row of faulty data than one above it."""
        candidates = list(self.headings)
        while len(candidates) > 1 and self._is_units(self.rows[candidates[-1]]):
            candidates.pop()
        for index in reversed(candidates):
            if _names_x_or_y(self.rows[index].cells):
                return index
        cells = self._value_cells(self.rows[candidates[-1]])
        telling = [cell for cell in cells if not _FAULTY_OR_NAME.fullmatch(cell)]
        is_faulty = bool(telling) and all(_FAULTY.fullmatch(cell) or _stands_for_a_number(cell) for cell in telling)
        if is_faulty or (len(cells) > 1 and len(set(cells)) == 1):
            is_numbered = self._is_numbered_header(self.rows[candidates[-1]])
            above = (index for index in reversed(range(candidates[-1])) if self._is_heading(self.rows[index]))
            return candidates[-1] if is_numbered else next(above, candidates[-1])
        return candidates[-1]

    def _is_all_values(self, row: Row) -> bool:
        cells = list(filter(None, row.cells))
        return len(cells) > 1 and all(map(self.is_value, cells))

    def _is_units(self, row: Row) -> bool:
        cells = [cell for cell in self._value_cells(row) if cell.strip("-")]
        known = sum(bool(_UNITS.fullmatch(cell)) for cell in cells)
        is_dashes = not cells and any(self._value_cells(row))
        return (known > 0 or is_dashes) and 2 * known >= len(cells) and not _names_x_or_y(row.cells)

    def _without_header(self) -> Layout:
        """Titles are skipped, but a row that may be faulty data is kept, to be reported."""
        width = self.shape.width
        index = next(index for index, row in enumerate(self.rows) if index == self.start or not self._is_title(row))
        first = self.rows[index]
        if index and self.separator == "," and width == 2 and self._may_be_decimal_commas(index):
            raise InputError(
                f"{self.label}, line {first.line}: {self._text(first.line)} may be one number or two.",
                "Name both columns in the header, or write decimal points.",
            )
        above = [line for line in self.head.part(1, first.line).lines() if line.strip()]
        if line := self._line_of_names(above):
            notes = [f"The names of the columns are read from the line “{line.strip()}”."]
            return Layout(self.separator, self._loose_names(line), width, first.line, notes, header_is_comment=True)
        return Layout(self.separator, None, width, first.line, self._skipped(self.rows[:index], "above the data"))

    def _line_of_names(self, above: list[str]) -> str | None:
        """The last line, if it is a comment or names x or y; or one that names both, over only units or a rule."""
        for distance, line in enumerate(above[:-_HEADER_LINES:-1]):
            names = self._loose_names(line) or []
            is_units = bool(names) and all(map(_UNITS.fullmatch, names))
            if distance:
                is_header = {"x", "y"} <= set(map(str.lower, names))
            else:
                is_comment = bool(names) and line.lstrip().startswith(_COMMENT_MARKS)
                is_header = _names_x_or_y(names) or (is_comment and not (is_units and len(above) > 1))
            if is_header:
                return line
            if not is_units and re.search(r"\w", line):
                break
        return None

    def _is_title(self, row: Row) -> bool:
        first = row.cells[0]
        if self.is_value(first) or _stands_for_a_number(first) or first[0] in "0123456789+-.":
            return False
        return not self._has_value(row) or first.endswith((":", "=")) or len(row.cells) != self.shape.width

    def _may_be_decimal_commas(self, start: int) -> bool:
        one_name = re.fullmatch(r"\w+( ?[(\[].*[)\]])?", self.rows[start - 1].cells[0])
        return bool(one_name) and all(re.fullmatch("-?[0-9]+(,[0-9]+)?", ",".join(r.cells)) for r in self.rows[start:])

    def _loose_names(self, line: str) -> list[str] | None:
        """A name for each column, from a comment or a line that is separated in its own way."""
        line = re.sub(r"(?i)^[#%/]* *((columns?|cols|fields) ?: *)?", "", line.strip())
        readings = [split_line(line, separator) for separator in (self.separator, ",", ";", "\t", WHITESPACE)]
        for names in (*readings, _spaced_names(line, self.shape.width) or []):
            is_prose = any(re.search("[:=]|[,;]$|^[-#]+$", name) or self.is_value(name) for name in names)
            if len(names) == self.shape.width and any(names) and not is_prose:
                return names if len(names) > 1 or " " not in names[0] else None
        return None

    @staticmethod
    def _skipped(rows: list[Row], where: str) -> list[str]:
        if not rows:
            return []
        first = " ".join(filter(None, rows[0].cells))
        return [f"Skipped {counted(len(rows), 'line')} {where}, from “{first[:40]}{'…' * (len(first) > 40)}”."]


def _stands_for_a_number(cell: str) -> bool:
    return is_missing(cell) or bool(
        SPREADSHEET_ERROR.match(cell) or re.fullmatch(r"(?i)[+-]?(inf|infinity|∞)|\?", cell)
    )


def _names_x_or_y(cells: list[str]) -> bool:
    return any(cell.lower() in ("x", "y") for cell in cells)


def _spaced_names(line: str, width: int) -> list[str] | None:
    """Names that hold spaces, where wider gaps or brackets show where each ends."""
    for gap in (r"\t+| {2,}", r"\s+(?![\s(\[])"):
        names = [name.strip() for name in re.split(gap, line.strip())]
        if len(names) == width:
            return names
    return None
