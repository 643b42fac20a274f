"""The options of `lmmse`."""

from lmscli.engine.options import Command, Flag, Value

CORRELATIONS, MODEL = "From correlations: R w = g", "From a linear model: x = Hθ + w"


class Lmmse(Command):
    """The linear MMSE estimator, from correlations (R w = g) or for x = Hθ + w."""

    example = 'lmscli lmmse --R "2 1; 1 2" --g "1 1/2" --power 1'
    neighbours = ("linear-lms",)
    misnomers = dict.fromkeys(["x", "y"], "at") | {
        "noise_var": "noise_cov",
        "prior_var": "prior_cov",
        "A": "H",
        "p": "g",
    }

    R = Value("Rₘₖ = E[xₘ* xₖ].", CORRELATIONS, "MATRIX")
    g = Value("gₘ = E[θ xₘ*].", CORRELATIONS, "VECTOR")
    power = Value("E[|θ|²]. Only the error needs it.", CORRELATIONS, "NUMBER")
    H = Value("A row for each observation.", MODEL, "MATRIX")
    prior_cov = Value("The covariance of θ; a vector is its diagonal.", MODEL, "MATRIX")
    noise_cov = Value("The covariance of w; a vector is its diagonal.", MODEL, "MATRIX")
    prior_mean = Value("E[θ]; 0 if left out.", MODEL, "VECTOR")
    noise_mean = Value("E[w]; 0 if left out.", MODEL, "VECTOR")
    at = Value("The observed x.", "Either form", "VALUES")
    eigen = Flag(
        "Also give the eigenvalues of R or var(x), the limit on a gradient step, and the error surface.", "Either form"
    )
