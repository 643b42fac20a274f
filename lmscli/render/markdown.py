"""Blocks as GitHub-flavoured Markdown, with the mathematics in TeX."""

import math
import re
from collections.abc import Sequence

from lmscli.render.tex.lines import display_lines, mathematics
from lmscli.render.tex.notation import legible
from lmscli.report.document import Block, Cell, Display, Heading, Paragraph, cell_text, is_sentence

# An underscore inside a word starts no emphasis.
_MARKUP = re.compile(r"[\\`*\[\]<>|$&~#@^]|(?<![^\W_])_|_(?![^\W_])|:(?=//|\w+:)|(?<=www)\.", re.IGNORECASE)
# Some renderers read a formula as Markdown first. These mean the same in TeX, and nothing in Markdown.
_INERT = {
    r"\,": r"\thinspace ", "<": r"\lt ", ">": r"\gt ", "|": r"\vert ", "](": "] (", "][": "] [",
    "}_": "} _ ", ")_": ") _ ", "]_": "] _ ", " _": " _ ",
}  # fmt: skip
_ACTIVE = re.compile(r"\\\\(?:\[\w+\])?|" + "|".join(map(re.escape, _INERT)))


def to_markdown(blocks: Sequence[Block]) -> str:
    """Return the blocks as Markdown, with the mathematics between dollar signs."""
    return "\n\n".join(map(_block, blocks))


def _text(text: str) -> str:
    """Return the text escaped, so that nothing in it can become markup, a link or HTML."""
    escaped = _MARKUP.sub(r"\\\g<0>", re.sub(r"\s+", " ", legible(text)))
    return re.sub(r"^( ?\d+(?=[.)](?: |$))| ?(?=[-+=]))", r"\1\\", escaped)


def _inert(tex: str, row_end: str = "") -> str:
    return _ACTIVE.sub(lambda found: _INERT.get(found[0]) or row_end or found[0], tex).strip()


def _block(block: Block) -> str:
    if isinstance(block, Heading):
        return f"{'#' * (block.level + 1)} {_sentence(block.parts or [block.text])}"
    if isinstance(block, Paragraph):
        lead = block.lead.strip()
        return ("- " if lead == "•" else f"**{lead}** " if lead else "") + _sentence(block.parts or [block.text])
    if isinstance(block, Display):
        return "\n\n".join(f"$$\n{_inert(line)}\n$$" for line in display_lines(block.parts, math.inf))
    rows = [list(map(_cell, block.header_cells())), ["---"] * len(block.header)]
    rows += [[_cell(cell) for cell in row] for row in block.rows]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def _cell(cell: Cell) -> str:
    # An empty formula would be $$, which opens a display.
    return _sentence(cell) if is_sentence(cell) or not cell_text(cell) else _formula(cell)


def _formula(parts: Cell) -> str:
    return "$" + _inert(mathematics(parts, math.inf), r"\cr") + "$"


def _sentence(parts: Cell) -> str:
    return "".join(_text(part) if isinstance(part, str) else _formula([part]) for part in parts).strip()
