"""The output of an FIR filter on each row of a table, block by block, for the table's writer of residuals."""

from collections.abc import Iterator
from typing import NamedTuple

from lmscli.algebra.decimals import decimal_text
from lmscli.algebra.matrix import Matrix
from lmscli.algebra.scalar import Scalar
from lmscli.inputs.tables.cells.rows import RowReader, Values
from lmscli.inputs.tables.layout.body import SMALL_BYTES, Body
from lmscli.inputs.tables.residuals import DROPPED, BlockResults, ByLine
from lmscli.inputs.tables.text.blocks import TextBlock
from lmscli.solver.signals import convolved
from lmscli.syntax.tree import Name

_VALUES_AT_ONCE = 500_000


class FilterOutput(NamedTuple):
    """A filter's `taps`, the first time at which it has an output, and the digits to write that with."""

    taps: Matrix
    start: int
    digits: int

    def text(self, value: Scalar) -> str:
        """Return a value as a cell: in decimals, or as a formula if it has symbols."""
        return value.text() or "" if value.symbols else decimal_text(value, self.digits)

    def cells(self, fitted: Matrix, desired: Matrix) -> list[tuple[str, str]]:
        """Return the cells of the output and of the residual for each sample."""
        pairs = zip(fitted.entries(), (desired - fitted).entries(), strict=True)
        return [(self.text(value), self.text(residual)) for value, residual in pairs]


def results_by_scalars(body: Body, reader: RowReader, output: FilterOutput) -> Iterator[BlockResults]:
    """Yield each block with its outputs, for terms x and d that may be any kind of number."""
    past, time = Matrix.zeros(output.taps.height - 1, 1), 0
    for block, values in _blocks(body, reader):
        cells: ByLine = {}
        if values.lines:
            lines, matrix = reader.chunk(values)
            inputs = past.above(matrix.take(columns=[0]))
            found = output.cells(convolved(inputs, output.taps), matrix.take(columns=[1]))
            cells = dict(list(zip(lines, found, strict=True))[max(output.start - time, 0) :])
            past, time = inputs.take(range(len(lines), inputs.height)), time + len(lines)
        yield BlockResults(block, [DROPPED] * block.line_count, cells)


def _blocks(body: Body, reader: RowReader) -> Iterator[tuple[TextBlock, Values]]:
    return ((block, reader.values(body.rows(block))) for block in body.blocks(SMALL_BYTES))


def results_by_arrays(body: Body, reader: RowReader, output: FilterOutput) -> Iterator[BlockResults]:
    """Yield each block with its outputs, for terms that `exact_samples` reads. Each delay of x serves as a column."""
    from lmscli.inputs.tables.sums.fitting import fitted_texts
    from lmscli.inputs.tables.sums.lagged import exact_samples
    from lmscli.inputs.tables.sums.limbs import Fixed
    from lmscli.inputs.tables.sums.scanning import Scan
    from lmscli.inputs.tables.sums.streaming import as_scalars

    taps, time = output.taps.height, 0
    names, step = [*map(str, range(taps)), "d"], max(_VALUES_AT_ONCE // taps, 4096)
    for block, lines, inputs, desired in exact_samples(body, reader, taps - 1):
        joined, others = [DROPPED] * block.line_count, ByLine()
        delayed = [Fixed(inputs.limbs[:, taps - 1 - delay :], inputs.denominator) for delay in range(taps)]
        for start in range(max(output.start - time, 0), len(lines), step):
            rows = slice(start, min(start + step, len(lines)))
            columns = (Fixed(column.limbs[:, rows], column.denominator) for column in (*delayed, desired))
            part = Scan(lines[rows], dict(zip(names, columns, strict=True)), [])
            texts, doubtful = fitted_texts(part, list(map(Name, names)), output.taps, output.digits)
            for place, text in zip((part.lines - block.first_line).tolist(), texts, strict=True):
                joined[place] = text
            for values in as_scalars(part, doubtful):
                fitted = Matrix.of([values.columns[name] for name in names[:-1]]).T @ output.taps
                others |= zip(values.lines, output.cells(fitted, Matrix.column(values.columns["d"])), strict=True)
        time += len(lines)
        yield BlockResults(block, joined, others)
