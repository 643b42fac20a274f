"""A job that is solved at whatever precision each question about it needs, and that stays usable afterwards.

calculation = Calculation(job)
outcome = calculation.answer(conclude)  # all that the command line prints
rank = calculation.answer(lambda report, requests: report["rank"])  # nothing is solved again
"""

import math
import time
from collections.abc import Callable
from typing import Generic, NamedTuple, TypeVar

from lmscli.algebra.scalar import Scalar
from lmscli.algebra.scope import NeedsWorker, Progress, Scope, current, settle
from lmscli.engine import registry
from lmscli.engine.jobs import Job, Pair, options_of
from lmscli.engine.options import UNDER_CHECK, Command
from lmscli.engine.outcome import Requests
from lmscli.engine.presentation import Presentation
from lmscli.errors import InputError, LmsError, suggestion
from lmscli.inputs.assumptions import apply_assumptions, apply_settings
from lmscli.inputs.given import Given
from lmscli.inputs.values import read_nonnegative
from lmscli.report.entries import Report
from lmscli.report.measured import kind_of_numbers
from lmscli.syntax.letters import within_problem

T = TypeVar("T")


def no_progress(description: str, done: float, total: float) -> None:
    """Take a report of progress, and show nothing."""


class Question(Generic[T]):
    """Something to be read from a solved problem, and the significant digits it needs if the job's own are too few.

    `read` may be called several times, at rising precision. It returns plain data, which hold no Scalar.
    """

    def __init__(self, read: Callable[[Report, Requests], T], digits: int = 0) -> None:
        self.read, self.digits = read, digits


class _Attempt(NamedTuple):
    """The problem solved at one precision. The scope holds that precision, and the conditions and notes so far."""

    scope: Scope
    report: Report
    requests: Requests


class Calculation:
    """One job, and its latest solution. Keys are computed when a question first reads them."""

    def __init__(self, job: Job) -> None:
        self._job, self._options = job, options_of(job)
        self._presentation = Presentation(self._options)
        self._settled: _Attempt | None = None
        self._has_all_digits_it_can = False
        self._is_symbolic = False

    def answer(self, question: Question[T], seconds: float | None = None, progress: Progress = no_progress) -> T:
        """Return the answer to the question, or raise the LmsError that prevents one.

        The settled solution is used if it leaves nothing in doubt, and otherwise the job is solved at rising precision.
        Side results are given up within `seconds`, after which the caller should stop this process. With no `seconds`,
        symbolic work raises NeedsWorker.
        """
        deadline = math.inf if seconds is None else time.monotonic() + seconds

        def limited(scope: Scope) -> Scope:
            scope.can_stop, scope.deadline, scope.progress = seconds is not None, deadline, progress
            return scope

        if self._is_symbolic and seconds is None:
            raise NeedsWorker
        try:
            with within_problem(self._job.formula_texts):
                if self._settled and self._settled.scope.digits >= question.digits:
                    limited(self._settled.scope)
                    if found := self._from_settled(self._settled, question):
                        return found[0]
                digits = max(question.digits, self._presentation.style.digits)
                return self._from_start(question, lambda: limited(Scope(digits)))
        except NeedsWorker:
            self._is_symbolic, self._settled = True, None
            raise

    def _from_settled(self, settled: _Attempt, question: Question[T]) -> tuple[T] | None:
        """Return the answer alone in a tuple, or None if this precision leaves it, or its failure, in doubt."""
        scope = settled.scope
        scope.missing_digits = 0
        # Digits that are missing count as a doubt, unless a higher precision has already failed to gain any.
        earlier = scope if self._has_all_digits_it_can else None
        try:
            with scope.entered():
                answer = question.read(settled.report, settled.requests)
        except LmsError:
            if scope.next_precision(earlier) is None:
                raise
        else:
            if scope.next_precision(earlier) is None:
                return (answer,)
        self._settled = None
        return None

    def _from_start(self, question: Question[T], new_scope: Callable[[], Scope]) -> T:
        def attempt() -> tuple[_Attempt, T]:
            solved = self._solve()
            return solved, question.read(solved.report, solved.requests)

        def save(found: tuple[_Attempt, T]) -> None:
            if found[0].report.save:
                found[0].report.save()

        (self._settled, answer), scope = settle(new_scope, attempt, save)
        self._has_all_digits_it_can = scope.missing_digits > 0
        return answer

    def _solve(self) -> _Attempt:
        scope = current()
        apply_settings(self._options.set)
        apply_assumptions(self._options.assume)
        assumed, scope.symbols = scope.symbols, set()
        report = registry.report_of(self._job.command, self._options)
        if self._options.limit:
            from lmscli.engine.limiting import in_the_limit

            report = in_the_limit(report, self._options.limit)
        requests = _requests(self._job, self._options, self._presentation)
        _refuse_misplaced(self._options, report)
        refuse_unused(self._job, report, assumed)
        return _Attempt(scope, report, requests)


def _requests(job: Job, options: Command, presentation: Presentation) -> Requests:
    answers = [(given.key, given) for given in options.check if isinstance(given, Pair) and given.source]
    style = presentation.style
    if presentation.kind == "blocks" and not presentation.get:
        references = [each for each in job.texts() if each.reference and each not in job.values.get("model", ())]
        style = style._replace(numbers=kind_of_numbers(job.formula_texts(), [*job.values.get("data", ()), *references]))
    return Requests(
        job.command,
        job.title,
        presentation.kind,
        style,
        presentation.get,
        options.steps,
        options.verify,
        presentation.plot or bool(presentation.plot_file),
        answers,
        read_tolerance(options.tolerance) if options.tolerance and answers else None,
    )


def read_tolerance(given: Given) -> Scalar:
    """Return the relative error that --tolerance allows. Raises InputError unless it is from 0 to below 1."""
    tolerance = read_nonnegative(given)
    if tolerance.rational is None or tolerance.rational >= 1:
        raise InputError("--tolerance is a relative error below 1.", "For one per cent write 0.01.")
    return tolerance


def _refuse_misplaced(options: Command, report: Report) -> None:
    """Raise InputError for an option that a file gives below its [check] line, where TOML makes it an answer."""
    for key in options.declared().keys() - report.entries.keys():
        if options.is_under_check(key):
            raise InputError(f"{key} is part of the problem, not a result.", UNDER_CHECK)


def refuse_unused(job: Job, report: Report, assumed: set[str]) -> None:
    """Raise InputError for an option, setting or assumption that solving ignored, as that changes the question."""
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
