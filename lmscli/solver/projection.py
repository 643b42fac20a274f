"""The orthogonal projector onto one of the four subspaces of a matrix."""

from functools import cached_property

from lmscli import limits
from lmscli.algebra.elimination import row_reduce
from lmscli.algebra.matrix import Matrix, exact_or_balls
from lmscli.algebra.scalar import Scalar
from lmscli.errors import LimitError
from lmscli.solver.noise import Weighting
from lmscli.solver.normal import NormalSystem


def dimension(matrix: Matrix, subspace: str) -> int:
    """Of the space that the subspace lies in."""
    return matrix.height if subspace in ("columns", "left-null") else matrix.width


def spanning_columns(matrix: Matrix, subspace: str) -> Matrix:
    """The row space is that of Aᴴ's columns, so that it is the orthogonal complement of the null space."""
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
        self.basis, self.weighting = basis, weighting
        self.adjoint = self.weighted(basis).H
        self.system = NormalSystem(self.adjoint @ basis)

    def weighted(self, vectors: Matrix) -> Matrix:
        return self.weighting.times(vectors) if self.weighting else vectors

    @cached_property
    def onto(self) -> Matrix:
        _refuse_large(self.basis.height)
        return self.basis @ self.system.solve(self.adjoint)

    @cached_property
    def away(self) -> Matrix:
        return Matrix.identity(self.onto.height) - self.onto

    def coefficients(self, vector: Matrix) -> Matrix:
        """Of least norm, with B·coefficients the projection."""
        return self.system.solve(self.adjoint @ vector)

    def squared_length(self, vector: Matrix) -> Scalar:
        return (vector.H @ self.weighted(vector))[0, 0].real
