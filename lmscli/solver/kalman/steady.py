"""The steady state of the Kalman filter: the covariance that it tends to from any positive definite prior."""

from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

from lmscli.algebra.elimination import rank, row_reduce
from lmscli.algebra.matrix import Matrix
from lmscli.algebra.scalar import POSITIVE, ZERO, Scalar
from lmscli.errors import DoesNotExist, NotFound
from lmscli.solver.kalman.model import KalmanStep, StateEstimate, StateSpace, hermitian
from lmscli.solver.kalman.riccati import settled_step, stabilising_solution
from lmscli.solver.laurent import Laurent
from lmscli.solver.normal import NormalSystem
from lmscli.solver.stability import is_stable, resolvent
from lmscli.solver.transfer import Ratio


class SteadyState(NamedTuple):
    """A step that leaves the covariance as it was, and the matrix (I − K H) F of xₖ = (I − K H) F xₖ₋₁ + K yₖ.

    If `is_marginal`, a mode on the unit circle gets no process noise, so the steady filter stops correcting it.
    """

    step: KalmanStep
    closed_loop: Matrix
    is_marginal: bool

    @property
    def has_one_gain(self) -> bool:
        """Whether S is regular. If it is not, many gains are optimal, and the one of least norm need not be stable."""
        return rank(self.step.innovation_covariance) == self.step.gain.width

    def transfer(self) -> list[list[Ratio]]:
        """Return (I − (I − K H) F z⁻¹)⁻¹ K, with a row for each state and a column for each measurement."""
        gain, moves = self.step.gain, [[not entry.is_zero() for entry in row] for row in self.closed_loop.rows()]

        @cache
        def parts(states: tuple[int, ...]) -> tuple[list[Matrix], Laurent]:
            adjugate, determinant = resolvent(self.closed_loop.take(states, states))
            return [term @ gain.take(states) for term in adjugate], _polynomial(determinant)

        def row(state: int) -> list[Ratio]:
            # The poles of a part that never reaches this state could not be cancelled in balls, so it is left out.
            states = _reaching(moves, state)
            (tops, bottom), place = parts(states), states.index(state)
            return [Ratio(_polynomial(top[place, column] for top in tops), bottom) for column in range(gain.width)]

        return [row(state) for state in range(gain.height)]


def _reaching(moves: list[list[bool]], state: int) -> tuple[int, ...]:
    """Return the states from which a chain of nonzero entries leads to this one, itself included."""
    found = [state]
    for later in found:
        found += [earlier for earlier, does in enumerate(moves[later]) if does and earlier not in found]
    return tuple(sorted(found))


def _polynomial(coefficients: Iterable[Scalar]) -> Laurent:
    return Laurent(ZERO if value.is_zero() else value for value in coefficients)


def steady_state(model: StateSpace) -> SteadyState:
    """Solve the algebraic Riccati equation for its greatest solution.

    Raises DoesNotExist if the model is not detectable, and NotFound if no method here applies.
    """
    unobserved = _annihilated(model.H, model.F)
    if not is_stable(_restricted(model.F, unobserved)):
        raise DoesNotExist(
            "There is no steady state, for the model is not detectable: F has a mode that does not decay and that H "
            "never observes, so its variance grows without bound or depends on the prior for ever.",
            "Measure that part of the state in --H, or use --count N for the first N steps.",
        )
    # Modes that no noise drives end with no variance unless they grow, so the equation is solved without them.
    undriven = _annihilated(model.Q, model.F.H)
    modes = _restricted(model.F.H, undriven)
    is_reduced = bool(undriven.width) and is_stable(modes, may_touch=True)
    if is_reduced:
        basis = row_reduce(undriven.H).null_space()
        left = _left_inverse(basis)
        driven = StateSpace(left @ model.F @ basis, model.H @ basis, left @ model.Q @ left.H, model.R, left @ model.B)
        covariance = hermitian(basis @ _predicted_covariance(driven) @ basis.H)
    else:
        covariance = _predicted_covariance(model)
    step = settled_step(model, StateEstimate(Matrix.zeros(model.size, 1), covariance), rank(model.R) == model.R.height)
    return SteadyState(step, model.F - step.gain @ model.H @ model.F, is_reduced and not is_stable(modes))


def _annihilated(output: Matrix, transition: Matrix) -> Matrix:
    """Return a basis, as columns, of the vectors v with output · transitionᵏ · v = 0 for every k."""
    rows = NormalSystem(output.H @ output)
    gram, block = rows.matrix, output
    for _ in range(transition.height - 1):
        if rows.is_regular:
            break
        block @= transition
        rows = NormalSystem(gram := gram + block.H @ block)
    return rows.null_space


def _left_inverse(basis: Matrix) -> Matrix:
    return NormalSystem(basis.H @ basis).solve(basis.H) if basis.width else basis.H


def _restricted(matrix: Matrix, basis: Matrix) -> Matrix:
    """Return the matrix as it acts on an invariant subspace with this basis."""
    return _left_inverse(basis) @ matrix @ basis


def _predicted_covariance(model: StateSpace) -> Matrix:
    if not model.size:
        return model.Q
    if model.size == 1 and (root := _scalar_solution(model)) is not None:
        return Matrix.column([root])
    if symbols := sorted(name for matrix in model for name in matrix.symbols):
        message = f"With more than one state, the steady state needs numbers, and {symbols[0]} is a symbol."
        raise NotFound(message, "Give it a value with --set.")
    return stabilising_solution(model)


def _scalar_solution(model: StateSpace) -> Scalar | None:
    """Return the greater root of p = |f|² p r / (p + r) + q, with r = 1 / (Hᴴ R⁻¹ H), the noise in the state's units.

    None stands for a root that is better found numerically, since it would be a square root of irrational numbers.
    """
    growth, noise, sensors = model.F[0, 0].squared_size(), model.Q[0, 0].real, NormalSystem(model.R)
    if not sensors.spans(model.H):
        return noise
    information = (model.H.H @ sensors.solve(model.H))[0, 0].real
    if information.is_zero():
        return noise / (1 - growth)
    information.assume(POSITIVE)
    variance = 1 / information
    excess = noise + (growth - 1) * variance
    if noise.is_zero():
        return excess if excess.assume(POSITIVE) else ZERO
    discriminant = excess * excess + 4 * noise * variance
    if discriminant.rational is None and not discriminant.symbols:
        return None
    return (excess + discriminant.sqrt()) / 2
