"""Finding the layout from the first lines of a file.

The data are the longest run of lines with the same kinds of cell, under whichever separator reads them best. The header
is then sought upwards from there. Whatever the options state is taken as it stands.
"""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from lmscli import limits
from lmscli.errors import InputError, LimitError
from lmscli.inputs.tables.layout.header import is_heading, layout_from, names_on
from lmscli.inputs.tables.layout.record import FAULTY, MISSING, TEXT, VALUE, Layout, Line, Shape, read_line
from lmscli.inputs.tables.options import Options
from lmscli.inputs.tables.text.blocks import TextBlock
from lmscli.inputs.tables.text.dialect import WHITESPACE, folded

_SEPARATORS = ("\t", ";", "|", ",", WHITESPACE)  # the first wins a tie


class _Run(NamedTuple):
    """Lines in a row with the same kinds of cell. It `is_headed` if a line of as many words stands over it."""

    lines: list[Line]
    is_headed: bool

    @property
    def is_labelled(self) -> bool:
        return self.lines[0].kinds.lstrip(MISSING)[0] == TEXT

    def weight(self) -> float:
        """Return a score for how much the run looks like the data.

        Settings have labels, and a title may hold numbers.
        """
        values = sum(line.kinds.count(VALUE) for line in self.lines)
        return values * (2 if self.is_headed else 1) / (4 if self.is_labelled else 1) / (1 if self.lines[1:] else 2)

    def is_table(self) -> bool:
        """Return whether the run is data in its own right, even above a longer table."""
        count, names = len(self.lines), self.lines[0].kinds.count(VALUE)
        if self.is_labelled:
            return names > 1 and self.is_headed and count > 3
        return count >= 10 or (names > 1 and count >= (2 if self.is_headed else 3))


class _Split(NamedTuple):
    """The head of a file under one separator, with the shape of its first table and the first line of its data."""

    lines: list[Line]
    shape: Shape
    start: Line
    rows: list[Line]

    def yields_to(self, other: "_Split") -> bool:
        """Return whether this split reads far fewer rows than the other, or only cuts up or joins the other's cells."""
        own, rival = self.shape, other.shape
        if 2 * len(self.rows) < len(other.rows) and rival.width > 1:
            return True
        if other is self or rival.separator == WHITESPACE or rival.width == 1 or 2 * len(other.rows) < len(self.rows):
            return False
        cells = list(zip(self.start.cells, self.start.kinds, strict=True))
        is_inside = any(rival.separator in (cell[-1:] if kind == VALUE else cell) for cell, kind in cells)
        ranks = [(len(each.positions), -_SEPARATORS.index(each.separator)) for each in (own, rival)]
        cuts_labels = own.separator == WHITESPACE and rival.separator != "," and len(own.positions) < own.width
        return (is_inside and ranks[0] < ranks[1]) or (
            cuts_labels and len(other.rows) >= len(self.rows) and FAULTY not in other.start.kinds
        )

    def merit(self) -> tuple[bool, int, bool]:
        shape = self.shape
        above = [line for line in self.lines if line.kinds and line.number < self.start.number][-4:]
        counts = [len(names_on(line, shape, self.rows)) for line in above if is_heading(line, shape, self.rows)]
        is_named = shape.width > 1 and any(count >= shape.width for count in counts)
        values = "".join(row.cells[at] for row in self.rows for at in shape.positions if row.kinds[at] == VALUE)
        return is_named, sum(map(values.count, "0123456789")), shape.width > 1


def find_layout(
    head: Sequence[TextBlock], options: Options, label: str, separator: str | None = None, is_whole: bool = True
) -> Layout | None:
    """Return the layout of the first table in these lines, or None if they hold no row of data.

    Raises InputError if two layouts that would give different numbers fit equally well. Unless the head `is_whole`,
    more lines are to come, and these may all be comments.
    """
    if declared := re.match(rb'(?i)"?sep=([^\w"+.\n-])"?[,;\t ]*\n', head[0].data):
        separator, head = separator or declared[1].decode(errors="replace"), [head[0].part(2), *head[1:]]
    present = [each for each in _SEPARATORS if each == WHITESPACE or any(each.encode() in part.data for part in head)]
    if options.decimal_mark == "," and not any(b'"' in part.data for part in head):
        present = [each for each in present if each != ","]
    # Where there are nothing but comments, the rows have labels such as #1.
    for attempt in [options, options._replace(comments=())] if is_whole and options.comments is None else [options]:
        found = [_split(head, each, attempt, label) for each in ([separator] if separator else present)]
        if splits := [split for split in found if split]:
            rivals = [each for each in splits if not any(each.yields_to(other) for other in splits)]
            best = max(rivals or splits, key=_Split.merit)
            layout = layout_from(best.lines, best.shape, best.start, attempt, label)
            if not separator and not options.decimal_mark:
                _refuse_split_decimals(layout, best, label)
            return layout
    return None


