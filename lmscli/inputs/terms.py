"""A linear model of named columns: its parameters, the term that each multiplies, and the response."""

import re
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, NamedTuple, Protocol

from lmscli.algebra.evaluate import RowError, evaluate_column, is_known, refuse_slip
from lmscli.algebra.extents import extent_of
from lmscli.algebra.matrix import Matrix
from lmscli.algebra.scalar import Scalar
from lmscli.algebra.scope import current
from lmscli.errors import InputError, Span, suggestion
from lmscli.inputs.given import Given
from lmscli.inputs.references import FACTOR_CALL, with_braces
from lmscli.inputs.values import read_terms
from lmscli.syntax.letters import refuse_shadowed_columns
from lmscli.syntax.printing import to_text
from lmscli.syntax.tree import ONE, Name, Node, Number, Operation, names_in, renamed, walk
from lmscli.syntax.vocabulary import ALIASES, FUNCTIONS, written_name

if TYPE_CHECKING:
    from lmscli.inputs.tables.cells.factors import Indicator

_STATISTIC_CALL = re.compile(r"(?<![\w{])(mean|average|median|sd|std|scale)\((?![^{}]*\})")


class Columns(Protocol):
    """The named columns that a model may use: typed points, or a data table."""

    label: str
    names: list[str]

    def find(self, name: str) -> str | None:
        """Return the column that a typed name means, or None."""

    def find_in_other_lines(self, name: str) -> str | None:
        """Return the column that has this name elsewhere in the header, for a name that can only be a column."""

    def level_of(self, name: str) -> "Indicator | None":
        """Return the indicator that has this name, such as field[south], or None for any other name."""

    def advice_on(self, name: str) -> str:
        """Return what else to tell a user whose name was not found, or an empty text."""

    def share_origin(self, names: Iterable[str]) -> None:
        """Count the dates of these columns from one day, since they meet in one expression."""


class Points:
    """Columns that were typed as vectors. Unlike a table's, they may hold symbols."""

    label = "the points"

    def __init__(self, columns: dict[str, list[Scalar]]) -> None:
        self.columns = columns
        self.names = list(columns)
        self.count = len(next(iter(columns.values()), [None]))
        self.symbols = {name for column in columns.values() for value in column for name in value.symbols}

    def find(self, name: str) -> str | None:
        """Return the column that has this name without regard to case, or None."""
        return next((own for own in self.names if own.casefold() == name.casefold()), None)

    def find_in_other_lines(self, name: str) -> str | None:
        """Return None, for typed points have no header."""
        return None

    def advice_on(self, name: str) -> str:
        """Return an empty text, for no option changes the names of typed points."""
        return ""

    def share_origin(self, names: Iterable[str]) -> None:
        """Do nothing, for typed points hold no dates."""

    def extent(self, name: str, also: Sequence[Node]) -> tuple[Scalar, Scalar] | None:
        """Return the least and the greatest value of a column, or None if its values cannot be put in order."""
        return extent_of(self.columns[name])

    def level_of(self, name: str) -> "Indicator | None":
        """Return None, for typed points have no factors."""
        return None

    def matrix(self, terms: Sequence[Node]) -> Matrix:
        """Return a row for each point and a column for each term. Raises InputError where a term has no value."""
        exact = bool(self.symbols or current().symbols)
        try:
            return Matrix.of([evaluate_column(term, self.columns, self.count, exact) for term in terms]).T
        except RowError as error:
            raise InputError(f"At point {error.row + 1}: {error.message}", error.hint, error.span) from None


class LinearModel(NamedTuple):
    """The model response = Σ parameter·term + offset. Each name in a term is a column's own."""

    parameters: list[str]
    terms: list[Node]
    response: Node | None
    offset: Node | None = None

    @property
    def intercept(self) -> int | None:
        """The place of the term 1, or None if the model lacks it."""
        return self.terms.index(ONE) if ONE in self.terms else None

    @property
    def target(self) -> Node:
        """The response less the offset, to which the terms are fitted."""
        assert self.response
        return Operation("+", (self.response, Operation("neg", (self.offset,)))) if self.offset else self.response

    def predictors(self, columns: Columns) -> list[str]:
        """Return the columns that a prediction needs, in the order of the data."""
        used = {name for term in [*self.terms, self.offset or ONE] for name in names_in(term)}
        return [name for name in columns.names if name in used]


def label_of(term: Node) -> str:
    """Return the name of a term in results: a column's own name, or else the text of the expression."""
    return term.name if isinstance(term, Name) else to_text(term)


def with_references(given: Given, columns: Columns) -> Given:
    """Return the option with braces round `col(3)` and `pos.x`, so that they parse as names.

    Raises InputError if it holds a `factor(…)`, or a statistic of a column, which cannot stand in an expression.
    """
    if (call := FACTOR_CALL.search(given.source.text)) and not columns.find(call[0]):
        hint = (
            'ls and wls take it as a term of --x, or in R\'s notation: --fit "y ~ x + factor(cyl)". '
            "Elsewhere, write one level's indicator: field[south], or if(cyl = 6, 1, 0)."
        )
        raise InputError("A factor cannot stand here.", hint, Span(given.source, *call.span()))
    refuse_statistics(given, columns)
    text, *items = (with_braces(each, columns.find) for each in (given.source.text, *given.items))
    return (
        given
        if (text, items) == (given.source.text, list(given.items))
        else Given(text, given.origin, given.base, items)
    )


