"""Large real systems solved in floating point, refined in balls, and certified, faster than Arb's own solve.

With R ≈ G⁻¹ and ‖I − RG‖ ≤ α < 1, G is invertible. For any x, with residual r = b − Gx, the true solution is within
α·‖Rr‖/(1 − α) of x + Rr. Norms are maximum norms, taken after G has been scaled to a diagonal near 1.
"""

import math

import numpy as np
from flint import arb, arb_mat

_ROUNDING = 2.0**-52  # twice the unit roundoff, which leaves room for the rounding of the bounds themselves
_UNDERFLOW = 2.0**-700
_RANGE = 2.0**200
_STEP_BITS = 44
_LARGEST_CONTRACTION = 2.0**-12


class NearInverse:
    """A floating-point inverse of a square matrix. Nothing else may be used unless `is_certified`."""

    def __init__(self, square: arb_mat) -> None:
        self._square, self.is_certified = square, False
        self._slack = (square.nrows() + 4) * _ROUNDING  # of a dot product, in any order, relative to |u|·|v|
        middle, radius = float_balls(square)
        diagonal = np.abs(np.diag(middle))
        if not ((diagonal > 1 / _RANGE) & (diagonal < _RANGE)).all():
            return
        self._scales = np.ldexp(1.0, -(np.frexp(diagonal)[1] // 2))[:, None]
        with np.errstate(all="ignore"):
            middle, radius = (each * self._scales * self._scales.T for each in (middle, radius))
            try:
                self._inverse = np.linalg.inv(middle)
            except np.linalg.LinAlgError:
                return
            product, error = self._times(middle, radius)
            self._contraction = 2 * float((np.abs(np.eye(len(middle)) - product) + error).sum(axis=1).max())
        self.is_certified = self._contraction < _LARGEST_CONTRACTION

    def _times(self, middle: np.ndarray, radius: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """R times a matrix of intervals, and a bound on each entry's error."""
        return self._inverse @ middle, np.abs(self._inverse) @ (radius + self._slack * np.abs(middle)) + _UNDERFLOW

    def solve(self, right: arb_mat, bits: int) -> arb_mat | None:
        """Return G⁻¹·right, to about `bits` relative to each column's largest entry, as far as the data's radii allow.

        The result is None if the values leave the range of floats.
        """
        height, width = right.nrows(), right.ncols()
        solution, residual, shift = None, right, 0
        wanted, earlier = None, np.inf
        while True:
            # The residual shrinks past the range of floats, so it is handled as a multiple of 2^-shift.
            middle, radius = float_balls(residual * arb(2) ** shift if shift else residual)
            largest = np.abs(middle).max()
            if not largest + radius.max() < _RANGE or (solution is None and largest < 1 / _RANGE):
                return None
            step, error = self._times(middle * self._scales, radius * self._scales)
            size = (np.abs(step) + error).max(axis=0)
            # Steps on a common grid are short integers to Arb, which multiplies those fastest.
            grid = np.ldexp(1.0, np.frexp(size)[1] - _STEP_BITS)
            bound = 2 * (self._contraction * size + error.max(axis=0)) + grid
            unit = arb(2) ** -shift
            correction = arb_mat(height, width, (np.rint(step / grid) * grid * self._scales).ravel().tolist())
            correction = correction * unit if shift else correction
            solution = correction if solution is None else solution + correction
            reached = np.log2(bound) - shift
            wanted = np.log2(size) - bits if wanted is None else wanted
            if ((reached <= wanted) | (reached > earlier - 4)).all():
                balls = arb_mat(1, width, [arb(0, each) * unit for each in bound.tolist()])
                return solution + arb_mat(height, 1, self._scales.ravel().tolist()) * balls
            earlier, shift = reached, -math.ceil(reached.max())
            residual = residual - self._square * correction


def is_surely_definite(symmetric: arb_mat) -> bool:
    """Return True if floats prove that a symmetric matrix M is positive definite. False proves nothing.

    The proof is that X·M·Xᵀ is diagonally dominant, with a positive diagonal, for X a floating-point inverse factor.
    """
    middle, radius = float_balls(symmetric)
    diagonal = np.diag(middle)
    if not ((diagonal > 1 / _RANGE) & (diagonal < _RANGE)).all():
        return False
    scales = np.ldexp(1.0, -(np.frexp(diagonal)[1] // 2))
    slack = 2 * (len(middle) + 4) * _ROUNDING  # of two products of matrices, relative to those of their sizes
    with np.errstate(all="ignore"):
        middle, radius = (each * scales * scales[:, None] for each in (middle, radius))
        try:
            factor = np.linalg.inv(np.linalg.cholesky(middle))
        except np.linalg.LinAlgError:
            return False
        sizes = np.abs(factor)
        errors = sizes @ ((radius + slack * np.abs(middle)) @ sizes.sum(axis=0))  # summed along each row
        distances = np.abs(factor @ middle @ factor.T - np.eye(len(middle))).sum(axis=1)
    return bool(sizes.max(initial=0) < _RANGE and (distances + errors < 0.5).all())


def float_balls(matrix: arb_mat) -> tuple[np.ndarray, np.ndarray]:
    """Return a matrix as floats, and radii about those that hold its balls."""
    shape = matrix.nrows(), matrix.ncols()
    entries = matrix.entries()
    middle = np.array(list(map(float, entries))).reshape(shape)
    are_points = all(map(arb.is_exact, entries))
    radius = 0 if are_points else np.array(list(map(float, map(arb.rad, entries)))).reshape(shape)
    return middle, 2 * radius + _ROUNDING * np.abs(middle) + _UNDERFLOW
