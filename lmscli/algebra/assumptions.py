"""What is assumed of the symbols, as an immutable value.

Assuming more gives a new value, so a trial is undone by keeping the old one, and the value is the key of every cache
whose results depend on it. This module only records assumptions; `signs.py` draws conclusions from them.
"""

from collections.abc import Hashable, Iterable, Mapping
from types import MappingProxyType
from typing import Any, NamedTuple

Signs = frozenset[int]
ANY_SIGN = frozenset({-1, 0, 1})


class Assumptions(NamedTuple):
    """`facts` pairs SymPy expressions with the signs that each may have; `integers` names the integer symbols."""

    facts: tuple[tuple[Any, Signs], ...] = ()
    integers: frozenset[str] = frozenset()

    @property
    def signs(self) -> Mapping[Any, Signs]:
        """The allowed signs of each expression that a fact is about, in the order in which they were assumed."""
        return MappingProxyType(dict(self.facts))

    def mentions(self, name: str) -> bool:
        """Return whether some fact is about an expression that holds the symbol of this name."""
        return any(free.name == name for expr, _ in self.facts for free in expr.free_symbols)

    def with_signs(self, expr: Hashable, allowed: Signs) -> "Assumptions":
        """Return these assumptions, with the sign of the expression narrowed to those allowed."""
        narrowed = self.signs.get(expr, ANY_SIGN) & allowed
        return self._replace(facts=tuple({**self.signs, expr: narrowed}.items()))

    def with_integers(self, names: Iterable[str]) -> "Assumptions":
        """Return these assumptions, with the symbols of these names taken to be integers too."""
        return self._replace(integers=self.integers.union(names))

    def without(self, exprs: Iterable[Hashable]) -> "Assumptions":
        """Return these assumptions, less the facts about the expressions."""
        dropped = set(exprs)
        return self._replace(facts=tuple(fact for fact in self.facts if fact[0] not in dropped))

    def beyond(self, other: "Assumptions") -> "Assumptions":
        """Return what is assumed here and not in the other."""
        facts = tuple((expr, signs) for expr, signs in self.facts if other.signs.get(expr) != signs)
        return Assumptions(facts, self.integers - other.integers)

    def __or__(self, other: "Assumptions") -> "Assumptions":
        """Return both together. Nothing tests that they can hold together."""
        both = self.with_integers(other.integers)
        for expr, signs in other.facts:
            both = both.with_signs(expr, signs)
        return both
