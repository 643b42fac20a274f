"""--residuals for an FIR filter: the samples as CSV, each with the filter's output and the residual."""

from collections.abc import Callable
from pathlib import Path

from lmscli.algebra.matrix import Matrix
from lmscli.algebra.scope import current
from lmscli.commands.shared.filters.options import BatchOptions
from lmscli.commands.shared.filters.samples import Recording
from lmscli.inputs.files import refuse_overwrite

_LEAST_DIGITS = 17


def output_writer(
    options: BatchOptions, recording: Recording, start: int = 0, delay: int = 0
) -> Callable[[Matrix], None] | None:
    """Return a function that writes the file for given taps, or None if none is asked for.

    The rows before the time `start` get empty cells. A predictor's output is put `delay` rows later, beside the
    sample that it predicts. Raises InputError at once if the file is one of the inputs.
    """
    if not options.residuals:
        return None
    path, inputs = Path(options.residuals.text), options.input_paths()
    refuse_overwrite(path, inputs)
    digits = max(current().digits, _LEAST_DIGITS)

    def write(taps: Matrix) -> None:
        from lmscli.inputs.tables.cells.rows import RowReader
        from lmscli.inputs.tables.filter_output import FilterOutput, results_by_arrays, results_by_scalars
        from lmscli.inputs.tables.residuals import write_residuals
        from lmscli.inputs.tables.writing import write_csv
        from lmscli.solver.signals import convolved

        output = FilterOutput(Matrix.zeros(delay, 1).above(taps), start, digits)
        if table := recording.table:
            reader = RowReader(table.columns, recording.terms)
            results = results_by_arrays if recording.is_in_arrays else results_by_scalars
            write_residuals(path, table.body, reader, results(table.body, reader, output))
            return
        x, d = recording.typed
        fitted = convolved(Matrix.zeros(output.taps.height - 1, 1).above(x), output.taps)
        cells = [("", "")] * start + output.cells(fitted, d)[start:]
        own = {"x": x} if delay else {"x": x, "d": d}
        columns = [map(output.text, column.entries()) for column in own.values()]
        rows = ([*samples, *found] for *samples, found in zip(*columns, cells, strict=True))
        write_csv(path, [*own, "fitted", "residual"], rows, inputs)

    return write
