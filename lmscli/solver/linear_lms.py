"""The best estimator of the form Θ̂ = K·X + c, from first and second moments."""

from functools import cached_property
from typing import NamedTuple

from lmscli.algebra.definite import semidefinite
from lmscli.algebra.matrix import Matrix, exact_or_balls
from lmscli.algebra.scalar import Scalar
from lmscli.algebra.scope import current
from lmscli.errors import DoesNotExist, InputError, NotDetermined
from lmscli.solver.normal import NormalSystem

_EXAMINED = 100


class Moments(NamedTuple):
    """The first and second moments of the targets Θ and the observations X.

    Means are columns. `cov` is E[(Θ − EΘ)(X − EX)ᴴ], with a row for each target.
    """

    mean_theta: Matrix
    mean_x: Matrix
    var_theta: Matrix | None
    var_x: Matrix
    cov: Matrix
    no_variance: str = "Give --var-theta."  # why var_theta is None, or how to supply it

    def target_variance(self) -> Matrix:
        """Return var(Θ). Raises NotDetermined if it was not given."""
        if self.var_theta is None:
            raise NotDetermined("It needs the variance of the target.", self.no_variance)
        return self.var_theta

    @staticmethod
    def split(mean: Matrix, joint: Matrix, targets: list[int], observed: list[int]) -> "Moments":
        """Return the moments of chosen entries of one random vector, from its mean and covariance."""
        blocks = joint.take(targets, targets), joint.take(observed, observed), joint.take(targets, observed)
        return Moments(mean.take(targets), mean.take(observed), *blocks)

    def raw(self) -> "Moments":
        """Return the second moments about zero in place of the central ones, with zero means."""
        theta, x = self.mean_theta, self.mean_x
        power = None if self.var_theta is None else self.var_theta + theta @ theta.H
        return Moments(theta * 0, x * 0, power, self.var_x + x @ x.H, self.cov + theta @ x.H, self.no_variance)

    def error_moment(self, coefficients: Matrix, intercept: Matrix) -> Matrix:
        """Return E[e·eᴴ] for the error e = Θ − (K·X + c) of any estimator."""
        cross = coefficients @ self.cov.H
        bias = self.mean_theta - coefficients @ self.mean_x - intercept
        explained = cross + cross.H - coefficients @ self.var_x @ coefficients.H
        return self.target_variance() - explained + bias @ bias.H


def possible(moments: Moments, what: str) -> Moments:
    """Return the moments if some random variables have them, mended if they miss only by rounding.

    Each variance must already be valid alone. An InputError calls the joint matrix `what`.
    """
    if moments.var_theta is None:
        system = NormalSystem(moments.var_x)
        return moments if system.spans(moments.cov.H) else _with_mended_cov(moments, system, what)
    joint = moments.var_x.beside(moments.cov.H).above(moments.cov.beside(moments.var_theta))
    hint = "No random variables have these moments: the covariance is too large for the variances."
    mended = semidefinite(joint, what, hint)
    if mended is joint:
        return moments
    count = moments.var_x.height
    mean = moments.mean_x.above(moments.mean_theta)
    return Moments.split(mean, mended, list(range(count, joint.height)), list(range(count)))


def _with_mended_cov(moments: Moments, system: NormalSystem, what: str) -> Moments:
    from lmscli.algebra import repair

    current().was_repaired = repair.may_be_rounded(moments.cov)
    if not _lies_in_range(system, moments.cov.H):
        hint = "A combination of the observations has no variance, so its covariance with the target must be 0."
        raise InputError(f"{what} cannot be positive semidefinite.", hint)
    repair.report(f"{what} missed being positive semidefinite")
    return moments._replace(cov=system.projected(moments.cov.H).H)


