"""Standard input and other pipes, copied to temporary files so that they can be read twice, and by the worker."""

import sys
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path

from lmscli.engine.jobs import Job
from lmscli.errors import InputError
from lmscli.inputs.files import File
from lmscli.inputs.given import Given

_CHUNK_BYTES = 1 << 20


@contextmanager
def pipes_copied(job: Job, already_copied: Mapping[str, Path] | None = None) -> Iterator[None]:
    """Copy each pipe that the job reads, and tell its options where the copies are for as long as the block runs."""
    copies: dict[str, Path] = {}
    with ExitStack() as stack:
        for key, givens in job.values.items():
            for given in givens:
                name = given.peek() if key == "data" else given.reference
                if is_pipe(name, given.base):
                    if name in copies:
                        raise given.error("Two options read the same pipe.", "Put one of them in a file.")
                    copies[name] = (already_copied or {}).get(name) or _copied(name, given.base, stack)
                given.copies = copies
        yield


def readable_file(name: str, stack: ExitStack) -> File:
    """Return the file of this name, or a copy of the pipe of this name that lasts until `stack` closes."""
    given = Given(name, "FILE")
    if is_pipe(name):
        given.copies = {name: _copied(name, Path(), stack)}
    return given.file()


def is_pipe(name: str, base: Path = Path()) -> bool:
    """Return whether the name is of something that can be read only once, or only by this process."""
    path = base / name
    return bool(name) and (_is_descriptor(name) or path.is_fifo() or path.is_socket())


def spec_location(name: str) -> Path:
    """Return where a problem file lies, for the paths in it. One from a pipe lies in the current folder."""
    return Path("-" if _is_descriptor(name) else name)


def _is_descriptor(name: str) -> bool:
    return name in ("-", "/dev/stdin") or name.startswith(("/dev/fd/", "/proc/self/fd/"))


def _copied(name: str, base: Path, stack: ExitStack) -> Path:
    import tempfile

    if name == "-" and sys.stdin is None:
        raise InputError("Standard input is closed.")
    copy = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="lmscli-"))) / "input"
    source = sys.stdin.buffer if name == "-" else stack.enter_context((base / name).open("rb"))
    with copy.open("wb") as target:
        # A plain read goes on waiting for a full buffer, with a signal that came between two system calls unhandled.
        while chunk := source.read1(_CHUNK_BYTES):  # type: ignore[union-attr]
            target.write(chunk)
    return copy
