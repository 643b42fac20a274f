"""A least-squares problem with all that its report needs."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NamedTuple

from lmscli.algebra.matrix import Matrix
from lmscli.algebra.scalar import ONE, Scalar
from lmscli.errors import NoAnswer
from lmscli.inputs.designs import Design
from lmscli.solver.inference import Inference
from lmscli.solver.least_squares import Equations, Fit, Sums
from lmscli.solver.noise import Weighting

if TYPE_CHECKING:
    from lmscli.inputs.constraints import LinearConstraint

_LISTED = 8


def as_equations(constraints: "Sequence[LinearConstraint]") -> Equations:
    return Equations(Matrix.of([each.row for each in constraints]), Matrix.column([each.bound for each in constraints]))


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
    constraints: "Sequence[LinearConstraint]" = ()
    at: tuple[Matrix, Matrix, list[str]] | None = None
    orders: bool = False
    projectors: bool = False
    svd: bool = False
    rcond: Scalar | None = None

    def solved(self) -> Fit:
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
            held = ["the equalities"] * bool(equal) + ["the noise-free rows"] * bool(self.sums.noise_free.left.height)
            given = f", given {' and '.join(held)}" if held else ""
            raise NoAnswer(error.message, f"The conflict lies in {listed}{given}.") from None

    def first(self, count: int) -> "FitProblem":
        """To be solved with the later parameters at zero. The design is left as it is."""
        kept = range(count)
        return self._replace(
            sums=self.sums.first(count),
            penalty=self.penalty and self.penalty.take(kept, kept),
            constraints=[each._replace(row=each.row[:count]) for each in self.constraints],
        )

    def inference(self, fit: Fit) -> Inference:
        is_uneven = self.noise and self.known_scale is None
        return Inference(fit, self.level, self.known_scale, self.noise.gram if self.noise and is_uneven else None)
