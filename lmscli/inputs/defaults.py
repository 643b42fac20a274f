"""The y and the x's of a table, where the user left them out."""

import re
import shlex
from collections import Counter
from typing import TYPE_CHECKING

from lmscli.algebra.scope import current
from lmscli.errors import InputError
from lmscli.syntax.tree import Name, Node, names_in

if TYPE_CHECKING:
    from lmscli.inputs.tables import Table

_X = re.compile(r"x\d*", re.IGNORECASE)
_TIME = re.compile(r"(?i)(t|n|k|time|date|day|year|step)(\b|_)")
_UNCERTAINTY = re.compile(
    r"(?i)(?:\w+[_ .]|y)?(?:sig(?:ma)?|σ|err(?:or)?|std ?err(?:or)?"
    r"|st\.?d(?:\.? ?dev)?|stdev|sd|sem?|unc(?:ertainty)?|±|\+/-)"
    r"(?:[_ .]\w+|y)?(?: ?[(\[].*)?|[dδΔ]y(?: ?[(\[].*)?"
)
_NUMBER = re.compile(r"[-+−]?\d+(?:[.,]\d+)*")
_MONTH_OR_DAY = re.compile(r"\b(Jan|Feb|Ma[ry]|Apr|Ju[nl]|Aug|Sep|Oct|Nov|Dec|Mon|Tue|Wed|Thu|Fri|Sat|Sun)\b")
# With # for each number and @ for a month: `3 kg`, `CHF 2.50`, `00:30.5`, `2024Q1`, `2024-W05`, `Jan-24`.
_MEASUREMENT = re.compile(
    r"#(?: [^\s#]{1,5}|[a-zµ°][a-zA-Z/]{1,3})|([A-Z]{0,2}\$|(USD|EUR|CHF|GBP|kr\.?) ?)#[kMB]?"
    r"|.*#:#.*|#[- ]?[QWM]#|.*(#.?@|@.?#).*"
)


def default_response(table: "Table", predictors: list[Node] | None, reserved: set[str]) -> Node:
    """Return the column to fit when --y is not given. Raises InputError if no one column is the obvious choice.

    The `reserved` columns hold weights. A column y that was meant for numbers is chosen, so that its cells are
    reported.
    """
    free = [name for name in table.usable if name not in reserved]
    faulty = [name for name, cells in table.unread().items() if not cells or re.search(r"\d", cells[0])]
    named = [name for name in (*free, *faulty) if name.casefold() == "y" and Name(name) not in (predictors or ())]
    if len(named) > 1:
        named = [name for name in named if name == "y"]
    if named:
        return Name(named[0])
    taken = {name for term in predictors or () for name in names_in(term)}
    if len(free) != 2 or taken >= set(free):
        unread = "".join(
            f" In {name}, “{cell}” is no number." for name, cell in list(unread_measurements(table).items())[:3]
        )
        hint = f"Name it with --y. The numeric columns are {', '.join(free[:20]) or 'none'}.{unread}"
        hint += " lmscli table shows how the file is read." if len(free) < 2 else ""
        if len(table.columns.cells.sample) == 2 < len(free) and not table.has_header:
            hint += ' If one row is x and the other y, transpose the table, or paste them: --x "1 2 3" --y "2 4 7".'
        raise InputError(f"It is not clear which column of {table.label} to fit.", hint)
    _caution_unread(table)
    first, second = free
    if second in taken or (first not in taken and re.fullmatch(r"(?i)y ?[(\[].*\nx ?[(\[].*", f"{first}\n{second}")):
        return Name(first)
    if _X.fullmatch(second) and not _X.fullmatch(first) and not _TIME.match(first) and not predictors:
        raise InputError(
            f"In {table.label}, {second} may be what is fitted, as the second column, or what {first} is fitted to.",
            f"Give --y {second} or --y {shlex.quote(first)}.",
        )
    return Name(second)


def default_predictors(table: "Table", response: Node, reserved: set[str]) -> list[Node]:
    """Return the columns to fit to when --x is not given. Raises InputError if that choice is in doubt.

    A column of measurements that cannot be read is chosen if it is an x or the only choice, so that its cells are
    reported.
    """
    taken = {*reserved, *names_in(response)}
    others, unread = (
        [name for name in names if name not in taken] for names in (table.usable, unread_measurements(table))
    )
    candidates = {*others, *unread}
    named = [name for name in table.names if name in candidates and _X.fullmatch(name)]
    if not named and others:
        _caution_unread(table)
        _refuse_uncertainties(table, others)
    return [Name(name) for name in named or others or unread]


def _refuse_uncertainties(table: "Table", names: list[str]) -> None:
    doubtful = [name for name in names if _UNCERTAINTY.fullmatch(name)]
    if doubtful and (others := [name for name in names if name not in doubtful]):
        raise InputError(
            f"The column {doubtful[0]} of {table.label} may be an x, or the uncertainty of each row.",
            f"Name the x's, as in --x {shlex.quote(','.join(others[:20]))}. "
            f"To weight by it, use lmscli wls with --sigma {shlex.quote(doubtful[0])}.",
        )


def unread_measurements(table: "Table") -> dict[str, str]:
    """Return the columns whose cells mostly differ only in their numbers, as measurements do, with a cell of each."""
    found = {}
    for name, cells in table.unread().items():
        shapes = {cell: _MONTH_OR_DAY.sub("@", _NUMBER.sub("#", cell)) for cell in cells if len(cell) <= 40}
        for shape, count in Counter(shapes.values()).most_common(1):
            if 2 * count > len(shapes) > 1 and _MEASUREMENT.fullmatch(shape):
                found[name] = next(cell for cell, own in shapes.items() if own == shape)
    return found


def _caution_unread(table: "Table") -> None:
    for name, cell in list(unread_measurements(table).items())[:3]:
        current().caution(f"The column {name} is left out: “{cell}” is not read as a number or a date.")
