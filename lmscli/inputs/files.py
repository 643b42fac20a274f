"""Files that the user named."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from lmscli.errors import InputError


class File(NamedTuple):
    """A file that can be read more than once. A pipe has been copied to `path`; `label` is what the user called it."""

    path: Path
    label: str


def refuse_overwrite(path: Path, inputs: Iterable[Path]) -> None:
    """An output may not replace an input, by whatever path or link it is named."""
    target = path.resolve()
    if target.exists() and any(source.exists() and target.samefile(source) for source in inputs):
        raise InputError(f"{path} is an input, and would be overwritten.", "Choose another name.")
