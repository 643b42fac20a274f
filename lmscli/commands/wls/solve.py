"""The options of `wls`, into its solution."""

from lmscli.commands.shared.fits.solve import wls_report
from lmscli.commands.wls.options import Wls
from lmscli.report.entries import Report


def solve(options: Wls) -> Report:
    return wls_report(options)
