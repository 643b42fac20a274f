"""Blocks as a LaTeX fragment. It needs amsmath and nothing else."""

from collections.abc import Sequence

from lmscli.render.tex import mathematics, prose
from lmscli.report.document import Block, Cell, Equation, Grid, Heading, Paragraph, Table, cell_text

_LINE = 70  # about the characters of plain text that a displayed line holds


def to_latex(blocks: Sequence[Block]) -> str:
    return "\n\n".join(["% Needs \\usepackage{amsmath}", *map(_block, blocks)])


def _block(block: Block) -> str:
    if isinstance(block, Heading):
        return rf"\{'section' if block.level == 1 else 'subsection'}*{{{prose(block.text)}}}"
    if isinstance(block, Paragraph):
        lead = rf"\textbf{{{prose(block.lead.strip())}}} " if block.lead.strip() else ""
        return rf"\noindent {lead}{prose(block.text)}"
    return _table(block) if isinstance(block, Table) else displayed(block, r"\[", r"\]")


def displayed(equation: Equation, opening: str, closing: str) -> str:
    """One displayed line, or several where the matrices in it would pass the margin."""
    lines: list[list[str]] = [[]]
    used, pending = 0, []
    for part in [*equation.parts, None]:
        pending += [part] if part is not None else []
        if pending and (part is None or isinstance(part, Grid)):
            width = sum(_grid_width(each) if isinstance(each, Grid) else len(cell_text([each])) for each in pending)
            if used and used + width > _LINE:
                lines.append([])
                used = 0
            lines[-1].append(mathematics(pending))
            used, pending = used + width, []
    return "\n".join(f"{opening}\n{' '.join(line)}\n{closing}" for line in lines)


def _grid_width(grid: Grid) -> int:
    columns = zip(*grid.rows, strict=True)
    return sum(2 + max(len(piece) for entry in column for piece in entry.split("/")) for column in columns)


def _table(table: Table) -> str:
    header = [" & ".join(map(prose, table.header)) + r" \\ \hline"] if any(table.header) else []
    rows = [" & ".join(map(_cell, row)) + r" \\[3pt]" for row in table.rows]
    # A tabular does not break across pages, so a long one is set as several.
    parts = (header + rows[start : start + 30] for start in range(0, len(rows), 30))
    opening = rf"\noindent\begin{{tabular}}{{{'l' * len(table.header)}}}"
    return "\n\n".join("\n".join([opening, *part, r"\end{tabular}\medskip"]) for part in parts)


def _cell(cell: Cell) -> str:
    return prose(cell_text(cell)) if all(isinstance(part, str) for part in cell) else f"${mathematics(cell)}$"
