"""The Typer app, built from the options that the commands declare."""

import inspect
import os
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import typer
from typer.core import TyperArgument, TyperOption

from lmscli import __version__
from lmscli.engine import registry
from lmscli.engine.failures import USE_QUOTES
from lmscli.engine.jobs import unknown_option_hint
from lmscli.engine.options import Command, Flag, Option, TableOptions
from lmscli.errors import InputError

ABOUT = "An exact calculator for linear estimation: type the problem as it is stated."
EXAMPLE = 'lmscli ls --x "0 1 2 3" --y "1 3 2 6"'
FILE_HELP = "A problem in TOML, or a data table; - reads a table from standard input."
TABLE_HELP = "A text file or a workbook; - is standard input."
OTHERS = ("table", "run", "example")
RUN_OPTIONS = ("steps", "verify", "tolerance", "timeout", "format", "json", "exact", "decimal", "digits")


def _as_typed(self: Any, ctx: Any, value: Any) -> Any:
    return self.callback(ctx, self, value) if self.callback else value


# Every value is a flag, or text for our own grammar. Typer would spend 100 ms loading pydantic to validate them.
TyperOption.process_value = TyperArgument.process_value = _as_typed  # type: ignore[method-assign]


def dispatch(arguments: Sequence[str]) -> int:
    name = arguments[0] if arguments else ""
    # Building only the command that is called keeps start-up short.
    app = build([name] if name in registry.NAMES else [] if name in OTHERS else registry.NAMES)
    command = typer.main.get_command(app)
    try:
        if "_LMSCLI_COMPLETE" in os.environ:
            command.main(prog_name="lmscli")
        with command.make_context("lmscli", list(arguments) or ["--help"]) as context:
            return int(command.invoke(context) or 0)
    except typer.Exit as leaving:
        return leaving.exit_code
    except typer.TyperException as error:
        raise _usage_error(error, name) from None


def _usage_error(error: Any, name: str) -> InputError:
    flag = getattr(error, "option_name", "")
    if name in (*registry.NAMES, "table") and type(error).__name__ == "NoSuchOption":
        hint = unknown_option_hint(name, flag.lstrip("-").replace("-", "_"), as_flag=True)
        is_number = flag[1:2].isdigit() or flag[1:2] == "."
        return InputError(f"lmscli {name} has no option {flag}.", USE_QUOTES if is_number else hint)
    where = f"lmscli {name}" if name in (*registry.NAMES, *OTHERS) else "lmscli"
    message = error.format_message()
    return InputError(message, USE_QUOTES if "extra argument" in message else f"See {where} --help.")


def build(names: Iterable[str]) -> typer.Typer:
    app = typer.Typer(
        help=ABOUT,
        epilog=_example(EXAMPLE),
        rich_markup_mode="rich",
        context_settings={"help_option_names": ["--help", "-h"]},
    )
    app.callback()(_version)
    for name in names:
        command = registry.load(name)
        file = _parameter(
            "file", str | None, typer.Argument(None, help=FILE_HELP, metavar="[FILE]", show_default=False)
        )
        function = _with_signature(_solver(name), file, command.declared().values())
        text = _escaped(inspect.cleandoc(command.__doc__ or ""))
        app.command(name, help=text, epilog=_example(command.example))(function)
    table = registry.load("table")
    file = _parameter("file", str | None, typer.Argument(None, help=TABLE_HELP, metavar="FILE", show_default=False))
    shown = [each for key, each in table.declared().items() if key in vars(TableOptions) or key in ("format", "json")]
    text = inspect.cleandoc(table.__doc__ or "")
    app.command("table", help=text, epilog=_example(table.example))(_with_signature(_show_table, file, shown))
    files = _parameter(
        "files", list[str], typer.Argument(None, help="TOML files, or folders of them.", metavar="FILE...")
    )
    function = _with_signature(_run, files, (Command.declared()[key] for key in RUN_OPTIONS))
    text = "Solve and check whole sheets, or many files, and sum up."
    app.command("run", help=text, epilog=_example("lmscli run specs/homework-sheet.toml"))(function)
    app.command("example", epilog=_example("lmscli example line-fit"))(_show_example)
    return app


def _leave_with_version(is_asked: bool) -> None:
    if is_asked:
        print(f"lmscli {__version__}")
        raise typer.Exit


def _version(
    version: bool = typer.Option(
        False, "--version", help="Show the version.", metavar="", is_eager=True, callback=_leave_with_version
    ),
) -> None:
    """Typer takes the options of the app itself from a function."""


def _solver(name: str) -> Callable[..., int]:
    def solve(**flags: Any) -> int:
        from lmscli.cli.single import solve_one

        return solve_one(name, flags.pop("file"), _by_key(flags))

    return solve


def _show_table(**flags: Any) -> int:
    from lmscli.cli.overview import show_table

    return show_table(flags.pop("file"), _by_key(flags))


def _run(**flags: Any) -> int:
    from lmscli.cli.sheets import run_files

    return run_files(flags.pop("files") or [], _by_key(flags))


def _show_example(name: str | None = typer.Argument(None, metavar="[NAME]", help="The one to print.")) -> int:
    """List the worked problems that ship with lmscli, or print one."""
    from lmscli.cli.examples import show_example

    return show_example(name)


def _by_key(flags: dict[str, Any]) -> dict[str, Any]:
    return {name.removeprefix("option_"): value for name, value in flags.items()}


def _parameter(name: str, annotation: Any, default: Any) -> inspect.Parameter:
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation)


def _with_signature(function: Any, argument: inspect.Parameter, options: Iterable[Option]) -> Any:
    """Typer reads a command's options from its function's signature. Each value is a list, to catch one given twice."""
    parameters = [argument]
    for option in options:
        is_flag = isinstance(option, Flag)
        declaration = typer.Option(
            False if is_flag else None,
            option.flag,
            help=_escaped(option.help),
            metavar=option.metavar,
            rich_help_panel=option.group,
            show_default=False,
            autocompletion=_completer(option.choices) if option.choices else None,
        )
        parameters.append(_parameter(f"option_{option.key}", bool if is_flag else list[str] | None, declaration))
    function.__signature__ = inspect.Signature(parameters)
    function.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return function


def _completer(choices: Sequence[str]) -> Callable[[], Sequence[str]]:
    return lambda: choices


def _example(command: str) -> str:
    return f"Example: {_escaped(command)}"


def _escaped(text: str) -> str:
    """Rich would take the [x] of E[x] for markup. Importing its own `escape` would cost every run."""
    return text.replace("[", "\\[")
