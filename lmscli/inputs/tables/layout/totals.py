"""Totals and other summaries, which must never be fitted as observations.

There is one rule: a row is a summary if its numbers are a statistic of the rows that it stands under. Its label only
says how much of that must hold, and whether the row is then left out or the user is asked.
"""

import math
import re
from collections.abc import Callable, Iterable, Iterator
from enum import Enum, auto
from itertools import pairwise
from typing import NamedTuple

from lmscli.errors import InputError
from lmscli.inputs.tables.layout.record import MISSING, TEXT, VALUE, Layout, Line, kind_test
from lmscli.inputs.tables.notes import BadRow, Omissions, Reason, shortened
from lmscli.inputs.tables.numbers import rough_value
from lmscli.inputs.tables.text.blocks import TextBlock, joined
from lmscli.inputs.tables.text.dialect import Row, rows_in

_TOTAL = re.compile(r"(?i)(?:\b|sub)(?:total[es]?|sum)\b|(?:summe|gesamt|ergebnis)\b")
_SUMMARY = re.compile(rf"{_TOTAL.pattern}|\b(?:mean|average|avg|median|overall)\b|^all$")
_STATISTIC = re.compile(r"(?i)(?:(?:min|max)(?:imum)?|count|n|s[de]m?|std?\.? ?(?:dev)?|var|variance)[:.]?")
_TAIL_ROWS = 8
_LABELS_TRIED = 12  # if so many rows called Total are no totals, the word is a name or a category
_COLUMNS_SUMMED = 6
_ROWS_SUMMED_ANYWAY = 200
_NO_ACCIDENT = 1e-3


class Verdict(Enum):
    """The judgement of a row that may sum up those above it."""

    OBSERVATION = auto()
    IN_DOUBT = auto()
    SUMMARY = auto()


class MeanFit(NamedTuple):
    """The `chance` that a number is its column's mean by accident, and whether it is also the middle of the range."""

    chance: float
    is_central: bool


class Statistics:
    """The sum, mean and extremes of the first few columns of some rows, in floating point."""

    def __init__(self, layout: Layout, rows: Iterable[Row | Line] = ()) -> None:
        self.count, self._mark = 0, layout.options.decimal_mark
        self._columns = {at: [0, 0.0, math.inf, -math.inf] for at in layout.shape.positions[:_COLUMNS_SUMMED]}
        self._squares = dict.fromkeys(self._columns, 0.0)  # about the mean, by Welford's update
        for row in rows:
            self.add(row)

    def add(self, row: Row | Line) -> None:
        """Take the numbers of one more row into the statistics."""
        self.count += 1
        for at, column in self._columns.items():
            if (value := self._value(row, at)) is None:
                continue
            gap = value - column[1] / max(column[0], 1)
            self._squares[at] += gap * gap * column[0] / (column[0] + 1)
            column[:] = column[0] + 1, column[1] + value, min(column[2], value), max(column[3], value)

    def _numbers(self, row: Row | Line) -> Iterator[tuple[str, float, list[float]]]:
        for at, column in self._columns.items():
            if (value := self._value(row, at)) is not None:
                yield row.cells[at], value, column

    def _value(self, row: Row | Line, at: int) -> float | None:
        return rough_value(row.cells[at], self._mark) if at < len(row.cells) else None

    def are_spreads(self, row: Line) -> bool:
        """Return whether every number of the row is its column's rounded standard deviation, or standard error."""

        def fits(at: int, divisor: float) -> bool:
            value, spread = self._value(row, at), math.sqrt(self._squares[at] / divisor)
            return value is not None and abs(value - spread) <= _last_place(row.cells[at]) / 2 + spread * 1e-9

        count = self.count
        divisors = (count - 1, count, count * (count - 1)) if count > 2 and len(self._columns) > 1 else ()
        return any(all(fits(at, divisor) for at in self._columns) for divisor in divisors)

    def matches(self, row: Line, statistic: str) -> list[bool]:
        """Return for each number of the row whether it is the sum, mean, min or max of its column, up to rounding."""
        found = []
        for cell, value, (count, total, least, greatest) in self._numbers(row):
            true = {"sum": total, "mean": total / max(count, 1), "min": least, "max": greatest}[statistic]
            unit = 10.0 ** -len(decimals[1]) if (decimals := re.search("[.,]([0-9]+)$", cell)) else 0
            rounding = unit / 2 if statistic == "mean" else min(unit * math.sqrt(count), abs(value) * 1e-4)
            found.append(count > 1 and value != 0 and abs(value - true) <= rounding + abs(value) * 1e-9)
        return found or [False]

    def mean_fits(self, row: Line) -> list["MeanFit"]:
        """Return how each number of the row is the mean of its column, rounded. It is empty if any is not."""
        found = []
        for cell, value, (count, total, least, greatest) in self._numbers(row):
            unit = _last_place(cell)
            if count < 3 or abs(value - total / count) > unit / 2 + abs(value) * 1e-9:
                return []
            is_central = math.isclose(2 * value, least + greatest, abs_tol=unit * 1e-6)
            found.append(MeanFit(unit / max(greatest - least, unit), is_central))
        return found

    def digits(self, row: Line) -> int:
        """Count the significant digits of the row's numbers. The more there are, the less a match can be chance."""
        return sum(len(re.sub("[^0-9]", "", cell).strip("0")) for cell, _, _ in self._numbers(row))

    def has_zeros(self) -> bool:
        """Return whether the least value of any column is zero."""
        return any(least == 0 for *_, least, _ in self._columns.values())

    def is_exceeded_by(self, row: Line) -> bool:
        """Return whether a number of the row is over twice the size of any in its column, as a total would be."""
        return any(abs(value) > 2 * max(-least, greatest) for _, value, (*_, least, greatest) in self._numbers(row))


