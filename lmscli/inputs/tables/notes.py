"""What is said of a table. It is kept with the table, which outlives an attempt at a problem."""

from collections.abc import Sequence
from enum import Enum
from typing import TYPE_CHECKING

from lmscli.algebra.scope import current
from lmscli.errors import InputError, counted

if TYPE_CHECKING:
    from numpy import ndarray

_SPANS_KEPT = 200


class BadRow(InputError):
    """A line among the data is not a row of the table. `--skip-bad` leaves it out."""


class Reason(Enum):
    """The reason for which a line is left out."""

    PREAMBLE = "above the table"
    HEADER = "part of the header"
    EMPTY = "empty, or a rule"
    COMMENT = "a comment"
    OUTSIDE = "outside --lines or --block"
    BETWEEN = "between blocks"
    FOOTER = "below the table"
    FIGURES = "below the table, and unlike its rows"
    SUMMARY = "a total or another summary"
    HIDDEN = "hidden in the sheet"
    BAD = "not a row of the table"
    MISSING = "a value is missing"
    FILTERED = "fails --where"


# These change which observations are used, so they reach a script too.
_CAUTIONS = {
    Reason.FIGURES: "Left out {lines} below the table, from line {first}.",
    Reason.SUMMARY: "Left out {rows} of totals or other summaries, from line {first}.",
    Reason.HIDDEN: "Left out {rows} hidden in the sheet, from line {first}.",
    Reason.BAD: "Left out {lines} that could not be read, from line {first}.",
    Reason.MISSING: "Dropped {rows} with a missing value.",
    Reason.FILTERED: "--where leaves out {rows}.",
}
_NOTES = {
    Reason.FOOTER: "Skipped {lines} of text below the table, from line {first}.",
    Reason.BETWEEN: "Skipped {lines} between the blocks, from line {first}.",
}


class Omissions:
    """The lines that one pass over a table leaves out: all are counted, and the first few spans are kept."""

    def __init__(self) -> None:
        self.counts: dict[Reason, int] = {}
        self.spans: dict[Reason, list[range]] = {}

    def add(self, reason: Reason, line: int, count: int = 1) -> None:
        """Leave out `count` lines in a row, from `line` on."""
        if count < 1:
            return
        self.counts[reason] = self.counts.get(reason, 0) + count
        spans = self.spans.setdefault(reason, [])
        if spans and spans[-1].stop == line:
            spans[-1] = range(spans[-1].start, line + count)
        elif len(spans) < _SPANS_KEPT:
            spans.append(range(line, line + count))

    def add_each(self, reason: Reason, lines: "Sequence[int] | ndarray") -> None:
        """Leave out these lines, which are in order."""
        room = max(_SPANS_KEPT - len(self.spans.get(reason, ())), 0)
        for line in lines[:room]:
            self.add(reason, int(line))
        if len(lines) > room:
            self.counts[reason] += len(lines) - room


class Notes:
    """The notes and cautions on how a table was read, and the lines that each stage of reading `omitted`."""

    def __init__(self) -> None:
        self.texts: list[str] = []
        self.cautions: list[str] = []
        self.omitted: dict[str, Omissions] = {}

    def add(self, *texts: str) -> None:
        """Add each of these notes, unless it is there already."""
        self.texts += [text for text in texts if text not in self.texts]

    def caution(self, text: str) -> None:
        """Add a caution, unless it is there already."""
        if text not in self.cautions:
            self.cautions.append(text)

    def record(self, stage: str, omissions: Omissions, prefix: str = "") -> None:
        """Say what a finished pass left out. It replaces what an earlier pass of the same `stage` did."""
        self.omitted[stage] = omissions
        for reason, count in omissions.counts.items():
            first = min(span.start for span in omissions.spans[reason])
            facts = {"lines": counted(count, "line"), "rows": counted(count, "row"), "first": first}
            if reason in _CAUTIONS:
                self.caution(prefix + _CAUTIONS[reason].format(**facts))
            elif reason in _NOTES:
                self.add(_NOTES[reason].format(**facts))

    def report(self) -> None:
        """Pass all the notes and cautions on to the result that is being worked out."""
        for text in self.texts:
            current().note(text)
        for text in self.cautions:
            current().caution(text)


def shortened(text: str) -> str:
    """Return the start of a cell or a line, fit to be quoted in a message."""
    shown = "".join(char if char.isprintable() else repr(char)[1:-1] for char in text[:40].replace("\t", " "))
    return shown + "…" if len(text) > 40 else shown
