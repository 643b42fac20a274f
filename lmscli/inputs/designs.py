"""The A and b of a least-squares problem, wherever they came from."""

import re
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from lmscli.algebra.decimals import decimal_text
from lmscli.algebra.matrix import Matrix, exact_or_balls
from lmscli.algebra.scalar import Scalar
from lmscli.algebra.scope import current
from lmscli.errors import InputError, counted
from lmscli.inputs.given import Given
from lmscli.inputs.terms import LinearModel, Points, label_of, with_references
from lmscli.inputs.values import names_a_table, read_assignments, read_matrix, shape_text
from lmscli.solver.gram import successive_powers
from lmscli.solver.least_squares import Sums
from lmscli.syntax.tree import ONE, Name, Node, Number, names_in
from lmscli.syntax.vocabulary import written_name

if TYPE_CHECKING:
    from lmscli.inputs.tables import Table, Weight

_MANY_POWERS = 30
_MOST_POWERED_BYTES = 400_000


class Design:
    """From typed matrices. `matrix` is A and `response` is b, which a projection or an estimator may lack."""

    columns: "Points | Table | None" = None
    is_streamed = False
    header: list[str] | None = None  # the names over A, if it came from a table that has them

    def __init__(self, model: LinearModel, matrix: Matrix, response: Matrix | None) -> None:
        self.model = model
        self._matrices = exact_or_balls(matrix, response) if response else exact_or_balls(matrix)

    @property
    def matrix(self) -> Matrix:
        return self._matrices[0]

    @property
    def response(self) -> Matrix:
        """The vector b, or zeros if there is none."""
        return self._matrices[1] if self.has_response else Matrix.zeros(self.matrix.height, 1)

    @property
    def has_response(self) -> bool:
        return len(self._matrices) > 1

    @property
    def offsets(self) -> Matrix:
        """The part of each fitted value that no parameter multiplies."""
        return Matrix.zeros(self.matrix.height, 1)

    def rows_at(self, given: Given) -> tuple[Matrix, Matrix, list[str]]:
        """For a prediction: rows of A, their offsets, and a label for each."""
        names = self.model.parameters
        is_named = names != [f"theta{k + 1}" for k in range(len(names))]
        header = self.header or (names if is_named else None)
        rows = _by_header(given, header, None) if header and names_a_table(given) else None
        if rows is None:
            rows = points_of_width(given, len(names), "column of A")
        return (
            rows,
            Matrix.zeros(rows.height, 1),
            [f"at row {k + 1}" if rows.height > 1 else "" for k in range(rows.height)],
        )


class ColumnDesign(Design):
    """From terms in the columns of points or a table. Rows are read only when they are needed.

    `also` are further terms, such as a weight, whose missing values drop a row too.
    """

    columns: "Points | Table"

    def __init__(self, model: LinearModel, columns: "Points | Table", also: Sequence[Node] = ()) -> None:
        self.model, self.columns, self.also = model, columns, list(also)
        self.is_streamed = not isinstance(columns, Points) and (
            not columns.is_small or _has_long_powers(model, columns)
        )
        self.read_terms = [
            *model.terms,
            *([model.target] if model.response else []),
            model.offset or Number("0"),
            *also,
        ]

    @cached_property
    def _values(self) -> Matrix:
        values = self.columns.matrix(self.read_terms)
        take_notes(self.columns)
        return values

    @cached_property
    def _matrices(self) -> list[Matrix]:  # type: ignore[override]
        count = len(self.model.terms)
        parts = [range(count), [count]] if self.model.response else [range(count)]
        return exact_or_balls(*(self._values.take(columns=part) for part in parts))

    @property
    def has_response(self) -> bool:
        return self.model.response is not None

    @property
    def offsets(self) -> Matrix:
        return self._values.take(columns=[len(self.read_terms) - len(self.also) - 1])

    def column(self, term: Node) -> list[Scalar]:
        """Any term in the columns that the model reads, on the rows that it keeps."""
        if term in self.read_terms:
            return self._values.take(columns=[self.read_terms.index(term)]).entries()
        return self.columns.matrix([term, *self.read_terms]).take(columns=[0]).entries()

    def place(self, row: int) -> str:
        if isinstance(self.columns, Points):
            return f"point {row + 1}"
        return f"line {self.columns.lines(self.read_terms)[row]} of {self.columns.label}"

    def streamed_sums(self, weight: "Weight | None") -> Sums:
        assert not isinstance(self.columns, Points)
        wanted = [*self.model.terms, ONE, self.model.target]
        distinct = list(
            dict.fromkeys([*wanted[:-1], *(term for term in self.also if not weight or term != weight.node)])
        )
        order = [*map(distinct.index, wanted[:-1]), len(distinct)]
        sums = self.columns.sums([*distinct, wanted[-1]], weight)
        take_notes(self.columns)
        constants = [k for k, term in enumerate(self.model.terms) if not names_in(term)]
        noise_free = sums.noise_free.take(columns=order)
        return Sums(sums.gram.take(order, order), sums.rows, sums.observations, noise_free, constants)

    def is_uniform(self, term: Node) -> bool:
        """Whether a real term is the same in every row of a streamed table: then (Σt)² = n·Σt²."""
        gram = self.moments(term)
        return (gram[0, 1] ** 2).equals(gram[0, 0] * gram[1, 1])

    def moments(self, term: Node) -> Matrix:
        """Return the sums of products of a term and 1, over the rows of a streamed table that the model keeps."""
        assert not isinstance(self.columns, Points)
        # The other columns are read too, so that the same rows are dropped.
        used = {name for each in self.read_terms for name in names_in(each)}
        gram = self.columns.sums([term, ONE, *(Name(name) for name in self.columns.names if name in used)]).gram
        return gram.take([0, 1], [0, 1])

    def rows_at(self, given: Given) -> tuple[Matrix, Matrix, list[str]]:
        model = self.model
        is_listed = model.parameters[-1:] == [label_of(term) for term in model.terms[-1:]]
        points, labels = points_at(given, [*model.terms, model.offset or ONE], self.columns, is_listed)
        return points.matrix(self.model.terms), points.matrix([self.model.offset or Number("0")]), labels


