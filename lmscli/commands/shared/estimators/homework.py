"""The steps, identities and usual mistakes of a linear estimator."""

from collections.abc import Callable, Iterator

from lmscli.algebra.matrix import Matrix
from lmscli.algebra.scalar import Scalar
from lmscli.algebra.scope import current
from lmscli.commands.shared.estimators.problem import LinearProblem
from lmscli.commands.shared.estimators.solution import LinearSolution, solve_linear
from lmscli.errors import DoesNotExist
from lmscli.inputs.terms import label_of
from lmscli.report.entries import Identity, Report, Slip, Value, as_matrix
from lmscli.report.style import hatted, side_names
from lmscli.solver.information_form import InformationEstimator, ModelVariance
from lmscli.solver.linear_lms import LinearEstimator, Moments
from lmscli.solver.normal import NormalSystem
from lmscli.solver.steps import Factor, Line, Part, Step, adjoint_mark, bare, step

_ORTHOGONALITY = "The error must be orthogonal to each observation. That gives the normal equations,"


def _factor(matrix: Matrix) -> Part:
    return Factor(matrix[0, 0]) if matrix.shape == (1, 1) else matrix


def estimator_steps(problem: LinearProblem, estimator: LinearEstimator) -> Iterator[Step]:
    """Yield the steps from the problem's own working to the coefficients, the error and the estimate."""
    if isinstance(estimator, InformationEstimator):
        yield from _information_steps(problem, estimator)
        return
    if problem.working:
        yield from problem.working()
    used, system, gain = estimator.used, estimator.system, estimator.coefficients
    mark = adjoint_mark(used.var_x, used.cov)
    adjoint = "" if gain.shape == (1, 1) and mark != "ᴴ" else mark
    theta, x = side_names(list(problem.targets), [label_of(term) for term in problem.terms])
    rank = (
        ""
        if system.is_regular
        else f" Its rank is only {system.rank}, so the pseudo-inverse gives the solution of minimum norm."
    )
    power = "⁻¹" if system.is_regular else "⁺"
    inverse: Line = (system.pseudo_inverse,) if system.size <= 4 else (system.matrix, power)
    if problem.as_correlations:
        yield from _correlation_steps(estimator, mark, rank, power)
    else:
        own, cross, variance = f"var({theta})", f"cov({theta}, {x})", f"var({x})"
        if not problem.has_intercept:
            own, cross, variance = (f"E[{a}·{b}{adjoint}]" for a, b in ((theta, theta), (theta, x), (x, x)))
            yield step(
                "With no intercept, raw moments take the place of central ones.",
                (f"{variance} = ", bare(used.var_x)),
                (f"{cross} = ", bare(used.cov)),
            )
        text = f"{_ORTHOGONALITY} K·{variance} = {cross}."
        if gain.shape == (1, 1) and system.is_regular:
            yield step(
                text, (f"K = {cross}/{variance} = ", _factor(used.cov), "/", _factor(used.var_x), " = ", gain[0, 0])
            )
        else:
            yield step(text, (f"{variance} = ", bare(used.var_x), f",   {cross} = ", bare(used.cov)))
            yield step(
                f"Solve them.{rank.replace('Its rank', f'The rank of {variance}')}",
                (f"K = {cross} {variance}{power} = ", used.cov, " ", *inverse, " = ", bare(gain)),
            )
        if problem.has_intercept:
            taken = {*(problem.constants or ()), *current().symbols}
            intercept = "intercept" if "c" in taken else "c"
            yield step(
                "The intercept gives the error a mean of zero.",
                (
                    f"{intercept} = E[{theta}] − K·E[{x}] = ",
                    bare(used.mean_theta),
                    " − ",
                    _factor(gain),
                    "·",
                    _factor(used.mean_x),
                    " = ",
                    bare(estimator.intercept),
                ),
            )
        if used.var_theta:
            name = "mse" if gain.height == 1 else "error covariance"
            trace: list[Line] = [("mse = its trace = ", estimator.mse)] if gain.height > 1 else []
            yield step(
                "What the estimator does not explain is its error.",
                (
                    f"{name} = {own} − K·{cross}{adjoint} = ",
                    bare(used.var_theta),
                    " − ",
                    _factor(gain),
                    "·",
                    _factor(used.cov.H),
                    " = ",
                    bare(estimator.error_cov),
                ),
                *trace,
            )
    if problem.observed:
        constant: Line = () if estimator.intercept.is_zero() else (" + ", _factor(estimator.intercept))
        name = hatted(problem.targets[0] if gain.height == 1 else "Theta")
        estimate = bare(estimator.estimate(problem.observed))
        yield step(
            "Put in the observed values.",
            (f"{name} = ", _factor(gain), "·", _factor(problem.observed), *constant, " = ", estimate),
        )


