"""The report of `lmmse`."""

from lmscli.commands.shared.estimators.report import estimator_report
from lmscli.commands.shared.estimators.solution import LinearSolution
from lmscli.report.entries import Report, absent


def report(solution: LinearSolution) -> Report:
    """Describe the LMMSE estimator. Only the form R w = g has the key `weights`."""
    described = estimator_report(solution, "LMMSE")
    if not solution.problem.as_correlations:
        described.add("weights", "", absent("They belong to the form R w = g.", "Use coefficients."), wanted=False)
    return described
