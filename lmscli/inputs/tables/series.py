"""The rows of a table as steps in time, which a recursion reads in order."""

import re
from collections.abc import Iterator, Sequence
from operator import add, mul, sub
from typing import TYPE_CHECKING

from lmscli.algebra.scalar import ZERO, Scalar
from lmscli.inputs.tables.cells.column import Column
from lmscli.inputs.tables.cells.rows import Chunk, RowReader, Values
from lmscli.inputs.tables.layout.body import Body
from lmscli.inputs.tables.table import Table
from lmscli.inputs.tables.text.blocks import TextBlock
from lmscli.inputs.tables.text.dialect import WHITESPACE
from lmscli.solver.adaptive.samples import Fractions, Samples
from lmscli.syntax.tree import Name, Node, names_in

if TYPE_CHECKING:
    from lmscli.inputs.tables.follow import FollowedTable
    from lmscli.inputs.tables.notes import Reason
    from lmscli.inputs.tables.text.dialect import Row

_BLOCK_BYTES = 200_000
_DECIMAL = r"([-+]?+[0-9]{1,40}+)(?:\.|(?![0-9]))([0-9]{0,40}+)(?:[eE]([-+]?+[0-9]{1,2}+))?+"
_CELL = re.compile(_DECIMAL)
_GAP = Scalar(ZERO.value)  # told from a true zero by its identity


class _GapReader(RowReader):
    """A reader that keeps a row with missing cells."""

    def _read(self, row: "Row") -> "list[Scalar] | Reason":
        self.columns.check_length(row)
        if self.condition and self.condition.holds(row, f"{self.label}, line {row.line}") is not True:
            return super()._read(row)
        return [_GAP if (value := field.read(row)) is None else value for field in self.used]

    def with_gaps(self, term: Node, values: Values) -> Sequence[Scalar | None]:
        """Return the term in each row, or None where it needs a missing cell."""
        used = {name: values.columns[name] for name in names_in(term) if name in values.columns}
        lacking = {row for column in used.values() for row, value in enumerate(column) if value is _GAP}
        if not lacking:
            return self.term_values(term, values)
        kept = [row for row in range(len(values.lines)) if row not in lacking]
        own = {name: [column[row] for row in kept] for name, column in used.items()}
        found = iter(self.term_values(term, Values([values.lines[row] for row in kept], own)) if kept else ())
        return [None if row in lacking else next(found) for row in range(len(values.lines))]


def rows_with_gaps(
    table: "Table | FollowedTable", terms: Sequence[Node]
) -> Iterator[tuple[int, Sequence[Scalar | None]]]:
    """Yield the line of each row and its values of the terms, with None for a term that needs a missing cell."""
    reader = _GapReader(table.columns, terms)
    for values in table.values(reader):
        table.notes.report()
        columns = [reader.with_gaps(term, values) for term in terms]
        yield from zip(values.lines, zip(*columns, strict=True), strict=True)
    table.notes.report()


def sample_blocks(table: "Table | FollowedTable", terms: Sequence[Node]) -> Iterator[list[Samples]]:
    """Yield the samples of each term, some rows at a time. Columns of plain decimals are never made scalars."""
    reader = RowReader(table.columns, terms)
    if isinstance(table, Table) and (plain := _PlainColumns.of(table.body, reader)):
        for block in table.body.blocks(_BLOCK_BYTES):
            table.body.show_progress("Reading", block)
            if found := plain.read(block):
                yield found
            elif (values := reader.values(table.body.rows(block))).lines:
                yield _columns(reader.chunk(values))
        reader.finish()
    else:
        for values in table.values(reader):
            table.notes.report()
            yield _columns(reader.chunk(values))
    table.notes.report()


def _columns(chunk: Chunk) -> list[Samples]:
    return [chunk.values.take(columns=[place]) for place in range(chunk.values.width)]


class _PlainColumns:
    """Reads blocks in which every cell is a decimal with a point, as `RowReader` would.

    A recursion takes longer over a row than this does, so Polars would not repay the time that it takes to load.
    """

    def __init__(self, reader: RowReader, columns: Sequence[Column], row: re.Pattern[bytes]) -> None:
        self._reader, self._columns, self._row = reader, columns, row

    @staticmethod
    def of(body: Body, reader: RowReader) -> "_PlainColumns | None":
        """Return the reader, or None if a term is not a bare column of numbers, or an option may bear on some row."""
        layout, by_name = body.layout, reader.columns.by_name
        columns = [by_name[term.name] for term in reader.terms if isinstance(term, Name) and term.name in by_name]
        if body.is_small or len(columns) < len(reader.terms) or reader.condition or reader.options.missing:
            return None
        if reader.columns.must_be_empty or any(each.calendar or each.is_per_cent for each in columns):
            return None
        if any(each.usual_mark(".") != "." or not all(map(_CELL.fullmatch, each.sample[:20])) for each in columns):
            return None
        used = {each.position for each in columns}
        other = rf"[\w{re.escape('+-.:/'.replace(layout.separator, ''))}]++"
        cells = [_DECIMAL if position in used else other for position in range(layout.width)]
        separator = " ++" if layout.separator == WHITESPACE else f" *+{re.escape(layout.separator)} *+"
        return _PlainColumns(reader, columns, re.compile(f"(?m)^ *+{separator.join(cells)} *+\r?$".encode()))

    def read(self, block: TextBlock) -> list[Samples] | None:
        """Return the samples of each column, or None if some line of the block is not plain."""
        # Splitting gives one flat list: for each row that matches, the text before it and then its groups.
        pieces, stride = self._row.split(block.data), self._row.groups + 1
        if not 0 < len(pieces) // stride == block.line_count:
            return None
        groups, found = [pieces[place::stride] for place in range(1, stride)], {}
        for place, column in enumerate(self._reader.used):
            numerators, denominator = found[column.name] = _fractions(*groups[3 * place : 3 * place + 3])
            if extremes := self._reader.extremes.get(column.name):
                lines = range(block.first_line, block.first_line + block.line_count)
                extremes.add([value / denominator for value in numerators], lines)
        self._reader.kept += block.line_count
        return [found[each.name] for each in self._columns]


def _fractions(heads: Sequence[bytes], tails: Sequence[bytes], exponents: Sequence[bytes | None]) -> Fractions:
    """Return the decimals that have these digits before and after their points, and these exponents."""
    digits, places = map(int, map(add, heads, tails)), list(map(len, tails))
    if any(exponents):
        values = {text: int(text or 0) for text in set(exponents)}
        places = list(map(sub, places, map(values.__getitem__, exponents)))
    most = max(*(kinds := set(places)), 0)
    scales = {count: 10 ** (most - count) for count in kinds}
    return Fractions(list(digits if kinds == {most} else map(mul, digits, map(scales.__getitem__, places))), 10**most)