def judge(row: Line, recent: list[Line], above: Statistics, layout: Layout) -> Verdict:
    """Judge whether a row at the end of a table sums up those `above` it, of which `recent` are the last."""
    label = _label_of(row)
    sums, means = above.matches(row, "sum"), above.matches(row, "mean")
    is_new = not any(label in each.cells for each in recent)
    is_named, is_odd = is_new and bool(_SUMMARY.search(label)), _starts_oddly(row, recent)
    if is_new and _STATISTIC.fullmatch(label):
        is_extreme = all(above.matches(row, "min")) or all(above.matches(row, "max"))
        return Verdict.SUMMARY if is_odd or is_extreme else Verdict.OBSERVATION
    if is_named:
        # One match among many columns could be chance, as 1 + 2 = 3 is in a column of ranks.
        if is_odd or layout.options.skip_bad or 2 * max(sum(sums), sum(means)) >= len(sums):
            return Verdict.SUMMARY
        return Verdict.IN_DOUBT if len(label.split()) <= 2 else Verdict.OBSERVATION
    if is_odd and (all(sums) or (label and all(means))):
        return Verdict.SUMMARY
    # With only its numbers to go by, few rows or digits are not enough: 0 + 1 + 2 = 3.
    digits = above.digits(row)
    is_telling = (above.count > 3 and (len(sums) > 1 or digits > 2)) or digits > 7
    is_telling = is_telling or (above.count == 3 and len(sums) > 1 and digits > 3 and not above.has_zeros())
    is_total = all(sums[1:] if len(sums) > 2 else sums)  # the first column may number the rows
    if is_telling and is_total:
        return Verdict.SUMMARY if label and is_new and digits > 4 else Verdict.IN_DOUBT
    is_mean = label and is_new and len(means) > 1 and all(means) and (digits > 4 or _is_set_off(row, recent))
    is_mean = is_mean or (not label and _is_bare_mean(row, recent, above, layout))
    return Verdict.IN_DOUBT if is_mean else Verdict.OBSERVATION


