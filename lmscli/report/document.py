"""Output described once, as plain text in blocks, for each renderer to draw in its own way."""

from collections.abc import Sequence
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
Tone = Literal["plain", "strong", "quiet", "good", "bad", "caution"]


class Heading(NamedTuple):
    """The title of the document, at level 1, or of one of its sections."""

    text: str
    level: int = 2


class Paragraph(NamedTuple):
    """Prose that is wrapped to fit. `lead` is a bullet, a number or a verdict, set before the text in its `tone`."""

    text: str
    lead: str = ""
    tone: Tone = "plain"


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

    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]


Block = Heading | Paragraph | Display | Tabular


def cell_text(parts: Cell) -> str:
    """Return the parts on one line, with each expression in our grammar."""
    return "".join(map(_inline_text, parts))


def _inline_text(part: Inline) -> str:
    if isinstance(part, Bounds):
        return f"{part.sign}[{part.low} to {part.high}] " if part.high else f"{part.sign}[{part.low}] "
    if isinstance(part, Grid):
        return "[" + "; ".join(", ".join(row) for row in part.rows) + "]"
    return part if isinstance(part, str) else part.text
