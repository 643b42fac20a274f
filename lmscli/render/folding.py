"""Breaking a line of mathematics where a book would: before a relation or a sign, and outside brackets if possible."""

import re

from rich.cells import cell_len, chop_cells

_RELATIONS, _SIGNS = ("= ", "≈ ", "~ ", "for ", "and ", "or "), ("+ ", "- ", "− ")


def folded(text: str, width: int, hanging: int = 0) -> list[str]:
    """Return the text in lines of at most `width` columns. Lines after the first start with `hanging` spaces."""
    lines: list[str] = []
    depth = start = 0
    while True:
        margin = hanging if lines else 0
        room = max(width - margin, 1)
        fitting = next(iter(chop_cells(text[start : start + 2 * room], room)), "")
        if start + len(fitting) >= len(text):
            return [*lines, " " * margin + fitting]
        end = start + _best_break(text[start : start + len(fitting) + 5], len(fitting), depth)
        line = text[start:end]
        depth += _opened(line)
        lines.append(" " * margin + line.rstrip())
        start = end
        while text[start : start + 1] == " ":
            start += 1
        if start >= len(text):
            return lines


def _opened(text: str) -> int:
    return sum(map(text.count, "([")) - sum(map(text.count, ")]"))


def _best_break(text: str, most: int, depth: int) -> int:
    """Return the place, up to `most`, at which to end the line. A break costs more the shorter it leaves the line."""
    costs = {}
    for found in re.finditer(r"(?<=\S)(?: +|(?=·))|(?<=\))(?=[/(])", text):
        if (place := found.start()) <= most:
            after = text[found.end() :]
            kind = 0 if after.startswith(_RELATIONS) or len(found[0]) > 1 else 1 if after.startswith(_SIGNS) else 2
            if re.match("d[A-ZΑ-ω]", after):
                kind = 4  # a differential stays with its integrand
            costs[place] = kind + 2 * max(depth + _opened(text[:place]), 0) + 4 * (1 - cell_len(text[:place]) / most)
    return min(costs, key=costs.__getitem__, default=max(most, 1))
