"""Describing a weighted least-squares solution."""

from lmscli.commands.shared.fits.report import fit_report
from lmscli.commands.shared.fits.solution import FitSolution
from lmscli.report.entries import Report


def report(solution: FitSolution) -> Report:
    """Describe the solution, with the keys that `ls` and `wls` share."""
    return fit_report(solution)
