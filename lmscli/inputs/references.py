"""The ways of naming a column that the grammar of formulas does not have: `col(3)`, and `pos.x` with no braces."""

import re
from collections.abc import Callable, Sequence

from lmscli.errors import Source

_REFERENCE = re.compile(r"\{(?:[^{}\n]|\{[^{}\n]*\})+\}|(?<![^\W\d]|\.)(col ?\( *[0-9]+ *\)|[^\W\d]\w*(?:\.\w+)+)")


def with_braces(text: str, find: Callable[[str], str | None]) -> str:
    """The text with braces round each such reference for which `find` knows a column."""
    return _REFERENCE.sub(lambda found: f"{{{found[1]}}}" if found[1] and find(found[1]) else found[0], text)


def position_in(name: str) -> int | None:
    """The N of `col(N)`, or None for any other name."""
    found = re.fullmatch(r"col ?\( *([0-9]{1,9}) *\)", name)
    return int(found[1]) if found else None


def with_parameters_braced(source: Source, parameters: Sequence[str]) -> Source:
    """Return the text with braces round each parameter whose name the grammar lacks, such as `field[south]`."""
    odd = sorted((name for name in parameters if re.search(r"[\[:.]", name)), key=len, reverse=True)
    if not odd:
        return source
    pattern = rf"\{{[^{{}}]*\}}|(?<![\w.])({'|'.join(map(re.escape, odd))})(?![\w.])"
    return Source(
        re.sub(pattern, lambda found: f"{{{found[1]}}}" if found[1] else found[0], source.text), source.origin
    )
