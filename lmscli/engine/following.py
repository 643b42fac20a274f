"""Following a stream: a result after each row of input, written as one line before the next row is read.

A command offers this by declaring the flag `follow`, and by a module `follow.py` in its folder that is a `Follower`.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple, Protocol, cast

from flint import acb

from lmscli.algebra.decimals import decimals
from lmscli.algebra.scalar import Scalar
from lmscli.algebra.scope import current
from lmscli.engine.options import Command
from lmscli.errors import InputError, NoAnswer
from lmscli.report.data import bare_text, json_value, look_up
from lmscli.report.entries import Report, Value, as_lists, leaves
from lmscli.report.style import Style

if TYPE_CHECKING:
    from lmscli.inputs.tables import FollowedTable, Options

_SHARP_BITS = 64  # such a ball has certain digits, so it need not be written twice to find out
_IN_DOUBT = "Some values are left out, for no digit of them is certain. Raise --digits, or leave out --follow."

Record = dict[str, Value]


class Stream(NamedTuple):
    """The results of a command row by row.

    `records` takes the one key that is wanted, or "" for all, and yields the values after each row, keeping nothing
    of it. `template` has the keys and shapes of a record. A plain line shows the vector under the key `main`, whose
    entries are called `names`, as are those of every key that has no other `labels` for its rows and columns.
    """

    records: Callable[[str], Iterator[Record]]
    template: Record
    names: Sequence[str]
    main: str = "solution"
    labels: Mapping[str, tuple[Sequence[str], Sequence[str]]] = {}


class Follower(Protocol):
    """What the module `follow.py` of a command provides."""

    def is_typed(self, options: Command) -> bool:
        """Return whether the options hold the rows themselves, so that no table is awaited."""

    def table_options(self, options: Command, stated: "Options") -> "Options":
        """Return the options that the user stated for the table, with what this problem needs of its rows."""

    def stream(self, options: Command, table: "FollowedTable | None") -> Stream:
        """Read the problem, whose rows are in the table if they are not typed. Raises InputError if it is malformed."""


def follower_of(command: str) -> Follower:
    """Load the `follow.py` of the command with this name."""
    return cast(Follower, import_module(f"lmscli.commands.{command.replace('-', '_')}.follow"))


class StreamLines:
    """The lines of output for a stream. `get` names one value, as for --get, and a wrong one is an InputError at once.

    No row can be solved again at a higher precision, so a number with no certain digit is left out, with a caution.
    """

    def __init__(self, stream: Stream, style: Style, get: str) -> None:
        self._stream, self._style, self._get = stream, style, get
        current().make_only_attempt()
        self._key = look_up(self._as_report(stream.template), get).key if get else ""

    def as_text(self) -> Iterator[str]:
        """Yield a plain line for each row: the value that `get` names, or else the main vector with its names."""
        style = self._style if self._style.form == "exact" else self._style._replace(form="decimal")
        for record in self._records(self._key or self._stream.main):
            line = self._bare_line(record) if self._get else self._named_line(record, style)
            _note_missing_digits()
            yield line

    def as_data(self) -> Iterator[object]:
        """Yield a JSON value for each row: the one that `get` names, or else the whole record."""
        for record in self._records(self._key):
            data = json_value(self._chosen(record) if self._get else self._certain(record), self._style.digits)
            _note_missing_digits()
            yield data

    def _records(self, key: str) -> Iterator[Record]:
        refuse_symbols()
        return self._stream.records(key)

    def _bare_line(self, record: Record) -> str:
        value = self._chosen(record)
        if any(leaf is None for leaf in leaves(value)):
            return "null"
        return bare_text(self._get, value, self._style.digits, self._style.form == "exact").replace("\n", "; ")

    def _named_line(self, record: Record, style: Style) -> str:
        entries = self._certain(record[self._stream.main])
        if entries is None:
            return f"row {record['row']}: not determined yet"
        texts = ("not certain" if x is None else style.exact(x) or style.decimal(x) for x in entries)
        return f"row {record['row']}: " + ", ".join(map("{} = {}".format, self._stream.names, texts))

    def _as_report(self, record: Record) -> Report:
        report, own = Report(""), self._stream.names
        for key, value in record.items():
            names, columns = self._stream.labels.get(key, (own, own))
            # As main entries, they are spared the timer of a side result.
            report.add(key, key, partial(as_lists, value), names=names, columns=columns, main=True)
        return report

    def _chosen(self, record: Record) -> Value:
        return self._certain(look_up(self._as_report(record), self._get).value)

    def _certain(self, value: Value) -> Value:
        """Return the value with None for each number that has no certain digit."""
        if isinstance(value, dict):
            return {key: self._certain(item) for key, item in value.items()}
        if isinstance(value, list):
            return list(map(self._certain, value))
        if isinstance(value, Scalar) and not value.is_exact and not _is_sharp(value.value):
            try:
                decimals(value, self._style.digits)
            except NoAnswer:
                current().caution(_IN_DOUBT)
                return None
        return value


def refuse_symbols() -> None:
    """Raise InputError if a symbol has been read, since formulas would grow with every row of a stream."""
    if symbols := current().symbols:
        raise InputError(f"--follow needs numbers, and {min(symbols)} is a symbol.", "Give it a value with --set.")


def _is_sharp(ball: acb) -> bool:
    return all(part.is_zero() or part.rel_accuracy_bits() > _SHARP_BITS for part in (ball.real, ball.imag))


def _note_missing_digits() -> None:
    if current().missing_digits:
        current().caution("Some values are shown with fewer digits than were asked for: only those are certain.")
