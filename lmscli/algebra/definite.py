"""Hermitian positive semidefinite matrices: telling them and factoring them."""

from typing import NamedTuple

from flint import arb, arb_mat, fmpq_mat

from lmscli.algebra.elimination import row_reduce
from lmscli.algebra.matrix import Matrix
from lmscli.algebra.scalar import NONNEGATIVE, ONE, ZERO, Scalar
from lmscli.errors import InputError

_BY_HAND = 40  # larger matrices try a floating-point certificate first


class Factors(NamedTuple):
    """M = L·diag(d)·Lᴴ with L unit lower triangular. `failure` is the size of an indefinite leading block."""

    lower: list[list[Scalar]]
    pivots: list[Scalar]
    failure: int = 0


def ldl_factorisation(matrix: Matrix) -> Factors:
    """Return the factors L and D of a Hermitian matrix, L·D·Lᴴ, for as long as its pivots are not negative.

    With symbols, the signs that the pivots need become conditions.
    """
    size, rest = matrix.height, matrix.rows()
    lower = [[ONE if row == column else ZERO for column in range(size)] for row in range(size)]
    pivots: list[Scalar] = []
    for step in range(size):
        pivot = rest[step][step].real
        below = [row for row in range(step + 1, size) if not rest[row][step].is_zero()]
        if not pivot.assume(NONNEGATIVE):
            return Factors(lower, pivots, step + 1)
        if below and pivot.is_zero():
            return Factors(lower, pivots, below[0] + 1)
        pivots.append(pivot)
        for row in below:
            factor = lower[row][step] = rest[row][step] / pivot
            for column in below:
                if column <= row:
                    rest[row][column] -= factor * rest[column][step].conjugate()
    return Factors(lower, pivots)


def cholesky(matrix: Matrix) -> Matrix:
    """Return the lower triangular L with L·Lᴴ = matrix, for a positive semidefinite matrix."""
    factors = ldl_factorisation(matrix)
    return Matrix.of(factors.lower).T.rows_scaled([pivot.sqrt() for pivot in factors.pivots]).T


def semidefinite(matrix: Matrix, what: str, hint: str = "") -> Matrix:
    """Return the matrix if it is Hermitian and positive semidefinite, or if a repair of rounding errors makes it so.

    Otherwise this raises an InputError that says why `what` is not.
    """
    reason = _fault(matrix)
    if not reason:
        return matrix
    from lmscli.algebra import repair

    if repair.may_be_rounded(matrix) and (mended := repair.mended(matrix, _is_semidefinite)) is not None:
        repair.report(f"{what} missed being Hermitian and positive semidefinite")
        return mended
    raise InputError(f"{what} {reason}", hint)


def _is_semidefinite(matrix: Matrix) -> bool:
    return not _fault(matrix)


def _fault(matrix: Matrix) -> str:
    if not _has_mirrored_balls(matrix) and not matrix.equals(matrix.H):
        places = ((row, column) for row in range(matrix.height) for column in range(row + 1))
        row, column = next((r, c) for r, c in places if not matrix[r, c].equals(matrix[c, r].conjugate()))
        if row == column:
            return f"is not Hermitian: its diagonal entry {row + 1} is not real."
        kind, wanted = ("Hermitian", "the conjugate of") if matrix.is_complex else ("symmetric", "equal to")
        return f"is not {kind}: the entry in row {row + 1}, column {column + 1} is not {wanted} its mirror image."
    for index, entry in enumerate(matrix.diagonal_entries(), 1):
        if not entry.real.assume(NONNEGATIVE):
            place = "it" if matrix.height == 1 else f"its diagonal entry {index}"
            return f"is not positive semidefinite: {place} is negative."
    if matrix.height > _BY_HAND and type(matrix.data) in (fmpq_mat, arb_mat) and _is_certified(matrix):
        return ""
    if failure := ldl_factorisation(matrix).failure:
        why = "a correlation would lie outside −1 to 1" if failure == 2 else "some combination would be negative"
        return f"is not positive semidefinite: in its leading {failure}×{failure} block, {why}."
    return ""


def _has_mirrored_balls(matrix: Matrix) -> bool:
    """The same ball on both sides of the diagonal is one value used twice: there is no zero to confirm."""
    if type(matrix.data) is not arb_mat:
        return False
    pairs = zip(matrix.data.entries(), matrix.T.data.entries(), strict=True)
    return all(one.mid() == other.mid() and one.rad() == other.rad() for one, other in pairs)


def _is_certified(matrix: Matrix) -> bool:
    """Proof of definiteness in cubic time: X·M·Xᵀ is diagonally dominant, for X a floating-point inverse factor."""
    import numpy as np

    from lmscli.algebra.refinement import is_surely_definite

    pivots = row_reduce(matrix).pivots
    core = matrix.take(pivots, pivots).numeric().data
    if is_surely_definite(core):
        return True
    # Floats cannot check the product of a matrix that is nearly singular, though they may still factor it.
    try:
        factor = np.linalg.inv(np.linalg.cholesky(np.array([[float(x) for x in row] for row in core.tolist()])))
    except np.linalg.LinAlgError:
        return False
    whitener = arb_mat(factor.tolist())
    rows = (whitener * core * whitener.transpose()).tolist()
    return all(2 * row[index] > sum(map(abs, row), arb(0)) for index, row in enumerate(rows))
