"""The options of `ls`, into its solution."""

from lmscli.commands.ls.options import Ls
from lmscli.commands.shared.fits.solve import ls_report
from lmscli.report.entries import Report


def solve(options: Ls) -> Report:
    return ls_report(options)