def _lies_in_range(system: NormalSystem, *parts: Matrix) -> bool:
    """Return whether the sum of the parts lies in the system's range, but for rounding if the matrix was repaired."""
    if system.is_regular:
        return True
    from lmscli.algebra.repair import without_rounding

    across = system.null_space.H
    return without_rounding(across.beside(*[across] * (len(parts) - 1)), parts[0].above(*parts[1:])).is_zero()


def from_correlations(matrix: Matrix, cross: Matrix, power: Scalar | None) -> Moments:
    """Return the moments of the problem R·w = g, with Rₘₖ = E[xₘ* xₖ] and gₘ = E[θ xₘ*]. Its coefficients are wᵀ."""
    variance = None if power is None else Matrix.column([power])
    return Moments(Matrix.zeros(1, 1), Matrix.zeros(matrix.height, 1), variance, matrix.T, cross.T, "Give --power.")


def linear_model(gain: Matrix, mean: Matrix, prior: Matrix, noise_mean: Matrix, noise: Matrix) -> Moments:
    """Return the moments of x = H·θ + w, with w uncorrelated with θ. `gain` is H."""
    gain, prior, noise = exact_or_balls(gain, prior, noise)
    cov = prior @ gain.H
    return Moments(mean, gain @ mean + noise_mean, prior, gain @ cov + noise, cov)


class LinearEstimator:
    """The K and c that minimise E‖Θ − K·X − c‖², with c = 0 unless `has_intercept`. Of many K, it has least norm."""

    def __init__(self, moments: Moments, has_intercept: bool = True) -> None:
        self.moments = moments
        self.has_intercept = has_intercept
        self.used = moments if has_intercept else moments.raw()
        variance, cov = exact_or_balls(self.used.var_x, self.used.cov)
        self.system = NormalSystem(variance)
        self.coefficients = self.system.solve(cov.H).H
        self.intercept = self.used.mean_theta - self.coefficients @ self.used.mean_x

    @cached_property
    def error_cov(self) -> Matrix:
        """E[e·eᴴ], which is the covariance of the error when there is an intercept."""
        return self.used.target_variance() - self.coefficients @ self.used.cov.H

    @property
    def mse(self) -> Scalar:
        """The mean squared error, summed over the targets. Raises NotDetermined without var(Θ)."""
        return self.error_cov.trace().real

    @property
    def var_estimator(self) -> Matrix:
        """The covariance matrix of the estimator."""
        return self.coefficients @ self.moments.var_x @ self.coefficients.H

    def is_nearly_singular(self) -> bool:
        """Whether floating-point digits leave var(X) invertible by no more than their own rounding."""
        from lmscli.algebra.repair import has_float_digits

        variance = self.used.var_x
        if not self.system.is_regular or not 1 < variance.height <= _EXAMINED or not has_float_digits(variance):
            return False
        pairs = zip(variance.diagonal_entries(), self.system.pseudo_inverse.diagonal_entries(), strict=True)
        return any(float(own * inverse) > 1e12 for own, inverse in pairs)

    def rho(self) -> Scalar:
        """Return the correlation coefficient of one target and one observation. Otherwise raises DoesNotExist."""
        moments = self.moments
        if moments.cov.shape != (1, 1):
            raise DoesNotExist("It is defined for one target and one observation.")
        product = moments.target_variance()[0, 0] * moments.var_x[0, 0]
        if product.is_zero():
            raise DoesNotExist("A variance is zero.")
        return moments.cov[0, 0] / product.sqrt()

    def estimate(self, observed: Matrix) -> Matrix:
        """Return K·x + c for observed values x. Raises DoesNotExist if these values cannot occur."""
        system = self.system if self.has_intercept else NormalSystem(self.moments.var_x)
        if not _lies_in_range(system, observed, -self.moments.mean_x):
            raise DoesNotExist(
                "This observation cannot occur: var(X) is singular, so a combination of the observations is constant, "
                "and these values break that.",
                "Check --at, or allow for some noise.",
            )
        return self.coefficients @ observed + self.intercept
