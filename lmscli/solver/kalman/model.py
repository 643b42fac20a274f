"""A linear state-space model, and the two halves of a step of the Kalman filter."""

from collections.abc import Sequence
from typing import NamedTuple

from flint import arb_mat

from lmscli.algebra.elimination import solve
from lmscli.algebra.matrix import Matrix
from lmscli.algebra.scalar import ONE, Scalar
from lmscli.errors import DoesNotExist
from lmscli.solver.exactness import rounded_state
from lmscli.solver.normal import NormalSystem

_HALF = ONE / 2
NOTHING = Matrix.zeros(0, 1)  # no measurements, or no inputs


class StateSpace(NamedTuple):
    """xₖ = F xₖ₋₁ + B uₖ + wₖ and yₖ = H xₖ + vₖ, with cov(w) = Q and cov(v) = R. With no input, B has no columns."""

    F: Matrix
    H: Matrix
    Q: Matrix
    R: Matrix
    B: Matrix

    @property
    def size(self) -> int:
        """The number of states."""
        return self.F.height

    def numeric(self) -> "StateSpace":
        """Return the model as balls at the working precision."""
        return StateSpace(*(matrix.numeric() for matrix in self))

    def measuring(self, present: Sequence[int]) -> "StateSpace":
        """Return the model of a step that has only the measurements at these places."""
        if len(present) == self.H.height:
            return self
        return self._replace(H=self.H.take(present), R=self.R.take(present, present))

    def moved(self, state: Matrix, inputs: Matrix) -> Matrix:
        """Return F x + B u. Each column of the state has its own column of inputs."""
        return self.F @ state + self.B @ inputs if inputs.height else self.F @ state


class Reading(NamedTuple):
    """What is known at one step: the measurements that are `present`, their values, and the inputs u.

    `present` holds places among the rows of H. A model that changes from step to step gives this step's as `model`.
    """

    present: tuple[int, ...]
    measured: Sequence[Scalar]
    u: Sequence[Scalar] = ()
    model: StateSpace | None = None


class StateEstimate(NamedTuple):
    """An estimate of the state, and the covariance of its error."""

    mean: Matrix
    covariance: Matrix

    def numeric(self) -> "StateEstimate":
        """Return both as balls at the working precision."""
        return StateEstimate(rounded_state(self.mean), rounded_state(self.covariance))


class KalmanStep(NamedTuple):
    """One step of the filter: filtered mean = predicted mean + gain · innovation.

    The `model`, the innovation e, its covariance S and the gain K cover only the measurements that are present.
    `weighted` is S⁺H.
    """

    model: StateSpace
    predicted: StateEstimate
    filtered: StateEstimate
    innovation: Matrix
    innovation_covariance: Matrix
    gain: Matrix
    weighted: Matrix

    def for_data(self, before: Matrix, measured: Matrix, inputs: Matrix) -> "KalmanStep":
        """Return the step with the same covariances and gain, from another mean and with other data."""
        mean = self.model.moved(before, inputs)
        innovation = measured - self.model.H @ mean
        prediction = StateEstimate(mean, self.predicted.covariance)
        filtered = StateEstimate(mean + self.gain @ innovation, self.filtered.covariance)
        return KalmanStep(self.model, prediction, filtered, innovation, *self[4:])


def hermitian(matrix: Matrix) -> Matrix:
    """Return a matrix of balls round a Hermitian one, with mirrored entries alike and a real diagonal."""
    if matrix.is_exact:
        return matrix
    mean = (matrix + matrix.H) * _HALF
    if type(mean.data) is arb_mat:
        return mean
    rows = enumerate(mean.rows())
    return Matrix.of([[x.real if column == row else x for column, x in enumerate(entries)] for row, entries in rows])


def predicted(model: StateSpace, before: StateEstimate, inputs: Matrix = NOTHING) -> StateEstimate:
    """Return F x + B u and F P Fᴴ + Q."""
    covariance = hermitian(model.F @ before.covariance @ model.F.H + model.Q)
    return StateEstimate(model.moved(before.mean, inputs), covariance)


def updated(model: StateSpace, prior: StateEstimate, measured: Matrix, is_regular: bool = False) -> KalmanStep:
    """Correct a prediction by the measurements: K = P Hᴴ S⁺ with S = H P Hᴴ + R, then x + K e and P − K H P.

    Unless S `is_regular` for certain, its rank is found. Raises DoesNotExist if it is singular and the innovation
    lies outside its range, for then the model rules these measurements out.
    """
    if not model.H.height:
        return KalmanStep(model, prior, prior, measured, model.R, model.H.T, model.H)
    cross = model.H @ prior.covariance
    spread, innovation = hermitian(cross @ model.H.H + model.R), measured - model.H @ prior.mean
    if is_regular:
        weighted = solve(spread, model.H)
    else:
        system = NormalSystem(spread)
        if not system.spans(innovation):
            raise DoesNotExist(
                "This measurement cannot occur: the model predicts it, or a combination of its entries, with no error, "
                "and it has another value.",
                "Allow for some noise in --R or --Q.",
            )
        weighted = system.solve(system.projected(model.H))
    gain = (weighted @ prior.covariance).H
    filtered = StateEstimate(prior.mean + gain @ innovation, hermitian(prior.covariance - gain @ cross))
    return KalmanStep(model, prior, filtered, innovation, spread, gain, weighted)
