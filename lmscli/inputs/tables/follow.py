"""A data table that is still arriving through a pipe."""

import codecs
import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import chain
from typing import BinaryIO

from lmscli import limits
from lmscli.errors import InputError, counted
from lmscli.inputs.decoding import encoding_of
from lmscli.inputs.tables.cells.columns import TableColumns
from lmscli.inputs.tables.cells.rows import Chunk, RowReader, Values
from lmscli.inputs.tables.layout import body
from lmscli.inputs.tables.layout.record import TEXT, Layout
from lmscli.inputs.tables.layout.search import find_layout, no_data
from lmscli.inputs.tables.layout.sifting import Sifter
from lmscli.inputs.tables.layout.totals import ArrivingTotals
from lmscli.inputs.tables.notes import Notes, Reason
from lmscli.inputs.tables.options import Options
from lmscli.inputs.tables.table import NamedColumns
from lmscli.inputs.tables.text.blocks import TextBlock, as_block, joined, long_line, transcoded
from lmscli.inputs.tables.text.dialect import Row, rows_in
from lmscli.syntax.tree import Node

_SAMPLE_ROWS = 5
# The settings above a table look much like rows with labels, and most of all like those with one value.
_HEADED_ROWS_AWAITED, _LABELLED_ROWS_AWAITED, _SETTINGS_AWAITED = 3, 8, 50


class _Arriving:
    """The text of a live pipe. Later rows are unknown, so the first few and the present one decide what cells mean."""

    hidden_columns: frozenset[int] = frozenset()

    def __init__(self, stream: BinaryIO, label: str, options: Options) -> None:
        body.refuse_misplaced(options, label, is_workbook=False)
        self.label, self.notes, self._options = label, Notes(), options
        self._start = b""
        self._lines = self._read_lines(stream)
        layout = self._await_table(options)
        for number in range(1, options.block or 1):
            layout = body.following(layout, self._await_next_block(layout, number))
        self.layout, self.sifter = layout, Sifter(layout, label)
        self.notes.add(*body.notes_on(layout))
        self._later = self._sifted_rows()
        self._waiting = [row for _, row in zip(range(self._arrived), self._later, strict=False)]
        self.sample = list(self._waiting)
        self._present: list[Row] = []

    @cached_property
    def encoding(self) -> str:
        return self._options.encoding or encoding_of(self._start, self.label)

    def _read_lines(self, stream: BinaryIO) -> Iterator[TextBlock]:
        number, encoding = 1, self._options.encoding
        while number <= (self._options.last_line or number) and (line := stream.readline(limits.LINE_BYTES)):
            if len(line) == limits.LINE_BYTES:
                raise long_line(self.label, number)
            if number == 1 and (0 in line or (encoding and codecs.lookup(encoding).name[:6] in ("utf-16", "utf-32"))):
                hint = "Send UTF-8 text, or leave out --follow."
                raise InputError(f"{self.label} cannot be followed line by line.", hint)
            if len(self._start) < body.HEAD_BYTES and not line.isascii():
                self._start += line
            line = b"".join(transcoded(iter([line]), encoding, self.label)) if encoding else line
            block = as_block(line, number, self.label, is_utf8=bool(encoding))
            number += block.line_count
            yield body.with_short_separator(block, self._options)

    def _await_table(self, options: Options) -> Layout:
        """Read until a table has begun, and put back the lines from its first row on."""
        head: list[TextBlock] = []
        layout, separator = None, body.short_separator(options)
        for line in self._lines:
            head = [joined(*head, line)] if not head or head[0].line_count < 2 * body.HEAD_LINES else [head[0], line]
            if line.first_line >= (options.first_line or 0) and re.search(rb"[0-9]", line.data):
                layout = find_layout(head, options, self.label, separator, is_whole=False)
                if (layout and self._has_begun(head[-1], layout)) or len(head) > 1:
                    break
        else:
            layout = find_layout(head, options, self.label, separator) if head else None
        if layout is None:
            raise no_data(head, options, self.label)
        self._has_begun(head[-1], layout)
        rest = head[-1].part(layout.first_line)
        self._lines = chain(
            (rest.part(line, line + 1) for line in range(rest.first_line, rest.first_line + rest.line_count)),
            self._lines,
        )
        return layout

    def _has_begun(self, head: TextBlock, layout: Layout) -> bool:
        """Return whether the table has begun.

        A title or a setting may hold a number too, so one row with words is not enough.
        """
        rest = head.part(layout.first_line)
        lines = [layout.line(number, text) for number, text in enumerate(rest.lines(), rest.first_line)]
        rows = [line for line in lines if layout.shape.is_plain_row(line) and not line.mark]
        self._arrived = max(len(rows), 1)
        if layout.options.first_line or layout.options.header or not any(TEXT in row.kinds for row in rows):
            return bool(rows)
        if len(layout.shape.positions) == 1:
            return len(rows) >= _SETTINGS_AWAITED
        is_headed = layout.header is not None and len(layout.header.cells) == len(rows[0].cells)
        return len(rows) >= (
            _LABELLED_ROWS_AWAITED if not is_headed else _HEADED_ROWS_AWAITED if layout.preamble else 1
        )

    def _await_next_block(self, layout: Layout, number: int) -> Layout:
        sifter = Sifter(layout, self.label)
        since_last_row: list[TextBlock] = []
        for line in self._lines:
            since_last_row = [] if sifter.sift(line).data.strip() else [*since_last_row[-body.HEAD_LINES :], line]
            if sifter.next_block:
                self._lines = chain(since_last_row, self._lines)
                return self._await_table(body.unplaced(layout.options))
        raise InputError(f"{self.label} has only {counted(number, 'block')} of data.", "Lower --block.")

    def _sifted_rows(self) -> Iterator[Row]:
        totals = ArrivingTotals(self.layout, self.label, self.sifter.omissions)
        for line in self._lines:
            yield from filter(totals.is_observation, rows_in(self.sifter.sift(line), self.layout.separator))
            if self.sifter.next_block:
                break
        self.sifter.finish()
        totals.finish()
        self.notes.record("lines", self.sifter.omissions)

    def rows(self) -> Iterator[Row]:
        for row in chain(self._waiting, self._later):
            self._present = [row]
            if len(self.sample) < _SAMPLE_ROWS and row not in self.sample:
                self.sample.append(row)
            yield row

    def survey(self, positions: Sequence[int], pattern: str) -> Iterator[tuple[int, str]]:
        for _, cells, _ in (*self.sample, *self._present):
            yield from ((at, cells[at]) for at in positions if at < len(cells) and re.search(pattern, cells[at]))

    def changes(self, position: int, pattern: str) -> Iterator[tuple[int, str]]:
        yield from ((line, cells[position]) for line, cells, _ in self._present if position < len(cells))


