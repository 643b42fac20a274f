"""Blocks as rich renderables. All text goes in as it is, never as markup, and is folded, never cut."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, groupby, repeat, zip_longest

from rich import box
from rich.cells import cell_len, set_cell_size
from rich.console import Console, ConsoleOptions, RenderResult
from rich.segment import Segment, Segments
from rich.style import Style
from rich.table import Table as RichTable
from rich.text import Text

from lmscli.errors import LmsError, Span
from lmscli.render.book import book_text
from lmscli.render.columns import grouped, shared
from lmscli.render.folding import folded, sides
from lmscli.render.spelling import printable
from lmscli.report.document import (
    TAB,
    Block,
    Cell,
    Display,
    Grid,
    Heading,
    Math,
    Notation,
    Paragraph,
    Tabular,
    cell_text,
)

Line = list[Segment]

_STYLES = {
    "plain": "",
    "strong": "bold",
    "quiet": "",
    "good": "bold green",
    "bad": "bold red",
    "caution": "bold yellow",
}
_GAP = 2
_UNBROKEN = "\ue000"  # stands for a space inside a short formula while its paragraph is wrapped
_SHORT_FORMULA = 18
_SHORT_RELATION = re.compile(r"(?<!\S)(?:[^ ]{0,6}[ᵀᴴ⁻][^ ]{0,6} )?[^ ]{1,12} [=≈≤≥] [^ ]{1,12}(?!\S)")


class Page:
    """A document as a rich renderable, fitted to the width and the encoding of the console."""

    def __init__(self, blocks: Sequence[Block]) -> None:
        self.blocks = blocks

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        self.console, self.width, self.encoding = console, max(options.max_width, 20), options.encoding
        self.options = options.update(width=self.width)
        before: Block | None = None
        self.write = book_text if self.encoding.startswith("utf") else str
        for block in self._lined_up(self.blocks):
            if before and (isinstance(block, Heading) or _needs_gap(before, block)):
                yield Segment.line()
            if isinstance(block, Tabular):
                yield from self._table(block)
            else:
                # The lines fit already, so rich need not wrap them again.
                for line in self._lines(block):
                    yield from filter(None, line)
                    yield Segment.line()
            before = block

    def _lines(self, block: Heading | Paragraph | Display) -> Iterator[Line]:
        if isinstance(block, Heading):
            return self._wrapped(_styled(self._prose(block), "bold" if block.level == 1 else "bold cyan"), Segment(""))
        if isinstance(block, Display):
            return self._equation(block)
        lead = self._segment(f"{block.lead} " if block.lead else "", _STYLES[block.tone])
        return self._wrapped(_styled(self._prose(block)), lead)

    def _prose(self, block: Heading | Paragraph) -> str:
        texts = [(part, self._cell([part])) for part in block.parts or [block.text]]
        joined = "".join(
            text.replace(" ", _UNBROKEN) if isinstance(part, Math) and len(text) <= _SHORT_FORMULA else text
            for part, text in texts
        )
        return _SHORT_RELATION.sub(lambda found: found[0].replace(" ", _UNBROKEN), joined)

    def _cell(self, parts: Cell) -> str:
        # Values have the minus sign that other programs read, and the notation beside them matches it.
        plain = [Notation(part.text.replace("−", "-")) if isinstance(part, Notation) else part for part in parts]
        text = cell_text(plain, self.write)
        return self._plain(re.sub(r"(?<=[\w\s\[(])−", "-", text) if "−" in text else text)

    def _tabbed(self, cells: Sequence[Cell], labels: Iterable[int]) -> Iterator[Cell]:
        """Yield the cells with each TAB as the spaces that line up what follows it in a run under one label."""
        for (has_tab, _), group in groupby(zip(cells, labels, strict=False), lambda pair: (TAB in pair[0], pair[1])):
            run = [cell for cell, _ in group]
            if not has_tab:
                yield from run
                continue
            widths = [cell_len(self._cell(cell[: cell.index(TAB)])) for cell in run]
            stop = max((width for width in widths if width <= self.width // 2 - _GAP), default=0)
            for cell, width in zip(run, widths, strict=True):
                yield [" " * (max(stop - width, 0) + _GAP) if part == TAB else part for part in cell]

    def _lined_up(self, blocks: Sequence[Block]) -> Iterator[Block]:
        cells = self._tabbed([block.parts if isinstance(block, Display) else () for block in blocks], repeat(0))
        for block, parts in zip(blocks, cells, strict=True):
            yield block._replace(parts=parts) if isinstance(block, Display) else block

    def _plain(self, text: str) -> str:
        return printable(text, self.encoding).replace("\t", " ").replace("\n", " ")

    def _segment(self, text: str, style: str = "") -> Segment:
        return _styled(self._plain(text), style)

    def _wrapped(self, segment: Segment, lead: Segment) -> Iterator[Line]:
        room, lines = self.width - lead.cell_length, [segment.text]
        if segment.cell_length > room:
            lines = [line.plain for line in Text(segment.text).wrap(self.console, room, overflow="fold")]
        for number, line in enumerate(lines):
            start = Segment(" " * lead.cell_length) if number else lead
            yield [start, Segment(line.rstrip().replace(_UNBROKEN, " "), segment.style)]

    def _table(self, table: Tabular) -> Iterator[Segment]:
        rows = [table.header_cells(), *table.rows]
        labels = list(accumulate(1 if any(row[0]) else 0 for row in rows))  # a row with no label continues the last
        columns = [list(map(self._cell, self._tabbed(column, labels))) for column in zip(*rows, strict=True)]
        if any(column[0] for column in columns):
            lined_up = [columns[0], *([header, *_lined_up_numbers(cells)] for header, *cells in columns[1:])]
            if sum(max(map(cell_len, column)) + _GAP for column in lined_up) - _GAP <= self.width:
                columns = lined_up
        widest = [max(map(cell_len, column)) for column in columns]
        narrowest = [max(map(cell_len, re.split("(?<!≈) ", " ".join(column)))) for column in columns]
        # Columns that cannot sit side by side without splitting a number go into a further table.
        for group in grouped(narrowest[1:], self.width - narrowest[0] - _GAP, _GAP):
            chosen = [0, *(place + 1 for place in group)]
            room = self.width - _GAP * len(group)
            widths = shared([narrowest[place] for place in chosen], [widest[place] for place in chosen], room)
            if group[0]:
                yield Segment.line()
            draw = self._drawn if any(column[0] for column in columns) else self._aligned
            yield from draw([columns[place] for place in chosen], widths)

    def _aligned(self, columns: list[list[str]], widths: list[int]) -> Iterator[Segment]:
        """Yield a table that has no header as padded lines, which is much faster than a rich table."""
        for row in list(zip(*columns, strict=True))[1:]:
            for cells in zip_longest(*map(self._folded, row, widths), fillvalue=""):
                padded = (set_cell_size(cell, width + _GAP) for cell, width in zip(cells, widths, strict=True))
                yield Segment("".join(padded).rstrip() + "\n")

    def _drawn(self, columns: list[list[str]], widths: list[int]) -> Iterator[Segment]:
        """Yield a table with a header. Rich gets each column as one tall cell, which is faster than many small ones."""
        folded = [[self._folded(text, width) for text in column] for column, width in zip(columns, widths, strict=True)]
        heights = [max(map(len, row)) for row in zip(*folded, strict=True)]
        drawn = RichTable(box=box.SIMPLE_HEAD, show_edge=False, padding=0)
        bodies = []
        for place, (header, *cells) in enumerate(folded):
            pairs = zip(cells, heights[1:], strict=True)
            bodies.append(_tall_cell([line for cell, height in pairs for line in cell + [""] * (height - len(cell))]))
            padding = _GAP - 1 if place < len(columns) - 1 else 0
            drawn.add_column(_tall_cell(header), width=widths[place] + padding)
        drawn.add_row(*bodies)
        line: list[Segment] = []
        for segment in self.console.render(drawn, self.options):
            if segment.text == "\n":
                yield from _without_padding(line)
                yield segment
                line = []
            else:
                line.append(segment)

    def _folded(self, text: str, width: int) -> list[str]:
        return [text] if cell_len(text) <= width else folded(text, width)

    def _equation(self, equation: Display) -> Iterator[Line]:
        style, room = _STYLES[equation.tone], self.width - equation.indent
        self.margin = " " * equation.indent
        if not any(isinstance(part, Grid) for part in equation.parts):
            for line in folded(self._cell(equation.parts), room, hanging=2):
                yield [Segment(self.margin), self._segment(line, style)]
            return
        # Each matrix stays with the text before it. A row of such pieces breaks before a relation if the side after
        # it fits on a line, and otherwise where it would pass the edge.
        row: list[list[Line]] = []
        is_first = True
        for side in sides(equation.parts, self._cell):
            pieces = [[[[self._segment(text)]], *([self._grid(grid)] if grid else [])] for text, grid in side]
            whole = sum(map(_width, pieces))
            for place, ((text, grid), piece) in enumerate(zip(side, pieces, strict=True)):
                needed = whole if not place and whole <= room - _GAP else _width(piece)
                if row and _width(row) + needed > room:
                    yield from _joined(row, self.margin)
                    if len(max(row, key=len)) > 1 or len(piece[-1]) > 1:
                        yield []
                    row = []
                if not row and not is_first:
                    is_new = text.startswith(",")
                    piece[0] = [[self._segment(text.lstrip(", ") if is_new else " " * _GAP + text.lstrip())]]
                is_first = False
                if _width(piece) <= room:
                    row += piece
                else:
                    yield from self._wrapped(self._segment(text.strip()), Segment(self.margin))
                    yield from self._in_slices(grid, room) if grid else ()
        if _width(row):
            yield from _joined(row, self.margin)

    def _grid(self, grid: Grid, columns: Sequence[int] = ()) -> list[Line]:
        columns = columns or range(len(grid.rows[0]))
        cells = [[self._entry(grid, row, column) for column in columns] for row in range(len(grid.rows))]
        widths = [max(cell.cell_length for cell in column) for column in zip(*cells, strict=True)]
        lines = []
        for number, row in enumerate(cells):
            ends = "[]" if len(cells) == 1 else "⎡⎤" if not number else "⎣⎦" if number == len(cells) - 1 else "⎢⎥"
            line = [self._segment(ends[0])]
            for place, (cell, width) in enumerate(zip(row, widths, strict=True)):
                line += Segment(" " * (width - cell.cell_length + (_GAP if place else 1))), cell
            lines.append(list(Segment.simplify([*line, self._segment(" " + ends[1])])))
        return lines

    def _entry(self, grid: Grid, row: int, column: int) -> Segment:
        text = self.write(grid.rows[row][column])
        return self._segment(f"✗ {text}", "bold red") if (row, column) in grid.marked else self._segment(text)

    def _in_slices(self, grid: Grid, room: int) -> Iterator[Line]:
        """Yield a matrix that is too wide some columns at a time, or failing that entry by entry."""
        rows, columns = range(len(grid.rows)), range(len(grid.rows[0]))
        widths = [max(self._entry(grid, row, column).cell_length for row in rows) for column in columns]
        if max(widths) > room - 4:
            for row, column in ((row, column) for row in rows for column in columns):
                yield from self._wrapped(
                    self._entry(grid, row, column), Segment(f"{self.margin}({row + 1}, {column + 1}): ")
                )
            return
        groups = grouped(widths, room - 4, 2)
        for group in groups:
            if len(groups) > 1:
                which = f"columns {group[0] + 1} to {group[-1] + 1}" if len(group) > 1 else f"column {group[0] + 1}"
                yield [self._segment(self.margin + which, "dim")]
            yield from _joined([self._grid(grid, group)], self.margin)


def _styled(text: str, style: str = "") -> Segment:
    return Segment(text, Style.parse(style) if style else None)


def _lined_up_numbers(cells: list[str]) -> list[str]:
    """Return a column with its signs of equality under one another, or else with its minus signs to the left."""
    if not all(re.match(r"(≈ )?-?[\d√(]|$", cell) for cell in cells):
        return cells
    if any(" ≈ " in cell or " = " in cell for cell in cells):
        cells = [f" {cell}" if cell.startswith("≈") else cell for cell in cells]
        widths = [cell_len(re.split(" [=≈] ", cell)[0]) for cell in cells]
        widest = max(widths)
        return [" " * (widest - width) + cell for cell, width in zip(cells, widths, strict=True)]
    numbers = [cell.removeprefix("≈ ") for cell in cells]
    margin = "  " if numbers != cells else ""
    has_minus = any(number.startswith("-") for number in numbers)
    return [
        (margin if number == cell else "≈ ") + (" " if has_minus and not number.startswith("-") else "") + number
        for cell, number in zip(cells, numbers, strict=True)
    ]


def _tall_cell(lines: list[str]) -> Segments:
    return Segments([Segment(line or " ") for line in lines], new_lines=True)


def _needs_gap(before: Block, block: Block) -> bool:
    if isinstance(before, Heading):
        return before.level == 1
    is_tall = [
        isinstance(each, Tabular)
        or (isinstance(each, Display) and any(isinstance(part, Grid) and len(part.rows) > 1 for part in each.parts))
        for each in (before, block)
    ]
    if isinstance(block, Paragraph) and re.fullmatch(r"\d+\.", block.lead.strip()):
        return True
    if isinstance(before, Display) and isinstance(block, Paragraph):
        return is_tall[0] or (bool(block.lead.strip()) and before.indent < 4)
    return any(is_tall) and not isinstance(before, Paragraph)


def _width(pieces: list[list[Line]]) -> int:
    return sum(Segment.get_line_length(piece[0]) for piece in pieces)


def _joined(pieces: list[list[Line]], margin: str) -> Iterator[Line]:
    """Yield blocks of lines side by side, centred on one another."""
    height = max(map(len, pieces))
    for number in range(height):
        line = [Segment(margin)]
        for piece in pieces:
            own = number - ((height - 1) // 2 - (len(piece) - 1) // 2)
            line += piece[own] if 0 <= own < len(piece) else [Segment(" " * _width([piece]))]
        line = _without_padding(line)
        yield [*line[:-1], *(last._replace(text=last.text.rstrip()) for last in line[-1:])]


def _without_padding(line: Line) -> Line:
    """Return the line without the blank segments at its end."""
    end = len(line)
    while end and not line[end - 1].text.strip():
        end -= 1
    return line[:end]


class ErrorMessage:
    """An error as a rich renderable: what is wrong, the text with the place marked, and how to mend it."""

    def __init__(self, error: LmsError) -> None:
        self.error = error

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        error = self.error
        yield Page([Paragraph(error.message, "No answer:" if error.status == 3 else "Error:", "bad")])
        if error.span and error.span.source.text:
            yield from _pointer(error.span, options)
        if error.hint:
            yield Page([Paragraph(error.hint, " ")])


def _pointer(span: Span, options: ConsoleOptions) -> Iterator[Text]:
    text, origin = span.source
    start = text.rfind("\n", 0, span.start) + 1
    line = text[start:].partition("\n")[0].replace("\t", " ")
    if "\n" in text.strip():
        origin += f", line {text.count(chr(10), 0, span.start) + 1}"
    first, last = span.start - start, min(span.end - start, len(line))
    room = max(options.max_width - 12, 20)
    left = 0 if last <= room else max(0, first - room // 3)
    before, marked = line[left:first], line[first : min(last, left + room)]
    after = line[first + len(marked) : left + room] + ("..." if len(line) > left + room else "")
    before, marked, after, origin = (
        printable(part, options.encoding) for part in ("..." + before if left else before, marked, after, origin)
    )
    lead = f"  {origin}: " if origin else "  "
    if cell_len(lead + before + marked + after) >= options.max_width:
        yield Text(lead.rstrip(), "dim")
        lead = "    "
    yield Text.assemble((lead, "dim"), before, (marked, "bold red"), after)
    yield Text(" " * cell_len(lead + before) + "^" * max(cell_len(marked), 1), "bold red")
