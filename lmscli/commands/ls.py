from typing import TYPE_CHECKING

from lmscli.commands.fitting import NOISE, FitOptions
from lmscli.commands.options import Value

if TYPE_CHECKING:
    from lmscli.report.entries import Report


class Ls(FitOptions):
    """Least squares: minimise ‖b − Aθ‖², at any rank, from matrices, points or a table."""

    example = 'lmscli ls --A "1 0; 1 1; 1 2" --b "6 0 0"'
    neighbours = ("wls", "nls", "project", "rls")

    noise_var = Value("The known variance σ² of each error.", NOISE, "NUMBER")
    noise_cov = Value("The known noise covariance: compare with wls (Gauss-Markov).", NOISE, "MATRIX")

    def report(self) -> "Report":
        from lmscli.commands.forms.fits import ls_report

        return ls_report(self)
