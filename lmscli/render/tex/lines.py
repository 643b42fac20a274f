"""The parts of a cell or an equation, as lines of mathematics."""

import re

from lmscli.render.tex.expressions import expression, matrix
from lmscli.render.tex.notation import followed, notation, upright
from lmscli.render.tex.widths import LINE, width
from lmscli.report.document import TAB, Bounds, Cell, Grid, Inline, Math, Notation

_RELATION = 3  # stays on the line of the value before it
_RELATION_FIRST = re.compile(r"=|\\approx")


def mathematics(parts: Cell, room: float) -> str:
    """Return the parts as one formula in TeX, with places to break if it is wider than `room`."""
    tex = ""
    for part in parts:
        if isinstance(part, str | Grid) and tex:
            tex += r"\allowbreak "
        tex = followed(tex, _inline(part, room - _RELATION))
        if re.search(r"\\[A-Za-z]+$", tex[-20:]):
            tex += " "
    tex = re.sub(r"^(?: |\\allowbreak|\\,|\\ |\\quad )+|(?:\\,|\\ |\\quad |\\allowbreak| )+$", "", tex)
    if width(tex) > room:
        return tex
    # Where there is nothing to break, the marks would only clutter the source.
    tex = re.sub(r"(?<![A-Za-z])\\allowbreak ?", "", tex).replace(r"\allowbreak", "")
    tex = re.sub(r"(?:\\text\{[^{}]*\})+", lambda found: found[0].replace(r"}\text{", ""), tex)
    return re.sub(r"(\\[A-Za-z]+) {2,}", r"\1 ", tex)


def _inline(part: Inline, room: float) -> str:
    if part == TAB:
        return r"\quad "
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
        return notation(part.sign.replace("Σ", "∑").replace("Π", "∏")).strip() + "".join(scripts) + " "
    return expression(part.text, room) if isinstance(part, Math) else notation(part.text)


def _limit(text: str, room: float) -> str:
    return notation(text).strip() if "∞" in text else expression(text, room)


def display_lines(parts: Cell, room: float) -> list[str]:
    """Return the parts as lines of TeX, broken at a wide space between statements, or else before an equals sign."""
    statements: list[str] = []
    for statement in _split(parts, " {3,}"):
        if width(whole := mathematics(statement, room)) <= LINE:
            statements.append(whole)
            continue
        sides = [mathematics(side, room) for side in _split(statement, " (?=[=≈] )")]
        statements += _packed([" ".join(sides[:2]), *sides[2:]], " ")
    return _packed(statements, r" \quad ")


def _split(parts: Cell, separator: str) -> list[list[Inline]]:
    """Split the parts at each separator in their notation that no bracket encloses."""
    pieces: list[list[Inline]] = [[]]
    depth = 0
    for part in parts:
        if not isinstance(part, Notation):
            pieces[-1].append(part)
            continue
        start = 0
        for found in re.finditer(rf"([(\[{{])|([)\]}}])|{separator}", part.text):
            depth += bool(found[1]) - bool(found[2])
            if not depth and not found.lastindex:
                pieces[-1].append(Notation(part.text[start : found.start()]))
                pieces.append([])
                start = found.end()
        pieces[-1].append(Notation(part.text[start:]))
    return pieces


def _packed(pieces: list[str], joint: str) -> list[str]:
    lines: list[str] = []
    for piece in filter(None, pieces):
        if lines and width(lines[-1] + joint + piece) <= LINE and (joint == " " or not _RELATION_FIRST.match(piece)):
            lines[-1] += joint + piece
        else:
            lines.append(piece)
    return lines
