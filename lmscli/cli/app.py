"""The Typer app, built from the options that the commands declare."""

import inspect
import os
import re
from collections.abc import Callable, Mapping, Sequence
from itertools import pairwise
from typing import Any

import typer
from typer.core import TyperCommand, TyperGroup, TyperOption

from lmscli import __version__
from lmscli.engine import registry
from lmscli.engine.failures import USE_QUOTES
from lmscli.engine.jobs import unknown_option_hint
from lmscli.engine.options import Command, Flag, Option, Subject, TableOptions
from lmscli.errors import InputError, suggestion

ABOUT = "An exact calculator for linear estimation: type the problem as it is stated."
EXAMPLE = 'lmscli ls --x "0 1 2 3" --y "1 3 2 6"'
OTHERS = ("table", "run", "example")
RUN_OPTIONS = ("steps", "verify", "tolerance", "timeout", "format", "json", "exact", "decimal", "digits")

_SETTINGS = {"help_option_names": ["--help", "-h"]}
_PICTURE = re.compile(r"(?i)^[^-].*\.(png|svg|pdf|jpe?g)$")
_FILE = "FILE", "a problem in TOML, or a data table; - reads a table from standard input."
_PROBLEM_FILE = "FILE", "a problem in TOML; - reads it from standard input."
_ARGUMENTS = {
    "table": ("FILE", "a text file or a workbook; - is standard input."),
    "run": ("FILE", "a TOML file, or a folder of them. Give as many as you like."),
    "example": ("NAME", "the one to print."),
}
# The help and an example, for the commands that declare no options of their own.
_UNDECLARED = {
    "run": ("Solve and check whole sheets, or many files, and sum up.", "lmscli run specs/homework-sheet.toml"),
    "example": ("List the worked problems that ship with lmscli, or print one.", "lmscli example line-fit"),
}


class _TextCommand(TyperCommand):
    """A command that takes its values as they were typed, since each is a switch or text for our own grammar.

    Typer would otherwise spend 100 ms loading pydantic to validate them.
    """

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        if ctx.resilient_parsing:  # the shell is asking for completions
            return super().parse_args(ctx, args)
        if picture := next(
            (after for flag, after in pairwise(args) if flag == "--plot" and _PICTURE.search(after)), ""
        ):
            raise InputError("--plot draws in the terminal, and takes no file.", f"Write --plot-file {picture}.")
        values, extra, _ = self.make_parser(ctx).parse_args(args)
        if values.pop("help", False):
            _hide_types(self)
            typer.echo(ctx.get_help())
            raise typer.Exit
        if extra:
            raise InputError(f"There are extra arguments, which belong to no option: {' '.join(extra)}", USE_QUOTES)
        ctx.params = values
        return []


def dispatch(arguments: Sequence[str]) -> int:
    """Do what the command line asks, and return the exit status. Raises InputError if Typer cannot parse it."""
    name = arguments[0] if arguments and arguments[0] in (*registry.NAMES, *OTHERS) else ""
    if "_LMSCLI_COMPLETE" in os.environ:
        whole_app().main(prog_name="lmscli")
    # Building only the command that is called keeps start-up short.
    command, words = (_one_command(name), arguments[1:]) if name else (whole_app(), arguments or ["--help"])
    try:
        with command.make_context(f"lmscli {name}".strip(), list(words)) as context:
            return int(command.invoke(context) or 0)
    except typer.Exit as leaving:
        return leaving.exit_code
    except typer.TyperException as error:
        raise _usage_error(error, name) from None


def _usage_error(error: Any, name: str) -> InputError:
    see_help = f"See lmscli {name} --help." if name else "See lmscli --help."
    if not name or type(error).__name__ != "NoSuchOption":
        return InputError(error.format_message(), see_help)
    flag = error.option_name
    if flag[1:2].isdigit() or flag[1:2] == ".":
        hint = USE_QUOTES
    elif name in registry.NAMES:
        hint = unknown_option_hint(name, flag.lstrip("-").replace("-", "_"), as_flag=True)
    else:
        hint = suggestion(flag, [option.flag for option in _options(name)]) or see_help
    return InputError(f"lmscli {name} has no option {flag}.", hint)


