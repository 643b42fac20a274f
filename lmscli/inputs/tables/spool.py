"""A temporary file in which the parts of a table wait, so that they can be taken in another order in flat memory."""

import os
import pickle
import tempfile
import weakref
from array import array
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Generic, TypeVar

from lmscli.errors import InputError

Part = TypeVar("Part")

_IN_MEMORY_BYTES = 8_000_000


class Spool(Generic[Part]):
    """Parts filed under integer keys. The file has no name, so nothing is left of it however the process ends.

    Each method raises InputError if the temporary folder is full or cannot be written.
    """

    def __init__(self) -> None:
        self._file = tempfile.SpooledTemporaryFile(_IN_MEMORY_BYTES)  # noqa: SIM115
        self._offsets: dict[int, array[int]] = {}
        weakref.finalize(self, self._file.close)

    def add(self, key: int, part: Part) -> None:
        """Put a part after the others of its key."""
        with _reporting_faults():
            self._offsets.setdefault(key, array("q")).append(self._file.seek(0, os.SEEK_END))
            pickle.dump(part, self._file, pickle.HIGHEST_PROTOCOL)

    def parts(self, key: int) -> Iterator[Part]:
        """Yield the parts of a key in the order in which they were added."""
        for offset in self._offsets.get(key, ()):
            with _reporting_faults():
                self._file.seek(offset)
                part = pickle.load(self._file)
            yield part


@contextmanager
def _reporting_faults() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        message = f"Cannot keep the groups in a temporary file: {error.strerror or error}."
        raise InputError(message, "Set TMPDIR to a folder with room for a copy of the table.") from None
