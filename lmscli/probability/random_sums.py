"""The sum of a random number of independent copies."""

from collections.abc import Iterator
from dataclasses import dataclass

import sympy

from lmscli.probability.atoms import ONE, ZERO, Expr, variable
from lmscli.probability.constraints import Region, nonnegative, positive, span, zero
from lmscli.probability.laws import Law, Need, NoDensity
from lmscli.probability.measure import Piece
from lmscli.probability.model import Draw, joint

_MOST_COPIES = 30
_HIGHEST_MOMENT = 20


@dataclass(frozen=True)
class RandomSum(Law):
    """`most` is a bound on the count, perhaps infinite."""

    count: Expr
    summand: Law
    most: Expr

    @property
    def is_whole(self) -> bool:
        return self.summand.is_whole

    def parameters(self) -> tuple[Expr, ...]:
        return self.count, *self.summand.parameters()

    def needs(self) -> Iterator[Need]:
        yield Need("a whole number of terms", self.count, "whole")
        yield Need("a number of terms that is not negative", self.count, "spread")

    def moment(self, variables: tuple[Expr, ...], powers: tuple[Expr, ...]) -> Expr | None:
        """The sum's cumulants are the count times those of one term."""
        (power,), term = powers, (variable(f"{variables[0].name}_term"),)
        if not (power.is_Integer and 0 <= power <= _HIGHEST_MOMENT):
            return None
        own: list[Expr] = [ONE, *(self.summand.moment(term, (sympy.Integer(order),)) for order in range(1, power + 1))]
        cumulants, found = [ZERO], [ONE]
        for n in range(1, power + 1):
            ways = [sympy.binomial(n - 1, k - 1) for k in range(n + 1)]
            cumulants.append(sympy.expand(own[n] - sum(ways[k] * cumulants[k] * own[n - k] for k in range(1, n))))
            found.append(sympy.expand(sum(ways[k] * self.count * cumulants[k] * found[n - k] for k in range(1, n + 1))))
        return found[-1]

    def hull(self, variables: tuple[Expr, ...]) -> Region:
        return (nonnegative(variables[0]),) if span(self.summand.hull(variables), variables[0])[0] >= 0 else ()

    def pieces(self, variables: tuple[Expr, ...]) -> list[Piece]:
        name = variables[0].name
        empty = Piece(ONE, zero(self.count), (), (ZERO,))
        if self.count == 0:
            return [empty]
        if law := self.summand.summed(self.count):
            return [empty, *(part.within([positive(self.count)]) for part in law.pieces(variables))]
        self.summand.pieces((variable(f"each term of {name}"),))
        if self.most > _MOST_COPIES:
            raise NoDensity(
                f"The distribution of {name} was not found: sums of its terms have no named family, "
                f"and their number is not known to be at most {_MOST_COPIES}.",
                "Its moments are known, so linear-lms works.",
            )
        found = [empty]
        for count in [self.count] if self.count.is_Integer else range(1, self.most + 1):
            terms = [variable(f"{name}_{place + 1}", self.is_whole) for place in range(count)]
            parts = joint([Draw.of((term,), self.summand) for term in terms], Piece(outputs=(sympy.Add(*terms),)))
            found += [part.within(zero(self.count - count)) for part in parts]
        return found
