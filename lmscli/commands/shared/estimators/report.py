"""The entries of a linear estimator's report."""

from collections.abc import Collection
from functools import partial

from lmscli.algebra.matrix import Matrix
from lmscli.algebra.scope import current
from lmscli.commands.shared.estimators.equivalence import free_coefficients, free_estimators, parts_of, why_equivalent
from lmscli.commands.shared.estimators.moments import NamedMoments, mistaken_keys
from lmscli.commands.shared.estimators.problem import LinearProblem
from lmscli.commands.shared.estimators.solution import LinearSolution
from lmscli.commands.shared.names import listed
from lmscli.errors import NotAskedFor
from lmscli.inputs.terms import label_of
from lmscli.report.combination import Combination
from lmscli.report.entries import Lookup, Report, Section, Statement, Value, absent, as_matrix
from lmscli.report.judgement import Path
from lmscli.report.style import Style, hatted, lettered
from lmscli.solver.information_form import InformationEstimator
from lmscli.solver.linear_lms import LinearEstimator, Moments
from lmscli.solver.normal import NormalSystem
from lmscli.syntax.tree import ONE

_MOMENT_KEYS = [
    "mean_x",
    "mean_theta",
    "moment_xx",
    "moment_theta_x",
    "moment_theta_theta",
    "var_x",
    "cov",
    "var_theta",
]
_RESULT_KEYS = [
    "rho",
    "weights",
    "coefficients",
    "intercept",
    "estimator",
    "estimate",
    "var_estimator",
    "error_cov",
    "mse",
]
_HEADLINE_TERMS = 24
_MOST_LISTED_OBSERVATIONS = 300


def estimator_report(solution: LinearSolution, kind: str = "Linear LMS") -> Report:
    """Describe a linear estimator, its error and its moments. `kind` starts the title."""
    problem, estimator = solution
    observed = [label_of(term) for term in problem.terms]
    report = Report(f"{kind} estimator of {listed(problem.targets)} from {listed(observed)}")
    report.variables, report.unobserved = problem.used_variables, problem.all_variables
    _add_estimator(report, problem, estimator, observed)
    _add_error(report, problem, estimator)
    _add_moments(report, problem, observed)
    report.chain = ["constants", *_MOMENT_KEYS, *_RESULT_KEYS]
    is_single = len(problem.targets) == 1
    is_long = len(problem.targets) * len(observed) > _HEADLINE_TERMS
    report.headline = lambda: [] if is_long else map(Statement, map(hatted, problem.targets), report["estimator"])
    report.sections = [
        Section("Estimate", ["estimate"]),
        Section("Weights", ["weights"])
        if problem.as_correlations
        else Section("Estimator", ["coefficients", "intercept"]),
        Section("Error", ["mse", "var_estimator", "rho"] if is_single else ["mse", "error_cov"]),
    ]
    if problem.working:
        report.sections.append(Section("Moments", ["constants", "mean_theta", "mean_x", "var_theta", "var_x", "cov"]))
    if isinstance(estimator, InformationEstimator):
        _leave_out_wide_keys(report, len(observed))
    _add_homework(report, problem, estimator)
    return report


def _leave_out_wide_keys(report: Report, count: int) -> None:
    """Keep the keys that have an entry for each of many observations from being formed unless they are asked for."""
    report.entries["estimator"] = report.entries["estimator"]._replace(main=False)
    for key in ("var_x", "moment_xx") if count > _MOST_LISTED_OBSERVATIONS else ():
        report.entries[key] = report.entries[key]._replace(wanted=False)
    report.sections = [
        section._replace(keys=[key for key in section.keys if key != "coefficients"]) for section in report.sections
    ]
    current().note(
        f"There is a coefficient for each of the {count:,} observations: print them with --get coefficients."
    )


def _add_homework(report: Report, problem: LinearProblem, estimator: LinearEstimator) -> None:
    def homework() -> Value:
        from lmscli.commands.shared.estimators import homework

        return homework

    def figure() -> Value:
        from lmscli.commands.shared.estimators.figures import estimator_figure

        return estimator_figure(problem, estimator)

    report.steps = lambda: homework().estimator_steps(problem, estimator)
    report.identities = lambda: homework().estimator_identities(report, problem, estimator.system)
    report.slips = lambda: homework().estimator_slips(report, problem, estimator_report)
    report.figure = figure


