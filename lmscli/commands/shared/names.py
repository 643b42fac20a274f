"""Default names for a problem's quantities, and lists of names for titles."""

from collections.abc import Iterable


def numbered(stem: str, count: int) -> list[str]:
    """Return `count` names such as X1, X2, or the stem alone if there is one."""
    return [stem] if count == 1 else [f"{stem}{k + 1}" for k in range(count)]


def listed(names: Iterable[str]) -> str:
    """Return names for a title, with dots in place of the middle of a long list."""
    names = list(names)
    return ", ".join(names) if len(names) < 5 else f"{names[0]}, …, {names[-1]}"
