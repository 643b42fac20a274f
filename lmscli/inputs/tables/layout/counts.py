"""A first line that gives the size of the table below it, as `6 2` does over six rows of two columns."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice, pairwise

from lmscli.errors import InputError, counted
from lmscli.inputs.tables.layout.record import Layout
from lmscli.inputs.tables.numbers import rough_value
from lmscli.inputs.tables.text.blocks import TextBlock
from lmscli.inputs.tables.text.dialect import Row, rows_in

_ROWS_COMPARED = 20


def refusing_counts(blocks: Iterable[TextBlock], layout: Layout, label: str) -> Iterator[TextBlock]:
    """Yield the blocks as they are. At the end, raise InputError if the first row may only count the others."""
    options = layout.options
    if layout.header or layout.width > 2 or options.header is not None or options.first_line or options.last_line:
        yield from blocks
        return
    head: list[Row] = []
    last = TextBlock(0, 0, b"")
    for last in blocks:
        if len(head) < _ROWS_COMPARED:
            start = last.part(1, last.first_line + 10 * _ROWS_COMPARED)
            head += islice(rows_in(start, layout.separator), _ROWS_COMPARED)
        yield last
    if len(head) < 4 or not all(cell.isascii() and cell.isdigit() for cell in head[0].cells):
        return
    first, *rest = head
    below = last.first_row - 2 + sum(map(bool, last.data.split(b"\n")))
    sizes = [str(below), "2"] if layout.width == 2 else [str(below)]
    if sorted(first.cells) == sorted(sizes) and _stands_apart(first, rest):
        raise InputError(
            f"{label}, line {first.line}: {' '.join(first.cells)} may be the size of the table below it, which has "
            f"{counted(below, 'row')}, or a row of data.",
            f"Give --lines {first.line + 1}: to leave it out, or --lines {first.line}: to keep it.",
        )


def _stands_apart(first: Row, rest: list[Row]) -> bool:
    """Return whether a row of integers is unlike the rest: in a column's decimals or size, or in the order of x."""
    columns = [[row.cells[at] for row in rest if at < len(row.cells)] for at in range(len(first.cells))]
    values = [[value for cell in column if (value := rough_value(cell)) is not None] for column in columns]
    steps = [later - earlier for earlier, later in pairwise([int(first.cells[0]), *values[0]])]
    if len(columns) == 2 and len({round(step, 9) for step in steps}) == 1:
        return False  # it is the first of evenly spaced x's
    has_decimals = any(all(re.search("[.,eE]", cell) for cell in column) for column in columns)
    is_out_of_order = len(columns) == 2 and len(steps) > 2 and steps[0] <= 0 < min(steps[1:])
    is_far = any(
        column and min(abs(int(cell) - each) for each in column) > 3 * (max(column) - min(column)) > 0
        for cell, column in zip(first.cells, values, strict=True)
    )
    return has_decimals or is_out_of_order or is_far
