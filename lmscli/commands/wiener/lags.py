"""A correlation sequence, typed as a vector from lag 0 or as a formula in the lag k."""

import re

from lmscli.algebra.evaluate import evaluate
from lmscli.algebra.scalar import Scalar, scalar
from lmscli.commands.shared.filters.impulses import parse_sequence
from lmscli.errors import InputError, counted
from lmscli.inputs.given import Given
from lmscli.inputs.values import is_matrix, read_vector
from lmscli.syntax.tree import Node

_LAG = re.compile(r"(?<![^\W\d])k(?!\w)")
_EXPANDED_LAGS = 30


class Lags:
    """Call it with a lag of 0 or more. `length` is that of a vector; a formula has none."""

    def __init__(self, given: Given) -> None:
        self.given = given
        self._formula: Node | None = None
        self._values: dict[int, Scalar] = {}
        if given.reference or not _LAG.search(given.text):
            self._values = dict(enumerate(read_vector(given).entries()))
            return
        formula, *more = parse_sequence(given.source)
        if more or is_matrix(formula):
            hint = 'Give one formula, such as "0.8^k", or a vector in which no symbol is called k.'
            raise given.error(f"In {given.origin}, k is the lag.", hint)
        self._formula = formula

    @property
    def length(self) -> int | None:
        return None if self._formula else len(self._values)

    def assume(self, count: int, purpose: str) -> None:
        """Missing lags are never taken for zero: they may only have been forgotten."""
        if self.length is None or self.length >= count:
            return
        hint = "Give the others too, as 0 where they are zero, or give a formula in k."
        if self.length == 1 and self(0).symbols:
            hint = 'In a formula the lag is called k, as in "0.8^k".'
        found = f"{self.given.origin} has {counted(self.length, 'value')}"
        raise self.given.error(f"{found}, but {purpose} needs {count:,}: lags 0 to {count - 1:,}.", hint)

    def __call__(self, lag: int) -> Scalar:
        if lag not in self._values:
            if self._formula is None:
                raise self.given.error(f"{self.given.origin} has no value at lag {lag}.")
            try:
                self._values[lag] = _in_one_angle(evaluate(self._formula, {"k": scalar(lag)}), lag)
            except InputError as error:
                hint = error.hint or ("" if lag else 'Give lag 0 its own value, as in "if(k = 0, 1, sin(k)/k)".')
                raise type(error)(f"At lag k = {lag}: {error.message}", hint, error.span) from None
        return self._values[lag]


def _in_one_angle(value: Scalar, lag: int) -> Scalar:
    """cos(2w) in terms of cos(w), so that the lags of a sinusoid are seen to be related."""
    if not value.symbols or lag > _EXPANDED_LAGS:
        return value
    from sympy import cos, expand_trig, sin

    return scalar(expand_trig(value.expr())) if value.expr().has(cos, sin) else value
