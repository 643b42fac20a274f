"""The entries of a recursive fit's report."""

from functools import cache

from lmscli import limits
from lmscli.algebra.matrix import Matrix
from lmscli.algebra.scope import current
from lmscli.commands.rls import homework
from lmscli.commands.rls.problem import RecursiveProblem
from lmscli.commands.shared.fits.parameters import add_solution
from lmscli.errors import NoAnswer
from lmscli.grading.notations import judge_rows_or_columns
from lmscli.report.entries import NotListed, Report, Section, Value, as_matrix
from lmscli.report.layout import MOST_ROWS
from lmscli.report.style import Style
from lmscli.solver.normal import along
from lmscli.solver.recursive import Recursion, Update

# An exact history holds rows·size fractions, each as long as the size; any history costs rows·size³ steps.
_EXACT_HISTORY = 250_000
_HISTORY_STEPS = 10**8


def recursive_report(problem: RecursiveProblem) -> Report:
    final, names = problem.solved(), problem.model.parameters
    report = Report("Recursive least squares")
    _add_solution(report, problem, final)
    report.add("covariance", "P", final.covariance, names=names, columns=names)
    report.add("rows", "rows", lambda: final.rows)
    report.add("cost", "rss + prior term", lambda: final.cost(as_matrix(report["solution"])))
    rss = "weighted rss" if problem.has_noise or problem.forgetting != 1 else "rss"
    report.add("rss", rss, lambda: report["cost"] - final.prior_cost(as_matrix(report["solution"])))
    _add_history(report, problem, final)
    report.sections = [
        Section("Solution", ["solution"], "parameter"),
        Section("Fit", ["rows", "rss", *["cost"] * bool(problem.prior)]),
        Section("Covariance", ["covariance"]),
    ]
    problem.note_conventions()
    noise = "" if problem.has_noise else " for a noise variance of 1"
    current().note(f"P is the inverse of the information matrix{noise}; the residuals do not scale it.")
    if final.rows <= MOST_ROWS:
        report.sections.append(Section("Estimate after each row", ["history"], "row"))
        report.sections.append(Section("Gain at each row", ["gains"], "row"))
    elif final.rows <= limits.LISTED_ROWS:
        current().note("For the estimate and the gain after each row, use --json, --follow or --get history.N.")
    if not final.is_determined:
        current().caution("The rows never determine every parameter. Of the many solutions, this has minimum norm.")
    if final.information.gram.is_complex:
        current().note("The data are complex, so every transpose is a conjugate transpose.")
    report.steps = lambda: homework.recursive_steps(report, problem, final)
    report.identities = lambda: homework.recursive_identities(report, problem, final)
    report.slips = lambda: homework.recursive_slips(report, problem, final, recursive_report)
    report.figure = lambda: homework.recursive_figure(report)
    return report


def _add_solution(report: Report, problem: RecursiveProblem, final: Recursion) -> None:
    solution = final.solution()

    def directions() -> Matrix:
        return Matrix.zeros(solution.height, 0) if final.is_determined else final.information.null_space

    def is_best(mine: Matrix) -> bool:
        return not final.is_determined and along(directions(), mine - solution).equals(mine - solution)

    def appraise(answer: Value) -> str:
        try:
            own, best = (Style().words(final.cost(each)) for each in (as_matrix(answer), solution))
        except NoAnswer as error:
            return error.message
        return f"Its {'rss with the prior term' if problem.prior else 'rss'} is {own}, against the least, {best}."

    add_solution(
        report, problem.model, problem.columns, solution, is_best=is_best, directions=directions, appraise=appraise
    )
    report.add("unique", "unique", lambda: final.is_determined)


def _add_history(report: Report, problem: RecursiveProblem, final: Recursion) -> None:
    names = problem.model.parameters

    @cache
    def updates() -> list[Update]:
        most = min(limits.LISTED_ROWS, _HISTORY_STEPS // final.size**3)
        if final.rows > most:
            raise NotListed(f"They are listed for up to {most:,} rows of this width.", "Use --follow.")
        is_small = final.rows * final.size**2 <= _EXACT_HISTORY
        recursion, found = problem.start(is_small or bool(current().symbols)), []
        for row in problem.single_rows():
            found.append(recursion.update(row))
            if not recursion.rows % 100:
                current().progress("Updating", recursion.rows, final.rows)
        return found

    vectors = {"columns": names, "notation": judge_rows_or_columns}
    report.add("history", "estimate", lambda: [x.estimate and x.estimate.entries() for x in updates()], **vectors)
    report.add("gains", "gain", lambda: [x.gain and x.gain.entries() for x in updates()], **vectors)
    report.add("innovations", "innovation", lambda: [x.innovation for x in updates()])
