"""The level of an interval, as --level gives it."""

from flint import fmpq

from lmscli.algebra.scalar import POSITIVE, Scalar, scalar
from lmscli.inputs.given import Given
from lmscli.inputs.values import read_scalar


def read_level(given: Given | None) -> Scalar:
    """Return the level of the intervals, 0.95 by default. Raises InputError unless it lies between 0 and 1."""
    if not given:
        return scalar(fmpq(95, 100))
    if given.text.rstrip().endswith("%"):
        level = read_scalar(Given(given.text.rstrip()[:-1], given.origin)) / 100
    else:
        level = read_scalar(given)
    if level.rational is None or not (level * (1 - level)).assume(POSITIVE):
        raise given.error("--level must lie between 0 and 1.", "For 95% write 0.95.")
    return level
