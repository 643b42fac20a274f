"""The linear problem J·δ ≈ r at the minimum, from which a nonlinear fit takes its error bars."""

from functools import cached_property

from lmscli.algebra.elimination import rank, row_reduce
from lmscli.algebra.matrix import Matrix
from lmscli.algebra.scalar import NONZERO, Scalar, scalar
from lmscli.commands.shared.curves.expansion import is_definite, solve_definite
from lmscli.commands.shared.curves.newton import Minimum
from lmscli.commands.shared.curves.observations import Observations
from lmscli.commands.shared.curves.rows import as_ball_matrix
from lmscli.errors import DoesNotExist
from lmscli.solver.inference import Inference
from lmscli.solver.least_squares import Fit, Sums


class LinearisedFit(Fit):
    """The linear fit whose `sums` are those of [J 1 r], and whose `solution` is the minimum itself, not the step 0.

    The minimum has already met the rows with no noise, so `sums` only counts them. The place of a jump is not
    determined, so it lies in the null space. `estimate` lists the solution with its exact entries kept exact.
    """

    def __init__(self, minimum: Minimum, data: Observations) -> None:
        self.minimum = minimum
        size, expansion = len(minimum.point), minimum.expansion
        free = minimum.free
        self.spread = Matrix.zeros(size, size)
        if free.size:
            inverse = solve_definite(minimum.along_free(expansion.normal_matrix), free.T)
            assert inverse is not None, "a fit is only returned where the Jacobian has full rank"
            self.spread = as_ball_matrix(free) @ as_ball_matrix(inverse)
        self.dof, self.rss = data.count - free.shape[1], scalar(expansion.rss)
        noise_free = Matrix.zeros(data.noise_free.size if data.noise_free else 0, size + 2)
        super().__init__(Sums(as_ball_matrix(expansion.gram[:-1, :-1]), data.rows, data.count, noise_free))

    @cached_property
    def rank(self) -> int:
        """The rank of the Jacobian. Only an active constraint or a jump can leave it short of full."""
        minimum, size = self.minimum, self.sums.size
        if not minimum.active or is_definite(minimum.expansion.normal_matrix) or self.sums.noise_free.left.height:
            return size - len(minimum.jump_intervals)
        return rank(self.sums.normal_matrix)

    @property
    def why_no_error_bars(self) -> str:
        """The reason why the usual error bars are not valid, or an empty string if they are."""
        is_bounded = any(not self.minimum.curve.constraints[number].is_equality for number in self.minimum.active)
        return "An inequality is active, so the usual error bars and tests are not valid." if is_bounded else ""

    def _solve(self) -> None:
        minimum = self.minimum
        values = [scalar(value) for value in minimum.point]
        for place, (low, high) in minimum.jump_intervals.items():
            # With several jumps in one comparison, an interval may have moved since its middle was taken.
            middle = (low + high) / 2
            values[place] = middle if middle.ball().real.overlaps(minimum.point[place]) else values[place]
        if active := [minimum.curve.constraints[number] for number in minimum.active]:
            # A parameter that the active constraints fix by themselves is exact.
            echelon = row_reduce(Matrix.of([[*each.row, each.bound] for each in active]))
            for place, (*row, bound) in zip(echelon.pivots, echelon.rows.rows(), strict=True):
                if all(factor.is_zero() for factor in row[place + 1 :]):
                    values[place] = bound
        self.estimate, self.solution = values, Matrix.column(values)
        self.null_space = Matrix.identity(len(values)).take(columns=list(minimum.jump_intervals))


class NonlinearInference(Inference):
    """The error bars and tests of a nonlinear fit, from the model linearised at the minimum.

    The sum of squares does not split into explained and residual parts, so there is no F test, and R² only describes.
    """

    fit: LinearisedFit
    is_linear = False

    @property
    def r_squared_note(self) -> str:
        """What a reader must know of this R²."""
        return "R² is 1 − rss/Σ(y − ȳ)²: in a nonlinear fit, not a share of the variance explained."

    @cached_property
    def total_squares(self) -> Scalar:
        """The weighted sum of squares of y about its mean. Raises DoesNotExist if it is zero."""
        self._need_noise_in_every_row()
        gram = self.fit.minimum.expansion.gram
        weight, total, square = map(scalar, (gram[-3, -3], gram[-3, -1], gram[-1, -1]))
        centred = square if weight.is_zero() else square - total * total / weight
        if not centred.assume(NONZERO):
            raise DoesNotExist("The response does not vary.")
        return centred

    def adjusted_r_squared(self) -> Scalar:
        """Raise DoesNotExist, for it has no meaning here."""
        raise DoesNotExist("It is defined for linear fits only.", "Compare fits by their residual_sd.")

    def f_statistic(self) -> Scalar:
        """Raise DoesNotExist, for the test is not valid here."""
        raise DoesNotExist("The F test against a constant is valid for linear fits only.")
