"""The linear MMSE estimator for x = H·θ + w with many observations, by equations of the size of θ.

With P = var(θ) and W = var(w)⁻¹, the error covariance is C = (I + P·HᴴWH)⁻¹·P and the coefficients are C·HᴴW. No
inverse of P is needed, so the prior may be singular, and var(x) is never formed.
"""

from collections.abc import Sequence
from functools import cached_property

from lmscli.algebra.deferred import DeferredMatrix
from lmscli.algebra.elimination import solve
from lmscli.algebra.matrix import Matrix, exact_or_balls, with_short_sums
from lmscli.algebra.scalar import Scalar
from lmscli.solver.linear_lms import LinearEstimator, Moments
from lmscli.solver.normal import NormalSystem

_MANY_OBSERVATIONS = 100


class ModelVariance(DeferredMatrix):
    """var(x) = H·P·Hᴴ + diag(variances), for `gain` H, `prior` P and positive variances of the noise."""

    def __init__(self, gain: Matrix, prior: Matrix, variances: Sequence[Scalar]) -> None:
        super().__init__((gain.height, gain.height), lambda: gain @ prior @ gain.H + Matrix.diagonal(variances))
        self.gain, self.prior, self.variances = gain, prior, variances

    @property
    def is_complex(self) -> bool:
        """Whether the model has a complex entry."""
        return self.gain.is_complex or self.prior.is_complex

    @property
    def symbols(self) -> frozenset[str]:
        """No symbols: this form is for numbers."""
        return frozenset()

    def __rmatmul__(self, left: Matrix) -> Matrix:
        return left @ self.gain @ self.prior @ self.gain.H + _rows_scaled(left.T, self.variances).T


def _rows_scaled(matrix: Matrix, factors: Sequence[Scalar]) -> Matrix:
    is_uniform = all(factor is factors[0] for factor in factors)
    return matrix * factors[0] if is_uniform else matrix.rows_scaled(factors)


def tall_model(
    gain: Matrix, mean: Matrix, prior: Matrix, noise_mean: Matrix, variances: Sequence[Scalar]
) -> Moments | None:
    """Return the moments of a model with white or diagonal noise, or None if the information form does not suit it."""
    if gain.height <= max(_MANY_OBSERVATIONS, gain.width) or gain.symbols or prior.symbols:
        return None
    if any(variance.symbols or variance.is_zero() for variance in variances):
        return None
    gain, prior = exact_or_balls(gain, prior)
    cov = DeferredMatrix(gain.shape[::-1], lambda: prior @ gain.H)
    return Moments(mean, gain @ mean + noise_mean, prior, ModelVariance(gain, prior, variances), cov)


class _RegularSystem(NormalSystem):
    """A system that is known to be regular, so that its matrix need not be reduced or even formed."""

    def __init__(self, matrix: Matrix) -> None:
        self.matrix, self.size, self.rank, self.is_regular = matrix, matrix.height, matrix.height, True


class InformationEstimator(LinearEstimator):
    """The estimator for the moments of `tall_model`. Its `coefficients` are formed only if they are used."""

    def __init__(self, moments: Moments, model: ModelVariance) -> None:
        self.moments = self.used = moments
        self.has_intercept, self.system = True, _RegularSystem(model)
        variances = model.variances
        if all(variance is variances[0] for variance in variances):
            self._weighted = model.gain.H * (1 / variances[0])
        else:
            (weights,) = exact_or_balls(with_short_sums(Matrix.column([1 / variance for variance in variances])))
            self._weighted = model.gain.rows_scaled(weights.entries()).H
        self.information = self._weighted @ model.gain
        self._prior = model.prior
        self.coefficients = DeferredMatrix(self._weighted.shape, lambda: self.error_cov @ self._weighted)
        self.intercept = moments.mean_theta - self._applied(moments.mean_x)

    def _applied(self, values: Matrix) -> Matrix:
        return self.error_cov @ (self._weighted @ values)

    @cached_property
    def error_cov(self) -> Matrix:
        """The covariance of the error, which is that of θ given x in a normal model."""
        return solve(Matrix.identity(self._prior.height) + self._prior @ self.information, self._prior)

    @property
    def var_estimator(self) -> Matrix:
        """The covariance matrix of the estimator."""
        return self._prior - self.error_cov

    def is_nearly_singular(self) -> bool:
        """Return False, for the noise keeps the observations apart."""
        return False

    def estimate(self, observed: Matrix) -> Matrix:
        """Return K·x + c for observed values x."""
        return self._applied(observed) + self.intercept
