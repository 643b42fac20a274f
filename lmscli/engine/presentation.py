"""The options that say how long to work and what to print, which are read before anything is solved."""

from typing import Literal

from lmscli import limits
from lmscli.algebra.scalar import POSITIVE
from lmscli.algebra.scope import Scope
from lmscli.engine.options import FORMATS, Command
from lmscli.errors import InputError
from lmscli.inputs.given import Given
from lmscli.inputs.values import read_integer, read_scalar
from lmscli.report.style import Style

TABLE_DIGITS, DATA_DIGITS = 6, 17
_LONGEST_SECONDS = 1e6

OutputKind = Literal["blocks", "json", "csv", "asides"]


class HeldBack(Given):
    """The path of a temporary file that stands for standard output, until the file is complete."""


class Presentation:
    """A command's format, digits, plots and time limit. Raises InputError if they are malformed or contradict."""

    def __init__(self, options: Command) -> None:
        self.format = options.format.choice(FORMATS) if options.format else "table"
        if options.json:
            if options.format and self.format != "json":
                options.one_of("format", "json")
            self.format = "json"
        self.get = options.get.text if options.get else ""
        if options.get and (not self.get or self.format not in ("table", "json")):
            raise InputError(
                "--get needs a key, and prints plain text or JSON.", "Write --get solution, with no --format."
            )
        options.one_of("exact", "decimal")
        self.prints_residuals = any(
            isinstance(given, HeldBack) or given.peek() == "-" for given in options.given("residuals")
        )
        if self.prints_residuals and (self.get or options.steps or self.format not in ("table", "csv")):
            hint = "Write them to a file, or leave out --get, --steps, --json and --format."
            raise InputError("--residuals - prints the residuals in place of all other output.", hint)
        if self.format == "csv" and options.steps:
            raise InputError("--steps would show nothing beside --format csv.", "Leave one of them out.")
        form: Literal["both", "exact", "decimal"] = (
            "exact" if options.exact else "decimal" if options.decimal else "both"
        )
        self.plot = options.plot
        self.plot_file = options.plot_file.text if options.plot_file else ""
        with Scope().entered():
            digits = read_integer(options.digits, 1, limits.DIGITS) if options.digits else None
            self.timeout = _seconds(options)
        self.style = Style(
            digits or (DATA_DIGITS if self.get or self.format in ("json", "csv") else TABLE_DIGITS), form
        )

    @property
    def kind(self) -> OutputKind:
        """What the outcome must hold for this output."""
        if self.prints_residuals:
            return "asides"
        return "json" if self.format == "json" else "csv" if self.format == "csv" else "blocks"


def _seconds(options: Command) -> float | None:
    if not options.timeout:
        return None
    seconds = read_scalar(options.timeout)
    if seconds.rational is None or not seconds.assume(POSITIVE):
        raise options.timeout.error("--timeout must be a positive number of seconds.")
    return min(float(seconds), _LONGEST_SECONDS)
