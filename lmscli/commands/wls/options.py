"""The options of `wls`."""

from lmscli.commands.shared.fits.options import FitOptions, WeightOptions


class Wls(WeightOptions, FitOptions):
    """Weighted least squares: minimise (b − Aθ)ᴴ W (b − Aθ).

    Give one of --weights, --V, --sigma and --noise-cov. The error bars are scaled by the residuals with the
    first two, and not with the last two. One of each fits with the first, and takes its error bars from the second.
    """

    example = 'lmscli wls --x "0 1 2 3" --y "1 3 2 6" --sigma "1 1 2 1/2"'
    neighbours = ("ls", "nls", "project", "rls")
    misnomers = dict.fromkeys(["noise_var", "C", "R"], "noise_cov") | {"H": "A"}
