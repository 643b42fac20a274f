"""Totals among the rows, which would count their rows twice."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice

from lmscli.errors import InputError
from lmscli.inputs.tables.blocks import Block, joined
from lmscli.inputs.tables.dialect import Row, rows_in
from lmscli.inputs.tables.footer import sums_held
from lmscli.inputs.tables.layout import Layout
from lmscli.inputs.tables.numbers import is_number

_SOUGHT = (b"total", rb"sum(?:me)?\b", b"ergebnis")  # apart, each is found many times faster
_TOTAL = r"(?:total[es]?|sum(?:me)?|ergebnis)"
_LINES_TRIED = 12  # if so many are no totals, the word is a name or a category
_GROUP_LINES = 2_000


def without_subtotals(blocks: Iterable[Block], layout: Layout, label: str) -> Iterator[Block]:
    """The same blocks, or an error at the first row that is a total of others."""
    before: list[Block] = []
    tries, start = _LINES_TRIED, layout.first_line
    for block in blocks:
        for line in _labelled_lines(block)[:tries] if tries else ():
            tries -= 1
            if name := _total_on(line, start, joined(*before, block), layout, label):
                raise InputError(
                    f"{label}, line {line}: the row “{name}” looks like a total of other rows.",
                    "Delete such rows or put # before them; if it is an observation, rename it.",
                )
            start = line + 1
        before = [block] * bool(tries)
        yield block


def _labelled_lines(block: Block) -> list[int]:
    # Looking for a single letter is quick, and settles it for a table of numbers.
    if not any(letter in block.data for letter in b"tTsS"):
        return []
    text = block.data.lower()
    places = (found.start() for word in _SOUGHT for found in islice(re.finditer(word, text), _LINES_TRIED))
    return sorted({block.first_line + text.count(b"\n", 0, place) for place in places})


def _total_on(line: int, start: int, window: Block, layout: Layout, label: str) -> str | None:
    """The label of the row on this line, if it totals the group that begins at `start`, or heads the whole table."""

    def rows(first: int, stop: int) -> list[Row]:
        return list(rows_in(window.part(first, stop), layout.separator, label, strict=False))

    above = rows(max(start, line - _GROUP_LINES), line)
    group = rows(line + 1, line + _GROUP_LINES) if line == layout.first_line else above
    is_too_long = start < max(line - _GROUP_LINES, window.first_line)
    for row in rows(line, line + 1):
        for place, name in enumerate(row.cells):
            names = {each.cells[place].casefold() for each in above if place < len(each.cells)}
            if is_subtotal(name, names):
                return name
            # A bare Total may be a firm or a category, so its numbers must show it.
            is_bare = re.fullmatch(rf"{_TOTAL}:?", name.casefold())
            if is_bare and (is_too_long or 2 * sums_held(row, group) > sum(map(is_number, row.cells))):
                return name
    return None


def is_subtotal(cell: str, names_above: set[str]) -> bool:
    """`Subtotal`, or `North Total` below rows of North, as spreadsheets label them."""
    group = re.sub(rf"^{_TOTAL} | {_TOTAL}$", "", word := cell.casefold())
    return bool(re.fullmatch(r"(sub[ -]?total|zwischensumme):?", word)) or (group != word and group in names_above)