def _is_bare_mean(row: Line, recent: list[Line], above: Statistics, layout: Layout) -> bool:
    """Return whether a row with no label holds the rounded means, and is not just a run at the centre of a design.

    On a line the mean of x gives the mean of y, so a central x counts only if something else marks the row out.
    """
    fits, positions = above.mean_fits(row), layout.shape.positions[:_COLUMNS_SUMMED]
    if len(fits) < max(len(positions), 2) or (chance := math.prod(each.chance for each in fits)) > 50 * _NO_ACCIDENT:
        return False
    finer = [_is_finer(row, recent, at) for at in positions]
    return (
        _is_set_off(row, recent)
        or any(is_finer and not each.is_central for is_finer, each in zip(finer, fits, strict=True))
        or (finer[0] and _turns_back(row, recent, positions[0]))
        or (chance < _NO_ACCIDENT and not fits[0].is_central)
    )


def _last_place(cell: str) -> float:
    """Return the value of a unit in the last digit of a number."""
    found = re.search("(?:[.,]([0-9]+))?(?:[eE]([+-]?[0-9]{1,2}))?$", cell)
    assert found
    return 10.0 ** (int(found[2] or 0) - len(found[1] or ""))


def _is_finer(row: Line, recent: list[Line], at: int) -> bool:
    """Return whether the row's cell at this position has more decimals than any above it."""
    places = [_last_place(line.cells[at]) for line in recent if at < len(line.cells)]
    return at < len(row.cells) and _last_place(row.cells[at]) < min(places, default=0)


def _turns_back(row: Line, recent: list[Line], at: int) -> bool:
    """Return whether the column at this position rises, or falls, in every row but this one."""
    values = [rough_value(line.cells[at]) if at < len(line.cells) else None for line in (*recent, row)]
    numbers = [value for value in values if value is not None]
    *steps, last = [later - earlier for earlier, later in pairwise(numbers)] or [0]
    return len(steps) > 1 and len(numbers) == len(values) and all(step * last < 0 for step in steps)


def _may_be_bare_mean(row: Line, recent: list[Line], layout: Layout) -> bool:
    """Return whether the last row of a long table differs enough from those just above it to be worth testing."""

    def is_uniform(at: int) -> bool:
        return len({_last_place(line.cells[at]) for line in recent if at < len(line.cells)}) == 1

    positions = layout.shape.positions[:_COLUMNS_SUMMED]
    is_finer = any(_is_finer(row, recent, at) and is_uniform(at) for at in positions)
    return is_finer or _is_set_off(row, recent) or _turns_back(row, recent, positions[0])


