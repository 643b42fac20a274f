"""Error bars, tests and intervals for a fit."""

import copy
from collections.abc import Callable
from functools import cached_property
from typing import Self

from lmscli.algebra.elimination import is_surely_invertible
from lmscli.algebra.matrix import Matrix
from lmscli.algebra.scalar import ONE, Scalar
from lmscli.errors import DoesNotExist, NotAskedFor, NotDetermined
from lmscli.solver import distributions
from lmscli.solver.least_squares import Fit
from lmscli.solver.normal import NormalSystem

Entries = list[Scalar | None]
Intervals = list[list[Scalar] | None]

_COLLINEAR = 10_000  # variance inflation: a column's error bar is then 100 times what it would be alone


class Inference:
    """The noise has covariance σ²·W⁻¹, with σ² the `known_scale`, or else estimated as rss/dof.

    `noise_gram` is AᴴWVWA when the noise has a known covariance V other than W⁻¹. An entry is None where the data do
    not determine it, and a whole result raises NoAnswer where it is not defined.
    """

    is_linear = True
    _robust_gram: Callable[[], Matrix] | None = None

    def __init__(self, fit: Fit, level: Scalar, known_scale: Scalar | None = None, noise_gram: Matrix | None = None):
        self.fit, self.level, self.known_scale, self.noise_gram = fit, level, known_scale, noise_gram
        self.is_known = known_scale is not None or noise_gram is not None

    def robust(self, gram: Callable[[], Matrix]) -> Self:
        """Return the inference whose covariance is a sandwich with this middle, estimated from the residuals."""
        other = copy.copy(self)
        for found in ("full_covariance", "std_errors", "t_values", "quantile"):
            vars(other).pop(found, None)
        other._robust_gram, other.is_known, other.noise_gram = gram, False, None
        return other

    @property
    def is_robust(self) -> bool:
        """Whether the covariance allows each row its own unknown noise."""
        return self._robust_gram is not None

    @property
    def is_sandwich(self) -> bool:
        """Whether the covariance of the noise is taken to be other than a multiple of W⁻¹."""
        return self.is_robust or self.noise_gram is not None

    @property
    def residual_variance(self) -> Scalar:
        """The estimate s² = rss/dof. Raises NotDetermined if no degrees of freedom are left."""
        if self.fit.dof <= 0:
            raise NotDetermined("No degrees of freedom are left to estimate the noise.")
        return self.fit.rss / self.fit.dof

    @property
    def scale(self) -> Scalar:
        """The variance σ² of an observation of weight 1: the known one, or else s²."""
        return self.residual_variance if self.known_scale is None else self.known_scale

    @cached_property
    def full_covariance(self) -> Matrix:
        """The covariance of the estimate, of which only the estimable part has a meaning."""
        self._need_validity()
        if middle := self._robust_gram() if self._robust_gram else self.noise_gram:
            return self.fit.spread @ middle @ self.fit.spread
        scale = self.scale
        return self.fit.spread * scale

    def _need_validity(self) -> None:
        if self.fit.why_no_error_bars:
            raise DoesNotExist(self.fit.why_no_error_bars)

    @cached_property
    def determined(self) -> list[bool]:
        """Whether each parameter has the same value in every minimiser."""
        return [all(entry.is_zero() for entry in row) for row in self.fit.null_space.rows()]

    def covariance(self) -> list[Entries]:
        """Return the covariance of the estimate, with None for the parameters that are not determined."""
        self._need_a_parameter()
        rows = zip(self.full_covariance.rows(), self.determined, strict=True)
        return [
            [x if known and also else None for x, also in zip(row, self.determined, strict=True)] for row, known in rows
        ]

    @cached_property
    def std_errors(self) -> Entries:
        """The standard error of each parameter, or None for one that is not determined."""
        self._need_a_parameter()
        pairs = zip(self.full_covariance.diagonal_entries(), self.determined, strict=True)
        return [variance.real.sqrt() if known else None for variance, known in pairs]

    def _need_a_parameter(self) -> None:
        self._need_validity()
        if not any(self.determined):
            raise NotDetermined("The data do not determine any one parameter, so none has an error bar.")

    @cached_property
    def t_values(self) -> Entries:
        """Each estimate divided by its standard error. Raises DoesNotExist if all of those are zero."""
        self._need_real()
        pairs = zip(self.fit.solution.entries(), self.std_errors, strict=True)
        values = [value / error if error is not None and not error.is_zero() else None for value, error in pairs]
        if all(value is None for value in values):
            raise DoesNotExist("The standard errors are zero.")
        return values

    def _need_real(self) -> None:
        if self.fit.sums.gram.is_complex:
            raise DoesNotExist("Tests and intervals are given for real data only.")

    @property
    def _dof(self) -> int | None:
        return None if self.is_known else self.fit.dof

    def p_values(self) -> Entries:
        """Return the two-sided p-value of each parameter against zero, by t, or by z if the noise is known."""
        return [None if value is None else distributions.t_tail(value, self._dof) for value in self.t_values]

    @cached_property
    def quantile(self) -> Scalar:
        """The number of standard errors that an interval reaches to each side."""
        return distributions.t_quantile(self.level, self._dof)

    def around(self, centres: list[Scalar], errors: Entries) -> Intervals:
        """Return the interval at the level about each centre, given its standard error. It needs real data."""
        self._need_real()
        pairs = zip(centres, errors, strict=True)
        return [None if error is None else [x - self.quantile * error, x + self.quantile * error] for x, error in pairs]

    def intervals(self) -> Intervals:
        """Return the confidence interval of each parameter."""
        return self.around(self.fit.solution.entries(), self.std_errors)

    def prediction_variances(self, rows: Matrix) -> list[Scalar]:
        """Return the variance of x·θ̂ for each row x."""
        spread = rows @ self.full_covariance
        return [(spread.take([k]) @ rows.take([k]).H)[0, 0].real for k in range(rows.height)]

    def prediction_intervals(self, rows: Matrix, centres: list[Scalar], weight: Scalar | None) -> Intervals:
        """Return the interval for a new observation of this `weight` at each row, about its centre."""
        variances = self.prediction_variances(rows)
        if weight is None or weight.is_zero():
            raise NotDetermined("The rows differ in their noise, so that of a new observation is unknown.")
        return self.around(centres, [(variance + self.scale / weight).sqrt() for variance in variances])

    @cached_property
    def is_centred(self) -> bool:
        """Whether the constant is in the column space, so that the mean is a special case of the model."""
        sums = self.fit.sums
        # A column of ones, or of any one value, settles it without a solve.
        for index, column in enumerate(sums.against_ones.entries()):
            square = sums.normal_matrix[index, index]
            if square.is_zero():
                continue
            if index in sums.constants or column.squared_size().equals(square * sums.total_weight):
                return True
        if is_surely_invertible(sums.gram.take(range(sums.size + 1), range(sums.size + 1))):
            return False
        plain = self.fit.system if self.fit.system.matrix is sums.normal_matrix else NormalSystem(sums.normal_matrix)
        return (sums.against_ones.H @ plain.solve(sums.against_ones))[0, 0].equals(sums.total_weight)

    def _need_noise_in_every_row(self) -> None:
        if self.fit.sums.noise_free.left.height:
            raise DoesNotExist("With noise-free rows there is no weighted total to compare with.")

    @cached_property
    def total_squares(self) -> Scalar:
        """The weighted sum of squares of b, about its mean if the model holds a constant."""
        self._need_noise_in_every_row()
        sums = self.fit.sums
        is_centred = self.is_centred and not sums.total_weight.is_zero()
        total = (
            sums.total_square - sums.total.squared_size() / sums.total_weight if is_centred else sums.total_square
        ).real
        if total.is_zero():
            raise DoesNotExist("The response does not vary.")
        return total

    def r_squared(self) -> Scalar:
        """Return R², the share of `total_squares` that the fit explains."""
        return ONE - self.fit.rss / self.total_squares

    @property
    def r_squared_note(self) -> str:
        """What a reader must know of this R², or an empty string."""
        return "" if self.is_centred else "R² is uncentred (1 − rss/Σy²), since the model has no constant term."

    @property
    def _mean_dof(self) -> int:
        return 1 if self.is_centred else 0

    @property
    def model_dof(self) -> int:
        """The number of independent terms, other than the constant."""
        return self.fit.rank - self._mean_dof

    def adjusted_r_squared(self) -> Scalar:
        """Return R² with each sum of squares divided by its degrees of freedom."""
        self._need_validity()
        return ONE - self.residual_variance * (self.fit.sums.observations - self._mean_dof) / self.total_squares

    def f_statistic(self) -> Scalar:
        """Return F for the model against its constant alone. Raises DoesNotExist where that test is not valid."""
        self._need_validity()
        if self.fit.equalities or self.is_sandwich:
            raise DoesNotExist("The F test needs an unconstrained fit whose weights match its noise.")
        if self.model_dof < 1:
            raise DoesNotExist("The model has no term to test beside the constant.")
        if self.residual_variance.is_zero():
            raise DoesNotExist("The fit is perfect.")
        return (self.total_squares - self.fit.rss) / self.model_dof / self.residual_variance

    def f_p_value(self) -> Scalar:
        """Return the p-value of `f_statistic`."""
        self._need_real()
        return distributions.f_tail(self.f_statistic(), self.model_dof, self.fit.dof)

    def f_test_against(self, smaller: Fit) -> tuple[Scalar, Scalar]:
        """Return F and its p-value for this fit against one with fewer terms. Raises NoAnswer where it is not valid."""
        self._need_validity()
        self._need_real()
        added = smaller.dof - self.fit.dof
        if smaller.why_no_error_bars or self.is_sandwich or added < 1:
            raise DoesNotExist("The F test needs a further independent term, and weights that match the noise.")
        if self.residual_variance.is_zero():
            raise DoesNotExist("The fit is perfect.")
        value = (smaller.rss - self.fit.rss) / added / self.residual_variance
        return value, distributions.f_tail(value, added, self.fit.dof)

    def chi2(self) -> Scalar:
        """Return χ² = rss/σ². Raises NotAskedFor unless the noise is known, and NotDetermined if it is zero."""
        if self.known_scale is None or self.known_scale.is_zero():
            raise (NotAskedFor if self.known_scale is None else NotDetermined)(
                "It needs a fit that is weighted by known noise.", "Give wls or nls --sigma or --noise-cov."
            )
        return self.fit.rss / self.known_scale

    def chi2_p_value(self) -> Scalar:
        """Return the chance of a larger χ² if the model and the noise are as stated."""
        self._need_validity()
        self._need_real()
        if self.fit.dof <= 0:
            raise NotDetermined("No degrees of freedom are left to test the fit.")
        return distributions.chi2_tail(self.chi2(), self.fit.dof)

    def collinear_columns(self, intercept: int | None) -> list[int]:
        """Return the columns that the others nearly reproduce, once the intercept has been taken out."""
        fit, sums = self.fit, self.fit.sums
        if not fit.is_unique or fit.why_no_error_bars or fit.exact_rows.left.height or sums.normal_matrix.symbols:
            return []
        found = []
        for index, spread in enumerate(fit.spread.diagonal_entries()):
            square = sums.normal_matrix[index, index]
            if intercept is not None:
                square -= sums.against_ones[index, 0].squared_size() / sums.total_weight
            if index != intercept and float(square * spread) > _COLLINEAR:
                found.append(index)
        return found
