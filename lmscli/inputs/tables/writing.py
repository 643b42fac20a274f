"""Writing a CSV file: whole or not at all, never over an input, and with no cell that is a spreadsheet formula."""

import csv
import os
import re
import secrets
import shutil
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TextIO

from lmscli.errors import InputError
from lmscli.inputs.tables.numbers import is_number

_FORMULA_STARTS = tuple("=+-@＝＋－＠")
# In cells joined by commas, with one before the first: something to quote, or a formula's start that is no decimal.
_NEEDS_CARE = re.compile(r'[;\t\r\n"]|,\s*+(?:[=+@＝＋－＠]|-(?![0-9]++\.?[0-9]*+(?:e[+-][0-9]++)?+(?:,|$)))')


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Sequence[str]], inputs: Sequence[Path]) -> None:
    """Write UTF-8 to `path`. If `rows` raises, or the user interrupts, what was at `path` stays as it was."""
    try:
        target = Path(os.path.realpath(path))
        if target.exists() and any(source.exists() and target.samefile(source) for source in inputs):
            raise InputError(f"{path} is an input, and would be overwritten.", "Choose another name.")
        if any(each.exists() and not each.is_file() for each in (path, target)):
            raise InputError(f"Cannot write {path}: it is not an ordinary file.", "Give the name of a file.")
        draft = target.with_name(f".lmscli-{secrets.token_hex(6)}.tmp")
        try:
            with draft.open("x", encoding="utf-8", newline="") as stream:
                if target.exists():
                    shutil.copymode(target, draft)
                _write_rows(stream, [header])
                _write_rows(stream, rows)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}.") from None


def _write_rows(stream: TextIO, rows: Iterable[Sequence[str]]) -> None:
    writer = csv.writer(stream, lineterminator="\n")
    # A spreadsheet that splits at semicolons or tabs must not find a formula after one either.
    quoting_writer = csv.writer(stream, lineterminator="\n", quoting=csv.QUOTE_ALL)
    for row in rows:
        line = ",".join(row)
        if line.count(",") == len(row) - 1 and not _NEEDS_CARE.search("," + line):
            stream.write(line + "\n")
        else:
            (quoting_writer if re.search("[;\t\r]", line) else writer).writerow(map(_as_text, row))


def _as_text(cell: str) -> str:
    return "'" + cell if cell.lstrip().startswith(_FORMULA_STARTS) and not is_number(cell) else cell
