"""Reading the options that `ls` and `wls` share, and solving the problem that they state."""

from pathlib import Path

from lmscli import limits
from lmscli.algebra.matrix import Matrix
from lmscli.algebra.scalar import NONNEGATIVE, NONZERO, ZERO, Scalar
from lmscli.algebra.scope import current
from lmscli.commands.shared.fits.analysis import read_request
from lmscli.commands.shared.fits.options import FitOptions
from lmscli.commands.shared.fits.problem import FitProblem
from lmscli.commands.shared.fits.solution import FitSolution
from lmscli.commands.shared.fits.weights import RowWeights
from lmscli.commands.shared.levels import read_level
from lmscli.errors import InputError, LimitError
from lmscli.inputs.designs import Design
from lmscli.inputs.given import Given
from lmscli.inputs.values import read_scalar
from lmscli.solver.least_squares import Sums
from lmscli.syntax.tree import names_in


def note_weights(weights: RowWeights) -> None:
    """Say how the weight option is read, and whether the error bars are scaled by the residuals."""
    meaning = {
        "weight": "multiplies the squared residuals",
        "variance": "gives W = V⁻¹",
        "sigma": "gives the weights 1/σ²",
    }
    bars = (
        "known, so the error bars are not rescaled, and use z" if weights.is_known else "estimated from the residuals"
    )
    current().note(f"{weights.flag} {meaning[weights.kind]}. The size of the noise is {bars}.")


def read_problem(options: FitOptions, design: Design, sums: Sums) -> FitProblem:
    """State the problem for these summed rows, with its constraints, ridge, truncation and predictions.

    The caller adds what is known of the weights and the noise. Raises InputError for options that do not go together.
    """
    problem = FitProblem(
        design, sums, read_level(options.level), orders=options.orders, projectors=options.projectors, svd=options.svd
    )
    problem = problem._replace(request=read_request(options, design.model.parameters, design.columns))
    if options.predict:
        problem = problem._replace(at=design.rows_at(options.predict))
    if options.orders and sums.size > limits.ORDERS:
        raise LimitError(f"--orders takes up to {limits.ORDERS} terms, and this model has {sums.size:,}.")
    if (options.svd or options.rcond) and sums.noise_free.left.height:
        from lmscli.solver.truncation import NOT_WHITENED

        raise InputError(NOT_WHITENED, "Leave out --svd and --rcond, or give those rows some noise.")
    if options.rcond:
        return problem._replace(rcond=_read_threshold(options, options.rcond))
    if options.constraint or options.nonnegative:
        from lmscli.inputs.constraints import nonnegativity, read_constraints

        names = design.model.parameters
        bounds = nonnegativity(names) if options.nonnegative else []
        if bounds and design.model.intercept is not None:
            current().note("--nonnegative bounds the intercept too. To leave it free, use --constraint for the others.")
        problem = problem._replace(constraints=[*read_constraints(options.constraint, names, design.columns), *bounds])
    return problem._replace(penalty=_read_penalty(options.ridge, design) if options.ridge else None)


def _read_threshold(options: FitOptions, given: Given) -> Scalar:
    others = {"ridge": options.ridge, "constraint": options.constraint, "nonnegative": options.nonnegative}
    if other := next((key for key, value in others.items() if value), None):
        raise InputError(
            f"--rcond and --{other} cannot be used together: truncation is defined for the plain fit only.",
            "Keep one of them. --svd shows the singular values without dropping any.",
        )
    threshold = read_scalar(given)
    if threshold.symbols or not threshold.is_real() or not (threshold * (1 - threshold)).assume(NONNEGATIVE):
        hint = "It is a share of the largest singular value: to cap the condition number at 1000, write 1e-3."
        raise given.error(f"{given.origin} must be a number from 0 to 1.", hint)
    return threshold


def _read_penalty(given: Given, design: Design) -> Matrix | None:
    strength, model = read_scalar(given), design.model
    if not strength.is_real() or not strength.assume(NONNEGATIVE):
        raise given.error(f"{given.origin} must be a real number, 0 or more.", "A negative one rewards a large θ.")
    if not strength.assume(NONZERO):
        return None
    # In a formula the intercept may be any constant term, as it is in b*x - a.
    columns = set(design.columns.names if design.columns else ())
    constant = [place for place, term in enumerate(model.terms) if not columns & set(names_in(term))]
    if len(constant) == len(model.parameters):
        raise given.error(f"{given.origin} has no effect: it leaves out the intercept, which is the only parameter.")
    current().note("Ridge adds λ‖θ‖² to the rss" + (", the intercept left out." if constant else "."))
    return Matrix.diagonal([ZERO if place in constant else strength for place in range(len(model.parameters))])


def solve_fit(options: FitOptions, problem: FitProblem) -> FitSolution:
    """Solve the problem, and arrange for --residuals to be written once the digits are certain."""
    solution = FitSolution.of(problem)
    if options.residuals:
        from lmscli.commands.shared.fits.residuals import residual_writer

        path, inputs = Path(options.residuals.text), options.input_paths()
        solution.save = residual_writer(solution.fit.solution, problem.design, path, inputs, solution.analysis)
    return solution
