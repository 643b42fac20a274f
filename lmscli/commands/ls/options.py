"""The options of `ls`."""

from lmscli.commands.shared.fits.options import NOISE, RESULTS, FitOptions
from lmscli.engine.options import Flag, Value


class Ls(FitOptions):
    """Least squares: minimise ‖b − Aθ‖², at any rank, from matrices, points or a table."""

    example = 'lmscli ls --A "1 0; 1 1; 1 2" --b "6 0 0"'
    neighbours = ("wls", "nls", "project", "rls")

    noise_var = Value("The known variance σ² of each error.", NOISE, "NUMBER")
    noise_cov = Value("The known noise covariance: compare with wls (Gauss-Markov).", NOISE, "MATRIX")
    qr = Flag("Also give Q and R, with A = QR, by Gram-Schmidt.", RESULTS)
