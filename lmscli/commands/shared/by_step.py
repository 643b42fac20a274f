"""What the recursions share: --residuals, which writes a row for each step, and tests of numeric results."""

from collections.abc import Callable
from pathlib import Path

from flint import ctx

from lmscli.algebra.scope import current
from lmscli.engine.options import Command
from lmscli.inputs.files import refuse_overwrite
from lmscli.report.entries import Identity, MainTable
from lmscli.report.main_table import row_texts
from lmscli.report.style import Style

_LEAST_DIGITS = 17
_TEST_BITS = 384  # so that the rounding of a test hides no fault in what it tests

# Writes a table, which is made only then, to the file that --residuals names.
Writer = Callable[[Callable[[], MainTable]], None]


def residuals_writer(options: Command) -> Writer | None:
    """Return the writer for --residuals, or None if it was not given. Raises InputError if it names an input."""
    if not (given := options.given("residuals")):
        return None
    path, inputs = Path(given[0].text), options.input_paths()
    refuse_overwrite(path, inputs)

    def write(table: Callable[[], MainTable]) -> None:
        from lmscli.inputs.tables.writing import write_csv

        (header, rows), digits = table(), max(current().digits, _LEAST_DIGITS)
        write_csv(path, header, row_texts(rows, Style(digits, "decimal")), inputs)

    return write


def within_errors(name: str, test: Callable[[], bool]) -> Identity:
    """Return an identity in whose test two numeric values are equal if they agree to within their proved errors."""

    def holds() -> bool:
        with current().within_error_bounds(), ctx.workprec(ctx.prec + _TEST_BITS):
            return test()

    return Identity(name, holds)
