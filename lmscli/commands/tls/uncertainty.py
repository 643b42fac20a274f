"""The error bars of a fit with errors in x: those of a weighted fit to the corrected points."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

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
from lmscli.inputs.values import read_nonnegative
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
        if not total.is_unique:
            self.null_space = total.directions()

    @property
    def why_no_error_bars(self) -> str:
        """The reason why the error bars are not valid, or an empty string if they are."""
        return "" if self.total.is_unique else "The solution is not unique, so it has no error bars."


class Questions(NamedTuple):
    """What is asked of a fit besides its parameters.

    `level` is that of the intervals, and `request` holds --derive and --invert. `at` holds the rows of A to predict at,
    their offsets and their labels. `residuals` is the file to write, which may be none of the `inputs`.
    """

    level: Scalar
    request: Request
    at: tuple[Matrix, Matrix, list[str]] | None = None
    residuals: Path | None = None
    inputs: tuple[Path, ...] = ()

    def writer(self, design: Design, estimate: Matrix) -> Callable[[], None] | None:
        """Return the function that writes the residuals, if they were asked for."""
        if not self.residuals:
            return None
        from lmscli.commands.shared.fits.residuals import residual_writer

        return residual_writer(estimate, design, self.residuals, self.inputs)


def read_questions(options: Tls, design: Design) -> Questions:
    """Read the options that ask for further results. Raises InputError if one is malformed."""
    request = Request()
    if options.derive:
        from lmscli.commands.shared.fits.derived import read_definitions

        request = Request(read_definitions(options.derive, design.model.parameters, design.columns))
    if options.invert:
        sigma = read_nonnegative(options.invert_sigma) if options.invert_sigma else None
        request = request._replace(invert=options.invert, reading_sigma=sigma)
    at = design.rows_at(options.predict) if options.predict else None
    residuals = Path(options.residuals.text) if options.residuals else None
    return Questions(read_level(options.level), request, at, residuals, tuple(options.input_paths()))


def analysis_of(design: Design, inference: Inference, request: Request, new_weight: Scalar | None) -> Analysis:
    """Return the analysis of a fit with errors in x, which has no diagnostics.

    `new_weight` is the weight of a new reading of y at a true x, or None if that is not known.
    """

    def rows() -> Iterator[FittedRows]:
        raise DoesNotExist("It is not defined for a fit with errors in x.")

    model = FittedModel(design.model.parameters, inference, rows, curve_of(design), new_weight=new_weight)
    return Analysis(model, request)
