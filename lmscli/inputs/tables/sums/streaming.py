"""A large table into its sums of products, in flat memory: other threads scan blocks while this one multiplies."""

from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice

import numpy as np
from flint import arb, arb_mat, ctx, fmpq, fmpq_mat

from lmscli.algebra.matrix import Matrix
from lmscli.algebra.scalar import Scalar
from lmscli.algebra.scope import current
from lmscli.inputs.tables.cells.doubts import is_sentinel
from lmscli.inputs.tables.cells.rows import RowReader, Values
from lmscli.inputs.tables.layout.body import Body
from lmscli.inputs.tables.notes import Reason
from lmscli.inputs.tables.sums.filtering import rows_kept
from lmscli.inputs.tables.sums.limbs import Fixed, Products
from lmscli.inputs.tables.sums.scanning import Scan, Scanner
from lmscli.inputs.tables.sums.summation import Summation, Weight
from lmscli.inputs.tables.sums.terms import (
    NeedsScalars,
    Rounded,
    as_fixed,
    distinct_values,
    polynomial,
    rounded_reciprocals,
    term_columns,
)
from lmscli.inputs.tables.text.blocks import TextBlock
from lmscli.inputs.terms import extent_of
from lmscli.syntax.tree import Name, Node, Number

_BLOCK_ROWS = 30_000
_BLOCK_BYTES = 4_000_000
_SCALARS_AT_ONCE = 50_000
_STRAGGLERS = 200
_LONG_VALUES = 100_000
_THREADS = 2  # Polars spreads each block over the cores too; more blocks at once would only take memory


def block_size(body: Body) -> int:
    """Few enough rows to keep memory small, whatever their length."""
    rows = body.sample[-20:]
    row_bytes = sum(len(cell) + 1 for row in rows for cell in row.cells) // len(rows)
    # Each block costs something for each column, so very wide tables take longer ones.
    return min(_BLOCK_ROWS * row_bytes, _BLOCK_BYTES * (1 if len(rows[-1].cells) < 200 else 2))


def scans(body: Body, reader: RowReader) -> Iterator[tuple[TextBlock, Scan]]:
    """Each block with its scan, in order. The scan holds only the rows that --where keeps."""
    # Having freed one large buffer, glibc reuses smaller ones instead of mapping fresh pages for each: a fifth faster.
    np.empty(16_000_000, np.uint8)
    tested = reader.condition.fields if reader.condition else {}
    scanner = Scanner(reader.columns, list(({each.name: each for each in reader.used} | tested).values()))
    waiting: deque[tuple[TextBlock, Future[Scan]]] = deque()
    with ThreadPoolExecutor(_THREADS) as threads:
        for block in body.blocks(block_size(body)):
            waiting.append((block, threads.submit(scanner.scan, block, scanner.marks_for(block))))
            if len(waiting) > _THREADS:
                block, scan = waiting.popleft()
                yield block, _kept(block, scan.result(), reader)
        for block, scan in waiting:
            yield block, _kept(block, scan.result(), reader)


def _kept(block: TextBlock, scan: Scan, reader: RowReader) -> Scan:
    """The scanned rows that --where keeps, which the reader is told of."""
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
    for name, extremes in reader.extremes.items() if len(lines) else ():
        least, greatest = columns[name].ends().floats().tolist()
        if is_sentinel(least) or is_sentinel(greatest):
            extremes.add(columns[name].floats().tolist(), lines.tolist())
        else:
            extremes.add_range(least, greatest, len(lines))
    reader.kept += len(lines)
    return Scan(lines, columns, scan.rest)


