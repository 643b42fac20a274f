"""Least squares with the weak singular directions dropped."""

from functools import cached_property

from lmscli.algebra.elimination import Echelon, rank, row_reduce, solve
from lmscli.algebra.matrix import Matrix
from lmscli.algebra.scalar import Scalar
from lmscli.errors import DoesNotExist, NotDetermined
from lmscli.solver.least_squares import Fit, Sums
from lmscli.solver.normal import NormalSystem
from lmscli.solver.spectrum import Spectrum

NOT_WHITENED = "Rows with no noise have infinite weight, so the whitened A has no singular values."


class TruncatedFit(Fit):
    """θ = Σ vₖ·uₖᴴb/σₖ over the singular values of the whitened A that are not under `threshold`·σ₁.

    This is the minimum-norm fit for A with the others set to zero, and `rank` and `null_space` are that matrix's. The
    rss is measured on A itself. When only zeros are dropped, it is the ordinary fit.
    Raises DoesNotExist for noise-free rows.
    """

    def __init__(self, sums: Sums, threshold: Scalar) -> None:
        if sums.noise_free.left.height:
            raise DoesNotExist(NOT_WHITENED)
        self.threshold = threshold
        super().__init__(sums)

    def _solve(self) -> None:
        self.system = NormalSystem(self.matrix)
        self.spectrum = spectrum = Spectrum(self.matrix, self.system.rank)
        self.rank = sum(map(self._is_kept, spectrum.values[: spectrum.rank]))
        self.dof = self.sums.observations - self.rank
        self.dropped = spectrum.rank - self.rank
        if not self.dropped:
            self.solution = self.system.solve(self.sums.normal_rhs)
            return
        self.kept = spectrum.projector(self.rank)
        # Raising the dropped eigenvalues changes nothing in the kept directions, and conditions the system well.
        raised = self.matrix + (Matrix.identity(self.sums.size) - self.kept) * self.matrix.trace()
        self.solution = solve(raised, self.kept @ self.sums.normal_rhs)

    def _is_kept(self, value: Scalar) -> bool:
        largest = self.spectrum.values[0]
        if value is largest:
            return True
        signs = (value - largest * self.threshold**2).signs()
        if -1 in signs and len(signs) > 1:
            raise NotDetermined(
                "Which singular values are dropped depends on the symbols.",
                "Give each a value with --set, or narrow it with --assume.",
            )
        return -1 not in signs

    @cached_property
    def null_space(self) -> Matrix:  # type: ignore[override]
        """A basis of the null space of the truncated matrix, which includes the dropped directions."""
        if not self.dropped:
            return self.system.null_space
        leading = list(range(self.rank))
        corner = self.kept.take(leading, leading)
        # The first columns are nearly always the pivots, and one solve is far quicker than eliminating on balls.
        if rank(corner) == self.rank:
            return Echelon(solve(corner, self.kept.take(leading)), leading).null_space()
        return row_reduce(self.kept).null_space()

    @property
    def is_unique(self) -> bool:
        """Whether the truncated matrix still has full column rank."""
        return self.rank == self.sums.size

    @property
    def is_plain(self) -> bool:
        """Whether no singular value was dropped, so that this is the ordinary fit."""
        return not self.dropped

    def determines(self, rows: Matrix) -> list[bool]:
        """Return whether each x·θ is estimable. Only A's own null space rules that out, not a dropped direction."""
        return [all(entry.is_zero() for entry in row) for row in (rows @ self.system.null_space).rows()]

    @property
    def why_no_error_bars(self) -> str:
        """The reason why the fit has no error bars, or an empty text if it has them."""
        reason = "Truncation biases the estimate, so the usual error bars and tests are not valid."
        return reason if self.dropped else ""
