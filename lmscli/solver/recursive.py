"""Recursive least squares in the information form, which needs no start and cannot wind up."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from flint import nmod_mat

from lmscli.algebra.elimination import inverse, row_reduce
from lmscli.algebra.matrix import Matrix, exact_or_balls, ones
from lmscli.algebra.radicals import Radical
from lmscli.algebra.residues import PRIME
from lmscli.algebra.scalar import ONE, ZERO, Scalar
from lmscli.algebra.scope import current
from lmscli.errors import DoesNotExist, NotDetermined
from lmscli.solver.exactness import EXACT_BITS, EXACT_FORMULA_STEPS
from lmscli.solver.information import Information

_EXACT_BLOCK_ROWS, _BLOCK_ROWS = 256, 4_096


class Prior(NamedTuple):
    """The mean, as a column, and the covariance of the unknowns before any data."""

    mean: Matrix
    covariance: Matrix


class WeightedRows(NamedTuple):
    """Successive rows [a b], and their weights 1/σ²: one for all, or a column."""

    values: Matrix
    weights: Scalar | Matrix = ONE

    def part(self, places: range) -> "WeightedRows":
        """Return the rows at these places, with their weights."""
        if len(places) == self.values.height and places.step > 0:
            return self
        weights = self.weights
        return WeightedRows(self.values.take(places), weights.take(places) if isinstance(weights, Matrix) else weights)

    @property
    def first_weight(self) -> Scalar:
        """The weight of the first row."""
        return self.weights[0, 0] if isinstance(self.weights, Matrix) else self.weights

    @property
    def weight_column(self) -> Matrix:
        """The weight of every row, as a column."""
        return self.weights if isinstance(self.weights, Matrix) else ones(self.values.height) * self.weights


class Update(NamedTuple):
    """What one row leads to: θₙ = θₙ₋₁ + gain·innovation. Each is None until the rows so far determine it."""

    estimate: Matrix | None = None
    gain: Matrix | None = None
    innovation: Scalar | None = None
    covariance: Matrix | None = None


class Recursion:
    """After n rows, minimises Σ λⁿ⁻ᵏ·|bₖ − aₖθ|²/σₖ² + λⁿ·(θ − θ₀)ᴴP₀⁻¹(θ − θ₀), the last term only with a prior.

    0 < λ ≤ 1. A singular P₀ holds θ at θ₀ in the directions that it leaves out. Time and memory for a row are bounded.
    """

    def __init__(self, size: int, forgetting: Scalar = ONE, prior: Prior | None = None, is_exact: bool = True) -> None:
        self.size, self.forgetting, self.prior, self.rows = size, forgetting, prior, 0
        self._is_exact, self._powers = is_exact, Matrix.zeros(0, 1)
        self._latest = prior.mean if prior else None
        self._prior_information: Matrix | None = None
        if prior:
            # With a prior the unknown is u, in θ = θ₀ + Z·u, so a row [a b] becomes [aZ  b − aθ₀].
            pivots = row_reduce(prior.covariance).pivots
            if len(pivots) == size:
                self._free, self._prior_information = Matrix.identity(size), inverse(prior.covariance)
            else:
                self._free, self._prior_information = (prior.covariance.take(rows, pivots) for rows in (None, pivots))
            last_row = Matrix.zeros(1, len(pivots)).beside(ones(1))
            self._frame = self._free.beside(-prior.mean).above(last_row)
        self.information = Information(self._free.width if prior else size, forgetting, self._prior_information)

    @property
    def is_determined(self) -> bool:
        """Whether the prior and the rows so far have only one minimiser."""
        return not self.information.null_space.width

    def add_sums(self, gram: Matrix, count: int) -> None:
        """Take in rows by the weighted Gram matrix of [A b]. There must be no forgetting."""
        gram = self._frame.H @ gram @ self._frame if self.prior else gram
        places = range(self.information.size)
        self.information.add(gram, count, ONE, lambda: gram.take(places, places))
        self.rows += count

    def add(self, rows: WeightedRows) -> None:
        """Take in rows without finding the estimate after each."""
        start, count = 0, rows.values.height
        while start < count:
            exact_rows = min(_EXACT_BLOCK_ROWS, EXACT_BITS // (self.size * _bits(self.forgetting)) + 1)
            step = min(exact_rows if self._is_exact else _BLOCK_ROWS, self.information.layer_rows)
            self._add_block(rows.part(range(start, min(start + step, count))))
            start += step

    def _add_block(self, rows: WeightedRows) -> Matrix:
        """Add the rows to the sums, and return them in the coordinates of the sums."""
        values = rows.values @ self._frame if self.prior else rows.values
        count, terms = values.height, range(self.information.size)
        if self._is_exact and current().magnitudes:  # numeric sums record each row as they take it in
            values.record_magnitudes()
            rows.weight_column.record_magnitudes()
        if self._is_exact and self.rows + count > EXACT_FORMULA_STEPS and self._has_formulas(values):
            self._turn_numeric()
        rounded = values if self._is_exact else values.numeric()
        factor = self.forgetting if self._is_exact or self.forgetting == 1 else self.forgetting.numeric()
        if count == 1:
            gram = rounded.H @ rounded * rows.first_weight
        else:
            if self._powers.height != count or self._powers.is_exact != factor.is_exact:
                self._powers = Matrix.column([factor**age for age in reversed(range(count))])
            weights = (
                self._powers * rows.weights if isinstance(rows.weights, Scalar) else _scaled(rows.weights, self._powers)
            )
            gram = rounded.H @ _scaled(rounded, weights)

        def seen() -> Matrix:
            design = values.take(columns=terms)
            return design if count <= len(terms) else design.H @ design

        self.information.add(gram, count, factor**count, seen)
        self.rows += count
        if self._is_exact and _is_unwieldy(self.information.gram):
            self._turn_numeric()
        return values

    def _has_formulas(self, values: Matrix) -> bool:
        return self.forgetting.is_formula or (type(values.data) is list and any(x.is_formula for x in values.data))

    def _turn_numeric(self) -> None:
        """Turn the sums into balls, unless there are symbols, which cannot mix with them."""
        if not current().symbols:
            self._is_exact = False
            self.information.make_numeric()

    def update(self, row: WeightedRows, with_covariance: bool = False) -> Update:
        """Take in one row, and return the new estimate with the gain and the innovation that lead to it."""
        before = self._latest
        values = self._add_block(row)
        self._latest = None
        if not self.is_determined:
            return Update()
        found = self.information.solve(values.take(columns=range(self.information.size)), with_covariance)
        self._latest = self._as_estimate(found.take(columns=[0]))
        gain = found.take(columns=[1]) * row.first_weight
        innovation = (row.values @ (-before).above(ones(1)))[0, 0] if before else None
        covariance = self._as_covariance(found.take(columns=range(2, found.width))) if with_covariance else None
        return Update(self._latest, self._free @ gain if self.prior else gain, innovation, covariance)

    def updates(self, rows: Iterable[WeightedRows]) -> Iterator[tuple[WeightedRows, Update]]:
        """Take in single rows, and yield each with its update."""
        return ((row, self.update(row)) for row in rows)

    def _as_estimate(self, unknown: Matrix) -> Matrix:
        return self.prior.mean + self._free @ unknown if self.prior else unknown

    def _as_covariance(self, spread: Matrix) -> Matrix:
        return self._free @ spread @ self._free.H if self.prior else spread

    def solution(self) -> Matrix:
        """Return the θ that minimises the objective, or of many such the one of least norm."""
        return self._as_estimate(self.information.solve())

    def covariance(self) -> Matrix:
        """Return P, the inverse of the information matrix. Raises NotDetermined if that is singular."""
        if not self.is_determined:
            raise NotDetermined("The rows do not determine every parameter.")
        found = self.information.solve(inverse=True)
        return self._as_covariance(found.take(columns=range(1, found.width)))

    def cost(self, candidate: Matrix) -> Scalar:
        """Return the objective at any θ. Raises DoesNotExist if a singular prior rules that θ out."""
        extended = (-self._unknown(candidate)).above(ones(1))
        return (extended.H @ self.information.gram @ extended)[0, 0].real

    def prior_cost(self, candidate: Matrix) -> Scalar:
        """Return the prior's term of the objective at θ, which is 0 with no prior."""
        if self._prior_information is None:
            return ZERO
        unknown, factor = self._unknown(candidate), self.forgetting if self._is_exact else self.forgetting.numeric()
        return (unknown.H @ self._prior_information @ unknown)[0, 0].real * factor**self.rows

    def _unknown(self, candidate: Matrix) -> Matrix:
        if not self.prior:
            return candidate
        free, shift = self._free, candidate - self.prior.mean
        if free.width == self.size:
            return shift
        unknown = inverse(free.H @ free) @ free.H @ shift
        if not (free @ unknown).equals(shift):
            raise DoesNotExist("It leaves the prior mean in a direction in which the prior has no variance.")
        return unknown


def _scaled(matrix: Matrix, factors: Matrix) -> Matrix:
    """Multiply each row by its factor, within FLINT where possible, since a long table has many entries."""
    if not (pair := matrix.in_flint_with(factors)):
        return matrix.rows_scaled(factors.entries())

    def products(data: Any, column: Any) -> list[Any]:
        return [entry * factor for row, factor in zip(data.tolist(), column.entries(), strict=True) for entry in row]

    scaled = type(pair[0])(*matrix.shape, products(*pair))
    return Matrix.computed(scaled, matrix, factors, rule=lambda *own: nmod_mat(*matrix.shape, products(*own), PRIME))


def _bits(value: Scalar) -> int:
    parts = value.value.terms.values() if isinstance(value.value, Radical) else [value.rational]
    return max((part.height_bits() for part in parts if part is not None), default=1) or 1


def _is_unwieldy(gram: Matrix) -> bool:
    """Return whether an exact estimate from these sums would be too long to be of use."""
    if not gram.is_exact:
        return True
    bits = sum(map(_bits, gram.diagonal_entries()[:-1]))
    return max(bits, _bits(gram[gram.height - 1, gram.width - 1])) > EXACT_BITS or not exact_or_balls(gram)[0].is_exact
