"""Describing the solution of `linear-lms`. The forms that need SymPy are loaded only when they are used."""

from typing import TYPE_CHECKING

from lmscli.commands.linear_lms.solve import solve
from lmscli.commands.shared.estimators.report import estimator_report
from lmscli.commands.shared.estimators.solution import LinearSolution
from lmscli.report.entries import Report

if TYPE_CHECKING:
    from lmscli.commands.linear_lms.model_form import ModelSolution
    from lmscli.commands.shared.samples.linear import LinearFromSamples


def report(solution: "LinearSolution | ModelSolution | LinearFromSamples") -> Report:
    """Describe the estimator, its error and its moments."""
    if isinstance(solution, LinearSolution):
        return estimator_report(solution)
    from lmscli.commands.linear_lms.model_form import ModelSolution, model_report

    if isinstance(solution, ModelSolution):
        return model_report(solution)
    from lmscli.commands.linear_lms.samples_form import samples_report

    return samples_report(solution, lambda options: report(solve(options)))
