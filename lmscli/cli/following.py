"""rls --follow: one line of output for each row of input, as soon as it arrives."""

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
from lmscli.commands.rls.lines import RowLines
from lmscli.commands.rls.options import Rls
from lmscli.commands.rls.problem import RecursiveProblem
from lmscli.commands.rls.solve import followed_problem, read_problem
from lmscli.engine.jobs import Job
from lmscli.engine.run import Presentation, refuse_unused
from lmscli.errors import InputError
from lmscli.inputs.assumptions import apply_settings
from lmscli.inputs.given import Given
from lmscli.inputs.tables import follow_table, read_options
from lmscli.render.json import to_json
from lmscli.report.entries import Report

# Rows that have gone by cannot be read again at a higher precision, so there is plenty from the start.
_SPARE_BITS = 900
_OBJECTS_BETWEEN_COLLECTIONS = 2_000  # each row leaves a few cycles, and memory must stay flat
_VECTOR = re.compile(r"@.*|[^a-df-hk-z]*\d[^a-df-hk-z]*", re.IGNORECASE)
_NEEDS_ALL_ROWS = ("steps", "verify", "check", "tolerance", "plot", "plot_file", "timeout", "assume", "sheet")


def follow(job: Job, presentation: Presentation) -> int:
    options = Rls(job.values, job.spec)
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
        problem = _problem(job, options, stack)
        problem.note_conventions()
        said: set[str] = set()
        for number, line in enumerate(_lines(problem, presentation)):
            # Only now has every --set value been put to use.
            if not number:
                refuse_unused(job, Report(""), set())
            _say_news(said, presentation)
            print_text(line)
        _say_news(said, presentation)
    return 0


def _problem(job: Job, options: Rls, stack: ExitStack) -> RecursiveProblem:
    """The table is standard input, unless a file is named or the rows are typed."""
    options.one_of("A", "data")
    is_typed = not options.data and (options.given("A", "b") or (options.y and _VECTOR.fullmatch(options.y.peek())))
    table = None if is_typed else options.data or Given("-", "standard input")
    others = {key: givens for key, givens in job.values.items() if key != "data"}
    if table and table.peek() == "-" and any(given.reference == "-" for givens in others.values() for given in givens):
        raise InputError("Two options read the same pipe.", "Put one of them in a file.")
    stack.enter_context(pipes_copied(job._replace(values=others)))
    if table is None:
        return read_problem(options)
    label = "standard input" if table.text == "-" else table.text
    return followed_problem(options, follow_table(_opened(table, stack), label, read_options(options.values)))


def _opened(table: Given, stack: ExitStack) -> BinaryIO:
    if table.text == "-":
        if sys.stdin is None:
            raise InputError("Standard input is closed.")
        return sys.stdin.buffer
    path = table.base / table.text
    # `file` explains a missing path, but takes regular files only.
    return stack.enter_context((path if path.exists() and not path.is_dir() else table.file().path).open("rb"))


def _lines(problem: RecursiveProblem, presentation: Presentation) -> Iterator[str]:
    lines = RowLines(problem, presentation.style, presentation.get)
    if presentation.format == "json":
        return (re.sub(r"(,?)\n *", lambda found: ", " * bool(found[1]), to_json(data)) for data in lines.as_data())
    return lines.as_text()


def _say_news(said: set[str], presentation: Presentation) -> None:
    """Each note once, on stderr, so that stdout has just one line for each row."""
    scope = current()
    for text in (*([] if presentation.get else scope.notes), *(f"Caution: {caution}" for caution in scope.cautions)):
        if text not in said:
            said.add(text)
            print_text(text, sys.stderr)
