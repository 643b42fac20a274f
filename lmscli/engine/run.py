"""The one way to have a job solved, for the command line, the Python interface and the tests alike."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import TypeVar

from lmscli import limits
from lmscli.algebra.scope import NeedsWorker, Progress
from lmscli.engine.calculation import Calculation, Question, no_progress
from lmscli.engine.jobs import Job, options_of
from lmscli.engine.worker import Worker
from lmscli.errors import LmsError
from lmscli.inputs.files import File

T = TypeVar("T")

_SMALL_FILE_BYTES = 50_000


def run(
    job: Job,
    question: Question[T],
    worker: Worker,
    timeout: float | None = None,
    progress: Progress = no_progress,
    in_process: Callable[[], AbstractContextManager[None]] | None = None,
) -> T:
    """Return the answer to a question about a job, at a precision that leaves no digit in doubt, or raise LmsError.

    With no `timeout`, work on plain numbers has no time limit, and starts again under the usual one if it turns out
    to be symbolic. The work is done by `worker`. A caller that owns its process may offer it instead, by giving the
    context to work in as `in_process`. That is taken up for work with no time limit, unless the work has files to
    clear away or may load Polars, which takes over Ctrl-C, and a fork makes the worker cheap.
    """
    if timeout is None:
        try:
            if in_process and _is_light(job):
                with in_process():
                    return Calculation(job).answer(question, None, progress)
            if in_process and not worker.is_cheap():
                return Calculation(job).answer(question, None, progress)
            return worker.ask(job, question, None, progress)
        except NeedsWorker:
            timeout = limits.SYMBOLIC_SECONDS
    return worker.ask(job, question, timeout, progress)


def _is_light(job: Job) -> bool:
    """Whether the job writes no file, has no copy of a pipe, and reads only text files too small to load Polars for."""
    if job.outputs() or any(given.copies for given in job.texts()):
        return False
    try:
        files = [File(path, "") for path in options_of(job).input_paths() if path != job.spec]
        return all(file.path.stat().st_size <= _SMALL_FILE_BYTES and not file.is_workbook() for file in files)
    except (OSError, ValueError, LmsError):  # solving says what is wrong with the file
        return False
