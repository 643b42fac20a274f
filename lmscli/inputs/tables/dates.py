"""Dates and times in cells, as whole nanoseconds."""

import math
import re
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from lmscli.errors import InputError

NANOSECONDS_A_DAY = 86_400 * 10**9

_DAY_FIRST = ("%d/%m/%Y", "%d-%m-%Y", "%d/%m/%y", "%d-%m-%y", "%d.%m.%Y", "%d.%m.%y")
_MONTH_FIRST = ("%m/%d/%Y", "%m-%d-%Y", "%m/%d/%y", "%m-%d-%y")
_YEAR_FIRST = ("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%y-%m-%d")
_WITH_MONTH_NAMES = ("%d %b %Y", "%d-%b-%Y", "%d-%b-%y", "%b %d, %Y", "%b %d %Y", "%Y-%b-%d", "%b %Y", "%b-%Y")
_WITH_FULL_NAMES = ("%d %B %Y", "%B %d, %Y", "%B %d %Y", "%B %Y", "%A, %B %d, %Y", "%A, %d %B %Y")
TIME_ALONE = ""
MINUTES = "mm:ss"
SEASONS = ("%Y/%y", "%Y-%y")  # 2020/21, which counts from the start of 2020
FIRST_YEAR = 1969  # of the hundred that two digits stand for, as in POSIX
FORMATS = (
    *_YEAR_FIRST,
    *_DAY_FIRST,
    *_MONTH_FIRST,
    "%Y-%m",
    "%m/%Y",
    *_WITH_MONTH_NAMES,
    *_WITH_FULL_NAMES,
    TIME_ALONE,
    MINUTES,
)
_SHORT_YEAR_FIRST = "%y/%m/%d"
_CLOSING_DAYS = ("01", "15", "28", "29", "30", "31")
_COMPACT = {"%Y%m%d": 8, "%Y%m": 6, "%Y%m%d%H": 10, "%Y%m%d%H%M": 12, "%Y%m%d%H%M%S": 14}
_DISGUISES = {pattern: rf"(18|19|20)\d{{{digits - 2}}}" for pattern, digits in _COMPACT.items()} | {
    "%Y/%y": r"(18|19|20)\d\d/\d\d",
    "%m.%Y": r"\d\d?\.(19|20)\d\d",
    "%m/%d": r"\d\d?/\d\d?",
    "%d/%m": r"\d\d?/\d\d?",
}
_MINUTES = re.compile(r"([0-9]{1,4}):([0-5][0-9])(?:[.,]([0-9]{1,9}))?")
_ORDERS = {"dmy": _DAY_FIRST, "mdy": (*_MONTH_FIRST, "%m.%d.%Y", "%m.%d.%y"), "ymd": (*_YEAR_FIRST, _SHORT_YEAR_FIRST)}
_PLACEHOLDERS = {"YYYY": "%Y", "YY": "%y", "MMM": "%b", "MM": "%m", "DD": "%d", "M": "%m", "D": "%d"}

_TIME = re.compile(
    r"(?:^|,? +|T)([0-9]{1,4}):([0-5][0-9])(?::([0-5][0-9])(?:[.,]([0-9]{1,9}))?)?"
    r"(?:\s?([AaPp])[Mm])?(?: ?(Z|UTC|GMT|([+-])([01][0-9]):?([0-5][0-9])?))?$"
)
_DATE_LIKE = re.compile(r"[0-9]+[-/.:][0-9]|[0-9]{1,4}[ -][A-Za-z]{3}|[A-Za-z]{3,9}(, [A-Za-z]+)?,?[ -][0-9]")
_ISO_DAY = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}")


class Moment(NamedTuple):
    """A time in `nanoseconds` since the start of 1970, or since midnight if it has no date. With a zone it is UTC."""

    nanoseconds: int
    has_zone: bool


def formats_named(option: str) -> tuple[str, ...]:
    """Return the formats that `%d/%m/%Y`, `DD/MM/YYYY` or `dmy` allows. Raises InputError if it is no format."""
    if option.lower() in _ORDERS:
        return _ORDERS[option.lower()]
    if option.lower() in (MINUTES, "m:ss", "%m:%s"):
        return (MINUTES,)
    pattern = option
    if "%" not in option:
        pattern = re.sub("|".join(_PLACEHOLDERS), lambda word: _PLACEHOLDERS[word[0]], option.upper())
    try:
        datetime.strptime(datetime(2001, 2, 3, tzinfo=UTC).strftime(pattern), pattern)
    except (ValueError, re.error):
        pattern = ""
    if "%" not in pattern:
        raise InputError(f"--date-format {option} is not a date format.", "Write it like %d/%m/%Y, or dmy, mdy or ymd.")
    return (pattern,)


