"""The working of `mmse`."""

from collections.abc import Iterator
from contextlib import suppress

import sympy

from lmscli.calculus.atoms import Expr
from lmscli.commands.mmse.solution import MmseSolution
from lmscli.commands.shared.models.linear import moment_steps
from lmscli.errors import NoAnswer
from lmscli.probability.inference.disintegration import Stratum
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


def steps(solution: MmseSolution, results: Report) -> Iterator[Step]:
    """Yield the steps of the solution. A part whose result could not be found is left out."""
    yield from constant_steps(solution.estimation.means.model)
    parts = [_linear_steps] if solution.solver.is_by_moments else [_mean_steps, _error_steps, _linear_steps]
    for part in parts:
        with suppress(NoAnswer):
            yield from part(solution, results)


def _mean_steps(solution: MmseSolution, results: Report) -> Iterator[Step]:
    solver, given = solution.solver, solution.solver.given
    at = solution.at_text() if solver.has_numbers else solution.x
    for name, target in zip(map(lettered, solution.targets), solver.targets, strict=True):
        if (direct := given.directly(target)) is not None:
            text = "Given the observations, the rest of the model has known moments, so no density is needed."
            yield step(text, (f"E[{name} | {solution.x}] = ", value_part(direct, solver.shown)))
            continue
        points = solver.points
        if solver.has_numbers and not given.evidence_at(points):
            points, at = given.symbols, solution.x
        found = given.strata([target], points)
        law = "P" if all(stratum.order == 0 for stratum in found) else "f"
        reduced = given.reduced(target)

        def lines(
            label: str, index: int, quantity: Expr, found: list[Stratum] = found, points: list[Expr] = points
        ) -> Iterator[Line]:
            layer = given.layer(quantity, points)
            for stratum in found:
                own = stratum.pieces_in(layer, points)
                value = value_part(stratum.simplest(index), solver.shown)
                yield (f"{label} = ", *integrals_of(own, solver.shown), value, *_where(stratum, solution))

        if name == lettered(solution.targets[0]):
            yield from limited(
                "Find the law of the observation: sum or integrate over everything else.",
                lines(f"{law}({at})", 0, sympy.S.One),
            )
        yield from limited(f"Do the same with each outcome weighted by {name}.", lines(f"E[{name}; {at}]", 1, reduced))
        yield from limited(
            "By Bayes' rule their ratio is the mean of the posterior.",
            (
                (
                    f"E[{name} | {at}] = ",
                    factor_part(stratum.simplest(1), solver.shown),
                    "/",
                    factor_part(stratum.simplest(0), solver.shown),
                    " = ",
                    value_part(stratum.ratio(1), solver.shown),
                    *_where(stratum, solution),
                )
                for stratum in found
            ),
        )
        if len(solution.targets) == 1:
            with suppress(NoAnswer):
                results["conditional_mse"]
                yield from limited(
                    "The second moment gives the variance of the posterior.",
                    _variance_lines(solution, results, given.strata([target, target**2], points), at),
                )


def _variance_lines(solution: MmseSolution, results: Report, found: list[Stratum], at: str) -> Iterator[Line]:
    shown, name = solution.solver.shown, solution.theta
    for stratum in found:
        first, second = stratum.ratio(1), stratum.ratio(2)
        formula = f"var({name} | {at}) = E[{name}² | {at}] − E[{name} | {at}]² = "
        values = (
            value_part(second, shown),
            " − ",
            factor_part(first, shown),
            "² = ",
            value_part(second - first**2, shown),
        )
        yield (formula, *values, *_where(stratum, solution))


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
