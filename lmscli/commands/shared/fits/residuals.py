"""--residuals: the fitted values and residuals as a CSV file."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from lmscli.algebra.matrix import Matrix
from lmscli.algebra.scalar import ONE, ZERO
from lmscli.algebra.scope import current
from lmscli.commands.shared.fits.analysis import Analysis
from lmscli.commands.shared.fits.diagnostics import Influence, cell_text
from lmscli.inputs.designs import ColumnDesign, Design
from lmscli.inputs.files import refuse_overwrite
from lmscli.inputs.tables.writing import write_csv
from lmscli.inputs.terms import Points

_LEAST_DIGITS = 17


def residual_writer(
    solution: Matrix, design: Design, path: Path, inputs: Sequence[Path], analysis: Analysis | None = None
) -> Callable[[], None]:
    """Return a function that writes the data, with the fitted value and residual of each row, as CSV.

    The diagnostics follow if the `analysis` asks for them. Raises InputError at once if `path` is one of the `inputs`.
    """
    refuse_overwrite(path, inputs)
    model, digits = design.model, max(current().digits, _LEAST_DIGITS)
    added = Influence._fields[1:] if analysis and analysis.request.diagnostics else ()

    def diagnostics() -> Iterable[list[str]]:
        return analysis.diagnostics.texts(digits) if analysis and added else ()

    def write() -> None:
        if isinstance(design, ColumnDesign) and not isinstance(design.columns, Points) and model.response:
            terms = [*model.terms, *([model.offset] if model.offset else []), *design.also, model.response]
            factors = [*solution.entries(), *([ONE] if model.offset else []), *[ZERO] * len(design.also)]
            design.columns.write_residuals(path, terms, Matrix.column(factors), digits, added, diagnostics())
            return
        fitted = design.matrix @ solution
        typed = design.columns.columns if isinstance(design.columns, Points) else {"b": design.response.entries()}
        columns = {
            **typed,
            "fitted": (fitted + design.offsets).entries(),
            "residual": (design.response - fitted).entries(),
        }
        rows = ([cell_text(value, digits) for value in row] for row in zip(*columns.values(), strict=True))
        if added:
            rows = (row + more for row, more in zip(rows, diagnostics(), strict=True))
        write_csv(path, [*columns, *added], rows, inputs)

    return write
