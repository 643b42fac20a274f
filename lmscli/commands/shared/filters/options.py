"""The options that every filter on samples has."""

from lmscli.engine.options import Subject, TableOptions, Value

FILTER, SAMPLES = "The filter", "From samples"


class SignalOptions(TableOptions):
    """The number of taps, and an input and a desired signal that are typed or are columns of a table."""

    subject = Subject.SIGNALS
    misnomers = dict.fromkeys(["order", "length", "M", "N", "p"], "taps")

    taps = Value("The number of taps, which is the order plus 1.", FILTER, "N")
    x = Value("The input: a vector, or with a table a column.", SAMPLES, "VALUES")
    d = Value("The desired signal: a vector, or with a table a column.", SAMPLES, "VALUES")


class BatchOptions(SignalOptions):
    """The options of a filter that is fitted to all the samples at once."""

    residuals = Value(
        "Write the samples with the filter's output and residual as CSV; - prints it.", SAMPLES, "PATH", False
    )
