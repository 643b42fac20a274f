"""Describing a nonlinear least-squares solution."""

from collections.abc import Iterable, Sequence

from lmscli.algebra.scope import current
from lmscli.commands.nls.appraisal import appraisal, minimum_near, why_equivalent
from lmscli.commands.nls.boundaries import add_constraints, add_jumps
from lmscli.commands.nls.equation import FittedFormula
from lmscli.commands.nls.solution import NlsSolution
from lmscli.commands.shared.curves.failures import listed, point_text, short
from lmscli.commands.shared.fits.analysis_report import add_analysis, criteria_keys
from lmscli.commands.shared.fits.groups import Groups
from lmscli.commands.shared.fits.uncertainty import add_predictions, add_uncertainty, note_uncounted_rows
from lmscli.commands.shared.fits.variant import Variant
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
from lmscli.syntax.printing import to_text

_CHAIN = ["solution", "equation", "fitted", "residual", "rss", "dof", "residual_sd", "covariance", "std_errors"]
_CHAIN += ["r_squared", "prediction", "derived"]
_SYMMETRIES = {
    "turn": "{} a whole turn further on",
    "sign": "the sign of {} reversed",
    "swap": "the values of {} exchanged",
}


def report(solution: NlsSolution | Groups[NlsSolution]) -> Report:
    """Describe a nonlinear fit: its keys, how they are shown and judged, its steps and its plot."""
    if isinstance(solution, Groups):
        from lmscli.commands.shared.fits.groups_report import groups_report

        return groups_report(solution, report)
    problem, analysis = solution.problem, solution.analysis
    qualities = {"constrained": problem.curve.constraints, "weighted": problem.weight_kind, "nonlinear": True}
    described = Report(f"{' '.join(word for word in qualities if qualities[word])} least squares".capitalize())
    _add_solution(described, solution)
    _add_rows(described, solution)
    quality, *uncertainty = add_uncertainty(described, solution.inference, problem.curve.parameters)
    holding = [add_jumps(described, solution)]
    holding += [add_constraints(described, solution, report)] if problem.curve.constraints else []
    analysed = add_analysis(described, analysis)
    criteria = [key for key in criteria_keys(analysis) if key != "adjusted_r_squared"]
    described.sections = [
        Section("Solution", ["solution"], "parameter"),
        *_add_predictions(described, solution),
        *(section for variant in (*analysed, *holding) for section in variant.sections),
        quality._replace(keys=["rows", *quality.keys, *criteria]),
        *uncertainty,
        *([Section("Rows", ["fitted", "residual"], "row")] if problem.data.rows <= MOST_ROWS else []),
        *(section for variant in analysed for section in variant.last_sections),
    ]
    described.chain, described.save = list(_CHAIN), solution.save
    _add_notes(solution)
    _add_homework(described, solution, [*holding, *analysed])
    return described


def _add_homework(described: Report, solution: NlsSolution, variants: Sequence[Variant]) -> None:
    problem = solution.problem

    def steps() -> Iterable[Step]:
        from lmscli.commands.nls.steps import curve_steps

        return curve_steps(described, solution, variants)

    def identities() -> Iterable[Identity]:
        from lmscli.commands.nls.identities import curve_identities

        return [
            *curve_identities(described, solution),
            *(each for variant in variants for each in variant.identities()),
        ]

    def slips() -> Iterable[Slip]:
        from lmscli.commands.nls.slips import curve_slips

        return [*(each for variant in variants for each in variant.slips()), *curve_slips(described, solution, report)]

    def figure() -> list[Panel]:
        from lmscli.commands.shared.fits.figures import formula_figure
        from lmscli.commands.shared.fits.uncertainty_figures import ellipse_panels

        curve = problem.curve
        values = dict(zip(curve.parameters, described["solution"], strict=True))
        try:
            panels = formula_figure(
                problem.columns, problem.response, curve.completed, values, problem.also, solution.analysis
            )
        except InputError as error:
            raise NoAnswer(error.message) from None
        return [*panels, *ellipse_panels(solution.inference, curve.parameters)]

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
    report.add("solution", "estimate", lambda: fit.estimate, names=names, main=True, **details)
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
    at = solution.prediction_gradients, solution.prediction, problem.at[1]
    sections = add_predictions(report, solution.inference, at, solution.analysis.new_weight)
    entry = report.entries["prediction"]
    report.entries["prediction"] = entry._replace(derive=lambda get: solution.prediction_at(get("solution")))
    return sections


def _add_notes(solution: NlsSolution) -> None:
    problem, search, inference = solution.problem, solution.search, solution.inference
    scope, names = current(), problem.curve.parameters
    if not problem.curve.unconstrained.nonlinear:
        scope.note("This formula is linear in its parameters: ls and wls solve it exactly.")
    elif search.is_from_start:
        scope.note("This is the minimum that --start leads to.")
    elif any(name in problem.start for name in problem.curve.unconstrained.nonlinear):
        scope.caution("--start led to no minimum, so this is the lowest one that a search found.")
    else:
        scope.note("This is the lowest minimum that a search found.")
    if search.lower:
        scope.caution(
            f"This minimum is only local: the rss is lower, {short(search.lower.expansion.rss)}, at "
            f"{point_text(names, search.lower.point)}. Without --start, the search leads there."
        )
    elif search.is_lower_elsewhere:
        scope.caution("This minimum is only local: the rss is lower elsewhere. Without --start, the search says why.")
    if symmetry := solution.symmetry:
        change = _SYMMETRIES[symmetry.kind].format(listed(symmetry.moved))
        following = f", and {listed(symmetry.following)} changed to match" if symmetry.following else ""
        scope.caution(f"The solution is not unique: the fitted values are the same with {change}{following}.")
    has_bars = (inference.fit.dof > 0 or inference.is_known) and not inference.fit.why_no_error_bars
    if problem.curve.unconstrained.nonlinear and has_bars:
        scope.note("The error bars and tests are approximate: they are those of the model linearised at the minimum.")
    if solution.minimum.corners and has_bars and (inference.is_known or not inference.fit.rss.is_zero()):
        scope.caution("A corner of the curve lies on a data point: the error bars are those on one side of it.")
    if places := [
        " and ".join(f"{name} = {to_text(x)}" for name, x in row.items()) for row in solution.places_of_limits
    ]:
        more = ", …" if len(places) > 3 else ""
        scope.note(f"At {', at '.join(places[:3])}{more} the formula has no value, so its limit is used.")
    note_uncounted_rows(inference.fit.sums)
    if collinear := [names[place] for place in inference.collinear_columns(problem.curve.intercept)]:
        scope.caution(
            f"The effects of {listed(collinear)} on the fit are nearly collinear. The answer is right for the data as "
            "given, but a small change in them would move it far. Measuring x from within the data may help, or "
            "fewer parameters."
        )
