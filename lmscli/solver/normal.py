"""The shared solver: G·θ = h for a Hermitian positive semidefinite G."""

from functools import cached_property

from lmscli.algebra.elimination import inverse, is_affordable, row_reduce, solve
from lmscli.algebra.matrix import Matrix
from lmscli.solver.hankel import hankel_inverse, is_hankel

_SMALL = 30


class NormalSystem:
    """The equations G·θ = h, where G is var(X), R, AᴴWA or a Toeplitz matrix, of any rank.

    With symbols, the rank is the one that holds for all their values but some, and the exception becomes a condition.
    """

    def __init__(self, matrix: Matrix) -> None:
        self.matrix = matrix
        self._echelon = row_reduce(matrix)
        self.size = matrix.height
        self.rank = len(self._echelon.pivots)
        self.is_regular = self.rank == self.size

    @cached_property
    def null_space(self) -> Matrix:
        """A basis of the null space of G, as columns, read off the reduced row echelon form."""
        return Matrix.zeros(self.size, 0) if self.is_regular else self._echelon.null_space()

    def spans(self, right: Matrix) -> bool:
        """Return whether G·θ = right has a solution for every column."""
        return self.is_regular or (self.null_space.H @ right).is_zero()

    def solve(self, right: Matrix) -> Matrix:
        """Return the θ of least norm with G·θ = right, for columns that G spans."""
        if self._is_large_hankel and right.is_rational and not is_affordable(self.matrix.data, right.width):
            return self._hankel_inverse @ right
        if self.is_regular:
            return solve(self.matrix, right)
        pivots = self._echelon.pivots
        core = solve(self.matrix.take(pivots, pivots), right.take(pivots))
        return self.projected(Matrix.identity(self.size).take(columns=pivots) @ core)

    @cached_property
    def _is_large_hankel(self) -> bool:
        return self.is_regular and self.size > _SMALL and is_hankel(self.matrix)

    @cached_property
    def _hankel_inverse(self) -> Matrix:
        return hankel_inverse(self.matrix)

    def projected(self, vectors: Matrix) -> Matrix:
        """Return the part of each column that lies in the range of G."""
        if 2 * self.rank < self.size:
            return along(self._echelon.rows.H, vectors)
        return vectors - along(self.null_space, vectors)

    @cached_property
    def pseudo_inverse(self) -> Matrix:
        """The Moore-Penrose inverse of G."""
        if self._is_large_hankel and not is_affordable(self.matrix.data, self.size):
            return self._hankel_inverse
        return inverse(self.matrix) if self.is_regular else self.solve(self.projected(Matrix.identity(self.size)))


def best_solution(matrix: Matrix, right: Matrix) -> Matrix:
    """Return the shortest θ that minimises ‖matrix·θ − right‖, for a matrix of any shape and rank."""
    return NormalSystem(matrix.H @ matrix).solve(matrix.H @ right)


def along(basis: Matrix, vectors: Matrix) -> Matrix:
    """Return the orthogonal projection of each vector onto the span of the independent columns of `basis`."""
    if not basis.width:
        return Matrix.zeros(*vectors.shape)
    return basis @ solve(basis.H @ basis, basis.H @ vectors)
