"""A job into its outcome."""

import math
import time
from typing import Literal

from lmscli import limits
from lmscli.algebra.scalar import POSITIVE
from lmscli.algebra.scope import Progress, Scope, current, settle
from lmscli.engine import registry
from lmscli.engine.jobs import Job, Pair
from lmscli.engine.options import FORMATS, Command
from lmscli.engine.outcome import Outcome, Requests, conclude
from lmscli.errors import InputError, suggestion
from lmscli.inputs.assumptions import apply_assumptions, apply_settings
from lmscli.inputs.values import read_integer, read_nonnegative, read_scalar
from lmscli.report.entries import Report
from lmscli.report.style import Style
from lmscli.syntax.letters import within_problem


class Presentation:
    """The options that say how to work and what to print, read before anything is solved."""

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
        self.style = Style(digits or (17 if self.get or self.format == "json" else 6), form)


def _seconds(options: Command) -> float | None:
    if not options.timeout:
        return None
    seconds = read_scalar(options.timeout)
    if seconds.rational is None or not seconds.assume(POSITIVE):
        raise options.timeout.error("--timeout must be a positive number of seconds.")
    return min(float(seconds), 1e6)


def options_of(job: Job) -> Command:
    return registry.load(job.command)(job.values, job.spec)


def solve(job: Job, progress: Progress | None = None, seconds: float | None = None) -> Outcome:
    """With `seconds`, the caller can stop this process; without, symbolic work raises NeedsWorker."""
    options = options_of(job)
    presentation = Presentation(options)
    deadline = math.inf if seconds is None else time.monotonic() + seconds

    def new_scope() -> Scope:
        scope = Scope(presentation.style.digits)
        scope.can_stop, scope.deadline, scope.progress = seconds is not None, deadline, progress or scope.progress
        return scope

    def attempt() -> tuple[Report, Outcome]:
        apply_settings(options.set)
        apply_assumptions(options.assume)
        assumed, current().symbols = current().symbols, set()
        report = registry.report_of(job.command, options)
        requests = _requests(job, options, presentation)
        refuse_unused(job, report, assumed)
        return report, conclude(report, requests)

    def save(found: tuple[Report, Outcome]) -> None:
        if found[0].save:
            found[0].save()

    with within_problem(job.formula_texts):
        (_, outcome), _ = settle(new_scope, attempt, save)
    return outcome


def _requests(job: Job, options: Command, presentation: Presentation) -> Requests:
    answers = [(given.key, given) for given in options.check if isinstance(given, Pair) and given.source]
    tolerance = read_nonnegative(options.tolerance) if options.tolerance and answers else None
    if tolerance and (tolerance.rational is None or tolerance.rational >= 1):
        raise InputError("--tolerance is a relative error below 1.", "For one per cent write 0.01.")
    return Requests(
        job.command,
        job.title,
        "json" if presentation.format == "json" else "blocks",
        presentation.style,
        presentation.get,
        options.steps,
        options.verify,
        presentation.plot or bool(presentation.plot_file),
        answers,
        tolerance,
    )


def refuse_unused(job: Job, report: Report, assumed: set[str]) -> None:
    """What was given and then ignored would make this the answer to a different question."""
    for given in job.texts():
        if not given.is_used:
            hint = f"Leave it out, or see lmscli {job.command} --help for the options that go together."
            raise InputError(f"{given.origin} has no effect in this form of the problem.", hint)
    scope = current()
    for name in scope.used_settings:
        scope.symbols |= scope.settings[name].symbols
    for name in sorted(scope.settings.keys() - scope.used_settings):
        hint = suggestion(name, scope.symbols) or "Leave it out."
        raise InputError(f"--set {name} has no effect: the problem has no symbol {name}.", hint)
    for name in sorted(assumed - scope.symbols - scope.assumable - set(report.variables)):
        hint = suggestion(name, scope.symbols) or "Leave it out."
        raise InputError(f"--assume has no effect: the problem has no symbol {name}.", hint)
