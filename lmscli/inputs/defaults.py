"""The y and the x's of a table, where the user left them out."""

import re
from typing import TYPE_CHECKING

from lmscli.algebra.scope import current
from lmscli.errors import InputError
from lmscli.syntax.tree import Name, Node, names_in

if TYPE_CHECKING:
    from lmscli.inputs.tables import Table

_X = re.compile(r"x\d*", re.IGNORECASE)
# A number with a unit or a currency, or a date in a spelling that is not read: `3 kg`, `CHF 2.50`, `Jan-24`.
_MONTH_OR_DAY = "Jan|Feb|Ma[ry]|Apr|Ju[nl]|Aug|Sep|Oct|Nov|Dec|Mon|Tue|Wed|Thu|Fri|Sat|Sun"
_MEASUREMENT = re.compile(rf"[-+<>(]?\.?\d|([A-Z]{{3}}|R\$|kr\.?) ?\d+[.,]\d|({_MONTH_OR_DAY})\b.*\d")


def default_response(table: "Table", predictors: list[Node] | None, reserved: set[str]) -> Node:
    """`reserved` columns hold weights. A column y is chosen even if it has no number, to report its cells."""
    free = [name for name in table.usable if name not in reserved]
    named = [name for name in table.names if name.casefold() == "y" and name not in reserved]
    named = named or [name for name in free if _stem(name).casefold() == "y"]
    if len(named) > 1:
        named = [name for name in named if name == "y"]
    taken = {name for term in predictors or () for name in names_in(term)}
    second = [name for name in free[::-1] if name not in taken][:1] if len(free) == 2 else []
    if second and _X.fullmatch(_stem(second[0])) and not _X.fullmatch(_stem(free[0])) and not predictors:
        second = []
    if not named and not second:
        unread = "".join(f" In {name}, “{cell}” is no number." for name, cell in list(_unread(table).items())[:3])
        hint = f"Name it with --y. The numeric columns are {', '.join(free[:20]) or 'none'}.{unread}"
        raise InputError(f"It is not clear which column of {table.label} to fit.", hint)
    if not named:
        _caution_unread(table)
    return Name((named or second)[0])


def default_predictors(table: "Table", response: Node, reserved: set[str]) -> list[Node]:
    """Unread measurements are chosen if they are an x or the only choice, to report their cells."""
    taken = {*reserved, *names_in(response)}
    others, unread = ([name for name in names if name not in taken] for names in (table.usable, _unread(table)))
    named = [name for name in table.names if name in (*others, *unread) and _X.fullmatch(name)]
    if not named and others:
        _caution_unread(table)
    return [Name(name) for name in named or others or unread]


def _stem(name: str) -> str:
    """The name without its unit."""
    return re.sub(r" ?(\(.*\)|\[.*\])$", "", name)


def _unread(table: "Table") -> dict[str, str]:
    return {name: cell[:40] for name, cell in table.unread().items() if _MEASUREMENT.match(cell)}


def _caution_unread(table: "Table") -> None:
    for name, cell in list(_unread(table).items())[:3]:
        current().caution(f"The column {name} is left out: “{cell}” is not read as a number or a date.")
