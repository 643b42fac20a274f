"""Telling measured data from textbook numbers, which decides whether a result's exact form is worth showing."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Literal

from lmscli.inputs.given import Given

_DECIMAL = re.compile(r"(?<![\w.])(\d*)\.(\d+)")
_LEAST_READINGS = 3
_MOST_TYPED_BYTES = 120
_QUARTERS = ("", "25", "5", "75")

Numbers = Literal["any", "fractions", "decimals", "measured"]


def kind_of_numbers(typed: Iterable[str], files: Sequence[Given]) -> Numbers:
    """Return whether a problem is set with measured data, or else with a textbook's decimals or its fractions.

    The `files` are the options that name one. A file of a few lines counts as typed, and any other as measured.
    """
    contents = list(map(_short_text, files))
    texts = [*typed, *filter(None, contents)]
    if None in contents or _are_measured(texts):
        return "measured"
    return "decimals" if any(map(_DECIMAL.search, texts)) else "fractions"


def _short_text(given: Given) -> str | None:
    name = given.reference or given.peek()
    path = given.copies.get(name, given.base / name)
    with suppress(OSError, ValueError):
        if path.is_file() and path.stat().st_size <= _MOST_TYPED_BYTES:
            text = path.read_text(encoding="utf-8")
            # Beside semicolons or tabs, a comma is a decimal mark.
            return text.replace(",", ".") if re.search("[;\t]", text) and "[" not in text else text
    return None


def _are_measured(texts: Iterable[str]) -> bool:
    """Return whether the texts of a problem hold several different decimals with two or more significant digits.

    Halves and quarters do not count, nor do numbers such as 0.8, since exercises are set with them.
    """
    readings = set()
    for text in texts:
        for found in _DECIMAL.finditer(text):
            integer, fraction = found[1].lstrip("0"), found[2].rstrip("0")
            if fraction not in _QUARTERS and len((integer + fraction).lstrip("0")) > 1:
                readings.add((integer, fraction))
            if len(readings) == _LEAST_READINGS:
                return True
    return False
