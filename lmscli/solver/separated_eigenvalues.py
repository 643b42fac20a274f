"""Certified eigenvalues of a large real Gram matrix from one call of LAPACK, where they lie well apart.

For any number d and vector q, an eigenvalue lies within ρ = ‖Gq − dq‖/‖q‖ of d. If these intervals are disjoint, and as
many as the rank, each holds just one. The Rayleigh quotient of q is then within ρ²/gap of it, by Kato and Temple, so 15
digits from LAPACK give about 28. Nothing is assumed of LAPACK: poor vectors only give wide intervals.
"""

import numpy as np
from flint import arb, arb_mat

from lmscli.algebra.magnitudes import binary_exponent
from lmscli.algebra.matrix import Matrix
from lmscli.algebra.refinement import float_balls
from lmscli.algebra.scalar import Scalar, scalar

_ROUNDING = 2.0**-51  # four times the unit roundoff, which leaves room for the rounding of the bounds themselves
_UNDERFLOW = 2.0**-400
_GRID = 2.0**55  # vectors on a common grid are short integers to Arb, which multiplies those fastest


def separated_eigenvalues(matrix: Matrix, rank: int, bits: int) -> list[Scalar] | None:
    """Return the positive eigenvalues of a semidefinite matrix of this rank, largest first, each right to `bits`.

    The result is None if the matrix is complex, or its eigenvalues are too close together or too far apart for that.
    """
    integers, unit = matrix.data.numer_denom() if matrix.is_rational else (matrix.numeric().data, 1)
    if not rank or not (matrix.is_rational or isinstance(integers, arb_mat)):
        return None
    size = matrix.height
    scale = arb(2) ** -max(binary_exponent(arb(integers[k, k])) for k in range(size))
    gram = arb_mat(integers) * scale
    middle = np.array(list(map(float, gram.entries()))).reshape(size, size)
    try:
        guesses, vectors = np.linalg.eigh(middle)
    except np.linalg.LinAlgError:
        return None
    guesses, vectors = guesses[::-1][:rank], np.rint(vectors[:, ::-1][:, :rank] * _GRID) / _GRID
    exact_vectors, diagonal = arb_mat(size, rank, vectors.ravel().tolist()), arb_mat(rank, rank)
    for place, guess in enumerate(guesses.tolist()):
        diagonal[place, place] = guess
    with np.errstate(all="ignore"):
        shifts, radii = _corrections(guesses, vectors, *float_balls(gram * exact_vectors - exact_vectors * diagonal))
    if not (radii < guesses * 2.0**-bits).all():
        return None
    parts = zip(guesses.tolist(), shifts.tolist(), radii.tolist(), strict=True)
    return [scalar((arb(guess) + arb(shift, radius)) / (scale * unit)) for guess, shift, radius in parts]


def _corrections(
    guesses: np.ndarray, vectors: np.ndarray, residuals: np.ndarray, errors: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return each Rayleigh quotient less its guess, and a bound on its distance from the eigenvalue, or infinity.

    Each true residual Gq − dq lies within `errors` of `residuals`.
    """
    slack = (len(vectors) + 4) * _ROUNDING  # of a sum of products, in any order, relative to that of their sizes
    squares, sizes = (vectors * vectors).sum(axis=0), np.abs(residuals) + errors
    shifts = (vectors * residuals).sum(axis=0) / squares
    shift_errors = (np.abs(vectors) * (errors + slack * sizes)).sum(axis=0) / squares
    reaches = np.sqrt((sizes * sizes).sum(axis=0) / squares) * (1 + slack) + _UNDERFLOW
    # Every eigenvalue past the rank is exactly zero.
    apart = -np.diff(guesses, append=0) * (1 - slack) - (reaches + np.append(reaches[1:], 0)) * (1 + slack)
    gaps = np.minimum(apart, np.append(np.inf, apart[:-1]))
    radii = (reaches * reaches / gaps + shift_errors) * (1 + slack) + _UNDERFLOW
    return shifts, np.where(gaps > 3 * reaches, radii, np.inf)
