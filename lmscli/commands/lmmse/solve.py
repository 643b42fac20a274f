"""Reading and solving the problem of `lmmse`."""

from collections.abc import Callable, Iterator

from lmscli import limits
from lmscli.algebra.matrix import Matrix
from lmscli.algebra.scalar import Scalar
from lmscli.algebra.scope import current
from lmscli.commands.lmmse.options import Lmmse
from lmscli.commands.shared.estimators.means import COMPLEX_CONVENTION, read_mean
from lmscli.commands.shared.estimators.observed import refuse_shadowing, with_observation
from lmscli.commands.shared.estimators.problem import LinearProblem
from lmscli.commands.shared.estimators.solution import LinearSolution, solve_linear
from lmscli.errors import InputError, LimitError
from lmscli.inputs.scales import take_as_variances
from lmscli.inputs.values import (
    read_covariance,
    read_matrix,
    read_noise,
    read_noise_matrix,
    read_nonnegative,
    read_vector,
    size_shown_by,
)
from lmscli.solver.information_form import tall_model
from lmscli.solver.linear_lms import Moments, from_correlations, linear_model, possible
from lmscli.solver.steps import adjoint_mark, step


def solve(options: Lmmse) -> LinearSolution:
    """Read correlations or a linear model, and find the estimator of least mean squared error."""
    if not options.one_of("R", "H"):
        raise InputError("lmmse needs --R or --H.", "Give --R with --g, or --H with --prior-cov and --noise-cov.")
    problem = refuse_shadowing(_from_correlations(options) if options.R else _from_linear_model(options))
    if options.eigen and len(problem.terms) > limits.TAPS:
        raise LimitError(f"--eigen is for up to {limits.TAPS:,} observations, the limit.", "Leave it out.")
    return solve_linear(with_observation(problem, options.at)._replace(has_surface=options.eigen))


def _from_correlations(options: Lmmse) -> LinearProblem:
    matrix = read_covariance(
        options.need("R", "the correlations of the observations"), lambda: size_shown_by(options.g)
    )
    cross = read_vector(
        options.need("g", "the correlation of the target with each observation"), matrix.height, "row of R"
    )
    power = read_nonnegative(options.power) if options.power else None
    take_as_variances([] if power is None else [power])
    current().note("The estimate is Σ wₖxₖ, with no intercept.")
    if matrix.is_complex or cross.is_complex:
        current().note(
            "Rₘₖ = E[xₘ* xₖ] and gₘ = E[θ xₘ*]. A book that writes θ̂ = wᴴx gets the same w from its own R and g."
        )
    moments = possible(from_correlations(matrix, cross, power), "The joint correlation matrix")
    return LinearProblem.of_names(moments)._replace(as_correlations=True)


def _from_linear_model(options: Lmmse) -> LinearProblem:
    sized = options.given("prior_cov", "noise_cov", "prior_mean", "noise_mean")
    gain = read_matrix(
        options.need("H", "the matrix of the model"), identity_size=lambda: max(map(size_shown_by, sized), default=0)
    )
    prior = read_noise_matrix(options.need("prior_cov", "the covariance of θ"), gain.width, "column of H")
    stated = read_noise(options.need("noise_cov", "the covariance of the noise"), gain.height, "row of H")
    if gain.height == 1 < gain.width:
        current().note(f"H is one row: one observation of {gain.width} unknowns. A column has ; between its entries.")
    mean = read_mean(options.prior_mean, gain.width, "--prior-mean", "column of H")
    noise_mean = read_mean(options.noise_mean, gain.height, "--noise-mean", "row of H")
    take_as_variances(stated.diagonal_entries() if isinstance(stated, Matrix) else stated)
    mark = adjoint_mark(gain, prior, *([stated] if isinstance(stated, Matrix) else []))
    if mark == "ᴴ":
        current().note(COMPLEX_CONVENTION)
    if not isinstance(stated, Matrix) and (tall := tall_model(gain, mean, prior, noise_mean, stated)):
        return LinearProblem.of_names(tall)
    noise = stated if isinstance(stated, Matrix) else Matrix.diagonal(stated)
    moments = linear_model(gain, mean, prior, noise_mean, noise)
    lines = (
        ("E[X] = H·E[Θ] + E[w] = ", moments.mean_x),
        (f"cov(Θ, X) = var(Θ)·H{mark} = ", moments.cov),
        (f"var(X) = H·var(Θ)·H{mark} + var(w) = ", moments.var_x - noise, " + ", noise, " = ", moments.var_x),
    )

    def with_noise(other: Matrix, variance: Matrix = prior) -> Moments:
        return linear_model(gain, mean, variance, noise_mean, other)

    def slips() -> Iterator[tuple[str, Callable[[], Moments]]]:
        yield "The noise was left out of var(X).", lambda: with_noise(noise * 0)
        yield (
            "The correlations of the noise were ignored.",
            lambda: with_noise(Matrix.diagonal(noise.diagonal_entries())),
        )
        if noise.is_diagonal():
            yield (
                "Standard deviations were used in place of the noise variances.",
                lambda: with_noise(noise.map(Scalar.sqrt)),
            )
            yield (
                "The noise variances were squared, as if they were standard deviations.",
                lambda: with_noise(noise @ noise),
            )
        if prior.is_diagonal() and noise.is_diagonal():
            roots = prior.map(Scalar.sqrt), noise.map(Scalar.sqrt)
            yield "Standard deviations were used in place of the prior variances.", lambda: with_noise(noise, roots[0])
            yield "Standard deviations were used in place of all the variances.", lambda: with_noise(*roots[::-1])
        if mark == "ᴴ":
            yield (
                "H was transposed without conjugating.",
                lambda: moments._replace(cov=prior @ gain.T, var_x=gain @ prior @ gain.T + noise),
            )

    text = "Find the moments of X = HΘ + w, where w is uncorrelated with Θ."
    return LinearProblem.of_names(moments)._replace(working=lambda: [step(text, *lines)], slips=slips)