def _information_steps(problem: LinearProblem, estimator: InformationEstimator) -> Iterator[Step]:
    mark = adjoint_mark(estimator.moments.var_x)
    yield step(
        "There are more observations than unknowns, so use the information form, in which W = var(w)⁻¹.",
        (f"H{mark}WH = ", bare(estimator.information)),
    )
    yield step(
        "Add the information of the data to that of the prior, and invert.",
        (f"error covariance C = (I + var(Θ)·H{mark}WH)⁻¹·var(Θ) = ", bare(estimator.error_cov)),
        ("mse = its trace = ", estimator.mse),
    )
    text = f"The coefficients are K = C·H{mark}W, and the intercept gives the error a mean of zero."
    yield step(text, ("c = E[Θ] − K·E[X] = ", bare(estimator.intercept)))
    if problem.observed:
        yield step("Put in the observed values.", ("K·x + c = ", bare(estimator.estimate(problem.observed))))


def _correlation_steps(estimator: LinearEstimator, mark: str, rank: str, power: str) -> Iterator[Step]:
    used, system, weights = estimator.used, estimator.system, estimator.coefficients.T
    text = f"{_ORTHOGONALITY} R w = g."
    yield step(text, ("R = ", used.var_x.T, ",   g = ", used.cov.T))
    inverse: Line = (system.pseudo_inverse.T, " ", used.cov.T, " = ") if system.size <= 4 else ()
    yield step(f"Solve them.{rank.replace('Its rank', 'The rank of R')}", (f"w = R{power}g = ", *inverse, weights))
    if used.var_theta:
        explained = Factor((used.cov.conjugate() @ weights)[0, 0])
        yield step(
            "What the estimator does not explain is its error.",
            (f"mse = E[|Θ|²] − g{mark}w = ", used.var_theta[0, 0], " − ", explained, " = ", estimator.mse),
        )


def estimator_identities(report: Report, problem: LinearProblem, system: NormalSystem) -> Iterator[Identity]:
    """Yield the identities that the reported estimator and its error must satisfy, such as orthogonality."""
    moments = problem.moments
    used = moments if problem.has_intercept else moments.raw()
    gain, intercept = as_matrix(report["coefficients"]), as_matrix(report["intercept"])
    leftover, explained = used.cov - gain @ used.var_x, gain @ used.var_x @ gain.H
    is_central = problem.has_intercept and not problem.as_correlations
    relation = "uncorrelated with" if is_central else "orthogonal to"
    if is_central:
        yield Identity(
            "the error has mean zero", lambda: (gain @ moments.mean_x + intercept).equals(moments.mean_theta)
        )
    yield Identity(f"the error is {relation} each observation", leftover.is_zero)
    yield Identity(f"the error is {relation} the estimator", lambda: (leftover @ gain.H).is_zero())
    if (variance := used.var_theta) is not None:
        name = "var(Θ) = var(Θ̂) + mse" if is_central else "E|Θ|² = E|Θ̂|² + mse"
        yield Identity(name, lambda: variance.trace().equals(explained.trace() + report["mse"]))
        yield Identity(
            "the error covariance is E[eeᴴ] for this estimator",
            lambda: moments.error_moment(gain, intercept).equals(as_matrix(report["error_cov"])),
        )
    else:
        yield Identity(
            "the estimator explains all that a linear one can",
            lambda: explained.equals(used.cov @ system.pseudo_inverse @ used.cov.H),
        )
    if not system.is_regular:
        yield Identity("the coefficients have minimum norm", lambda: (gain @ system.null_space).is_zero())


