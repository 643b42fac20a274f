"""Files that the user named."""

from pathlib import Path
from typing import NamedTuple


class File(NamedTuple):
    """A file that can be read more than once. A pipe has been copied to `path`; `label` is what the user called it."""

    path: Path
    label: str
