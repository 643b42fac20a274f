"""The table written again, with each row's fitted value and residual."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from lmscli.algebra.decimals import decimal_text
from lmscli.algebra.matrix import Matrix
from lmscli.algebra.scalar import Scalar
from lmscli.inputs.tables.cells.rows import RowReader, Values
from lmscli.inputs.tables.layout.body import SMALL_BYTES, Body
from lmscli.inputs.tables.text.blocks import TextBlock
from lmscli.inputs.tables.writing import plain_line, write_csv

ByLine = dict[int, tuple[str, str]]
DROPPED = b","  # the joined cells of a row that has no fitted value


class BlockResults(NamedTuple):
    """The fitted value and residual on each line of a block: `joined` by a comma, unless it is among the `others`."""

    block: TextBlock
    joined: list[bytes]
    others: ByLine

    def cells(self, line: int) -> Sequence[str]:
        """Return the two cells of a line, or none if its row was dropped."""
        text = self.joined[line - self.block.first_line]
        return self.others.get(line) or (() if text == DROPPED else text.decode().split(","))

    def all_joined(self) -> list[bytes] | None:
        """Return the joined cells of every line, or None if some need quotes."""
        joined = list(self.joined)
        for line, cells in self.others.items():
            if (text := plain_line(cells)) is None:
                return None
            joined[line - self.block.first_line] = text.encode()
        return joined


def write_residuals(
    path: Path,
    body: Body,
    reader: RowReader,
    blocks: Iterable[BlockResults],
    names: Sequence[str] = (),
    more: Iterable[list[str]] = (),
) -> None:
    """Write each block with its results, and with `more` cells under these `names` in each row that has results.

    A dropped row is written too, with its new cells empty, so that the rows line up with the input's.
    """
    columns = reader.columns.by_name
    taken = {name.casefold() for name in columns}
    added = [next(name for name in _numbered(word) if name not in taken) for word in ("fitted", "residual", *names)]
    further, blank = iter(more), [""] * len(added)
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
        if (cells := results.all_joined()) is None:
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
            yield [*own, *cells, *(next(further) if names else ())] if cells else own + blank

    def rows() -> Iterator[list[str] | bytes]:
        for results in blocks:
            lines = copied(results) if is_plain and not names and not body.is_small else None
            yield from row_by_row(results) if lines is None else [lines]
            body.show_progress("Writing the residuals of", results.block)

    header = [name if column.heading else "" for name, column in columns.items()]
    write_csv(path, [*header, *added], rows(), [body.file.path])


def _numbered(word: str) -> Iterator[str]:
    yield word
    yield from (f"{word} {number}" for number in range(2, 1_000_000))


def linear_results(body: Body, reader: RowReader, solution: Matrix, digits: int) -> Iterator[BlockResults]:
    """Yield each block with fitted = terms[:-1]·solution and residual = terms[-1] − fitted, for the reader's terms."""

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

    if body.is_small:
        for block in body.blocks(SMALL_BYTES):
            yield BlockResults(block, [DROPPED] * block.line_count, by_scalars(reader.values(body.rows(block))))
        return
    from lmscli.inputs.tables.sums import streaming
    from lmscli.inputs.tables.sums.fitting import fitted_texts

    for block, scan in streaming.scans(body, reader):
        joined, others = [DROPPED] * block.line_count, ByLine()
        for values in streaming.unscanned(body, reader, scan):
            others |= by_scalars(values)
        for part in streaming.in_slices(scan, reader.terms):
            texts, doubtful = fitted_texts(part, reader.terms, solution, digits)
            places = part.lines - block.first_line
            if places[-1] - places[0] + 1 == len(places):
                joined[places[0] : places[-1] + 1] = texts
            else:
                for place, own in zip(places.tolist(), texts, strict=True):
                    joined[place] = own
            for values in streaming.as_scalars(part, doubtful):
                others |= by_scalars(values)
        yield BlockResults(block, joined, others)
