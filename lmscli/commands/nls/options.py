"""The options of `nls`."""

from lmscli.commands.shared.fits.options import POINTS, RESULTS, InferenceOptions, PointOptions, WeightOptions
from lmscli.engine.options import Subject, TableOptions, Value


class Nls(PointOptions, WeightOptions, InferenceOptions, TableOptions):
    """Nonlinear least squares: fit any formula to points or a table.

    Each name in --fit that is not a column is a parameter. Without --start it finds its own starting values.
    """

    example = 'lmscli nls --x "0 1 2 3 4" --y "9.8 6.1 3.7 2.2 1.4" --fit "y = a*exp(-k*x)"'
    subject = Subject.FITTING
    neighbours = ("ls", "wls")
    misnomers = dict.fromkeys(["p0", "x0", "guess", "initial"], "start") | dict.fromkeys(["model", "formula"], "fit")

    fit = Value('The formula: "y = a*exp(-k*x) + c".', POINTS, "FORMULA")
    start = Value(
        'Starting values for some or all parameters, which also set their order: "a=1, k=0.5".', POINTS, "VALUES"
    )
    predict = Value("Predict at these x values.", RESULTS, "VALUES")
