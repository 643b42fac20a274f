"""The keywords of a call, into a job that holds all that it needs, even if the caller's data change afterwards."""

import numbers
import os
import re
from collections.abc import Iterable, Mapping
from decimal import Decimal
from fractions import Fraction
from pathlib import Path
from typing import IO, Any, NamedTuple, Protocol, SupportsComplex, SupportsFloat

from lmscli.api.literals import Literal, categorical_columns, is_from, is_table, literal, table_csv
from lmscli.engine import registry
from lmscli.engine.jobs import Job, givens_of
from lmscli.engine.options import Flag, Option
from lmscli.errors import InputError
from lmscli.inputs.files import File
from lmscli.inputs.given import Given
from lmscli.inputs.specs import value_text


class ArrayLike(Protocol):
    """A NumPy array, or anything that converts to one, such as a pandas or Polars column or frame."""

    def __array__(self) -> Any: ...


class LazyTable(Protocol):
    """A Polars LazyFrame."""

    def lazy(self) -> object: ...


Single = str | int | float | complex | Fraction | Decimal | SupportsFloat | SupportsComplex
Input = Single | ArrayLike | Iterable["Input | None"] | Mapping[str, "Input"] | os.PathLike[str]
Data = str | os.PathLike[str] | IO[str] | IO[bytes] | Mapping[str, Input] | ArrayLike | LazyTable

_COPIED_BYTES = 64_000_000
_LONGEST_SECONDS = 1e6
_TYPED_ENTRIES = 5_000  # more plain numbers are read faster as a table, and might pass the limit on typed text
_PLAIN_ROWS = re.compile(r"[-+\d.e,\n]*")
# How the CSV text of a frame is written, so that nothing about it need be guessed.
_FRAME_LAYOUT = {"encoding": "utf-8", "sep": ",", "decimal_mark": ".", "comment": "none", "header": "1", "lines": "2:"}
_ARRAY_LAYOUT = "--encoding utf-8 --sep , --decimal-mark . --header none --lines 1: --missing none --date-format none"


class LargeFile(NamedTuple):
    """A file that is too large to be copied, and its size and time of change when the call was made."""

    path: Path
    version: tuple[int, int] | None

    @classmethod
    def at(cls, path: Path) -> "LargeFile":
        """Return the file as it is now. If it cannot be found, it has no version."""
        try:
            status = path.stat()
        except OSError:
            return cls(path, None)
        return cls(path, (status.st_size, status.st_mtime_ns))


def seconds_from(timeout: object) -> float | None:
    """Return the `timeout` keyword as seconds. Raises InputError unless it is None or a positive number."""
    if timeout is None:
        return None
    if isinstance(timeout, bool) or not isinstance(timeout, numbers.Real | Decimal) or not float(timeout) > 0:
        raise InputError("--timeout must be a positive number of seconds.")
    return min(float(timeout), _LONGEST_SECONDS)


def job_from(command: str, arguments: Mapping[str, object]) -> tuple[Job, list[LargeFile]]:
    """Return the job for arguments by key, and the files that it reads in place. Raises InputError for a bad type."""
    declared = registry.load(command).declared()
    values = {"json": [Given("true", "--json")]}  # for its 17 digits
    contents: dict[str, bytes] = {}
    for key, value in arguments.items():
        if value is None:
            continue
        if key == "data":
            values |= _table(value, arguments, contents)
        elif givens := _givens(declared[key], value, contents):
            values[key] = givens
    if len(values) == 1:
        raise InputError(f"lmscli {command} needs a problem.", f"See lmscli {command} --help.")
    large = []
    for key, givens in values.items():
        for given in givens:
            name = given.peek() if key == "data" else given.reference
            if (name or key == "data") and name not in contents:
                file = Given(name, given.origin).file()
                if file.path.stat().st_size <= _COPIED_BYTES:
                    contents[name] = _read(file)
                else:
                    large.append(LargeFile.at(file.path.resolve()))
                    given.copies = {name: large[-1].path}
    return Job(command, values, token=os.urandom(16).hex(), contents=contents), large


