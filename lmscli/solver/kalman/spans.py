"""Many steps of the Kalman filter as one map, so that balls stay narrow along a run of any length.

Ball arithmetic widens by a constant factor at every step of a recursion, even of one that contracts. But the maps of
successive steps compose in closed form, so n steps can be joined in a binary tree, and no value then depends on a chain
of more than 2·log₂ n operations.
"""

from typing import Generic, NamedTuple, Protocol, Self, TypeVar

from flint import acb, arb, arb_mat, ctx

from lmscli.algebra.elimination import rank, solve
from lmscli.algebra.matrix import Matrix
from lmscli.solver.kalman.model import StateEstimate, StateSpace, hermitian, predicted, updated

_SETTLED_BITS = 96  # a matrix has converged once only so many of its last bits change
_RADIUS_ROOM = 256


class Span(NamedTuple):
    """The map from the estimate (x, P) before some steps to the one after them.

    With Δ = P − base and M = A (I + Δ J)⁻¹, it is x ↦ M (x + Δ η) + b and P ↦ M Δ Aᴴ + C. So (b, C) is the result from
    x = 0 and P = base, and J and η are the information that the measurements give about the state before the steps.
    `base` is a fixed covariance, shared by all spans of a run. Only b and η depend on the data, and they may have
    several columns, one for each set of data.
    """

    A: Matrix
    b: Matrix
    C: Matrix
    J: Matrix
    eta: Matrix
    base: Matrix

    def applied(self, before: StateEstimate) -> StateEstimate:
        """Return the estimate after these steps."""
        return self._through(before)[0]

    def _through(self, before: StateEstimate) -> tuple[StateEstimate, Matrix]:
        """Return the estimate after these steps, and Mᴴ."""
        excess = before.covariance - self.base
        adjoint = solve(self.J @ excess + Matrix.identity(excess.height), self.A.H)
        forward = adjoint.H
        mean = forward @ (before.mean + excess @ self.eta) + self.b
        return StateEstimate(mean, hermitian(forward @ excess @ self.A.H + self.C)), adjoint

    def then(self, later: "Span") -> "Span":
        """Return the span of these steps followed by the later ones."""
        (mean, covariance), adjoint = later._through(StateEstimate(self.b, self.C))
        backward = solve((self.C - self.base) @ later.J + Matrix.identity(self.A.height), self.A).H
        information = backward @ later.J @ self.A + self.J
        eta = backward @ (later.eta - later.J @ self.b) + self.eta
        return Span(adjoint.H @ self.A, mean, covariance, information, eta, self.base)

    def with_data(self, data: Matrix) -> "Span":
        """Return the span for this combination of the sets of data that the columns of b and η stand for."""
        return self._replace(b=self.b @ data, eta=self.eta @ data)

    def padded(self, before: int, after: int) -> "Span":
        """Return the span with further sets of data, before and after its own, that are zero at these steps."""
        left, right = (Matrix.zeros(self.b.height, width).numeric() for width in (before, after))
        return self._replace(b=left.beside(self.b.numeric(), right), eta=left.beside(self.eta.numeric(), right))


def step_span(model: StateSpace, base: Matrix, measured: Matrix, inputs: Matrix) -> Span:
    """Return the span of one step, in which every measurement of the model is present."""
    prior = predicted(model, StateEstimate(Matrix.zeros(model.size, measured.width), base), inputs)
    step = updated(model, prior, measured, is_regular=True)
    seen, weighted = model.H @ model.F, (step.weighted @ model.F).H
    return Span(model.F - step.gain @ seen, *step.filtered, weighted @ seen, weighted @ step.innovation, base)


def base_for(model: StateSpace) -> Matrix | None:
    """Return a covariance from which the innovation covariance S is regular, or None if S becomes singular from any.

    Zero is best, since a covariance that fades away then keeps its digits. It serves unless some measurement is free
    of both kinds of noise, or a mode that no noise drives grows: from zero, its span would grow too.
    """
    size, count, identity = model.size, model.H.height, Matrix.identity(model.size)
    if rank(model.H @ model.Q @ model.H.H + model.R) == count:
        return identity if rank(model.Q) < size and _is_expanding(model.F) else Matrix.zeros(size, size)
    estimate, nothing = StateEstimate(Matrix.zeros(size, 1), identity), Matrix.zeros(count, 1)
    for _ in range(size + 1):  # the range of the covariance shrinks until it stays the same
        step = updated(model, predicted(model, estimate), nothing)
        if rank(step.innovation_covariance) < count:
            return None
        estimate = step.filtered
    return identity


def _is_expanding(transition: Matrix) -> bool:
    """Return whether the powers of a matrix seem to grow exponentially. A wrong answer costs only precision."""
    power = transition.numeric().data
    for _ in range(20):
        power = (power * power).mid()
    return any(abs(entry) > 2 ** (20 * transition.height + 100) for entry in power.entries())


class Composable(Protocol):
    """A map of estimates that can be joined to the next."""

    def applied(self, before: StateEstimate) -> StateEstimate:
        """Return the image of an estimate."""

    def then(self, later: Self) -> Self:
        """Return this map followed by the later one."""


Map = TypeVar("Map", bound=Composable)


class SpanChain(Generic[Map]):
    """An estimate that is carried through one span after another, in memory that is logarithmic in their number.

    As in a binary counter, two neighbouring spans that hold equally many are joined.
    """

    def __init__(self, start: StateEstimate) -> None:
        self._start = start
        self._spans: list[tuple[int, Map]] = []
        self._after: list[StateEstimate] = []  # for the first spans; the rest are found when asked for

    def append(self, span: Map) -> None:
        """Add the next span."""
        count = 1
        while self._spans and self._spans[-1][0] == count:
            span, count = self._spans.pop()[1].then(span), 2 * count
        del self._after[len(self._spans) :]
        self._spans.append((count, span))

    def estimate(self) -> StateEstimate:
        """Return the estimate after all the spans so far."""
        for _, span in self._spans[len(self._after) :]:
            self._after.append(span.applied(self._after[-1] if self._after else self._start))
        return self._after[-1] if self._after else self._start


class Settling:
    """Gives one and the same ball for the values of a matrix that has converged, so that what follows can be reused."""

    def __init__(self) -> None:
        self._ball = Matrix.zeros(0, 0)

    def ball_round(self, latest: Matrix) -> Matrix:
        """Return a matrix of balls that holds the latest value. Exact zeros stay exact."""
        if latest.is_exact or latest.residues is not None:  # residues never converge
            return latest
        data = latest.data
        if type(self._ball.data) is not type(data) or not self._ball.data.contains(data):
            blur = arb(1, arb(2) ** (_SETTLED_BITS - ctx.prec))
            wider = data * (blur if type(data) is arb_mat else acb(blur)) + (data - data.mid()) * _RADIUS_ROOM
            self._ball = Matrix.computed(wider, latest)
        return self._ball
