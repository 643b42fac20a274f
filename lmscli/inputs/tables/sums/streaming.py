"""A large table into its sums of products, in flat memory: other threads scan blocks while this one multiplies."""

from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain, islice, pairwise
from weakref import WeakKeyDictionary

import numpy as np
from flint import fmpq

from lmscli.algebra.extents import extent_of
from lmscli.algebra.scalar import Scalar
from lmscli.algebra.scope import current
from lmscli.inputs.tables.cells.columns import Field
from lmscli.inputs.tables.cells.doubts import is_sentinel
from lmscli.inputs.tables.cells.factors import Factor
from lmscli.inputs.tables.cells.rows import RowReader, Values
from lmscli.inputs.tables.layout.body import Body
from lmscli.inputs.tables.notes import Reason
from lmscli.inputs.tables.sums.adding import Adder
from lmscli.inputs.tables.sums.filtering import rows_kept
from lmscli.inputs.tables.sums.grouping import Partition, source_of
from lmscli.inputs.tables.sums.limbs import Fixed
from lmscli.inputs.tables.sums.scanning import Scan, decimal_marks, numeric_scan
from lmscli.inputs.tables.sums.summation import Summation, Weight
from lmscli.inputs.tables.sums.terms import (
    NeedsScalars,
)
from lmscli.inputs.tables.text.blocks import TextBlock
from lmscli.syntax.tree import Name, Node, Number

_BLOCK_ROWS = 60_000
_BLOCK_BYTES = 4_000_000
_NUMPY_BYTES = 10_000_000  # a longer file repays loading Polars
_SCALARS_AT_ONCE = 50_000
_STRAGGLERS = 200
_LONG_VALUES = 100_000
_TRIAL_ROWS = 500
_THREADS = 2  # Polars spreads each block over the cores too; more blocks at once would only take memory

_PARTITIONS = WeakKeyDictionary[Factor, dict[frozenset[str], Partition]]()  # kept for as long as the table is


def block_size(body: Body) -> int:
    """Return how many bytes to read at a time: few enough rows to keep memory small, whatever their length."""
    rows = body.sample[-20:]
    row_bytes = sum(len(cell) + 1 for row in rows for cell in row.cells) // len(rows)
    # Each block costs something for each column, so very wide tables take longer ones.
    return min(_BLOCK_ROWS * row_bytes, _BLOCK_BYTES * (1 if len(rows[-1].cells) < 200 else 2))


def scans(body: Body, reader: RowReader) -> Iterator[tuple[TextBlock, Scan]]:
    """Yield each block with its scan, in order. The scan holds only the rows that --where and the group keep."""
    if reader.columns.group is None:
        return _block_scans(body, reader)
    own = _partition(body, reader).scans(reader.columns.group.code, reader.used)
    return ((block, _counted(scan, reader)) for block, scan in own)


def _partition(body: Body, reader: RowReader) -> Partition:
    """Return the reader's fields in every group. The first group to need those fields reads the table for all."""
    group, whole = reader.columns.group, reader.columns.view(None)
    assert group
    fields = [source_of(field) for field in (group, *reader.used)]
    key = frozenset(whole.add(field) if isinstance(field, Factor) else field.name for field in fields)
    known = _PARTITIONS.setdefault(group.factor, {})
    if key not in known:
        known[key] = Partition(body, group.factor, _block_scans(body, RowReader(whole, list(map(Name, key)))))
    return known[key]


def _block_scans(body: Body, reader: RowReader) -> Iterator[tuple[TextBlock, Scan]]:
    # Having freed one large buffer, glibc reuses smaller ones instead of mapping fresh pages for each: a fifth faster.
    np.empty(16_000_000, np.uint8)
    tested = reader.condition.fields if reader.condition else {}
    fields = list(({each.name: each for each in reader.used} | tested).values())
    blocks = iter(body.blocks(block_size(body)))
    for block in blocks:
        marks = decimal_marks(fields, body.layout.separator, block)
        if body.size <= _NUMPY_BYTES and (scan := numeric_scan(reader.columns, fields, block, marks)):
            yield block, _kept(block, scan, reader)
        else:
            yield from _frame_scans(body, reader, fields, chain([block], blocks))


def _frame_scans(
    body: Body, reader: RowReader, fields: Sequence[Field], blocks: Iterator[TextBlock]
) -> Iterator[tuple[TextBlock, Scan]]:
    from lmscli.inputs.tables.sums.frame_scanning import FrameScanner

    scanner = FrameScanner(reader.columns, fields)
    waiting: deque[tuple[TextBlock, Future[Scan]]] = deque()
    with ThreadPoolExecutor(_THREADS) as threads:
        for block in blocks:
            marks = decimal_marks(fields, body.layout.separator, block)
            waiting.append((block, threads.submit(scanner.scan, block, marks)))
            if len(waiting) > _THREADS:
                block, scan = waiting.popleft()
                yield block, _kept(block, scan.result(), reader)
        for block, scan in waiting:
            yield block, _kept(block, scan.result(), reader)