def _add_estimator(report: Report, problem: LinearProblem, estimator: LinearEstimator, observed: list[str]) -> None:
    moments, targets, terms = problem.moments, problem.targets, problem.terms

    def combinations(get: Lookup) -> Value:
        rows = zip(get("coefficients"), get("intercept"), strict=True)
        return [Combination([*row, constant], [*terms, ONE], problem.variables) for row, constant in rows]

    def parts(answer: Value) -> tuple[Matrix, Matrix]:
        return parts_of(answer, terms)

    def as_rows(coefficients: Value) -> Matrix:
        is_flat = problem.as_correlations and not isinstance(coefficients[0], list)
        return as_matrix(coefficients).T if is_flat else as_matrix(coefficients)

    def with_best_intercept(coefficients: Value) -> tuple[Matrix, Matrix]:
        matrix = as_rows(coefficients)
        return matrix, estimator.used.mean_theta - matrix @ estimator.used.mean_x

    def accepts_coefficients(answer: Value) -> str | None:
        is_shaped = as_rows(answer).shape == estimator.coefficients.shape
        return why_equivalent(estimator, *with_best_intercept(answer)) if is_shaped else None

    def varies_at(values: Matrix, settling: set[str], checked: Collection[str], path: Path) -> str:
        """Return advice if the best estimators differ at these values, unless a key that settles it is checked."""
        if (
            not settling.isdisjoint(checked)
            or ((values - estimator.used.mean_x).T @ free_coefficients(estimator)).is_zero()
        ):
            return ""
        return "The observations are redundant: check the coefficients too."

    def appraise(coefficients: Matrix, intercept: Matrix) -> str:
        words = Style().words
        if moments.var_theta is None:
            # The excess over the best does not depend on the variance of the target.
            any_variance = moments._replace(var_theta=Matrix.zeros(len(targets), len(targets)))
            own, best = (
                any_variance.error_moment(*each).trace().real
                for each in ((coefficients, intercept), (estimator.coefficients, estimator.intercept))
            )
            return f"Its mean squared error is above the best by {words(own - best)}."
        own = moments.error_moment(coefficients, intercept).trace().real
        if words(own) == words(estimator.mse):
            return f"Its own mean squared error is only {words(own - estimator.mse)} above the best."
        return f"Its own mean squared error is {words(own)}, against the best, {words(estimator.mse)}."

    def coefficients_from(get: Lookup) -> Matrix:
        given = Moments(
            as_matrix(get("mean_theta")), as_matrix(get("mean_x")), None, as_matrix(get("var_x")), as_matrix(get("cov"))
        )
        used = given if problem.has_intercept else given.raw()
        return NormalSystem(used.var_x @ used.var_x.H).solve(used.var_x @ used.cov.H).H

    def intercept_from(get: Lookup) -> Value:
        if not problem.has_intercept:
            return report["intercept"]
        return (as_matrix(get("mean_theta")) - as_matrix(get("coefficients")) @ as_matrix(get("mean_x"))).entries()

    def estimate_from(get: Lookup) -> Value:
        coefficients, intercept = parts(get("estimator"))
        return (coefficients @ problem.observed + intercept).entries() if problem.observed else None

    def slope_from_rho(get: Lookup) -> Value:
        return [[get("rho") * (get("var_theta")[0][0] / get("var_x")[0][0]).sqrt()]]

    by_coefficients = {
        "directions": partial(free_coefficients, estimator),
        "accepts": accepts_coefficients,
        "appraise": lambda answer: appraise(*with_best_intercept(answer)),
    }
    report.add(
        "estimator",
        "estimator",
        lambda: combinations(report.__getitem__),
        names=targets,
        main=True,
        derive=combinations,
        directions=partial(free_estimators, estimator),
        accepts=lambda answer: why_equivalent(estimator, *parts(answer)),
        appraise=lambda answer: appraise(*parts(answer)),
    )
    if problem.as_correlations:
        report.add("weights", "w for", estimator.coefficients.entries, names=observed, **by_coefficients)
    label = "coefficient" if estimator.coefficients.shape == (1, 1) else "coefficients"
    report.add(
        "coefficients",
        label,
        lambda: estimator.coefficients,
        names=targets,
        columns=observed,
        derive=(lambda get: [get("weights")]) if problem.as_correlations else coefficients_from,
        other_ways=[slope_from_rho],
        **by_coefficients,
    )
    report.add(
        "intercept",
        "intercept",
        estimator.intercept.entries,
        names=targets,
        derive=intercept_from,
        varies=partial(varies_at, moments.mean_x * 0, {"coefficients", "weights"}),
    )
    if (values := problem.observed) is None:
        report.add("estimate", "", absent("It needs the observed values.", "Give --at.", NotAskedFor), wanted=False)
    else:
        label = hatted(targets[0]) if len(targets) == 1 else "estimate of"
        report.add(
            "estimate",
            label,
            lambda: estimator.estimate(values).entries(),
            names=targets,
            main=True,
            derive=estimate_from,
            varies=partial(varies_at, values, {"coefficients", "weights", "estimator"}),
        )
    report.add("unique", "unique", lambda: estimator.system.is_regular)


