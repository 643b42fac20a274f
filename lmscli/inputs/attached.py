"""A table that an option names after `@`, and the table options that hold for it."""

import shlex
from collections.abc import Iterator
from contextlib import contextmanager

from lmscli.errors import InputError, suggestion
from lmscli.inputs.given import Given
from lmscli.inputs.tables import Options, Table, open_table, read_options
from lmscli.inputs.tables.options import DIALECT_KEYS, KEYS, SWITCH_KEYS, Stated


def stated_for(given: Given) -> Stated:
    """Return the table options for the file after `@`: those that follow its name, over those of the command.

    Where the command has a table of its own, the options that choose a part of it hold for that one alone.
    """
    shared = (
        [key for key in DIALECT_KEYS if key not in ("date_format", "first_year")] if "data" in given.beside else KEYS
    )
    return {key: given.beside[key] for key in shared if key in given.beside} | _after_name(given)


def _after_name(given: Given) -> dict[str, list[Given]]:
    try:
        words = iter(shlex.split(given.peek()[1:].strip().removeprefix(given.reference)))
    except ValueError:
        raise given.error("A quote is never closed in the options after the name of the file.") from None
    found: dict[str, list[Given]] = {}
    for word in words:
        flag, equals, text = word.partition("=")
        key = flag.removeprefix("--").replace("-", "_")
        if key not in KEYS or not flag.startswith("--"):
            raise given.error(f"{word} is not an option of a table.", suggestion(key, KEYS).replace("_", "-"))
        value = "true" if key in SWITCH_KEYS else text if equals else next(words, None)
        if value is None:
            raise given.error(f"{flag} needs a value.")
        found.setdefault(key, []).append(Given(value, flag))
    return found


@contextmanager
def attached_table(
    given: Given, is_signal: bool = False, dates_like: Table | None = None, allows_gaps: bool = False
) -> Iterator[Table]:
    """Open the table. A refusal inside the block that names an option also says where that option goes.

    Unless its own options say otherwise, its dates may be written as those of the table `dates_like`.
    """
    options: Options = read_options(stated_for(given))._replace(is_signal=is_signal, allows_gaps=allows_gaps)
    if dates_like and not options.date_formats:
        other = dates_like.columns.options
        options = options._replace(
            date_formats=other.date_formats,
            numbers_are_not_dates=other.numbers_are_not_dates,
            first_year=options.first_year or other.first_year,
            needs_dates=False,
        )
    try:
        table = open_table(given.file(given.reference), options)
        yield table
    except InputError as error:
        if "--" in error.hint:
            hint = f'{error.hint} For this file alone, options follow its name: "@{given.reference} --…".'
            raise type(error)(error.message, hint, error.span) from None
        raise
    table.notes.report()
