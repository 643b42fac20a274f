"""What the commands that take --follow share in reading their options."""

import re

from lmscli.inputs.given import Given

_NUMBERS = re.compile(r"@.*|[^a-df-hk-z]*\d[^a-df-hk-z]*", re.IGNORECASE)


def holds_numbers(given: Given | None) -> bool:
    """Return whether an option is typed numbers or a file of them, and not the columns of a table that is to come."""
    return bool(given and _NUMBERS.fullmatch(given.peek()))
