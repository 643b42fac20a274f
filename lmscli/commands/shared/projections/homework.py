"""The identities and the usual slip of the projectors P and P⊥, wherever they are reported."""

import random
from collections.abc import Callable, Iterator
from functools import cache

from lmscli.algebra.matrix import Matrix
from lmscli.algebra.scalar import scalar
from lmscli.report.entries import Identity, Report, Slip, as_matrix
from lmscli.solver.noise import Weighting
from lmscli.solver.projection import Projector

_PROBES, _PROBE_SIZE = 3, 2**31


def projector_identities(
    report: Report, weights: Weighting | None, projector: Callable[[], Projector]
) -> Iterator[Identity]:
    """Yield the identities that make the reported P and P⊥ orthogonal projectors under the weights.

    A P that is too large to be shown is not formed: the `projector` is tested on random vectors instead.
    """
    if report.entries["P"].is_too_large_to_show:
        yield from _on_random_vectors(projector())
        return

    @cache
    def onto() -> Matrix:
        return as_matrix(report["P"])

    @cache
    def away() -> Matrix:
        return as_matrix(report["P_perp"])

    def is_self_adjoint() -> bool:
        weighted = weights.times(onto()) if weights else onto()
        return weighted.equals(weighted.H)

    yield Identity("P² = P", lambda: (onto() @ onto()).equals(onto()))
    yield Identity("WP = PᴴW: P is self-adjoint" if weights else "P = Pᴴ: P is self-adjoint", is_self_adjoint)
    yield Identity("P + P⊥ = I", lambda: (onto() + away()).equals(Matrix.identity(onto().height)))
    yield Identity("P P⊥ = 0", lambda: (onto() @ away()).is_zero())


def _on_random_vectors(projector: Projector) -> Iterator[Identity]:
    """Freivalds' test: an identity that is false holds of random vectors with a chance of under 2⁻³¹."""
    draw = random.Random(0)
    probes = Matrix.of(
        [[scalar(draw.randint(-_PROBE_SIZE, _PROBE_SIZE)) for _ in range(_PROBES)] for _ in range(projector.size)]
    )
    images = projector @ probes

    def is_self_adjoint() -> bool:
        products = probes.H @ projector.weighted(images)
        return products.equals(products.H)

    yield Identity("P² = P, on random vectors", lambda: (projector @ images).equals(images))
    yield Identity("P is self-adjoint, on random vectors", is_self_adjoint)


def swapped_projectors(report: Report) -> Slip:
    """Return the slip of giving P for P⊥, or P⊥ for P."""
    hint = "P and P⊥ are swapped: this is the projector onto the orthogonal complement of the one asked for."
    return Slip(hint, lambda: {"P": report["P_perp"], "P_perp": report["P"]})
