"""Random state-space models, and the textbook filter and smoother in mpmath, which share no code with lmscli."""

from decimal import Decimal
from fractions import Fraction
from typing import NamedTuple

import mpmath
import numpy as np

from tests.support import typed


class Model(NamedTuple):
    F: np.ndarray
    H: np.ndarray
    Q: np.ndarray
    R: np.ndarray
    prior_cov: np.ndarray
    prior_mean: np.ndarray

    def flags(self):
        return [f"--{key.replace('_', '-')}={typed(value.tolist())}" for key, value in self._asdict().items()]


def random_matrix(generator, height, width, denominator=1):
    return np.array([[Fraction(generator.randint(-3, 3), denominator) for _ in range(width)] for _ in range(height)])


def random_covariance(generator, size, rank):
    factor = random_matrix(generator, size, max(rank, 1)) * min(rank, 1)
    return factor @ factor.T


def random_model(generator, size, count, is_regular=False):
    """Unless it `is_regular`, Q, R and the prior's covariance have any rank."""
    noises = [random_covariance(generator, side, generator.randint(0, side)) for side in (size, count, size)]
    if is_regular:
        noises = [noise + np.eye(len(noise), dtype=int) for noise in noises]
    F, H = random_matrix(generator, size, size, 4), random_matrix(generator, count, size)
    return Model(F, H, *noises, random_matrix(generator, size, 1))


def in_mpmath(rows):
    return mpmath.matrix([[mpmath.mpf(Fraction(x).numerator) / Fraction(x).denominator for x in row] for row in rows])


def filtered_and_smoothed(models, rows):
    """Return (x, P) after each row, and the same from Rauch, Tung and Striebel. A row may hold None."""
    x, P, steps = in_mpmath(models[0].prior_mean), in_mpmath(models[0].prior_cov), []
    for model, row in zip(models, rows, strict=True):
        F, present = in_mpmath(model.F), [place for place, value in enumerate(row) if value is not None]
        x, P = predicted = F * x, F * P * F.T + in_mpmath(model.Q)
        if present:
            H, R = in_mpmath(model.H[present]), in_mpmath(model.R[np.ix_(present, present)])
            K = P * H.T * (H * P * H.T + R) ** -1
            x, P = x + K * (in_mpmath([[row[place]] for place in present]) - H * x), P - K * H * P
        steps.append((F, predicted, (x, P := (P + P.T) / 2)))
    smoothed = [steps[-1][2]]
    for (_, _, (x, P)), (F, (ahead, spread), _) in zip(steps[-2::-1], steps[:0:-1], strict=True):
        C = P * F.T * spread**-1
        smoothed.append((x + C * (smoothed[-1][0] - ahead), P + C * (smoothed[-1][1] - spread) * C.T))
    return [step[2] for step in steps], smoothed[::-1]


def rounded(value, digits=17):
    return Decimal(mpmath.nstr(value, digits))
