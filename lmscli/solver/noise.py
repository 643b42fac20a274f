"""The weight matrix W of a least-squares problem, however it was given."""

from collections.abc import Sequence
from functools import cached_property

from lmscli.algebra.definite import cholesky
from lmscli.algebra.matrix import Matrix
from lmscli.algebra.scalar import NONZERO, ONE, ZERO, Scalar
from lmscli.errors import DoesNotExist, NotFound
from lmscli.solver.normal import NormalSystem

_LARGEST_WHITENER = 100


class Weighting:
    """W itself, or a covariance V with W = V⁺. A diagonal is kept as a list, so that many rows cost little.

    Along the null space of V there is no noise: those combinations of the rows are constraints, not observations.
    """

    def __init__(self, values: Matrix | Sequence[Scalar], is_covariance: bool) -> None:
        if isinstance(values, Matrix) and values.is_diagonal():
            values = values.diagonal_entries()
        self.is_covariance = is_covariance
        self.full = values if isinstance(values, Matrix) else None
        self.diagonal = [] if isinstance(values, Matrix) else list(values)
        self.size = self.full.height if self.full else len(self.diagonal)

    @cached_property
    def _system(self) -> NormalSystem:
        return NormalSystem(self.given)

    @cached_property
    def _zero_rows(self) -> set[int]:
        return {row for row, value in enumerate(self.diagonal) if not value.assume(NONZERO)}

    @cached_property
    def _weights(self) -> list[Scalar]:
        if not self.is_covariance:
            return self.diagonal
        return [ZERO if row in self._zero_rows else ONE / value for row, value in enumerate(self.diagonal)]

    @property
    def row_weights(self) -> list[Scalar | None]:
        """The weight of each row under a diagonal W, or None for a row with no noise."""
        exact = self._zero_rows if self.is_covariance else ()
        return [None if row in exact else weight for row, weight in enumerate(self._weights)]

    @property
    def given_diagonal(self) -> list[Scalar]:
        """The diagonal of the matrix as it was given."""
        return self.full.diagonal_entries() if self.full else self.diagonal

    @property
    def given(self) -> Matrix:
        """The matrix as it was given, which is W or V."""
        return self.full or Matrix.diagonal(self.diagonal)

    @property
    def rank(self) -> int:
        """The rank of W, which is the number of observations."""
        return self._system.rank if self.full else self.size - len(self._zero_rows)

    @property
    def common_weight(self) -> Scalar | None:
        """The number w if W = w·I, and otherwise None."""
        return self._weights[0] if self.diagonal and len(set(self.diagonal)) == 1 else None

    def times(self, matrix: Matrix) -> Matrix:
        """Return W·matrix."""
        if not self.full:
            return matrix.rows_scaled(self._weights)
        return self._system.solve(self._system.projected(matrix)) if self.is_covariance else self.full @ matrix

    def noise_free(self, matrix: Matrix) -> Matrix:
        """Return the combinations of the rows of `matrix` that carry no noise."""
        if not self.is_covariance:
            return matrix.take([])
        if not self.full:
            return matrix.take(sorted(self._zero_rows))
        from lmscli.algebra.repair import without_rounding

        return without_rounding(self._system.null_space.H, matrix)

    @cached_property
    def whitener(self) -> Matrix:
        """The lower triangular L with L·Lᴴ = V, where V = W⁻¹. Raises NoAnswer if W is large or singular."""
        if self.size > _LARGEST_WHITENER:
            raise NotFound(f"It is given for up to {_LARGEST_WHITENER} rows.")
        if not self.is_covariance and self.rank < self.size:
            raise DoesNotExist("W is singular, so there is no V = W⁻¹.")
        return cholesky(self.given if self.is_covariance else self._system.pseudo_inverse)

    def swapped(self) -> "Weighting":
        """Return the weighting that takes the same matrix as V if it was W, and as W if it was V."""
        return Weighting(self.full or self.diagonal, not self.is_covariance)
