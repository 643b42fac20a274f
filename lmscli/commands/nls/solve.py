"""Solving a nonlinear least-squares problem."""

from typing import TYPE_CHECKING

from lmscli.algebra.threads import keep_blas_to_one_thread
from lmscli.commands.nls.options import Nls
from lmscli.commands.shared.fits.groups import Groups, solve_groups

if TYPE_CHECKING:
    from lmscli.commands.nls.solution import NlsSolution


def solve(options: Nls) -> "NlsSolution | Groups[NlsSolution]":
    """Read the formula and the data, and find the θ that minimises the weighted sum of squared residuals.

    Raises NoAnswer, with the cause, unless the lowest point found is proved to be a minimum.
    """
    keep_blas_to_one_thread()
    from lmscli.commands.nls.fitting import fit_curve  # this loads NumPy

    return solve_groups(options, fit_curve) if options.by else fit_curve(options)
