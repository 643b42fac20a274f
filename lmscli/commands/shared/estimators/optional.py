"""Keys that a report has only when an option asks for them."""

from collections.abc import Iterable

from lmscli.errors import NotAskedFor
from lmscli.report.entries import Report, absent

SURFACE_KEYS = "eigenvalues", "spread", "step_limit", "cost"


def omit(report: Report, keys: Iterable[str], option: str) -> None:
    """Add keys that are null, and that tell whoever asks for one to give the option."""
    for key in keys:
        report.add(key, key, absent("It was not asked for.", f"Add {option}.", NotAskedFor), wanted=False)
