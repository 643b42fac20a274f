"""Problems in TOML files. Numbers keep their text, so 0.1 is exactly 1/10."""

import re
from collections.abc import Mapping
from typing import Any

from lmscli import limits
from lmscli.errors import InputError, LimitError, Source, Span, suggestion
from lmscli.inputs.decoding import read_text
from lmscli.inputs.files import File

Fields = dict[str, Any]

_OPENING = re.compile(rb"(?:\xef\xbb\xbf)?(?:\s++|#[^\n]*+)*+(?:\[\[problem\]\]|[\w-]++[ \t]*+=)")
_TELLING_LINE = re.compile(rb"^[ \t]*+(?:\[\[problem\]\]|command[ \t]*+=[ \t]*+[\"'])", re.MULTILINE)
_SAMPLE_BYTES = 65_536


def is_spec(file: File) -> bool:
    """Return whether a file with no telling name holds problems rather than a data table.

    It does if it opens as TOML does, and either names a command or is TOML throughout. A table may open with a line
    such as `rate = 100`, but its rows are not TOML.
    """
    with file.opened() as stream:
        sample = stream.read(_SAMPLE_BYTES)
    if not _OPENING.match(sample):
        return False
    try:
        return bool(_TELLING_LINE.search(sample) or read_problems(file))
    except InputError:
        return False


def read_problems(file: File) -> tuple[list[Fields], bool]:
    """Return the problems in a TOML file, and whether it is a sheet of `[[problem]]` tables.

    Raises InputError if the file is not valid TOML, and LimitError if it is too long.
    """
    import tomllib  # it takes 5 ms to load, and most commands have no problem file

    if file.path.stat().st_size > limits.SPEC_BYTES:
        raise LimitError(f"{file.label} is past the limit of {limits.SPEC_BYTES:,} bytes.", "Put data in a CSV file.")
    # Text pasted from a web page or a PDF has no-break spaces, which TOML does not count as space.
    text = read_text(file).replace("\u00a0", " ")
    try:
        fields = tomllib.loads(text, parse_float=lambda number: number.replace("_", ""))
    except tomllib.TOMLDecodeError as error:
        raise _syntax_error(str(error), Source(text, file.label)) from None
    except (RecursionError, ValueError):
        hint = "Put a very long number in quotes."
        raise LimitError(f"{file.label} has a number or a nesting past the limit.", hint) from None
    if not fields:
        raise InputError(f"{file.label} is empty.", "lmscli example lists problem files to start from.")
    if "problem" not in fields:
        return [fields], False
    problems = fields["problem"]
    if not isinstance(problems, list) or not problems or not all(isinstance(each, dict) for each in problems):
        raise InputError(f"In {file.label}, each problem must start with [[problem]], in double brackets.")
    for key in fields.keys() - {"problem", "title"}:
        hint = f"Write [problem.{key}]." if isinstance(fields[key], dict) else "Move it under a [[problem]]."
        raise InputError(f"In {file.label}, {key} belongs to no problem.", suggestion(key, ["title"]) or hint)
    return problems, True


def _syntax_error(message: str, source: Source) -> InputError:
    place = re.search(r" \(at line (\d+), column (\d+)\)", message)
    start = len(source.text)
    if place:
        lines = source.text.split("\n")[: int(place[1]) - 1]
        start = sum(len(line) + 1 for line in lines) + int(place[2]) - 1
    hint = 'Put anything but a plain number in straight quotes: cov = "61/324", A = "1 0; 1 1".'
    if "overwrite" in message or "twice" in message:
        hint = "Give each key once."
    elif re.fullmatch(r"\s*\w+[(\[]", source.text[source.text.rfind("\n", 0, start) + 1 : start + 1]):
        hint = 'Put a key that has brackets in quotes: "var(X)" = 12.'
    elif source.text.startswith("```", start):
        hint = "Remove the ``` lines: they are Markdown."
    elif source.text[start - 2 : start + 1].count("\\"):
        hint = "Write a path with forward slashes, or in single quotes."
    reason = message.partition(" (at ")[0]
    return InputError(f"{source.origin} is not valid TOML: {reason}.", hint, Span(source, start, start + 1))


def value_text(value: object, origin: str) -> str:
    """Return a TOML value as it would be typed in a flag. Raises InputError for one that no flag could hold."""
    if isinstance(value, list) and value:
        return "[" + ", ".join(value_text(item, origin) for item in value) + "]"
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, Mapping):
        return ", ".join(f"{name}={value_text(item, origin)}" for name, item in value.items())
    if not isinstance(value, str | int):
        raise InputError(f"{origin} must be a number, a string or an array that is not empty.")
    return str(value)


def flat_items(value: object) -> list[str]:
    """Return the entries of a TOML array of numbers and strings as texts, or an empty list for any other value."""
    is_flat = isinstance(value, list) and all(type(item) in (str, int) for item in value)
    return [str(item) for item in value] if isinstance(value, list) and is_flat else []
