"""The rows of a long table, held as exact integers, and the model on them in double-double balls.

Those balls have about 30 proved digits and run at NumPy's speed. A row that they cannot do, such as one at a corner or
in a function that they lack, is left to FLINT.
"""

import operator
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from flint import arb, arb_mat, fmpq, fmpq_mat

from lmscli.algebra.array_functions import ARRAY_FUNCTIONS, power
from lmscli.algebra.ball_arrays import CACHED_ROWS, OUTWARD, TINY, UNIT_ROUNDOFF, BallArray
from lmscli.algebra.function_table import FUNCTIONS
from lmscli.algebra.matrix import Matrix
from lmscli.algebra.scalar import Scalar
from lmscli.commands.shared.curves.curve import Curve
from lmscli.commands.shared.curves.program import Arithmetic, Program
from lmscli.commands.shared.curves.rows import MatrixRows, Rows, is_condition
from lmscli.commands.shared.curves.stores import BallStore, Terms
from lmscli.errors import InputError
from lmscli.inputs.tables.cells.rows import RowReader, Values
from lmscli.inputs.tables.sums import rounding, streaming
from lmscli.inputs.tables.sums.limbs import Fixed
from lmscli.inputs.tables.sums.scanning import Scan
from lmscli.inputs.tables.sums.summation import common_denominator
from lmscli.syntax.tree import Name, Node, names_in

if TYPE_CHECKING:
    from lmscli.inputs.tables import Table

_ZERO, _ONE, _UNKNOWN = BallArray.of(0), BallArray.of(1), BallArray.of(arb.nan())
_LONGEST_BITS = 400  # of a cell that is held in fixed point
_NEGLIGIBLE = 2.0**-700
_SMALLEST = 2.0**-400  # a smaller input would lose digits in its products


def _less(left: BallArray, right: BallArray) -> BallArray:
    gap = right - left
    return _ONE.where(np.asarray(gap.high > 0), _ZERO).where(np.abs(gap.high) > gap.radius * OUTWARD, _UNKNOWN)


def _select(condition: BallArray, yes: BallArray, no: BallArray) -> BallArray:
    return yes.where(np.asarray(condition.high > 0.5), no).where(condition.is_known, _UNKNOWN)


def _power(base: BallArray, exponent: BallArray) -> BallArray:
    count = float(exponent.high) if np.ndim(exponent.high) == 0 and not exponent.radius and not exponent.low else 0.5
    return base ** int(count) if count.is_integer() and abs(count) < 1000 else power(base, exponent)


ARRAYS: Arithmetic = {
    **{name: ARRAY_FUNCTIONS.get(name, lambda *arguments: _UNKNOWN) for name in FUNCTIONS},
    "+": operator.add,
    "*": operator.mul,
    "neg": operator.neg,
    "constant": lambda value: BallArray.of(value.ball().real),
    "inv": lambda value: 1 / value,
    "^": _power,
    "chain": operator.mul,
    "less": _less,
    "select": _select,
}


class ScannedRows(Rows):
    """Rows whose cells are held in fixed point."""

    def __init__(self, cells: Mapping[str, Fixed], lines: np.ndarray, describe: Callable[[int], str]) -> None:
        super().__init__(list(cells), lines, describe)
        self.fixed = cells

    @property
    def values(self) -> Matrix:
        """The cells as rationals, with a column for each name."""
        columns = ([fmpq(each, column.denominator) for each in column.integers()] for column in self.fixed.values())
        return Matrix(fmpq_mat(list(columns)).transpose())

    def floats(self, name: str) -> np.ndarray:
        """Return a column in floats."""
        return np.asarray(rounding.as_balls(self.fixed[name]).high)

    def cells(self, row: int) -> dict[str, Scalar]:
        """Return the exact values in one row."""
        return {
            name: Scalar(fmpq(*x.take(np.array([row])).integers(), x.denominator)) for name, x in self.fixed.items()
        }

    def take(self, rows: np.ndarray) -> "ScannedRows":
        """Return the rows at these indices."""
        cells = {name: column.take(rows) for name, column in self.fixed.items()}
        return ScannedRows(cells, np.take(self.lines, rows), self.describe)


