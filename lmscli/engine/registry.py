"""The list of commands, and the loading of one by its name, so that only the command in use is imported."""

from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

from lmscli.engine.options import Command

if TYPE_CHECKING:
    from lmscli.report.entries import Report

_FIRST = ["linear-lms", "lmmse", "ls", "wls", "project"]
_FOLDERS = (path.parent for path in (Path(__file__).parents[1] / "commands").glob("*/solve.py"))
NAMES = _FIRST + sorted({folder.name.replace("_", "-") for folder in _FOLDERS}.difference(_FIRST))


def load(name: str) -> type[Command]:
    """Return a command's options. Those of `ls-filter` are the class `LsFilter` in `commands/ls_filter/options.py`."""
    command: type[Command] = getattr(_module(name, "options"), name.title().replace("-", ""))
    return command


def report_of(name: str, options: Command) -> "Report":
    """Solve the problem that the options state, and describe its solution."""
    solution = _module(name, "solve").solve(options)
    report: Report = _module(name, "report").report(solution)
    return report


def _module(name: str, part: str) -> ModuleType:
    return import_module(f"lmscli.commands.{name.replace('-', '_')}.{part}")
