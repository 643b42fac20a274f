"""The linear estimators that give the same estimates as the best one, when the observations are redundant."""

from collections.abc import Sequence

from lmscli.algebra.matrix import Matrix
from lmscli.algebra.scalar import ZERO
from lmscli.report.combination import Combination
from lmscli.solver.linear_lms import LinearEstimator
from lmscli.syntax.tree import ONE, Node


def parts_of(estimators: Sequence[Combination], terms: Sequence[Node]) -> tuple[Matrix, Matrix]:
    """Return the coefficients, with a row for each estimator, and the intercepts. A repeated term counts once."""
    rows = [
        [each.coefficient(term) if term not in terms[:place] else ZERO for place, term in enumerate(terms)]
        for each in estimators
    ]
    return Matrix.of(rows), Matrix.column([each.coefficient(ONE) for each in estimators])


def why_equivalent(best: LinearEstimator, coefficients: Matrix, intercept: Matrix) -> str | None:
    """Return why these are right too, or None if they give other estimates than the best estimator does."""
    change = coefficients - best.coefficients
    is_same = (change @ best.used.var_x).is_zero() and (change @ best.used.mean_x + intercept).equals(best.intercept)
    return "It gives the same estimates, though its coefficients are not the minimum-norm ones." if is_same else None


def free_coefficients(best: LinearEstimator) -> Matrix:
    """Return the columns along which each row of coefficients can move and stay right."""
    return best.system.null_space.conjugate()


def free_estimators(best: LinearEstimator) -> Matrix:
    """Return the columns along which each estimator can move, with the intercept as its last entry."""
    return free_coefficients(best).above(-(best.used.mean_x.T @ free_coefficients(best)))
