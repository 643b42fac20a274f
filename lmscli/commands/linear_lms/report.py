"""Describing the solution of `linear-lms`. The forms that need SymPy are loaded only when they are used."""

from typing import TYPE_CHECKING

from lmscli.commands.shared.estimators.report import estimator_report
from lmscli.commands.shared.estimators.solution import LinearSolution
from lmscli.report.entries import Report

if TYPE_CHECKING:
    from lmscli.commands.linear_lms.model_form import ModelSolution


def report(solution: "LinearSolution | ModelSolution") -> Report:
    """Describe the estimator, its error and its moments."""
    if isinstance(solution, LinearSolution):
        return estimator_report(solution)
    from lmscli.commands.linear_lms.model_form import model_report

    return model_report(solution)
