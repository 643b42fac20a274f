"""Standard input and other pipes, copied to temporary files so that they can be read twice, and by the worker."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from lmscli.commands.jobs import Job
from lmscli.errors import InputError


@contextmanager
def pipes_copied(job: Job) -> Iterator[None]:
    copies: dict[str, Path] = {}
    with ExitStack() as stack:
        for key, givens in job.values.items():
            for given in givens:
                name = given.peek() if key == "data" else given.reference
                if name == "-" or (name and _is_pipe(given.base / name)):
                    if name in copies:
                        raise given.error("Two options read the same pipe.", "Put one of them in a file.")
                    copies[name] = _copied(name, given.base, stack)
                given.copies = copies
        yield


def _is_pipe(path: Path) -> bool:
    return path.is_fifo() or path.is_socket() or path == Path("/dev/stdin")


def _copied(name: str, base: Path, stack: ExitStack) -> Path:
    import shutil
    import tempfile

    if name == "-" and sys.stdin is None:
        raise InputError("Standard input is closed.")
    copy = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="lmscli-"))) / "input"
    source = sys.stdin.buffer if name == "-" else stack.enter_context((base / name).open("rb"))
    with copy.open("wb") as target:
        shutil.copyfileobj(source, target)
    return copy
