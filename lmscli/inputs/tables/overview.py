"""How a table is read, for a user to see: its columns, its ends, what is left out, and the options that say so."""

import re
from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

from lmscli.errors import InputError
from lmscli.inputs.tables import numbers
from lmscli.inputs.tables.cells.column import Column
from lmscli.inputs.tables.cells.rows import RowReader
from lmscli.inputs.tables.notes import Omissions, Reason
from lmscli.inputs.tables.table import Table
from lmscli.inputs.tables.text.dialect import Row
from lmscli.syntax.tree import Name

_END_ROWS = 3
_BLOCK_BYTES = 1_000_000
_SEPARATORS = {"\t": "tab", " ": "space"}


class ColumnView(NamedTuple):
    """A column as `lmscli table` lists it. `position` is the N of `col(N)`."""

    position: int
    name: str
    kind: str


class LeftOut(NamedTuple):
    """Some lines that are left out for one reason. There are `count` of them, and `spans` may list only the first."""

    reason: str
    count: int  # type: ignore[assignment]
    spans: list[range]


class Overview(NamedTuple):
    """`rows` counts the lines that are rows, and `used` those of them that a fit of every numeric column would use.

    `doubts` are what such a fit would stop at. If there is one, the counts may be None.
    """

    label: str
    columns: list[ColumnView]
    rows: int | None
    used: int | None
    ends: list[tuple[int, list[str]]]
    left_out: list[LeftOut]
    options: dict[str, str]
    notes: list[str]
    doubts: list[str]


def overview_of(table: Table) -> Overview:
    """Read the whole table. What a fit would refuse is listed, not raised."""
    body, columns, doubts = table.body, list(table.columns.by_name.values()), list[str]()
    first, last, count = body.sample[:_END_ROWS], deque[Row](maxlen=_END_ROWS), None
    try:
        for block in body.blocks(_BLOCK_BYTES):
            last.extend(body.rows(block.tail(4 * _END_ROWS)))
            count = (count or 0) + block.line_count - len(re.findall(rb"(?m)^\n", block.data))
    except InputError as error:
        doubts.append(str(error))
        count, last = None, deque()
    views = [ColumnView(table.columns.number_of(each), each.name, _kind(each, table, doubts)) for each in columns]
    used = None if doubts else _rows_used(table, doubts)
    ends = {row.line: [each.cell_in(row) for each in columns] for row in (*first, *last)}
    left_out = sorted(_left_out(table, count is not None), key=lambda each: each.spans[0].start)
    options = _options(table, count is not None)
    return Overview(
        table.label,
        views,
        count,
        used,
        list(ends.items()),
        left_out,
        options,
        table.notes.texts,
        list(dict.fromkeys(doubts)),
    )


def _kind(column: Column, table: Table, doubts: list[str]) -> str:
    try:
        is_used = column.name in table.usable
        if is_used:
            column.confirm(list(table.columns.by_name.values()))
        if column.first is None:
            kind = "text" if column.sample else "empty"
        elif column.calendar:
            kind = "time" if column.is_clock else "date"
        else:
            kind = "index" if column.is_index else "per cent" if column.is_per_cent else "number"
    except InputError as error:
        doubts.append(str(error))
        kind = "in doubt" if f"column {column.name}:" in error.message else "number" if column.is_numeric else "other"
    return f"{kind}, hidden" if column.is_hidden else kind


def _rows_used(table: Table, doubts: list[str]) -> int | None:
    """Read every cell of the columns that mostly hold values."""
    columns = [table.columns.by_name[name] for name in table.usable]
    terms = [Name(each.name) for each in columns if each.calendar or each.is_numeric or numbers.UNSAVED in each.sample]
    reader = RowReader(table.columns, terms)
    try:
        if table.is_small:
            for block in table.body.blocks(_BLOCK_BYTES):
                reader.values(table.body.rows(block))
        else:
            from lmscli.inputs.tables.sums.streaming import scans, unscanned

            for _, scan in scans(table.body, reader):
                deque(unscanned(table.body, reader, scan), maxlen=0)
        reader.finish()
    except InputError as error:
        doubts.append(str(error))
        return None
    return reader.kept


def _left_out(table: Table, is_read: bool) -> Iterator[LeftOut]:
    layout, around = table.body.layout, Omissions()
    heading = {line.number for line in (layout.header, *layout.subheadings) if line}
    top = min(heading, default=layout.first_line)
    around.add(Reason.PREAMBLE, 1, top - 1)
    for line in range(top, min(layout.first_line, top + 100)):
        if not layout.header or line != layout.header.number:
            around.add(Reason.HEADER if line in heading else Reason.PREAMBLE, line)
    around.add(Reason.PREAMBLE, top + 100, layout.first_line - top - 100)
    if is_read and (beyond := table.body.first_line_beyond):
        around.add(Reason.OUTSIDE, beyond, table.body.line_count() + 1 - beyond)
    for omissions in (around, *table.notes.omitted.values()):
        for reason, count in omissions.counts.items():
            yield LeftOut(reason.value, count, sorted(omissions.spans[reason], key=lambda span: span.start))


def _options(table: Table, is_read: bool) -> dict[str, str]:
    """Return the options that state what was found, or was stated already, by their keys."""
    body, found = table.body, {}
    layout, options = body.layout, body.layout.options
    if not body.sheet:
        found["encoding"] = body.encoding
        found["sep"] = _SEPARATORS.get(layout.separator) or options.separator or layout.separator
        marks = {each.own_mark for each in table.columns.by_name.values() if each.is_numeric} - {None}
        if len(marks) == 1:
            found["decimal_mark"] = str(marks.pop())
    if options.comments == ():
        found["comment"] = "none"
    found["header"] = str(layout.header.number) if layout.header else "none"
    found["lines"] = f"{layout.first_line}:{body.last_line if is_read else options.last_line or ''}"
    return found
