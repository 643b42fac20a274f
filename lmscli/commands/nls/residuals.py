"""--residuals for a nonlinear fit."""

from collections.abc import Callable, Sequence
from pathlib import Path

from flint import ctx

from lmscli.algebra.evaluate import numeric_constants
from lmscli.algebra.matrix import Matrix
from lmscli.algebra.scalar import ONE
from lmscli.algebra.scope import current
from lmscli.commands.nls.solution import NlsSolution
from lmscli.commands.shared.fits.residuals import residual_writer
from lmscli.inputs.designs import ColumnDesign
from lmscli.inputs.terms import LinearModel

_GUARD_BITS = 64


def curve_residual_writer(solution: NlsSolution, path: Path, inputs: Sequence[Path]) -> Callable[[], None]:
    """Return a function that writes the data, with the fitted value and residual of each row, as CSV.

    Once its parameters are set, the curve is the one term of a linear fit whose coefficient is 1.
    """
    problem = solution.problem
    design = ColumnDesign(
        LinearModel(["f"], [problem.curve.completed], problem.response), problem.columns, problem.also
    )
    write_linear = residual_writer(Matrix.column([ONE]), design, path, inputs, solution.analysis)

    def write() -> None:
        with ctx.workprec(ctx.prec + _GUARD_BITS):
            values = dict(zip(problem.curve.parameters, solution.fit.solution.entries(), strict=True))
            current().settings = numeric_constants() | current().settings | values
            write_linear()

    return write
