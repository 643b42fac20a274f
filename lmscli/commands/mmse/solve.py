"""The options of `mmse`, into its solution."""

from lmscli.commands.mmse.options import Mmse
from lmscli.commands.shared.models.solve import mmse_report
from lmscli.report.entries import Report


def solve(options: Mmse) -> Report:
    return mmse_report(options)
