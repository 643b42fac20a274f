"""Describing an ordinary least-squares solution."""

from lmscli.commands.shared.fits.groups import Groups
from lmscli.commands.shared.fits.report import fit_report
from lmscli.commands.shared.fits.solution import FitSolution
from lmscli.commands.shared.projections.qr import Factored, add_qr
from lmscli.report.entries import Report
from lmscli.solver.gram_schmidt import GramSchmidt


def report(solution: FitSolution | Groups[FitSolution]) -> Report:
    """Describe the solution, with the keys that `ls` and `wls` share, and with the factors Q and R."""
    if isinstance(solution, Groups):
        from lmscli.commands.shared.fits.groups_report import groups_report

        return groups_report(solution, report)
    described, problem = fit_report(solution), solution.problem
    factors = GramSchmidt(problem.sums.normal_matrix, lambda: problem.design.matrix)
    target = None if problem.is_altered or not problem.design.has_response else lambda: problem.design.response
    add_qr(described, Factored(factors, problem.sums.rows, target=target), problem.qr)
    return described
