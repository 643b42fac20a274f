"""The table written again, with each row's fitted value and residual."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from lmscli.algebra.decimals import decimal_text
from lmscli.algebra.matrix import Matrix
from lmscli.algebra.scalar import Scalar
from lmscli.inputs.tables.cells.rows import RowReader, Values
from lmscli.inputs.tables.layout.body import SMALL_BYTES, Body
from lmscli.inputs.tables.text.blocks import TextBlock
from lmscli.inputs.tables.text.dialect import Row
from lmscli.inputs.tables.writing import plain_line, write_csv

ByLine = dict[int, Sequence[str]]
DROPPED = b","  # the joined cells of a row that has no fitted value
_POOLED_LINES = 1 << 15
_BLOCK_BYTES = 1_000_000


class BlockResults(NamedTuple):
    """The new cells on each line of a block: `joined` by commas, unless the line is among the `others`."""

    block: TextBlock
    joined: list[bytes]
    others: ByLine

    def cells(self, line: int) -> Sequence[str]:
        """Return the new cells of a line, or none if its row was dropped."""
        text = self.joined[line - self.block.first_line]
        return self.others.get(line) or (() if text == DROPPED else text.decode().split(","))

    def all_joined(self, count: int) -> list[bytes] | None:
        """Return the `count` joined cells of every line, or None if some need quotes."""
        blank = b"," * (count - 1)
        joined = list(self.joined) if blank == DROPPED else [blank if own == DROPPED else own for own in self.joined]
        for line, cells in self.others.items():
            if (text := plain_line(cells)) is None:
                return None
            joined[line - self.block.first_line] = text.encode()
        return joined


class RowResults(NamedTuple):
    """The new cells of some rows: `joined` by commas for each of the sorted `lines`, or else among the `others`."""

    lines: list[int]
    joined: list[bytes]
    others: ByLine

    def extended(self, more: Iterator[list[str]]) -> "RowResults":
        """Return the same with further cells, which `more` gives for each row in order."""
        order = sorted({*self.lines, *self.others}) if self.others else self.lines
        further = dict(zip(order, more, strict=False))
        pairs = zip(self.lines, self.joined, strict=True)
        joined = [b"%b,%b" % (own, ",".join(further[line]).encode()) for line, own in pairs]
        return RowResults(self.lines, joined, {line: [*own, *further[line]] for line, own in self.others.items()})

    def placed_in(self, block: TextBlock) -> BlockResults:
        """Return the cells for every line of the block that holds these rows."""
        if len(self.lines) == block.line_count:
            return BlockResults(block, self.joined, self.others)
        joined = [DROPPED] * block.line_count
        for line, own in zip(self.lines, self.joined, strict=True):
            joined[line - block.first_line] = own
        return BlockResults(block, joined, self.others)

    def between(self, start: int, stop: int) -> "RowResults":
        """Return the rows whose lines are from `start` up to, but not including, `stop`."""
        span = slice(bisect_left(self.lines, start), bisect_left(self.lines, stop))
        others = {line: own for line, own in self.others.items() if start <= line < stop}
        return RowResults(self.lines[span], self.joined[span], others)


class PooledResiduals:
    """The residuals of several groups of a table. They come group by group, and are written in the table's order."""

    def __init__(self, body: Body) -> None:
        from lmscli.inputs.tables.spool import Spool

        self._body, self._spool = body, Spool[RowResults]()
        self._columns: tuple[RowReader, Sequence[str]] | None = None

    def add(self, reader: RowReader, names: Sequence[str], results: Iterable[RowResults]) -> None:
        """Keep the results of one group. `names` head any cells after the fitted value and the residual."""
        self._columns = reader, names
        for own in results:
            for page in {line // _POOLED_LINES for line in (*own.lines, *own.others)}:
                self._spool.add(page, own.between(page * _POOLED_LINES, (page + 1) * _POOLED_LINES))

    def write(self, path: Path) -> None:
        """Write the table with the results of every group that was added."""
        assert self._columns
        reader, names = self._columns
        write_residuals(path, self._body, reader, self._blocks(), names)

    def _blocks(self) -> Iterator[BlockResults]:
        joined, others = list[bytes](), ByLine()  # the cells from line `start` on
        start = 0
        for block in self._body.blocks(_BLOCK_BYTES):
            stop = block.first_line + block.line_count
            while start + len(joined) < stop:
                parts = self._spool.parts((start + len(joined)) // _POOLED_LINES)
                joined += [DROPPED] * _POOLED_LINES
                for part in parts:
                    others |= part.others
                    for line, own in zip(part.lines, part.joined, strict=True):
                        joined[line - start] = own
            here = {line: others.pop(line) for line in list(others) if line < stop}
            yield BlockResults(block, joined[block.first_line - start : stop - start], here)
            joined, start = joined[stop - start :], stop


def write_residuals(
    path: Path, body: Body, reader: RowReader, blocks: Iterable[BlockResults], names: Sequence[str] = ()
) -> None:
    """Write each block with its results: the fitted value, the residual, and a cell under each of these `names`.

    A dropped row is written too, with its new cells empty, so that the rows line up with the input's.
    """
    columns = reader.columns.by_name
    taken = {name.casefold() for name in columns}
    added = [next(name for name in _numbered(word) if name not in taken) for word in ("fitted", "residual", *names)]
    blank = [""] * len(added)
    positions = [column.position for column in columns.values()]
    is_plain = positions == list(range(len(positions)))
    # The new columns have decimal points, so the old ones must too, or the file would read back otherwise.
    numeric = [
        (place, each)
        for place, each in enumerate(columns.values())
        if (each in reader.used and not each.calendar) or (each.is_numeric and each not in reader.used)
    ]

    def copied(results: BlockResults) -> bytes | None:
        """The lines of a block that needs no cell changed but for its separator and decimal mark."""
        from lmscli.inputs.tables.text.copying import with_cells

        has_commas = any(each.mark == "," for _, each in numeric)
        if has_commas and sum(each.mark == "," == each.usual_mark(",") for _, each in numeric) < len(columns):
            return None
        if (cells := results.all_joined(len(added))) is None:
            return None
        return with_cells(results.block, cells, body.layout.separator, len(positions), has_commas)

    def row_by_row(results: BlockResults) -> Iterator[list[str]]:
        block = results.block
        has_commas = body.layout.separator != "," or b'"' in block.data
        marked = [each for each in numeric if has_commas and (b"," in block.data or each[1].mark == ",")]
        for row in body.rows(block):
            is_whole = is_plain and len(row.cells) >= len(positions)
            own = row.cells[: len(positions)] if is_whole else [each.cell_in(row) for each in columns.values()]
            for place, column in marked:
                if "," in own[place] or ("." in own[place] and column.mark == ","):
                    own[place] = column.plain_spelling(own[place]) or own[place]
            cells = results.cells(row.line)
            yield [*own, *(cells or blank)]

    def rows() -> Iterator[list[str] | bytes]:
        for results in blocks:
            lines = copied(results) if is_plain and not body.is_small else None
            yield from row_by_row(results) if lines is None else [lines]
            body.show_progress("Writing the residuals of", results.block)

    header = [name if column.heading else "" for name, column in columns.items()]
    write_csv(path, [*header, *added], rows(), [body.file.path])


def _numbered(word: str) -> Iterator[str]:
    yield word
    yield from (f"{word} {number}" for number in range(2, 1_000_000))


def linear_results(
    body: Body, reader: RowReader, solution: Matrix, digits: int, rows: Sequence[Row] | None = None
) -> Iterator[tuple[TextBlock, RowResults]]:
    """Yield each block with fitted = terms[:-1]·solution and residual = terms[-1] − fitted, for the reader's terms.

    If `rows` are given, only they are read, and come with an empty block.
    """

    def text(value: Scalar) -> str:
        return value.text() or "" if value.symbols else decimal_text(value, digits)

    def by_scalars(values: Values) -> ByLine:
        if not values.lines:
            return {}
        lines, matrix = reader.chunk(values)
        fitted = matrix.take(columns=range(solution.height)) @ solution
        residuals = matrix.take(columns=[solution.height]) - fitted
        texts = zip(map(text, fitted.entries()), map(text, residuals.entries()), strict=True)
        return dict(zip(lines, texts, strict=True))

    if rows is not None:
        yield TextBlock(0, 0, b""), RowResults([], [], by_scalars(reader.values(rows)))
        return
    if body.is_small:
        for block in body.blocks(SMALL_BYTES):
            yield block, RowResults([], [], by_scalars(reader.values(body.rows(block))))
        return
    from lmscli.inputs.tables.sums import streaming
    from lmscli.inputs.tables.sums.fitting import fitted_texts

    for block, scan in streaming.scans(body, reader):
        joined, others = list[bytes](), ByLine()
        for values in streaming.unscanned(body, reader, scan):
            others |= by_scalars(values)
        for part in streaming.in_slices(scan, reader.terms):
            texts, doubtful = fitted_texts(part, reader.terms, solution, digits)
            joined += texts
            for values in streaming.as_scalars(part, doubtful):
                others |= by_scalars(values)
        yield block, RowResults(scan.lines.tolist(), joined, others)
