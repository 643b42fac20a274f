"""A data table that is still arriving through a pipe."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import BinaryIO

from lmscli import limits
from lmscli.errors import InputError
from lmscli.inputs.tables.blocks import Block, as_block, joined, long_line
from lmscli.inputs.tables.body import HEAD_LINES
from lmscli.inputs.tables.columns import Columns
from lmscli.inputs.tables.dates import formats_named
from lmscli.inputs.tables.dialect import Row, rows_in
from lmscli.inputs.tables.footer import is_summary
from lmscli.inputs.tables.layout import IsValue, Layout, find_layout, no_data, value_test
from lmscli.inputs.tables.notes import Notes
from lmscli.inputs.tables.numbers import is_missing
from lmscli.inputs.tables.rows import Chunk
from lmscli.inputs.tables.subtotals import is_subtotal
from lmscli.inputs.tables.table import NamedColumns
from lmscli.syntax.tree import Node


class _Arriving:
    """Nothing can be known of later rows, so the first row and the present one decide what cells mean."""

    def __init__(self, stream: BinaryIO, label: str, is_value: IsValue) -> None:
        self.label, self._lines = label, _lines(stream, label)
        head, layout = Block(1, 0, b""), None
        for line in self._lines:
            head = joined(head, line)
            layout = find_layout(head, label, is_value) if re.search(rb"[0-9]", line.data) else None
            if head.line_count > HEAD_LINES or (layout and self._has_begun(head, layout, is_value)):
                break
        else:
            layout = find_layout(head, label, is_value)
        if layout is None:
            raise no_data(head, label)
        self.layout, self.notes = layout, Notes()
        self.notes.add(*layout.notes)
        self.sample = list(rows_in(head.part(layout.first_line), layout.separator, label))
        self._present: list[Row] = []

    def _has_begun(self, head: Block, layout: Layout, is_value: IsValue) -> bool:
        """A title may hold a number too, so one row with words in it is not yet a table."""
        rows = list(rows_in(head.part(layout.first_line), layout.separator, self.label, strict=False))
        has_words = not all(is_value(cell) or is_missing(cell) for row in rows for cell in row.cells)
        return bool(rows) and (layout.header is not None or not has_words or len(rows) > 2)

    def rows(self) -> Iterator[Row]:
        later = (row for line in self._lines for row in rows_in(line, self.layout.separator, self.label))
        for row in chain(self.sample, later):
            self._present = [row]
            yield row

    def survey(self, positions: Sequence[int], pattern: str) -> Iterator[tuple[int, str]]:
        for _, cells in (*self.sample, *self._present):
            yield from ((at, cells[at]) for at in positions if at < len(cells) and re.search(pattern, cells[at]))


def _lines(stream: BinaryIO, label: str) -> Iterator[Block]:
    number = 1
    while line := stream.readline(limits.LINE_BYTES):
        if len(line) == limits.LINE_BYTES:
            raise long_line(label, number)
        if number == 1 and 0 in line:
            raise InputError(f"{label} cannot be followed line by line.", "Send UTF-8 text, or leave out --follow.")
        block = as_block(line, number, label)
        number += block.line_count
        yield block


class FollowedTable(NamedColumns):
    def __init__(self, arriving: _Arriving, columns: Columns, drop_missing: bool) -> None:
        super().__init__(columns, drop_missing)
        self._arriving = arriving

    @property
    def usable(self) -> list[str]:
        """A column whose first cell is missing may have numbers later, so only text rules one out."""
        return [
            each.name for each in self._columns.by_name.values() if each.is_named and (each.first or not each.sample)
        ]

    def chunks(self, terms: Sequence[Node]) -> Iterator[Chunk]:
        """One chunk for each row, as soon as its line has arrived."""
        reader = self._reader(terms)
        waiting = [column for column in reader.used if not column.first]
        names: set[str] = set()
        for row in self._arriving.rows():
            words = [cell for cell in row.cells if cell[-1:].isalpha()]
            if is_summary(row, self._arriving.sample) or any(is_subtotal(cell, names) for cell in words):
                raise InputError(f"{self.label}, line {row.line} looks like a row of totals.", "Put # before it.")
            names = {cell.casefold() for cell in row.cells}
            self._columns.reconsider()
            for column in (column for column in waiting if column.first):
                column.note_conventions()
            waiting = [column for column in waiting if not column.first]
            if (values := reader.values([row])).lines:
                yield reader.chunk(values)
        reader.finish()


def follow_table(
    stream: BinaryIO, label: str, *, date_format: str | None = None, drop_missing: bool = False
) -> FollowedTable:
    """Wait for the header and the first row."""
    formats = () if date_format is None else formats_named(date_format)
    is_value = value_test(formats)
    arriving = _Arriving(stream, label, is_value)
    return FollowedTable(arriving, Columns(arriving, is_value, formats), drop_missing)