def _add_error(report: Report, problem: LinearProblem, estimator: LinearEstimator) -> None:
    targets, moments = problem.targets, problem.moments

    def error_from(get: Lookup) -> Matrix:
        if not problem.has_intercept:
            return moments.error_moment(as_matrix(get("coefficients")), estimator.intercept)
        return as_matrix(get("var_theta")) - as_matrix(get("coefficients")) @ as_matrix(get("cov")).H

    def rho_from(get: Lookup) -> Value:
        estimator.rho()
        return get("cov")[0][0] / (get("var_theta")[0][0] * get("var_x")[0][0]).sqrt()

    report.add(
        "mse",
        "mean squared error",
        lambda: estimator.mse,
        derive=lambda get: as_matrix(get("error_cov")).trace(),
        other_ways=[
            lambda get: (as_matrix(get("var_theta")) - as_matrix(get("var_estimator"))).trace(),
            lambda get: (1 - get("rho").squared_size()) * get("var_theta")[0][0],
            lambda get: moments.error_moment(as_matrix(get("coefficients")), as_matrix(get("intercept"))).trace(),
        ],
    )
    report.add(
        "error_cov", "error covariance", lambda: estimator.error_cov, names=targets, columns=targets, derive=error_from
    )
    label = "power of the estimator" if problem.as_correlations else "variance of the estimator"
    report.add(
        "var_estimator",
        label,
        lambda: estimator.var_estimator,
        names=targets,
        columns=targets,
        derive=lambda get: as_matrix(get("coefficients")) @ as_matrix(get("var_x")) @ as_matrix(get("coefficients")).H,
    )
    report.add(
        "rho",
        "correlation ρ",
        estimator.rho,
        wanted=moments.cov.shape == (1, 1) and not problem.as_correlations,
        derive=rho_from,
    )


def _add_moments(report: Report, problem: LinearProblem, observed: list[str]) -> None:
    moments, targets = problem.moments, problem.targets
    theta = lettered(targets[0]) if len(targets) == 1 else "Θ"
    x = lettered(observed[0]) if len(observed) == 1 else "X"
    is_shown = not problem.as_correlations

    def add_mean(key: str, symbol: str, mean: Matrix, names: Value) -> None:
        report.add(key, f"E[{symbol}]", mean.entries, names=names, entry_label="E[{}]".format, wanted=is_shown)

    def add_pair(key: str, raw_key: str, label: str, central: Matrix | None, left: str, right: str) -> None:
        def value() -> Matrix:
            return central or moments.target_variance()

        def outer(get: Lookup) -> Matrix:
            return as_matrix(get(left)) @ as_matrix(get(right)).H

        names = {"names": report.entries[left].names, "columns": report.entries[right].names, "wanted": is_shown}
        report.add(key, label, value, derive=lambda get: as_matrix(get(raw_key)) - outer(get), **names)
        report.add(raw_key, raw_key, lambda: value() + outer(report.__getitem__), **names)

    add_mean("mean_theta", theta, moments.mean_theta, targets)
    add_mean("mean_x", x, moments.mean_x, observed)
    add_pair("var_theta", "moment_theta_theta", f"var({theta})", moments.var_theta, "mean_theta", "mean_theta")
    add_pair("var_x", "moment_xx", f"var({x})", moments.var_x, "mean_x", "mean_x")
    add_pair("cov", "moment_theta_x", f"cov({theta}, {x})", moments.cov, "mean_theta", "mean_x")
    report.entries["cov"] = report.entries["cov"]._replace(entry_label=lambda name: f"cov({theta}, {name})")
    report.add("constants", "constant", lambda: dict(problem.constants or {}))
    for key, meant in mistaken_keys(targets, observed).items():
        report.entries[key] = report.entries[key]._replace(mistaken_for=meant)
    report.named = lambda key: NamedMoments(report, problem).find(key)