def estimator_slips(
    report: Report, problem: LinearProblem, describe: Callable[[LinearSolution], Report]
) -> Iterator[Slip]:
    """Yield the usual mistakes. Each solves the problem with mistaken moments, and has `describe` report on that."""

    def reporter(mistaken: LinearProblem) -> Report:
        return describe(solve_linear(mistaken))

    if isinstance(problem.moments.var_x, ModelVariance):
        return  # no one works so many observations by hand, and each slip would form their whole covariance
    moments, raw = problem.moments, problem.moments.raw()

    def slip(hint: str, mistaken: Callable[[], Moments]) -> Slip:
        return Slip(hint, lambda: reporter(problem._replace(moments=mistaken())))

    def changed(hint: str, **parts: Value) -> Slip:
        return slip(hint, lambda: moments._replace(**parts))

    yield from (slip(*each) for each in problem.slips())
    if not problem.has_intercept:
        yield Slip(
            "Central moments were used, but with no intercept the raw ones are needed.",
            lambda: reporter(
                problem._replace(
                    has_intercept=True, moments=moments._replace(mean_x=raw.mean_x, mean_theta=raw.mean_theta)
                )
            ),
        )
        yield Slip(
            "This has an intercept, but the problem asks for none.",
            lambda: reporter(problem._replace(has_intercept=True)),
        )
    yield changed(
        "The means were forgotten, so the intercept is missing.", mean_theta=raw.mean_theta, mean_x=raw.mean_x
    )
    yield changed("The mean of the observation was not subtracted.", mean_x=raw.mean_x)
    yield changed("The mean of the target was not added.", mean_theta=raw.mean_theta)
    yield changed("The mean of the observation was added, not subtracted: a sign slip.", mean_x=-moments.mean_x)
    yield changed("The raw moment E[X²] was used in place of the central one, var(X).", var_x=raw.var_x)
    yield changed("The raw moment E[ΘX] was used in place of the central one, cov(Θ, X).", cov=raw.cov)
    yield changed("The raw moment E[Θ²] was used in place of the central one, var(Θ).", var_theta=raw.var_theta)
    yield changed(
        "Raw moments were used in place of central ones.", var_x=raw.var_x, cov=raw.cov, var_theta=raw.var_theta
    )
    yield slip("Raw moments were used in place of central ones, and the intercept was forgotten.", lambda: raw)
    yield changed("The covariance has the wrong sign.", cov=-moments.cov)
    if moments.var_x.is_complex or moments.cov.is_complex:
        yield changed("A matrix was transposed without conjugating.", var_x=moments.var_x.T)
        yield changed("The cross-correlation was not conjugated as the convention needs.", cov=moments.cov.conjugate())
    diagonal = Matrix.diagonal(moments.var_x.diagonal_entries())
    yield changed("The correlations between the observations were ignored.", var_x=diagonal)
    yield Slip(
        "The matrix was multiplied in, not inverted.",
        lambda: {"coefficients": moments.cov @ moments.var_x, "weights": (moments.cov @ moments.var_x).entries()},
    )
    yield from _of_variances(moments, slip)
    yield Slip(
        "This is the variance of the estimator: the error is var(Θ) less that.",
        lambda: {"mse": as_matrix(report["var_estimator"]).trace(), "error_cov": report["var_estimator"]},
    )
    yield Slip(
        "This is the variance of the target: what the estimator explains was not subtracted.",
        lambda: {"mse": as_matrix(report["var_theta"]).trace()},
    )
    yield Slip(
        "What the estimator explains was added, not subtracted: a sign slip.",
        lambda: {"mse": (as_matrix(report["var_theta"]) + as_matrix(report["var_estimator"])).trace()},
    )
    yield Slip(
        "ρ was not squared: the error is (1 − ρ²)·var(Θ).",
        lambda: {"mse": (1 - report["rho"]) * report["var_theta"][0][0]},
    )
    yield Slip("This is ρ², not ρ.", lambda: {"rho": report["rho"] ** 2})
    yield Slip(
        "The covariance was divided by the variances, not by the standard deviations.",
        lambda: {"rho": report["cov"][0][0] / (report["var_x"][0][0] * report["var_theta"][0][0])},
    )


def _of_variances(moments: Moments, slip: Callable[[str, Callable[[], Moments]], Slip]) -> Iterator[Slip]:
    """Yield the mistakes of confusing variances with standard deviations, or the target with the observation."""
    var_x, var_theta = moments.var_x, moments.var_theta

    def each(matrix: Matrix | None, change: Callable[[Scalar], Scalar]) -> Matrix:
        if matrix is None or not matrix.is_diagonal():
            raise DoesNotExist("This slip needs a single variance.")
        return matrix.map(change)

    root = "A standard deviation was used in place of a variance"
    yield slip(f"{root}: that of the observation.", lambda: moments._replace(var_x=each(var_x, Scalar.sqrt)))
    yield slip(f"{root}: that of the target.", lambda: moments._replace(var_theta=each(var_theta, Scalar.sqrt)))
    yield slip(
        f"{root}, for both variables.",
        lambda: moments._replace(var_x=each(var_x, Scalar.sqrt), var_theta=each(var_theta, Scalar.sqrt)),
    )
    yield slip(
        "A variance was squared, as if it were a standard deviation.",
        lambda: moments._replace(var_x=each(var_x, lambda x: x * x)),
    )
    if var_theta is None or var_theta.shape != var_x.shape:
        return
    yield slip(
        "The roles are swapped: this estimates the observation from the target.",
        lambda: Moments(moments.mean_x, moments.mean_theta, var_x, var_theta, moments.cov.H),
    )
    yield slip(
        "The roles are swapped: the covariance was divided by the variance of the target.",
        lambda: moments._replace(var_x=var_theta, var_theta=var_x),
    )
    if var_x.shape == (1, 1):
        yield slip(
            "ρ was multiplied by the ratio of the variances, not of the standard deviations.",
            lambda: moments._replace(cov=moments.cov * (var_theta[0, 0] / var_x[0, 0]).sqrt()),
        )
        yield slip(
            "The correlation ρ was used as the slope, without the ratio of the standard deviations.",
            lambda: moments._replace(var_x=(var_x @ var_theta).map(Scalar.sqrt)),
        )
