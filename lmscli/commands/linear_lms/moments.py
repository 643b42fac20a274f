"""Reading the moments of `linear-lms`: one by one, from a joint matrix, or from the noise of each measurement."""

from collections.abc import Callable, Iterator

from lmscli.algebra.definite import semidefinite
from lmscli.algebra.evaluate import pointing_at
from lmscli.algebra.matrix import Matrix, ones
from lmscli.algebra.scalar import Scalar
from lmscli.commands.linear_lms.options import LinearLms
from lmscli.commands.shared.estimators.means import read_mean
from lmscli.commands.shared.estimators.problem import LinearProblem
from lmscli.commands.shared.estimators.report import estimator_report
from lmscli.commands.shared.estimators.solution import solve_linear
from lmscli.commands.shared.names import numbered
from lmscli.errors import InputError, suggestion
from lmscli.inputs.given import Given
from lmscli.inputs.scales import take_as_deviations, take_as_variances
from lmscli.inputs.values import (
    nonnegative,
    read_covariance,
    read_matrix,
    read_names,
    read_nonnegative,
    read_vector,
    shape_text,
)
from lmscli.report.entries import Report
from lmscli.solver.linear_lms import Moments, linear_model, possible
from lmscli.solver.steps import Factor, Line, Part, Step, adjoint_mark, step


def _variance(options: LinearLms, of: str) -> Matrix | None:
    key = options.one_of(f"var_{of}", f"sd_{of}")
    if key is None:
        return None
    given = options.values[key][0]
    if key.startswith("var"):
        return read_covariance(given)
    deviation = read_nonnegative(given)
    take_as_deviations([deviation])
    return Matrix.column([deviation**2])


def problem_from_moments(options: LinearLms) -> LinearProblem:
    """Read the means, variances and covariances. Raises InputError if no random variables have them."""
    var_x, var_theta = _variance(options, "x"), _variance(options, "theta")
    assert var_x
    given = options.need(
        options.one_of("cov", "rho") or "cov", "the covariance of the target and the observation (or use --rho)"
    )
    cov = read_matrix(given)
    count = var_theta.height if var_theta else cov.height * cov.width // var_x.height if 1 in cov.shape else cov.height
    if 1 in cov.shape and cov.shape[::-1] == (count, var_x.height):
        cov = cov.T
    if cov.shape != (count, var_x.height):
        message = f"{given.origin} is {shape_text(cov)}, but must be {max(count, 1)}×{var_x.height}."
        raise given.error(message, "It has a row for each target and a column for each observation.")
    if options.rho:
        cov = _from_correlations(given, cov, var_theta, var_x)
    mean_theta = read_mean(options.mean_theta, count, "--mean-theta", "target")
    mean_x = read_mean(options.mean_x, var_x.height, "--mean-x", "observation")
    moments = possible(Moments(mean_theta, mean_x, var_theta, var_x, cov), "The joint covariance matrix")

    def working() -> Iterator[Step]:
        spreads = [("Θ", options.sd_theta, var_theta), ("X", options.sd_x, var_x)]
        lines: list[Line] = [
            (f"var({name}) = σ² = ", Factor(v[0, 0].sqrt()), "² = ", v[0, 0]) for name, sd, v in spreads if sd and v
        ]
        if options.rho and var_theta and cov.shape == (1, 1):
            factors: list[Part] = [
                Factor(read_matrix(given)[0, 0]),
                "·",
                Factor(var_theta[0, 0].sqrt()),
                "·",
                Factor(var_x[0, 0].sqrt()),
            ]
            lines.append(("cov(Θ, X) = ρ·sd(Θ)·sd(X) = ", *factors, " = ", cov[0, 0]))
        elif options.rho:
            lines.append(("cov(Θ, X) = ", cov))
        yield step("Turn standard deviations and correlations into variances and covariances.", *lines)

    return LinearProblem.of_names(moments)._replace(
        working=working if options.given("rho", "sd_x", "sd_theta") else None
    )


def _from_correlations(given: Given, rho: Matrix, var_theta: Matrix | None, var_x: Matrix) -> Matrix:
    if var_theta is None:
        raise given.error(f"{given.origin} needs the spread of the target too.", "Give --var-theta or --sd-theta.")
    for entry in rho.entries():
        with pointing_at(given.source.whole()):
            semidefinite(Matrix.of([[1, entry], [entry.conjugate(), 1]]), "The correlation matrix", "Keep ρ within ±1.")
    targets, observations = ([x.real.sqrt() for x in variance.diagonal_entries()] for variance in (var_theta, var_x))
    return rho.rows_scaled(targets).T.rows_scaled(observations).T


