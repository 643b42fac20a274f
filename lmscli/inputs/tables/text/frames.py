"""A block split into cells by Polars, wherever that is sure to match `dialect.rows_in`."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl

from lmscli.inputs.tables.text.blocks import TextBlock
from lmscli.inputs.tables.text.dialect import WHITESPACE, Row

_NEWLINE, _SPACE, _QUOTE = b'\n "'


def usual_length(sample: Sequence[Row]) -> int:
    """Return the commonest number of cells among these rows."""
    return Counter(len(row.cells) for row in sample).most_common(1)[0][0]


def prepared(block: TextBlock, separator: str) -> bytes | None:
    """Return a block's lines for Polars, or None if it might split them otherwise than `dialect.split_line`."""
    data = block.data
    if separator == WHITESPACE:
        if b"#" in data:
            data = re.sub(rb"(?m)^.*#.*", b"", data)  # a remark may follow the cells
        if not data.isascii() and "\u00a0".encode() in data:
            return None
        data = _single_spaced(data)
    if b"\0" in data or (b'"' in data and not _has_regular_quotes(data, separator)):
        return None
    return data


def _single_spaced(data: bytes) -> bytes:
    codes = np.frombuffer(data.replace(b"\t", b" "), np.uint8)
    extra = codes == _SPACE
    extra[1:] &= extra[:-1] | (codes[:-1] == _NEWLINE)
    return (codes[~extra] if extra.any() else codes).tobytes().replace(b" \n", b"\n")


def _has_regular_quotes(data: bytes, separator: str) -> bool:
    """Return whether quotes only enclose whole cells, each on one line."""
    codes = np.frombuffer(data, np.uint8)
    quotes = np.flatnonzero(codes == _QUOTE)
    # Index -1 is the final line feed, which serves for the one before the first line.
    neighbours = np.concatenate([codes[quotes[::2] - 1], codes[quotes[1::2] + 1]])
    in_quotes = np.searchsorted(quotes, line_ends(data)) % 2
    return bool(np.isin(neighbours, [ord(separator), _NEWLINE, _QUOTE]).all() and not in_quotes.any())


def line_ends(data: bytes) -> np.ndarray:
    """Return the offset of each line feed."""
    return np.flatnonzero(np.frombuffer(data, np.uint8) == _NEWLINE)


def read_frame(
    data: bytes, lines: int, separator: str, length: int, types: Mapping[str, pl.DataType]
) -> pl.DataFrame | None:
    """Return a frame with a row for each line, and null for each empty or absent cell.

    The result is None if a row is too long, or a cell is not of its column's type.
    """
    # Polars counts the cells of the first line, so that must be a full one.
    first = data[: data.index(b"\n")]
    # It would also take data that start with `x^` or the like for a zlib stream.
    is_full = first[:1] not in (b"", b"x") and b'"' not in first and first.count(separator.encode()) == length - 1
    try:
        frame = pl.read_csv(
            data if is_full else separator.join("0" * length).encode() + b"\n" + data,
            has_header=False,
            separator=separator,
            quote_char='"' if b'"' in data else None,
            schema={name: types.get(name, pl.String()) for name in map(str, range(length))},
        )
    except pl.exceptions.PolarsError:
        return None
    frame = frame if is_full else frame[1:]
    return frame if frame.height == lines else None


def _text_frame(block: TextBlock, separator: str, sample: Sequence[Row]) -> pl.DataFrame | None:
    data = None if separator == WHITESPACE and b"#" in block.data else prepared(block, separator)
    return None if data is None else read_frame(data, block.line_count, separator, usual_length(sample), {})


def matching_cells(
    block: TextBlock, separator: str, sample: Sequence[Row], positions: Sequence[int], pattern: str
) -> list[tuple[int, str]] | None:
    """Return the distinct cells of these columns in which `pattern` is found, or None if the block must be read row by
    row.
    """
    if (frame := _text_frame(block, separator, sample)) is None:
        return None
    found = []
    for position in (position for position in positions if position < frame.width):
        cells = frame[str(position)].str.strip_chars()
        found += [(position, cell) for cell in cells.filter(cells.str.contains(pattern)).unique(maintain_order=True)]
    return found


def changing_cells(
    block: TextBlock, separator: str, sample: Sequence[Row], position: int, pattern: str
) -> list[tuple[int, str]] | None:
    """Return the line and cell of a column wherever a group of `pattern` changes, or None if the block must be read by
    rows.
    """
    if (frame := _text_frame(block, separator, sample)) is None or position >= frame.width:
        return None
    cells = frame[str(position)].str.strip_chars()
    parts = cells.str.extract_groups(pattern)
    rows = (parts.ne_missing(parts.shift(1)) & cells.is_not_null()).arg_true()
    return [(block.first_line + row, cell) for row, cell in zip(rows, cells.gather(rows), strict=True)]
