"""The A and b of a least-squares problem, wherever they came from."""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from lmscli.algebra.matrix import Matrix, exact_or_balls
from lmscli.algebra.scalar import Scalar
from lmscli.inputs.given import Given
from lmscli.inputs.points import points_at, points_of_width, values_by_header
from lmscli.inputs.terms import LinearModel, Points, label_of
from lmscli.inputs.values import names_a_table
from lmscli.solver.gram import successive_powers
from lmscli.solver.least_squares import Sums
from lmscli.syntax.tree import ONE, Name, Node, Number, names_in

if TYPE_CHECKING:
    from lmscli.inputs.tables import Table, Weight

_MANY_POWERS = 30
_MOST_POWERED_BYTES = 400_000


class Design:
    """A problem given as matrices: `matrix` is A, and `response` is b, which a projection or an estimator may lack."""

    columns: "Points | Table | None" = None
    is_streamed = False
    header: list[str] | None = None  # the names over A, if it came from a table that has them

    def __init__(self, model: LinearModel, matrix: Matrix, response: Matrix | None) -> None:
        self.model = model
        self._matrices = exact_or_balls(matrix, response) if response else exact_or_balls(matrix)

    @property
    def matrix(self) -> Matrix:
        """The matrix A, with a row for each observation and a column for each parameter."""
        return self._matrices[0]

    @property
    def response(self) -> Matrix:
        """The vector b, or zeros if there is none."""
        return self._matrices[1] if self.has_response else Matrix.zeros(self.matrix.height, 1)

    @property
    def has_response(self) -> bool:
        """Whether the problem has a vector b."""
        return len(self._matrices) > 1

    @property
    def offsets(self) -> Matrix:
        """The part of each fitted value that no parameter multiplies."""
        return Matrix.zeros(self.matrix.height, 1)

    def rows_at(self, given: Given) -> tuple[Matrix, Matrix, list[str]]:
        """Return the rows of A that --predict gives, their offsets, and a label for each.

        Raises InputError unless each row has an entry for every parameter.
        """
        names = self.model.parameters
        is_named = names != [f"theta{k + 1}" for k in range(len(names))]
        header = self.header or (names if is_named else None)
        rows = values_by_header(given, header, None) if header and names_a_table(given) else None
        if rows is None:
            rows = points_of_width(given, len(names), "column of A")
        return (
            rows,
            Matrix.zeros(rows.height, 1),
            [f"at row {k + 1}" if rows.height > 1 else "" for k in range(rows.height)],
        )


class ColumnDesign(Design):
    """A problem given as terms in the columns of points or of a table, whose rows are read only when they are needed.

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
        """Whether the model has a response to fit."""
        return self.model.response is not None

    @property
    def offsets(self) -> Matrix:
        """The part of each fitted value that no parameter multiplies."""
        return self._values.take(columns=[len(self.read_terms) - len(self.also) - 1])

    def column(self, term: Node) -> list[Scalar]:
        """Return the values of a term in the rows that the model keeps.

        It may use only the columns that the model reads.
        """
        if term in self.read_terms:
            return self._values.take(columns=[self.read_terms.index(term)]).entries()
        return self.columns.matrix([term, *self.read_terms]).take(columns=[0]).entries()

    def place(self, row: int) -> str:
        """Return the words by which a message names the row at this index: a point's number, or a line of the file."""
        if isinstance(self.columns, Points):
            return f"point {row + 1}"
        return f"line {self.columns.lines(self.read_terms)[row]} of {self.columns.label}"

    def streamed_sums(self, weight: "Weight | None") -> Sums:
        """Return the weighted sums of products of the terms, 1 and the target, from one pass over the table."""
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
        """Return whether a real term is the same in every row of a streamed table, for then (Σt)² = n·Σt²."""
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
        """Return the terms and the offset at each point of --predict, and a label for each. See `points_at`."""
        model = self.model
        is_listed = model.parameters[-1:] == [label_of(term) for term in model.terms[-1:]]
        points, labels = points_at(given, [*model.terms, model.offset or ONE], self.columns, is_listed)
        return points.matrix(self.model.terms), points.matrix([self.model.offset or Number("0")]), labels


def _has_long_powers(model: LinearModel, table: "Table") -> bool:
    """Return whether the model has so many powers that even this small table is quicker to sum in bulk."""
    count = len(successive_powers(model.terms))
    return count > _MANY_POWERS and count * table.body.size > _MOST_POWERED_BYTES


def take_notes(columns: "Points | Table") -> None:
    """Pass on to the user what has been noted while reading a table. Typed points have no notes."""
    if not isinstance(columns, Points):
        columns.notes.report()
