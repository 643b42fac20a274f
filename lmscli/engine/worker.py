"""A process that answers questions about jobs, and can be killed, since no signal interrupts FLINT."""

import faulthandler
import gc
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple, TypeVar, cast

from lmscli.algebra.scope import NeedsWorker, Progress
from lmscli.engine.calculation import Calculation, Question
from lmscli.engine.failures import explained
from lmscli.engine.jobs import Job
from lmscli.engine.processes import Channel, Child, can_fork
from lmscli.errors import NotFound, OutOfTime
from lmscli.inputs.files import DRAFT_GUARD

T = TypeVar("T")

# The worker aims to finish its side results this much before it would be ended.
_OWN_SHARE = 0.9
_OBJECTS_BETWEEN_COLLECTIONS = 500_000
_KEPT_CALCULATIONS = 8


class _Request(NamedTuple):
    """A question about a job, or about the kept job with this token. Only the jobs whose tokens are `kept` stay."""

    job: Job | str
    question: Question
    seconds: float | None
    kept: list[str]


class _Reply(NamedTuple):
    answer: object = None
    failure: BaseException | None = None


class Worker:
    """A process, started when first needed, that answers one question at a time and keeps its latest calculations.

    Closing it ends the process and removes any temporary file that it made. See `Child` for `is_lasting`.
    `meanwhile` is called in this process once each question is sent, for work that need not wait for the answer.
    """

    def __init__(self, is_lasting: bool = False, meanwhile: Callable[[], object] | None = None) -> None:
        self._is_lasting, self._meanwhile = is_lasting, meanwhile
        self._child: Child | None = None
        self._drafts: list[Path] = []
        self._kept: list[str] = []  # tokens, with the one used last at the end

    def __enter__(self) -> "Worker":
        return self

    def __exit__(self, *failure: object) -> None:
        self.close()

    def is_cheap(self) -> bool:
        """Return whether a question would be answered without starting a new interpreter."""
        return self._child is not None or can_fork()

    def keeps(self, job: Job) -> bool:
        """Return whether the process still has this job's calculation."""
        return job.token in self._kept

    def ask(self, job: Job, question: Question[T], seconds: float | None, progress: Progress) -> T:
        """Return `Calculation.answer` from the process, or raise what that raises.

        Raises OutOfTime after `seconds`, and NotFound if the process dies. An interruption ends the process.
        """
        if self._child and self._child.has_ended():
            self.close()
        child = self._child = self._child or Child(_serve, self._is_lasting)
        is_late = threading.Event()
        try:
            with _killed_after(seconds, child, is_late):
                reply = self._exchange(child.channel, self._request(job, question, seconds), progress)
        except EOFError:
            self.close()
            if is_late.is_set():
                reason = f"No answer was found within the limit of {seconds:g} s."
                raise OutOfTime(reason, "Raise --timeout, or give any symbols values with --set.") from None
            reason = "The calculation stopped before it found an answer, perhaps for lack of memory."
            raise NotFound(reason, "Try a smaller problem.") from None
        except BaseException:
            self.close()
            raise
        if is_late.is_set():
            self.close()
        if reply.failure:
            raise reply.failure
        return cast(T, reply.answer)

    def close(self) -> None:
        """End the process, if there is one, and remove its temporary files. A further question starts another."""
        if self._child:
            child, self._child = self._child, None
            child.close()
        self._kept = []
        while self._drafts:
            with suppress(OSError):  # it has replaced its target, or was never made
                self._drafts.pop().unlink()

    def _request(self, job: Job, question: Question, seconds: float | None) -> _Request:
        is_kept = self.keeps(job)
        if job.token:
            self._kept = [*(token for token in self._kept if token != job.token), job.token][-_KEPT_CALCULATIONS:]
        return _Request(job.token if is_kept else job, question, seconds, self._kept)

    def _exchange(self, channel: Channel, request: _Request, progress: Progress) -> _Reply:
        channel.send(request)
        if self._meanwhile:
            self._meanwhile()
        while True:
            match channel.receive():
                case _Reply() as reply:
                    return reply
                case Path() as draft:
                    self._drafts = [*filter(Path.exists, self._drafts), draft]
                    channel.send("noted")
                case tuple(state):
                    progress(*state)