class FollowedTable(NamedColumns):
    """A table in a live pipe, whose rows can be read only once, as they arrive."""

    def __init__(self, arriving: _Arriving) -> None:
        super().__init__(TableColumns(arriving))
        self._arriving = arriving

    @property
    def usable(self) -> list[str]:
        """A column whose first cell is missing may have numbers later, so only text rules one out."""
        columns = [each for each in self.columns.by_name.values() if each.position < self._arriving.layout.shape.width]
        return [
            each.name for each in columns if each.name in self.columns.usable or not (each.sample or each.is_unnamed)
        ]

    def chunks(self, terms: Sequence[Node]) -> Iterator[Chunk]:
        """Yield the values of the terms in each row, as soon as its line has arrived."""
        reader = RowReader(self.columns, terms)
        yield from map(reader.chunk, self.values(reader))

    def values(self, reader: RowReader) -> Iterator[Values]:
        """Yield the cells that a reader uses in each row, as soon as its line has arrived."""
        has_warned = False
        for row in self._arriving.rows():
            self.columns.reconsider(is_sample_longer=row is self._arriving.sample[-1])
            reader.confirm_columns()
            values = reader.values([row])
            reader.refuse_sentinels()
            # The pipe may never end, so the count cannot wait.
            skipped = [
                each.spans[Reason.BAD][0].start
                for each in (reader.omissions, self._arriving.sifter.omissions)
                if Reason.BAD in each.spans
            ]
            if skipped and not has_warned:
                has_warned = True
                self.notes.caution(
                    f"Line {min(skipped)} could not be read, and is left out. Any more are counted at the end."
                )
            if values.lines:
                yield values
        reader.finish()


def follow_table(stream: BinaryIO, label: str, options: Options | None = None) -> FollowedTable:
    """Wait for the header and the first row."""
    return FollowedTable(_Arriving(stream, label, options or Options()))
