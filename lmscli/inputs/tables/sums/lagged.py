"""Two columns of a large table as signals: their samples in order, and their exact sums of lagged products."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from flint import fmpq, fmpq_mat
from numpy.lib.stride_tricks import sliding_window_view

from lmscli import limits
from lmscli.algebra.matrix import Matrix
from lmscli.algebra.scalar import Scalar
from lmscli.inputs.tables.cells.rows import RowReader, Values
from lmscli.inputs.tables.layout.body import Body
from lmscli.inputs.tables.sums.limbs import BITS, Fixed
from lmscli.inputs.tables.sums.scanning import Scan
from lmscli.inputs.tables.sums.streaming import scans, unscanned
from lmscli.inputs.tables.sums.summation import common_denominator
from lmscli.inputs.tables.sums.terms import MOST_LIMBS, NeedsScalars, polynomial
from lmscli.inputs.tables.text.blocks import TextBlock
from lmscli.solver.signals import FIRST_SAMPLES, LaggedSums, Signals

_WIDTH = 32
_SAMPLES_AT_ONCE = 1024 * _WIDTH  # float64 holds a sum of up to 2,048 products of limbs exactly


class Samples(NamedTuple):
    """The samples on these `lines` of a block: those of d, and those of x after as many earlier ones as are needed."""

    block: TextBlock
    lines: np.ndarray
    inputs: Fixed
    desired: Fixed


def exact_samples(body: Body, reader: RowReader, past: int) -> Iterator[Samples]:
    """Yield each block's samples of the reader's two terms, x and d. Before its first sample, x is 0.

    Raises NeedsScalars unless both are polynomials in columns of real fractions.
    """
    earlier = Fixed(np.zeros((1, past), np.int64), 1)
    for block, scan in scans(body, reader):
        if scan.rest:
            scan = _with_rows(scan, Values.joined(list(unscanned(body, reader, scan))))
        if not (count := len(scan.lines)):
            yield Samples(block, scan.lines, earlier, _span(earlier, 0, 0))
            continue
        x, d = (polynomial(term, scan.columns) for term in reader.terms)
        if x is None or d is None or not x.limbs.shape[1] == d.limbs.shape[1] == count:
            raise NeedsScalars
        inputs = _joined(earlier, x)
        earlier = _shortest(_span(inputs, count, count + past))
        yield Samples(block, scan.lines, inputs, d)


def _with_rows(scan: Scan, values: Values) -> Scan:
    """Return the scan with the rows that it could not read put back in their places."""
    if not values.lines:
        return scan
    columns = {name: _as_fixed(column) for name, column in values.columns.items()}
    if len(scan.lines):
        columns = {name: _joined(scan.columns[name], column) for name, column in columns.items()}
    lines = np.concatenate([scan.lines, values.lines]).astype(np.int64)
    order = np.argsort(lines)
    return Scan(lines[order], {name: column.take(order) for name, column in columns.items()}, [])


def _as_fixed(values: Sequence[Scalar]) -> Fixed:
    if (common := common_denominator(values)) is None:
        raise NeedsScalars
    column = Fixed.of_integers([int((value.value * common).p) for value in values], int(common))
    if len(column.limbs) > MOST_LIMBS:
        raise NeedsScalars
    return column


def _span(column: Fixed, start: int, stop: int) -> Fixed:
    return Fixed(column.limbs[:, start:stop], column.denominator)


def _shortest(column: Fixed) -> Fixed:
    """Return a few values over their least denominator, so that one long cell does not lengthen every later block."""
    return _as_fixed(_scalars(column)) if column.limbs.shape[1] else Fixed(column.limbs[:1], 1)


def _joined(first: Fixed, second: Fixed) -> Fixed:
    """Return one column after the other."""
    if not (before := first.limbs.shape[1]):
        return second
    if second.denominator % first.denominator == 0 and before < second.limbs.shape[1]:
        # Only the short column need be rescaled. Every limb but its last is then a digit, as in the long one.
        factor, levels = second.denominator // first.denominator, len(second.limbs)
        numerators = np.array(first.integers(), object) * factor
        if int(abs(numerators).max()).bit_length() <= BITS * levels:
            digits = [numerators >> BITS * level for level in range(levels)]
            limbs = np.array([*(digit % (1 << BITS) for digit in digits[:-1]), digits[-1]], np.int64)
            return Fixed(np.concatenate([limbs, second.limbs], axis=1), second.denominator)
    padded = Fixed(np.pad(first.limbs, [(0, 0), (0, second.limbs.shape[1])]), first.denominator)
    return padded.plus(Fixed(np.pad(second.limbs, [(0, 0), (before, 0)]), second.denominator))


def _scalars(column: Fixed) -> list[Scalar]:
    return [Scalar(fmpq(numerator, column.denominator)) for numerator in column.integers()]


def lagged_products(signal: Fixed, inputs: Fixed) -> fmpq_mat:
    """Return Σₙ signal[n]·x[n−k] as a column, for each lag k that the earlier samples at the start of `inputs` allow.

    Cutting the signals into rows makes this one matrix product, whose diagonals are then summed.
    """
    count = signal.limbs.shape[1]
    past = inputs.limbs.shape[1] - count
    total = np.zeros(past + 1, object)
    for start in range(0, count, _SAMPLES_AT_ONCE):
        rows = -(-min(count - start, _SAMPLES_AT_ONCE) // _WIDTH)
        left = _floats(signal, start, rows * _WIDTH).reshape(-1, rows, _WIDTH).transpose(0, 2, 1).reshape(-1, rows)
        for level, limb in enumerate(_floats(inputs, start, rows * _WIDTH + past)):
            right = np.ascontiguousarray(sliding_window_view(limb, _WIDTH + past)[::_WIDTH])
            products = (left @ right).astype(np.int64).reshape(-1, _WIDTH, _WIDTH + past)
            diagonals = np.diagonal(sliding_window_view(products, past + 1, axis=2), axis1=1, axis2=2).sum(axis=2)
            for own_level, sums in enumerate(diagonals.astype(object)):
                total += sums[::-1] << BITS * (level + own_level)
    return fmpq_mat(past + 1, 1, total.tolist()) / (signal.denominator * inputs.denominator)


def _sum_of_squares(signal: Fixed) -> fmpq:
    """Return Σₙ signal[n]², exactly."""
    total = 0
    for start in range(0, signal.limbs.shape[1], _SAMPLES_AT_ONCE):  # so few products of limbs fit in 64 bits
        limbs = signal.limbs[:, start : start + _SAMPLES_AT_ONCE]
        total += sum(int(a @ b) << BITS * (i + j) for i, a in enumerate(limbs) for j, b in enumerate(limbs))
    return fmpq(total, signal.denominator**2)


def _floats(column: Fixed, start: int, count: int) -> np.ndarray:
    """Return the limbs of `count` rows, with zeros past the column's end."""
    part, floats = column.limbs[:, start : start + count], np.zeros((len(column.limbs), count))
    floats[:, : part.shape[1]] = part
    return floats


