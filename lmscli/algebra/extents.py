"""The range of some real numbers."""

from collections.abc import Sequence
from functools import cmp_to_key

from lmscli.algebra.scalar import Scalar


def extent_of(values: Sequence[Scalar]) -> tuple[Scalar, Scalar] | None:
    """Return the least and the greatest of some values, or None if there are none or they are not all real numbers."""
    if not values or any(value.symbols or not value.is_real() for value in values):
        return None

    def compare(first: Scalar, second: Scalar) -> int:
        return (first - second).sign() or 0

    order = cmp_to_key(compare)
    return min(values, key=order), max(values, key=order)
