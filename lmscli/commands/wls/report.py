"""Describing a weighted least-squares solution."""

from lmscli.commands.shared.fits.groups import Groups
from lmscli.commands.shared.fits.report import fit_report
from lmscli.commands.shared.fits.solution import FitSolution
from lmscli.report.entries import Report


def report(solution: FitSolution | Groups[FitSolution]) -> Report:
    """Describe the solution, with the keys that `ls` and `wls` share."""
    if isinstance(solution, Groups):
        from lmscli.commands.shared.fits.groups_report import groups_report

        return groups_report(solution, report)
    return fit_report(solution)
