"""The ways of naming a column that the grammar of formulas does not have: `col(3)`, `pos.x` and `field[south]`."""

import re
from collections.abc import Callable, Sequence

from lmscli.errors import Source

_REFERENCE = re.compile(
    r"\{(?:[^{}\n]|\{[^{}\n]*\})+\}"
    r"|(?<![^\W\d]|\.)(col ?\( *[0-9]+ *\)|[^\W\d][\w.]*\[[^\[\]{}\n]+\]|[^\W\d]\w*(?:\.\w+)+)"
)
_COLUMN = r"\{[^{}]+\}|`[^`]+`|col ?\( *[0-9]+ *\)|[^(),]+"
_WORD, _LEVEL = r"[^\W\d][\w.]*", r"\[[^\[\]{}\n]+\]"
_PART = f"{_WORD}(?:{_LEVEL})?"
# factor(cyl), and with a baseline factor(field, 'west') or R's relevel(factor(cyl), ref = "6").
FACTOR_CALL = re.compile(
    rf"(?<![\w.{{])(?:(?:as\.)?factor|relevel)\(\s*(?:(?:as\.)?factor\((?P<inner>{_COLUMN})\)|(?P<column>{_COLUMN}))\s*"
    r"""(?:,\s*(?:ref\s*=\s*)?(?P<baseline>'[^']*'|"[^"]*"|[^(),=]+)\s*)?\)"""
)


def with_braces(text: str, find: Callable[[str], str | None]) -> str:
    """Return the text with braces round each `col(3)`, `pos.x` or `field[south]` for which `find` knows a column."""
    return _REFERENCE.sub(lambda found: f"{{{found[1]}}}" if found[1] and find(found[1]) else found[0], text)


def position_in(name: str) -> int | None:
    """Return the N of `col(N)`, or None for any other name."""
    found = re.fullmatch(r"col ?\( *([0-9]{1,9}) *\)", name)
    return int(found[1]) if found else None


def with_parameters_braced(source: Source, parameters: Sequence[str]) -> Source:
    """Return the text with braces round each parameter whose name the grammar lacks, such as `field[south]`."""
    odd = sorted((name for name in parameters if re.search(r"[\[:.]", name)), key=len, reverse=True)
    if not odd:
        return source
    spellings = list(map(re.escape, odd))
    if any("[" in name for name in odd):  # a level may be typed otherwise: dose[2] for dose[2.0]
        spellings = [rf"(?:{_PART}:)+{_PART}", *spellings, rf"{_WORD}{_LEVEL}"]
    pattern = rf"\{{(?:[^{{}}]|\{{[^{{}}]*\}})*\}}|(?<![\w.])({'|'.join(spellings)})(?![\w.(\[])"
    return Source(
        re.sub(pattern, lambda found: f"{{{found[1]}}}" if found[1] else found[0], source.text), source.origin
    )
