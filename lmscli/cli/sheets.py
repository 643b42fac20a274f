"""`lmscli run`: many problems in one process, and a summary."""

import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple

from lmscli.algebra.scope import Progress
from lmscli.cli.output import print_blocks, print_error, print_text, progress_bar
from lmscli.cli.pipes import pipes_copied, readable_file, spec_location
from lmscli.cli.stopping import stopped_outright
from lmscli.engine.calculation import Question
from lmscli.engine.failures import explained
from lmscli.engine.jobs import command_of, from_fields, from_flags, options_of, overridden
from lmscli.engine.outcome import Outcome, conclude
from lmscli.engine.presentation import Presentation
from lmscli.engine.run import run
from lmscli.engine.worker import Worker
from lmscli.errors import InputError, LmsError, counted
from lmscli.inputs.specs import Fields, read_problems
from lmscli.render.json import to_json
from lmscli.report.document import Block, Cell, Heading, Paragraph, Tabular


class FiledProblem(NamedTuple):
    """One problem of a file, with the label that messages give it. `fields` is the error if the file is unreadable."""

    file: str
    label: str
    fields: Fields | LmsError

    @property
    def title(self) -> str:
        """The problem's own title, if it has one."""
        return "" if isinstance(self.fields, LmsError) else str(self.fields.get("title", ""))

    @property
    def command(self) -> str:
        """The name of the command that the problem is for, if it gives one."""
        return "" if isinstance(self.fields, LmsError) else str(self.fields.get("command", ""))


def run_files(names: Sequence[str], flags: Mapping[str, Any]) -> int:
    """Solve every problem in these files and folders, print each and a summary, and return the highest status."""
    if not names:
        raise InputError("lmscli run needs a file.", "Give TOML files, or a folder of them. lmscli example lists some.")
    presentation = Presentation(options_of(from_flags("ls", flags)))
    problems = [problem for name in names for file in _files(name) for problem in _problems(file)]
    results: list[Outcome | LmsError] = []
    with Worker() as worker, progress_bar() as progress:
        for done, problem in enumerate(problems):
            progress("Solving", done, len(problems))
            results.append(_solved(problem, flags, worker, progress))
    pairs = list(zip(problems, results, strict=True))
    has_many_files = len({problem.file for problem in problems}) > 1
    if presentation.format == "json":
        print_text(to_json({"problems": [_data(*pair) for pair in pairs]}))
    elif presentation.format == "csv":
        print_blocks(_summary(pairs, has_many_files), "csv")
    else:
        blocks = [block for pair in pairs for block in _blocks(*pair, has_many_files)]
        print_blocks([*blocks, *_summary(pairs, has_many_files)], presentation.format)
    sys.stdout.flush()
    for problem, result in pairs:
        if isinstance(result, LmsError):
            message = result.message if problem.label in result.message else f"{problem.label}: {result.message}"
            print_error(type(result)(message, result.hint, result.span))
    return max(result.status for result in results)


def _files(name: str) -> list[str]:
    return [str(path) for path in sorted(Path(name).glob("*.toml"))] or [name] if Path(name).is_dir() else [name]


def _problems(file: str) -> Iterator[FiledProblem]:
    try:
        with ExitStack() as stack:
            found, is_sheet = read_problems(readable_file(file, stack))
    except (LmsError, OSError) as failure:
        yield FiledProblem(file, file, explained(failure))
        return
    for number, fields in enumerate(found, 1):
        yield FiledProblem(file, f"{file}, problem {fields.get('title', number)}" if is_sheet else file, fields)


def _solved(problem: FiledProblem, flags: Mapping[str, Any], worker: Worker, progress: Progress) -> Outcome | LmsError:
    if isinstance(problem.fields, LmsError):
        return problem.fields
    try:
        command = command_of(problem.fields, problem.label)
        job = from_fields(command, problem.fields, problem.label, spec_location(problem.file))
        # A tolerance for the whole run says nothing about a problem with no answers to check.
        job = overridden(job, from_flags(command, flags if "check" in job.values else {**flags, "tolerance": None}))
        job.values.pop("plot", None)
        with pipes_copied(job):
            timeout = Presentation(options_of(job)).timeout
            return run(job, Question(conclude), worker, timeout, progress, stopped_outright)
    except Exception as failure:
        return explained(failure)


def _data(problem: FiledProblem, result: Outcome | LmsError) -> dict[str, Any]:
    fields = {"file": problem.file, "title": problem.title, "command": problem.command, "status": result.status}
    if isinstance(result, LmsError):
        return fields | {"error": str(result)}
    assert isinstance(result.data, dict)
    return fields | result.data


def _blocks(problem: FiledProblem, result: Outcome | LmsError, has_many_files: bool) -> list[Block]:
    if isinstance(result, LmsError):
        return [Heading(problem.label, 1), Paragraph(str(result), _status_text(result) + ":", "bad")]
    heading, *rest = result.blocks
    assert isinstance(heading, Heading)
    prefix = _file_prefix(problem, has_many_files) if problem.title else f"{problem.label}: "
    return [Heading(prefix + heading.text, 1, [prefix, *heading.parts]), *rest]


def _file_prefix(problem: FiledProblem, has_many_files: bool) -> str:
    return f"{problem.file}: " if has_many_files else ""


def _status_text(result: Outcome | LmsError) -> str:
    if isinstance(result, LmsError):
        return "no answer" if result.status == 3 else "bad input"
    if not result.verdicts:
        return "solved" if not result.status else "an identity fails"
    tallies = [
        f"{result.verdicts.count(word)} {word}" for word in ("correct", "rounded", "wrong") if word in result.verdicts
    ]
    return ", ".join(tallies)


def _summary(pairs: Sequence[tuple[FiledProblem, Outcome | LmsError]], has_many_files: bool) -> list[Block]:
    rows: list[list[Cell]] = []
    for problem, result in pairs:
        name = _file_prefix(problem, has_many_files) + problem.title if problem.title else problem.label
        rows.append([[name], [problem.command], [_status_text(result)]])
    statuses = [result.status for _, result in pairs]
    totals = {0: "without fault", 1: "with a wrong answer", 2: "with bad input", 3: "with no answer"}
    tally = ", ".join(f"{statuses.count(status)} {text}" for status, text in totals.items() if status in statuses)
    table = Tabular(["problem", "command", "result"], rows)
    return [Heading("Summary", 1), table, Paragraph(f"{counted(len(pairs), 'problem')}: {tally}.")]
