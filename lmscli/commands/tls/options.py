"""The options of `tls`."""

from lmscli.commands.shared.fits.options import InterceptOptions, MatrixOptions, PointOptions
from lmscli.engine.options import Subject, TableOptions


class Tls(MatrixOptions, PointOptions, InterceptOptions, TableOptions):
    """Total least squares: the smallest change to both A and b that makes Aθ = b.

    For points this is the line or plane with the least squared perpendicular distances. An intercept is free of error.
    """

    example = 'lmscli tls --x "0 1 2 3" --y "0 4 1 3"'
    subject = Subject.FITTING
    neighbours = ("ls", "wls", "nls")
