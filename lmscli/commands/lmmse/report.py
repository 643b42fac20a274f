"""The report of `lmmse`."""

from lmscli.commands.shared.estimators.optional import SURFACE_KEYS, omit
from lmscli.commands.shared.estimators.report import estimator_report
from lmscli.commands.shared.estimators.solution import LinearSolution
from lmscli.report.entries import Report, absent


def report(solution: LinearSolution) -> Report:
    """Describe the LMMSE estimator. Only the form R w = g has the key `weights`."""
    described = estimator_report(solution, "LMMSE")
    if not solution.problem.as_correlations:
        described.add("weights", "", absent("They belong to the form R w = g.", "Use coefficients."), wanted=False)
    if solution.problem.has_surface:
        from lmscli.commands.shared.estimators.surface import add_surface

        hint = "Give --power, which may be a symbol."
        add_surface(described, solution.surface, lambda: solution.estimator.coefficients.T, 1, hint)
    else:
        omit(described, SURFACE_KEYS, "--eigen")
    return described
