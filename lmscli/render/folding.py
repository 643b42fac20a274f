"""Breaking a line of mathematics where a book would: before a relation or a sign, and outside brackets if possible."""

import re
from collections.abc import Callable, Iterator

from rich.cells import cell_len, chop_cells

from lmscli.report.document import Cell, Grid, Inline

Piece = tuple[str, Grid | None]  # some text, and any matrix that follows it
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
        end = start + _best_break(text[start : start + 2 * room], len(fitting), depth, width - hanging)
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


def _best_break(text: str, most: int, depth: int, room: int) -> int:
    """Return the place, up to `most`, at which to end the line.

    A break costs more the shorter it leaves the line, unless the rest then fits in the `room` of the next one.
    """
    costs = {}
    for found in re.finditer(r"(?<=[^\s≈])(?: +|(?=·))|(?<=\))(?=[/(])", text):
        if (place := found.start()) <= most:
            after = text[found.end() :]
            kind = 0 if after.startswith(_RELATIONS) or len(found[0]) > 1 else 1 if after.startswith(_SIGNS) else 2
            if not found[0] or re.match("d[A-ZΑ-ω]", after):
                kind = 4  # a product stays together, and a differential with its integrand
            unused = (1 - cell_len(text[:place]) / most) * (1.5 if cell_len(after) <= room else 4)
            costs[place] = kind + 2 * max(depth + _opened(text[:place]), 0) + unused
    return min(costs, key=costs.__getitem__, default=max(most, 1))


def sides(parts: Cell, write: Callable[[Cell], str]) -> list[list[Piece]]:
    """Return an equation with matrices, cut before each relation but the first and before each further equation."""
    found: list[list[Piece]] = []
    for text, grid in _pieces(parts, write):
        is_relation = text.startswith((" = ", " ≈ "))
        match found[-1:]:
            case [[(name, None)]] if is_relation and not name.startswith((" = ", " ≈ ")):
                found[-1] = [(name + text, grid)]
            case [side] if not is_relation and not text.startswith(",  "):
                side.append((text, grid))
            case _:
                found.append([(text, grid)])
    return found


def _pieces(parts: Cell, write: Callable[[Cell], str]) -> Iterator[Piece]:
    """Yield the parts cut at each place where a line may break. A sign goes with the matrix after it."""
    pending: list[Inline] = []
    for part in [*parts, None]:
        if part is not None and not isinstance(part, Grid):
            pending.append(part)
            continue
        *earlier, last = re.split(r"(?= [=≈] |,  | [-+] $)", write(pending))
        yield from ((text, None) for text in earlier if text)
        if last or part:
            yield last, part
        pending = []
