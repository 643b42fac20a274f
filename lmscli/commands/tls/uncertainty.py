"""The error bars of a fit with errors in x: those of a weighted fit to the corrected points."""

from collections.abc import Iterator

from lmscli.algebra.matrix import Matrix
from lmscli.algebra.scalar import ONE, Scalar
from lmscli.commands.shared.fits.analysis import Analysis, Request
from lmscli.commands.shared.fits.fitted import FittedModel, FittedRows
from lmscli.commands.shared.fits.linear_rows import curve_of
from lmscli.commands.shared.levels import read_level
from lmscli.commands.tls.fit import TotalFit
from lmscli.commands.tls.options import Tls
from lmscli.errors import DoesNotExist
from lmscli.inputs.designs import Design
from lmscli.solver.inference import Inference
from lmscli.solver.least_squares import Fit, Sums


class CorrectedFit(Fit):
    """A total least-squares fit, linearised. Its `sums` are those of [A + ΔA, 1, e] with the weight 1/(1 + ‖slopes‖²).

    So cov(θ̂) is s²(1 + ‖slopes‖²)((A + ΔA)ᴴ(A + ΔA))⁻¹, as in orthogonal distance regression. The data hold no symbols.
    """

    def __init__(self, total: TotalFit) -> None:
        self.total, sums, estimate = total, total.sums, total.solution.numeric()
        columns = Matrix.identity(sums.size + 2).take(columns=range(sums.size + 1))
        residual = (-estimate).above(Matrix.column([0, 1]))
        change = total.correction(estimate, residual).take(columns=range(sums.size))
        mixing = (columns + change.beside(Matrix.zeros(sums.size + 2, 1))).beside(residual)
        gram = mixing.H @ sums.gram.numeric() @ mixing * (ONE / total.distance_ratio(estimate))
        super().__init__(Sums(gram, sums.rows, sums.observations, sums.noise_free_rows))
        self.solution, self.rss = total.solution, total.rss.numeric() if not total.rss.is_zero() else total.rss

    @property
    def why_no_error_bars(self) -> str:
        """The reason why the error bars are not valid, or an empty string if they are."""
        return "" if self.total.is_unique else "The solution is not unique, so it has no error bars."


def read_questions(options: Tls, design: Design) -> tuple[Scalar, Request]:
    """Return the level of the intervals and the request for --derive. Raises InputError if one is malformed."""
    if not options.derive:
        return read_level(options.level), Request()
    from lmscli.commands.shared.fits.derived import read_definitions

    return read_level(options.level), Request(read_definitions(options.derive, design.model.parameters, design.columns))


def analysis_of(design: Design, inference: Inference, request: Request) -> Analysis:
    """Return the analysis of a fit with errors in x, which has derived quantities and no diagnostics."""

    def rows() -> Iterator[FittedRows]:
        raise DoesNotExist("It is not defined for a fit with errors in x.")

    return Analysis(FittedModel(design.model.parameters, inference, rows, curve_of(design), new_weight=None), request)
