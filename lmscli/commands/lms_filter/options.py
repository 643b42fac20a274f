"""The options of `lms-filter`."""

from lmscli.commands.shared.filters.options import FILTER, SAMPLES, SignalOptions
from lmscli.engine.options import Flag, Value


class LmsFilter(SignalOptions):
    """Widrow's adaptive LMS filter: the taps after each sample.

    At each sample the error is e = d[n] − Σ w[k]·x[n−k], and the taps move by w ← w + μ e x*, starting from zero.

    This is not linear-lms, which solves once for the best linear estimator, from moments or a model. This filter knows
    no moments: it learns from samples, and only hovers near the best taps, which wiener gives.
    """

    example = 'lmscli lms-filter --x "1 2 0 -1 3" --d "1 1 2 1 -1" --taps 2 --step 0.1'
    neighbours = ("rls", "wiener", "ls-filter", "linear-lms")
    misnomers = (
        dict(SignalOptions.misnomers)
        | dict.fromkeys(["mu", "μ", "beta", "step_size", "rate", "learning_rate"], "step")
        | dict.fromkeys(["normalised", "nlms"], "normalized")
        | dict.fromkeys(["eps", "epsilon", "delta"], "offset")
        | dict.fromkeys(["w0", "initial", "prior_mean"], "start")
        | {"y": "d", "u": "x"}
    )

    ahead = Value("In place of --d: predict each sample of x from those K and more before it.", FILTER, "K")
    step = Value("μ, above 0. For a book that writes w + 2μ e x, give twice its μ.", FILTER, "μ")
    normalized = Flag("Divide the step by ε + ‖x‖² at each sample (NLMS).", FILTER)
    offset = Value("ε, for --normalized; 0 by default.", FILTER, "ε")
    start = Value("The taps before the first sample; 0 by default.", FILTER, "VECTOR")
    follow = Flag("Print a line as each sample arrives, from a pipe or a file.", SAMPLES, in_files=False)
    residuals = Value("Write each sample's output and error to a CSV file.", SAMPLES, "PATH", False)
