"""Any block into columns of exact numbers, through Polars. A row not provably read exactly is left to `rows.py`."""

import re
from collections.abc import Sequence

import numpy as np
import polars as pl

from lmscli.inputs.tables.cells.column import Column
from lmscli.inputs.tables.cells.columns import Field, RowNumber, TableColumns
from lmscli.inputs.tables.cells.conditions import Match
from lmscli.inputs.tables.cells.doubts import Cycle
from lmscli.inputs.tables.cells.factors import Factor, Indicator
from lmscli.inputs.tables.dates import NANOSECONDS_A_DAY
from lmscli.inputs.tables.sums.limbs import Fixed
from lmscli.inputs.tables.sums.scanning import Partial, Scan, from_floats, long_runs, may_underflow
from lmscli.inputs.tables.text.blocks import TextBlock
from lmscli.inputs.tables.text.frames import line_ends, prepared, read_frame, usual_length

_MOST_PLACES = 28  # of the 38 digits that a Polars decimal holds
_PLACES_OF_FLOATS = 23
_EXPONENT_SPREAD = 60
_TIMESTAMP = r"^[1-9][0-9]{3}-[0-9]{2}-[0-9]{2}[ T][0-9]{2}:[0-9]{2}:[0-5][0-9](\.[0-9]{1,6})?"
_PLAIN = re.compile(r"[+-]?[0-9]*[.,]?[0-9]*([eE][+-]?[0-9]+)?")


