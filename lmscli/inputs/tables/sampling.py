"""An even sample of a table's rows, without reading the cells of the rest."""

import random
from collections.abc import Iterator

from lmscli.inputs.tables.blocks import Block
from lmscli.inputs.tables.body import Body
from lmscli.inputs.tables.dialect import Row
from lmscli.inputs.tables.rows import RowReader, Values

_BLOCK_BYTES = 1_000_000


def spread(total: int, count: int, seed: int = 0) -> list[int]:
    """One place from each of `count` equal stretches. A fixed stride would miss what repeats with its period."""
    if total <= count:
        return list(range(total))
    chooser = random.Random(seed)
    return [chooser.randrange(total * k // count, total * (k + 1) // count) for k in range(count)]


def sampled_values(body: Body, reader: RowReader, count: int) -> Values:
    def rows() -> Iterator[Row]:
        for block in body.blocks(_BLOCK_BYTES):
            body.show_progress("Sampling", block)
            yield from _sampled_rows(body, block, max(count * len(block.data) // body.size, 1))

    return reader.values(rows())


def _sampled_rows(body: Body, block: Block, count: int) -> Iterator[Row]:
    lines = block.data.split(b"\n")
    if b'"' in block.data and any(line.count(b'"') % 2 for line in lines):  # a cell may run over several lines
        rows = list(body.rows(block))
        yield from (rows[place] for place in spread(len(rows), count, block.first_line))
        return
    for place in spread(block.line_count, count, block.first_line):
        yield from body.rows(Block(block.first_line + place, 1, lines[place] + b"\n"))
