"""The sum of a random number of independent copies."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import comb, factorial

import sympy
from flint import fmpq, fmpq_poly

from lmscli.algebra.scope import assumed, current
from lmscli.algebra.symbolic import rational
from lmscli.calculus.atoms import ONE, ZERO, Expr, Pending, variable, variables_in
from lmscli.calculus.expansion import expand_in, reduced
from lmscli.calculus.measure import integrated, total_of
from lmscli.calculus.pieces import Piece, listed
from lmscli.calculus.regions.branches import overlaid
from lmscli.calculus.regions.constraints import Constraint, Region, between, joined, nonnegative, positive, span, zero
from lmscli.calculus.simplification.simplify import simplified
from lmscli.probability.model.families import Uniform
from lmscli.probability.model.joint import Draw, joint
from lmscli.probability.model.laws import Law, NoDensity, Requirement

_MOST_COPIES = 30
_FEW_COPIES = 3
_FEW_VALUES = 4
_MOST_TOTALS = 5_000
_HIGHEST_MOMENT = 20


@dataclass(frozen=True)
class RandomSum(Law):
    """The sum of `count` independent terms of the law `summand`. `most` bounds the count, and may be infinite."""

    count: Expr
    summand: Law
    most: Expr

    @property
    def is_integer_valued(self) -> bool:
        """Whether each term, and so the sum, is an integer."""
        return self.summand.is_integer_valued

    def parameters(self) -> tuple[Expr, ...]:
        """Return the number of terms, and the parameters of a term's law."""
        return self.count, *self.summand.parameters()

    def requirements(self) -> Iterator[Requirement]:
        """Yield the conditions that the number of terms is an integer and is not negative."""
        yield Requirement("a whole number of terms", self.count, "integer")
        yield Requirement("a number of terms that is not negative", self.count, "spread")

    def moment(self, variables: tuple[Expr, ...], powers: tuple[Expr, ...]) -> Expr | None:
        """Return a raw moment of the sum, whose cumulants are the count times those of one term."""
        (power,), term = powers, (variable(f"{variables[0].name}_term"),)
        if not (power.is_Integer and 0 <= power <= _HIGHEST_MOMENT):
            return None
        own: list[Expr] = [ONE, *(self.summand.moment(term, (sympy.Integer(order),)) for order in range(1, power + 1))]
        if None in own:
            return None
        cumulants, found = [ZERO], [ONE]
        for n in range(1, power + 1):
            ways = [sympy.binomial(n - 1, k - 1) for k in range(n + 1)]
            cumulants.append(sympy.expand(own[n] - sum(ways[k] * cumulants[k] * own[n - k] for k in range(1, n))))
            found.append(sympy.expand(sum(ways[k] * self.count * cumulants[k] * found[n - k] for k in range(1, n + 1))))
        return found[-1]

    def support(self, variables: tuple[Expr, ...]) -> Region:
        """Return that the sum is not negative if no term can be, and otherwise no constraint."""
        return (nonnegative(variables[0]),) if span(self.summand.support(variables), variables[0])[0] >= 0 else ()

    def pieces(self, variables: tuple[Expr, ...]) -> list[Piece]:
        """Return the law of the sum, with an atom at 0 for no terms.

        Raises NoDensity if the terms have no density, or if they are too many and their sum has no named family.
        """
        name = variables[0].name
        empty = Piece(ONE, zero(self.count), (), (ZERO,))
        if self.count == 0:
            return [empty]
        if law := self.summand.summed(self.count):
            return [empty, *(part.within([positive(self.count)]) for part in law.pieces(variables))]
        self.summand.pieces((variable(f"each term of {name}"),))  # raises NoDensity if the terms have none
        if self.most > _MOST_COPIES and (parts := self._by_tallies(name)):
            return parts
        if self.most > _MOST_COPIES:
            raise NoDensity(
                f"The distribution of {name} was not found: sums of its terms have no named family, "
                f"and their number is not known to be at most {_MOST_COPIES}.",
                "Its moments are known, so linear-lms works.",
            )
        found = [empty]
        for count in [self.count] if self.count.is_Integer else range(1, self.most + 1):
            terms = [variable(f"{name}_{place + 1}", self.is_integer_valued) for place in range(count)]
            parts = _convolved(self.summand, int(count), variables[0]) if count > _FEW_COPIES else []
            parts = parts or joint([Draw.of((t,), self.summand) for t in terms], Piece(outputs=(sympy.Add(*terms),)))
            found += [part.within(zero(self.count - count)) for part in parts]
        return found

    def _by_tallies(self, name: str) -> list[Piece]:
        """Return the law of many terms that each take a few values, or no pieces for other terms."""
        term = variable(f"{name}_term", self.is_integer_valued)
        rows = listed(self.summand.pieces((term,)))
        if any(row.variables or row.region for row in rows):
            return []
        values, chances = [row.outputs[0] for row in rows], [row.weight for row in rows]
        if self.count.is_Integer and all(v.is_Integer for v in values) and all(p.is_Rational for p in chances):
            return _by_generating_function(values, chances, int(self.count))
        if len(rows) > _FEW_VALUES:
            return []
        # How often each value occurs is multinomial.
        free = tuple(variable(f"{name}_{place + 1}", integer=True) for place in range(len(rows) - 1))
        tallies = [self.count - sum(free), *free]
        ways = (chance**tally / sympy.factorial(tally) for chance, tally in zip(chances, tallies, strict=True))
        total = sympy.expand(sum(value * tally for value, tally in zip(values, tallies, strict=True)))
        return [
            Piece(sympy.factorial(self.count) * sympy.Mul(*ways), joined(map(nonnegative, tallies)), free, (total,))
        ]

    def transform(self, variables: tuple[Expr, ...], rate: Expr) -> Expr | None:
        """Return the mean of exp(rate·sum) given the number of terms, as a power of that of one term.

        It is None if the sum has a named family, or if the law of a term depends on a random variable.
        """
        if self.summand.summed(self.count) or any(map(variables_in, self.summand.parameters())):
            return None
        term = variable(f"{variables[0].name}_term", self.is_integer_valued)
        each = integrated(joint([Draw.of((term,), self.summand)], Piece(sympy.exp(rate * term))))
        return simplified(total_of(each)) ** self.count


