"""The options of `tls`."""

from lmscli.commands.shared.fits.options import (
    ANALYSIS,
    NOISE,
    RESULTS,
    GroupOptions,
    InterceptOptions,
    MatrixOptions,
    PointOptions,
)
from lmscli.engine.options import Repeated, Subject, Value


class Tls(MatrixOptions, PointOptions, InterceptOptions, GroupOptions):
    """Total least squares: the smallest change to both A and b that makes Aθ = b.

    For points this is the line or plane with the least squared perpendicular distances. An intercept is free of error.
    With --sigma-x and --sigma, each change is weighted by its known error: this is York's fit.
    """

    example = 'lmscli tls --x "0 1 2 3" --y "0 4 1 3"'
    subject = Subject.FITTING
    neighbours = ("ls", "wls", "nls")
    misnomers = dict.fromkeys(["sigma_y", "sy", "yerr"], "sigma") | dict.fromkeys(["sx", "xerr"], "sigma_x")

    sigma = Value("Known standard deviations of y: a value, one for each point, or a column.", NOISE, "VALUES")
    sigma_x = Value("The same for x. With several x's it may have a value or a column for each.", NOISE, "VALUES")
    correlation = Value("The correlation of each point's errors in x and y; 0 by default.", NOISE, "VALUES")
    derive = Repeated('A function of the parameters, with its error: "root = -intercept/x".', ANALYSIS, "FORMULA")
    predict = Value("Predict at these true x values, or rows of A.", RESULTS, "VALUES")
    invert = Value("Find the true x that gives each of these new readings of y, with its error.", ANALYSIS, "VALUES")
    invert_sigma = Value("The standard deviation of such a reading, if it is not the fit's.", ANALYSIS, "NUMBER")
    residuals = Value("Write the fitted values and vertical residuals to a CSV file.", RESULTS, "PATH", False)
    level = Value("The level of the intervals; 0.95 by default.", ANALYSIS, "NUMBER")
