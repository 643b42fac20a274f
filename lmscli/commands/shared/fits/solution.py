"""A solved linear least-squares problem, from which `ls` and `wls` take every result."""

from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from itertools import pairwise
from typing import TYPE_CHECKING

from lmscli import limits
from lmscli.algebra.matrix import Matrix
from lmscli.algebra.scalar import ONE, Scalar
from lmscli.algebra.scope import current
from lmscli.commands.shared.fits.analysis import Analysis
from lmscli.commands.shared.fits.fitted import BulkPasses, FittedModel
from lmscli.commands.shared.fits.linear_rows import curve_of, fitted_rows, log_det_weights
from lmscli.commands.shared.fits.problem import FitProblem
from lmscli.errors import DoesNotExist, NoAnswer, NotAskedFor, NotFound
from lmscli.solver.inference import Inference
from lmscli.solver.least_squares import Fit, Sums
from lmscli.solver.noise import Weighting
from lmscli.solver.normal import along, best_solution
from lmscli.solver.projection import Projector

if TYPE_CHECKING:
    from lmscli.solver.spectrum import Spectrum


class FitSolution:
    """A least-squares `problem` and its minimiser, `fit`. The other results are computed when first asked for.

    `save` writes the files that the options ask for.
    """

    def __init__(self, problem: FitProblem, fit: Fit) -> None:
        self.problem, self.fit = problem, fit
        self.save: Callable[[], None] | None = None

    @staticmethod
    def of(problem: FitProblem) -> "FitSolution":
        """Solve the problem. Raises DoesNotExist if its constraints or noise-free rows contradict each other."""
        return FitSolution(problem, problem.minimise())

    def reweighted(self, weighting: Weighting | None) -> "FitSolution":
        """Solve the same problem again with other weights, or with none."""
        design = self.problem.design
        sums = Sums.of(design.matrix, design.response, weighting)
        return FitSolution.of(self.problem._replace(sums=sums, weighting=lambda: weighting))

    def estimate_from(self, matrix: Matrix, response: Matrix) -> Matrix:
        """Return the plain least-squares θ for another A and b, under this problem's weights."""
        return Fit(Sums.of(matrix, response, self.problem.weighting())).solution

    def estimate_from_normal_equations(self, normal_matrix: Matrix, normal_rhs: Matrix) -> Matrix:
        """Return the θ that follows from any normal equations, or the estimate if they alone do not fix it."""
        fit = self.fit
        if fit.exact_rows.left.height or fit.why_no_error_bars or not fit.is_unique:
            return fit.solution
        return best_solution(normal_matrix, normal_rhs)

    @property
    def is_truncated(self) -> bool:
        """Whether --rcond dropped a singular value that is not zero."""
        return self.problem.rcond is not None and not self.fit.is_plain

    @cached_property
    def analysis(self) -> Analysis:
        """The derived quantities, inverse predictions, diagnostics and information criteria."""
        problem, estimate = self.problem, self.fit.solution
        noise_gram = problem.noise.gram if problem.noise and problem.known_scale is None else None
        model = FittedModel(
            problem.design.model.parameters,
            Inference(self.fit, problem.level, problem.known_scale, noise_gram),
            lambda: fitted_rows(problem, estimate),
            curve_of(problem.design),
            problem.weights,
            problem.new_weight,
            lambda: log_det_weights(problem, estimate),
            self._variances if problem.noise or (problem.weight_kind and problem.known_scale is not None) else None,
            self._bulk_diagnostics if problem.is_streamed else None,
        )
        return Analysis(model, problem.request)

    def _bulk_diagnostics(self) -> BulkPasses:
        from lmscli.commands.shared.fits.bulk_diagnostics import BulkDiagnostics

        return BulkDiagnostics(self.problem, self.fit)

    def _variances(self) -> list[Scalar]:
        noise = self.problem.noise.covariance if self.problem.noise else self.problem.weighting()
        assert noise
        return noise.given_diagonal

    @property
    def inference(self) -> Inference:
        """The error bars, tests and intervals."""
        return self.analysis.inference

    @cached_property
    def is_consistent(self) -> bool:
        """Whether Aθ = b has an exact solution, whatever the ridge or the constraints allow."""
        return (Fit(self.problem.sums) if self.problem.is_altered else self.fit).rss.is_zero()

    def fitted_at(self, estimate: Matrix) -> Matrix:
        """Return the fitted value of each row for any θ."""
        return self.problem.design.matrix @ estimate + self.problem.design.offsets

    def weighted_square(self, residual: Matrix) -> Scalar:
        """Return eᴴWe for any residual e."""
        weighting = self.problem.weighting()
        return (residual.H @ (weighting.times(residual) if weighting else residual))[0, 0].real

    @cached_property
    def whitener(self) -> Matrix:
        """The lower triangular L with LLᴴ = W⁻¹. Raises NoAnswer for an unweighted fit, many rows or a singular W."""
        weighting = self.problem.weighting() if self.problem.sums.rows <= limits.LISTED_ROWS else None
        if weighting is None:
            raise NotAskedFor("It is given for weighted fits of few rows.")
        return weighting.whitener

    @cached_property
    def estimator_matrix(self) -> Matrix:
        """The K with θ̂ = K·b for every b: the pseudo-inverse of A, or with weights (AᴴWA)⁺AᴴW.

        Raises NoAnswer for many rows, and under constraints, with which the estimate need not be linear in b.
        """
        problem, fit = self.problem, self.fit
        if problem.constraints:
            raise DoesNotExist("Under constraints the estimate need not be a matrix times b.")
        if problem.sums.rows > limits.LISTED_ROWS:
            raise NotFound(f"The estimator matrix is given for up to {limits.LISTED_ROWS:,} rows.")
        matrix, weighting = problem.design.matrix, problem.weighting()
        right = (weighting.times(matrix) if weighting else matrix).H
        if problem.rcond is not None and self.is_truncated:
            return self.spectrum.projector(fit.rank) @ fit.spread @ right
        if not weighting or fit.is_plain:
            return fit.spread @ right
        # Start from a θ that meets the rows with no noise, and fit the others in the directions that those leave free.
        start = best_solution(fit.exact_rows.left, weighting.noise_free(Matrix.identity(matrix.height)))
        found = start + fit.spread @ (right - fit.matrix @ start)
        return found - along(fit.null_space, found)

    @cached_property
    def projector(self) -> Projector:
        """The projector onto the columns of A, orthogonal under W. Raises NoAnswer for many or noise-free rows."""
        if self.problem.sums.rows > limits.PROJECTOR_SIDE:
            raise NotFound(f"Projectors are given for up to {limits.PROJECTOR_SIDE:,} rows.")
        if self.problem.sums.noise_free.left.height:
            raise DoesNotExist("With noise-free rows there is no inner product to project in.")
        return Projector(self.problem.design.matrix, self.problem.weighting())

    @cached_property
    def spectrum(self) -> "Spectrum":
        """The eigenvalues of AᴴWA. Raises DoesNotExist if a row has no noise, and so an infinite weight."""
        from lmscli.solver.spectrum import Spectrum
        from lmscli.solver.truncation import NOT_WHITENED, TruncatedFit

        if isinstance(self.fit, TruncatedFit):
            return self.fit.spectrum
        if self.fit.sums.noise_free.left.height:
            raise DoesNotExist(NOT_WHITENED)
        return Spectrum(self.fit.sums.normal_matrix)

    @cached_property
    def gauss_markov(self) -> Inference:
        """The fit weighted by the inverse of the known noise covariance, which has the least covariance of all."""
        assert self.problem.noise
        return Inference(self.reweighted(self.problem.noise.covariance).fit, self.problem.level, ONE)

    @cached_property
    def without_inequalities(self) -> Fit:
        """The fit under the equality constraints alone."""
        equalities = [each for each in self.problem.constraints if each.is_equality]
        return self.problem._replace(constraints=equalities).minimise()

    @cached_property
    def orders(self) -> list[Fit | None]:
        """The fits with the first 1, 2, … terms. One is None, with a note, if it cannot meet the constraints."""
        return [*map(self._of_order, range(1, self.problem.sums.size)), self.fit]

    @cached_property
    def order_tests(self) -> list[tuple[Scalar | None, Scalar | None]]:
        """F and its p-value for each order against the one before. Both are None where the test is not valid."""
        tests: list[tuple[Scalar | None, Scalar | None]] = [(None, None)] * len(self.orders)
        if self.inference.is_sandwich or self.problem.sums.gram.symbols:
            return tests
        for place, (smaller, own) in enumerate(pairwise(self.orders), 1):
            if smaller and own:
                with suppress(NoAnswer):
                    tests[place] = Inference(own, self.problem.level).f_test_against(smaller)
        return tests

    def _of_order(self, count: int) -> Fit | None:
        current().progress("Fitting each order", count, self.problem.sums.size)
        try:
            return self.problem.first(count).minimise()
        except NoAnswer as error:
            current().note(f"An order has no fit with the later parameters at zero. {error.message}")
            return None
