"""The options of ls and wls, into a fit."""

from pathlib import Path

from flint import fmpq

from lmscli import limits
from lmscli.algebra.matrix import Matrix
from lmscli.algebra.scalar import NONNEGATIVE, NONZERO, ONE, POSITIVE, ZERO, Scalar, scalar
from lmscli.algebra.scope import current
from lmscli.commands.ls.options import Ls
from lmscli.commands.shared.fits.designs import read_design
from lmscli.commands.shared.fits.options import FitOptions, InferenceOptions
from lmscli.commands.shared.fits.problem import FitProblem, KnownNoise
from lmscli.commands.shared.fits.report import fit_report
from lmscli.commands.shared.fits.weights import RowWeights, weighted_sums
from lmscli.commands.wls.options import Wls
from lmscli.errors import InputError, LimitError
from lmscli.inputs.designs import ColumnDesign, Design
from lmscli.inputs.given import Given
from lmscli.inputs.scales import take_as_variances
from lmscli.inputs.values import read_nonnegative, read_scalar
from lmscli.report.entries import Report
from lmscli.solver.least_squares import Sums
from lmscli.solver.noise import Weighting
from lmscli.syntax.tree import names_in


def wls_report(options: Wls) -> Report:
    weights = RowWeights.of(options)
    if weights is None:
        raise InputError("wls needs weights.", "Give one of --weights, --V, --sigma and --noise-cov, or use lmscli ls.")
    design = read_design(options, extras=weights.terms_in)
    sums, weighting = weighted_sums(design, weights)
    note_weights(weights)
    new_weight = weighting.common_weight if weighting else None
    if not weighting and options.predict:
        assert isinstance(design, ColumnDesign) and weights.term
        new_weight = sums.total_weight / sums.rows if weights.is_constant or design.is_uniform(weights.term) else None
    problem = _problem(options, design, sums)._replace(
        weight_kind=weights.kind,
        weighting=lambda: weighting or weights.weighting(design),
        known_scale=ONE if weights.is_known else None,
        new_weight=new_weight,
    )
    return _reported(options, problem)


def note_weights(weights: RowWeights) -> None:
    meaning = {
        "weight": "multiplies the squared residuals",
        "variance": "gives W = V⁻¹",
        "sigma": "gives the weights 1/σ²",
    }
    bars = (
        "known, so the error bars are not rescaled, and use z" if weights.is_known else "estimated from the residuals"
    )
    current().note(f"{weights.given.origin} {meaning[weights.kind]}. The size of the noise is {bars}.")


def ls_report(options: Ls) -> Report:
    key = options.one_of("noise_var", "noise_cov")
    noise = RowWeights(options.values[key][0], "variance", True) if key else None
    design = read_design(options, extras=noise.terms_in) if noise else read_design(options)
    problem = _problem(options, design, weighted_sums(design, None)[0])
    if noise and noise.is_constant:
        scale = read_nonnegative(noise.given)
        take_as_variances([scale])
        problem = problem._replace(known_scale=scale)
    elif noise:
        problem = _with_known_noise(problem, noise.weighting(design), is_compared=key == "noise_cov")
    if noise:
        current().note(f"The noise is known from {noise.given.origin}, so the error bars are not rescaled, and use z.")
    return _reported(options, problem)


def _with_known_noise(problem: FitProblem, noise: Weighting, is_compared: bool) -> FitProblem:
    if noise.common_weight is not None and not is_compared:
        return problem._replace(known_scale=noise.diagonal[0])
    matrix = problem.design.matrix
    known = KnownNoise(noise, matrix.H @ noise.swapped().times(matrix))
    if noise.common_weight is not None:
        return problem._replace(known_scale=noise.diagonal[0], noise=known)
    return problem._replace(noise=known, new_weight=None)


def read_level(options: InferenceOptions) -> Scalar:
    if not options.level:
        return scalar(fmpq(95, 100))
    level = read_scalar(options.level)
    if level.rational is None or not (level * (1 - level)).assume(POSITIVE):
        raise options.level.error("--level must lie between 0 and 1.", "For 95% write 0.95.")
    return level


def _problem(options: FitOptions, design: Design, sums: Sums) -> FitProblem:
    problem = FitProblem(
        design, sums, read_level(options), orders=options.orders, projectors=options.projectors, svd=options.svd
    )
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


def _reported(options: FitOptions, problem: FitProblem) -> Report:
    report = fit_report(problem)
    if options.residuals:
        from lmscli.commands.shared.fits.residuals import residual_writer

        report.save = residual_writer(report, problem.design, Path(options.residuals.text), options.input_paths())
    return report
