"""Certified eigenvalues and spectral projectors of a Hermitian matrix, whether or not its eigenvalues repeat.

LAPACK's eigenvectors are refined at the working precision, and the error is then bounded from the residual alone.
FLINT's own `eig` gives no vectors for a repeated eigenvalue.
"""

from itertools import pairwise

import numpy as np
from flint import acb_mat, arb, arb_mat, ctx

from lmscli.algebra.matrix import Matrix
from lmscli.algebra.scalar import Scalar, scalar
from lmscli.algebra.scope import current

_GUARD_BITS = 64
_NOISE_BITS = 24  # what rounding may cost in a product of large matrices
_SPARE_BITS = 40  # of those that the working precision has beyond the digits asked for
_SEPARATED = 10**6  # eigenvalues this many times the off-diagonal apart are corrected to first order
_LARGE = 60


class Eigensystem:
    """The eigenvalues of a Hermitian matrix, as the balls `values`, largest first.

    If the matrix is exact, the first `rank` of them are sharp relative to their own size, however small they are.
    """

    def __init__(self, matrix: Matrix, rank: int) -> None:
        current().is_large |= matrix.height > _LARGE
        self._size, self._bits = matrix.height, ctx.prec + _GUARD_BITS
        while True:
            with ctx.workprec(self._bits):
                self._enclose(_as_real(matrix))
            weakest = self.values[rank - 1].ball().real
            if not rank or not matrix.is_exact or weakest.rel_accuracy_bits() >= ctx.prec - _SPARE_BITS:
                return
            self._bits *= 2

    def _enclose(self, real: arb_mat) -> None:
        """With Q the orthogonal matrix nearest to the vectors, ‖QᵀGQ − D‖ ≤ `_error`; Weyl's theorem does the rest."""
        size = real.nrows()
        self._copies = size // self._size
        self._vectors, rotated = _diagonalised(real)
        self._diagonal = sorted((rotated[k, k].mid() for k in range(size)), reverse=True)
        self._order = sorted(range(size), key=lambda k: rotated[k, k].mid(), reverse=True)
        self._skew = size * _largest(self._vectors.transpose() * self._vectors - 1)
        for k in range(size):
            rotated[k, k] -= rotated[k, k].mid()
        rest = size * _largest(rotated)
        self._error = rest + 3 * self._skew * (max(map(abs, self._diagonal)) + rest)
        self.values: list[Scalar] = [scalar(arb(x, self._error.upper())) for x in self._diagonal[:: self._copies]]

    def projector(self, count: int) -> Matrix:
        """Return the projector onto the eigenvectors of the `count` largest eigenvalues, bounded by Davis-Kahan."""
        kept, size = count * self._copies, self._size
        with ctx.workprec(self._bits):
            gap = self._diagonal[kept - 1] - self._diagonal[kept] - self._error
            radius = (self._error / gap + 3 * self._skew).upper() if gap > 0 else arb(2)
            vectors = Matrix(self._vectors).take(columns=self._order[:kept])
            rows = self._copies * size
            blur = Matrix(arb_mat(rows, size, [arb(0, radius)] * (rows * size)))
            blocks = vectors @ vectors.take(range(size)).T + blur
            if self._copies == 1:
                return blocks
            real, imaginary = (acb_mat(blocks.take(range(start, start + size)).data) for start in (0, size))
            return Matrix(real + imaginary * 1j)


def _as_real(matrix: Matrix) -> arb_mat:
    """Return X + iY as the real matrix [X −Y; Y X], which has each eigenvalue twice."""
    data = matrix.numeric().data
    if isinstance(data, arb_mat):
        return data
    real, imaginary = Matrix(data.real), Matrix(data.imag)
    return real.beside(-imaginary).above(imaginary.beside(real)).data


def _largest(matrix: arb_mat) -> arb:
    return max(map(arb.abs_upper, matrix.entries()))


def _diagonalised(real: arb_mat) -> tuple[arb_mat, arb_mat]:
    """Return X, orthogonal to the working precision, and XᵀGX, whose midpoint is diagonal to that precision."""
    size, noise = real.nrows(), arb(2) ** (_NOISE_BITS - ctx.prec)
    symmetric = ((real + real.transpose()) / 2).mid()
    vectors, rotated = arb_mat(size, size) + 1, symmetric
    tolerance = noise * _largest(symmetric)
    while True:
        rows = rotated.tolist()
        off = max((x.abs_upper() for place, row in enumerate(rows) for x in row[:place]), default=arb(0))
        if not off > tolerance:
            return vectors, vectors.transpose() * (real * vectors)
        vectors = _orthogonalised(vectors * _correction(rows, off * _SEPARATED, tolerance), noise)
        rotated = (vectors.transpose() * (symmetric * vectors)).mid()


def _correction(rows: list[list[arb]], separation: arb, tolerance: arb) -> arb_mat:
    """Return a nearly orthogonal matrix that makes a nearly diagonal one more so."""
    size = len(rows)
    order = sorted(range(size), key=lambda k: rows[k][k])
    clusters = [order[:1]]
    for lower, upper in pairwise(order):
        if rows[upper][upper] - rows[lower][lower] > separation:
            clusters.append([])
        clusters[-1].append(upper)
    cluster_of = {place: number for number, cluster in enumerate(clusters) for place in cluster}
    between, within = arb_mat(size, size), arb_mat(size, size) + 1
    for r, row in enumerate(rows):
        for c in range(r):
            if cluster_of[r] != cluster_of[c]:
                between[r, c] = row[c] / (rows[c][c] - row[r])
    for cluster in clusters:
        # Less its common shift, a cluster's block shows floating point the differences that it could not see.
        shift = rows[cluster[0]][cluster[0]]
        block = [[rows[r][c] - shift if r == c else rows[r][c] for c in cluster] for r in cluster]
        scale = max(x.abs_upper() for row in block for x in row)
        if scale > tolerance:
            rotation = np.linalg.eigh([[float(x / scale) for x in row] for row in block]).eigenvectors
            for r, entries in zip(cluster, rotation.tolist(), strict=True):
                for c, entry in zip(cluster, entries, strict=True):
                    within[r, c] = entry
    return ((between - between.transpose() + 1) * within).mid()


def _orthogonalised(vectors: arb_mat, noise: arb) -> arb_mat:
    """Make the columns orthonormal by the Newton-Schulz iteration, which squares the defect at each step."""
    while True:
        vectors = vectors.mid()
        defect = (vectors.transpose() * vectors - 1).mid()
        vectors -= vectors * defect / 2
        if not vectors.nrows() * _largest(defect) ** 2 > noise / 2**8:
            return vectors.mid()
