"""The workers of a Python program: one for each call that is in progress, kept for the calls that follow."""

import atexit
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import NamedTuple, TypeVar

from lmscli.api.arguments import LargeFile
from lmscli.api.keywords import rewording
from lmscli.engine.calculation import Question
from lmscli.engine.jobs import Job
from lmscli.engine.run import run
from lmscli.engine.worker import Worker
from lmscli.errors import InputError

T = TypeVar("T")

# By process, since a fork of the caller must not speak to its parent's workers. There is no lock, which a fork could
# inherit while it is held: a worker belongs to the thread that succeeds in removing it from the list.
_IDLE: dict[int, list[Worker]] = {}
_MOST_IDLE = max(4, os.cpu_count() or 1)


class Session(NamedTuple):
    """A call's job and time limit, which are enough to ask further questions about it, in any process."""

    job: Job
    timeout: float | None
    large_files: Sequence[LargeFile]

    def ask(self, question: Question[T]) -> T:
        """Return the answer from a worker. Raises InputError or NoAnswer, worded for keywords."""
        for file in self.large_files:
            if LargeFile.at(file.path) != file:
                raise InputError(f"{file.path} has changed since this result was made.", "Solve the problem again.")
        with rewording(self.job.command), _borrowed(self.job) as worker:
            return run(self.job, question, worker, self.timeout)


@contextmanager
def _borrowed(job: Job) -> Iterator[Worker]:
    idle = _IDLE.setdefault(os.getpid(), [])
    worker = _taken(idle, job)
    try:
        yield worker
    finally:
        if len(idle) < _MOST_IDLE:
            idle.append(worker)
        else:
            worker.close()


def _taken(idle: list[Worker], job: Job) -> Worker:
    """Remove and return the worker that has solved the job, or else the one used last, or else a new one."""
    for worker in sorted(idle, key=lambda worker: worker.keeps(job))[::-1]:
        with suppress(ValueError):
            idle.remove(worker)
            return worker
    return Worker(is_lasting=True)


@atexit.register
def _close_idle() -> None:
    for worker in _IDLE.pop(os.getpid(), ()):
        worker.close()
