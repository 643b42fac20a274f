"""The options of `ls-filter`, into its solution."""

from lmscli.commands.ls_filter.options import LsFilter
from lmscli.commands.shared.filters.signals import ls_filter_report
from lmscli.report.entries import Report


def solve(options: LsFilter) -> Report:
    return ls_filter_report(options)
