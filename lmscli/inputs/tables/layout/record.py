"""The record of where a table lies in a file, and how a line of the file is judged against it."""

import re
from collections.abc import Callable
from enum import Enum, auto
from functools import lru_cache
from typing import NamedTuple

from lmscli.inputs.tables import dates, numbers
from lmscli.inputs.tables.options import Options
from lmscli.inputs.tables.text.dialect import FOLD, WHITESPACE, split_line

COMMENT_MARKS = ("#", "%", "*", "!", "@", "//")
# A cell is one of four kinds. A faulty one stands where a number was meant: `2O`, `<0.1`, `inf`, `#DIV/0!`.
VALUE, MISSING, FAULTY, TEXT = "vmft"

_FAULTY = re.compile(
    rf"[<>≤≥~≈]? ?[-+−]?\.?[0-9].*|(?i:[-+]?(inf|infinity|∞))|{numbers.SPREADSHEET_ERROR.pattern}|#{{4,}}"
)
_DECIMAL = re.compile(r"-?[0-9]+(?:\.[0-9]+)?(?:e[-+][0-9]{2})?")
_RULE = r"(?=[-=_+|: \t]*(?:[-=_]{3}|:-|-:|\|--))[-=_+|: \t]+|```\w*"
_ROW_COUNT = r"[(\[]\d+ rows?(?: x \d+ columns)?[)\]]|\d+ rows? in set\b.*"
_DECORATION = re.compile(f"{_RULE}|{_ROW_COUNT}|{FOLD}")
_NO_COMMENT = re.compile(rf"{numbers.SPREADSHEET_ERROR.pattern}|(?:\*{{2,}}|#{{4,}})[,;|\t ]+[-+.]?[0-9]")


class Line(NamedTuple):
    """A line of a file. `kinds` has a letter for each cell, and `mark` is the comment mark that it starts with."""

    number: int
    text: str
    cells: list[str]
    kinds: str
    mark: str


class Role(Enum):
    """The part that a line plays in a table. An `ODD` one is as long as a row, but lacks a row's first value."""

    EMPTY = auto()
    RULE = auto()
    COMMENT = auto()
    ROW = auto()
    ODD = auto()
    TEXT = auto()


class Shape(NamedTuple):
    """The form of the rows: how many cells they have, and which of these hold numbers or dates."""

    separator: str
    width: int
    positions: tuple[int, ...]

    def kinds(self, line: Line) -> str:
        """Return the kinds of the line's cells in the columns of values."""
        if len(self.positions) == self.width:
            return line.kinds[: self.width]
        return "".join(line.kinds[position] for position in self.positions if position < len(line.kinds))

    def fits(self, line: Line) -> bool:
        """Return whether the line has a cell in each column of values, and no value past the last column."""
        beyond = line.kinds[self.width :]
        is_long = bool(beyond) if self.separator == WHITESPACE and self.width - 1 in self.positions else VALUE in beyond
        return len(line.cells) > self.positions[-1] and not is_long

    def is_plain_row(self, line: Line) -> bool:
        """Return whether a line fits the shape, and has a value and no text in the columns of values."""
        kinds = self.kinds(line)
        return self.fits(line) and VALUE in kinds and TEXT not in kinds

    def role(self, line: Line, options: Options) -> Role:
        """Return the role of a line in a table of this shape, judged from that line alone."""
        if not line.kinds:
            return Role.RULE if line.cells else Role.EMPTY
        if line.mark and (options.comments is not None or not self._is_marked_row(line)):
            return Role.COMMENT
        kinds = self.kinds(line)
        if kinds[:1] == VALUE or self.has_only_gaps(line):
            return Role.ROW
        is_full = self.separator != WHITESPACE and self.width > 1 and MISSING not in kinds
        return Role.ODD if self.fits(line) and (VALUE in kinds or TEXT not in kinds or is_full) else Role.TEXT

    def has_only_gaps(self, line: Line) -> bool:
        """Return whether the line has no word where a value belongs, and holds more than a label."""
        is_long_enough = self.fits(line) if self.separator == WHITESPACE else len(line.cells) > self.positions[-1]
        is_more = any(line.cells[at] for at in self.positions if at < len(line.cells)) or VALUE in line.kinds
        return is_long_enough and TEXT not in self.kinds(line) and is_more

    def may_have_numbered_label(self, line: Line, options: Options) -> bool:
        """Return whether a comment could as well be a row with a label such as `#1`."""
        is_label = 0 not in self.positions and re.match("#[0-9]", line.text.lstrip())
        return options.comments is None and bool(is_label) and self.is_plain_row(line)

    def _is_marked_row(self, line: Line) -> bool:
        """Return whether a line that starts with a comment mark is a row all the same.

        `@ann,1,2` has a label, and `*3,6` a flagged value. But `#` and `%` are how a row is commented out.
        """
        is_glued = line.cells[0][len(line.mark) :][:1].strip() != ""
        return is_glued and line.mark not in "#%" and self.fits(line) and VALUE in self.kinds(line)


