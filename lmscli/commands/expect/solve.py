"""The options of `expect`, into its solution."""

from lmscli.commands.expect.options import Expect
from lmscli.commands.shared.models.solve import expect_report
from lmscli.report.entries import Report


def solve(options: Expect) -> Report:
    return expect_report(options)
