"""Writing a CSV file: whole or not at all, never over an input, and with no cell that is a spreadsheet formula."""

import csv
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TextIO

from lmscli.inputs.files import replacing
from lmscli.inputs.tables.numbers import is_number

_FORMULA_STARTS = tuple("=+-@＝＋－＠")
# In cells joined by commas, with one before the first: something to quote, or a formula's start that is no decimal.
_NEEDS_CARE = re.compile(r'[;\t\r\n"]|,\s*+(?:[=+@＝＋－＠]|-(?![0-9]++\.?[0-9]*+(?:e[+-][0-9]++)?+(?:,|$)))')


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Sequence[str] | bytes], inputs: Sequence[Path]) -> None:
    """Write UTF-8 to `path`. If `rows` raises, or the user interrupts, what was at `path` stays as it was.

    Bytes among the rows are whole lines, whose cells are known to need no care.
    """
    with replacing(path, inputs) as draft, draft.open("w", encoding="utf-8", newline="") as stream:
        write_rows(stream, [header])
        write_rows(stream, rows)


def write_rows(stream: TextIO, rows: Iterable[Sequence[str] | bytes]) -> None:
    """Write rows as CSV. Text that starts as a spreadsheet formula does gets a ' before it."""
    writer = csv.writer(stream, lineterminator="\n")
    # A spreadsheet that splits at semicolons or tabs must not find a formula after one either.
    quoting_writer = csv.writer(stream, lineterminator="\n", quoting=csv.QUOTE_ALL)
    for row in rows:
        if isinstance(row, bytes):
            stream.write(row.decode())
        elif (line := plain_line(row)) is not None:
            stream.write(line + "\n")
        else:
            (quoting_writer if re.search("[;\t\r]", "".join(row)) else writer).writerow(map(_as_text, row))


def plain_line(row: Sequence[str]) -> str | None:
    """Return the cells joined by commas, or None if one of them must be quoted or may be taken for a formula."""
    line = ",".join(row)
    return line if line.count(",") == len(row) - 1 and not _NEEDS_CARE.search("," + line) else None


def _as_text(cell: str) -> str:
    return "'" + cell if cell.lstrip().startswith(_FORMULA_STARTS) and not is_number(cell) else cell