def problem_from_joint(options: LinearLms) -> LinearProblem:
    """Read one joint matrix, and take the blocks of the targets and the observations from it."""
    given = options.joint_cov or options.need("joint_moments", "the joint matrix")
    joint = read_covariance(given)
    names = (
        read_names(options.names, joint.height, "row of the matrix") if options.names else numbered("X", joint.height)
    )
    mean = read_mean(options.mean, joint.height, "--mean", "variable")
    raw = joint
    if options.joint_moments:
        hint = "No random variables have these raw moments together with these means."
        joint = semidefinite(raw - mean @ mean.H, f"The covariance that {given.origin} implies", hint)
    targets = _places(options.need("estimate", "the variables to estimate"), names)
    observed = _places(options.need("from", "the variables that are observed"), names)
    moments = Moments.split(mean, joint, targets, observed)

    def working() -> Iterator[Step]:
        mark = adjoint_mark(raw, mean)
        if options.joint_moments:
            yield step(
                "Take the means out of the raw moments.",
                (f"cov(Z) = E[ZZ{mark}] − E[Z]E[Z]{mark} = ", raw, " − ", mean @ mean.H, " = ", joint),
            )
        target_names, observed_names = (", ".join(names[k] for k in places) for places in (targets, observed))
        yield step(
            f"Read off the blocks for the targets, {target_names}, and the observations, {observed_names}.",
            (
                "var(Θ) = ",
                joint.take(targets, targets),
                ",   var(X) = ",
                moments.var_x,
                ",   cov(Θ, X) = ",
                moments.cov,
            ),
        )

    def ask(key: str) -> tuple[Report, str] | None:
        """Find a moment of the variables that are neither estimated nor observed too."""
        places = list(range(len(names)))
        whole = LinearProblem.of_names(Moments.split(mean, joint, places, places), names, names)
        return estimator_report(solve_linear(whole)).named(key)

    problem = LinearProblem.of_names(moments, [names[k] for k in targets], [names[k] for k in observed])
    return problem._replace(working=working, all_variables=names, ask=ask)


def _places(given: Given, names: list[str]) -> list[int]:
    chosen = read_names(given)
    for name in chosen:
        if name not in names:
            raise given.error(
                f"{name} is not one of the variables.",
                f"{suggestion(name, names)} They are {', '.join(names)}.".strip(),
            )
    if not chosen:
        raise given.error(f"{given.origin} names no variable.")
    return [names.index(name) for name in chosen]


def problem_from_sensors(options: LinearLms) -> LinearProblem:
    """Read the problem Xₖ = Θ + Wₖ from the variance of Θ and that of each noise."""
    given = options.need("noise_var", "the variance of each measurement's noise")
    noise = nonnegative(read_vector(given).entries(), given)
    take_as_variances(noise)
    prior = _variance(options, "theta") or read_covariance(
        options.need("var_theta", "the variance of the quantity measured")
    )
    if prior.height != 1:
        raise InputError("--noise-var is for measurements of one quantity.", "For a vector, use lmscli lmmse --H.")
    mean = read_mean(options.mean_theta, 1, "--mean-theta", "target")

    def moments_with(change: Callable[[Scalar], Scalar], variance: Matrix = prior) -> Moments:
        return linear_model(
            ones(len(noise)), mean, variance, Matrix.zeros(len(noise), 1), Matrix.diagonal([change(x) for x in noise])
        )

    def slips() -> Iterator[tuple[str, Callable[[], Moments]]]:
        yield "Standard deviations were used in place of the noise variances.", lambda: moments_with(Scalar.sqrt)
        yield (
            "Standard deviations were used in place of all the variances.",
            lambda: moments_with(Scalar.sqrt, prior.map(Scalar.sqrt)),
        )
        yield (
            "The noise variances were squared, as if they were standard deviations.",
            lambda: moments_with(lambda x: x * x),
        )
        yield (
            "The weights were inverted: a noisier measurement must count for less.",
            lambda: moments_with(lambda x: 1 / x, prior.map(lambda x: 1 / x)),
        )

    moments = moments_with(lambda x: x)
    text = "Each Xₖ = Θ + Wₖ, where the noises have mean zero and are uncorrelated with Θ and with each other."
    lines = (
        ("E[Xₖ] = E[Θ] = ", mean[0, 0]),
        ("cov(Θ, Xₖ) = var(Θ) = ", prior[0, 0]),
        ("var(X) = var(Θ) in every entry + var(W) = ", moments.var_x),
    )
    return LinearProblem.of_names(moments)._replace(working=lambda: [step(text, *lines)], slips=slips)
