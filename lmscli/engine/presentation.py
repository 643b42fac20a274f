"""The options that say how long to work and what to print, which are read before anything is solved."""

from typing import Literal

from lmscli import limits
from lmscli.algebra.scalar import POSITIVE
from lmscli.algebra.scope import Scope
from lmscli.engine.options import FORMATS, Command
from lmscli.errors import InputError
from lmscli.inputs.values import read_integer, read_scalar
from lmscli.report.style import Style

TABLE_DIGITS, DATA_DIGITS = 6, 17
_LONGEST_SECONDS = 1e6


class Presentation:
    """A command's format, digits, plots and time limit. Raises InputError if they are malformed or contradict."""

    def __init__(self, options: Command) -> None:
        self.format = options.format.choice(FORMATS) if options.format else "table"
        if options.json:
            if options.format and self.format != "json":
                options.one_of("format", "json")
            self.format = "json"
        self.get = options.get.text if options.get else ""
        if options.get and (not self.get or self.format in ("latex", "markdown")):
            raise InputError(
                "--get needs a key, and prints plain text or JSON.", "Write --get solution, with no --format."
            )
        options.one_of("exact", "decimal")
        form: Literal["both", "exact", "decimal"] = (
            "exact" if options.exact else "decimal" if options.decimal else "both"
        )
        self.plot = options.plot
        self.plot_file = options.plot_file.text if options.plot_file else ""
        with Scope().entered():
            digits = read_integer(options.digits, 1, limits.DIGITS) if options.digits else None
            self.timeout = _seconds(options)
        self.style = Style(digits or (DATA_DIGITS if self.get or self.format == "json" else TABLE_DIGITS), form)


def _seconds(options: Command) -> float | None:
    if not options.timeout:
        return None
    seconds = read_scalar(options.timeout)
    if seconds.rational is None or not seconds.assume(POSITIVE):
        raise options.timeout.error("--timeout must be a positive number of seconds.")
    return min(float(seconds), _LONGEST_SECONDS)