def in_slices(scan: Scan, terms: Sequence[Node], is_weighted: bool = False) -> Iterator[Scan]:
    """The scanned rows in parts of bounded length: short ones, if powers or weights will lengthen the values."""
    is_plain = not is_weighted and all(isinstance(term, Name | Number) for term in terms)
    step = 2 * _BLOCK_ROWS if is_plain else max(_LONG_VALUES // len(terms), 2048)
    for start in range(0, len(scan.lines), step):
        span = slice(start, start + step)
        columns = {name: Fixed(each.limbs[:, span], each.denominator) for name, each in scan.columns.items()}
        yield Scan(scan.lines[span], columns, [])


def as_scalars(scan: Scan, rows: np.ndarray) -> Iterator[Values]:
    step = max(_SCALARS_AT_ONCE // max(len(scan.columns), 1), 1)
    for start in range(0, len(rows), step):
        chosen = rows[start : start + step]
        columns = {
            name: [Scalar(fmpq(numerator, column.denominator)) for numerator in column.take(chosen).integers()]
            for name, column in scan.columns.items()
        }
        yield Values(scan.lines[chosen].tolist(), columns)


def unscanned(body: Body, reader: RowReader, scan: Scan) -> Iterator[Values]:
    rows = (row for block in scan.rest for row in body.rows(block))
    step = max(_SCALARS_AT_ONCE // max(len(reader.used), 1), 1)
    while batch := list(islice(rows, step)):
        yield reader.values(batch)


def stream_values(body: Body, reader: RowReader) -> Iterator[Values]:
    """The rows as scalars, in order."""
    for block, scan in scans(body, reader):
        body.show_progress("Reading", block)
        scanned = as_scalars(scan, np.arange(len(scan.lines)))
        yield from [Values.joined([*unscanned(body, reader, scan), *scanned]).in_order()] if scan.rest else scanned


def stream_ends(body: Body, reader: RowReader, name: str) -> Iterator[Scalar]:
    """A few values of a column from each block, among which are its least and its greatest."""
    for block, scan in scans(body, reader):
        body.show_progress("Reading", block)
        for values in unscanned(body, reader, scan):
            yield from extent_of(values.columns[name]) or ()
        if len(scan.lines):
            column = scan.columns[name]
            numerators = column.integers()
            yield from (Scalar(fmpq(end(numerators), column.denominator)) for end in (min, max))


def stream_sums(body: Body, reader: RowReader, weight: Weight | None) -> Summation:
    summation = Summation(reader, weight)
    adder = _Adder(summation)
    stragglers: list[Values] = []  # each call of add_rows costs as much as many rows
    for block, scan in scans(body, reader):
        for values in unscanned(body, reader, scan):
            stragglers.append(values)
            if sum(len(each.lines) + 1 for each in stragglers) > _STRAGGLERS:
                summation.add_rows(Values.joined(stragglers))
                stragglers.clear()
        for part in in_slices(scan, reader.terms, weight is not None):
            for values in as_scalars(part, adder.add(part)):
                summation.add_rows(values)
        body.show_progress("Reading", block)
    summation.add_rows(Values.joined(stragglers))
    adder.flush()
    reader.finish()
    current().is_large |= not summation.gram.is_exact
    return summation


class _Adder:
    """Adds scanned rows to a summation. Exact products are held in limbs for as long as their form stays the same."""

    def __init__(self, summation: Summation) -> None:
        self._summation = summation
        self._products: Products | None = None
        self._observations = 0

    def add(self, scan: Scan) -> np.ndarray:
        """Gives back the rows that it could not add."""
        count = len(scan.lines)
        try:
            terms = term_columns(self._summation.terms, scan.columns)
            weights, error, left_over = self._weights(scan)
        except NeedsScalars:
            return np.arange(count)
        left = [term.values for term in terms]
        right = left if weights is None else [each.times(weights) for each in left]
        observations = count if weights is None else int(np.broadcast_to(weights.limbs.any(axis=0), count).sum())
        if error.is_zero() and all(term.radius.is_zero() for term in terms):
            if self._products is None or not self._products.accepts(left, right, count):
                self.flush()
                self._products = Products(left, right)
            self._products.add(left, right, count)
            self._observations += observations
        elif observations:
            one = Fixed.of_integers([1], 1)
            left, right = [*left, one], [*right, one if weights is None else weights]
            products = Products(left, right)
            products.add(left, left if weights is None else right, count)
            self._summation.add(Matrix(_with_radii(products.total(), terms, error)), observations)
        return left_over

    def flush(self) -> None:
        if self._products and self._observations:
            self._summation.add(Matrix(self._products.total()), self._observations)
        self._products, self._observations = None, 0

    def _weights(self, scan: Scan) -> tuple[Fixed | None, arb, np.ndarray]:
        """The weights, a bound on their relative error, and the rows given weight zero for want of a valid one."""
        weight, no_rows = self._summation.weight, np.zeros(0, np.intp)
        if weight is None:
            return None, arb(0), no_rows
        power = {"weight": 1, "variance": -1, "sigma": -2}[weight.kind]
        exact = polynomial(weight.node, scan.columns)
        if exact is not None and exact.limbs[-1].min() >= 0:
            if power == 1:
                return exact, arb(0), no_rows
            if exact.limbs.any(axis=0).all() and (rounded := rounded_reciprocals(exact, -power)):
                return rounded, arb(2) ** -ctx.prec, no_rows
        values, index = distinct_values(weight.node, scan.columns)
        is_positive = [value > 0 for value in values]
        weights = [value**power if valid else fmpq(0) for value, valid in zip(values, is_positive, strict=True)]
        table, radius = as_fixed(weights, min)
        if not radius.is_zero():
            least = min((each for each in table.integers() if each), default=0)
            if not least:
                raise NeedsScalars
            radius = radius * table.denominator / least
        return (
            table.take(index),
            radius,
            np.flatnonzero(~np.broadcast_to(np.array(is_positive)[index], len(scan.lines))),
        )


def _with_radii(sums: fmpq_mat, terms: list[Rounded], weight_error: arb) -> arb_mat:
    """Balls that hold the true sums, given those of the rounded values, whose last row and column are for the term 1.

    In the weighted norm a term is off by at most radius·‖1‖, and Cauchy-Schwarz bounds each product of two vectors.
    """
    size = len(terms)
    norms = [arb(sums[index, index]).sqrt() for index in range(size + 1)]
    errors = [term.radius * norms[size] for term in terms]

    def entry(row: int, column: int) -> arb:
        from_terms = errors[row] * (norms[column] + errors[column]) + norms[row] * errors[column]
        from_weights = weight_error * (norms[row] + errors[row]) * (norms[column] + errors[column])
        return arb(sums[row, column]) + arb(0, (from_terms + from_weights).upper())

    return arb_mat(size, size, [entry(row, column) for row in range(size) for column in range(size)])
