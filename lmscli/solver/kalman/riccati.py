"""The stabilising solution of the algebraic Riccati equation P = Φ(P): exact, or with a proved error.

Φ takes a predicted covariance through an update and the next prediction. Doubling finds an approximation. Φ is
monotone, so if Φ(L) ≥ L and Φ(U) ≤ U for two matrices round the approximation, the solution lies between them.
"""

from flint import acb, arb, ctx, fmpq, fmpz_mat

from lmscli.algebra.elimination import row_reduce
from lmscli.algebra.matrix import Matrix, exact_or_balls
from lmscli.algebra.scalar import IMAGINARY, ZERO, Scalar, scalar
from lmscli.algebra.scope import current
from lmscli.errors import NoAnswer, NotFound
from lmscli.solver.kalman.model import NOTHING, KalmanStep, StateEstimate, StateSpace, hermitian, predicted, updated
from lmscli.solver.kalman.spans import Span, base_for, step_span

_LEAST_BITS = 640  # enough to recognise a surd whose numbers can be read
_SURD_BITS = 100
_MOST_EXACT_STATES = 8
_PRECISIONS = 1, 4


def settled_step(model: StateSpace, prior: StateEstimate, is_regular: bool = False) -> KalmanStep:
    """Return the update of a prediction by measurements that are all present and zero."""
    return updated(model, prior, Matrix.zeros(model.H.height, 1), is_regular)


def riccati_map(model: StateSpace, covariance: Matrix, is_regular: bool = False) -> Matrix:
    """Return Φ(P) = F (P − P Hᴴ S⁺ H P) Fᴴ + Q, the predicted covariance one step after P."""
    step = settled_step(model, StateEstimate(Matrix.zeros(model.size, 1), covariance), is_regular)
    return predicted(model, step.filtered).covariance


def stabilising_solution(model: StateSpace) -> Matrix:
    """Return the steady predicted covariance of a detectable model with no symbols.

    It is exact if its entries are rational or quadratic surds. Raises NotFound if it cannot be enclosed, as when the
    steady filter would have a pole on the unit circle.
    """
    independent = row_reduce(model.H.beside(model.R).H).pivots
    model = model.measuring(independent)  # a measurement that repeats others, noise and all, tells nothing
    if base_for(model) is None:
        return _reached_in_few_steps(model)
    for factor in _PRECISIONS:
        with ctx.workprec(factor * max(2 * ctx.prec, _LEAST_BITS)):
            if (enclosure := _enclosed(model.numeric())) is not None:
                return _recognised(model, enclosure) or enclosure
    raise NotFound(
        "The steady state could not be certified: the steady filter has a pole on the unit circle, or very near it.",
        "Add a little noise to --Q and --R, or use --count N for the first N steps.",
    )


def _reached_in_few_steps(model: StateSpace) -> Matrix:
    """Return the covariance at which the filter stops changing, as it does if the measurements reveal all the noise."""
    covariance = Matrix.identity(model.size)
    for _ in range(2 * model.size + 2):
        before, covariance = covariance, riccati_map(model, covariance)
        if covariance.equals(before):
            return covariance
    raise NotFound(
        "The steady state was not found: some combination of the measurements can be predicted with no error.",
        "Allow for some noise in --R, or use --count N for the first N steps.",
    )


def _enclosed(model: StateSpace) -> Matrix | None:
    """Return balls round the stabilising solution, or None if the proof fails at this precision."""
    scope = current()
    doubts = list(scope.assumed_zeros)
    try:
        centre = _by_doubling(model)
        return centre and _certified(model, centre)
    except NoAnswer:
        scope.assumed_zeros = doubts  # the caller chooses the precision here
        return None


