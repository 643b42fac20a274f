"""Lines into rows of cells, for a known separator."""

import csv
import re
from collections.abc import Iterator
from typing import NamedTuple

from lmscli.inputs.tables.text.blocks import TextBlock

WHITESPACE = " "
FOLD = "\x02"  # stands for a line end inside a quoted cell; alone, for a line that is not there
LONG_SEPARATOR = "\x01"  # stands for a separator of several bytes

_WORD = re.compile(r'"((?:[^"]|"")*)"(?![^ \t])|([^ \t]+)')
# No-break spaces pad the cells of pasted tables, and also group thousands. A remark may follow the last cell.
_PADDING = re.compile(r"(?<![0-9])\u00a0|\u00a0(?![0-9]{3})|(?<=\S)[ \t]+#(?![A-Z/0]+[!?]|N/A|[0-9])[^\"]*$")
_NEITHER_QUOTE_NOR_LINE_END = bytes(set(range(256)) - set(b'"\n'))


class Row(NamedTuple):
    """The cells on a `line` of the file. `number` counts the rows of the table from 1."""

    line: int
    cells: list[str]
    number: int = 0


def split_line(line: str, separator: str) -> list[str]:
    """Return the stripped cells of one line. If its quotes are irregular, they stay in the cells."""
    if separator == WHITESPACE and line.isascii() and "#" not in line and '"' not in line:
        return line.split()
    if separator == WHITESPACE:
        return [(word or quoted.replace('""', '"')).strip() for quoted, word in _WORD.findall(_PADDING.sub(" ", line))]
    if '"' in line and (quoted := _quoted_row([line], 0, separator)):
        return [cell.replace(FOLD, "\n").strip() for cell in quoted[0]]
    return list(map(str.strip, line.split(separator)))


def rows_in(block: TextBlock, separator: str) -> Iterator[Row]:
    """Yield a row for each line that is not empty."""
    number = block.first_row
    for line, text in enumerate(block.lines(), block.first_line):
        if text:
            yield Row(line, split_line(text, separator), number)
            number += 1


def folded(block: TextBlock, separator: str) -> TextBlock:
    """Return the block with each row on one line.

    A row that had several is followed by a line of `FOLD` for each further.
    """
    if separator == WHITESPACE or b'"' not in block.data:
        return block
    if b'"' not in block.data.translate(None, _NEITHER_QUOTE_NOR_LINE_END).replace(b'""', b""):
        return block
    lines = block.lines()
    for index, line in enumerate(lines):
        if '"' in line and line[0] != "#" and (quoted := _quoted_row(lines, index, separator)):
            count = quoted[1]
            lines[index : index + count] = [FOLD.join(lines[index : index + count]), *[FOLD] * (count - 1)]
    return block._replace(data="".join(line + "\n" for line in lines).encode(), is_numeric=False)


def _quoted_row(lines: list[str], start: int, separator: str) -> tuple[list[str], int] | None:
    """Return the cells of the row that starts on this line, and its number of lines, or None if badly quoted."""
    space, edge = " " if separator == "\t" else "[ \t]", re.escape(separator)
    padding = re.compile(
        rf'(?<="){space}+(?={edge}|$)|(?<={edge})\t{space}*(?=")' if space != " " else '(?<=") +(?=\t|$)'
    )
    rest = (padding.sub("", lines[index]) + "\n" for index in range(start, len(lines)))
    reader = csv.reader(rest, delimiter=separator, skipinitialspace=True, strict=True)
    try:
        return next(reader), reader.line_num
    except csv.Error:
        return None