def whole_app() -> TyperGroup:
    """Return the app with every command, grouped by subject."""
    app = typer.Typer(help=ABOUT, epilog=_example(EXAMPLE), rich_markup_mode="rich", context_settings=_SETTINGS)
    app.callback()(_version)
    for name in sorted([*registry.NAMES, *OTHERS], key=lambda name: list(Subject).index(_subject(name))):
        _register(app, name)
    group = typer.main.get_command(app)
    assert isinstance(group, TyperGroup)
    _hide_types(group)
    return group


def _one_command(name: str) -> Any:
    app = typer.Typer(add_completion=False, rich_markup_mode="rich")
    _register(app, name)
    return typer.main.get_command(app)


def _register(app: typer.Typer, name: str) -> None:
    text, example = _UNDECLARED.get(name) or (registry.load(name).__doc__ or "", registry.load(name).example)
    # Typer's own panel for an argument would show its type, as <str>.
    argument = _ARGUMENTS.get(name) or (_FILE if "data" in registry.load(name).declared() else _PROBLEM_FILE)
    text = f"{inspect.cleandoc(text)}\n\n{': '.join(argument)}"
    app.command(
        name,
        cls=_TextCommand,
        context_settings=_SETTINGS,
        help=_escaped(text),
        epilog=_example(example),
        rich_help_panel=_subject(name),
    )(_function_for(name))


def _subject(name: str) -> Subject:
    return Subject.FILES if name in OTHERS else registry.load(name).subject


def _options(name: str) -> list[Option]:
    """Return the options that a command takes on the command line."""
    if name == "example":
        return []
    if name == "run":
        return [Command.declared()[key] for key in RUN_OPTIONS]
    declared = registry.load(name).declared()
    if name == "table":
        return [each for key, each in declared.items() if key in vars(TableOptions) or key in ("format", "json")]
    return list(declared.values())


def _hide_types(command: TyperCommand | TyperGroup) -> None:
    """Give each switch an empty metavar, for Typer shows one with none as <bool>."""
    for parameter in command.get_params(typer.Context(command, **_SETTINGS)):  # type: ignore[arg-type]
        if isinstance(parameter, TyperOption) and parameter.is_flag:
            parameter.metavar = ""


def _leave_with_version(is_asked: bool) -> None:
    if is_asked:
        print(f"lmscli {__version__}")
        raise typer.Exit


def _version(
    version: bool = typer.Option(
        False, "--version", help="Show the version.", is_eager=True, callback=_leave_with_version
    ),
) -> None:
    """Typer takes the options of the app itself from a function."""


def _function_for(name: str) -> Callable[..., int]:
    """Return a function that runs the command, and from whose signature Typer reads its options."""

    def command(files: Any = None, **flags: Any) -> int:
        return _run(name, files, {key.removeprefix("option_"): value for key, value in flags.items()})

    argument = typer.Argument(None, metavar=_ARGUMENTS.get(name, _FILE)[0], hidden=True)
    kind = list[str] | None if name == "run" else str | None
    parameters = [_parameter("files", kind, argument), *map(_declaration, _options(name))]
    command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return command


def _run(name: str, files: Any, flags: Mapping[str, Any]) -> int:
    """Run a command, importing only what it needs. `files` is a sequence for `run`, and otherwise one name or None."""
    if name == "example":
        from lmscli.cli.examples import show_example

        return show_example(files)
    if name == "run":
        from lmscli.cli.sheets import run_files

        return run_files(files or [], flags)
    if name == "table":
        from lmscli.cli.overview import show_table

        return show_table(files, flags)
    from lmscli.cli.single import solve_one

    return solve_one(name, files, flags)


def _declaration(option: Option) -> inspect.Parameter:
    """Return the parameter for an option. Its value is a list, to catch one that is given twice."""
    is_flag = isinstance(option, Flag)
    declaration = typer.Option(
        False if is_flag else None,
        option.flag,
        help=_escaped(option.help),
        metavar=option.metavar,
        rich_help_panel=option.group,
        show_default=False,
        autocompletion=(lambda: option.choices) if option.choices else None,
    )
    return _parameter(f"option_{option.key}", bool if is_flag else list[str] | None, declaration)


def _parameter(name: str, annotation: object, default: object) -> inspect.Parameter:
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation)


def _example(command: str) -> str:
    return f"Example: {_escaped(command)}"


def _escaped(text: str) -> str:
    """Rich would take the [x] of E[x] for markup. Importing its own `escape` would cost every run."""
    return text.replace("[", "\\[")
