"""Solving where it can be stopped. No signal interrupts FLINT, so the work goes to a process that can be killed."""

import faulthandler
import gc
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from lmscli import limits
from lmscli.algebra.scope import NeedsWorker, Progress
from lmscli.engine.failures import explained
from lmscli.engine.jobs import Job
from lmscli.engine.outcome import Outcome
from lmscli.engine.processes import Channel, Child, can_fork
from lmscli.engine.run import options_of, solve
from lmscli.errors import LmsError, NoAnswer
from lmscli.inputs.files import DRAFT_GUARD, File

# The worker aims to finish its side results this much before it would be ended.
_OWN_SHARE = 0.9
_OBJECTS_BETWEEN_COLLECTIONS = 500_000
_SMALL_FILE_BYTES = 50_000


class Request(NamedTuple):
    """A job for the worker. With no `seconds`, symbolic work is answered by NeedsWorker: it needs a limit."""

    job: Job
    seconds: float | None


class Solver:
    """Solves jobs one after another in one worker, and on leaving ends it and removes any file that it left half made.

    Work on plain numbers with no time limit needs no worker. It is done in this process, inside the context
    `in_process`, unless it has files to clear away or may load Polars, which takes over Ctrl-C. Then it gets a worker
    where a fork makes that cheap.
    """

    def __init__(self, in_process: Callable[[], AbstractContextManager[None]] = nullcontext) -> None:
        self._in_process = in_process
        self._worker: Child | None = None
        self._drafts: list[Path] = []

    def __enter__(self) -> "Solver":
        return self

    def __exit__(self, *failure: object) -> None:
        self._stop()

    def solve(self, job: Job, timeout: float | None, progress: Progress) -> Outcome:
        """The job's outcome, or its LmsError. Running out of time, and the death of the worker, are NoAnswer."""
        if timeout is None:
            try:
                if _is_light(job):
                    with self._in_process():
                        return solve(job, progress)
                if self._worker or can_fork():
                    return self._in_worker(job, None, progress)
                return solve(job, progress)
            except NeedsWorker:
                timeout = limits.SYMBOLIC_SECONDS
        return self._in_worker(job, timeout, progress)

    def _in_worker(self, job: Job, seconds: float | None, progress: Progress) -> Outcome:
        worker = self._worker = self._worker or Child(_serve)
        is_late = threading.Event()
        try:
            with _killed_after(seconds, worker, is_late):
                reply = self._exchange(worker.channel, Request(job, seconds), progress)
        except EOFError:
            self._stop()
            if is_late.is_set():
                reason = f"No answer was found within the limit of {seconds:g} s."
                raise NoAnswer(reason, "Give some symbols values with --set, or raise --timeout.") from None
            reason = "The calculation stopped before it found an answer, perhaps for lack of memory."
            raise NoAnswer(reason, "Try a smaller problem.") from None
        except BaseException:
            self._stop()
            raise
        if is_late.is_set():
            self._stop()
        if isinstance(reply, BaseException):
            raise reply
        return reply

    def _exchange(self, channel: Channel, request: Request, progress: Progress) -> Outcome | BaseException:
        channel.send(request)
        while True:
            match channel.receive():
                case Outcome() | BaseException() as reply:
                    return reply
                case Path() as draft:
                    self._drafts.append(draft)
                    channel.send("noted")
                case tuple(state):
                    progress(*state)

    def _stop(self) -> None:
        if self._worker:
            worker, self._worker = self._worker, None
            worker.close()
        while self._drafts:
            with suppress(OSError):  # it has replaced its target, or was never made
                self._drafts.pop().unlink()


def _is_light(job: Job) -> bool:
    """Whether the job writes no file, has no copy of a pipe, and reads only text files too small to load Polars for."""
    if job.outputs() or any(given.copies for given in job.texts()):
        return False
    try:
        files = [File(path, "") for path in options_of(job).input_paths() if path != job.spec]
        return all(file.path.stat().st_size <= _SMALL_FILE_BYTES and not file.is_workbook() for file in files)
    except (OSError, ValueError, LmsError):  # solving says what is wrong with the file
        return False


@contextmanager
def _killed_after(seconds: float | None, worker: Child, is_late: threading.Event) -> Iterator[None]:
    """Kill the worker, and set `is_late`, if the block takes longer than `seconds`."""
    if seconds is None:
        yield
        return

    def expire() -> None:
        is_late.set()
        worker.kill()

    timer = threading.Timer(seconds, expire)
    timer.daemon = True
    timer.start()
    try:
        yield
    finally:
        timer.cancel()
        timer.join()


def _serve(channel: Channel) -> None:
    """The worker's side: answer each request with any progress reports and drafts, then an outcome or a failure."""
    sys.set_int_max_str_digits(0)
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    DRAFT_GUARD.set(partial(_draft_announced, channel))
    nowhere = os.open(os.devnull, os.O_WRONLY)
    while isinstance(request := channel.receive(), Request):
        job, seconds = request
        if seconds is not None:
            # Where the system does not end a killed parent's child, this does. It runs even inside FLINT.
            faulthandler.dump_traceback_later(seconds + 2, exit=True, file=nowhere)
            seconds *= _OWN_SHARE
        try:
            channel.send(solve(job, lambda *state: channel.send(state), seconds))
        except NeedsWorker:
            channel.send(NeedsWorker())
        except Exception as failure:
            channel.send(_plain(explained(failure)))
        faulthandler.cancel_dump_traceback_later()


@contextmanager
def _draft_announced(channel: Channel, draft: Path) -> Iterator[None]:
    """Let whichever process outlives the other remove the draft, by naming it to the parent before it exists."""
    channel.send(draft)
    channel.receive()
    outer = signal.signal(signal.SIGTERM, lambda number, frame: sys.exit())
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, outer)


def _plain(error: LmsError) -> LmsError:
    """A subclass from elsewhere might not unpickle, or might load SymPy to do so."""
    kind = next(base for base in type(error).__mro__ if base.__module__ == LmsError.__module__)
    plain: LmsError = kind(error.message, error.hint, error.span)
    return plain
