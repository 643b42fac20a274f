"""Blocks as a LaTeX fragment. It needs amsmath and nothing else."""

import math
from collections.abc import Iterator, Sequence

from lmscli.render.columns import grouped, shared
from lmscli.render.tex.lines import display_lines, mathematics
from lmscli.render.tex.prose import OTHER_SCRIPTS, for_any_engine, prose, prose_width, typed
from lmscli.render.tex.widths import LINE, SCRIPT, width
from lmscli.report.document import Block, Cell, Display, Heading, Paragraph, Tabular, is_sentence

_OPENING = r"\begingroup\raggedright\setlength{\parskip}{4pt}\setlength{\lineskip}{6pt}\setlength{\tabcolsep}{.5em}"
_COLUMN_GAP = _MULTLINE_GAP = 2
_MOST_JOINED_LINES = 3  # more must be able to part at the end of a page
_NARROWEST_PROSE, _NARROWEST_MATHEMATICS = 16, 36
_TABLE_LINES, _PAGE_LINES = 20, 30


def to_latex(blocks: Sequence[Block]) -> str:
    """Return the blocks as a LaTeX fragment that fits the text width of the standard classes."""
    body = for_any_engine("".join(map(_block, blocks)))
    definitions = [OTHER_SCRIPTS] if r"\lmstext{" in body else []
    head = [r"% Needs \usepackage{amsmath}", *definitions, _OPENING]
    return "\n".join(head) + body + "\n\n\\endgroup"


def _block(block: Block) -> str:
    """Return a block with the line ends before it. An empty line before a display would leave a gap on the page."""
    if isinstance(block, Heading):
        command = "section" if block.level == 1 else "subsection"
        return f"\n\n\\{command}*{{\\raggedright {_sentence(block.parts or [block.text])}}}"
    if isinstance(block, Paragraph):
        lead = rf"\textbf{{{prose(block.lead)}}}\enspace " if block.lead.strip() else ""
        return f"\n\n{lead}{typed(block.text) if block.is_typed else _sentence(block.parts or [block.text])}"
    if isinstance(block, Display):
        lines = display_lines(block.parts, LINE)
        is_one_equation = 1 < len(lines) <= _MOST_JOINED_LINES and lines[1].startswith(("=", r"\approx"))
        if is_one_equation and all(width(line) <= LINE - _MULTLINE_GAP for line in lines):
            return "\n\\begin{multline*}\n" + " \\\\{}\n".join(lines) + "\n\\end{multline*}"
        return "".join("\n" + _displayed(line) for line in lines)
    return "".join("\n\n" + part for part in _tabulars(block))


def _displayed(line: str) -> str:
    if width(line) <= LINE:
        return f"\\[\n{line}\n\\]"
    # TeX breaks a formula only inside a paragraph.
    return f"\\begin{{center}}\n$\\displaystyle {_folded(line)}$\n\\end{{center}}"


def _folded(tex: str) -> str:
    """Return a long formula on several lines of source, since TeX cannot read a very long one."""
    return tex.replace(r"\allowbreak ", "\\allowbreak\n").replace(" + ", "\n+ ") if len(tex) > 5_000 else tex


def _sentence(parts: Cell) -> str:
    """Return prose with its formulas between dollar signs."""
    return "".join(
        _spaced(part) if isinstance(part, str) else f"${_folded(mathematics([part], LINE))}$" for part in parts
    ).strip()


def _spaced(text: str) -> str:
    before, after = (" " if end.isspace() else "" for end in (text[:1], text[-1:]))
    return before + prose(text) + after if text.strip() else before


def _natural_width(cell: Cell) -> int:
    pieces = [[part] for part in cell] if is_sentence(cell) else [cell]
    return math.ceil(
        sum(
            prose_width(each[0])
            if is_sentence(each) and isinstance(each[0], str)
            else width(mathematics(each, math.inf), SCRIPT)
            for each in pieces
            if each
        )
    )


def _tabulars(table: Tabular) -> Iterator[str]:
    """Yield a table as one tabular, or as several if it is too wide or too long for a page."""
    rows: list[Sequence[Cell]] = [table.header_cells(), *table.rows]
    natural = [list(map(_natural_width, row)) for row in rows]
    if any(size > _PAGE_LINES * _NARROWEST_MATHEMATICS for sizes in natural for size in sizes):
        yield from _as_paragraphs(table)
        return
    widest = [max(column) for column in zip(*natural, strict=True)]
    narrowest = [
        min(most, _NARROWEST_PROSE if all(map(is_sentence, column)) else _NARROWEST_MATHEMATICS)
        for most, column in zip(widest, zip(*rows, strict=True), strict=True)
    ]
    for group in grouped(narrowest[1:], LINE - narrowest[0] - _COLUMN_GAP, _COLUMN_GAP) or [[]]:
        chosen = [0, *(place + 1 for place in group)]
        rooms = shared([narrowest[k] for k in chosen], [widest[k] for k in chosen], LINE - _COLUMN_GAP * len(group))
        columns = list(zip(chosen, rooms, strict=True))
        header, *lines = (
            " & ".join(_cell(row[k], room, sizes[k] > room) for k, room in columns)
            for row, sizes in zip(rows, natural, strict=True)
        )
        heights = [
            max(math.ceil(sizes[k] / room) for k, room in columns) + line.count("\\\\")
            for sizes, line in zip(natural[1:], lines, strict=True)
        ]
        for part in grouped(heights, _TABLE_LINES, 0):
            yield "\n".join(
                [
                    rf"\begin{{tabular}}{{@{{}}{'l' * len(chosen)}@{{}}}}",
                    *([header + r" \\ \hline\noalign{\smallskip}"] if any(natural[0]) else []),
                    *(lines[row] + r" \\ \noalign{\smallskip}" for row in part),
                    r"\end{tabular}",
                ]
            )


def _as_paragraphs(table: Tabular) -> Iterator[str]:
    """Yield a paragraph for each cell of a table whose cells are longer than a page."""
    for label, *cells in table.rows:
        for heading, cell in zip(table.header_cells()[1:], cells, strict=True):
            yield f"{_contents(label, LINE)}{', ' if any(heading) else ''}{_sentence(heading)}: {_contents(cell, LINE)}"


def _contents(cell: Cell, room: float) -> str:
    return _sentence(cell) if is_sentence(cell) else f"${_folded(mathematics(cell, room))}$"


def _cell(cell: Cell, room: int, is_wrapped: bool) -> str:
    if not is_wrapped:
        return _contents(cell, math.inf)
    return rf"\parbox[t]{{{room / 2:g}em}}{{\raggedright\lineskip=3pt {_contents(cell, room)}\strut}}"