@contextmanager
def _killed_after(seconds: float | None, child: Child, is_late: threading.Event) -> Iterator[None]:
    """Kill the child, and set `is_late`, if the block takes longer than `seconds`."""
    if seconds is None:
        yield
        return

    def expire() -> None:
        is_late.set()
        child.kill()

    timer = threading.Timer(seconds, expire)
    timer.daemon = True
    timer.start()
    try:
        yield
    finally:
        timer.cancel()
        timer.join()


class _Shelf:
    """The worker's calculations by token, each with the temporary files that hold its job's `contents`."""

    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        self._jobs: dict[str, Job] = {}
        self._calculations: dict[str, Calculation] = {}
        self._files: dict[str, ExitStack] = {}

    def calculation(self, job: Job | str) -> Calculation:
        """Return the calculation of a job, or of the job with this token. Raises InputError for bad options."""
        if isinstance(job, Job) and not job.token:
            return Calculation(job)
        token = job if isinstance(job, str) else job.token
        if isinstance(job, Job):
            self._jobs[token], self._files[token] = job, ExitStack()
        if token not in self._calculations:
            job = self._jobs[token]
            copies = {name: self._written(data, name, self._files[token]) for name, data in job.contents.items()}
            for given in job.texts():
                given.copies = {**given.copies, **copies}
            self._calculations[token] = Calculation(job._replace(contents={}))
            del self._jobs[token]
        return self._calculations[token]

    def keep_only(self, tokens: list[str]) -> None:
        """Forget every other calculation, and remove its files."""
        for token in self._files.keys() - set(tokens):
            self._jobs.pop(token, None)
            self._calculations.pop(token, None)
            self._files.pop(token).close()

    def _written(self, data: bytes, name: str, files: ExitStack) -> Path:
        import tempfile

        path = Path(tempfile.gettempdir(), f"lmscli-{os.urandom(8).hex()}").with_suffix(Path(name).suffix)
        files.enter_context(_draft_announced(self._channel, path))
        files.callback(path.unlink, missing_ok=True)
        path.touch(0o600, exist_ok=False)
        path.write_bytes(data)
        return path


def _serve(channel: Channel) -> None:
    """Be the worker: answer each request with any progress reports and names of drafts, and then a reply."""
    sys.set_int_max_str_digits(0)
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    DRAFT_GUARD.set(partial(_draft_announced, channel))
    nowhere, shelf = os.open(os.devnull, os.O_WRONLY), _Shelf(channel)
    try:
        while isinstance(request := channel.receive(), _Request):
            if request.seconds is not None:
                # Where the system does not end a killed parent's child, this does. It runs even inside FLINT.
                faulthandler.dump_traceback_later(request.seconds + 2, exit=True, file=nowhere)
            channel.send(_reply(request, shelf, channel))
            faulthandler.cancel_dump_traceback_later()
    finally:
        shelf.keep_only([])


def _reply(request: _Request, shelf: _Shelf, channel: Channel) -> _Reply:
    seconds = None if request.seconds is None else request.seconds * _OWN_SHARE
    try:
        shelf.keep_only(request.kept)
        return _Reply(shelf.calculation(request.job).answer(request.question, seconds, lambda *now: channel.send(now)))
    except NeedsWorker:
        return _Reply(failure=NeedsWorker())
    except Exception as failure:
        return _Reply(failure=explained(failure).plain())


_LIVE_DRAFTS: set[Path] = set()


@contextmanager
def _draft_announced(channel: Channel, draft: Path) -> Iterator[None]:
    """Let whichever process outlives the other remove the draft, by naming it to the parent before it exists.

    While there is any draft, SIGTERM unwinds the stack, where otherwise it would end the process at once.
    """
    channel.send(draft)
    channel.receive()
    _LIVE_DRAFTS.add(draft)
    signal.signal(signal.SIGTERM, lambda number, frame: sys.exit())
    try:
        yield
    finally:
        _LIVE_DRAFTS.remove(draft)
        if not _LIVE_DRAFTS:
            signal.signal(signal.SIGTERM, signal.SIG_DFL)