class Layout(NamedTuple):
    """Where a table is and how it is written: what `options` state, and what was found of the rest.

    `header` is the line of the names, and `names` has one, perhaps empty, for each column. Both are None if there is
    no header. `subheadings` are the other lines of the header, such as units. The data start on `first_line`.
    """

    options: Options
    shape: Shape
    first_line: int
    header: Line | None = None
    names: list[str] | None = None
    subheadings: tuple[Line, ...] = ()
    preamble: tuple[Line, ...] = ()

    @property
    def separator(self) -> str:
        """The character that separates cells, or WHITESPACE for any run of spaces."""
        return self.shape.separator

    @property
    def width(self) -> int:
        """The number of columns: that of the names if there is a header, and otherwise that of a row's cells."""
        return len(self.names) if self.names else self.shape.width

    def line(self, number: int, text: str) -> Line:
        """Return a line of text split into cells, with the kind of each."""
        return read_line(number, text, self.separator, self.options)


def read_line(number: int, text: str, separator: str, options: Options) -> Line:
    """Split a line and tell the kinds of its cells. A rule has cells but no kinds, and an empty line has neither."""
    stripped = text.strip()
    if _DECORATION.fullmatch(stripped):
        return Line(number, text, [stripped], "", "")
    cells = split_line(text, separator)
    if cells and all(map(_DECIMAL.fullmatch, cells)):
        return Line(number, text, cells, VALUE * len(cells), "")
    if not any(cells):
        return Line(number, text, [], "", "")
    marks = COMMENT_MARKS if options.comments is None else options.comments
    start = text.lstrip(" " if separator == "\t" else None)
    is_marked = start.startswith(marks) and not _NO_COMMENT.match(start) and cells[0] not in options.missing
    mark = next(filter(start.startswith, marks)) if is_marked else ""
    return Line(number, text, cells, "".join(map(kind_test(options.date_formats, options.missing), cells)), mark)


@lru_cache(maxsize=8)
def kind_test(date_formats: tuple[str, ...], missing: tuple[str, ...]) -> Callable[[str], str]:
    """Return the function that tells a cell's kind, given the user's own date formats and marks of missing values."""

    @lru_cache(maxsize=4096)
    def kind(cell: str) -> str:
        if numbers.is_number(cell) or cell == numbers.UNSAVED:
            return VALUE
        if numbers.is_missing(cell) or cell in missing:
            return MISSING
        if dates.is_date(cell) or any(dates.moment_of(cell, pattern) for pattern in date_formats):
            return VALUE
        return FAULTY if _FAULTY.fullmatch(cell) else TEXT

    return kind


def size_of(cell: str) -> float | None:
    """Return the rough value of a number or a date, by which cells can be put in order, or None for other text."""
    if (number := numbers.rough_value(cell)) is not None:
        return number
    moments = (dates.moment_of(cell, pattern) for pattern in dates.formats_of(cell))
    return next((float(moment.nanoseconds) for moment in moments if moment), None)
