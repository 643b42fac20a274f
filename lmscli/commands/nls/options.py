"""The options of `nls`."""

from lmscli.commands.shared.fits.options import (
    POINTS,
    RESULTS,
    AnalysisOptions,
    GroupOptions,
    PointOptions,
    WeightOptions,
)
from lmscli.engine.options import Flag, Repeated, Subject, Value

_BOUNDS = "Constraints"


class Nls(PointOptions, WeightOptions, AnalysisOptions, GroupOptions):
    """Nonlinear least squares: fit any formula to points or a table.

    Each name in --fit that is not a column is a parameter. Without --start it finds its own starting values.
    """

    example = 'lmscli nls --x "0 1 2 3 4" --y "9.8 6.1 3.7 2.2 1.4" --fit "y = a*exp(-k*x)"'
    subject = Subject.FITTING
    neighbours = ("ls", "wls")
    misnomers = dict.fromkeys(["p0", "x0", "guess", "initial"], "start") | dict.fromkeys(["model", "formula"], "fit")
    misnomers |= dict.fromkeys(["bounds", "lower", "upper"], "constraint")

    fit = Value('The formula: "y = a*exp(-k*x) + c".', POINTS, "FORMULA")
    start = Value(
        'Starting values for some or all parameters, which also set their order: "a=1, k=0.5".', POINTS, "VALUES"
    )
    constraint = Repeated(
        'A linear constraint on the parameters, with =, <= or >=: "0 <= k <= 1".', _BOUNDS, "RELATION"
    )
    nonnegative = Flag("Keep every parameter at zero or above.", _BOUNDS)
    predict = Value("Predict at these x values.", RESULTS, "VALUES")
