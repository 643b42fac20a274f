"""Rows of text as CSV, in which no cell is a spreadsheet formula."""

import io
from collections.abc import Iterable, Sequence

from lmscli.inputs.tables.writing import write_rows


def to_csv(rows: Iterable[Sequence[str]]) -> str:
    """Return the lines, with no line end after the last. Text that starts as a formula does gets a ' before it."""
    text = io.StringIO()
    write_rows(text, rows)
    return text.getvalue().removesuffix("\n")
