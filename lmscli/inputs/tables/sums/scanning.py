"""A block as columns of exact numbers, and the reading of short decimals through floats."""

import io
import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lmscli.inputs.tables.cells.column import Column
from lmscli.inputs.tables.cells.columns import Field, TableColumns
from lmscli.inputs.tables.sums.limbs import Fixed
from lmscli.inputs.tables.text.blocks import TextBlock
from lmscli.inputs.tables.text.dialect import WHITESPACE

_FLOAT_DIGITS = 15  # no two decimals of this many digits have the same nearest float
_LARGEST_EXACT_POWER = 22
_CACHED_BYTES = 1 << 18

# Some rows' values, and which rows those are. What stands in the other rows means nothing.
Partial = tuple[Fixed, np.ndarray]


class Scan(NamedTuple):
    """A block read in bulk: `columns` hold the rows at `lines`, and the lines of `rest` are still to be read."""

    lines: np.ndarray
    columns: dict[str, Fixed]
    rest: list[TextBlock]


def decimal_marks(fields: Sequence[Field], separator: str, block: TextBlock) -> dict[str, str | None]:
    """Return the decimal mark that needs no second look in each column. Settling it may survey the file."""
    used = [each for each in fields if isinstance(each, Column)]
    has_commas = b"," in block.data and (separator != "," or b'"' in block.data)
    if not (b"." in block.data or has_commas or not block.data.isascii()):
        return {each.name: "." for each in used}
    for each in (each for each in used if has_commas and not each.calendar):
        each.usual_mark(",")
    return {each.name: None if each.calendar else each.usual_mark(".") for each in used}


def numeric_scan(
    columns: TableColumns, fields: Sequence[Field], block: TextBlock, marks: dict[str, str | None]
) -> Scan | None:
    """Read a block whose every cell is a short decimal, and return None for any other.

    NumPy reads a few megabytes of those in less time than Polars takes to load.
    """
    layout, data = columns.cells.layout, block.data
    used = [each for each in fields if isinstance(each, Column) and marks[each.name] == "."]
    if not used or len(used) < len(fields) or layout.options.missing or columns.must_be_empty:
        return None
    if any(each.calendar or each.cycle or each.is_per_cent or each.position >= layout.width for each in used):
        return None
    separators = b" \t" if layout.separator == WHITESPACE else layout.separator.encode()
    if data.translate(None, b"0123456789.+-eE\n" + separators) or data.isspace():
        return None
    if long_runs(data).any() or may_underflow(data):
        return None
    try:
        delimiter = None if layout.separator == WHITESPACE else layout.separator
        floats = np.loadtxt(io.StringIO(data.decode()), delimiter=delimiter, ndmin=2)
    except ValueError:
        return None
    if floats.shape != (block.line_count, layout.width) or layout.width < columns.least_cells:
        return None
    found = {}
    for each in used:
        if (read := from_floats(floats[:, each.position].copy())) is None or not read[1].all():
            return None
        found[each.name] = read[0]
    return Scan(np.arange(block.line_count) + block.first_line, found, [])


def may_underflow(data: bytes) -> bool:
    """Return whether a cell may have an exponent too low for a float."""
    return any(letter in data and re.search(letter + b"-[0-9]{3}", data) for letter in (b"e", b"E"))


def long_runs(data: bytes) -> np.ndarray:
    """Return words with a bit set for each byte that starts a run of 16 digits and points."""
    codes, flags = np.frombuffer(data, np.uint8), []
    for start in range(0, len(codes), _CACHED_BYTES):
        is_digit = codes[start : start + _CACHED_BYTES] - ord(".") <= ord("9") - ord(".")
        flags.append(np.packbits(is_digit, bitorder="little"))
    bits = np.concatenate([*flags, np.zeros(8, np.uint8)])
    # Windows of 64 bits, 40 apart, so that even a run of 25 lies wholly in one.
    runs = np.ndarray(((len(bits) - 8) // 5 + 1,), "<u8", bits, strides=(5,)).copy()
    for shift in (1, 2, 4, 8):
        runs &= runs >> shift
    return runs


def from_floats(values: np.ndarray) -> Partial | None:
    """Recover the exact decimals from the floats of cells that have at most 15 digits, or return None if that fails.

    If m/10^k has at most 15 digits too, and rounds to the same float, it is the cell's value.
    """
    is_finite = np.ones(len(values), bool)
    if not np.isfinite(largest := max(values.max(), -values.min())):
        is_finite = np.isfinite(values)
        values = np.where(is_finite, values, 0)
        largest = np.abs(values).max()
    examples = values[:16].tolist()
    for places in range(_LARGEST_EXACT_POWER + 1):
        scale = float(10**places)
        if largest >= (10**_FLOAT_DIGITS - 1) / scale:
            return None
        if all(round(value * scale) / scale == value for value in examples):
            scaled = np.rint(values * scale)
            misses = scaled / scale != values
            if not misses.any():
                return Fixed.of_words([scaled.astype(np.int64)], 10**places), is_finite
            examples = values[misses][:16].tolist()
    return None