class Totals:
    """A filter for the sifted blocks of a table, which leaves out its summaries. `reread` gives the blocks again."""

    def __init__(
        self, layout: Layout, label: str, reread: Callable[[], Iterable[TextBlock]], omissions: Omissions
    ) -> None:
        self._layout, self._label, self._reread, self._omissions = layout, label, reread, omissions
        self._tries, self._group_start, self._has_subtotals = _LABELS_TRIED, layout.first_line, False

    def without_summaries(self, blocks: Iterable[TextBlock]) -> Iterator[TextBlock]:
        """Yield the blocks without the summaries at their end.

        Raises InputError at a total among the rows, and at a last row that could be a summary or an observation.
        """
        held: list[TextBlock] = []  # the last rows may lie in more than one
        for block in blocks:
            if len(block.data) > block.line_count or not held:
                held.append(block)
            else:
                held[-1] = joined(held[-1], block)
            if len(held) > 2 and (held[1].line_count + held[2].line_count > 2 * _TAIL_ROWS):
                yield self._without_subtotals(held.pop(0))
            elif len(held) > 2:
                held[:2] = [joined(*held[:2])]
        if held:
            last = joined(*held)
            yield self._without_subtotals(last.part(1, self._first_summary(last)))

    def _statistics(self, start: int, stop: float) -> Statistics:
        found = Statistics(self._layout)
        for block in self._reread():
            for row in rows_in(block.part(start), self._layout.separator):
                if row.line >= stop:
                    return found
                found.add(row)
        return found

    def _first_summary(self, last: TextBlock) -> int:
        """Return the line at which the summaries start, or one past the end if there are none."""
        layout, stop = self._layout, last.first_line + last.line_count
        tail = last.tail(5 * _TAIL_ROWS)
        rows = [layout.line(number, text) for number, text in enumerate(tail.lines(), tail.first_line) if text]
        if len(rows) < 2 or rows[-1].number == layout.options.last_line:
            return stop
        start = max(len(rows) - _TAIL_ROWS, 1)
        if rows[start].number - layout.first_line > _ROWS_SUMMED_ANYWAY:  # spare a second pass over a long table
            recent = Statistics(layout, rows[:start])
            is_odd = any(recent.is_exceeded_by(row) or _is_marked(row, rows[:start]) for row in rows[start:])
            if not is_odd and not _may_be_bare_mean(rows[-1], rows[:-1], layout):
                return stop
        above = self._statistics(layout.first_line, rows[start].number)
        for index, row in enumerate(rows[start:], start):
            verdict = judge(row, rows[:index], above, layout)
            are_like_it = (
                _is_marked(each, rows[:index])
                or above.are_spreads(each)
                or judge(each, rows[:index], above, layout) != Verdict.OBSERVATION
                for each in rows[index + 1 :]
            )
            if verdict != Verdict.OBSERVATION and not all(are_like_it):
                # Rows that are set off with it are likelier more statistics than observations.
                verdict = Verdict.IN_DOUBT if _is_set_off(row, rows[:index]) else Verdict.OBSERVATION
            if verdict != Verdict.OBSERVATION:
                if verdict == Verdict.IN_DOUBT:
                    self._without_subtotals(last.part(1, row.number))  # an earlier total would explain this one
                    raise _in_doubt(row, rows[-1].number, layout, self._label)
                for each in rows[index:]:
                    self._omissions.add(Reason.SUMMARY, each.number)
                return row.number
            above.add(row)
        return stop

    def _without_subtotals(self, block: TextBlock) -> TextBlock:
        has_no_labels = block.is_numeric and len(self._layout.shape.positions) == self._layout.width
        if not self._tries or has_no_labels or not any(letter in block.data for letter in b"tTsS"):
            return block
        if not (places := _lines_with(block.data.lower(), b"total", rb"sum(?:me)?\b", b"gesamt", b"ergebnis")):
            return block
        lines = block.data.split(b"\n")
        for index, following in zip(places, [*places[1:], math.inf], strict=True):
            if self._tries:
                row = self._layout.line(block.first_line + index, lines[index].decode(errors="replace"))
                if self._is_subtotal(row, block.first_line + following):
                    lines[index] = b""
                    self._omissions.add(Reason.SUMMARY, row.number)
        return block._replace(data=b"\n".join(lines))

    def _is_subtotal(self, row: Line, next_candidate: float) -> bool:
        if not (label := _total_label(row, self._layout)):
            return False
        if not self._has_subtotals:
            is_first = row.number == self._layout.first_line  # then it may head its rows
            lines = (row.number + 1, next_candidate) if is_first else (self._group_start, row.number)
            sums = self._statistics(*lines).matches(row, "sum")
            self._has_subtotals = 2 * sum(sums) > len(sums) or bool(re.match("(?i)sub.?total", label))
            self._group_start = row.number + 1
            self._tries -= 0 if self._has_subtotals else 1
        if self._has_subtotals and not self._layout.options.skip_bad:
            raise BadRow(
                f"{self._label}, line {row.number}: the row “{shortened(label)}” is a total of other rows.",
                "Add --skip-bad to leave out such rows, or choose the rows by that column with --where.",
            )
        return self._has_subtotals


