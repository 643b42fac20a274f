"""The options of `ls-filter`."""

from lmscli.commands.shared.filters.options import FILTER, BatchOptions
from lmscli.engine.options import Value

WINDOW_NAMES = ("covariance", "prewindowed", "postwindowed", "autocorrelation")


class LsFilter(BatchOptions):
    """The least-squares FIR filter: minimise Σ |d[n] − Σ w[k] x[n−k]|² over a window of n.

    The covariance window uses only the samples given. The prewindowed one takes zeros before them, the postwindowed one
    zeros after them, and the autocorrelation one both.
    """

    example = 'lmscli ls-filter --x "1 2 0 -1 3" --d "0 1 2 1 -1" --taps 2'
    neighbours = ("wiener", "ls")

    window = Value(
        "covariance (the default), prewindowed, postwindowed or autocorrelation.", FILTER, choices=WINDOW_NAMES
    )
