"""A block as lines of CSV that can be written out as they stand, with more cells after them."""

import re
from collections.abc import Sequence

import polars as pl

from lmscli.inputs.tables.text.blocks import TextBlock
from lmscli.inputs.tables.text.dialect import WHITESPACE
from lmscli.inputs.tables.text.frames import prepared

_NUMBER = r"[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?"
_LETTERS = "0-9A-Za-z_À-ɏ"
# Nothing to strip, nothing to quote, and nothing that a spreadsheet would take for a formula.
_TEXT = rf"[{_LETTERS}](?:[{_LETTERS} .:/()%+-]*[{_LETTERS}.)%])?"
_NEITHER_COMMA_NOR_LINE_END = bytes(set(range(256)) - set(b",\n"))


def with_cells(
    block: TextBlock, cells: Sequence[bytes], separator: str, width: int, has_decimal_commas: bool
) -> bytes | None:
    """Return the lines that are not empty as CSV, each followed by the `cells` for its place in the block.

    The result is None unless each of those lines has `width` cells that need no care. If the block
    `has_decimal_commas`, those become points, and every cell must be a number.
    """
    if (lines := _plain_lines(block, separator, has_decimal_commas)) is None:
        return None
    row = b"," * (width - 1) + b"\n"
    if width == 1 or lines.translate(None, _NEITHER_COMMA_NOR_LINE_END) != row * len(cells):
        cells = [own for line, own in zip(lines.split(b"\n"), cells, strict=False) if line]
        lines = re.sub(b"\n\n+", b"\n", lines).lstrip(b"\n")
        if lines.translate(None, _NEITHER_COMMA_NOR_LINE_END) != row * len(cells):
            return None
    return lines.replace(b"%", b"%%").replace(b"\n", b",%b\n") % tuple(cells)


def _plain_lines(block: TextBlock, separator: str, has_decimal_commas: bool) -> bytes | None:
    data = block.data
    if separator == WHITESPACE:
        if b"#" in data or (spaced := prepared(block, separator)) is None:
            return None
        data = spaced
    if has_decimal_commas:
        if separator == "," or b"." in data:
            return None
        data = data.replace(b",", b".")
    if separator != ",":
        if b"," in data:
            return None
        data = data.replace(separator.encode(), b",")
    cell = _NUMBER if has_decimal_commas else f"{_NUMBER}|{_TEXT}"
    # Polars matches many times faster than Python does.
    is_plain = pl.Series([data.decode(errors="replace")]).str.contains(rf"\A(?:(?:{cell})?[,\n])*\z").item()
    return data if is_plain else None
