"""The points at which a fit is used: those of --predict, and the readings of --invert."""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

from lmscli.algebra.decimals import decimal_text
from lmscli.algebra.matrix import Matrix
from lmscli.algebra.scalar import Scalar
from lmscli.algebra.scope import current
from lmscli.errors import InputError, counted
from lmscli.inputs.given import Given
from lmscli.inputs.terms import Points, with_references
from lmscli.inputs.values import names_a_table, read_assignments, read_matrix, shape_text
from lmscli.syntax.tree import Name, Node, names_in
from lmscli.syntax.vocabulary import written_name

if TYPE_CHECKING:
    from lmscli.inputs.tables import Table


def points_of_width(given: Given, width: int, each: str) -> Matrix:
    """Read a matrix with a row for each point. Raises InputError unless each has `width` values.

    A vector is several points if the width is 1, and otherwise one. `each` names what there is one value for.
    """
    points = read_matrix(given)
    if points.width != width and (points.shape == (width, 1) or (width == 1 and points.height == 1)):
        points = points.T
    if points.width != width:
        found = f"has {points.width * points.height} entries" if 1 in points.shape else f"is {shape_text(points)}"
        hint = f"Give one for each {each}, with ; between points."
        raise given.error(f"{given.origin} {found}, but each point needs {counted(width, 'value')}.", hint)
    return points


def points_at(
    given: Given, terms: Sequence[Node], columns: "Points | Table", is_listed: bool = False
) -> tuple[Points, list[str]]:
    """Read points that give a value to each column of the terms, and return them with a label for each.

    The values are named, as in `x=3`, or are in a file with a header, or come in order. That order is the terms' own if
    the model `is_listed`, as by --x. Raises InputError if a value is lacking or the order is in doubt.
    """
    names = list(dict.fromkeys(name for term in terms for name in names_in(term) if name in columns.names))
    if re.fullmatch(r"(?i)[^=@]*[^\W\d][^=]*\.(csv|tsv|txt|dat|xlsx|ods)", given.text) and not given.reference:
        raise given.error(f"{given.origin} takes values, or a file after @.", f"Write @{given.text}.")
    if not isinstance(columns, Points) and any(map(columns.level_of, names)):
        from lmscli.inputs.level_points import points_with_levels

        return points_with_levels(given, names, columns)
    in_data = [name for name in columns.names if name in names]
    if isinstance(columns, Points):
        names = in_data
    values = values_by_header(given, names, columns) if names and names_a_table(given) else None
    if not given.reference and not isinstance(columns, Points):
        given = with_references(with_dates_as_days(given, names, columns), columns)
    if values is None:
        values = _typed_points(given, names, columns, is_in_order=is_listed or names == in_data)

    def short(name: str, value: Scalar) -> str:
        if not isinstance(columns, Points) and (date := columns.date_at(name, value, is_rounded=False)):
            return date
        text = value.text() or decimal_text(value, 6)
        return decimal_text(value, 15) if value.rational and 10**15 % int(value.rational.q) == 0 else text

    labels = [
        "at " + ", ".join(f"{name} = {short(name, x)}" for name, x in zip(names, row, strict=False))
        for row in values.rows()
    ]
    return Points(dict(zip(names or [""], values.T.rows(), strict=True))), labels


def values_by_header(given: Given, names: list[str], columns: "Points | Table | None") -> Matrix | None:
    """Return these columns of the file after `@`, or None if it has no header. Raises InputError if it lacks one."""
    from lmscli.inputs.attached import attached_table

    with attached_table(given, dates_like=None if isinstance(columns, Points) else columns) as table:
        if not table.has_header:
            return None
        found = [table.find(name) or table.find(re.sub(r" *[(\[].*", "", name)) for name in names]
        is_sole = len(names) == len(table.usable) == 1 and not (columns and columns.find(table.usable[0]))
        if is_sole and not found[0]:
            found = [table.usable[0]]
        if not all(found) or len(set(found)) < len(found):
            absent = next(name for name, own in zip(names, found, strict=True) if not own or found.count(own) > 1)
            start = table.body.layout.first_line
            raise InputError(
                f"{table.label} has no column {absent}, which {given.origin} needs. "
                f"It has {', '.join(table.names[:20])}.",
                f"To take its columns in order, give --header none --lines {start}:.",
            )
        own = [name for name in found if name]
        if columns is not None and not isinstance(columns, Points):
            for name, other in zip(own, names, strict=True):
                table.read_like(name, columns, other)
        return table.matrix([Name(name) for name in own])


def _typed_points(given: Given, names: list[str], columns: "Points | Table", is_in_order: bool) -> Matrix:
    is_named = "=" in given.text and not given.reference
    if not is_in_order and not is_named:
        example = ", ".join(f"{written_name(name)}=1" for name in names)
        message = f"{given.origin} is ambiguous: the formula and the table have their columns in different orders."
        raise given.error(message, f'Name the values: "{example}".')
    if is_named:
        # With one value for each name, a semicolon may part the values of a single point.
        is_single = given.text.count("=") <= len(names)
        texts = [given.text] if is_single else filter(str.strip, re.split("[;\n]", given.text))
        values = Matrix.of([_named_point(Given(text, given.origin), names, columns) for text in texts])
    else:
        values = points_of_width(given, max(len(names), 1), f"of {', '.join(names)}")
        if len(names) > 1:
            current().note(f"The values of {given.origin} are for {', '.join(names)}, in that order.")
    return values


def _named_point(given: Given, names: list[str], columns: "Points | Table") -> list[Scalar]:
    """Return the values of `t=4, u=1` in the order of `names`. Raises InputError unless it has just those."""
    example = ", ".join(f"{written_name(name)}=1" for name in names) + ", with ; between points"
    typed = {columns.find(name) or name: value for name, value in read_assignments(given, example).items()}
    if set(typed) != set(names):
        raise given.error(f"{given.origin} needs a value for each of {', '.join(names)}, and for nothing else.")
    return [typed[name] for name in names]


def columns_named_in(given: Given, columns: "Points | Table") -> set[str]:
    """Return the columns of the data that an option gives values by name: as `t=4`, or in its file's header."""
    if names_a_table(given):
        from lmscli.inputs.attached import attached_table

        with attached_table(given, dates_like=None if isinstance(columns, Points) else columns) as table:
            typed = table.filled if table.has_header else []
    else:
        typed = [name.strip("{}` ") for name in re.findall(r"([^=,;\n]+)=", given.text)]
    return {found for name in typed if (found := columns.find(name))}


def with_dates_as_days(given: Given, names: list[str], table: "Table") -> Given:
    """Return the option with each date replaced by the number of days that it is in its column of the table.

    Raises InputError if a date could be for either of two columns that count from different days.
    """

    def days(text: str, columns: list[str]) -> str | None:
        values = {value for name in columns if (value := table.days_until(name, text.strip())) is not None}
        if len(values) > 1:
            raise given.error("It is not clear which column this date is for.", f"Name it: {names[0]}={text.strip()}.")
        return values.pop().text() if values else None

    def converted(entry: re.Match[str]) -> str:
        """The whole entry, which may hold a time after the date, or else each word of it."""
        label, equals, text = entry[0].rpartition("=")
        columns = [named] if equals and (named := table.find(label.strip("{} "))) else names
        value = days(text, columns) or re.sub(r"\S+", lambda word: days(word[0], columns) or word[0], text)
        return label + equals + value

    # The comma in `Feb 2, 2024` ends no entry.
    text = re.sub(r"(?:[A-Za-z]{3} \d\d?, (?=\d{4})|[^,;])+", converted, given.text)
    return given if text == given.text else Given(text, given.origin)