def moment_of(cell: str, pattern: str, first_year: int = FIRST_YEAR) -> Moment | None:
    """Read a date in `pattern`, with any time of day after it, or return None if the cell is not one.

    A year of two digits is `first_year` or later.
    """
    if pattern == MINUTES:
        if not (parts := _MINUTES.fullmatch(cell)):
            return moment_of(cell, TIME_ALONE) if cell.count(":") == 2 else None
        return Moment((60 * int(parts[1]) + int(parts[2])) * 10**9 + int((parts[3] or "").ljust(9, "0")), False)
    time = None if re.search("%[HIMS]", pattern) else _TIME.search(cell)
    day = _parsed(cell[: time.start()] if time else cell, pattern, first_year)
    if day is None or not time:
        return day if pattern else None
    hours, minutes, seconds, fraction, half, zone, sign, zone_hours, zone_minutes = time.groups("")
    hour = int(hours)
    if (half and not 1 <= hour <= 12) or (pattern and hour > 24):
        return None
    if half:
        hour = hour % 12 + (12 if half in "Pp" else 0)
    offset = int(sign + "1") * (60 * int(zone_hours or 0) + int(zone_minutes or 0))
    whole_seconds = 60 * (60 * hour + int(minutes) - offset) + int(seconds or 0)
    return Moment(day.nanoseconds + whole_seconds * 10**9 + int(fraction.ljust(9, "0")), bool(zone))


