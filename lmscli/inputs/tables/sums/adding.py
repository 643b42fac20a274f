"""Scanned rows into a summation: their terms and weights as columns of limbs, and the exact products of those.

The terms and weights are exact for as long as the sums can be. After that they are rounded, from double-double balls in
a first attempt and from FLINT's in a later one, and the rounding is bounded once for all the rows.
"""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from flint import arb, fmpq

from lmscli.algebra.matrix import Matrix
from lmscli.inputs.tables.sums.limbs import Fixed, Products, Run
from lmscli.inputs.tables.sums.rounding import floats_may_serve, with_radii
from lmscli.inputs.tables.sums.scanning import Scan
from lmscli.inputs.tables.sums.summation import Summation
from lmscli.inputs.tables.sums.terms import NeedsScalars, as_fixed, distinct_values, polynomial, term_columns
from lmscli.solver.gram import completed, needed_columns

if TYPE_CHECKING:
    from lmscli.inputs.tables.sums.approximating import Approximations

_POWERS = {"weight": 1, "variance": -1, "sigma": -2}
_SHORT_LIMBS = 3  # longer exact weights are multiplied in after the sums
_NO_ROWS = np.zeros(0, np.intp)
_ONE = Fixed.of_integers([1], 1)


class _Weights(NamedTuple):
    """The weight of row r is row choices[r] of `table`, or row r without `choices`, within the relative `error`.

    The rows `left_over` have the weight zero here, for want of a valid one.
    """

    table: Fixed
    choices: np.ndarray | None = None
    error: arb = arb(0)
    left_over: np.ndarray = _NO_ROWS

    def positive(self, rows: int) -> int:
        """Return how many of the rows have a weight that is not zero."""
        is_positive = self.table.signs() > 0
        return int(np.broadcast_to(is_positive if self.choices is None else is_positive[self.choices], rows).sum())


class Adder:
    """Adds scanned rows to a summation. Their products are held in limbs for as long as their form stays the same."""

    def __init__(self, summation: Summation) -> None:
        self._summation = summation
        self._products: Products | None = None
        self._errors: list[arb] = []  # the radius of each term and then the weights' error, if any is not zero
        self._observations = 0
        self.has_begun = False

    def add(self, scan: Scan) -> np.ndarray:
        """Add the rows, and return the places of those that must be added one by one."""
        count, quick, self.has_begun = len(scan.lines), self._approximations(scan), True
        try:
            terms = term_columns(self._summation.terms, scan.columns, quick.rounded if quick else lambda node: None)
            weights = self._weights(scan, quick)
        except NeedsScalars:
            return np.arange(count)
        errors = [*(term.radius for term in terms), weights.error if weights else arb(0)]
        errors = [] if all(map(arb.is_zero, errors)) else errors
        columns = [term.values for term in terms] + ([_ONE] if errors else [])
        left, right, runs = _weighted(columns, self._summation.powers, weights, count)
        if not (self._products and self._products.accepts(left, right, count) and len(errors) == len(self._errors)):
            self.flush()
            self._products, self._errors = Products(left, right), errors
        self._products.add(left, right, count, runs)
        self._errors = list(map(arb.max, self._errors, errors))
        self._observations += weights.positive(count) if weights else count
        return weights.left_over if weights else _NO_ROWS

    def flush(self) -> None:
        """Pass what is held on to the summation."""
        if self._products and self._observations:
            sums = completed(Matrix(self._products.total()), self._summation.powers).data
            gram = with_radii(sums, self._errors[:-1], self._errors[-1]) if self._errors else sums
            self._summation.add(Matrix(gram), self._observations)
        self._products, self._errors, self._observations = None, [], 0

    def _approximations(self, scan: Scan) -> "Approximations | None":
        is_inexact = (self._errors and self._observations) or not self._summation.gram.is_exact
        if not is_inexact or not floats_may_serve():
            return None
        from lmscli.inputs.tables.sums.approximating import Approximations

        return Approximations(scan.columns)

    def _weights(self, scan: Scan, quick: "Approximations | None") -> _Weights | None:
        if (weight := self._summation.weight) is None:
            return None
        power = _POWERS[weight.kind]
        if power == 1 and (exact := polynomial(weight.node, scan.columns)) is not None and exact.limbs[-1].min() >= 0:
            return _Weights(exact)
        if quick and (found := quick.weights(weight.node, power)):
            return _Weights(found.values, None, found.radius, np.flatnonzero(~found.values.limbs.any(axis=0)))
        values, choices = distinct_values(weight.node, scan.columns)
        is_positive = [value > 0 for value in values]
        weights = [value**power if valid else fmpq(0) for value, valid in zip(values, is_positive, strict=True)]
        table, radius = as_fixed(weights, min)
        if not radius.is_zero():
            least = min((each for each in table.integers() if each), default=0)
            if not least:
                raise NeedsScalars
            radius = radius * table.denominator / least
        is_invalid = ~np.broadcast_to(np.array(is_positive)[choices], len(scan.lines))
        return _Weights(table, choices, radius, np.flatnonzero(is_invalid))


def _weighted(
    columns: list[Fixed], powers: range, weights: _Weights | None, rows: int
) -> tuple[list[Fixed], list[Fixed], list[Run]]:
    """Return two sides whose products are the weighted sums. The weights are in the right side, or in runs."""

    def needed(left: list[Fixed]) -> list[Fixed]:
        return [left[place] for place in needed_columns(len(left), powers)] if powers else left

    if weights is None:
        return columns, needed(columns), []
    table, choices = weights.table, weights.choices
    is_long = len(table.limbs) > _SHORT_LIMBS and weights.error.is_zero()
    if choices is not None and is_long and table.limbs.shape[1] <= Products(columns, needed(columns)).most_weights:
        choices = np.broadcast_to(choices, rows)
        order, stops = np.argsort(choices.astype(np.int16), kind="stable"), np.cumsum(np.bincount(choices)).tolist()
        ratios = (fmpq(numerator, table.denominator) for numerator in table.integers())
        spans = zip(ratios, [0, *stops], stops, strict=False)
        runs = [Run((int(ratio.p), int(ratio.q)), start, stop) for ratio, start, stop in spans]
        ordered = [column if column.limbs.shape[1] == 1 else column.take(order) for column in columns]
        return ordered, needed(ordered), runs
    each_row = table if choices is None else table.take(choices)
    return columns, [column.times(each_row) for column in needed(columns)], []
