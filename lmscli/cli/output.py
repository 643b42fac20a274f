"""Printing: results to stdout, everything else to stderr."""

import errno
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from importlib import import_module
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO

from lmscli.errors import InputError, LmsError

if TYPE_CHECKING:
    from rich.console import Console

    from lmscli.algebra.scope import Progress
    from lmscli.report.document import Block

_QUIET_SECONDS = 1
_PRINTED_AT_ONCE = 1_000_000
_PIECES_AT_ONCE = 200


def console_on(stream: TextIO) -> "Console":
    """Return a console that takes no text for markup, and raises BrokenPipeError when its reader has gone."""
    from rich.console import Console

    class PipeAware(Console):
        def on_broken_pipe(self) -> None:  # rich would exit with 1, which means a wrong answer
            raise BrokenPipeError

        def show_cursor(self, show: bool = True) -> bool:
            return False  # a cursor hidden for the progress bar would stay hidden if the process were killed

    console = PipeAware(file=stream, markup=False, emoji=False, highlight=False)
    # With NO_COLOR rich still writes bold.
    return PipeAware(file=stream, markup=False, color_system=None) if console.no_color else console


def print_text(text: str, stream: TextIO | None = None) -> None:
    """Print a line with its control characters made harmless. Raises InputError if the stream cannot be written."""
    stream = stream or sys.stdout
    if not text.isascii() or not text.replace("\n", "").isprintable():
        from lmscli.render.spelling import printable

        text = printable(text, (stream.encoding or "utf-8").lower())
    with _writing_to(stream):
        print(text, file=stream, flush=True)


def print_pieces(pieces: Iterator[str]) -> None:
    """Print a text of printable ASCII and line ends that comes in pieces, and then a line end."""
    with _writing_to(sys.stdout):
        # Several at a time, since the stream may be unbuffered.
        while batch := list(islice(pieces, _PIECES_AT_ONCE)):
            sys.stdout.write("".join(batch))
        print(flush=True)


def print_file(path: Path) -> None:
    """Print a UTF-8 file of any size, a part at a time."""
    with path.open(encoding="utf-8", newline="") as stream:
        while lines := stream.readlines(_PRINTED_AT_ONCE):
            print_text("".join(lines).removesuffix("\n"))


@contextmanager
def _writing_to(stream: TextIO) -> Iterator[None]:
    """Say which stream could not be written, if it is closed or its disk is full."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        reason = "it is closed" if error.errno == errno.EBADF else error.strerror or error
        raise InputError(
            f"Cannot write to standard {'output' if stream is sys.stdout else 'error'}: {reason}."
        ) from None


def load_renderer() -> None:
    """Import what draws tables in the terminal, so that printing them later need not wait for it."""
    import_module("lmscli.render.terminal")


def print_blocks(blocks: "Sequence[Block]", output_format: str = "table") -> None:
    """Print a document to standard output. As CSV, it is its first table."""
    if output_format == "latex":
        from lmscli.render.latex import to_latex

        print_text(to_latex(blocks))
    elif output_format == "markdown":
        from lmscli.render.markdown import to_markdown

        print_text(to_markdown(blocks))
    elif output_format == "csv":
        from lmscli.render.csv import to_csv
        from lmscli.report.document import Tabular, cell_text

        table = next(block for block in blocks if isinstance(block, Tabular))
        print_text(to_csv(list(map(cell_text, row)) for row in (table.header_cells(), *table.rows)))
    else:
        from lmscli.render.terminal import Page

        with _writing_to(sys.stdout):
            console_on(sys.stdout).print(Page(blocks), crop=False)


def print_error(error: LmsError) -> None:
    """Print an error to standard error, with the place that it points at and its hint."""
    from lmscli.render.terminal import ErrorMessage

    console_on(sys.stderr).print(ErrorMessage(error))


@contextmanager
def progress_bar() -> "Iterator[Progress]":
    """Yield a function that shows progress on stderr, if that is a terminal, once the work has taken a second.

    The bar leaves no trace.
    """
    started, is_terminal = time.monotonic(), sys.stderr.isatty()
    shown: list[Any] = []
    with ExitStack() as stack:

        def show(description: str, done: float, total: float) -> None:
            if not is_terminal or time.monotonic() - started < _QUIET_SECONDS:
                return
            from lmscli.render.spelling import printable

            description = printable(" ".join(description.split()), (sys.stderr.encoding or "utf-8").lower())
            if not shown:
                from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

                columns = (
                    TextColumn("{task.description}", markup=False),
                    BarColumn(),
                    TaskProgressColumn(),
                    TimeRemainingColumn(),
                )
                # No refreshing thread: one that held a lock at a fork would hang the worker.
                bar = Progress(
                    *columns, console=console_on(sys.stderr), transient=True, auto_refresh=False, redirect_stdout=False
                )
                shown.extend([stack.enter_context(bar), bar.add_task(description)])
            shown[0].update(shown[1], description=description, completed=done, total=total, refresh=True)

        yield show
