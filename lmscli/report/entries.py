"""What a command hands over: named results, computed only when asked for, and how to show and judge them."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from lmscli import limits
from lmscli.algebra.deadline import within
from lmscli.algebra.matrix import Matrix
from lmscli.algebra.scalar import Scalar
from lmscli.errors import DoesNotExist, LimitError, LmsError, NoAnswer, NotDetermined, NotFound
from lmscli.report.figures import Panel
from lmscli.report.judgement import Compare, NotationJudge, Path
from lmscli.report.judgement import Comparison as Comparison
from lmscli.report.judgement import Value as Value
from lmscli.solver.steps import Step
from lmscli.syntax.tree import Node

Lookup = Callable[[str], Value]

SIDE_SHARE = 0.4
MOST_MATRIX_SIDE = 24


class NotApplicable(DoesNotExist):
    """The key has no meaning for this problem. It is null with no note, and --get gives the reason."""


class NotListed(NotFound):
    """The value exists, but is too large to be given."""


class Entry(NamedTuple):
    """One key of the result.

    - `names` label the entries of a vector, or the rows of a matrix, and `columns` its columns.
    - A `main` entry that fails ends the command. Any other becomes null, with a note.
    - An entry that is not `wanted` is null, with no note, unless --get or --check names it.
    - `accepts` is for a key with many right answers: it says why another answer is right, or returns None.
    - `appraise` says what a wrong answer would cost.
    - `derive` gives the value from the keys before it in `Report.chain`, to see whether an error was carried forward.
      `other_ways` are further formulas for the same.
    - `directions` are the columns along which each row of the value can move and stay right. Where the right
      answers lie otherwise, `nearest` gives the one that an answer may have been rounded from.
    - `varies` is for a value that follows from a choice among right answers. Given the keys that are checked and the
      path, it says how to make that choice known, or returns "" if the value is settled.
    - `mistaken_for` is a key that this one's name suggests, and the refusal of an answer that fits only that key.
    - `notation` judges the forms of answer that only this key has.
    - `arguments` are the variables of a function, in the order of g(x, y), and `known` the values that some have.
    - `subject` is the left side of an equation.
    - `compare` takes an answer and the truth, and gives the values that decide whether they are the same function.
    - `fields` are the single values of each record that a table shows, with their headings. By default it shows all.
    - `entry_label` gives the label of one entry of a vector from its name. By default that follows `label`.
    - `cases` splits a piecewise value into labelled rows.
    - `shape` is that of an array which is sure to exist, so that tables need not form one that they would not show.
    """

    label: str
    compute: Callable[[], Value]
    names: Sequence[str] = ()
    columns: Sequence[str] = ()
    main: bool = False
    wanted: bool = True
    accepts: Callable[[Value], str | None] | None = None
    appraise: Callable[[Value], str] | None = None
    derive: Callable[[Lookup], Value] | None = None
    other_ways: Sequence[Callable[[Lookup], Value]] = ()
    directions: Callable[[], Matrix] | None = None
    nearest: Callable[[Value], Value] | None = None
    varies: Callable[[Collection[str], Path], str] | None = None
    mistaken_for: tuple[str, str] | None = None
    notation: NotationJudge | None = None
    arguments: Sequence[str] = ()
    known: Mapping[str, Scalar] = {}
    subject: Node | None = None
    compare: Compare | None = None
    fields: Mapping[str, str] = {}
    entry_label: Callable[[str], str] | None = None
    cases: Callable[[Value], list[tuple[str, Scalar]]] | None = None
    shape: tuple[int, ...] = ()

    @property
    def is_too_large_to_show(self) -> bool:
        """Whether the entry is known to be an array that tables only point to."""
        return max(self.shape, default=0) > MOST_MATRIX_SIDE


class Section(NamedTuple):
    """Keys shown together, one under another. With `across`, the heading of their names, vectors go side by side."""

    title: str
    keys: Sequence[str]
    across: str = ""


class MainTable(NamedTuple):
    """What --format csv prints. A cell is a Scalar, a count, a flag, text, or None for an empty cell."""

    header: Sequence[str]
    rows: Iterable[Sequence[Value]]


class Statement(NamedTuple):
    """A headline: `left` = `value`, with `left` in notation."""

    left: str
    value: Value


class Slip(NamedTuple):
    """A common mistake. `solve` makes it, and gives the report or the few values that result."""

    hint: str
    solve: "Callable[[], Report | Mapping[str, Value]]"


class Identity(NamedTuple):
    """A defining property of a result, in words, and the test of whether it `holds`."""

    name: str
    holds: Callable[[], bool]


class Report:
    """A command fills this in; every format, --get, --check, --steps, --verify and --plot are drawn from it."""

    def __init__(self, title: str) -> None:
        self.title = title
        self.entries: dict[str, Entry] = {}
        self.sections: list[Section] = []
        self.variables: list[str] = []  # what the results are functions of; these are not free symbols
        self.unobserved: Collection[str] = ()  # the other variables, which no result may depend on
        self.chain: list[str] = []  # keys in the order in which they are worked out by hand
        self.headline: Callable[[], Iterable[Statement]] = list
        self.steps: Callable[[], Iterable[Step]] = list
        self.identities: Callable[[], Iterable[Identity]] = list
        self.second_opinion: Callable[[], Iterable[Identity]] = list  # always run, after the results it judges
        self.slips: Callable[[], Iterable[Slip]] = list
        # For a --check of something by its own name, such as var(Y): a report that holds it, and its key there.
        self.named: Callable[[str], tuple[Report, str] | None] = lambda text: None
        self.figure: Callable[[], Sequence[Panel]] | None = None
        self.main_table: Callable[[], MainTable] | None = None  # without it, the first section gives the table
        self.save: Callable[[], None] | None = None  # writes files, once the digits have settled
        self._values: dict[str, Value | LmsError] = {}

    def add(self, key: str, label: str, compute: Callable[[], Value], **details: Any) -> None:
        """Add a result under a key. It is computed when first read, and `details` are further fields of Entry."""
        self.entries[key] = Entry(label, compute, **details)

    def __contains__(self, key: str) -> bool:
        return key in self.entries

    def computed(self) -> dict[str, Value]:
        """Return the results that have been found so far, by key."""
        return {key: value for key, value in self._values.items() if not isinstance(value, LmsError)}

    def failure(self, key: str) -> BaseException | None:
        """Return the error that left a side result without a value, with its own type."""
        value = self._values.get(key)
        return value.__cause__ if isinstance(value, LmsError) else None

    def get(self, key: str) -> Value:
        """Return a key's value, or None if the report has no such key. Raises NoAnswer if it has no value."""
        return self[key] if key in self.entries else None

    def __getitem__(self, key: str) -> Value:
        """Return a key's value. Raises NoAnswer with the reason why there is none."""
        if key not in self._values:
            entry = self.entries[key]
            try:
                self._values[key] = as_lists(entry.compute() if entry.main else within(SIDE_SHARE, entry.compute))
            except (NoAnswer, LimitError) as error:
                if entry.main:
                    raise
                reason = type(error.plain()) if isinstance(error, NoAnswer) else NotFound
                self._values[key] = reason(error.message, error.hint)
                self._values[key].__cause__ = error
        if isinstance(value := self._values[key], LmsError):
            raise value
        return value