def summed_signals(body: Body, reader: RowReader, taps: int) -> Signals:
    """Sum the lagged products of the reader's terms x and d. Raises NeedsScalars as `exact_samples` does."""
    auto, cross, energy = fmpq_mat(taps, 1), fmpq_mat(taps, 1), fmpq(0)
    count, past, is_alone = 0, taps - 1, reader.terms[0] == reader.terms[1]
    first: list[tuple[Fixed, Fixed]] = []
    last: list[tuple[Scalar, Scalar]] = []
    for block, lines, inputs, d in exact_samples(body, reader, past):
        body.show_progress("Reading", block)
        if not (length := len(lines)):
            continue
        x = _span(inputs, past, past + length)
        auto += lagged_products(x, inputs)
        if not is_alone:
            cross += lagged_products(d, inputs)
            energy += _sum_of_squares(d)
        if count < limits.LISTED_ROWS + taps:
            first.append((x, d))
        last = [*last, *_pairs(x, d, max(length - taps, 0), length)][-taps:]
        count += length
    reader.finish()
    wanted = count if count <= limits.LISTED_ROWS + taps else FIRST_SAMPLES + taps
    kept: list[tuple[Scalar, Scalar]] = []
    for x, d in first:
        kept += _pairs(x, d, 0, wanted - len(kept))
    sums = LaggedSums(Matrix(auto), Matrix(auto if is_alone else cross), Scalar(auto[0, 0] if is_alone else energy))
    return Signals.already_summed(sums, count, kept, last)


def _pairs(x: Fixed, d: Fixed, start: int, stop: int) -> list[tuple[Scalar, Scalar]]:
    return list(zip(_scalars(_span(x, start, stop)), _scalars(_span(d, start, stop)), strict=True))
