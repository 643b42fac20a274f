"""A least-squares problem with all that its report needs."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NamedTuple

from lmscli.algebra.matrix import Matrix
from lmscli.algebra.scalar import ONE, Scalar
from lmscli.errors import InputError
from lmscli.inputs.designs import Design
from lmscli.solver.inference import Inference
from lmscli.solver.least_squares import Equations, Fit, Sums
from lmscli.solver.noise import Weighting

if TYPE_CHECKING:
    from lmscli.inputs.constraints import Constraint


class KnownNoise(NamedTuple):
    """The covariance V of the noise in an unweighted fit, and AᴴVA."""

    covariance: Weighting
    gram: Matrix


class FitProblem(NamedTuple):
    """`weighting` is a function, as a streamed table's is built only on demand. `new_weight` is that of a further
    observation, if it is known. `at` holds the rows, offsets and labels of predictions."""

    design: Design
    sums: Sums
    level: Scalar
    weight_kind: str = ""
    weighting: Callable[[], Weighting | None] = lambda: None
    known_scale: Scalar | None = None
    noise: KnownNoise | None = None
    new_weight: Scalar | None = ONE
    penalty: Matrix | None = None
    constraints: "Sequence[Constraint]" = ()
    at: tuple[Matrix, Matrix, list[str]] | None = None
    orders: bool = False
    projectors: bool = False

    def solved(self) -> Fit:
        if not all(constraint.is_equality for constraint in self.constraints):
            raise InputError("Only equality constraints can be solved.")
        equalities = None
        if self.constraints:
            rows, bounds = [each.row for each in self.constraints], [each.bound for each in self.constraints]
            equalities = Equations(Matrix.of(rows), Matrix.column(bounds))
        return Fit(self.sums, equalities, self.penalty)

    def inference(self, fit: Fit) -> Inference:
        is_uneven = self.noise and self.known_scale is None
        return Inference(fit, self.level, self.known_scale, self.noise.gram if self.noise and is_uneven else None)