def scanned_rows(table: "Table", names: list[str], describe: Callable[[int], str]) -> Iterator[Rows]:
    """Yield the named columns of a long table, in order, some thousands of rows at a time."""
    reader = RowReader(table.columns, [Name(name) for name in names])
    for block, scan in streaming.scans(table.body, reader):
        table.body.show_progress("Reading", block)
        others = Values.joined(list(streaming.unscanned(table.body, reader, scan)))
        if others.lines and (scan := _merged(scan, others)).rest:
            values = Values.joined([others, *streaming.as_scalars(scan, np.arange(len(scan.lines)))]).in_order()
            yield MatrixRows(names, values.lines, describe, reader.chunk(values).values)
        elif count := len(scan.lines):
            rows = ScannedRows({name: scan.columns[name] for name in names}, scan.lines, describe)
            yield from map(rows.take, np.array_split(np.arange(count), -(-count // CACHED_ROWS)))
    reader.finish()


def _merged(scan: Scan, others: Values) -> Scan:
    """Return the scan with the rows that it had left unread, or unchanged if their cells are too long for it."""
    lines, columns = np.concatenate([scan.lines, others.lines]), {}
    for name, cells in others.columns.items():
        is_short = all(cell.rational is not None and cell.height_bits() < _LONGEST_BITS for cell in cells)
        if not is_short or (denominator := common_denominator(cells)) is None:
            return scan
        numerators = [int(cell.value * denominator) for cell in cells]
        column = Fixed.of_integers([0] * len(scan.lines) + numerators, int(denominator))
        if len(scan.lines):
            own = scan.columns[name]
            column = column.plus(Fixed(np.pad(own.limbs, [(0, 0), (0, len(cells))]), own.denominator))
        columns[name] = column.take(np.argsort(lines))
    return Scan(np.sort(lines), columns, [])


class ScannedStore:
    """A store that works its terms out from the cells each time, so that a long table takes little memory."""

    def __init__(self, rows: ScannedRows, terms: Terms) -> None:
        self.rows, self.terms, self.height = rows, terms, rows.height

    @cached_property
    def _in_balls(self) -> BallStore:
        return BallStore.of(self.terms.in_balls(self.rows))

    def balls(self, rows: np.ndarray | None = None) -> np.ndarray:
        """Return the terms in FLINT's balls, in all the rows or in those at these indices."""
        if rows is None or len(rows) == self.height:
            return self._in_balls.balls(rows)
        return np.array(self.terms.in_balls(self.rows.take(rows)), object)

    def floats(self) -> np.ndarray:
        """Return the terms in floats. Raises LimitError for a value past their range."""
        if (arrays := self._arrays()) is None:
            return self._in_balls.floats()
        table = np.array([np.where(x.is_known, x.high, np.nan) + np.zeros(self.height) for x in arrays])
        table[-1] **= 2
        return table

    def arrays(self) -> list[BallArray] | None:
        """Return the terms in double-double balls, with the root of the weight last; or None if those cannot serve."""
        return self._arrays() if rounding.floats_may_serve() else None

    @np.errstate(all="ignore")
    def _arrays(self) -> list[BallArray] | None:
        curve, response, weights = self.terms
        columns: dict[Node, BallArray] = {Name(name): rounding.as_balls(x) for name, x in self.rows.fixed.items()}
        program, arrays = Program([], columns, self.rows.names), []
        nodes = [*curve.inputs, response, *([weights.term] if weights and weights.term else [])]
        for place, node in enumerate(nodes):
            values = _UNKNOWN
            with suppress(InputError):
                (values,) = program.run([program.slot(node)], ARRAYS, columns)
            # The zero of a cell or of a condition is exact. Any other may be a rounding error.
            is_sure = np.abs(values.high) > np.maximum(values.radius * 2**60, _SMALLEST)
            if weights and place > len(curve.inputs):
                is_sure &= values.high > 0
                root = values if weights.kind == "sigma" else values.sqrt()
                values = root if weights.kind == "weight" else 1 / root
            elif node in columns or is_condition(node):
                is_sure |= (values.high == 0) & values.is_known
            rows = np.flatnonzero(~np.broadcast_to(is_sure & values.is_known, self.height))
            if (patched := self._patched(values, place, node, rows) if len(rows) else values) is None:
                return None
            arrays.append(patched)
        return arrays if len(arrays) > len(curve.inputs) + 1 else [*arrays, _ONE]

    def _patched(self, values: BallArray, place: int, node: Node, rows: np.ndarray) -> BallArray | None:
        """Return a term with FLINT's values in these rows, or None if that would be most of the work."""
        cells = [self.rows.fixed[name].limbs[:, rows] for name in names_in(node) if name in self.rows.fixed]
        keys = np.concatenate([np.zeros((1, len(rows)), int), *cells])
        _, firsts, choices = np.unique(keys, axis=1, return_index=True, return_inverse=True)
        if 2 * len(firsts) > self.height:
            return None
        balls = self.balls(rows[firsts])[place]
        exact = [ball.sqrt() for ball in balls] if place > len(self.terms.curve.inputs) else list(balls)
        if any(x.is_finite() and not x.is_zero() and not _SMALLEST < abs(x) < 1 / _SMALLEST for x in exact):
            return None
        places = np.full(self.height, -1)
        places[rows] = choices
        return BallArray.of_each(exact).take(places).where(places >= 0, values)


def array_values(
    curve: Curve, slots: Sequence[int], point: Sequence[arb], inputs: Sequence[BallArray]
) -> list[BallArray]:
    """Return the slots' values at a point, in the rows that have these inputs."""

    def given(values: Sequence[arb]) -> dict[Node, BallArray]:
        names = [*curve.inputs, *map(Name, curve.parameters)]
        return dict(zip(names, [*inputs, *map(BallArray.of, values)], strict=True))

    tests = curve.comparisons if curve.branches_at else []
    fixed = curve.program.run(tests, ARRAYS, given(curve.branches_at)) if tests else []
    return curve.program.run(slots, ARRAYS, given(point), dict(zip(tests, fixed, strict=True)))


@np.errstate(all="ignore")
def array_sums(
    curve: Curve, arrays: Sequence[BallArray], height: int, point: Sequence[arb], second: Sequence[int], is_rough: bool
) -> tuple[arb_mat, arb_mat, np.ndarray] | None:
    """Return the Gram matrix of [J 1 r y] under W, the sums for the slots in `second`, and the rows left out.

    A slot s has the row [sᵀWr, sᵀWs], to about 12 digits. If it `is_rough` the Gram matrix has no more, though the
    midpoints of JᵀWr do. Returns None if the values are out of the range that can be summed.
    """
    *inputs, response, root = arrays
    value, *rest = array_values(curve, [curve.value, *curve.derivatives, *second], point, inputs)
    columns = [*rest[: len(point)], _ONE, response - value, response, *rest[len(point) :]]
    apart = list(_disjoint(columns[: len(point)])) if curve.comparisons else []
    if root is not _ONE:
        columns = [column * root for column in columns]
    is_known = np.broadcast_to(np.isfinite(sum(column.radius for column in columns)), height)
    if not is_known.all():
        columns = [column.where(is_known, _ZERO) for column in columns]
    size, residual = len(point) + 3, len(point) + 1
    if is_rough or second:
        middles, radii = _rough_gram(columns, height)
        if not np.isfinite(radii).all():
            return None
    sums = [arb(middles[k, j], radii[k, j]) for k in range(size, len(columns)) for j in (residual, k)]
    if is_rough:
        gram = arb_mat(size, size, [*map(arb, middles[:size, :size].flat, radii[:size, :size].flat)])
        for k in range(len(point)):
            middle = _near_sum(columns[k] * columns[residual])
            gram[k, residual] = middle + arb(0, (gram[k, residual] - middle).abs_upper())
    elif (gram := rounding.gram_of([_flushed(column) for column in columns[:size]], height)) is None:
        return None
    for row, column in apart:
        gram[row, column] = 0
    return gram, arb_mat(len(second), 2, sums), np.flatnonzero(~is_known)


@np.errstate(all="ignore")
def rows_near_corners(
    curve: Curve, arrays: Sequence[BallArray], height: int, start: Sequence[arb], end: Sequence[arb]
) -> np.ndarray:
    """Return the rows in which a comparison is not certainly the same at two points."""
    before, after = (array_values(curve, curve.gaps, point, arrays[:-2]) for point in (start, end))
    is_same = np.ones(height, bool)
    for first, last in zip(before, after, strict=True):
        same = _less(_ZERO, first * last)
        is_same &= same.is_known & (same.high == 1)
    return np.flatnonzero(~is_same)


def _disjoint(columns: Sequence[BallArray]) -> Iterator[tuple[int, int]]:
    """Yield the pairs of columns whose product is exactly zero in every row, as for two branches of the model."""
    zeros = [(column.high == 0) & (column.radius == 0) for column in columns]
    return ((j, k) for j, first in enumerate(zeros) for k, second in enumerate(zeros) if np.all(first | second))


def _flushed(column: BallArray) -> BallArray:
    """Return a column that is too small to be summed, as the tail of a peak is, as one ball around zero."""
    largest = np.max(column.upper_size())
    return BallArray(_ZERO.high, _ZERO.low, np.asarray(largest)) if largest < _NEGLIGIBLE else column


def _rough_gram(columns: Sequence[BallArray], height: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the sums of products in floats, and bounds on their errors.

    In any order, n products add with an error under n·u·Σ|terms|, and Cauchy-Schwarz bounds that and the rest.
    """
    table = np.empty((len(columns), height))
    for row, column in zip(table, columns, strict=True):
        row[:] = column.high
    gram = table @ table.T
    lengths = np.sqrt(gram.diagonal() + height * TINY)
    errors = np.array([np.max(column.radius) for column in columns]) * np.sqrt(height)
    bounds = np.outer(lengths, (height + 4) * UNIT_ROUNDOFF * lengths + errors) + np.outer(errors, lengths + errors)
    return gram, 2 * bounds + height * TINY


def _near_sum(terms: BallArray) -> arb:
    """Return the sum of the midpoints to about 25 digits of the largest, with no bound on the error."""
    # Adding this rounds each term to a grid on which floats add exactly.
    coarse = np.ldexp(1.0, np.frexp(np.abs(terms.high).max())[1] + np.size(terms.high).bit_length() + 1)
    top = (terms.high + coarse) - coarse
    return (arb(np.sum(top)) + arb(np.sum(terms.high - top + terms.low))).mid()
