"""Describing a nonlinear least-squares solution."""

from collections.abc import Iterable

from lmscli.algebra.scope import current
from lmscli.commands.nls.appraisal import appraisal, minimum_near, why_equivalent
from lmscli.commands.nls.equation import FittedFormula
from lmscli.commands.nls.solution import NlsSolution
from lmscli.commands.nls.solver.failures import listed, point_text, short
from lmscli.commands.shared.fits.uncertainty import add_predictions, add_uncertainty, note_uncounted_rows
from lmscli.errors import InputError, NoAnswer
from lmscli.inputs.terms import label_of
from lmscli.report.entries import (
    Identity,
    Lookup,
    Report,
    Section,
    Slip,
    Statement,
    Value,
    absent,
    as_matrix,
    require_listed,
)
from lmscli.report.figures import Panel
from lmscli.report.layout import MOST_ROWS
from lmscli.solver.steps import Step

_CHAIN = ["solution", "equation", "fitted", "residual", "rss", "dof", "residual_sd", "covariance", "std_errors"]
_CHAIN += ["r_squared", "prediction"]


def report(solution: NlsSolution) -> Report:
    """Describe a nonlinear fit: its keys, how they are shown and judged, its steps and its plot."""
    problem, inference = solution.problem, solution.inference
    report = Report("Weighted nonlinear least squares" if problem.weight_kind else "Nonlinear least squares")
    _add_solution(report, solution)
    _add_rows(report, solution)
    quality, *uncertainty = add_uncertainty(report, inference, problem.curve.parameters)
    report.sections = [
        Section("Solution", ["solution"], "parameter"),
        *_add_predictions(report, solution),
        quality._replace(keys=["rows", *quality.keys]),
        *uncertainty,
        *([Section("Rows", ["fitted", "residual"], "row")] if problem.data.rows <= MOST_ROWS else []),
    ]
    report.chain, report.save = list(_CHAIN), solution.save
    _add_notes(solution)
    _add_homework(report, solution)
    return report


def _add_homework(described: Report, solution: NlsSolution) -> None:
    problem = solution.problem

    def steps() -> Iterable[Step]:
        from lmscli.commands.nls.steps import curve_steps

        return curve_steps(described, solution)

    def identities() -> Iterable[Identity]:
        from lmscli.commands.nls.identities import curve_identities

        return curve_identities(described, solution)

    def slips() -> Iterable[Slip]:
        from lmscli.commands.nls.slips import curve_slips

        return curve_slips(described, solution, report)

    def figure() -> list[Panel]:
        from lmscli.commands.shared.fits.figures import formula_figure

        values = dict(zip(problem.curve.parameters, described["solution"], strict=True))
        try:
            return formula_figure(problem.columns, problem.response, problem.curve.formula, values, problem.also)
        except InputError as error:
            raise NoAnswer(error.message) from None

    described.steps, described.identities, described.slips, described.figure = steps, identities, slips, figure


def _add_solution(report: Report, solution: NlsSolution) -> None:
    problem, fit, names = solution.problem, solution.fit, solution.problem.curve.parameters

    def accepts(answer: Value) -> str | None:
        return why_equivalent(solution, as_matrix(answer).entries())

    def nearest(answer: Value) -> Value:
        return minimum_near(solution, as_matrix(answer).entries())

    def appraise(answer: Value) -> str:
        return appraisal(solution, as_matrix(answer).entries())

    def equation(get: Lookup) -> FittedFormula:
        return FittedFormula(problem, get("solution"))

    report.variables = problem.predictors
    report.headline = lambda: [Statement(label_of(problem.response), report["equation"])]
    report.add("parameters", "parameters", lambda: names)
    details = {"accepts": accepts, "nearest": nearest, "appraise": appraise}
    report.add("solution", "estimate", fit.solution.entries, names=names, main=True, **details)
    report.add(
        "equation",
        "fitted equation",
        lambda: equation(report.__getitem__),
        accepts=lambda answer: accepts(answer.coefficients),
        nearest=lambda answer: answer.with_coefficients(nearest(answer.coefficients)),
        appraise=lambda answer: appraise(answer.coefficients),
        derive=equation,
        subject=problem.response,
    )
    unproved = "Only the minimum's own neighbourhood is examined: another, far off, may be as low."
    normal = "JᵀWJ" if problem.weight_kind else "JᵀJ"
    report.add("case", "case", lambda: fit.case)
    report.add("consistent", "the curve meets every point", fit.rss.is_zero)
    report.add("rank", "rank", lambda: fit.rank)
    report.add("unique", "unique", absent(unproved), wanted=False)
    report.add("normal_matrix", normal, lambda: fit.sums.normal_matrix, names=names, columns=names)
    report.add("rows", "rows", lambda: problem.data.rows)