@lru_cache(maxsize=4096)
def _parsed(text: str, pattern: str, first_year: int = FIRST_YEAR) -> Moment | None:
    if not text and not pattern:
        return Moment(0, False)
    if len(text) != _COMPACT.get(pattern, len(text)):
        return None
    # strptime takes long to fail, and is tried in every format on any line that may be a date.
    if pattern in FORMATS and any(text.count(mark) != pattern.count(mark) for mark in "-/.,"):
        return None
    if pattern in SEASONS:
        years = re.fullmatch(rf"([0-9]{{4}}){pattern[2]}([0-9]{{2}})", text)
        return _parsed(years[1], "%Y") if years and (int(years[1]) + 1) % 100 == int(years[2]) else None
    try:
        is_iso = pattern == "%Y-%m-%d" and _ISO_DAY.fullmatch(text)
        moment = datetime.fromisoformat(text) if is_iso else datetime.strptime(text, pattern)
        if "%y" in pattern:
            moment = moment.replace(year=first_year + (moment.year - first_year) % 100)
    except ValueError:
        return None
    elapsed = moment - datetime(1970, 1, 1, tzinfo=moment.tzinfo and UTC)
    return Moment(1000 * (elapsed // timedelta(microseconds=1)), moment.tzinfo is not None)


def formats_of(cell: str) -> list[str]:
    """Return the known formats that the cell could be in."""
    if len(cell) > 60 or not _DATE_LIKE.match(cell) or re.fullmatch(r"[0-9]+\.[0-9]+([eE][+-]?[0-9]+)?", cell):
        return []
    found = [pattern for pattern in FORMATS if moment_of(cell, pattern)]
    return [TIME_ALONE] if TIME_ALONE in found else found


def compact_formats_of(text: str) -> list[str]:
    """Return the format of a date such as 20240120, for a place where that cannot be meant as a number."""
    return ["%Y%m%d"] if re.fullmatch(_DISGUISES["%Y%m%d"], text) else []


def is_date(cell: str) -> bool:
    """Return whether a cell is a date or a time in one of the known formats."""
    if "," in cell and not re.search("[A-Za-z:]", cell):  # such as a whole line of numbers, under another separator
        return False
    return len(cell) <= 60 and bool(_DATE_LIKE.match(cell)) and any(moment_of(cell, pattern) for pattern in FORMATS)


def has_time(cell: str, pattern: str) -> bool:
    """Return whether a date in this format comes with a time of day."""
    return bool(pattern == MINUTES or re.search("%[HIMS]", pattern) or _TIME.search(cell))


def format_in_disguise(cells: Sequence[str]) -> str | None:
    """Return the format in which all these numbers would be dates, or None if chance may explain that."""
    for pattern, spelling in _DISGUISES.items():
        is_short = pattern in ("%m/%d", "%d/%m")
        fits = all(re.fullmatch(spelling, cell) and _parsed(cell, pattern) for cell in cells)
        if not fits or len(cells) < (3 if is_short or pattern == "%m.%Y" else 2):
            continue
        if not is_short or not _are_fractions([list(map(int, cell.split("/"))) for cell in cells]):
            return pattern
    return None


def _are_fractions(pairs: list[list[int]]) -> bool:
    """Return whether cells such as 3/4 are likelier fractions than days.

    People write fractions in lowest terms, or over one denominator. Days come in order, a few apart.
    """
    tops, bottoms = zip(*pairs, strict=True)
    if len(set(bottoms)) == 1:
        return min(tops) <= 12
    is_days = (
        pairs == sorted(pairs)
        and max(bottoms) > 12
        and any(b[0] == a[0] and b[1] - a[1] in (1, 7) for a, b in pairwise(pairs))
    )
    is_days = (is_days and (min(tops) > 1 or min(bottoms) > 12)) or min(tops) >= 10
    return all(math.gcd(*pair) == 1 for pair in pairs) and not is_days


def year_first_rivals(cells: Iterable[str], patterns: Sequence[str]) -> list[str]:
    """Return the format with the year first, if the first two different dates make that a likely reading too.

    24/01/13 then 24/01/14 are likelier days of 2024 than years, unless the 24 is a day on which books are closed.
    """
    if "%d/%m/%y" not in patterns:
        return []
    days = (found.groups() for cell in cells if (found := re.match(r"(\d\d)/(\d\d)/(\d\d)\b", cell)))
    first = next(days, None)
    second = next((day for day in days if day != first), None)
    is_rival = first and second and first[0] == second[0] and first[2] != second[2] and first[0] not in _CLOSING_DAYS
    return [_SHORT_YEAR_FIRST] if is_rival else []


class Calendar(NamedTuple):
    """The format of a column's dates, and its first date."""

    pattern: str
    origin: Moment
    is_settled: bool = True  # else other formats fit too, and have so far given the same days
    first_year: int = FIRST_YEAR

    @property
    def order(self) -> str:
        """The words for a note on how the dates were read, which are empty if there was no choice."""
        if not self.is_settled:
            return ""
        if self.pattern == TIME_ALONE:
            return ", read as hours:minutes"
        if self.pattern == MINUTES:
            return ", read as minutes:seconds"
        first = "day" if self.pattern in _DAY_FIRST else "month" if self.pattern in _MONTH_FIRST else ""
        years = f", with years from {self.first_year} to {self.first_year + 99}" if self.has_short_years else ""
        return f", read {first} first{years}" if first else years

    @property
    def has_short_years(self) -> bool:
        """Whether the years have two digits, so that their century is assumed."""
        return "%y" in self.pattern and self.pattern not in SEASONS

    def nanoseconds_since_first(self, cell: str) -> int | None:
        """Return the time from the column's first date to a cell's, or None if the cell is written otherwise."""
        moment = moment_of(cell, self.pattern, self.first_year)
        if moment is None or moment.has_zone != self.origin.has_zone:
            return None
        return moment.nanoseconds - self.origin.nanoseconds

    def text_at(self, seconds: int, shows_time: bool) -> str | None:
        """Return the moment that is so many seconds after the start of 1970, or None if that is past the year 9999.

        A date is in ISO form, and in UTC if the column has zones. A time alone runs on past 24:00, as a duration does.
        """
        if self.pattern in (TIME_ALONE, MINUTES):
            minutes, second = divmod(abs(seconds), 60)
            lead = f"{minutes:02}" if self.pattern == MINUTES else f"{minutes // 60:02}:{minutes % 60:02}"
            return f"{'-' if seconds < 0 else ''}{lead}:{second:02}"
        try:
            moment = datetime(1970, 1, 1) + timedelta(seconds=seconds)
        except OverflowError:
            return None
        if not re.search("%[Yy]", self.pattern):
            is_in_year = moment.year == 1900  # the year that strptime supplies
            day = moment.strftime(re.sub(r"\W?%[HIMSpf]", "", self.pattern)) if is_in_year else None
        else:
            day = moment.date().isoformat()
        time = moment.strftime("%H:%M:%S") + ("Z" if self.origin.has_zone else "")
        return f"{day} {time}".strip() if shows_time and day is not None else day


def settle_calendar(first: str, patterns: list[str], cells: Iterable[str], place: str, first_year: int) -> Calendar:
    """Return the calendar of the one of `patterns` that the cells allow. They are read only until that is known.

    Raises InputError if two patterns fit every cell and give different days.
    """
    calendars = [
        Calendar(each, origin, True, first_year) for each in patterns if (origin := moment_of(first, each, first_year))
    ]
    doubtful = None
    for cell in cells if len(calendars) > 1 else ():
        days = {each: day for each in calendars if (day := each.nanoseconds_since_first(cell)) is not None}
        calendars = list(days) or calendars  # a bad cell is reported when its row is read
        if len(calendars) == 1:
            return calendars[0]
        doubtful = doubtful or (cell if len(set(days.values())) > 1 else None)
    if doubtful:
        choices = " or ".join(f"--date-format {each.pattern}" for each in calendars)
        other = "year" if any(each.pattern.startswith("%y") for each in calendars) else "month"
        raise InputError(f"{place}: day and {other} cannot be told apart in {doubtful}.", f"Give {choices}.")
    return calendars[0]._replace(is_settled=len(calendars) == 1)
