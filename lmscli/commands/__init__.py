"""The commands. Each module declares its options once, for flags and TOML, and turns them into a report."""

from importlib import import_module

from lmscli.commands.options import Command

NAMES = ["linear-lms", "lmmse", "ls", "wls", "project", "mmse", "expect", "wiener", "ls-filter", "tls", "rls", "nls"]


def load(name: str) -> type[Command]:
    """The command `ls-filter` is the class `LsFilter` in `ls_filter.py`."""
    module = import_module(f"{__name__}.{name.replace('-', '_')}")
    command: type[Command] = getattr(module, name.title().replace("-", ""))
    return command
