"""Output described once, as plain text in blocks, for each renderer to draw in its own way."""

from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple


class Math(NamedTuple):
    """An expression in our grammar, which each renderer sets in its own way."""

    text: str


class Notation(NamedTuple):
    """Mathematics in Unicode, such as `AᵀA θ̂ = `."""

    text: str


class Bounds(NamedTuple):
    """An integral or summation sign, with its limits in notation."""

    sign: str
    low: str
    high: str


class Grid(NamedTuple):
    """A matrix of expressions. Those at `marked` (row, column) places are wrong."""

    rows: Sequence[Sequence[str]]
    marked: frozenset[tuple[int, int]] = frozenset()


# A string is prose, and may be the user's.
Inline = str | Math | Notation | Bounds | Grid
Cell = Sequence[Inline]
TAB = Notation("\t")  # in a terminal, what follows it lines up with the rows or displays next to it
Tone = Literal["plain", "strong", "quiet", "good", "bad", "caution"]


class Heading(NamedTuple):
    """The title of the document, at level 1, or of one of its sections."""

    text: str
    level: int = 2
    parts: Cell = ()  # the text with its formulas marked, once they have been sought


class Paragraph(NamedTuple):
    """Prose that is wrapped to fit. `lead` is a bullet, a number or a verdict, set before the text in its `tone`."""

    text: str
    lead: str = ""
    tone: Tone = "plain"
    parts: Cell = ()  # the text with its formulas marked, once they have been sought
    is_typed: bool = False  # the user's own input, which is shown as it is


class Display(NamedTuple):
    """Mathematics on a line of its own. A terminal sets it in by `indent` columns."""

    parts: Sequence[Inline]
    tone: Tone = "plain"
    indent: int = 3

    def as_text(self) -> str:
        """Return the parts on one line, with each expression in our grammar."""
        return cell_text(self.parts)


class Tabular(NamedTuple):
    """A table whose first column labels the rows. A `header` of empty strings is not drawn."""

    header: Sequence[str | Cell]
    rows: Sequence[Sequence[Cell]]

    def header_cells(self) -> list[Cell]:
        """Return the header as a row of cells."""
        return [[label] if isinstance(label, str) else label for label in self.header]


Block = Heading | Paragraph | Display | Tabular


def is_sentence(parts: Cell) -> bool:
    """Return whether the parts are prose, perhaps with formulas in it, and not one piece of mathematics."""
    return all(isinstance(part, str | Math) for part in parts) and not all(isinstance(part, Math) for part in parts)


def cell_text(parts: Cell, write: Callable[[str], str] = str) -> str:
    """Return the parts on one line, with each expression as `write` gives it from its text in our grammar."""
    return "".join(_inline_text(part, write) for part in parts)


def _inline_text(part: Inline, write: Callable[[str], str]) -> str:
    if isinstance(part, Bounds) and part.sign in ("Σ", "Π") and part.high and write is not str:
        return f"{part.sign}[{write(part.low)}..{write(part.high)}]".replace(" ", "") + " "  # as in a formula
    if isinstance(part, Bounds):
        return f"{part.sign}[{' to '.join(write(end) for end in (part.low, part.high) if end)}] "
    if isinstance(part, Grid):
        return "[" + "; ".join(", ".join(map(write, row)) for row in part.rows) + "]"
    if isinstance(part, Math):
        return write(part.text)
    return part if isinstance(part, str) else part.text
