"""The function for each command, with a signature and a docstring made from the command's declared options."""

import inspect
import textwrap
from collections.abc import Callable

from lmscli.api.arguments import job_from, seconds_from
from lmscli.api.keywords import annotation, keywords_of, reworded, rewording
from lmscli.api.pool import Session
from lmscli.api.results import Result
from lmscli.engine import registry
from lmscli.engine.jobs import unknown_option_hint
from lmscli.engine.options import Flag
from lmscli.errors import InputError

_WIDTH = 100


def function_for(command: str) -> Callable[..., Result]:
    """Return the function that solves this command's problems. A data table may be its one positional argument."""
    name, keywords = command.replace("-", "_"), keywords_of(command)

    def solve(*table: object, **given: object) -> Result:
        if table and ("data" not in keywords or "data" in given or len(table) > 1):
            allowed = "one data table and keywords" if "data" in keywords else "only keywords"
            raise InputError(f"lmscli.{name} takes {allowed}.", f"See help(lmscli.{name}).")
        if table:
            given["data"] = table[0]
        with rewording(command):
            for word in given:
                if word not in keywords:
                    raise InputError(f"lmscli.{name} has no keyword {word}.", _hint(command, word))
            timeout = seconds_from(given.pop("timeout", None))
            job, large_files = job_from(command, {keywords[word].key: value for word, value in given.items()})
        return Result(Session(job, timeout, large_files))

    solve.__name__ = solve.__qualname__ = name
    solve.__module__, solve.__doc__ = "lmscli", docstring_for(command)
    solve.__signature__ = signature_for(command)  # type: ignore[attr-defined]
    return solve


def _hint(command: str, word: str) -> str:
    key = word.rstrip("_")
    if any(option.key == key for option in keywords_of(command).values()):
        return f"Write --{key.replace('_', '-')}."
    if key in registry.load(command).declared():
        return "It is an option of the command line only. The result has each key as an attribute."
    return unknown_option_hint(command, key, as_flag=True)


class _TypeName(str):
    """An annotation that is shown without quotes."""

    def __repr__(self) -> str:
        return str(self)


def signature_for(command: str) -> inspect.Signature:
    """Return the signature of a command's function. Its annotations are names that `arguments.py` defines."""
    parameters = [
        inspect.Parameter(
            word,
            inspect.Parameter.POSITIONAL_OR_KEYWORD if word == "data" else inspect.Parameter.KEYWORD_ONLY,
            default=False if isinstance(option, Flag) else None,
            annotation=_TypeName(annotation(option)),
        )
        for word, option in keywords_of(command).items()
    ]
    return inspect.Signature(sorted(parameters, key=lambda each: each.kind), return_annotation=_TypeName("Result"))


def summary_for(command: str) -> str:
    """Return what a command does, as its --help says it, worded for keywords."""
    return reworded(inspect.cleandoc(registry.load(command).__doc__ or ""), command)


def docstring_for(command: str) -> str:
    """Return a command's summary, and the meaning of each keyword under the heading that it has in --help."""
    groups: dict[str, list[str]] = {}
    for word, option in keywords_of(command).items():
        meaning = _DATA_HELP if word == "data" else _DIGITS_HELP if word == "digits" else option.help
        line = f"{word}: {reworded(meaning, command)}"
        lines = textwrap.wrap(line, _WIDTH, initial_indent=" " * 4, subsequent_indent=" " * 8)
        groups.setdefault(option.group, []).extend(lines)
    sections = ["\n".join([group, *lines]) for group, lines in groups.items()]
    ending = "Returns a Result, with each key as an attribute. Raises InputError or NoAnswer."
    return "\n\n".join([summary_for(command), *sections, ending])


_DATA_HELP = "A path, a dict of columns, or a pandas or Polars frame."
_DIGITS_HELP = "Significant digits: 6 in the tables, and 17 in values."
