"""Telling measured data from textbook numbers, which decides whether a result's exact form is worth showing."""

import re
from collections.abc import Iterable, Sequence
from typing import Literal

_DECIMAL = re.compile(r"(?<![\w.])(\d*)\.(\d+)")
_LEAST_READINGS = 3
_QUARTERS = ("", "25", "5", "75")

Numbers = Literal["any", "fractions", "decimals", "measured"]


def kind_of_numbers(texts: Sequence[str], has_table: bool) -> Numbers:
    """Return whether a problem is set with measured data, or else with a textbook's decimals or its fractions."""
    if has_table or _are_measured(texts):
        return "measured"
    return "decimals" if any(map(_DECIMAL.search, texts)) else "fractions"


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
