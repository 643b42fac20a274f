"""The options of `rls`."""

from lmscli.commands.shared.filters.options import SignalOptions
from lmscli.commands.shared.fits.options import DesignOptions
from lmscli.engine.options import Flag, Subject, Value

RECURSION, FILTER = "The recursion", "As an adaptive filter, with the input --x"


class Rls(DesignOptions, SignalOptions):
    """Recursive least squares: the estimate and the gain after each row.

    After n rows it minimises Σ λⁿ⁻ᵏ|eₖ|²/σ² + λⁿ(θ − θ₀)ᴴP₀⁻¹(θ − θ₀), the last term only with a prior. With no prior
    and no forgetting it ends at the answer of ls. With --x, --d and --taps it is the adaptive RLS filter.
    """

    example = 'lmscli rls --x "0 1 2 3" --y "1 3 2 6" --forgetting 0.9'
    subject = Subject.SIGNALS
    neighbours = ("ls", "wls", "lmmse", "kalman", "lms-filter")
    misnomers = (
        dict.fromkeys(["lambda", "λ"], "forgetting") | dict.fromkeys(["P0", "delta"], "prior_cov") | {"order": "taps"}
    )

    forgetting = Value("λ, above 0 and at most 1; 1 by default.", RECURSION, "λ")
    prior_mean = Value("θ₀, the start; 0 if left out.", RECURSION, "VECTOR")
    prior_cov = Value("P₀; a vector is its diagonal. Without it the start is exact.", RECURSION, "MATRIX")
    noise_var = Value("σ²: one number, one for each row, or a column; 1 by default.", RECURSION, "VALUES")
    follow = Flag("Print a line as each row arrives, from a pipe or a file.", RECURSION, in_files=False)
    residuals = Value("Write each row's prediction and its error to a CSV file.", RECURSION, "PATH", False)
    taps = Value("The number of taps: row n is x[n], x[n−1], …, with zeros before the first sample.", FILTER, "N")
    ahead = Value("In place of --d: predict each sample of x from those K and more before it.", FILTER, "K")
    d = Value("The desired signal: a vector, or with a table a column.", FILTER, "VALUES")
