"""--follow: one line of output for each row of input, as soon as it arrives."""

import gc
import re
import sys
from collections.abc import Iterator
from contextlib import ExitStack
from typing import BinaryIO

from flint import acb

from lmscli.algebra.scalar import scalar
from lmscli.algebra.scope import Scope, current
from lmscli.cli.output import print_text
from lmscli.cli.pipes import pipes_copied
from lmscli.engine.calculation import refuse_unused
from lmscli.engine.following import Stream, StreamLines, follower_of
from lmscli.engine.jobs import Job, options_of
from lmscli.engine.options import Command
from lmscli.engine.presentation import Presentation
from lmscli.errors import InputError
from lmscli.inputs.assumptions import apply_settings
from lmscli.inputs.given import Given
from lmscli.inputs.tables import follow_table, read_options
from lmscli.render.json import to_json
from lmscli.report.entries import Report

# Rows that have gone by cannot be read again at a higher precision, so there is plenty from the start.
_SPARE_BITS = 900
_OBJECTS_BETWEEN_COLLECTIONS = 2_000  # each row leaves a few cycles, and memory must stay flat
_NEEDS_ALL_ROWS = (
    "steps",
    "verify",
    "check",
    "tolerance",
    "plot",
    "plot_file",
    "timeout",
    "assume",
    "sheet",
    "residuals",
)


def follow(job: Job, presentation: Presentation) -> int:
    """Print a line for each row until the input ends, and return the exit status. A bad row raises InputError."""
    options = options_of(job)
    job.values["follow"][0].is_used = True
    for key in _NEEDS_ALL_ROWS:
        options.one_of("follow", key)
    if presentation.format not in ("table", "json"):
        raise InputError("--follow prints plain lines or JSON.", "Leave out --format.")
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    scope = Scope(presentation.style.digits)
    scope.bits += _SPARE_BITS
    with ExitStack() as stack:
        stack.enter_context(scope.entered())
        apply_settings(options.set)
        # An exact sin(pi*x) for each row would cost thirty times as much as the row itself.
        scope.settings["pi"] = scalar(acb.pi())
        scope.used_settings.add("pi")
        stream = _stream(job, options, stack)
        said: set[str] = set()
        for number, line in enumerate(_lines(stream, presentation)):
            # Only now has every --set value been put to use.
            if not number:
                refuse_unused(job, Report(""), set())
            _say_news(said, presentation)
            print_text(line)
        _say_news(said, presentation)
    return 0


def _stream(job: Job, options: Command, stack: ExitStack) -> Stream:
    """Let the command read its problem. The table is standard input, unless a file is named or the rows are typed."""
    follower = follower_of(job.command)
    table = None if follower.is_typed(options) else next(iter(options.given("data")), Given("-", "standard input"))
    others = {key: givens for key, givens in job.values.items() if key != "data"}
    if table and table.peek() == "-" and any(given.reference == "-" for givens in others.values() for given in givens):
        raise InputError("Two options read the same pipe.", "Put one of them in a file.")
    stack.enter_context(pipes_copied(job._replace(values=others)))
    if table is None:
        return follower.stream(options, None)
    label = "standard input" if table.text == "-" else table.text
    stated = follower.table_options(options, read_options(options.values))
    return follower.stream(options, follow_table(_opened(table, stack), label, stated))


def _opened(table: Given, stack: ExitStack) -> BinaryIO:
    if table.text == "-":
        if sys.stdin is None:
            raise InputError("Standard input is closed.")
        return sys.stdin.buffer
    path = table.base / table.text
    # `file` explains a missing path, but takes regular files only.
    return stack.enter_context((path if path.exists() and not path.is_dir() else table.file().path).open("rb"))


def _lines(stream: Stream, presentation: Presentation) -> Iterator[str]:
    lines = StreamLines(stream, presentation.style, presentation.get)
    if presentation.format == "json":
        return (re.sub(r"(,?)\n *", lambda found: ", " if found[1] else "", to_json(data)) for data in lines.as_data())
    return lines.as_text()


def _say_news(said: set[str], presentation: Presentation) -> None:
    """Print each new note on stderr, so that stdout has just one line for each row."""
    scope = current()
    for text in (*([] if presentation.get else scope.notes), *(f"Caution: {caution}" for caution in scope.cautions)):
        if text not in said:
            said.add(text)
            print_text(text, sys.stderr)