def no_data(head: Sequence[TextBlock], options: Options, label: str) -> InputError:
    """Return the error for a file in which no row of data was found, with its likeliest cause."""
    if options.first_line or options.last_line or options.header or options.cells:
        return InputError(f"{label} has no rows of data where the options put them.", "Lines count from 1.")
    if not any(block.data.strip() for block in head):
        return InputError(f"{label} is empty.")
    hint = (
        "A table has rows of numbers, separated by commas, semicolons, tabs or spaces. --sep names another separator."
    )
    return InputError(f"{label} has no rows of data.", hint)


def _split(head: Sequence[TextBlock], separator: str, options: Options, label: str) -> _Split | None:
    lines = []
    for block in head:
        for number, text in enumerate(folded(block, separator).lines(), block.first_line):
            lines.append(read_line(number, text, separator, options))
            if len(lines[-1].cells) > limits.ROW_CELLS:
                raise LimitError(f"{label} has a row of over {limits.ROW_CELLS:,} cells, the limit.")
    first = options.first_line or (options.header or 0) + 1
    inside = [line for line in lines if line.kinds and not line.mark and line.number >= first]
    if not (runs := _runs(inside, separator)):
        return None
    best = max(reversed(runs), key=_Run.weight)
    run = next(each for each in runs if each is best or each.is_table())
    shape = _shape_of(run, inside, separator)
    rows = [line for line in inside if shape.is_plain_row(line)]
    return _Split(lines, shape, run.lines[0], rows) if rows else None


def _runs(lines: list[Line], separator: str) -> list[_Run]:
    def continues(first: str, kinds: str) -> bool:
        if kinds == first:
            return True
        pairs = set(zip(first, kinds, strict=False))
        rest = first[len(kinds) :] + kinds[len(first) :]
        is_as_long = not rest if separator == WHITESPACE else VALUE not in rest
        return is_as_long and (VALUE, VALUE) in pairs and not pairs & {(VALUE, TEXT), (TEXT, VALUE)}

    runs: list[_Run] = []
    for before, line in zip([None, *lines], lines, strict=False):
        if VALUE not in line.kinds or (line.kinds[0] == TEXT and line.cells[0].endswith((":", "="))):
            continue
        if runs and runs[-1].lines[-1] is before and continues(runs[-1].lines[0].kinds, line.kinds):
            runs[-1].lines.append(line)
        else:
            is_words = before is not None and VALUE not in before.kinds
            runs.append(_Run([line], bool(before and is_words and before.kinds.count(TEXT) >= line.kinds.count(VALUE))))
    return runs


def _shape_of(run: _Run, lines: list[Line], separator: str) -> Shape:
    """Return the shape of a run and the rows like it, since a column of remarks may hold numbers for a while."""
    width = Counter(len(line.cells) for line in run.lines).most_common(1)[0][0]
    usual = Counter(line.kinds for line in run.lines if len(line.cells) == width).most_common(1)[0][0]
    last = max(line.number for line in lines if line.kinds == usual)
    among = [line.kinds for line in lines if run.lines[0].number <= line.number <= last]
    columns = ["".join(each) for each in zip(*(k for k in among if len(k) == width and VALUE in k), strict=True)]
    clean = [at for at, kinds in enumerate(columns) if kinds.count(VALUE) > 4 * kinds.count(TEXT)]
    filled = [at for at in clean if 2 * columns[at].count(VALUE) >= len(columns[at])]
    return Shape(separator, width, tuple(filled or clean or [usual.rindex(VALUE)]))


def _refuse_split_decimals(layout: Layout, split: _Split, label: str) -> None:
    """Raise InputError for one name over rows such as `1,5`, which may be one column or the title of two."""
    if layout.separator != "," or layout.header or not layout.preamble or layout.options.header is not None:
        return
    is_one_name = re.fullmatch(r"\w+( ?[(\[].*[)\]])?", layout.preamble[-1].text.strip())
    if is_one_name and all(re.fullmatch("-?[0-9]+,[0-9]+", row.text.strip()) for row in split.rows):
        raise InputError(
            f"{label}, line {split.start.number}: {split.start.text.strip()} may be one number or two.",
            "Give --decimal-mark , for one, or --sep , for two.",
        )
