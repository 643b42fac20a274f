"""Totals and footnotes below the data, which must never be fitted as observations."""

import re

from flint import fmpq

from lmscli.errors import InputError
from lmscli.inputs.tables.blocks import Block
from lmscli.inputs.tables.dialect import WHITESPACE, Row, rows_in
from lmscli.inputs.tables.layout import IsValue, Layout
from lmscli.inputs.tables.numbers import is_number, real_value

_SUMMARY = re.compile(
    r"((grand|sub|overall|class|group)[ -]?)?(total[es]?|sum|summe|somme|suma|gesamt|gesamtergebnis|totaal|итого"
    r"|合計|合计|σ|∑|overall|mean|average|avg|mittelwert|moyenne|median)"
    r"( ?\(.*\)| (of|all|for) .*| g[eé]n[eé]rale?| geral)?[:.]?|all|average \w+"
)
_STATISTIC = re.compile(r"(min|max|minimum|maximum|count|n|sd|se|sem|st\.? ?dev|std\.?( ?dev)?|var|variance)[:.]?")
_END = re.compile(r"END|EOF|(?i:[*>=-]{3,} ?end[ _a-z]*[*<=-]{3,})")
_FOOTER_LINES = 10


def find_footer(last: Block, sample: list[Row], layout: Layout, label: str, is_value: IsValue) -> Row | None:
    """The first of the totals or footnotes that end the block. A row that could as well be data is an error."""
    padding = last.data[len(last.data.rstrip(b' \t\n"' + layout.separator.encode())) :]
    stop = last.first_line + last.line_count
    tail = last.part(stop - padding.count(b"\n") - _FOOTER_LINES, stop)
    rows = list(rows_in(tail, layout.separator, label, strict=False))
    footnote = _first_footnote(rows, tail, layout, is_value)
    rows = rows[: rows.index(footnote)] if footnote else rows
    footer = _first_summary(rows, tail, layout)
    if footer is None:
        is_total = bool(rows) and _is_unlabelled_total(rows[-1], sample, last, layout, label, is_value)
        return rows[-1] if is_total else footnote
    position, word = _first_cell(footer)
    above = [row.cells[position] for row in sample if row.line < footer.line and position < len(row.cells)]
    if not above or word in above:
        return footnote  # a category, such as a rating of "average"
    if not any(above) or any(map(is_value, above)):
        return footer
    # One sum among many columns could be chance, as 1 + 2 = 3 is in a column of ranks.
    held = _sums_held(footer, last, layout, label) if _SUMMARY.fullmatch(word.casefold()) else 0
    if held and 2 * held >= sum(map(is_number, footer.cells)):
        return footer
    raise InputError(
        f"{label}, line {footer.line}: the row “{word}” looks like a summary of the rows above it.",
        "Delete it or put # before it; if it is an observation, rename it.",
    )


def _first_summary(rows: list[Row], tail: Block, layout: Layout) -> Row | None:
    """Max may be a name, so such a row counts only below a total or an empty line, or beside Min."""
    found, words = None, set()
    for row in reversed(rows):
        word = _first_cell(row)[1].casefold()
        if not _SUMMARY.fullmatch(word) and not _STATISTIC.fullmatch(word):
            break
        words.add(word)
        if _SUMMARY.fullmatch(word) or {"min", "max"} <= {each[:3] for each in words} or _is_set_off(row, tail, layout):
            found = row
    return found


def _is_set_off(row: Row, tail: Block, layout: Layout) -> bool:
    return any(not line.strip(" \t" + layout.separator) for line in tail.part(row.line - 1, row.line).lines())


def _is_unlabelled_total(
    row: Row, sample: list[Row], last: Block, layout: Layout, label: str, is_value: IsValue
) -> bool:
    """Whether it alone has no name in the first column, and every number in it is the sum of its column."""
    names = [each.cells[0] for each in sample if each.line < row.line]
    if row.cells[0] or not all(names) or any(map(is_value, names)):
        return False
    return _sums_held(row, last, layout, label) == sum(map(bool, row.cells))


def bare_total(rows: list[Row]) -> Row | None:
    """The last row, if each of its numbers is the sum of its column."""
    # Among fewer rows it could be chance: 0 + 1 + 2 = 3.
    if len(rows) < 5:
        return None
    *above, last = rows
    numbers = sum(map(is_number, last.cells))
    # Two columns nearly always settle it, which spares adding up the rest.
    is_likely = numbers > 1 and sums_held(last._replace(cells=last.cells[:2]), above)
    return last if is_likely and sums_held(last, above) == numbers else None


def _first_footnote(rows: list[Row], tail: Block, layout: Layout, is_value: IsValue) -> Row | None:
    """The first of the lines that end the table: `END`, or sentences such as `Source: …` after an empty line."""

    def is_row(row: Row) -> bool:
        return layout.separator != WHITESPACE and any(row.cells[1:])

    found = None
    for row in reversed(rows):
        text = " ".join(row.cells).strip()
        if _END.fullmatch(text):
            found = row
        elif any(map(is_value, row.cells)) or not re.match(r"[*(]?[^\W\d_]+:? \S", text) or is_row(row):
            break
        elif _is_set_off(row, tail, layout):
            found = row
    return found


def is_summary(row: Row, sample: list[Row]) -> bool:
    word = _first_cell(row)[1]
    return bool(re.search("(?i)total|sum", word) and _SUMMARY.fullmatch(word.casefold())) and not any(
        word in each.cells for each in sample
    )


def _first_cell(row: Row) -> tuple[int, str]:
    return next((position, cell) for position, cell in enumerate(row.cells) if cell)


def _sums_held(footer: Row, last: Block, layout: Layout, label: str) -> int:
    """0 if the table is longer than the block."""
    if last.first_line > layout.first_line:
        return 0
    return sums_held(footer, list(rows_in(last.part(1, footer.line), layout.separator, label, strict=False)))


def sums_held(total: Row, rows: list[Row]) -> int:
    """How many of its cells are the sum of their column in these rows, to within rounding."""

    def is_held(cell: str, column: list[str], mark: str) -> bool:
        stated = _amount(cell, mark)
        return bool(stated) and 10_000 * abs(sum(_amount(each, mark) for each in column) - stated) <= abs(stated)

    columns = zip(total.cells, *(row.cells for row in rows), strict=False) if len(rows) > 1 else ()
    return sum(any(is_held(cell, column, mark) for mark in ".,") for cell, *column in columns)


def _amount(cell: str, mark: str) -> fmpq:
    """What a spreadsheet would add for the cell: 0 for text."""
    try:
        return real_value(cell, mark) or fmpq()
    except OverflowError:
        return fmpq()
