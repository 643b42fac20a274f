"""An even sample of a table's rows, without reading the cells of the rest."""

import random
from collections.abc import Iterator

from lmscli.inputs.tables.cells.rows import RowReader, Values
from lmscli.inputs.tables.layout.body import Body
from lmscli.inputs.tables.text.blocks import TextBlock
from lmscli.inputs.tables.text.dialect import Row

_BLOCK_BYTES = 1_000_000


def spread(total: int, count: int, seed: int = 0) -> list[int]:
    """Return one place from each of `count` equal parts of `total`. A fixed stride would miss what has its period."""
    if total <= count:
        return list(range(total))
    chooser = random.Random(seed)
    return [chooser.randrange(total * k // count, total * (k + 1) // count) for k in range(count)]


def sampled_values(body: Body, reader: RowReader, count: int) -> Values:
    """Read about `count` rows, spread over the whole table, and return those that the reader keeps."""

    def rows() -> Iterator[Row]:
        for block in body.blocks(_BLOCK_BYTES):
            body.show_progress("Sampling", block)
            yield from _sampled_rows(body, block, max(count * len(block.data) // body.size, 1))

    return reader.values(rows())


def _sampled_rows(body: Body, block: TextBlock, count: int) -> Iterator[Row]:
    lines = block.data.split(b"\n")
    filled = [index for index, line in enumerate(lines) if line]
    for place in spread(len(filled), count, block.first_line):
        index = filled[place]
        yield from body.rows(TextBlock(block.first_line + index, 1, lines[index] + b"\n", 0, block.first_row + place))