def _kept(block: TextBlock, scan: Scan, reader: RowReader) -> Scan:
    """Return the scanned rows that --where keeps, and tell the reader of them and of the others."""
    if not len(scan.lines):
        return scan
    lines, columns = scan.lines, {each.name: scan.columns[each.name] for each in reader.used}
    if reader.condition:
        try:
            is_kept = rows_kept(reader.condition.tree, scan.columns, len(lines))
        except NeedsScalars:
            return Scan(lines[:0], {}, [block])
        reader.omissions.add_each(Reason.FILTERED, lines[~is_kept])
        if len(rows := np.flatnonzero(is_kept)) < len(lines):
            lines, columns = lines[rows], {name: column.take(rows) for name, column in columns.items()}
    return _counted(Scan(lines, columns, scan.rest), reader)


def _counted(scan: Scan, reader: RowReader) -> Scan:
    """Return the scan, having told the reader how many rows it has and their extremes."""
    lines, columns, _ = scan
    for name, extremes in reader.extremes.items() if len(lines) else ():
        least, greatest = columns[name].ends().floats().tolist()
        if is_sentinel(least) or is_sentinel(greatest):
            extremes.add(columns[name].floats().tolist(), lines.tolist())
        else:
            extremes.add_range(least, greatest, len(lines))
    reader.kept += len(lines)
    return scan


def in_slices(scan: Scan, terms: Sequence[Node], is_weighted: bool = False, is_first: bool = False) -> Iterator[Scan]:
    """Yield the scanned rows in parts of bounded length: short ones, if powers or weights will lengthen the values.

    The first part of a table is shorter still. It is summed in the slow way, to see whether the sums can stay exact.
    """
    is_plain = not is_weighted and all(isinstance(term, Name | Number) for term in terms)
    step = 2 * _BLOCK_ROWS if is_plain else max(_LONG_VALUES // len(terms), _TRIAL_ROWS)
    count, trial = len(scan.lines), _TRIAL_ROWS if is_first and not is_plain else 0
    starts = [*([0] if trial and count else []), *range(trial, count, step)]
    for start, stop in pairwise([*starts, count]):
        columns = {name: Fixed(each.limbs[:, start:stop], each.denominator) for name, each in scan.columns.items()}
        yield Scan(scan.lines[start:stop], columns, [])


def as_scalars(scan: Scan, rows: np.ndarray) -> Iterator[Values]:
    """Yield the rows of a scan that are at these indices as scalars, some at a time."""
    step = max(_SCALARS_AT_ONCE // max(len(scan.columns), 1), 1)
    for start in range(0, len(rows), step):
        chosen = rows[start : start + step]
        columns = {
            name: [Scalar(fmpq(numerator, column.denominator)) for numerator in column.take(chosen).integers()]
            for name, column in scan.columns.items()
        }
        yield Values(scan.lines[chosen].tolist(), columns)


def unscanned(body: Body, reader: RowReader, scan: Scan) -> Iterator[Values]:
    """Yield the rows that a scan left unread, read one by one. Raises InputError as `RowReader.values` does."""
    rows = (row for block in scan.rest for row in body.rows(block))
    step = max(_SCALARS_AT_ONCE // max(len(reader.used), 1), 1)
    while batch := list(islice(rows, step)):
        yield reader.values(batch)


def stream_values(body: Body, reader: RowReader) -> Iterator[Values]:
    """Yield the rows that a reader keeps of a large table as scalars, in order, some at a time."""
    for block, scan in scans(body, reader):
        body.show_progress("Reading", block)
        scanned = as_scalars(scan, np.arange(len(scan.lines)))
        yield from [Values.joined([*unscanned(body, reader, scan), *scanned]).in_order()] if scan.rest else scanned


def stream_ends(body: Body, reader: RowReader, name: str) -> Iterator[Scalar]:
    """Yield a few values of a column from each block, among which are its least and its greatest."""
    for block, scan in scans(body, reader):
        body.show_progress("Reading", block)
        for values in unscanned(body, reader, scan):
            yield from extent_of(values.columns[name]) or ()
        if len(scan.lines):
            column = scan.columns[name]
            numerators = column.integers()
            yield from (Scalar(fmpq(end(numerators), column.denominator)) for end in (min, max))


def stream_sums(body: Body, reader: RowReader, weight: Weight | None) -> Summation:
    """Return the weighted sums of products of the reader's terms, from one pass over a large table.

    Raises InputError for a bad cell or weight, and if no row is left.
    """
    summation = Summation(reader, weight)
    adder = Adder(summation)
    stragglers: list[Values] = []  # each call of add_rows costs as much as many rows
    for block, scan in scans(body, reader):
        for values in unscanned(body, reader, scan):
            stragglers.append(values)
            if sum(len(each.lines) + 1 for each in stragglers) > _STRAGGLERS:
                summation.add_rows(Values.joined(stragglers))
                stragglers.clear()
        for part in in_slices(scan, reader.terms, weight is not None, is_first=not adder.has_begun):
            for values in as_scalars(part, adder.add(part)):
                summation.add_rows(values)
        body.show_progress("Reading", block)
    summation.add_rows(Values.joined(stragglers))
    adder.flush()
    reader.finish()
    current().is_large |= not summation.gram.is_exact
    return summation
