"""The identities and the usual slip of the projectors P and P⊥, wherever they are reported."""

from collections.abc import Callable, Iterator
from functools import cache

from lmscli.algebra.matrix import Matrix
from lmscli.report.entries import Identity, Report, Slip, as_matrix
from lmscli.solver.noise import Weighting


def projector_identities(report: Report, weighting: Callable[[], Weighting | None]) -> Iterator[Identity]:
    """Yield the identities that make the reported P and P⊥ orthogonal projectors under the weights."""

    @cache
    def onto() -> Matrix:
        return as_matrix(report["P"])

    @cache
    def away() -> Matrix:
        return as_matrix(report["P_perp"])

    def is_self_adjoint() -> bool:
        weighted = weights.times(onto()) if weights else onto()
        return weighted.equals(weighted.H)

    weights = weighting()
    yield Identity("P² = P", lambda: (onto() @ onto()).equals(onto()))
    yield Identity("WP = PᴴW: P is self-adjoint" if weights else "P = Pᴴ: P is self-adjoint", is_self_adjoint)
    yield Identity("P + P⊥ = I", lambda: (onto() + away()).equals(Matrix.identity(onto().height)))
    yield Identity("P P⊥ = 0", lambda: (onto() @ away()).is_zero())


def swapped_projectors(report: Report) -> Slip:
    """Return the slip of giving P for P⊥, or P⊥ for P."""
    hint = "P and P⊥ are swapped: this is the projector onto the orthogonal complement of the one asked for."
    return Slip(hint, lambda: {"P": report["P_perp"], "P_perp": report["P"]})
