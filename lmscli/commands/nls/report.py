"""The entries of a nonlinear fit's report."""

from collections.abc import Iterable

import numpy as np
from flint import arb, arb_mat, ctx

from lmscli.algebra.matrix import Matrix
from lmscli.algebra.scalar import Scalar, scalar
from lmscli.algebra.scope import current
from lmscli.commands.nls.equation import FittedFormula
from lmscli.commands.nls.problem import CurveProblem, real_balls
from lmscli.commands.nls.solver.expansion import Point, values_at
from lmscli.commands.nls.solver.failures import listed, point_text, short
from lmscli.commands.nls.solver.linearised import LinearisedFit, NonlinearInference
from lmscli.commands.nls.solver.minimise import Located, is_one_of_twins
from lmscli.commands.nls.solver.observations import as_balls
from lmscli.commands.shared.fits.uncertainty import add_predictions, add_uncertainty, note_uncounted_rows
from lmscli.errors import InputError, NoAnswer
from lmscli.inputs.terms import label_of
from lmscli.report.entries import Lookup, Report, Section, Statement, Value, absent, as_matrix, require_listed
from lmscli.report.layout import MOST_ROWS

_CHAIN = ["solution", "equation", "fitted", "residual", "rss", "dof", "residual_sd", "covariance", "std_errors"]
_CHAIN += ["r_squared", "prediction"]


def curve_report(problem: CurveProblem, located: Located, fit: LinearisedFit) -> Report:
    report = Report("Weighted nonlinear least squares" if problem.weight_kind else "Nonlinear least squares")
    inference = NonlinearInference(fit, problem.level, problem.known_scale)
    _add_solution(report, problem, fit)
    _add_rows(report, problem, fit)
    quality, *uncertainty = add_uncertainty(report, inference, problem.curve.parameters)
    report.sections = [
        Section("Solution", ["solution"], "parameter"),
        *_add_predictions(report, problem, inference),
        quality._replace(keys=["rows", *quality.keys]),
        *uncertainty,
        *([Section("Rows", ["fitted", "residual"], "row")] if problem.data.rows <= MOST_ROWS else []),
    ]
    report.chain = list(_CHAIN)
    _add_notes(problem, located, inference)
    _add_homework(report, problem, located, inference)
    return report


def _add_homework(report: Report, problem: CurveProblem, located: Located, inference: NonlinearInference) -> None:
    def steps() -> Value:
        from lmscli.commands.nls.working import curve_steps

        return curve_steps(report, problem, located, inference)

    def identities() -> Value:
        from lmscli.commands.nls.identities import curve_identities

        return curve_identities(report, problem, located.minimum)

    def slips() -> Value:
        from lmscli.commands.nls.slips import curve_slips

        return curve_slips(report, problem, inference.fit, lambda other, fit: curve_report(other, located, fit))

    def figure() -> Value:
        from lmscli.commands.shared.fits.figures import formula_figure

        values = dict(zip(problem.curve.parameters, report["solution"], strict=True))
        try:
            return formula_figure(problem.columns, problem.response, problem.curve.formula, values, problem.also)
        except InputError as error:
            raise NoAnswer(error.message) from None

    report.steps, report.identities, report.slips, report.figure = steps, identities, slips, figure


def _add_solution(report: Report, problem: CurveProblem, fit: LinearisedFit) -> None:
    names = problem.curve.parameters

    def accepts(answer: Value) -> str | None:
        from lmscli.commands.nls.appraisal import why_equivalent

        return why_equivalent(problem, fit, as_matrix(answer).entries())

    def nearest(answer: Value) -> Value:
        from lmscli.commands.nls.appraisal import minimum_near

        return minimum_near(problem, as_matrix(answer).entries())

    def appraise(answer: Value) -> str:
        from lmscli.commands.nls.appraisal import appraisal

        return appraisal(problem, fit, as_matrix(answer).entries())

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


def _add_rows(report: Report, problem: CurveProblem, fit: LinearisedFit) -> None:
    curve, data, bits = problem.curve, problem.data, ctx.prec

    def listed_values(slots: list[int], point: Point) -> arb_mat:
        return as_balls(values_at(curve, slots, point, data.whole.given), data.rows)

    def fitted(get: Lookup) -> Value:
        require_listed(data.rows, "Use --residuals PATH.")
        with ctx.workprec(bits):
            return _scalars(listed_values([curve.value], real_balls(get("solution"))).entries())

    def residual(get: Lookup) -> Value:
        return [
            response - value for value, response in zip(get("fitted"), map(scalar, data.whole.response), strict=True)
        ]

    def rss(get: Lookup) -> Value:
        return scalar(data.weighted_square(real_balls(get("residual"))))

    def jacobian() -> Value:
        require_listed(data.rows)
        return Matrix(listed_values(curve.slopes, fit.minimum.point).transpose())

    report.add("fitted", "fitted", lambda: fitted(report.__getitem__), derive=fitted)
    report.add("residual", "residual", lambda: residual(report.__getitem__), derive=residual)
    report.add("jacobian", "J", jacobian, columns=curve.parameters, wanted=False)
    report.add("rss", "weighted rss" if problem.weight_kind else "rss", lambda: fit.rss, derive=rss)


def _scalars(balls: Iterable[arb]) -> list[Scalar]:
    values = list(balls)
    if not all(value.is_finite() for value in values):
        raise NoAnswer("The model has no value in one of the rows.")
    return [scalar(value) for value in values]


def _add_predictions(report: Report, problem: CurveProblem, inference: NonlinearInference) -> list[Section]:
    if not problem.at:
        return add_predictions(report, inference, None, None)
    curve, (given, labels) = problem.curve, problem.at

    def predicted(point: Point) -> list[Scalar]:
        values = np.broadcast_to(values_at(curve, [curve.value], point, given)[0], len(labels))
        for label, value in zip(labels, values, strict=True):
            if not value.is_finite():
                raise NoAnswer(f"The fitted model has no value {label}.", "Predict where it is defined.")
        return _scalars(values)

    point = inference.fit.minimum.point
    rows = Matrix(as_balls(values_at(curve, curve.slopes, point, given), len(labels)).transpose())
    sections = add_predictions(report, inference, (rows, predicted(point), labels), problem.new_weight)
    entry = report.entries["prediction"]
    report.entries["prediction"] = entry._replace(derive=lambda get: predicted(real_balls(get("solution"))))
    return sections


def _add_notes(problem: CurveProblem, located: Located, inference: NonlinearInference) -> None:
    scope, names = current(), problem.curve.parameters
    if not problem.curve.nonlinear:
        scope.note("This formula is linear in its parameters: ls and wls solve it exactly.")
    elif located.is_from_start:
        scope.note("This is the minimum that --start leads to.")
    elif any(name in problem.start for name in problem.curve.nonlinear):
        scope.caution("--start led to no minimum, so this is the lowest one that a search found.")
    else:
        scope.note("This is the lowest minimum that a search found.")
    if located.lower:
        point, rss = located.lower
        scope.caution(
            f"This minimum is only local: the rss is lower, {short(rss)}, at {point_text(names, point)}. "
            "Without --start, the search leads there."
        )
    if is_one_of_twins(located.minimum, problem.data):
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
