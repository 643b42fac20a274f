"""The estimate of the state at each step from all the measurements, as Rauch, Tung and Striebel's smoother gives it.

It is computed in Bryson and Frazier's form, which inverts no covariance of the state. The smoothed estimate is x + P λ,
with covariance P − P Λ P, where λ ↦ Fᴴ((I − K H)ᴴ λ + Hᴴ S⁺ e) and Λ ↦ Fᴴ((I − K H)ᴴ Λ (I − K H) + Hᴴ S⁺ H) F run
backwards from zero.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

from flint import ctx

from lmscli.algebra.matrix import Matrix
from lmscli.solver.exactness import rounded_state
from lmscli.solver.kalman.filtering import BLOCK_STEPS, GUARD_BITS, batches
from lmscli.solver.kalman.model import KalmanStep, StateEstimate, hermitian
from lmscli.solver.kalman.spans import Settling, SpanChain
from lmscli.solver.normal import NormalSystem


class _Backward(NamedTuple):
    """The map (λ, Λ) ↦ (A λ + b, A Λ Aᴴ + C) back through some steps. The pair is held as a StateEstimate."""

    A: Matrix
    b: Matrix
    C: Matrix

    def applied(self, before: StateEstimate) -> StateEstimate:
        return StateEstimate(self.A @ before.mean + self.b, self.A @ before.covariance @ self.A.H + self.C)

    def then(self, later: "_Backward") -> "_Backward":
        return _Backward(later.A @ self.A, *later.applied(StateEstimate(self.b, self.C)))


class _Link(NamedTuple):
    """What does not depend on the data in going back through a step: λ ↦ A λ + W e and Λ ↦ A Λ Aᴴ + C."""

    A: Matrix
    W: Matrix
    C: Matrix


class _Smoother:
    """The backward recursion within blocks of steps. Blocks with the same gains share all that is free of the data."""

    def __init__(self) -> None:
        self._link = lru_cache(2 * BLOCK_STEPS)(_link)
        self._joined = lru_cache(1)(_joined)
        self._covariances = lru_cache(1)(_covariances)
        self._settled = Settling()

    def _links(self, steps: Sequence[KalmanStep]) -> tuple[_Link, ...]:
        return tuple(self._link(step.model.F, step.model.H, step.gain, step.weighted) for step in steps)

    def through(self, block: Sequence[KalmanStep]) -> _Backward:
        """Return the map back through a whole block."""
        links, mean = self._links(block), _zero(block[0].model.size).mean
        for link, step in zip(links[::-1], block[::-1], strict=True):
            mean = link.A @ mean + link.W @ step.innovation
        transition, covariance = self._joined(links)
        return _Backward(transition, mean, covariance)

    def within(self, block: Sequence[KalmanStep], after: StateEstimate) -> list[StateEstimate]:
        """Return the smoothed estimates of a block of steps, given λ and Λ after its last."""
        links, adjoints = self._links(block[1:]), [after.mean]
        for link, step in zip(links[::-1], block[:0:-1], strict=True):
            adjoints.append(link.A @ adjoints[-1] + link.W @ step.innovation)
        filtered = [step.filtered if after.mean.is_exact else step.filtered.numeric() for step in block]
        spreads = tuple(each.covariance for each in filtered)
        covariances = self._covariances(links, spreads, self._settled.ball_round(after.covariance))
        means = (mean + spread @ adjoint for (mean, spread), adjoint in zip(filtered, adjoints[::-1], strict=True))
        return list(map(StateEstimate, means, covariances))


def _link(transition: Matrix, sensors: Matrix, gain: Matrix, weighted: Matrix) -> _Link:
    seen, weights = sensors @ transition, (weighted @ transition).H
    return _Link((transition - gain @ seen).H, weights, weights @ seen)


def _joined(links: Sequence[_Link]) -> tuple[Matrix, Matrix]:
    """Return the A and C of going back through all these links."""
    transition, _, covariance = links[-1]
    for link in links[-2::-1]:
        transition, covariance = link.A @ transition, link.A @ covariance @ link.A.H + link.C
    return transition, covariance


def _covariances(links: Sequence[_Link], filtered: Sequence[Matrix], after: Matrix) -> list[Matrix]:
    """Return P − P Λ P at each step, given the links of all steps but the first, and Λ after the last."""
    adjoints = [after]
    for link in links[::-1]:
        adjoints.append(link.A @ adjoints[-1] @ link.A.H + link.C)
    return [hermitian(own - own @ adjoint @ own) for own, adjoint in zip(filtered, adjoints[::-1], strict=True)]


def smoothed(run: Callable[[], Iterable[KalmanStep]]) -> Iterator[tuple[KalmanStep, StateEstimate]]:
    """Yield each step of a run of the filter with its smoothed estimate.

    `run` is called twice, so that only one map for each block of steps has to be held.
    """
    bits, smoother, maps = ctx.prec + GUARD_BITS, _Smoother(), []
    for block in islice(batches(run(), BLOCK_STEPS), 1, None):
        with ctx.workprec(bits):
            maps.append(smoother.through(block))
    with ctx.workprec(bits):
        ends = _adjoints_between(maps)
    for block in batches(run(), BLOCK_STEPS):
        with ctx.workprec(bits):
            found = smoother.within(block, ends.pop() if ends else _zero(block[0].model.size))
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
