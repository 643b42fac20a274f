"""One command, from its flags to its exit status."""

import sys
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from lmscli.cli import plotting
from lmscli.cli.output import load_renderer, print_blocks, print_file, print_pieces, print_text, progress_bar
from lmscli.cli.pipes import is_pipe, pipes_copied, readable_file, spec_location
from lmscli.cli.stopping import stopped_outright
from lmscli.engine import registry
from lmscli.engine.calculation import Question
from lmscli.engine.failures import USE_QUOTES
from lmscli.engine.jobs import Job, from_fields, from_flags, options_of, overridden
from lmscli.engine.outcome import Outcome, conclude
from lmscli.engine.presentation import HeldBack, Presentation
from lmscli.engine.run import run
from lmscli.engine.worker import Worker
from lmscli.errors import InputError
from lmscli.inputs.files import File, refuse_overwrite
from lmscli.inputs.given import Given
from lmscli.inputs.specs import is_spec, read_problems
from lmscli.syntax.letters import within_problem


def solve_one(command: str, file: str | None, flags: Mapping[str, Any]) -> int:
    """Solve the problem that the flags and the file state, print the outcome, and return the exit status."""
    with ExitStack() as stack:
        job, copies = _job(command, file, flags, stack)
        options = options_of(job)
        presentation = Presentation(options)
        if "follow" in job.values:
            from lmscli.cli.following import follow

            with within_problem(job.formula_texts):
                return follow(job, presentation)
        if presentation.plot_file:
            plotting.check_destination(presentation.plot_file, options.input_paths())
        residuals = _residuals_held_back(job, stack) if presentation.prints_residuals else None
        for path in job.outputs():
            refuse_overwrite(path, options.input_paths())  # only this process is sure to have the user's `< file`
        worker = Worker(meanwhile=load_renderer if presentation.format == "table" and not presentation.get else None)
        with pipes_copied(job, copies), worker, progress_bar() as progress:
            outcome = run(job, Question(conclude), worker, presentation.timeout, progress, stopped_outright)
        # Before printing, so that a closed pipe does not cost the file.
        if presentation.plot_file and outcome.figure:
            plotting.save(outcome.figure, presentation.plot_file, options.input_paths())
        if residuals:
            print_file(residuals)
    print_outcome(outcome, presentation)
    return outcome.status


def _residuals_held_back(job: Job, stack: ExitStack) -> Path:
    """Have `--residuals -` written to a temporary file, since a doubtful digit makes the writing start again."""
    import tempfile

    path = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="lmscli-"))) / "residuals.csv"
    job.values["residuals"] = [HeldBack(str(path), "--residuals")]
    return path


def _job(command: str, name: str | None, flags: Mapping[str, Any], stack: ExitStack) -> tuple[Job, dict[str, Path]]:
    """The job that the flags and FILE state, and the copy of FILE if it is a pipe that holds a table."""
    job = from_flags(command, flags)
    if name is None:
        if not job.values:
            raise InputError(f"lmscli {command} needs a problem.", f"Try: {registry.load(command).example}")
        return job, {}
    if name.casefold().endswith(".toml"):
        return _with_spec(job, name, readable_file(name, stack)), {}
    if not is_pipe(name) or "follow" in job.values:
        return _with_table(job, name), {}
    # A pipe has no suffix to tell what it holds.
    file = readable_file(name, stack)
    if "data" not in registry.load(command).declared() or is_spec(file):
        return _with_spec(job, name, file), {}
    return _with_table(job, name), {name: file.path}


def _with_table(job: Job, name: str) -> Job:
    if "data" not in registry.load(job.command).declared():
        raise InputError(f"lmscli {job.command} reads no data table, and {name} is not a .toml file.", USE_QUOTES)
    if "data" in job.values:
        raise InputError(f"Both {name} and --data name a table.", "Keep one of them.")
    if not Path(name).exists() and name.lstrip("-").replace(".", "").isdigit():
        raise InputError(f"{name} belongs to no option.", USE_QUOTES)
    return job._replace(values=job.values | {"data": [Given(name, f"The file {name}")]})


def _with_spec(job: Job, name: str, file: File) -> Job:
    problems, _ = read_problems(file)
    if len(problems) > 1:
        raise InputError(f"{file.label} holds {len(problems)} problems.", f"Solve them all with: lmscli run {name}")
    return overridden(from_fields(job.command, problems[0], file.label, spec_location(name)), job)


def print_outcome(outcome: Outcome, presentation: Presentation) -> None:
    """Print the results, then any asides to standard error, and then any plot."""
    if outcome.bare is not None:
        print_text(outcome.bare)
    elif outcome.blocks:
        print_blocks(outcome.blocks, presentation.format)
    elif presentation.format == "json":
        from lmscli.render.json import json_pieces

        print_pieces(json_pieces(outcome.data))
    for aside in outcome.asides:
        print_text(aside, sys.stderr)
    plotting.draw(outcome, presentation)
