"""The estimate of the state at each step from all the measurements, as Rauch, Tung and Striebel's smoother gives it.

It is computed in Bryson and Frazier's form, which inverts no covariance of the state. The smoothed estimate is x + P λ,
with covariance P − P Λ P, where λ ↦ Fᴴ((I − K H)ᴴ λ + Hᴴ S⁺ e) and Λ ↦ Fᴴ((I − K H)ᴴ Λ (I − K H) + Hᴴ S⁺ H) F run
backwards from zero.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import reduce
from itertools import islice
from typing import NamedTuple

from flint import ctx

from lmscli.algebra.matrix import Matrix
from lmscli.solver.exactness import rounded_state
from lmscli.solver.kalman.filtering import BLOCK_STEPS, GUARD_BITS, batches
from lmscli.solver.kalman.model import KalmanStep, StateEstimate, hermitian
from lmscli.solver.kalman.spans import SpanChain
from lmscli.solver.normal import NormalSystem


class _Backward(NamedTuple):
    """The map (λ, Λ) ↦ (A λ + b, A Λ Aᴴ + C) back through some steps. The pair is held as a StateEstimate."""

    A: Matrix
    b: Matrix
    C: Matrix

    @staticmethod
    def through(step: KalmanStep) -> "_Backward":
        transition = step.model.F
        seen, weighted = step.model.H @ transition, (step.weighted @ transition).H
        return _Backward((transition - step.gain @ seen).H, weighted @ step.innovation, weighted @ seen)

    def applied(self, before: StateEstimate) -> StateEstimate:
        return StateEstimate(self.A @ before.mean + self.b, self.A @ before.covariance @ self.A.H + self.C)

    def then(self, later: "_Backward") -> "_Backward":
        return _Backward(later.A @ self.A, *later.applied(StateEstimate(self.b, self.C)))


def smoothed(run: Callable[[], Iterable[KalmanStep]]) -> Iterator[tuple[KalmanStep, StateEstimate]]:
    """Yield each step of a run of the filter with its smoothed estimate.

    `run` is called twice, so that only one map for each block of steps has to be held.
    """
    bits = ctx.prec + GUARD_BITS
    maps = []
    for block in islice(batches(run(), BLOCK_STEPS), 1, None):
        with ctx.workprec(bits):
            maps.append(reduce(_Backward.then, map(_Backward.through, reversed(block))))
    with ctx.workprec(bits):
        ends = _adjoints_between(maps)
    for block in batches(run(), BLOCK_STEPS):
        with ctx.workprec(bits):
            found = _within(block, ends.pop() if ends else _zero(block[0].model.size))
        yield from zip(block, found, strict=True)


def smoother_gain(step: KalmanStep, following: KalmanStep) -> Matrix:
    """Return Rauch, Tung and Striebel's C = P Fᴴ (P⁻)⁺, with the P⁻ of the following step, which may be singular."""
    return NormalSystem(following.predicted.covariance).solve(following.model.F @ step.filtered.covariance).H


def _zero(size: int) -> StateEstimate:
    return StateEstimate(Matrix.zeros(size, 1), Matrix.zeros(size, size))


def _adjoints_between(maps: list[_Backward]) -> list[StateEstimate]:
    """Use up the maps of all blocks but the first, and return λ and Λ before each, the last block's first."""
    if not maps:
        return []
    chain: SpanChain[_Backward] = SpanChain(_zero(maps[0].A.height))
    is_exact, found = maps[-1].b.is_exact and maps[-1].A.is_exact, []
    while maps:
        chain.append(maps.pop() if is_exact else _Backward(*map(rounded_state, maps.pop())))
        found.append(chain.estimate())
    return found


def _within(block: Sequence[KalmanStep], adjoint: StateEstimate) -> list[StateEstimate]:
    """Return the smoothed estimates of a block of steps, given λ and Λ after its last."""
    found = []
    for step in reversed(block):
        mean, covariance = step.filtered if adjoint.mean.is_exact else step.filtered.numeric()
        reduction = covariance @ adjoint.covariance @ covariance
        found.append(StateEstimate(mean + covariance @ adjoint.mean, hermitian(covariance - reduction)))
        if step is not block[0]:
            adjoint = _Backward.through(step).applied(adjoint)
    return found[::-1]