def refuse_statistics(given: Given, columns: Columns) -> None:
    """Raise InputError if an option uses a statistic of a table's column, such as `mean(x)`."""
    call = None if isinstance(columns, Points) else _STATISTIC_CALL.search(given.source.text)
    if call and not columns.find(call[1]):
        hint = "Write in its value, which --degree 0 gives for a mean. Across columns, write (a + b + c)/3."
        message = f"A term is worked out in each row alone, so it cannot use {call[1]}(…)."
        raise InputError(message, hint, Span(given.source, *call.span(1)))


def column_terms(given: Given, columns: Columns, may_be_constant: bool = False) -> list[Node]:
    """Read columns, or expressions of them. Raises InputError for a name that is no column and has no value.

    A whole name may be typed as it is, whatever signs and spaces it has.
    """
    for words in (given.items, [given.text], given.text.split(",")):
        bare = [
            word.strip() if columns.find(word.strip()) else re.sub(r"^\s*\{(.*)\}\s*$", r"\1", word) for word in words
        ]
        found = [columns.find(word.strip()) or columns.find_in_other_lines(word.strip()) for word in bare]
        if found and all(found):
            return [Name(name, span=given.source.whole()) for name in found if name]
    given = with_references(given, columns)
    try:
        terms = read_terms(given)
    except InputError as error:
        raise InputError(error.message, f"{error.hint} {columns_hint(given.text, columns)}", error.span) from None
    refuse_shadowed_columns(given.source, columns.names)
    is_list = len(terms) == 1 or all(columns.find(name) or is_known(name) for term in terms for name in names_in(term))
    if not is_list and (close := suggestion(given.text, [name for name in columns.names if " " in name])):
        raise given.error(f"There is no column {given.text} in {columns.label}.", close)
    terms = [resolved(term, columns) for term in terms]
    if not may_be_constant and not any(name in columns.names for term in terms for name in names_in(term)):
        hint = f"Write col(2) for the second column. {columns_hint('', columns)}"
        raise given.error(f"{given.origin} names no column of {columns.label}.", hint)
    return terms


def resolved(term: Node, columns: Columns) -> Node:
    """Return a term in the columns' own names. Raises InputError for any other name that has no value."""
    names = {}
    for part in walk(term):
        if isinstance(part, Name) and not (part.name in current().settings and part.name not in columns.names):
            if (found := column_for(part.name, columns)) or (
                not is_known(part.name) and (found := columns.find_in_other_lines(part.name))
            ):
                names[part.name] = found
            elif not is_known(part.name):
                refuse_bare_function(part)
                raise no_such_column(part.name, columns, part.span)
    columns.share_origin(names.values())
    return renamed(term, names)


def no_such_column(name: str, columns: Columns, span: Span) -> InputError:
    """Return the refusal of a name that is no column, with the nearest that is."""
    return InputError(f"There is no column {name} in {columns.label}.", columns_hint(name, columns), span)


def refuse_bare_function(name: Name) -> None:
    """Raise InputError if the name is that of a function, typed without its brackets."""
    if ALIASES.get(name.name, name.name) in FUNCTIONS:
        refuse_slip(name)


def column_for(name: str, columns: Columns) -> str | None:
    """Return the column that a name means, or None. A constant such as e gives way only to exactly its own name."""
    return None if is_known(name) and name not in columns.names else columns.find(name)


def columns_hint(name: str, columns: Columns) -> str:
    """Return a hint that lists the columns, after the nearest one to a name that was not found."""
    names = [own for own in columns.names if not columns.level_of(own)]
    listed = ", ".join(map(written_name, names[:20])) + (", …" if len(names) > 20 else "")
    return f"{suggestion(name, names)} The columns are {listed}. {columns.advice_on(name)}".strip()


def powers_of(term: Node, degree: int) -> list[Node]:
    """Return the term's powers from 1 to `degree`."""
    return [term if power == 1 else Operation("^", (term, Number(str(power)))) for power in range(1, degree + 1)]


def listed_model(names: list[str], terms: list[Node], response: Node | None, intercept: bool) -> LinearModel:
    """Return the model of these named terms, after any intercept. Raises InputError if it has none, or one twice."""
    if intercept:
        names, terms = ["intercept", *names], [ONE, *terms]
    if not names:
        raise InputError("The model has no terms.", "Give --x, raise --degree, or leave out --no-intercept.")
    if twice := next((name for place, name in enumerate(names) if name in names[:place]), None):
        raise InputError(f"The model has the term {twice} twice.", "Name each once in --x, or use --no-intercept.")
    return LinearModel(names, terms, response)
