"""An exact calculator for linear estimation and least squares.

Each command is a function, whose keywords are the command's options:

    >>> import lmscli
    >>> fit = lmscli.ls(A=[[1, 0], [1, 1], [1, 2]], b=[6, 0, 0])
    >>> fit.solution, fit.rss.fraction
    ([5, -3], Fraction(6, 1))

A function returns a `Result`, or raises `InputError` or `NoAnswer`. Nothing is imported until it is first used.
"""

__version__ = "0.2.0"

_ERRORS = "InputError LimitError NoAnswer DoesNotExist NotDetermined NotFound OutOfTime NotAskedFor"
_HOMES = dict.fromkeys(_ERRORS.split(), "lmscli.errors") | {
    "Result": "lmscli.api.results",
    "CheckedAnswer": "lmscli.api.results",
    "Quantity": "lmscli.api.quantities",
    "QuantityList": "lmscli.api.quantities",
}


def __getattr__(name: str) -> object:
    from importlib import import_module

    if name == "__all__":
        return [*_HOMES, *_commands()]
    if name in _HOMES:
        return globals().setdefault(name, getattr(import_module(_HOMES[name]), name))
    if name in _commands():
        from lmscli.api.functions import function_for

        return globals().setdefault(name, function_for(name.replace("_", "-")))
    raise AttributeError(f"module 'lmscli' has no attribute {name!r}", name=name)


def __dir__() -> list[str]:
    return sorted({*globals(), *_HOMES, *_commands()})


def _commands() -> list[str]:
    from lmscli.engine.registry import NAMES

    return [name.replace("-", "_") for name in NAMES]