class FrameScanner:
    """A reader of some fields from blocks whose lines are rows or empty."""

    def __init__(self, columns: TableColumns, fields: Sequence[Field]) -> None:
        layout = columns.cells.layout
        self._used = used = [each for each in fields if isinstance(each, Column)]
        self._matches = [each for each in fields if isinstance(each, Match)]
        self._indicators = [each for each in fields if isinstance(each, Indicator)]
        factors = {each.factor for each in self._indicators} | {each for each in fields if isinstance(each, Factor)}
        self._factors = factors
        # The levels are surveyed here, and not on a scanning thread.
        self._codes = {part: part.codes for factor in factors for part in factor.parts}
        self._numberings = [each for each in fields if isinstance(each, RowNumber)]
        self._separator, self._options = layout.separator, layout.options
        self._length, self._least = usual_length(columns.cells.sample), columns.least_cells
        textual = [each.column for each in self._matches] + [each.column for each in self._codes]
        self._has_room = self._length >= max([self._least, *(each.position + 1 for each in (*used, *textual))])
        self._empty = [*columns.must_be_empty, *range(layout.width, self._length)]
        plain = [each for each in used if not each.calendar and not each.is_per_cent and each not in textual]
        self._plain = [each for each in plain if all(map(_PLAIN.fullmatch, each.sample[:20]))]

    def scan(self, block: TextBlock, marks: dict[str, str | None]) -> Scan:
        """Read a block, given its `decimal_marks`. This may run on any thread."""
        data = prepared(block, self._separator) if self._has_room else None
        read = data and (self._with_numbers(data, block, marks) or self._with_text(data, block, marks))
        if not read or not data:
            return Scan(np.zeros(0, np.int64), {}, [block])
        frame, partials = read
        good, columns = self._whole_rows(frame, data), {}
        for column in self._used:
            columns[column.name], is_read = partials[column.name]
            good &= is_read
            if self._options.missing:
                good &= ~self._may_be_missing(frame[str(column.position)], columns[column.name], column)
            if column.cycle:
                columns[column.name] = columns[column.name].plus(_turns(column.cycle, block))
        for match in self._matches:
            cells = frame[str(match.column.position)].str.strip_chars().fill_null("")
            columns[match.name] = Fixed.of_words([(cells == match.text).to_numpy().astype(np.int64)], 1)
        for factor in self._factors:
            codes = np.zeros(frame.height, np.int64)
            for part in factor.parts:
                cells, known = frame[str(part.column.position)].str.strip_chars().fill_null(""), self._codes[part]
                own = cells.replace_strict(known or {"": -1}, default=-1, return_dtype=pl.Int64).to_numpy()
                good &= own >= 0
                codes = codes * len(part.labels) + own
            columns[factor.name] = Fixed.of_words([codes], 1)
            for each in (each for each in self._indicators if each.factor is factor):
                columns[each.name] = Fixed.of_words([(codes == each.code).astype(np.int64)], 1)
        if good.all():
            rows = np.arange(block.line_count)
            numbers = {each.name: Fixed.of_words([rows + block.first_row], 1) for each in self._numberings}
            return Scan(rows + block.first_line, columns | numbers, [])
        starts = np.append(0, line_ends(block.data) + 1)
        is_row = np.diff(starts) > 1
        numbering = np.cumsum(is_row) + (block.first_row - 1)
        columns |= {each.name: Fixed.of_words([numbering], 1) for each in self._numberings}
        rest = [
            TextBlock(block.first_line + row, 1, block.data[starts[row] : starts[row + 1]], 0, int(numbering[row]))
            for row in np.flatnonzero(is_row & ~good).tolist()
        ]
        rows = np.flatnonzero(good & is_row)
        return Scan(rows + block.first_line, {name: column.take(rows) for name, column in columns.items()}, rest)

    def _may_be_missing(self, cells: pl.Series, values: Fixed, column: Column) -> np.ndarray:
        """Return the rows that --missing may name."""
        found = np.zeros(len(cells), bool)
        if cells.dtype == pl.String:
            found |= cells.str.strip_chars().is_in(self._options.missing).fill_null(False).to_numpy()
        if column.missing_numbers:
            floats = values.floats()
            for number in column.missing_numbers:
                found |= np.isclose(floats, number, rtol=1e-9, atol=0)
            found |= not floats.any()
        return found

    def _whole_rows(self, frame: pl.DataFrame, data: bytes) -> np.ndarray:
        good = np.full(frame.height, bool(self._used or self._codes))
        last = frame[str(self._least - 1)]
        if last.has_nulls():
            separators = data.count(self._separator.encode())
            if b'"' in data or separators != frame.height * (self._length - 1):
                good &= last.is_not_null().to_numpy()
        for position in (position for position in self._empty if position < self._length):
            good &= (frame[str(position)].str.strip_chars().fill_null("") == "").to_numpy()
        return good

    def _with_numbers(
        self, data: bytes, block: TextBlock, marks: dict[str, str | None]
    ) -> tuple[pl.DataFrame, dict[str, Partial]] | None:
        """Parse the plain columns as they are split: short cells as floats, the fastest, and others as decimals."""
        plain = [each for each in self._plain if marks[each.name]]
        if {marks[each.name] for each in self._used} == {","} and self._separator != "," and b"." not in data:
            if self._matches or self._codes:
                return None
            data, marks = data.replace(b",", b"."), dict.fromkeys(marks, ".")
            if len(plain) < len(self._used):
                return None
        plain = [each for each in plain if marks[each.name] == "."]
        if not plain:
            return None
        runs, suspects = long_runs(data), None
        number_type: pl.DataType
        if not runs.any() and not may_underflow(data):
            number_type = pl.Float64()
        elif not (runs & runs >> 9).any() and (suspects := _lines_with_exponents(data, block.line_count)) is not None:
            number_type = pl.Decimal(38, _PLACES_OF_FLOATS)  # no run of 25, so no cell has over 23 places
        else:
            return None
        names = [str(each.position) for each in plain]
        types = dict.fromkeys(names, number_type)
        if (frame := read_frame(data, block.line_count, self._separator, self._length, types)) is None:
            return None
        if suspects is None:
            found = [from_floats(column.to_numpy()) for column in frame.select(names).get_columns()]
        else:
            scaled = _from_integers(frame.select(pl.col(names).to_physical()), [_PLACES_OF_FLOATS] * len(names))
            found = [(values, is_read & ~suspects) for values, is_read in scaled]
        partials = {each.name: partial for each, partial in zip(plain, found, strict=True) if partial}
        if len(partials) < len(plain):
            return None
        return frame, partials | _from_text(frame, [each for each in self._used if each not in plain], data, marks)

    def _with_text(
        self, data: bytes, block: TextBlock, marks: dict[str, str | None]
    ) -> tuple[pl.DataFrame, dict[str, Partial]] | None:
        frame = read_frame(data, block.line_count, self._separator, self._length, {})
        return None if frame is None else (frame, _from_text(frame, self._used, data, marks))


