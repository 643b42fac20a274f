"""The rows of a table as steps in time, which a recursion reads in order."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from lmscli.algebra.scalar import ZERO, Scalar
from lmscli.inputs.tables.cells.rows import Chunk, RowReader, Values
from lmscli.inputs.tables.table import Table
from lmscli.solver.adaptive.samples import Fractions, Samples
from lmscli.syntax.tree import Name, Node, names_in

if TYPE_CHECKING:
    from lmscli.inputs.tables.follow import FollowedTable
    from lmscli.inputs.tables.notes import Reason
    from lmscli.inputs.tables.text.dialect import Row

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
    """Yield the samples of each term, some rows at a time. Plain columns of a large table are never made scalars."""
    if isinstance(table, Table) and not table.is_small and all(isinstance(term, Name) for term in terms):
        yield from _scanned_blocks(table, terms)
    else:
        for chunk in table.chunks(terms):
            table.notes.report()
            yield _columns(chunk)
    table.notes.report()


def _scanned_blocks(table: Table, terms: Sequence[Node]) -> Iterator[list[Samples]]:
    import numpy as np

    from lmscli.inputs.tables.sums import streaming

    reader = RowReader(table.columns, terms)
    for block, scan in streaming.scans(table.body, reader):
        table.body.show_progress("Reading", block)
        if scan.rest:
            parts = [
                *streaming.unscanned(table.body, reader, scan),
                *streaming.as_scalars(scan, np.arange(len(scan.lines))),
            ]
            if (values := Values.joined(parts).in_order()).lines:
                yield _columns(reader.chunk(values))
        elif len(scan.lines):
            columns = [scan.columns[name] for term in terms for name in names_in(term)]
            yield [Fractions(column.integers(), column.denominator) for column in columns]
    reader.finish()


def _columns(chunk: Chunk) -> list[Samples]:
    return [chunk.values.take(columns=[place]) for place in range(chunk.values.width)]