def _add_rows(report: Report, solution: NlsSolution) -> None:
    problem, fit, curve = solution.problem, solution.fit, solution.problem.curve

    def fitted(get: Lookup) -> Value:
        require_listed(problem.data.rows, "Use --residuals PATH.")
        return solution.fitted_at(get("solution"))

    def residual(get: Lookup) -> Value:
        return [response - value for value, response in zip(get("fitted"), solution.responses, strict=True)]

    def rss(get: Lookup) -> Value:
        return solution.weighted_square(get("residual"))

    def jacobian() -> Value:
        require_listed(problem.data.rows)
        return solution.jacobian

    report.add("fitted", "fitted", lambda: fitted(report.__getitem__), derive=fitted)
    report.add("residual", "residual", lambda: residual(report.__getitem__), derive=residual)
    report.add("jacobian", "J", jacobian, columns=curve.parameters, wanted=False)
    report.add("rss", "weighted rss" if problem.weight_kind else "rss", lambda: fit.rss, derive=rss)


def _add_predictions(report: Report, solution: NlsSolution) -> list[Section]:
    problem = solution.problem
    if not problem.at:
        return add_predictions(report, solution.inference, None, None)
    at = solution.prediction_gradients, solution.prediction_at(solution.fit.solution.entries()), problem.at[1]
    sections = add_predictions(report, solution.inference, at, problem.new_weight)
    entry = report.entries["prediction"]
    report.entries["prediction"] = entry._replace(derive=lambda get: solution.prediction_at(get("solution")))
    return sections


def _add_notes(solution: NlsSolution) -> None:
    problem, search, inference = solution.problem, solution.search, solution.inference
    scope, names = current(), problem.curve.parameters
    if not problem.curve.nonlinear:
        scope.note("This formula is linear in its parameters: ls and wls solve it exactly.")
    elif search.is_from_start:
        scope.note("This is the minimum that --start leads to.")
    elif any(name in problem.start for name in problem.curve.nonlinear):
        scope.caution("--start led to no minimum, so this is the lowest one that a search found.")
    else:
        scope.note("This is the lowest minimum that a search found.")
    if search.lower:
        point, rss = search.lower
        scope.caution(
            f"This minimum is only local: the rss is lower, {short(rss)}, at {point_text(names, point)}. "
            "Without --start, the search leads there."
        )
    if solution.has_symmetric_twin:
        scope.caution("The solution is not unique: a change of sign, of phase or of the order of terms fits as well.")
    if problem.curve.nonlinear and (inference.fit.dof > 0 or inference.is_known):
        scope.note("The error bars and tests are approximate: they are those of the model linearised at the minimum.")
    if problem.curve.branches_at and inference.is_known:
        scope.caution("A corner of the curve lies on a data point: the error bars are those on one side of it.")
    note_uncounted_rows(inference.fit.sums)
    if collinear := [names[place] for place in inference.collinear_columns(problem.curve.intercept)]:
        scope.caution(
            f"The effects of {listed(collinear)} on the fit are nearly collinear. The answer is right for the data as "
            "given, but a small change in them would move it far. Measuring x from within the data may help, or "
            "fewer parameters."
        )
