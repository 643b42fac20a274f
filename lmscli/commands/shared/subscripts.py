"""Notation for the working of a recursion."""

from lmscli.algebra.matrix import Matrix
from lmscli.algebra.scalar import Scalar

_LOWERED = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")


def at(name: str, step: int) -> str:
    """Return the name with the number of a step as its subscript."""
    return name + str(step).translate(_LOWERED)


def bare(matrix: Matrix) -> Matrix | Scalar:
    """Return the entry of a 1×1 matrix, so that it is written with no brackets, and any other matrix as it is."""
    return matrix[0, 0] if matrix.shape == (1, 1) else matrix