class ArrivingTotals:
    """A filter of summaries for the rows of a live pipe, which cannot be read again and may not wait for the next."""

    def __init__(self, layout: Layout, label: str, omissions: Omissions) -> None:
        self._layout, self._label, self._omissions = layout, label, omissions
        self._kind = kind_test(layout.options.date_formats, layout.options.missing)
        self._whole, self._group = Statistics(layout), Statistics(layout)
        self._recent: list[Line] = []
        self._in_doubt: Line | None = None

    def is_observation(self, row: Row) -> bool:
        """Return whether a row is to be fitted. If it is a summary of earlier rows, record it as left out."""
        line = Line(row.line, "", row.cells, "".join(map(self._kind, row.cells)), "")
        verdicts = set()
        if self._recent and row.line != self._layout.options.last_line:
            scopes = [self._whole, self._group] if self._group.count < self._whole.count else [self._whole]
            verdicts = {judge(line, self._recent, each, self._layout) for each in scopes}
        if Verdict.SUMMARY in verdicts:
            self._omissions.add(Reason.SUMMARY, row.line)
            self._group = Statistics(self._layout)
            return False
        self._in_doubt = line if Verdict.IN_DOUBT in verdicts else None
        self._recent = [*self._recent[-_TAIL_ROWS:], line]
        self._whole.add(row)
        self._group.add(row)
        return True

    def finish(self) -> None:
        """Raise InputError if the row that has turned out to be the last may have been a total."""
        if self._in_doubt:
            raise _in_doubt(self._in_doubt, self._in_doubt.number, self._layout, self._label)


def _lines_with(text: bytes, *patterns: bytes) -> list[int]:
    """Return the indices of the lines in which any pattern is found. Apart, each is found many times faster."""
    offsets = sorted(found.start() for pattern in patterns for found in re.finditer(pattern, text))
    indices = [0]
    for before, offset in zip([0, *offsets], offsets, strict=False):
        indices.append(indices[-1] + text.count(b"\n", before, offset))
    return sorted(set(indices[1:]))


def _label_of(row: Line) -> str:
    """Return the word that the row starts with, perhaps after a number of its own. A remark at the end is no label."""
    found = re.match(f"{MISSING}*{VALUE}?{TEXT}(?=.*{VALUE})|{MISSING}*{TEXT}", row.kinds)
    return row.cells[found.end() - 1] if found else ""


def _is_marked(row: Line, recent: list[Line]) -> bool:
    """Return whether the row starts otherwise than the rows above it, or with a statistic's name that they lack."""
    label = _label_of(row)
    is_named = bool(_SUMMARY.search(label) or _STATISTIC.fullmatch(label))
    return _starts_oddly(row, recent) or (is_named and not any(label in each.cells for each in recent))


def _is_set_off(row: Line, recent: list[Line]) -> bool:
    """Return whether other lines part a row from the recent ones, which have none between them."""
    return len(recent) > 1 and row.number - recent[-1].number > 1 == recent[-1].number - recent[-2].number


def _starts_oddly(row: Line, recent: list[Line]) -> bool:
    """Return whether a row has a word where the others start with a value, or nothing where they have something."""
    at = len(recent[0].kinds) - len(recent[0].kinds.lstrip(MISSING))
    usual, own = "".join(line.kinds[at : at + 1] for line in recent), row.kinds[at : at + 1]
    return (own == TEXT and 2 * usual.count(VALUE) > len(usual)) or (own == MISSING and MISSING not in usual)


def _total_label(row: Line, layout: Layout) -> str:
    """Return the cell that calls the row a total. There is none if --where chooses the rows by that cell's column."""
    conditions = " ".join(source.text for source in layout.options.where).casefold()
    for at, cell in enumerate(row.cells):
        if _TOTAL.search(cell):
            names = [f"col({at + 1})", *(layout.names or [])[at : at + 1]]
            is_chosen = any(
                re.search(rf"(?<!\w){re.escape(name.casefold())}(?!\w)", conditions) for name in names if name
            )
            return "" if is_chosen else cell
    return ""


def _in_doubt(row: Line, last_line: int, layout: Layout, label: str) -> InputError:
    start, name = layout.options.first_line or "", _label_of(row)
    what = f"the row “{shortened(name)}” may be a summary of" if name else "this row may be the total or the mean of"
    return InputError(
        f"{label}, line {row.number}: {what} the rows above it, or an observation.",
        f"Give --lines {start}:{row.number - 1} to leave it out, or --lines {start}:{last_line} to keep it.",
    )
