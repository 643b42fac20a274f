"""Files that the user named."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from contextvars import ContextVar
from functools import partial
from pathlib import Path
from typing import BinaryIO, NamedTuple

from lmscli.errors import InputError

_STANDARD_INPUT = 0

# The context in which each draft lives. A process that may be killed sets one that lets another remove the draft.
DRAFT_GUARD: ContextVar[Callable[[Path], AbstractContextManager[object]]] = ContextVar("guard", default=nullcontext)


class File(NamedTuple):
    """A file that can be read more than once. A pipe has been copied to `path`; `label` is what the user called it."""

    path: Path
    label: str

    @contextmanager
    def opened(self) -> Iterator[BinaryIO]:
        """Open the file for reading bytes. Raises InputError if it cannot be opened or read."""
        try:
            with self.path.open("rb") as stream:
                yield stream
        except OSError as error:
            raise InputError(f"Cannot read {self.label}: {error.strerror or error}.") from None

    def is_workbook(self) -> bool:
        """Return whether the file starts as a zip archive does, or as an old or encrypted Office file does."""
        with self.opened() as stream:
            return stream.read(4) in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def refuse_overwrite(path: Path, inputs: Iterable[Path]) -> None:
    """Raise InputError if `path` is one of the inputs, by whatever path or link, or is the file behind `< file`."""
    target = Path(os.path.realpath(path))
    for status_of in [partial(os.fstat, _STANDARD_INPUT), *(partial(Path.stat, source) for source in inputs)]:
        with suppress(OSError):  # one of the two does not exist
            if os.path.samestat(target.stat(), status_of()):
                raise InputError(f"{path} is an input, and would be overwritten.", "Choose another name.")


@contextmanager
def replacing(path: Path, inputs: Iterable[Path]) -> Iterator[Path]:
    """Yield the path of an empty draft, which takes the place of `path` only if the block ends without an error.

    Raises InputError if `path` is an input, is no ordinary file, or cannot be written.
    """
    try:
        target = Path(os.path.realpath(path))
        if any(each.exists() and not each.is_file() for each in (path, target)):
            raise InputError(f"Cannot write {path}: it is not an ordinary file.", "Give the name of a file.")
        refuse_overwrite(path, inputs)
        draft = target.with_name(f".lmscli-{os.urandom(6).hex()}.tmp")
        with DRAFT_GUARD.get()(draft):
            try:
                draft.touch(exist_ok=False)
                if target.exists():
                    draft.chmod(target.stat().st_mode)
                yield draft
                draft.replace(target)
            finally:
                draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}.") from None
