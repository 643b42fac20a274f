"""Error bars, tests and intervals for a fit."""

from functools import cached_property

from lmscli.algebra.matrix import Matrix
from lmscli.algebra.scalar import ONE, Scalar
from lmscli.errors import NoAnswer
from lmscli.solver import distributions
from lmscli.solver.least_squares import Fit
from lmscli.solver.normal import NormalSystem

Entries = list[Scalar | None]
Intervals = list[list[Scalar] | None]

_COLLINEAR = 10_000  # variance inflation: a column's error bar is then 100 times what it would be alone


class Inference:
    """The noise has covariance σ²·W⁻¹, with σ² the `known_scale`, or else estimated as rss/dof.

    `noise_gram` is AᴴVA when an unweighted fit has noise of known covariance V. An entry is None where the data do not
    determine it, and a whole result raises NoAnswer where it is not defined.
    """

    is_linear = True

    def __init__(self, fit: Fit, level: Scalar, known_scale: Scalar | None = None, noise_gram: Matrix | None = None):
        self.fit, self.level, self.known_scale, self.noise_gram = fit, level, known_scale, noise_gram
        self.is_known = known_scale is not None or noise_gram is not None

    @property
    def residual_variance(self) -> Scalar:
        if self.fit.dof <= 0:
            raise NoAnswer("No degrees of freedom are left to estimate the noise.")
        return self.fit.rss / self.fit.dof

    @property
    def scale(self) -> Scalar:
        return self.residual_variance if self.known_scale is None else self.known_scale

    @cached_property
    def _covariance(self) -> Matrix:
        self._need_validity()
        if self.noise_gram:
            return self.fit.spread @ self.noise_gram @ self.fit.spread
        scale = self.scale
        return self.fit.spread * scale

    def _need_validity(self) -> None:
        if self.fit.why_no_error_bars:
            raise NoAnswer(self.fit.why_no_error_bars)

    @cached_property
    def determined(self) -> list[bool]:
        return [all(entry.is_zero() for entry in row) for row in self.fit.null_space.rows()]

    def covariance(self) -> list[Entries]:
        self._need_a_parameter()
        rows = zip(self._covariance.rows(), self.determined, strict=True)
        return [
            [x if known and also else None for x, also in zip(row, self.determined, strict=True)] for row, known in rows
        ]

    @cached_property
    def std_errors(self) -> Entries:
        self._need_a_parameter()
        pairs = zip(self._covariance.diagonal_entries(), self.determined, strict=True)
        return [variance.real.sqrt() if known else None for variance, known in pairs]

    def _need_a_parameter(self) -> None:
        self._need_validity()
        if not any(self.determined):
            raise NoAnswer("The data do not determine any one parameter, so none has an error bar.")

    @cached_property
    def t_values(self) -> Entries:
        self._need_real()
        pairs = zip(self.fit.solution.entries(), self.std_errors, strict=True)
        values = [value / error if error is not None and not error.is_zero() else None for value, error in pairs]
        if all(value is None for value in values):
            raise NoAnswer("The standard errors are zero.")
        return values

    def _need_real(self) -> None:
        if self.fit.sums.gram.is_complex:
            raise NoAnswer("Tests and intervals are given for real data only.")

    @property
    def _dof(self) -> int | None:
        return None if self.is_known else self.fit.dof

    def p_values(self) -> Entries:
        return [None if value is None else distributions.t_tail(value, self._dof) for value in self.t_values]

    @cached_property
    def _quantile(self) -> Scalar:
        return distributions.t_quantile(self.level, self._dof)

    def _around(self, centres: list[Scalar], errors: Entries) -> Intervals:
        self._need_real()
        pairs = zip(centres, errors, strict=True)
        return [
            None if error is None else [x - self._quantile * error, x + self._quantile * error] for x, error in pairs
        ]

    def intervals(self) -> Intervals:
        return self._around(self.fit.solution.entries(), self.std_errors)

    def prediction_variances(self, rows: Matrix) -> list[Scalar]:
        """Of the fitted mean at each row."""
        spread = rows @ self._covariance
        return [(spread.take([k]) @ rows.take([k]).H)[0, 0].real for k in range(rows.height)]

    def prediction_intervals(self, rows: Matrix, centres: list[Scalar], weight: Scalar | None) -> Intervals:
        """For a new observation at each row, of this `weight`."""
        variances = self.prediction_variances(rows)
        if weight is None or weight.is_zero():
            raise NoAnswer("The rows differ in their noise, so that of a new observation is unknown.")
        return self._around(centres, [(variance + self.scale / weight).sqrt() for variance in variances])

    @cached_property
    def is_centred(self) -> bool:
        """Whether the constant is in the column space, so that the mean is a special case of the model."""
        sums = self.fit.sums
        # A column of ones, or of any one value, settles it without a solve.
        for index, column in enumerate(sums.against_ones.entries()):
            square = sums.normal_matrix[index, index]
            if not square.is_zero() and column.squared_size().equals(square * sums.total_weight):
                return True
        plain = self.fit.system if self.fit.system.matrix is sums.normal_matrix else NormalSystem(sums.normal_matrix)
        return (sums.against_ones.H @ plain.solve(sums.against_ones))[0, 0].equals(sums.total_weight)

    def _need_noise_in_every_row(self) -> None:
        if self.fit.sums.noise_free.left.height:
            raise NoAnswer("With noise-free rows there is no weighted total to compare with.")

    @cached_property
    def total_squares(self) -> Scalar:
        self._need_noise_in_every_row()
        sums = self.fit.sums
        is_centred = self.is_centred and not sums.total_weight.is_zero()
        total = (
            sums.total_square - sums.total.squared_size() / sums.total_weight if is_centred else sums.total_square
        ).real
        if total.is_zero():
            raise NoAnswer("The response does not vary.")
        return total

    def r_squared(self) -> Scalar:
        return ONE - self.fit.rss / self.total_squares

    @property
    def r_squared_note(self) -> str:
        return "" if self.is_centred else "R² is uncentred (1 − rss/Σy²), since the model has no constant term."

    @property
    def model_dof(self) -> int:
        return self.fit.rank - self.is_centred

    def adjusted_r_squared(self) -> Scalar:
        self._need_validity()
        return ONE - self.residual_variance * (self.fit.sums.observations - self.is_centred) / self.total_squares

    def f_statistic(self) -> Scalar:
        self._need_validity()
        if self.fit.equalities or self.noise_gram:
            raise NoAnswer("The F test needs an unconstrained fit whose weights match its noise.")
        if self.model_dof < 1:
            raise NoAnswer("The model has no term to test beside the constant.")
        if self.residual_variance.is_zero():
            raise NoAnswer("The fit is perfect.")
        return (self.total_squares - self.fit.rss) / self.model_dof / self.residual_variance

    def f_p_value(self) -> Scalar:
        self._need_real()
        return distributions.f_tail(self.f_statistic(), self.model_dof, self.fit.dof)

    def chi2(self) -> Scalar:
        if self.known_scale is None or self.known_scale.is_zero():
            raise NoAnswer("It needs a fit that is weighted by known noise.", "Give wls or nls --sigma or --noise-cov.")
        return self.fit.rss / self.known_scale

    def chi2_p_value(self) -> Scalar:
        self._need_validity()
        self._need_real()
        if self.fit.dof <= 0:
            raise NoAnswer("No degrees of freedom are left to test the fit.")
        return distributions.chi2_tail(self.chi2(), self.fit.dof)

    def collinear_columns(self, intercept: int | None) -> list[int]:
        """The columns that the others nearly reproduce, once the intercept has been taken out."""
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