def _by_generating_function(values: list[Expr], chances: list[Expr], count: int) -> list[Piece]:
    low = min(values)
    if count * (max(values) - low) > _MOST_TOTALS:
        return []
    single = sum(fmpq_poly([0] * (v - low) + [fmpq(p.p, p.q)]) for v, p in zip(values, chances, strict=True))
    totals = enumerate((single**count).coeffs(), count * low)
    return [Piece(rational(chance), outputs=(sympy.Integer(total),)) for total, chance in totals if chance]


def _sum_of_uniforms(summand: Uniform, count: int, total: Expr) -> Iterator[Piece]:
    """Yield the Irwin-Hall density, which is one polynomial between each two multiples of the width."""
    width, start = summand.high - summand.low, count * summand.low
    steps, density = sympy.Poly(total), sympy.Poly(0, total)
    for k in range(count):
        density += (-1) ** k * comb(count, k) * (steps - k) ** (count - 1)
        weight = density.as_expr().xreplace({total: (total - start) / width}) / (width * factorial(count - 1))
        yield Piece(weight, between(start + k * width, total, start + (k + 1) * width), (total,), (total,))


def _gathered(weights: list[Expr], total: Expr) -> Expr:
    weight = sympy.Add(*weights)
    if weight.is_polynomial(total):
        return reduced(weight)
    return sympy.Add(*(factor * term for term, factor in expand_in(weight, {total}).items()))


def _convolved(summand: Law, count: int, total: Expr) -> list[Piece]:
    """Return the density of the sum by adding one term at a time, or no pieces if that has no closed form."""
    term = variable(f"{total.name}_term")
    single = [] if summand.is_integer_valued else summand.pieces((term,))
    if not single or any(part.variables != (term,) for part in single) or any(map(variables_in, summand.parameters())):
        return []
    if isinstance(summand, Uniform):
        return list(_sum_of_uniforms(summand, count, total))
    key = "partial sums", total, tuple(single), assumed()
    known: list[list[Piece]] = current().once(key, list)
    if not known:
        known.append([Piece(part.weight, part.region).at({term: total}) for part in single])
    while len(known) < count and known[-1]:
        before = [piece.at({total: term}) for piece in known[-1]]
        last = [piece.at({total: total - term}) for piece in known[0]]
        pieces = integrated(
            Piece(old.weight * new.weight, joined(old.region, new.region), (term,)) for old in before for new in last
        )
        # Single points carry nothing, and with every end open, like stretches coincide.
        layers = ((joined(Constraint.of(expr, True) for expr, _ in piece.region), piece.weight) for piece in pieces)
        sums = [Piece(_gathered(weights, total), region) for region, weights in overlaid(layers) if weights]
        known.append([] if any(piece.weight.has(Pending) for piece in sums) else sums)
    return [Piece(piece.weight, piece.region, (total,), (total,)) for piece in known[min(count, len(known)) - 1]]
