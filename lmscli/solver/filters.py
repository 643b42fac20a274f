"""The FIR filter d̂[n] = Σₖ w[k]·x[n−k] of least squared error, from correlations or from sums over samples."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from lmscli.algebra.matrix import Matrix, exact_or_balls
from lmscli.algebra.scalar import Scalar
from lmscli.errors import NotDetermined
from lmscli.solver.linear_lms import Moments, from_correlations
from lmscli.solver.normal import NormalSystem
from lmscli.solver.toeplitz import large_toeplitz_solution

# r[k] = E[x[n]·x*[n−k]], for k ≥ 0.
Autocorrelation = Callable[[int], Scalar]


class Correlations(NamedTuple):
    """The terms of the normal equations R w = g of a filter.

    `matrix` is R[m, k] = E[x*[n−m]·x[n−k]], `cross` is g[m] = E[d[n]·x*[n−m]], and `power` is E[|d|²] if it is known.
    For a least-squares filter they are sums over n in place of the means.
    """

    matrix: Matrix
    cross: Matrix
    power: Scalar | None

    @staticmethod
    def of(moments: Moments) -> "Correlations":
        """Return the correlations that these moments of one target amount to."""
        return Correlations(moments.var_x.T, moments.cov.T, moments.var_theta[0, 0] if moments.var_theta else None)

    @staticmethod
    def split(joint: Matrix, taps: Sequence[int], desired: int) -> "Correlations":
        """Take the correlations out of the correlation matrix of the filter's inputs and the desired value together."""
        return Correlations(joint.take(taps, taps), joint.take(taps, [desired]), joint[desired, desired].real)

    @property
    def moments(self) -> Moments:
        """The same problem as the moments of a linear estimator."""
        return from_correlations(*self)

    def scaled(self, factor: Scalar) -> "Correlations":
        """Return every correlation multiplied by a factor."""
        return Correlations(self.matrix * factor, self.cross * factor, self.power and self.power * factor)


def at_lag(autocorrelation: Autocorrelation, lag: int) -> Scalar:
    """Return r[lag] for a lag of either sign, by r[−k] = r*[k]."""
    return autocorrelation(lag) if lag >= 0 else autocorrelation(-lag).conjugate()


def delayed_correlations(autocorrelation: Autocorrelation, delays: Sequence[int]) -> Matrix:
    """Return the correlation matrix of the values x[n − delay]."""
    lags = {row - column for row in delays for column in delays}
    values = {lag: at_lag(autocorrelation, lag) for lag in sorted(lags, key=abs)}
    (column,) = exact_or_balls(Matrix.column(list(values.values())))
    values = dict(zip(values, column.entries(), strict=True))
    return exact_or_balls(Matrix.of([[values[row - column] for column in delays] for row in delays]))[0]


class Filter:
    """The FIR filter of least squared error, for jointly valid correlations. Of many, `taps` has the least norm."""

    def __init__(self, correlations: Correlations) -> None:
        self.correlations = matrix, cross, _ = correlations
        if (taps := large_toeplitz_solution(matrix, cross)) is not None:
            self.taps, self.rank = taps, matrix.height
        else:
            matrix, cross = exact_or_balls(matrix, cross)
            system = NormalSystem(matrix)
            self.taps, self.rank = system.solve(cross), system.rank
        self.is_unique = self.rank == matrix.height

    @property
    def error(self) -> Scalar:
        """The least squared error. Raises NotDetermined if the power of the desired signal is not known."""
        return self._power - self.output_power

    @property
    def _power(self) -> Scalar:
        if self.correlations.power is None:
            raise NotDetermined("It needs E[|d|²].", "Give --power.")
        return self.correlations.power

    @property
    def output_power(self) -> Scalar:
        """The power of the filter's output, which is the part of the desired signal that it explains."""
        return (self.correlations.cross.H @ self.taps)[0, 0].real

    def error_of(self, taps: Matrix) -> Scalar:
        """Return the squared error of any taps. Raises NotDetermined if the power of d is not known."""
        matrix, cross, _ = self.correlations
        return self._power + (taps.H @ (matrix @ taps - cross * 2))[0, 0].real

    def directions(self) -> Matrix:
        """Return the columns along which the other best filters lie."""
        return Matrix.zeros(self.rank, 0) if self.is_unique else NormalSystem(self.correlations.matrix).null_space

    def is_minimiser(self, taps: Matrix) -> bool:
        """Return whether these taps solve the normal equations."""
        return taps.shape == self.taps.shape and (self.correlations.matrix @ taps).equals(self.correlations.cross)
