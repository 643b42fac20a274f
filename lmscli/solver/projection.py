"""The orthogonal projector onto one of the four subspaces of a matrix."""

from collections.abc import Callable
from functools import cached_property

from lmscli import limits
from lmscli.algebra.elimination import row_reduce
from lmscli.algebra.matrix import Matrix, exact_or_balls
from lmscli.algebra.scalar import Scalar
from lmscli.errors import LimitError
from lmscli.solver.noise import Weighting
from lmscli.solver.normal import NormalSystem


def dimension(matrix: Matrix, subspace: str) -> int:
    """Return the number of entries of each vector in this subspace of the matrix."""
    return matrix.height if subspace in ("columns", "left-null") else matrix.width


def spanning_columns(matrix: Matrix, subspace: str) -> Matrix:
    """Return columns that span this subspace of the matrix. Raises LimitError for a very large null space.

    The row space is that of the columns of Aᴴ, so that it is the orthogonal complement of the null space.
    """
    (matrix,) = exact_or_balls(matrix if subspace in ("columns", "null") else matrix.H)
    if subspace in ("columns", "rows"):
        return matrix
    _refuse_large(matrix.width)
    return row_reduce(matrix).null_space()


def _refuse_large(size: int) -> None:
    if size > limits.PROJECTOR_SIDE:
        raise LimitError(f"A projector in {size:,} dimensions is past the limit of {limits.PROJECTOR_SIDE:,}.")


class Projector:
    """P = B·(BᴴWB)⁺·BᴴW projects onto the columns of B, of any rank, orthogonally in the inner product uᴴWv."""

    def __init__(self, basis: Matrix, weighting: Weighting | None = None) -> None:
        self.basis, self.weighting, self.size = basis, weighting, basis.height
        self.system = NormalSystem(self.adjoint @ basis)

    @cached_property
    def adjoint(self) -> Matrix:
        """The matrix BᴴW."""
        return self.weighted(self.basis).H

    def weighted(self, vectors: Matrix) -> Matrix:
        """Return W times the vectors."""
        return self.weighting.times(vectors) if self.weighting else vectors

    @cached_property
    def onto(self) -> Matrix:
        """The matrix P. Raises LimitError if it is too large to be formed."""
        _refuse_large(self.size)
        return self.basis @ self.system.solve(self.adjoint)

    @cached_property
    def away(self) -> Matrix:
        """The matrix P⊥ = I − P."""
        return Matrix.identity(self.onto.height) - self.onto

    def __matmul__(self, vectors: Matrix) -> Matrix:
        """Return P times the vectors, without forming P."""
        return self.basis @ self.coefficients(vectors)

    def trace(self) -> Scalar:
        """Return the trace of P, as that of (BᴴWB)⁺·BᴴWB."""
        return self.coefficients(self.basis).trace()

    def coefficients(self, vector: Matrix) -> Matrix:
        """Return the shortest c for which B·c is the projection of the vector."""
        return self.system.solve(self.adjoint @ vector)

    def squared_length(self, vector: Matrix) -> Scalar:
        """Return vᴴWv for this vector v."""
        return (vector.H @ self.weighted(vector))[0, 0].real


class SummedProjector(Projector):
    """The projector onto the columns of a long table of this many `rows`, of which BᴴB is known.

    `read` gives B itself, and is called only for a result that has an entry for each row.
    """

    def __init__(self, gram: Matrix, rows: int, read: Callable[[], Matrix]) -> None:
        self.system, self.weighting, self.size, self._read = NormalSystem(gram), None, rows, read

    @cached_property
    def basis(self) -> Matrix:  # type: ignore[override]
        """The matrix B. Raises LimitError if the table is too long to hold."""
        return self._read()
