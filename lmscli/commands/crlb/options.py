"""The options of `crlb`."""

from lmscli.commands.shared.samples.options import FixedUnknownOptions


class Crlb(FixedUnknownOptions):
    """The Cramér-Rao lower bound on the variance of an unbiased estimator, and whether one attains it.

    cov(ĝ) ≥ G I⁻¹ Gᵀ, where I is the Fisher information and G = ∂g/∂θ.
    """

    example = 'lmscli crlb --model "X[1..N] ~ Normal(A, var=s)" --estimate A --from X'
    neighbours = ("mle", "blue")
