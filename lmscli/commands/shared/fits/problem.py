"""The statement of a linear least-squares problem, and the choice of the solver for it."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NamedTuple

from lmscli.algebra.matrix import Matrix
from lmscli.algebra.scalar import ONE, Scalar
from lmscli.commands.shared.fits.analysis import Request
from lmscli.errors import DoesNotExist
from lmscli.inputs.designs import Design
from lmscli.solver.least_squares import Equations, Fit, Sums
from lmscli.solver.noise import Weighting

if TYPE_CHECKING:
    from lmscli.commands.shared.fits.weights import RowWeights
    from lmscli.inputs.constraints import LinearConstraint

_LISTED = 8
_EXERCISE_ROWS = 12


def as_equations(constraints: "Sequence[LinearConstraint]") -> Equations:
    """Stack the constraints as the rows of C and d, whether each says Cθ = d or Cθ ≥ d."""
    return Equations(Matrix.of([each.row for each in constraints]), Matrix.column([each.bound for each in constraints]))


class KnownNoise(NamedTuple):
    """The true covariance V of the noise in a fit whose weights W are not V⁻¹, and the matrix AᴴWVWA."""

    covariance: Weighting
    gram: Matrix

    @staticmethod
    def of(covariance: Weighting, weighted: Matrix) -> "KnownNoise":
        """Return the noise of this covariance, in a fit for which W·A is `weighted`."""
        return KnownNoise(covariance, weighted.H @ covariance.swapped().times(weighted))


class FitProblem(NamedTuple):
    """A least-squares problem as the options state it, with its rows already summed.

    `weighting` is a function, since the W of a streamed table is built only on demand. `known_scale` is σ² if the noise
    is known to have the covariance σ²W⁻¹. `new_weight` is the weight of a further observation, if that is known. `at`
    holds the rows, offsets and labels of the predictions. `weights` is the option that gave W or the
    noise. The flags and the `request` say which further results are wanted.
    """

    design: Design
    sums: Sums
    level: Scalar
    weight_kind: str = ""
    weighting: Callable[[], Weighting | None] = lambda: None
    known_scale: Scalar | None = None
    noise: KnownNoise | None = None
    new_weight: Scalar | None = ONE
    penalty: Matrix | None = None
    constraints: "Sequence[LinearConstraint]" = ()
    at: tuple[Matrix, Matrix, list[str]] | None = None
    orders: bool = False
    projectors: bool = False
    svd: bool = False
    qr: bool = False
    rcond: Scalar | None = None
    weights: "RowWeights | None" = None
    request: Request = Request()

    @property
    def is_altered(self) -> bool:
        """Whether a ridge, a constraint or a truncation may move the estimate from the plain least-squares one."""
        return bool(self.penalty or self.constraints or self.rcond is not None)

    @property
    def is_streamed(self) -> bool:
        """Whether the rows, with any weights, are read from a large table a few at a time."""
        return self.design.is_streamed and not (self.weight_kind and self.weights and self.weights.term is None)

    @property
    def is_exercise(self) -> bool:
        """Whether A and b are a few typed rows, as in a linear algebra course, and not points or a table."""
        return self.design.columns is None and self.sums.rows <= _EXERCISE_ROWS

    @property
    def shows_statistics(self) -> bool:
        """Whether the tables have error bars and tests. An exercise has them only for known noise, or on request."""
        is_known = self.known_scale is not None or self.noise is not None
        return not self.is_exercise or is_known or self.request.is_statistical

    @property
    def weight_symbol(self) -> str:
        """The letter W if the rows are weighted, for notation such as AᵀWA, and otherwise nothing."""
        return "W" if self.weight_kind else ""

    def minimise(self) -> Fit:
        """Find the minimiser. Raises DoesNotExist, naming the constraints in conflict, if no θ meets them all."""
        if self.rcond is not None:
            from lmscli.solver.truncation import TruncatedFit

            return TruncatedFit(self.sums, self.rcond)
        equal = [each for each in self.constraints if each.is_equality]
        unequal = [each for each in self.constraints if not each.is_equality]
        equalities = as_equations(equal) if equal else None
        if not unequal:
            return Fit(self.sums, equalities, self.penalty)
        from lmscli.solver.inequalities import BoundedFit, Infeasible

        try:
            return BoundedFit(self.sums, as_equations(unequal), equalities, self.penalty)
        except Infeasible as error:
            texts = [unequal[place].text for place in error.conflict]
            listed = "; ".join(texts[:_LISTED]) + ("; …" if len(texts) > _LISTED else "")
            held = ["the equalities"] if equal else []
            if self.sums.noise_free.left.height:
                held.append("the noise-free rows")
            given = f", given {' and '.join(held)}" if held else ""
            raise DoesNotExist(error.message, f"The conflict lies in {listed}{given}.") from None

    def first(self, count: int) -> "FitProblem":
        """Return the problem with every parameter after the first `count` held at zero. `design` is not cut."""
        kept = range(count)
        return self._replace(
            sums=self.sums.first(count),
            penalty=self.penalty and self.penalty.take(kept, kept),
            constraints=[each._replace(row=each.row[:count]) for each in self.constraints],
        )
