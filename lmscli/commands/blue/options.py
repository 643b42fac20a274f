"""The options of `blue`."""

from lmscli.commands.shared.samples.options import AT_HELP, PROBLEM, FixedUnknownOptions
from lmscli.engine.options import Value


class Blue(FixedUnknownOptions):
    """The best linear unbiased estimator of a fixed unknown, from the means and covariances of a model.

    θ̂ = (HᵀC⁻¹H)⁻¹ HᵀC⁻¹ x, where E[x] = Hθ and cov(x) = C.
    """

    example = 'lmscli blue --model "X[n] ~ Any(mean=A, var=s[n]) for n = 1..N" --estimate A --from X'
    neighbours = ("wls", "mle", "linear-lms")

    at = Value(AT_HELP, PROBLEM, "VALUES")