def answers_from(command: str, answers: Mapping[str, object]) -> list[Given]:
    """Return answers by key as the values of --check."""
    return _givens(registry.load(command).declared()["check"], answers, {})


def _read(file: File) -> bytes:
    with file.opened() as stream:
        return stream.read()


def _givens(option: Option, value: object, contents: dict[str, bytes]) -> list[Given]:
    if isinstance(option, Flag) != (isinstance(value, bool) or is_from(value, "numpy", "bool")):
        wanted = "True or False" if isinstance(option, Flag) else "a value, not True or False"
        raise InputError(f"`{option.key}` takes {wanted}.")
    if isinstance(option, Flag):
        return givens_of(option, bool(value), option.flag, Path())
    if isinstance(value, os.PathLike):
        return [Given(f"@{os.fspath(value)}", option.flag)]
    if option.key == "check" and not isinstance(value, Mapping):
        raise InputError("--check takes a dict of answers by key.", 'Write it like this: {"mse": 0.073}.')
    if option.key == "set" and isinstance(value, str):
        return [Given(value, option.flag)]
    if option.key == "check":
        assert isinstance(value, Mapping)
        answers = {str(key): [] if _is_empty(item) else literal(item, option.flag) for key, item in value.items()}
        return givens_of(option, answers, option.flag, Path())
    if option.key == "set" and not isinstance(value, Mapping):
        raise InputError("--set takes a dict of values by name.", 'Write it like this: {"n": 10}.')
    if _is_empty(value) and not option.metavar.startswith(("VECTOR", "MATRIX", "VALUES")):
        return []
    written = literal(value, option.flag)
    if option.metavar in ("VECTOR", "MATRIX", "VALUES") and (rows := _large_plain_rows(written)):
        name = f"the array {option.key}"
        contents[name] = rows.encode()
        return [Given(f"@{name} {_ARRAY_LAYOUT}", option.flag)]
    if isinstance(written, list) and option.metavar == "VALUES" and any(isinstance(each, dict) for each in written):
        raise InputError(f"{option.flag} cannot be a list of dicts.")
    return givens_of(option, written, option.flag, Path())


def _is_empty(value: object) -> bool:
    return isinstance(value, list | tuple) and not value


def _large_plain_rows(array: Literal) -> str:
    """The CSV text of a large vector or matrix of decimals, and "" for any other value."""
    if not isinstance(array, list):
        return ""
    rows = [row if isinstance(row, list) else [row] for row in array]
    if len({len(row) for row in rows}) > 1 or len(rows) * len(rows[0]) <= _TYPED_ENTRIES:
        return ""
    text = "".join(",".join(value_text(entry, "") for entry in row) + "\n" for row in rows)
    return text if _PLAIN_ROWS.fullmatch(text) else ""


def _table(table: Any, arguments: Mapping[str, object], contents: dict[str, bytes]) -> dict[str, list[Given]]:
    """The `data` option, and for a frame the options that state how its text is written."""
    if isinstance(table, str | os.PathLike):
        return {"data": [Given(os.fspath(table), "--data")]}
    values = {"data": [Given("data", "--data")]}
    if is_table(table):
        contents["data"] = table_csv(table, "--data")
        values["data"][0].factors = categorical_columns(table)
        for key in _FRAME_LAYOUT:
            if arguments.get(key) is not None:
                raise InputError(f"`{key}` says how to read a file, and --data is not one.", "Leave it out.")
        layout = _FRAME_LAYOUT | ({"date_format": "none"} if arguments.get("date_format") is None else {})
        return values | {key: [Given(text, f"--{key.replace('_', '-')}")] for key, text in layout.items()}
    if not hasattr(table, "read"):
        hint = "Give a path, a dict of columns, or a pandas or Polars frame."
        raise InputError(f"--data cannot be of the type {type(table).__name__}.", hint)
    data = table.read()
    contents["data"] = data.encode() if isinstance(data, str) else data
    return values