def _has_long_powers(model: LinearModel, table: "Table") -> bool:
    """Return whether the model has so many powers that even this small table is quicker to sum in bulk."""
    count = len(successive_powers(model.terms))
    return count > _MANY_POWERS and count * table.body.size > _MOST_POWERED_BYTES


def take_notes(columns: "Points | Table") -> None:
    if not isinstance(columns, Points):
        columns.notes.report()


def points_of_width(given: Given, width: int, each: str) -> Matrix:
    """One point a row. With one coordinate, a vector is several points; with more, it is one."""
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
    """Values of the terms' columns, in order or as `x=3`, and a label for each point.

    The order is that of the terms if they are `listed`, as by --x. A formula may have another order than the data.
    """
    names = list(dict.fromkeys(name for term in terms for name in names_in(term) if name in columns.names))
    if not isinstance(columns, Points) and any(map(columns.level_of, names)):
        from lmscli.inputs.level_points import points_with_levels

        return points_with_levels(given, names, columns)
    in_data = [name for name in columns.names if name in names]
    if isinstance(columns, Points):
        names = in_data
    values = _by_header(given, names, columns) if names and names_a_table(given) else None
    if not given.reference and not isinstance(columns, Points):
        given = with_references(with_dates_as_days(given, names, columns), columns)
    if values is None:
        values = _typed_points(given, names, columns, is_in_order=is_listed or names == in_data)

    def short(value: Scalar) -> str:
        text = value.text() or ""
        return decimal_text(value, 15) if value.rational and 10**15 % int(value.rational.q) == 0 else text

    labels = [
        "at " + ", ".join(f"{name} = {short(x)}" for name, x in zip(names, row, strict=False)) for row in values.rows()
    ]
    return Points(dict(zip(names or [""], values.T.rows(), strict=True))), labels


def _by_header(given: Given, names: list[str], columns: "Points | Table | None") -> Matrix | None:
    """The values of these columns in the file after `@`, found by its header. None if it has no header."""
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
        typed = {columns.find(name) or name: value for name, value in read_assignments(given, "x=3").items()}
        if set(typed) != set(names):
            raise given.error(f"{given.origin} needs a value for each of {', '.join(names)}, and for nothing else.")
        values = Matrix.of([[typed[name] for name in names]])
    else:
        values = points_of_width(given, max(len(names), 1), f"of {', '.join(names)}")
        if len(names) > 1:
            current().note(f"The values of {given.origin} are for {', '.join(names)}, in that order.")
    return values


def with_dates_as_days(given: Given, names: list[str], table: "Table") -> Given:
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
