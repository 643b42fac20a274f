"""The entries of a total least-squares report."""

from collections.abc import Collection

from lmscli.algebra.decimals import decimal_text
from lmscli.algebra.matrix import Matrix
from lmscli.algebra.scope import current
from lmscli.commands.shared.fits.solution import add_solution, other_minimisers
from lmscli.commands.tls.fit import TotalFit, Vertical
from lmscli.commands.tls.homework import total_identities, total_slips, total_steps
from lmscli.errors import NoAnswer
from lmscli.grading.notations import judge_singular_values
from lmscli.inputs.designs import Design
from lmscli.inputs.terms import label_of
from lmscli.report.combination import Combination
from lmscli.report.entries import Lookup, Report, Section, Value, as_matrix, require_listed
from lmscli.report.judgement import Path
from lmscli.report.style import Style
from lmscli.solver.least_squares import Fit, Sums
from lmscli.solver.normal import best_solution


def total_report(design: Design, sums: Sums) -> Report:
    try:
        fit = TotalFit(sums, design.model.intercept)
    except Vertical as vertical:
        raise _explained(vertical, design) from None
    report, names = Report("Total least squares"), design.model.parameters

    def appraise(answer: Value) -> str:
        own, best = map(Style().words, (fit.objective(as_matrix(answer)), fit.rss))
        return f"Its squared correction is {own}, against the least, {best}."

    def from_rss(get: Lookup) -> Value:
        return fit.through_means(best_solution(*fit.equations(get("rss")))).entries()

    def residual(get: Lookup) -> Value:
        require_listed(sums.rows)
        return (design.response - design.matrix @ as_matrix(get("solution"))).entries()

    def correction(get: Lookup) -> Matrix:
        return fit.correction(as_matrix(get("solution")), as_matrix(get("residual"))).take(
            columns=[*fit.noisy, sums.size]
        )

    def varies(checked: Collection[str], path: Path) -> str:
        is_open = not fit.is_unique and not fit.rss.is_zero() and "solution" not in checked
        return "It depends on which of the solutions is taken: check solution too." if is_open else ""

    columns = [
        *(names[place] for place in fit.noisy),
        label_of(design.model.response) if design.model.response else "b",
    ]
    add_solution(
        report,
        design.model,
        design.columns,
        fit.solution,
        is_best=lambda mine: not fit.is_unique and fit.objective(mine).equals(fit.rss),
        directions=fit.directions,
        appraise=appraise,
        derive=from_rss,
    )
    report.add("unique", "unique", lambda: fit.is_unique)
    report.add("rows", "rows", lambda: sums.rows)
    report.add("scatter", "S", lambda: fit.scatter, names=columns, columns=columns)
    report.add(
        "singular_values",
        "σ",
        lambda: fit.spectrum.singular_values(sums.rows, may_nest=False),
        notation=judge_singular_values,
    )
    report.add("rss", "rss (squared correction)", lambda: fit.rss)
    report.add("residual", "residual", lambda: residual(report.__getitem__), derive=residual, varies=varies)
    report.add(
        "correction",
        "[ΔA Δb]",
        lambda: correction(report.__getitem__),
        columns=columns,
        derive=correction,
        varies=varies,
    )
    report.add(
        "ls_solution",
        "ordinary ls",
        lambda: Fit(sums).solution.entries(),
        names=names,
        **other_minimisers(lambda: Fit(sums)),
    )
    report.chain = ["rss", "solution", "equation", "residual", "correction"]
    report.sections = [
        Section("Solution", ["solution"], "parameter"),
        Section("Quality of the fit", ["rows", "unique", "rss"]),
        Section("Singular values of [A b]" + ", centred" * (fit.intercept is not None), ["singular_values"]),
        Section("With errors in b alone", ["ls_solution"], "parameter"),
    ]
    _add_notes(fit)
    report.steps = lambda: total_steps(report, design, fit)
    report.identities = lambda: total_identities(report, design, fit)
    report.slips = lambda: total_slips(report, fit)

    def figure() -> Value:
        from lmscli.commands.tls.figure import total_figure

        return total_figure(report, design, fit)

    report.figure = figure
    return report


def _explained(vertical: Vertical, design: Design) -> NoAnswer:
    model = design.model
    if not (model.response and design.columns):
        return NoAnswer(
            f"{vertical.message} Each singular vector of [A b] for its smallest singular value ends in 0.",
            "The correction nears its least size only as θ grows without bound. Try lmscli ls.",
        )
    terms = [term for place, term in enumerate(model.terms) if place != model.intercept]
    side, style = Combination(vertical.normal, terms, design.columns.names), Style()
    left = style.exact(side) or side.written(lambda value: decimal_text(value, style.digits))
    shape = {1: "line", 2: "plane"}.get(len(terms), "hyperplane")
    return NoAnswer(
        f"{vertical.message} {'The' if vertical.is_unique else 'A'} closest {shape} is vertical: "
        f"{left} = {style.exact(vertical.level) or style.decimal(vertical.level)}.",
        f"It cannot be solved for {label_of(model.response)}. Fit another variable in its place, or use lmscli ls.",
    )


def _add_notes(fit: TotalFit) -> None:
    scope = current()
    scope.note("Errors in A and b are taken to be of the same size, so the answer depends on their units.")
    if fit.intercept is not None:
        scope.note("The intercept is free of error: the fit passes through the means.")
    if not fit.is_unique:
        what = "the one" if fit.intercept is None else "the one with the slopes"
        is_wide = fit.sums.rows < fit.sums.size
        why = "there are fewer rows than unknowns" if is_wide else "the smallest singular value repeats"
        scope.caution(f"The solution is not unique, for {why}; this is {what} of minimum norm.")
    if fit.sums.gram.is_complex:
        scope.note("The data are complex, so every transpose is a conjugate transpose.")