def _by_doubling(model: StateSpace) -> Matrix | None:
    """Approximate the predicted covariance after 1, 2, 4, … steps from P = I, until the start is forgotten."""
    identity, tolerance = Matrix.identity(model.size), arb(2) ** -ctx.prec
    span = step_span(model, identity, Matrix.zeros(model.H.height, 1), NOTHING)
    for _ in range(ctx.prec // 4):
        span = Span(*map(_midpoint, span.then(span)))
        if _largest(span.A) < tolerance:
            return _midpoint(predicted(model, StateEstimate(span.b, span.C)).covariance)
    return None


def _certified(model: StateSpace, centre: Matrix) -> Matrix | None:
    """Prove that the solution is within ±εX of the centre, for the X with X = A X Aᴴ + I and the closed loop A."""
    zero = Matrix.zeros(model.size, 1)
    gain = settled_step(model, StateEstimate(zero, centre), is_regular=True).gain
    closed_loop = model.F - model.F @ gain @ model.H
    shape = _lyapunov_solution(_midpoint(closed_loop))
    residual = _largest(riccati_map(model, centre, is_regular=True) - centre)
    margin = shape * scalar((2**32 * (residual + _largest(centre) * arb(2) ** -ctx.prec)).upper())
    lower, upper = centre - margin, centre + margin
    lower_step, upper_step = (settled_step(model, StateEstimate(zero, each), True) for each in (lower, upper))
    # The bound from above needs the filter with the gain at U to be stable, which Lyapunov's theorem shows.
    upper_loop = model.F - model.F @ upper_step.gain @ model.H
    must_be_definite = (
        shape,
        shape - upper_loop @ shape @ upper_loop.H,
        lower_step.innovation_covariance,
        riccati_map(model, lower, is_regular=True) - lower,
        upper - riccati_map(model, upper, is_regular=True),
    )
    if not all(map(_is_surely_definite, must_be_definite)):
        return None
    error = arb(0, _largest(margin))
    blur = (
        acb(error, error)
        if any(not entry.ball().imag.is_zero() for each in model for entry in each.entries())
        else error
    )
    return hermitian(centre.map(lambda entry: scalar(entry.ball() + blur)))


def _lyapunov_solution(loop: Matrix) -> Matrix:
    """Approximate Σ Aᵏ Aᵏᴴ by doubling the number of its terms."""
    total = Matrix.identity(loop.height).numeric()
    for _ in range(ctx.prec // 4):
        total, loop = _midpoint(hermitian(total + loop @ total @ loop.H)), _midpoint(loop @ loop)
        if _largest(loop) < 2.0**-30:
            break
    return total


def _is_surely_definite(matrix: Matrix) -> bool:
    """Return whether elimination in balls shows every pivot of a Hermitian matrix to be positive."""
    rows = [[entry.ball() for entry in row] for row in matrix.rows()]
    while rows:
        (pivot, *first), *rest = rows
        if not pivot.real > 0:
            return False
        rows = [[entry - head * top / pivot.real for entry, top in zip(row, first, strict=True)] for head, *row in rest]
    return True


def _midpoint(matrix: Matrix) -> Matrix:
    return Matrix(matrix.numeric().data.mid())


def _largest(matrix: Matrix) -> arb:
    return max(entry.abs_upper() for entry in matrix.numeric().data.entries())


def _recognised(model: StateSpace, enclosure: Matrix) -> Matrix | None:
    """Return the exact solution if its entries can be guessed from their digits, and the guess solves the equation.

    Only one solution lies in the enclosure, since every matrix there has a stable closed loop.
    """
    if model.size > _MOST_EXACT_STATES or not all(each.is_exact for each in model):
        return None
    entries = []
    for entry in enclosure.entries():
        real, imaginary = _as_surd(entry.ball().real), _as_surd(entry.ball().imag)
        if real is None or imaginary is None:
            return None
        entries.append(real + imaginary * IMAGINARY)
    guess = exact_or_balls(Matrix.filled(*enclosure.shape, entries))[0]
    has_formulas = any(entry.is_formula for each in (*model, guess) for entry in each.entries())
    return guess if guess.is_exact and not has_formulas and riccati_map(model, guess).equals(guess) else None


def _as_surd(ball: arb) -> Scalar | None:
    """Return a root within the ball of a linear or quadratic equation with short integer coefficients, found by LLL."""
    if ball.contains(0):
        return ZERO
    scale = arb(2) ** min(ball.rel_accuracy_bits() - 8, 4 * _SURD_BITS)
    for degree in (1, 2):
        powers = [(ball**power * scale).mid().floor().unique_fmpz() for power in range(degree + 1)]
        lattice = fmpz_mat([[*(int(row == place) for place in range(degree + 1)), x] for row, x in enumerate(powers)])
        constant, linear, *square = lattice.lll().tolist()[0][:-1]
        if max(each.bit_length() for each in (constant, linear, *square)) > _SURD_BITS:
            continue
        if square and square[0]:
            middle = fmpq(-linear, 2 * square[0])
            spread = scalar(middle**2 - fmpq(constant, square[0])).sqrt()
            roots = [scalar(middle) + spread, scalar(middle) - spread]
        else:
            roots = [scalar(fmpq(-constant, linear))] if linear else []
        if found := [root for root in roots if acb(ball).contains(root.ball())]:
            return found[0]
    return None
