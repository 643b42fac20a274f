"""The working of `mmse`."""

from collections.abc import Iterator
from contextlib import suppress

import sympy

from lmscli.calculus.atoms import Expr
from lmscli.calculus.scalars import in_rising_order
from lmscli.commands.mmse.bayes import BayesWorking
from lmscli.commands.mmse.solution import MmseSolution
from lmscli.commands.shared.models.linear import moment_steps
from lmscli.errors import NoAnswer
from lmscli.probability.inference.disintegration import Stratum
from lmscli.probability.inference.quantiles import standard_normal_quantile
from lmscli.probability.inference.working import (
    constant_steps,
    factor_part,
    integrals_of,
    limited,
    range_text,
    value_part,
)
from lmscli.report.entries import Report
from lmscli.report.style import hatted, lettered, side_names
from lmscli.solver.steps import Factor, Line, Step, step

_MOST_NORMAL_DRAWS = 4  # a larger normal model is shown by its moments alone


def steps(solution: MmseSolution, results: Report) -> Iterator[Step]:
    """Yield the steps of the solution. A part whose result could not be found is left out."""
    yield from constant_steps(solution.estimation.means.model)
    if solution.solver.is_by_moments:
        parts = [part(solution, results) for part in (_normal_bayes_steps, _linear_steps, _normal_steps)]
    else:
        parts = [_target_steps(solution, results, place) for place in solution.places]
        parts += [part(solution, results) for part in (_error_steps, _map_error_steps, _linear_steps)]
    for part in parts:
        with suppress(NoAnswer):
            yield from part


def _target_steps(solution: MmseSolution, results: Report, place: int) -> Iterator[Step]:
    """Yield the posterior of one target and what follows from it or, with no formula for that, its mean alone."""
    solver, name = solution.solver, lettered(solution.targets[place])
    direct, working = solver.given.directly(solver.targets[place]), None
    with suppress(NoAnswer):
        results["posterior"]
        working = BayesWorking(solution, results, place)
    if direct is not None:
        text = "Given the observations, the rest of the model has known moments, so the mean needs no density."
        yield step(text, (f"E[{name} | {solution.x}] = ", value_part(direct, solver.shown)))
    if working is None:
        yield from _ratio_steps(solution, place) if direct is None else ()
        return
    parts = [working.result_steps("The posterior follows from the model.", False)]
    if direct is None:
        with suppress(NoAnswer):
            parts = [iter(list(working.posterior_steps()))]
        parts.append(working.moment_steps(1))
    parts += [working.moment_steps(2), working.mode_steps()]
    parts += [working.interval_steps()] if solution.shows_intervals() else []
    for part in parts:
        with suppress(NoAnswer):
            yield from part


def _ratio_steps(solution: MmseSolution, place: int) -> Iterator[Step]:
    """Yield the mean of a posterior as a ratio of two integrals over the joint law."""
    solver, given, shown = solution.solver, solution.solver.given, solution.solver.shown
    name, target = lettered(solution.targets[place]), solver.targets[place]
    points, at = solver.points, solution.at_text() if solver.has_numbers else solution.x
    if solver.has_numbers and not given.evidence_at(points):
        points, at = given.symbols, solution.x
    found = in_rising_order(given.strata([target], points), Stratum.whole_region)
    evidence, mean = f"{'f' if any(stratum.order for stratum in found) else 'P'}({at})", f"E[{name} | {at}]"

    def lines(label: str, index: int, quantity: Expr) -> Iterator[Line]:
        layer = given.layer(quantity, points)
        for stratum in found:
            integrals = integrals_of(stratum.pieces_in(layer, points), shown)
            yield (f"{label} = ", *integrals, value_part(stratum.simplest(index), shown), *_where(stratum, solution))

    def quotient(stratum: Stratum) -> Line:
        top, bottom = (factor_part(stratum.simplest(index), shown) for index in (1, 0))
        return (f"{mean} = ", top, "/", bottom, " = ", value_part(stratum.ratio(1), shown), *_where(stratum, solution))

    text = "The evidence is the joint law, added up over all that is not observed."
    yield from limited(text, lines(evidence, 0, sympy.S.One))
    text = f"Do the same with each outcome weighted by {name}."
    yield from limited(text, lines(f"{mean}·{evidence}", 1, given.reduced(target)))
    yield from limited("By Bayes' rule their ratio is the mean of the posterior.", map(quotient, found))


