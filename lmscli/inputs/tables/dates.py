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
FORMATS = (
    *_YEAR_FIRST,
    *_DAY_FIRST,
    *_MONTH_FIRST,
    "%Y-%m",
    "%m/%Y",
    *_WITH_MONTH_NAMES,
    *_WITH_FULL_NAMES,
    TIME_ALONE,
)
_SHORT_YEAR_FIRST = "%y/%m/%d"
_CLOSING_DAYS = ("01", "15", "28", "29", "30", "31")
_HOUR = re.compile(r"([0-9]{1,4}):[0-9:.,]*\s?([AaPp]?)")
_DISGUISES = {
    "%Y%m%d": r"(19|20)\d{6}",
    "%m.%Y": r"\d\d?\.(19|20)\d\d",
    "%m/%d": r"\d\d?/\d\d?",
    "%d/%m": r"\d\d?/\d\d?",
}
_ORDERS = {"dmy": _DAY_FIRST, "mdy": (*_MONTH_FIRST, "%m.%d.%Y", "%m.%d.%y"), "ymd": (*_YEAR_FIRST, _SHORT_YEAR_FIRST)}
_PLACEHOLDERS = {"YYYY": "%Y", "YY": "%y", "MMM": "%b", "MM": "%m", "DD": "%d", "M": "%m", "D": "%d"}

_TIME = re.compile(
    r"(?:^|,? +|T)([0-9]{1,4}):([0-5][0-9])(?::([0-5][0-9])(?:[.,]([0-9]{1,9}))?)?"
    r"(?:\s?([AaPp])[Mm])?(?: ?(Z|UTC|GMT|([+-])([01][0-9]):?([0-5][0-9])?))?$"
)
_DATE_LIKE = re.compile(r"[0-9]+[-/.:][0-9]|[0-9]{1,4}[ -][A-Za-z]{3}|[A-Za-z]{3,9}(, [A-Za-z]+)?,?[ -][0-9]")
_ISO_DAY = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}")


class Moment(NamedTuple):
    nanoseconds: int
    has_zone: bool


def formats_named(option: str) -> tuple[str, ...]:
    """The formats that `--date-format` allows: `%d/%m/%Y`, `DD/MM/YYYY` or `dmy`."""
    if option.lower() in _ORDERS:
        return _ORDERS[option.lower()]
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


def moment_of(cell: str, pattern: str) -> Moment | None:
    """The date in `pattern`, with any time of day after it; or None."""
    time = None if re.search("%[HIMS]", pattern) else _TIME.search(cell)
    day = _parsed(cell[: time.start()] if time else cell, pattern)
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
def _parsed(text: str, pattern: str) -> Moment | None:
    if not text and not pattern:
        return Moment(0, False)
    try:
        is_iso = pattern == "%Y-%m-%d" and _ISO_DAY.fullmatch(text)
        moment = datetime.fromisoformat(text) if is_iso else datetime.strptime(text, pattern)
    except ValueError:
        return None
    elapsed = moment - datetime(1970, 1, 1, tzinfo=moment.tzinfo and UTC)
    return Moment(1000 * (elapsed // timedelta(microseconds=1)), moment.tzinfo is not None)


def formats_of(cell: str) -> list[str]:
    """The known formats that the cell could be in."""
    if len(cell) > 60 or not _DATE_LIKE.match(cell) or re.fullmatch(r"[0-9]+\.[0-9]+([eE][+-]?[0-9]+)?", cell):
        return []
    return [pattern for pattern in FORMATS if moment_of(cell, pattern)]


def compact_formats_of(text: str) -> list[str]:
    """For a place where 20240120 cannot be meant as a number."""
    return ["%Y%m%d"] if re.fullmatch(_DISGUISES["%Y%m%d"], text) else []


def is_date(cell: str) -> bool:
    return len(cell) <= 60 and bool(_DATE_LIKE.match(cell)) and any(moment_of(cell, pattern) for pattern in FORMATS)


def format_in_disguise(cells: Sequence[str]) -> str | None:
    """The format in which all these numbers would be dates, if chance is unlikely to explain that."""
    for pattern, spelling in _DISGUISES.items():
        fits = len(cells) > 2 and all(re.fullmatch(spelling, cell) and _parsed(cell, pattern) for cell in cells)
        if fits and not ("/" in pattern and _are_fractions([list(map(int, cell.split("/"))) for cell in cells])):
            return pattern
    return None


def _are_fractions(pairs: list[list[int]]) -> bool:
    """People write them in lowest terms, or over one denominator."""
    return all(math.gcd(*pair) == 1 for pair in pairs) or len({bottom for _, bottom in pairs}) == 1


def year_first_rivals(cells: Iterable[str], patterns: Sequence[str]) -> list[str]:
    """24/01/13 then 24/01/14 are likelier days of 2024 than years, unless the 24 is a day on which books are closed."""
    if "%d/%m/%y" not in patterns:
        return []
    days = (found.groups() for cell in cells if (found := re.match(r"(\d\d)/(\d\d)/(\d\d)\b", cell)))
    first = next(days, None)
    second = next((day for day in days if day != first), None)
    is_rival = first and second and first[0] == second[0] and first[2] != second[2] and first[0] not in _CLOSING_DAYS
    return [_SHORT_YEAR_FIRST] if is_rival else []


def passes_midnight(times: Iterable[str]) -> bool:
    """Whether the hours run one way until they jump back by over half a day."""
    spelled = (found.groups() for found in map(_HOUR.match, times) if found)
    hours = (int(hour) % 12 + 12 * (half in "Pp") if half else int(hour) for hour, half in spelled)
    direction = 0
    for step in filter(None, (later - earlier for earlier, later in pairwise(hours))):
        if abs(step) > 12 or step * direction < 0:
            return abs(step) > 12 and step * direction <= 0 and (step < 0 or direction < 0)
        direction = step
    return False


class Calendar(NamedTuple):
    """The format of a column's dates, and its first date."""

    pattern: str
    origin: Moment
    is_settled: bool = True  # else other formats fit too, and have so far given the same days

    @property
    def order(self) -> str:
        """For a note: how the dates were read, where there was a choice."""
        if not self.is_settled:
            return ""
        if self.pattern == TIME_ALONE:
            return ", read as hours:minutes"
        first = "day" if self.pattern in _DAY_FIRST else "month" if self.pattern in _MONTH_FIRST else ""
        return f", read {first} first" * bool(first) + ", with years from 1969 to 2068" * ("%y" in self.pattern)

    def nanoseconds_since_first(self, cell: str) -> int | None:
        moment = moment_of(cell, self.pattern)
        if moment is None or moment.has_zone != self.origin.has_zone:
            return None
        return moment.nanoseconds - self.origin.nanoseconds


def settle_calendar(first: str, patterns: list[str], cells: Iterable[str], place: str) -> Calendar:
    """The one of `patterns` that the column's cells allow. They are read only until that is known."""
    calendars = [Calendar(pattern, origin) for pattern in patterns if (origin := moment_of(first, pattern))]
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
