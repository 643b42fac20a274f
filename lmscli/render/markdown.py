"""Blocks as GitHub-flavoured Markdown, with the mathematics in LaTeX."""

import re
from collections.abc import Sequence

from lmscli.render.latex import displayed
from lmscli.render.tex import mathematics
from lmscli.report.document import Block, Cell, Heading, Paragraph, Table, cell_text


def to_markdown(blocks: Sequence[Block]) -> str:
    return "\n\n".join(map(_block, blocks))


def _text(text: str) -> str:
    """Nothing in the text can become markup, a link or HTML."""
    escaped = re.sub(r"[\\`*_\[\]<>|$&~#@!]|(?<=\w):(?=//)|(?<=www)\.", r"\\\g<0>", " ".join(text.split()))
    return re.sub(r"^([-+=])|^(\d+)([.)])(?= |$)", lambda found: f"{found[2] or ''}\\{found[1] or found[3]}", escaped)


def _block(block: Block) -> str:
    if isinstance(block, Heading):
        return f"{'#' * (block.level + 1)} {_text(block.text)}"
    if isinstance(block, Paragraph):
        lead = block.lead.strip()
        return ("- " if lead == "•" else f"**{lead}** " if lead else "") + _text(block.text)
    if not isinstance(block, Table):
        return displayed(block, "$$", "$$")
    rows = [[_text(label) for label in block.header], ["---"] * len(block.header)]
    rows += [[_cell(cell) for cell in row] for row in block.rows]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def _cell(cell: Cell) -> str:
    if all(isinstance(part, str) for part in cell):
        return _text(cell_text(cell))
    # A bar would end the cell.
    return "$" + mathematics(cell).replace(r"\|", r"\Vert ").replace("|", r"\vert ").strip() + "$"
