"""The options of `mle`."""

from lmscli.commands.shared.samples.options import AT_HELP, PROBLEM, FixedUnknownOptions
from lmscli.engine.options import Value


class Mle(FixedUnknownOptions):
    """The maximum likelihood estimator of a fixed unknown, with its bias and covariance.

    It is a formula in the samples where there is one, and otherwise a number for the values in --at.
    """

    example = 'lmscli mle --model "X[1..N] ~ Exponential(rate=lambda)" --estimate lambda --from X'
    neighbours = ("crlb", "blue", "nls")

    at = Value(AT_HELP, PROBLEM, "VALUES")
