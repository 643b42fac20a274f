"""The linear problem J·δ ≈ r at the minimum, from which a nonlinear fit takes its error bars."""

from functools import cached_property

from lmscli.algebra.matrix import Matrix
from lmscli.algebra.scalar import NONZERO, Scalar, scalar
from lmscli.commands.nls.solver.expansion import solve_definite
from lmscli.commands.nls.solver.newton import Minimum
from lmscli.commands.nls.solver.observations import Observations, as_ball_matrix
from lmscli.errors import NoAnswer
from lmscli.solver.inference import Inference
from lmscli.solver.least_squares import Fit, Sums


class LinearisedFit(Fit):
    """`sums` are those of [J 1 r], while `solution` is the minimum itself and not the step δ = 0.

    The minimum has already met the rows with no noise, so `sums` only counts them.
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
        self.rank, self.dof, self.rss = size, data.count - free.shape[1], scalar(expansion.rss)
        noise_free = Matrix.zeros(data.noise_free.size if data.noise_free else 0, size + 2)
        super().__init__(Sums(as_ball_matrix(expansion.gram[:-1, :-1]), data.rows, data.count, noise_free))

    def _solve(self) -> None:
        self.solution = Matrix.column([scalar(value) for value in self.minimum.point])
        self.null_space = Matrix.zeros(self.solution.height, 0)


class NonlinearInference(Inference):
    """The sum of squares does not split into explained and residual parts, so there is no F and R² only describes."""

    fit: LinearisedFit
    is_linear = False

    @property
    def r_squared_note(self) -> str:
        return "R² is 1 − rss/Σ(y − ȳ)²: in a nonlinear fit, not a share of the variance explained."

    @cached_property
    def total_squares(self) -> Scalar:
        self._need_noise_in_every_row()
        gram = self.fit.minimum.expansion.gram
        weight, total, square = map(scalar, (gram[-3, -3], gram[-3, -1], gram[-1, -1]))
        centred = square if weight.is_zero() else square - total * total / weight
        if not centred.assume(NONZERO):
            raise NoAnswer("The response does not vary.")
        return centred

    def adjusted_r_squared(self) -> Scalar:
        raise NoAnswer("It is defined for linear fits only.", "Compare fits by their residual_sd.")

    def f_statistic(self) -> Scalar:
        raise NoAnswer("The F test against a constant is valid for linear fits only.")
