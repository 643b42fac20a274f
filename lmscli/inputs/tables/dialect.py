"""Lines into rows of cells, for a known separator."""

import csv
import re
from collections.abc import Iterator
from typing import NamedTuple

from lmscli.errors import InputError
from lmscli.inputs.tables.blocks import Block
from lmscli.inputs.tables.numbers import SPREADSHEET_ERROR

WHITESPACE = " "

_COMMENT = rf"(?!{SPREADSHEET_ERROR.pattern})#.*|```\w*"
_RULE = r"(?=[-=+|: \t]*(?:[-=]{3}|:-|-:|\|--))[-=+|: \t]+"
_ROW_COUNT = r"[(\[]\d+ rows?(?: x \d+ columns)?[)\]]|\d+ rows? in set\b.*"
IGNORED_LINE = re.compile(rf"[ \t]*+(?:{_COMMENT}|{_RULE}|(?:{_ROW_COUNT})\s*)$")
_WORD = re.compile(r'"((?:[^"]|"")*)"(?![^ \t])|([^ \t]+)')


class Row(NamedTuple):
    line: int
    cells: list[str]


def split_line(line: str, separator: str) -> list[str]:
    """The stripped cells of one line. Stray quotes are let pass."""
    if separator == WHITESPACE:
        # No-break spaces pad the cells of pasted tables, and also group thousands.
        line = re.sub(r"(?<![0-9])\u00a0|\u00a0(?![0-9]{3})|[ \t]#(?![A-Z/0]+[!?]|N/A).*", " ", line)
        return [(word or quoted.replace('""', '"')).strip() for quoted, word in _WORD.findall(line)]
    if '"' not in line or len(line) >= csv.field_size_limit():
        return list(map(str.strip, line.split(separator)))
    return [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))]


def rows_in(block: Block, separator: str, label: str, *, strict: bool = True) -> Iterator[Row]:
    """The rows that are neither empty nor comments. Unless `strict`, a badly quoted line is one row."""
    lines = block.lines()
    index = 0
    while index < len(lines):
        line, used = lines[index], 1
        if not IGNORED_LINE.match(line):
            if separator == WHITESPACE or '"' not in line:
                cells = split_line(line, separator)
            elif quoted := _quoted_row(lines, index, separator):
                cells, used = quoted
            elif strict:
                raise InputError(
                    f"{label}, line {block.first_line + index}: a quoted cell does not end at a separator.",
                    'Close its quotes, and write a quote inside a cell as "".',
                )
            else:
                cells = split_line(line, separator)
            if any(cells):
                yield Row(block.first_line + index, cells)
        index += used


def _quoted_row(lines: list[str], start: int, separator: str) -> tuple[list[str], int] | None:
    """The cells of the row that starts on this line, and the number of its lines."""
    padding = rf'(?<=") +(?={re.escape(separator)}|$)'
    rest = (re.sub(padding, "", lines[index]) + "\n" for index in range(start, len(lines)))
    reader = csv.reader(rest, delimiter=separator, skipinitialspace=True, strict=True)
    try:
        cells = next(reader)
    except csv.Error:
        return None
    return [cell.strip() for cell in cells], reader.line_num
