from typing import TYPE_CHECKING

from lmscli.commands.fitting import InterceptOptions, MatrixOptions, PointOptions
from lmscli.commands.options import TableOptions

if TYPE_CHECKING:
    from lmscli.report.entries import Report


class Tls(MatrixOptions, PointOptions, InterceptOptions, TableOptions):
    """Total least squares: the smallest change to both A and b that makes Aθ = b.

    For points this is the line or plane with the least squared perpendicular distances. An intercept is free of error.
    """

    example = 'lmscli tls --x "0 1 2 3" --y "0 4 1 3"'
    neighbours = ("ls", "wls", "nls")

    def report(self) -> "Report":
        from lmscli.commands.forms.total import tls_report

        return tls_report(self)
