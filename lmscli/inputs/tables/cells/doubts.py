"""Columns that can be read in two ways which give different numbers. Each check stops with the option that chooses."""

import math
import re
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from functools import lru_cache
from itertools import pairwise

from lmscli.errors import InputError
from lmscli.inputs.tables.dates import FIRST_YEAR, MINUTES, NANOSECONDS_A_DAY, Calendar, moment_of

# Runs of one digit, as in -999.99 and -8888; the ends of the integers; and what instruments write for an overflow.
_SENTINEL = re.compile(
    r"-?9{2,}(\.9+)?|-9\.9{2,}|-([678])\2{2,}(\.\2+)?|-999\.25|-?6999|-?3276[78]|65535"
    r"|-?(1|9\.9[0-9]*|3\.40[0-9]*)e\+(20|3[0-8])"
)
_SECONDS_A_DAY = 86_400


@lru_cache(maxsize=1024)
def is_sentinel(value: float) -> bool:
    """Return whether loggers and archives are known to write this number where they have no value."""
    return bool(_SENTINEL.fullmatch(f"{value:.12g}"))


class Extremes:
    """The range of a column's ordinary values, and the first line and the count of each sentinel beyond it."""

    def __init__(self) -> None:
        self.least, self.greatest, self.count = math.inf, -math.inf, 0
        self._sentinels: dict[float, tuple[int, int]] = {}

    def add(self, values: Sequence[float], lines: Sequence[int]) -> None:
        """Take in the values on these lines. A sentinel among the least or the greatest is kept apart from the rest."""
        ordinary = values
        while ordinary and (ends := [end for end in {min(ordinary), max(ordinary)} if is_sentinel(end)]):
            for end in ends:
                line, count = self._sentinels.get(end, (lines[values.index(end)], 0))
                self._sentinels[end] = min(line, lines[values.index(end)]), count + values.count(end)
            ordinary = [value for value in ordinary if value not in ends]
        if ordinary:
            self.add_range(min(ordinary), max(ordinary), len(ordinary))

    def add_range(self, least: float, greatest: float, count: int) -> None:
        """Take in `count` values that lie from `least` to `greatest`, none of which is a sentinel."""
        self.least, self.greatest, self.count = min(self.least, least), max(self.greatest, greatest), self.count + count

    def far_sentinel(self) -> tuple[int, float] | None:
        """Return the first line and the value of a sentinel that lies far from the column's other values, or None."""
        spread = self.greatest - self.least
        for value, (line, count) in sorted(self._sentinels.items(), key=lambda item: item[1]) if self.count > 1 else ():
            gap = max(self.least - value, value - self.greatest)
            if value <= -99.9:
                reach = 0.0 if self.least >= 0 else spread
            elif value < 0:
                reach = 0.0 if self.least >= 0 else 3 * spread
            else:
                reach = spread * (1.5 if count > 1 else 4 if value > 100 else math.inf)
            if gap > max(reach, abs(value) / 2):
                return line, value
        return None

    def refuse_far_sentinel(self, label: str, name: str) -> None:
        """Raise InputError if the column `name` has a sentinel far from its other values."""
        if found := self.far_sentinel():
            text = f"{found[1]:.12g}"
            raise InputError(
                f"{label}, line {found[0]}, column {name}: {text} may mark a missing value. "
                f"The others lie from {self.least:.6g} to {self.greatest:.6g}.",
                f"Give --missing {text} --drop-missing to leave such rows out, or --missing none if it is a value.",
            )


