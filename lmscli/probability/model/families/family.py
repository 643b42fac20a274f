"""What a named family of distributions provides, and how its parameters are spelled."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields
from typing import ClassVar

from lmscli.calculus.atoms import ONE, ZERO, Expr, variables_in
from lmscli.calculus.pieces import Piece
from lmscli.calculus.regions.constraints import Region, between, positive, zero
from lmscli.probability.model.laws import Law

FAMILIES: dict[str, type["Family"]] = {}
Spellings = tuple[Mapping[str, Callable[[Expr], Expr]], ...]
_HIGHEST_MOMENT = 200


@dataclass(frozen=True)
class Family(Law):
    """A named family of distributions of one variable.

    `spellings` gives, for each parameter, the keywords that can state it and how each is converted. Where they convert
    differently, books disagree, and a value with no keyword is refused. So are values with no keyword at all, unless
    the family `has_usual_order`.
    """

    spellings: ClassVar[Spellings]
    keyword_needs: ClassVar[Mapping[str, str]] = {}
    has_usual_order: ClassVar[bool] = True

    def __init_subclass__(cls) -> None:
        FAMILIES[cls.__name__] = cls

    def parameters(self) -> tuple[Expr, ...]:
        """Return the family's parameters, in the order of its fields."""
        return tuple(getattr(self, part.name) for part in fields(self))

    def ends(self) -> tuple[Expr, Expr]:
        """Return the least and the greatest value, which may be infinite."""
        raise NotImplementedError

    def density(self, x: Expr) -> Expr:
        """Return the density at x, or the probability of x in a discrete family, for x between the ends."""
        raise NotImplementedError

    def raw(self, k: int) -> Expr | None:
        """Return the raw moment E[Xᵏ], or None if it may be infinite and is left to integration."""
        return None

    def collapse(self) -> tuple[Expr, Expr] | None:
        """Return a parameter that can be zero, with the one value that the variable then takes; or None."""
        return None

    def moment(self, variables: tuple[Expr, ...], powers: tuple[Expr, ...]) -> Expr | None:
        """Return a raw moment of a small integer order, or None if it must be found by integration."""
        (power,) = powers
        return self.raw(int(power)) if power.is_Integer and 0 <= power <= _HIGHEST_MOMENT else None

    def support(self, variables: tuple[Expr, ...]) -> Region:
        """Return the interval between the family's least and greatest values."""
        low, high = self.ends()
        return between(low, variables[0], high)

    def pieces(self, variables: tuple[Expr, ...]) -> list[Piece]:
        """Return the density on its support, and an atom wherever a parameter leaves the variable no spread."""
        spread, value = self.collapse() or (ONE, ZERO)
        point = Piece(ONE, zero(spread), (), (value,))
        if spread == 0:
            return [point]
        whole = Piece(self.density(variables[0]), self.support(variables), variables, variables)
        return [whole.within([positive(spread)]), point] if variables_in(spread) else [whole]


def as_given(value: Expr) -> Expr:
    """Return a parameter's value with no conversion."""
    return value


def keywords(*words: str) -> dict[str, Callable[[Expr], Expr]]:
    """Return the spellings of a parameter whose keywords all mean the same."""
    return dict.fromkeys(words, as_given)
