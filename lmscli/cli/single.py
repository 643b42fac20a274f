"""One command, from its flags to its exit status."""

import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from lmscli import commands
from lmscli.cli import plotting
from lmscli.cli.failures import USE_QUOTES
from lmscli.cli.output import print_blocks, print_text, progress_bar
from lmscli.cli.pipes import pipes_copied
from lmscli.cli.worker import Solver
from lmscli.commands.jobs import Job, from_fields, from_flags, overridden
from lmscli.commands.solving import Presentation, options_of
from lmscli.errors import InputError
from lmscli.inputs.given import Given
from lmscli.report.outcome import Outcome
from lmscli.syntax.letters import within_problem


def solve_one(command: str, file: str | None, flags: Mapping[str, Any]) -> int:
    job = _job(command, file, flags)
    options = options_of(job)
    presentation = Presentation(options)
    if "follow" in job.values:
        from lmscli.cli.following import follow

        with within_problem(job.formula_texts):
            return follow(job, presentation)
    if presentation.plot_file:
        plotting.check_destination(presentation.plot_file, options.input_paths())
    with pipes_copied(job), Solver() as solver, progress_bar() as progress:
        outcome = solver.solve(job, presentation.timeout, progress)
    # Before printing, so that a closed pipe does not cost the file.
    if presentation.plot_file and outcome.figure:
        plotting.save(outcome.figure, presentation.plot_file, options.input_paths())
    print_outcome(outcome, presentation)
    return outcome.status


def _job(command: str, file: str | None, flags: Mapping[str, Any]) -> Job:
    job = from_flags(command, flags)
    if file is None:
        if not job.values:
            raise InputError(f"lmscli {command} needs a problem.", f"Try: {commands.load(command).example}")
        return job
    if not file.casefold().endswith(".toml"):
        if "data" not in commands.load(command).declared():
            raise InputError(f"lmscli {command} reads no data table, and {file} is not a .toml file.", USE_QUOTES)
        if "data" in job.values:
            raise InputError(f"Both {file} and --data name a table.", "Keep one of them.")
        if not Path(file).exists() and file.lstrip("-").replace(".", "").isdigit():
            raise InputError(f"{file} belongs to no option.", USE_QUOTES)
        return job._replace(values=job.values | {"data": [Given(file, f"The file {file}")]})
    from lmscli.inputs.specs import read_problems

    problems, _ = read_problems(Given(file, "FILE").file())
    if len(problems) > 1:
        raise InputError(f"{file} holds {len(problems)} problems.", f"Solve them all with: lmscli run {file}")
    return overridden(from_fields(command, problems[0], file, Path(file)), job)


def print_outcome(outcome: Outcome, presentation: Presentation) -> None:
    if outcome.bare is not None:
        print_text(outcome.bare)
    elif outcome.blocks:
        print_blocks(outcome.blocks, presentation.format)
    else:
        from lmscli.render.json import to_json

        print_text(to_json(outcome.data))
    for aside in outcome.asides:
        print_text(aside, sys.stderr)
    plotting.draw(outcome, presentation)
