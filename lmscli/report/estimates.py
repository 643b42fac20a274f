"""Telling the user which values have an estimated error bound, and not a proved one."""

from collections.abc import Iterator

from lmscli.algebra.decimals import decimal_text
from lmscli.algebra.scalar import Scalar, scalar
from lmscli.algebra.scope import current
from lmscli.report.combination import Combination
from lmscli.report.entries import Value

_CAUTION = "A value is estimated: its digits rest on an error estimate, not on a proof."


def _estimates(value: Value) -> Iterator[Scalar]:
    if isinstance(value, Scalar) and value.is_estimated:
        yield value
    elif isinstance(value, Combination):
        yield from _estimates(value.coefficients)
    elif isinstance(value, list | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _estimates(item)


def is_estimated(value: Value) -> bool:
    """Whether any number in the value is estimated."""
    return any(True for _ in _estimates(value))


def caution_if_estimated(value: Value) -> None:
    """Record the cautions that must go with a value that is about to be printed."""
    for number in _estimates(value):
        current().caution(_CAUTION)
        if number.value.contains(0) and not number.value.is_zero():
            size = decimal_text(scalar((2 * number.value.abs_upper()).mid()), 1)
            current().caution(f"An estimated 0 could not be told from zero: its size is under {size}.")
