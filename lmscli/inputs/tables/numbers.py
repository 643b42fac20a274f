"""Numbers as people and spreadsheets write them in a cell."""

import re
from functools import lru_cache

from flint import fmpq, fmpz

from lmscli import limits

MISSING = frozenset(
    {"", "na", "nan", "-nan", "n/a", "#n/a", "<na>", "null", "none", "nat", ".", "-", "--", "---", "–", "—", "?"}
)
UNSAVED = "#UNSAVED!"  # stands in a sheet's text for a formula that was never calculated
# A row of # signs stands for a number that was too wide for its column.
SPREADSHEET_ERROR = re.compile(
    r"#(N/A|NV|DIV/0!|NAME\?|NULL!|NUM!|REF!|VALUE!|WERT!|SPILL!|CALC!|UNSAVED!|ERROR!|#{3,}(?=[,;\t]+[-+.]?[0-9]))"
)
# A mark shows itself when other than three digits follow it, or what precedes it cannot be thousands.
MAY_SHOW_MARK = r"[.,]([0-9]{0,2}([^0-9]|$)|[0-9]{3}.)|([0-9]{4}|[^0-9][0-9]{3}|(^|[^0-9])(0[0-9]*)?)[.,]"

_UNSIGNED = r"(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][+-]?[0-9]+)?"
_PLAIN = re.compile(r"([+-]?)(?=\.?[0-9])([0-9]*)(?:\.([0-9]*))?(?:[eE]([+-]?[0-9]{1,9}))?")
_FRACTION = re.compile(r"([+-]?(?:0|[1-9][0-9]*)) ?/ ?([1-9][0-9]*)")
_COMPLEX = re.compile(rf"(?:([+-]?{_UNSIGNED}) ?(?=[+-]))?([+-]?) ?({_UNSIGNED})?[ij]")
_LOOK_ALIKES = str.maketrans("−–‒－＋．\u00a0\u202f\u2009\u2007’０１２３４５６７８９", "----+.    '0123456789")
_CURRENCY = "[$€£¥₹]"
_UNIT_SIGN = re.compile(f"%|{_CURRENCY}")


def _spelling(mark: str, other: str) -> re.Pattern[str]:
    grouped = rf"[1-9][0-9]{{0,2}}(?P<gap>[{other} '])[0-9]{{3}}(?:(?P=gap)[0-9]{{3}})*"
    lakhs = r"|[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}" if mark == "." else ""
    return re.compile(
        rf"(?P<sign>[+-]?)(?P<currency>{_CURRENCY} *(?P<late_sign>-?))?(?=[{mark}]?[0-9])"
        rf"(?P<whole>{grouped}{lakhs}|[0-9]*)(?:[{mark}](?P<fraction>[0-9]*))?"
        rf"(?:(?:[eE]|[dD](?=[+-]))(?P<exponent>[+-]?[0-9]{{1,9}}))?(?: ?(?P<unit>%|{_CURRENCY}))?"
    )


_SPELLINGS = {".": _spelling(".", ","), ",": _spelling(",", ".")}
# Fortran leaves the E out of an exponent of three digits.
_FORTRAN = re.compile(r"([+-]?[0-9]?[.][0-9]{2,})([+-][1-9][0-9]{2})")
# Brackets make an amount negative, but `(1)` is as likely to be a label.
_ACCOUNTANTS_NEGATIVE = re.compile(rf"(?=.*(?:[.,]|{_CURRENCY}))({_CURRENCY}?) *\(([^()+-]+)\)")


def is_missing(cell: str) -> bool:
    """Return whether a cell is empty or holds a usual mark of a missing value, such as NA or ***."""
    return cell.lower() in MISSING or (len(cell) > 1 and not cell.strip("*"))


def is_grouped_amount(cell: str) -> bool:
    """Return whether a cell's mark is the one that usually groups thousands of its currency: `1.000 €`, `$1,000`."""
    return re.search("€" if "," not in cell else "[$£¥₹]", cell) is not None