def _normal_bayes_steps(solution: MmseSolution, results: Report) -> Iterator[Step]:
    """Yield Bayes' rule for a small normal model in which the one target is drawn first."""
    solver = solution.solver
    draws = solution.model.ancestry(*solver.targets, *solver.observations)
    is_prior = solver.is_normal and 1 < len(draws) <= _MOST_NORMAL_DRAWS and list(draws[0].variables) == solver.targets
    if is_prior and solver.linear.system.is_regular and results["posterior"]:
        yield from BayesWorking(solution, results, 0).posterior_steps()


def _normal_steps(solution: MmseSolution, results: Report) -> Iterator[Step]:
    """Yield the posterior of a jointly normal model, its highest point and its interval."""
    if not solution.solver.is_normal:
        return
    names = list(map(lettered, solution.targets))
    lines: list[Line] = [
        line
        for name, family, mode in zip(names, results["posterior_family"], results["map"], strict=True)
        for line in ((f"{name} | {solution.at_text()} ~ {family}",), (f"highest at {name} = ", mode))
    ]
    text = "The posterior is normal, with that mean and with the error as its variance. It is highest at its mean."
    yield from limited(text, lines)
    for place in solution.places if solution.shows_intervals() else ():
        normal, (low, high) = solution.solver.normal_posterior(place), results["intervals"][place]
        z = value_part(standard_normal_quantile((1 + solution.level.expr()) / 2))
        yield step(
            f"The credible interval of {names[place]} is its mean, give or take z standard deviations.",
            ("z = ", z),
            (value_part(normal.mean), " ± z·√", factor_part(normal.variance), " gives ", low, " to ", high),
        )


def _map_error_steps(solution: MmseSolution, results: Report) -> Iterator[Step]:
    if len(solution.targets) == 1:
        error = results["map_mse"]
        yield step(
            "The MAP rule, taken as a function g of the observation, has an error of its own.",
            (f"g({solution.x}) = ", solution.map_rules[0]),
            (f"E[({solution.theta} − g({solution.x}))²] = ", error),
        )
        yield from BayesWorking(solution, results, 0).error_probability_steps()


def _where(stratum: Stratum, solution: MmseSolution) -> Line:
    text = range_text(stratum.whole_region(), solution.solver.shown)
    return (f",   for {text}",) if text else ()


def _error_steps(solution: MmseSolution, results: Report) -> Iterator[Step]:
    mse, theta, x = results["mse"], solution.theta, solution.x
    integrals = integrals_of(solution.solver.error_pieces, solution.solver.shown)
    yield step(
        "The mean squared error is the mean of that variance.", (f"mse = E[var({theta} | {x})] = ", *integrals, mse)
    )
    yield step(
        "By the law of total variance, the rest of the target's variance is the estimator's.",
        (
            f"var(E[{theta} | {x}]) = var({theta}) − mse = ",
            results["var_theta"],
            " − ",
            Factor(mse),
            " = ",
            results["var_estimator"],
        ),
    )


def _linear_steps(solution: MmseSolution, results: Report) -> Iterator[Step]:
    solver, (theta, x) = solution.solver, side_names(solution.targets, list(solution.estimation.observations))
    estimators = results["linear_estimator"]
    yield from moment_steps(solution.estimation, solver.derived)
    moments, linear = solver.derived.moments, solver.linear
    text = "These give the linear estimator, for comparison."
    if solver.is_by_moments:
        kind = "jointly normal" if solver.is_normal else "elliptical"
        text = f"The variables are {kind}, so the posterior is symmetric about the linear estimator, which is its mean."
    is_scalar = moments.cov.shape == (1, 1) and linear.system.is_regular
    quotient: Line = (Factor(moments.cov[0, 0]), "/", Factor(moments.var_x[0, 0]), " = ") if is_scalar else ()
    lines: list[Line] = [
        (
            f"K = cov({theta}, {x}) var({x})⁻¹ = ",
            *quotient,
            linear.coefficients[0, 0] if is_scalar else linear.coefficients,
        )
    ]
    for name, estimator in zip(solution.targets[:4], estimators, strict=False):
        lines.append((f"{hatted(name)} = E[{lettered(name)}] + K·({x} − E[{x}]) = ", estimator))
    with suppress(NoAnswer):
        explained = Factor(linear.var_estimator.trace())
        lines.append(
            (
                f"mse = var({theta}) − K·cov({x}, {theta}) = ",
                results["var_theta"],
                " − ",
                explained,
                " = ",
                results["linear_mse"],
            )
        )
    yield step(text, *lines)
