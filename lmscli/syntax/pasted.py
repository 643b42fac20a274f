"""Notation pasted from R, NumPy and gnuplot."""

import re

from lmscli.errors import Source
from lmscli.syntax.tree import Call, Node, Number, Operation

MODULES = r"(?:np|numpy|math|scipy\.special)\."
FUNCTION_NAMES = {
    "ifelse": "if", "where": "if", "maximum": "max", "minimum": "min", "pmax": "max", "pmin": "min", "fabs": "abs",
    "absolute": "abs", "arctan2": "atan2", "arcsinh": "asinh", "arccosh": "acosh", "arctanh": "atanh",
    "choose": "binomial", "comb": "binomial", "deg2rad": "radians",
}  # fmt: skip
POWERS = {"pow": 2, "power": 2, "square": 1}  # each with its number of arguments

_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?|NA|NaN|-?Inf"
_R_VECTOR_LINE = re.compile(rf"(\s*\[(\d+)\])((?:[ \t]+(?:{_NUMBER}))+)\s*")
_R_COLUMN_LABELS = re.compile(r"\s*\[,1\](?:[ \t]+\[,\d+\])*[ \t]*\r?\n")


def as_power(call: Call) -> Node:
    """Return a call of pow, power or square as a power."""
    base, exponent = (*call.arguments, Number("2", span=call.span))[:2]
    return Operation("^", (base, exponent), span=call.span)


def without_r_labels(source: Source) -> Source:
    """Return a vector or matrix that R printed with its labels, such as `[1]` and `[2,]`, blanked out.

    Any other text is returned as it is. Each character keeps its place, so that errors point at the right one.
    """
    text = source.text
    if (labels := _R_COLUMN_LABELS.match(text)) and "[," not in text[labels.end() :]:
        return Source(re.sub(r"\[(,\d+|\d+,)\]", lambda found: " " * len(found[0]), text), source.origin)
    if not text.lstrip().startswith("[1]"):
        return source
    lines, count = [], 0
    for line in text.rstrip().splitlines():
        found = _R_VECTOR_LINE.fullmatch(line)
        if line.strip() and (not found or found[2] != str(count + 1)):
            return source
        count += len(found[3].split()) if found else 0
        lines.append(" " * len(found[1]) + line[len(found[1]) :] if found else line)
    return Source(" ".join(lines), source.origin)
