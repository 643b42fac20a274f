"""Totals and footnotes below the data, which must never be fitted as observations."""

import re

from flint import fmpq

from lmscli.errors import InputError
from lmscli.inputs.tables.blocks import Block
from lmscli.inputs.tables.dialect import WHITESPACE, Row, rows_in
from lmscli.inputs.tables.layout import IsValue, Layout
from lmscli.inputs.tables.numbers import real_value

_SUMMARY = re.compile(
    r"((grand|sub|overall)[ -]?)?(total[es]?|sum|summe|somme|suma|gesamt|gesamtergebnis|totaal|итого|合計|合计|σ|∑"
    r"|mean|average|avg|mittelwert|moyenne|median)( ?\(.*\)| (of|all|for) .*)?[:.]?"
)
_STATISTIC = re.compile(r"(min|max|minimum|maximum|count|n|sd|se|sem|st\.? ?dev|std\.?( ?dev)?|var|variance)[:.]?")
_FOOTER_LINES = 10


def find_footer(last: Block, sample: list[Row], layout: Layout, label: str, is_value: IsValue) -> Row | None:
    """The first of the totals or footnotes that end the block. A row that could as well be data is an error."""
    padding = last.data[len(last.data.rstrip(b' \t\n"' + layout.separator.encode())) :]
    stop = last.first_line + last.line_count
    tail = last.part(stop - padding.count(b"\n") - _FOOTER_LINES, stop)
    rows = list(rows_in(tail, layout.separator, label, strict=False))
    footnote = _first_footnote(rows, tail, layout, is_value)
    footer = None
    for row in reversed(rows[: rows.index(footnote)] if footnote else rows):
        word = _first_cell(row)[1].casefold()
        if _SUMMARY.fullmatch(word):
            footer = row
        elif not _STATISTIC.fullmatch(word):
            break
    if footer is None:
        return footnote
    position, word = _first_cell(footer)
    above = [row.cells[position] for row in sample if row.line < footer.line and position < len(row.cells)]
    if not above or word in above:
        return footnote  # a category, such as a rating of "average"
    if not any(above) or any(map(is_value, above)) or _adds_up(footer, last, layout, label):
        return footer
    raise InputError(
        f"{label}, line {footer.line}: the row “{word}” looks like a summary of the rows above it.",
        "Delete it or put # before it; if it is an observation, rename it.",
    )


def _first_footnote(rows: list[Row], tail: Block, layout: Layout, is_value: IsValue) -> Row | None:
    """Where sentences such as `Source: …` end the table, set off by an empty line, the first of them."""

    def is_row(row: Row) -> bool:
        return layout.separator != WHITESPACE and any(row.cells[1:])

    found, lines = None, tail.lines()
    for row in reversed(rows):
        text = " ".join(row.cells).strip()
        if any(map(is_value, row.cells)) or not re.match(r"[*(]?[^\W\d_]+:? \S", text) or is_row(row):
            break
        if row.line > tail.first_line and not lines[row.line - tail.first_line - 1].strip(" \t" + layout.separator):
            found = row
    return found


def is_summary(row: Row, sample: list[Row]) -> bool:
    word = _first_cell(row)[1]
    return bool(re.search("(?i)total|sum", word) and _SUMMARY.fullmatch(word.casefold())) and not any(
        word in each.cells for each in sample
    )


def _first_cell(row: Row) -> tuple[int, str]:
    return next((position, cell) for position, cell in enumerate(row.cells) if cell)


def _adds_up(footer: Row, last: Block, layout: Layout, label: str) -> bool:
    """Whether one of its cells is the sum of its column, to within rounding."""
    if last.first_line > layout.first_line:
        return False
    rows = [row.cells for row in rows_in(last.part(1, footer.line), layout.separator, label)]
    for cell, *above in zip(footer.cells, *rows, strict=False):
        for mark in ".,":
            try:
                stated, total = real_value(cell, mark), sum((real_value(each, mark) or 0 for each in above), fmpq())
            except OverflowError:
                continue
            if stated and len(above) > 1 and 10_000 * abs(total - stated) <= abs(stated):
                return True
    return False