class Cycle:
    """A clock or a calendar that starts again after `period` units of `seconds`, followed down a column."""

    def __init__(self, seconds: int, period: int, event: str, allowed: range) -> None:
        self.seconds, self.period, self.event, self._allowed = seconds, period, event, allowed
        self.lines: list[int] = []  # where it starts again
        self.turns = [0]  # the net count of that before the first of those lines, and from each on
        self.is_possible = True
        self._directions: set[int] = set()
        self._has_steps = False
        self._last: int | None = None

    def follow(self, line: int, nanoseconds: int) -> None:
        """Take in the time on the next line. A jump of over half the period counts as a fresh start."""
        reading = nanoseconds // (self.seconds * 10**9)
        step, self._last = 0 if self._last is None else reading - self._last, reading
        self.is_possible = self.is_possible and reading in self._allowed
        if 2 * abs(step) > self.period:
            self.lines.append(line)
            self.turns.append(self.turns[-1] + (1 if step < 0 else -1))
            self._directions.add(1 if step < 0 else -1)
        elif step:
            self._has_steps = True
            self._directions.add(1 if step > 0 else -1)

    @property
    def is_orderly(self) -> bool:
        """Whether the values would all run one way if each fresh start were counted."""
        return self.is_possible and len(self._directions) < 2

    @property
    def has_rolled_over(self) -> bool:
        """Whether the values have started again, and would run one way if that were counted."""
        return self.is_orderly and bool(self.lines) and (self._has_steps or self._directions == {1})

    def nanoseconds_at(self, line: int) -> int:
        """Return what the fresh starts up to this line add to its value, in nanoseconds."""
        return self.turns[bisect_right(self.lines, line)] * self.period * self.seconds * 10**9


def cycles_of(pattern: str, first: str) -> list[Cycle]:
    """Return the ways in which dates or times of this format may start again. There are none if they have a year."""
    if re.search("%[Yy]", pattern):
        return []
    if re.search("%[dj]", pattern):
        return [Cycle(_SECONDS_A_DAY, 365, "the new year", range(366))]
    if pattern == MINUTES and first.count(":") == 1:
        return [Cycle(60, 60, "the hour", range(60))]
    twelve = [] if re.search("(?i)[ap]m", first) else [Cycle(3600, 12, "noon", range(1, 13))]
    return [Cycle(3600, 24, "midnight", range(25)), *twelve]


def since_start_of_cycle(cell: str, pattern: str) -> int | None:
    """Return the nanoseconds since midnight, or since the new year, of a time or of a date that has no year."""
    moment = moment_of(cell, pattern)
    start_of_1900 = -25_567 * NANOSECONDS_A_DAY  # where strptime puts a date with no year
    return moment and moment.nanoseconds - (start_of_1900 if "%" in pattern else 0)


def refuse_split_century(cells: Iterable[str], calendar: Calendar, place: str) -> None:
    """Raise InputError if years of two digits lie closer together in another hundred years than the usual one."""
    if " " not in calendar.pattern:
        cells = {cell.partition(" ")[0] for cell in cells}  # times of day would make each cell a new one
    moments = filter(None, (moment_of(cell, calendar.pattern) for cell in cells))
    days = {moment.nanoseconds // NANOSECONDS_A_DAY for moment in moments}
    years = sorted({(datetime(1970, 1, 1) + timedelta(days=day)).year for day in days})
    gap, year = max(((later - earlier, later) for earlier, later in pairwise(years)), default=(0, 0))
    if years and gap > years[0] + 100 - years[-1]:
        other = year - 100 if year >= 2000 else year
        raise InputError(
            f"{place}: the year {year % 100:02} may be {year - 100} or {year}, beside {years[0]}.",
            f"Give the first of the hundred years that are meant: --first-year {other} or --first-year {FIRST_YEAR}.",
        )


def may_group_thousands(cells: Iterable[str], sign: str) -> tuple[str, str] | None:
    """Return two cells, such as 950 and 1.900, that are of a like size only if `sign` groups thousands, or None."""
    greatest, marked = 0, list[tuple[int, bool, str]]()
    for cell in cells:
        if re.fullmatch("-?[1-9][0-9]{1,2}", cell):
            greatest = max(greatest, abs(int(cell)))
        elif parts := re.fullmatch(rf"-?([1-9][0-9]{{0,2}})[{sign}][0-9]{{3}}", cell):
            marked = [min([*marked, (int(parts[1]), cell[-1] != "0", cell)])]
    for units, ends_in_digit, cell in marked:
        if greatest >= (100 if ends_in_digit else 10) and greatest > 10 * units:
            return str(greatest), cell
    return None
