"""Solving where it can be stopped. No signal interrupts FLINT, so timed work goes to a process that can be ended."""

import faulthandler
import os
import signal
import sys
import time
from typing import Any

from lmscli import limits
from lmscli.algebra.scope import NeedsWorker, Progress
from lmscli.cli.failures import explained
from lmscli.commands.jobs import Job
from lmscli.commands.solving import solve
from lmscli.errors import LmsError, NoAnswer
from lmscli.report.outcome import Outcome
from lmscli.syntax.letters import within_problem

# The worker aims to finish its side results this much before it would be ended.
_OWN_SHARE = 0.9


class Solver:
    """Rational problems are solved in this process. The first that needs a time limit starts the one worker."""

    def __init__(self) -> None:
        self._process: Any = None
        self._pipe: Any = None

    def __enter__(self) -> "Solver":
        return self

    def __exit__(self, *failure: object) -> None:
        if self._process:
            self._process.kill()
            self._process.join()
            self._process = None

    def solve(self, job: Job, timeout: float | None, progress: Progress) -> Outcome:
        if timeout is None:
            try:
                return solve_here(job, progress)
            except NeedsWorker:
                timeout = limits.SYMBOLIC_SECONDS
        return self._in_worker(job, timeout, progress)

    def _in_worker(self, job: Job, seconds: float, progress: Progress) -> Outcome:
        if not self._process:
            import multiprocessing

            self._pipe, theirs = multiprocessing.Pipe()
            # A fork of a process that has run Polars can hang, for its threads are not copied.
            context = multiprocessing.get_context("spawn" if "polars" in sys.modules else None)
            self._process = context.Process(target=_serve, args=(theirs, self._pipe), daemon=True)
            self._process.start()
            theirs.close()
        deadline = time.monotonic() + seconds
        try:
            self._pipe.send((job, seconds * _OWN_SHARE))
            while self._pipe.poll(max(deadline - time.monotonic(), 0)):
                message = self._pipe.recv()
                if isinstance(message, Outcome):
                    return message
                if isinstance(message, LmsError):
                    raise message
                progress(*message)
            reason = f"No answer was found within the limit of {seconds:g} s."
        except (EOFError, ConnectionError):
            reason = "The calculation stopped before it found an answer, perhaps for lack of memory."
        self.__exit__()
        raise NoAnswer(reason, "Give some symbols values with --set, or raise --timeout.")


def solve_here(job: Job, progress: Progress, seconds: float | None = None) -> Outcome:
    with within_problem(job.formula_texts):
        return solve(job, progress, seconds)


def _serve(pipe: Any, parents_end: Any) -> None:
    parents_end.close()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent ends this process
    sys.set_int_max_str_digits(0)
    nowhere = os.open(os.devnull, os.O_WRONLY)
    try:
        while True:
            job, seconds = pipe.recv()
            # If the parent is killed, nothing else would stop this work. The watchdog runs even inside FLINT.
            faulthandler.dump_traceback_later(seconds / _OWN_SHARE + 2, exit=True, file=nowhere)
            try:
                pipe.send(solve_here(job, lambda *state: pipe.send(state), seconds))
            except Exception as failure:
                pipe.send(_plain(explained(failure)))
            faulthandler.cancel_dump_traceback_later()
    except (EOFError, ConnectionError):
        return


def _plain(error: LmsError) -> LmsError:
    """A subclass from elsewhere might not unpickle, or might load SymPy to do so."""
    kind = next(base for base in type(error).__mro__ if base.__module__ == LmsError.__module__)
    plain: LmsError = kind(error.message, error.hint, error.span)
    return plain
