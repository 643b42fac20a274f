"""Totals among the rows, which would count their rows twice."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice

from flint import fmpq

from lmscli.errors import InputError
from lmscli.inputs.tables.blocks import Block, joined
from lmscli.inputs.tables.dialect import Row, rows_in
from lmscli.inputs.tables.footer import SUMMARY, amount, is_sum
from lmscli.inputs.tables.layout import Layout

_WORDS = (b"total", b"summe", b"ergebnis")
_LABEL = re.compile(r"(?i)\b(sub-?)?total[e]?\b|summe\b|\bergebnis\b")
_LINES_TRIED = 12  # if so many are no totals, the word is a name or a category
_GROUP_LINES = 2_000


def without_subtotals(blocks: Iterable[Block], layout: Layout, label: str) -> Iterator[Block]:
    """The same blocks, or an error at the first labelled row that holds the sum of the rows beside it."""
    before: list[Block] = []
    tries, previous = _LINES_TRIED, 0
    for block in blocks:
        for line in islice(_labelled_lines(block), tries):
            tries -= 1
            _refuse_total(joined(*before, block), line, previous, layout, label)
            previous = line
        before = [block] * bool(tries)
        yield block


def _labelled_lines(block: Block) -> list[int]:
    # Looking for a single letter is many times faster, and settles it for a table of numbers.
    if not any(letter in block.data for letter in b"tTsS"):
        return []
    text = block.data.lower()
    places = (found.start() for word in _WORDS for found in islice(re.finditer(word, text), _LINES_TRIED))
    return sorted({block.first_line + text.count(b"\n", 0, place) for place in places})


def _refuse_total(window: Block, line: int, previous: int, layout: Layout, label: str) -> None:
    def rows(start: int, stop: int) -> list[Row]:
        return list(rows_in(window.part(start, stop), layout.separator, label, strict=False))

    for total in rows(line, line + 1):
        name = next((cell for cell in total.cells if _LABEL.search(cell) and len(cell) < 60), None)
        start = max(previous + 1, layout.first_line)
        above = rows(max(start, line - _GROUP_LINES), line)
        beside = above[::-1] if above or previous else rows(line + 1, line + _GROUP_LINES)
        if name is None or not beside:
            continue
        # A group too long to add up here is judged by its label alone.
        is_long = start < max(line - _GROUP_LINES, window.first_line)
        is_plain = SUMMARY.fullmatch(name.casefold()) or name.casefold().endswith(" total")
        if (is_long and is_plain) or _ends_a_run(total, beside):
            raise InputError(
                f"{label}, line {line}: the row “{name}” looks like a total of other rows.",
                "Delete such rows or put # before them; if it is an observation, rename it.",
            )


def _ends_a_run(total: Row, beside: list[Row]) -> bool:
    """Whether it holds the sum of all these rows in one column, or of the nearest few in every column."""
    for mark in ".,":
        stated, *others = ([amount(cell, mark) for cell in row.cells] for row in (total, *beside))
        sums = {place: fmpq() for place, value in enumerate(stated) if value}
        for count, row in enumerate(others, 1):
            sums = {place: value + sum(row[place : place + 1], fmpq()) for place, value in sums.items()}
            agree = [is_sum(stated[place], value) for place, value in sums.items()]
            if count > 1 and any(agree) and (all(agree) or count == len(others)):
                return True
    return False
