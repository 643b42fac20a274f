"""A guess at the active inequalities. It only chooses where the exact search starts, so it may be wrong."""

from typing import TYPE_CHECKING

from lmscli.algebra.matrix import Matrix
from lmscli.solver.least_squares import Equations

if TYPE_CHECKING:
    from numpy import ndarray

_DAMPING = 1e-12


def in_floating_point(gram: Matrix, right: Matrix, norm: Matrix | None, inequalities: Equations) -> list[int]:
    """Return the inequalities that seem active at the minimum of uᵀ·gram·u − 2·rightᵀu, or none on failure.

    The problem is damped a little, by `norm` if it has many minimisers, and given to SciPy as a least-distance problem.
    """
    import numpy as np
    from scipy.optimize import nnls

    with np.errstate(all="ignore"):
        curvature, rows, bounds = _floats(gram), _floats(inequalities.left), _floats(inequalities.right)[:, 0]
        damping = np.diag(np.diag(curvature)) if norm is None else _floats(norm)
        curvature += _DAMPING * damping * np.trace(curvature) / np.trace(damping)
        try:
            lower = np.linalg.cholesky(curvature)
            rows = np.linalg.solve(lower, rows.T)
            bounds = bounds - rows.T @ np.linalg.solve(lower, _floats(right)[:, 0])
            lengths = np.linalg.norm(rows, axis=0)
            lengths[lengths == 0] = 1
            bounds /= lengths
            stacked = np.vstack([rows / lengths, bounds / np.abs(bounds).max()])
            weights = nnls(stacked, np.eye(len(stacked))[-1], maxiter=30 * len(bounds))[0]
        except (ValueError, RuntimeError):  # out of floating point's range, or too ill-conditioned for it
            return []
    return np.flatnonzero(weights).tolist()


def _floats(matrix: Matrix) -> "ndarray":
    import numpy as np

    return np.array([float(entry) for entry in matrix.entries()]).reshape(matrix.shape)


def sample_values(*matrices: Matrix) -> list[Matrix]:
    """Return the matrices at one choice of their symbols that meets the assumptions, if one is found."""
    import sympy

    from lmscli.algebra.scalar import scalar
    from lmscli.algebra.signs import sample_points

    entries = [entry.expr() for matrix in matrices for entry in matrix.entries() if entry.symbols]
    point = next(sample_points(sympy.Tuple(*entries)), {})
    values = {name.name: scalar(value) for name, value in point.items()}
    return [matrix.map(lambda entry: entry.substituted(values)) for matrix in matrices]