def plain_spelling(cell: str, mark: str) -> str | None:
    """Return a decimal that has the decimal mark `mark` in the plain form `-1234.5e-2`, or None for any other cell."""
    cell = cell.translate(_LOOK_ALIKES)
    if cell.endswith(")") and (negative := _ACCOUNTANTS_NEGATIVE.fullmatch(cell)):
        cell = f"-{negative[1]}{negative[2]}"
    if mark == "." and (fortran := _FORTRAN.fullmatch(cell)):
        cell = f"{fortran[1]}e{fortran[2]}"
    parts = _SPELLINGS[mark].fullmatch(cell)
    if not parts or (parts["sign"] and parts["late_sign"]):
        return None
    sign = "-" if "-" in (parts["sign"], parts["late_sign"]) else ""
    whole = re.sub("[^0-9]", "", parts["whole"]) or "0"
    exponent = int(parts["exponent"] or 0) - (2 if parts["unit"] == "%" else 0)
    return f"{sign}{whole}.{parts['fraction'] or 0}" + (f"e{exponent}" if exponent else "")


@lru_cache(maxsize=256)
def _power_of_ten(exponent: int) -> fmpz:
    return fmpz(10) ** exponent


def decimal_value(text: str) -> fmpq | None:
    """Return the value of a plainly spelled decimal, or None. Raises OverflowError past the limits."""
    parts = _PLAIN.fullmatch(text)
    if not parts:
        return None
    sign, whole, fraction, exponent = parts.groups("")
    power = int(exponent) if exponent else 0
    if abs(power) > limits.DECIMAL_EXPONENT or len(text) > limits.DIGITS:
        raise OverflowError(text)
    digits = fmpz(sign + whole + fraction if sign == "-" else whole + fraction)
    power -= len(fraction)
    return fmpq(digits, _power_of_ten(-power)) if power < 0 else fmpq(digits * _power_of_ten(power))


def rough_value(cell: str, mark: str | None = None) -> float | None:
    """Return the nearest float to a real number, or None. With no `mark`, a point is decimal wherever it can be."""
    if mark != "," and _PLAIN.fullmatch(cell):
        return float(cell)
    plain = plain_spelling(cell, mark) if mark else plain_spelling(cell, ".") or plain_spelling(cell, ",")
    return float(plain) if plain else None


def unit_sign(cell: str) -> str:
    """Return the per cent or currency sign in a cell, or an empty text."""
    return found[0] if (found := _UNIT_SIGN.search(cell)) else ""


def fraction_value(cell: str) -> fmpq | None:
    """Return the value of a cell such as `2/3`, or None if it is no fraction."""
    if parts := _FRACTION.fullmatch(cell.translate(_LOOK_ALIKES)):
        return decimal_value(parts[1]) / decimal_value(parts[2])  # type: ignore[operator]
    return None


def complex_parts(cell: str) -> tuple[str, str] | None:
    """Return the real and imaginary parts of `1-2i`, or of NumPy's `(1-2j)`, plainly spelled, or None."""
    if cell[:1] == "(" and cell[-1:] == ")":
        cell = cell[1:-1]
    parts = _COMPLEX.fullmatch(cell.translate(_LOOK_ALIKES))
    if not parts or not (parts[1] or parts[3]):
        return None
    return parts[1] or "0", parts[2] + (parts[3] or "1")


def is_number(cell: str) -> bool:
    """Return whether the cell is a number under either decimal mark."""
    return bool(
        _PLAIN.fullmatch(cell)
        or plain_spelling(cell, ".")
        or plain_spelling(cell, ",")
        or _FRACTION.fullmatch(cell.translate(_LOOK_ALIKES))
        or complex_parts(cell)
    )


def mark_shown(cell: str) -> str | None:
    """Return the decimal mark, if the cell is a number under only one: `1,5` and `1.234.567` show a comma, `1,234`
    neither.
    """
    if "." not in cell and "," not in cell:
        return None
    with_point, with_comma = plain_spelling(cell, "."), plain_spelling(cell, ",")
    if bool(with_point) == bool(with_comma):
        return None
    return "." if with_point else ","
