"""The parts of a cell or an equation, as lines of mathematics."""

import re

from lmscli.render.tex.expressions import expression, matrix
from lmscli.render.tex.notation import followed, notation, upright
from lmscli.render.tex.widths import LINE, width
from lmscli.report.document import Bounds, Cell, Grid, Inline, Math, Notation

_RELATION = 3  # stays on the line of the value before it


def mathematics(parts: Cell, room: float) -> str:
    tex = ""
    for part in parts:
        tex = followed(tex, _inline(part, room - _RELATION))
        tex += " " * bool(re.search(r"\\[A-Za-z]+$", tex[-20:]))
    tex = re.sub(r"^(?: |\\,|\\ |\\quad )+|(?:\\,|\\ |\\quad |\\allowbreak | )+$", "", tex)
    # Where there is nothing to break, the marks would only clutter the source.
    return tex if width(tex) > room else re.sub(r"(?<=\d)\\allowbreak (?=\d)|\\allowbreak(?![A-Za-z])", "", tex)


def _inline(part: Inline, room: float) -> str:
    if isinstance(part, str):
        return upright(part)
    if isinstance(part, Grid):
        rows = [[expression(entry, room) for entry in row] for row in part.rows]
        for row, column in part.marked:
            entry = rows[row][column]
            rows[row][column] = rf"\boxed{{{entry}}}" if width(entry) < room else rf"\text{{wrong: }}{entry}"
        return matrix(rows, room) if rows and rows[0] else r"[\,]"
    if isinstance(part, Bounds):
        limits = (("_", part.low), ("^", part.high))
        scripts = (f"{mark}{{{_limit(text, room)}}}" for mark, text in limits if text)
        return notation(part.sign).strip() + "".join(scripts) + " "
    return expression(part.text, room) if isinstance(part, Math) else notation(part.text)


def _limit(text: str, room: float) -> str:
    return notation(text).strip() if "∞" in text else expression(text, room)


def display_lines(parts: Cell, room: float) -> list[str]:
    """Statements that a wide space sets apart share a line for as long as they fit."""
    statements: list[list[Inline]] = [[]]
    for part in parts:
        first, *rest = map(Notation, re.split(" {3,}", part.text)) if isinstance(part, Notation) else [part]
        statements[-1].append(first)
        statements += [[each] for each in rest]
    lines: list[str] = []
    for tex in filter(None, (mathematics(statement, room) for statement in statements)):
        if lines and width(shared := rf"{lines[-1]} \quad {tex}") <= LINE:
            lines[-1] = shared
        else:
            lines.append(tex)
    return lines