def as_lists(value: Value) -> Value:
    """Return a matrix as a list of its rows, and any other value as it is."""
    return value.rows() if isinstance(value, Matrix) else value


def as_matrix(value: Value) -> Matrix:
    """Return a scalar, a vector or a list of rows as a matrix. A vector becomes a column."""
    if not isinstance(value, list):
        return Matrix.column([value])
    return Matrix.of(value) if value and isinstance(value[0], list) else Matrix.column(value)


def leaves(value: Value) -> list[Value]:
    """Return every single entry of a value, however its lists and mappings are nested."""
    if isinstance(value, dict):
        value = list(value.values())
    return [leaf for item in value for leaf in leaves(item)] if isinstance(value, list) else [value]


def value_at(value: Value, path: Path) -> Value:
    """Return the entry that the path leads to, or None if the value has none there."""
    for place in path:
        if value is None or (isinstance(place, int) and place >= len(value)):
            return None
        value = value[place]
    return value


def with_entry(whole: Value, path: Path, entry: Value) -> Value:
    """Return a copy of the value with the entry at the path replaced."""
    if not path:
        return entry
    copy = whole.copy()
    copy[path[0]] = with_entry(whole[path[0]], path[1:], entry)
    return copy


def with_blank_rows(value: Value, width: int = 0) -> Value:
    """Among the rows of a matrix, each None as a row of them."""
    if not isinstance(value, list):
        return value
    width = width or max((len(row) for row in value if isinstance(row, list)), default=0)
    return [[None] * width if row is None and width else row for row in value]


def as_grid(value: Value) -> Value:
    """Return a value with at most two levels: blank rows filled in, and a list of matrices one under another."""
    rows = with_blank_rows(value)
    if isinstance(rows, list) and any(isinstance(item, list) and item and isinstance(item[0], list) for item in rows):
        return with_blank_rows([row for matrix in rows for row in matrix])
    return rows


def require_listed(rows: int, hint: str = "") -> None:
    """For an entry with a value in each row."""
    if rows > limits.LISTED_ROWS:
        raise NotListed(f"They are listed for up to {limits.LISTED_ROWS:,} rows.", hint)


def absent(reason: str, hint: str = "", kind: type[NoAnswer] = NotDetermined) -> Callable[[], Value]:
    """Return the `compute` of an entry that this problem does not have. It raises `kind` with the reason."""

    def compute() -> Value:
        raise kind(reason, hint)

    return compute