def _turns(cycle: Cycle, block: TextBlock) -> Fixed:
    """Return the days that a clock which starts again has lost by each line of a block."""
    turns = np.array(cycle.turns)[np.searchsorted(cycle.lines, np.arange(block.line_count) + block.first_line, "right")]
    return Fixed.of_words([turns * cycle.period * cycle.seconds], NANOSECONDS_A_DAY // 10**9)


def _from_text(
    frame: pl.DataFrame, columns: Sequence[Column], data: bytes, marks: dict[str, str | None]
) -> dict[str, Partial]:
    partials = {each.name: _from_dates(frame[str(each.position)], each) for each in columns if each.calendar}
    columns = [each for each in columns if not each.calendar]
    if not columns:
        return partials
    found = b" " in data or b"\t" in data, b"E" in data
    cells = frame.select(_with_points(pl.col(str(each.position)), marks[each.name], *found) for each in columns)
    suspects = _lines_with_exponents(data, frame.height)
    for each, (values, is_read) in zip(columns, _from_decimals(cells, suspects is None), strict=True):
        original = frame[str(each.position)]
        if _are_many(len(is_read) - int(is_read.sum()) - original.null_count(), len(is_read)):
            odd = original.filter(~is_read).drop_nulls().unique().to_list()
            spellings = pl.Series(
                [each.plain_spelling(cell.strip()) if each.has_usual_sign(cell.strip()) else None for cell in odd],
                dtype=pl.String,
            )
            respelled = original.replace_strict(odd, spellings, default=cells[original.name], return_dtype=pl.String)
            values, is_read = _from_decimals(respelled.to_frame(), True)[0]
        if each.is_per_cent:
            is_read &= original.str.contains("%", literal=True).fill_null(False).to_numpy()
        partials[each.name] = values, is_read if suspects is None else is_read & ~suspects
    return partials


def _lines_with_exponents(data: bytes, lines: int) -> np.ndarray | None:
    """Return for each line whether it holds an `e`, or None if many do."""
    places = []
    for letter in b"eE":
        place = -1
        while (place := data.find(letter, place + 1)) >= 0:
            places.append(place)
            if _are_many(len(places), lines):
                return None
    suspects = np.zeros(lines, bool)
    if places:
        suspects[np.searchsorted(line_ends(data), places)] = True
    return suspects


def _are_many(count: int, rows: int) -> bool:
    """Return whether a step over the whole column would cost less than leaving these rows to Python."""
    return 200 * count > rows


def _with_points(cells: pl.Expr, mark: str | None, has_spaces: bool, has_capitals: bool) -> pl.Expr:
    if has_spaces:
        cells = cells.str.strip_chars(" \t")
    if has_capitals:
        cells = cells.str.replace("E", "e", literal=True)
    if mark != ".":
        cells = cells.str.replace(".", "?", literal=True)
    return cells.str.replace(",", ".", literal=True) if mark == "," else cells


def _from_decimals(cells: pl.DataFrame, may_have_exponents: bool) -> list[Partial]:
    """Read columns of decimals. Polars silently rounds to the places asked for, so a longer cell is left unread."""
    powers: dict[str, Partial] = {}
    if may_have_exponents:
        has_exponent = cells.select(pl.all().str.contains("e", literal=True))
        mantissas = []
        for name, count in zip(cells.columns, has_exponent.sum().row(0), strict=True):
            if _are_many(count, cells.height):
                parts = cells[name].str.splitn("e", 2).struct.unnest()
                powers[name] = _powers_of_ten(parts.to_series(1).fill_null("0").cast(pl.Int32, strict=False))
                mantissas.append(parts.to_series(0).alias(name))
            elif count:
                mantissas.append(cells[name].set(has_exponent[name].fill_null(False), None))
        cells = cells.with_columns(mantissas)
    lengths = cells.select(pl.all().str.len_bytes().max().fill_null(1)).row(0)
    places = [min(max(length - 1, 0), _MOST_PLACES) for length in lengths]
    # Floats printed in full vary a little in length. One scale for them lets their sums run on from block to block.
    places = [_PLACES_OF_FLOATS if 20 <= count <= _PLACES_OF_FLOATS else count for count in places]
    integers = cells.select(
        (pl.when(cell.str.len_bytes() <= _MOST_PLACES + 1).then(cell) if count == _MOST_PLACES else cell)
        .cast(pl.Decimal(38, count), strict=False)
        .to_physical()
        for cell, count in zip(map(pl.col, cells.columns), places, strict=True)
    )
    partials = []
    for name, (values, good) in zip(cells.columns, _from_integers(integers, places), strict=True):
        partials.append((values.times(powers[name][0]), good & powers[name][1]) if name in powers else (values, good))
    return partials


def _from_integers(integers: pl.DataFrame, places: Sequence[int]) -> list[Partial]:
    """Return columns of 128-bit integers, which NumPy lacks, as decimals with these numbers of places."""
    lows = integers.select(pl.all().cast(pl.Int64, wrap_numerical=True))
    highs = integers.select((pl.all() // pl.lit(2**63, pl.Int128)).cast(pl.Int64, strict=False))
    partials = []
    for low, high, count in zip(lows.get_columns(), highs.get_columns(), places, strict=True):
        good = np.ones(len(high), bool)
        if high.has_nulls():
            good, low, high = high.is_not_null().to_numpy(), low.fill_null(0), high.fill_null(0)
        partials.append((Fixed.of_words([low.to_numpy(), high.to_numpy()], 10**count), good))
    return partials


def _powers_of_ten(exponents: pl.Series) -> Partial:
    given = exponents.fill_null(2**31 - 1).to_numpy().astype(np.int64)
    middle = int(np.clip(np.median(given), -300, 300))
    is_near = np.abs(given - middle) <= _EXPONENT_SPREAD
    given = np.where(is_near, given, middle)
    least, most = int(given.min()), int(given.max())
    shift = max(-least, 0)
    table = Fixed.of_integers([10 ** (exponent + shift) for exponent in range(least, most + 1)], 10**shift)
    return table.take(given - least), is_near


def _from_dates(cells: pl.Series, column: Column) -> Partial:
    assert column.calendar
    pattern, origin = column.calendar.pattern, column.calendar.origin
    if pattern == "%Y-%m-%d" and origin.nanoseconds % 1000 == 0:
        # Timestamps are all different, so the usual kind is worth reading in bulk.
        stamps = cells.str.replace("T", " ", literal=True).str.strip_suffix("Z")
        times = stamps.str.to_datetime("%Y-%m-%d %H:%M:%S%.f", time_unit="us", strict=False).to_physical()
        if not times.has_nulls() and cells.str.contains(_TIMESTAMP + ("Z$" if origin.has_zone else "$")).all():
            microseconds = times.to_numpy() - origin.nanoseconds // 1000
            return Fixed.of_words([microseconds], NANOSECONDS_A_DAY // 1000), np.ones(len(cells), bool)
    texts = cells.fill_null("").to_list()
    elapsed = {text: column.calendar.nanoseconds_since_first(text.strip()) for text in set(texts)}
    values = [elapsed[text] for text in texts]
    is_read = np.array([value is not None for value in values])
    return Fixed.of_integers([value or 0 for value in values], NANOSECONDS_A_DAY), is_read
