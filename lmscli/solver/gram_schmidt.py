"""The QR factorisation by Gram-Schmidt, for a matrix of any shape and rank."""

from bisect import bisect_right
from collections.abc import Callable
from functools import cached_property

from lmscli.algebra.elimination import row_reduce, solve
from lmscli.algebra.matrix import Matrix, exact_or_balls
from lmscli.algebra.scalar import ONE, ZERO, Scalar
from lmscli.solver.noise import Weighting


class GramSchmidt:
    """A = Q·R, where QᴴWQ = I, and Q has a column for each column of A that is independent of those before it.

    R is in row echelon form, with a positive entry at the start of each row. It needs only `gram`, which is AᴴWA, so
    `columns` is called for A only when Q is asked for. Roots are taken last: the orthogonal vectors uₖ, before they
    are scaled to length 1, are rational if A is.
    """

    def __init__(self, gram: Matrix, columns: Callable[[], Matrix], weighting: Weighting | None = None) -> None:
        self.gram, self.columns, self.weighting = gram, columns, weighting

    @cached_property
    def pivots(self) -> list[int]:
        """The places of the independent columns. With symbols, their independence becomes a condition."""
        return row_reduce(self.gram).pivots

    @cached_property
    def _orthogonalised(self) -> tuple[Matrix, list[Scalar]]:
        if not self.pivots:
            return Matrix.zeros(0, 0), []
        return _diagonalising(self.gram.take(self.pivots, self.pivots))

    @property
    def squared_lengths(self) -> list[Scalar]:
        """The value ‖uₖ‖² for each orthogonal vector."""
        return self._orthogonalised[1]

    @cached_property
    def lengths(self) -> list[Scalar]:
        """The value ‖uₖ‖ for each orthogonal vector. These are the leading entries of R."""
        return [square.sqrt() for square in self.squared_lengths]

    @cached_property
    def orthogonal(self) -> Matrix:
        """The matrix U, whose column uₖ is the kth independent column of A, less its projection on the earlier ones."""
        return self.columns().take(columns=self.pivots) @ self._orthogonalised[0]

    @cached_property
    def coefficients(self) -> Matrix:
        """The matrix C with A = U·C. Its entries are uₖᴴWaⱼ/‖uₖ‖², and each row starts with a 1."""
        products = (self._orthogonalised[0].H @ self.gram.take(self.pivots)).rows()
        rows = zip(products, self.pivots, self.squared_lengths, strict=True)
        entries = (
            x for row, pivot, square in rows for x in [*[ZERO] * pivot, ONE, *(y / square for y in row[pivot + 1 :])]
        )
        return Matrix.filled(len(self.pivots), self.gram.width, entries)

    @cached_property
    def q(self) -> Matrix:
        """The orthonormal columns qₖ = uₖ/‖uₖ‖."""
        scales = [length / square for length, square in zip(self.lengths, self.squared_lengths, strict=True)]
        if self.orthogonal.is_exact:
            return self.orthogonal.T.rows_scaled(scales).T
        return self.orthogonal @ Matrix.diagonal(scales)

    @cached_property
    def r(self) -> Matrix:
        """The matrix R = QᴴWA."""
        return self.coefficients.rows_scaled(self.lengths)

    def earlier(self, column: int) -> int:
        """Return the number of independent columns before this one."""
        return bisect_right(self.pivots, column - 1)

    def weighted(self, vectors: Matrix) -> Matrix:
        """Return W times the vectors."""
        return self.weighting.times(vectors) if self.weighting else vectors


def _diagonalising(gram: Matrix) -> tuple[Matrix, list[Scalar]]:
    """Return the unit upper triangular T that makes Tᴴ·gram·T diagonal, and that diagonal, for a definite matrix.

    The later half of the columns is projected off the earlier half at once, so that the work is in matrix products.
    """
    size = gram.height
    if size == 1:
        return Matrix.identity(1), [gram[0, 0].real]
    (gram,) = exact_or_balls(gram)
    early, late = range(size // 2), range(size // 2, size)
    corner = gram.take(early, early)
    shares = solve(corner, gram.take(early, late))
    first, first_squares = _diagonalising(corner)
    second, second_squares = _diagonalising(gram.take(late, late) - gram.take(late, early) @ shares)
    upper, lower = first.beside(-(shares @ second)), Matrix.zeros(len(late), len(early)).beside(second)
    return upper.above(lower), first_squares + second_squares
