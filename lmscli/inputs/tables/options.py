"""What the user has stated about how a table is to be read."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from lmscli.errors import Source
from lmscli.inputs.given import Given
from lmscli.inputs.tables.dates import formats_named

NO_HEADER = ALL_BLOCKS = 0
SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "whitespace": " ", "comma": ",", "semicolon": ";"}
# These say how a file is spelled, and not which part of it to read, so they can hold for several files.
DIALECT_KEYS = ("sep", "decimal_mark", "encoding", "comment", "missing", "date_format", "first_year", "unit_signs")
SWITCH_KEYS = ("skip_bad", "drop_missing")
KEYS = (*DIALECT_KEYS, *SWITCH_KEYS, "sheet", "cells", "hidden", "header", "lines", "block", "rollover", "where")

Stated = Mapping[str, Sequence[Given]]


class CellRange(NamedTuple):
    """A rectangle of a sheet. Rows and columns count from 1, and both ends belong to it."""

    top: int
    left: int
    bottom: int
    right: int


class Options(NamedTuple):
    """The table options. A field that is None is left to be found from the file, or asked about if it is in doubt.

    `missing` holds further marks of a missing value. `sentinels_are_data` and `numbers_are_not_dates` come from
    `--missing none` and `--date-format none`. A table that `is_signal` may not lose a row, as later lags would shift.
    If it also `allows_gaps`, a row of empty cells is a sample that is missing.
    Formats of dates that fit no column are refused if it `needs_dates`. The columns in `factors` hold levels, even if
    those are numbers.
    """

    sheet: str | None = None
    cells: CellRange | None = None
    reads_hidden: bool | None = None
    encoding: str | None = None
    separator: str | None = None
    decimal_mark: str | None = None
    comments: tuple[str, ...] | None = None
    header: int | None = None
    first_line: int | None = None
    last_line: int | None = None
    block: int | None = None
    missing: tuple[str, ...] = ()
    sentinels_are_data: bool = False
    date_formats: tuple[str, ...] = ()
    numbers_are_not_dates: bool = False
    needs_dates: bool = True
    first_year: int | None = None
    rolls_over: bool | None = None
    applies_unit_signs: bool | None = None
    skip_bad: bool = False
    drop_missing: bool = False
    where: tuple[Source, ...] = ()
    is_signal: bool = False
    allows_gaps: bool = False
    factors: tuple[str, ...] = ()


def read_options(stated: Stated) -> Options:
    """Read the table options among a command's values. Raises InputError for one that is malformed."""
    one = {key: stated[key][0] for key in KEYS if stated.get(key)}
    comments, no_comments = _listed(stated.get("comment", ()))
    missing, no_sentinels = _listed(stated.get("missing", ()))
    date_formats, no_dates = _listed(stated.get("date_format", ()))
    first_line, last_line = _line_range(one["lines"]) if "lines" in one else (None, None)
    header = _count(one["header"], "none") if "header" in one else None
    if header and (first_line or last_line or header + 1) <= header:
        raise one["lines"].error("The data must start below the header.", f"Write --lines {header + 1}: or later.")
    if "" in comments:
        raise one["comment"].error(f"{one['comment'].origin} is empty.", "Give a mark such as '#', or none.")
    return Options(
        sheet=one["sheet"].text if "sheet" in one else None,
        cells=_cell_range(one["cells"]) if "cells" in one else None,
        reads_hidden=_either(one.get("hidden"), "include", "skip"),
        encoding=_encoding(one["encoding"]) if "encoding" in one else None,
        separator=_separator(one["sep"]) if "sep" in one else None,
        decimal_mark=_decimal_mark(one["decimal_mark"]) if "decimal_mark" in one else None,
        comments=comments if comments or no_comments else None,
        header=header,
        first_line=first_line,
        last_line=last_line,
        block=_count(one["block"], "all") if "block" in one else None,
        missing=missing,
        sentinels_are_data=no_sentinels,
        date_formats=tuple(pattern for text in date_formats for pattern in formats_named(text)),
        numbers_are_not_dates=no_dates,
        first_year=_year(one["first_year"]) if "first_year" in one else None,
        rolls_over=_either(one.get("rollover"), "forward", "none"),
        applies_unit_signs=_either(one.get("unit_signs"), "apply", "ignore"),
        skip_bad="skip_bad" in one and one["skip_bad"].text == "true",
        drop_missing="drop_missing" in one and one["drop_missing"].text == "true",
        factors=tuple(name for given in stated.get("data", ()) for name in given.factors),
        where=tuple(given.source for given in stated.get("where", ())),
    )


def _listed(givens: Sequence[Given]) -> tuple[tuple[str, ...], bool]:
    """Return the texts of a repeatable option other than `none`, and whether `none` is among them."""
    texts = [given.text for given in givens]
    return tuple(text for text in texts if text != "none"), "none" in texts


def _either(given: Given | None, yes: str, no: str) -> bool | None:
    return given.choice((yes, no)) == yes if given else None


def _count(given: Given, word: str) -> int:
    """Return a number from 1, or 0 for `word`."""
    if given.text.casefold() == word:
        return 0
    if not re.fullmatch("[1-9][0-9]{0,14}", given.text):
        raise given.error(f"{given.origin} is a number from 1, or {word}.")
    return int(given.text)


def _year(given: Given) -> int:
    if not re.fullmatch("[12][0-9]{3}", given.text):
        raise given.error(f"{given.origin} is a year of four digits, such as 1950.")
    return int(given.text)


def _line_range(given: Given) -> tuple[int | None, int | None]:
    ends = re.fullmatch(r"([1-9][0-9]{0,14})? *: *([1-9][0-9]{0,14})?", given.text)
    if not ends or (ends[1] and ends[2] and int(ends[1]) > int(ends[2])):
        hint = "Write 4:20, 4: or :20. Lines count from 1, as in an editor."
        raise given.error(f"{given.origin} is the first and the last line of the data.", hint)
    return int(ends[1]) if ends[1] else None, int(ends[2]) if ends[2] else None


def column_number(letters: str) -> int:
    """Return the number of a sheet's column: A is 1, and AA is 27."""
    return sum((ord(letter) - ord("@")) * 26**place for place, letter in enumerate(reversed(letters)))


def _cell_range(given: Given) -> CellRange:
    corner = "([A-Z]{1,3})([1-9][0-9]{0,8})?"
    if corners := re.fullmatch(f"{corner}:{corner}", given.text.upper().replace("$", "")):
        left, top, right, bottom = corners.groups()
        found = CellRange(int(top or 1), column_number(left), int(bottom or 10**9), column_number(right))
        if found.top <= found.bottom and found.left <= found.right:
            return found
    raise given.error(f"{given.origin} is a range from top left to bottom right.", "Write it like B3:F20, or B:F.")


def _encoding(given: Given) -> str:
    try:
        "a".encode(given.text)
    except (LookupError, ValueError):
        hint = "Some are utf-8, latin-1, cp1250, cp1251, gbk and shift-jis."
        raise given.error(f"There is no encoding called {given.text}.", hint) from None
    return given.text


def _separator(given: Given) -> str:
    separator = SEPARATOR_NAMES.get(given.text.casefold(), given.text or given.source.text[:1])
    if not separator or re.search(r'[\w"+.\n\r-]', separator):
        raise given.error(f"{given.origin} cannot be “{given.text}”.", "Give a sign such as ';', or tab or space.")
    return separator


def _decimal_mark(given: Given) -> str:
    if mark := {".": ".", "point": ".", ",": ",", "comma": ","}.get(given.text.casefold()):
        return mark
    raise given.error(f"{given.origin} is . or ,")
