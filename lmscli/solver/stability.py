"""Where the eigenvalues of a matrix lie relative to the unit circle, decided without finding them."""

from collections.abc import Sequence

from lmscli.algebra.matrix import Matrix
from lmscli.algebra.scalar import ONE, POSITIVE, Scalar


def resolvent(matrix: Matrix) -> tuple[list[Matrix], list[Scalar]]:
    """Return adj(I − A t) and det(I − A t) in rising powers of t, by the recurrence of Faddeev and LeVerrier.

    The second is also the characteristic polynomial of A, in falling powers.
    """
    identity = Matrix.identity(matrix.height)
    adjugate, determinant = [identity], [ONE]
    for order in range(1, matrix.height + 1):
        product = matrix @ adjugate[-1]
        determinant.append(-product.trace() / order)
        adjugate.append(product + identity * determinant[-1])
    return adjugate[:-1], determinant


def is_stable(matrix: Matrix, may_touch: bool = False) -> bool:
    """Return whether every eigenvalue is inside the unit circle, or with `may_touch` inside or on it.

    With symbols, what the eigenvalues need to be inside becomes a condition.
    """
    return _has_roots_inside(resolvent(matrix)[1], may_touch)


def _has_roots_inside(falling: Sequence[Scalar], may_touch: bool) -> bool:
    """Apply the test of Schur and Cohn to a monic polynomial, with Miller's extension to roots on the circle."""
    while (degree := len(falling) - 1) > 0:
        reduced = [falling[k] - falling[-1] * falling[degree - k].conjugate() for k in range(degree)]
        if may_touch and all(coefficient.is_zero() for coefficient in reduced):
            falling = [falling[k] * (degree - k) / degree for k in range(degree)]
        elif (leading := reduced[0].real).assume(POSITIVE):
            falling = [coefficient / leading for coefficient in reduced]
        else:
            return False
    return True
