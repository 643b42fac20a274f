"""The laws of statistics that are known for every N.

They are those of one member, of linear statistics of normal members, of a sum of identical terms whose family is
closed under sums, of the least, the greatest and the middle of identical terms, and of the spread of normal ones.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import NamedTuple

import sympy

from lmscli.algebra.aggregates import Maximum, Median, Member, Minimum, Total
from lmscli.algebra.scalar import POSITIVE, scalar
from lmscli.calculus.atoms import ONE, ZERO, Expr, is_integer_valued, variable
from lmscli.calculus.expansion import cancels, coefficients
from lmscli.calculus.measure import integrated, total_of
from lmscli.calculus.pieces import Piece
from lmscli.calculus.regions.cells import cells, sign_in
from lmscli.calculus.regions.constraints import Region, joined, nonnegative, positive, substituted
from lmscli.calculus.regions.switches import IsZero
from lmscli.calculus.simplification.simplify import simplified
from lmscli.probability.model.families import Bernoulli, Gamma, Poisson
from lmscli.probability.model.laws import Law, NoDensity
from lmscli.probability.samples.densities import is_gaussian, joint_density, logarithm, normal_density
from lmscli.probability.samples.model import NotByIndex, Plate, SampleModel, held_fixed, without_context

REST = "rest"  # the name in the working of the sum or extreme of all members but one


class Statistic(NamedTuple):
    """An aggregate of this `kind` over a `term`, which is a value of the model, or the term's Member at a `place`."""

    kind: type
    term: Expr
    plate: Plate
    place: Expr | None = None


class UnknownLaw(NotByIndex, NoDensity):
    """The moments of some statistics can be found, but not their whole law."""

    def __init__(self, message: str = "", hint: str = "", span: None = None) -> None:
        super().__init__(message or "This needs the law of a statistic, which is not known for every N.", hint, span)


@dataclass(frozen=True)
class SpreadLaw(Law):
    """The law of Σ(X − mean(X))² for `size` identical normal terms of this `variance`.

    It is the variance times a chi-square with size − 1 degrees of freedom, independent of the mean (Cochran).
    """

    size: Expr
    variance: Expr

    @property
    def _gamma(self) -> Gamma:
        return Gamma((self.size - 1) / 2, 1 / (2 * self.variance))

    def parameters(self) -> tuple[Expr, ...]:
        """Return the variance of a term."""
        return (self.variance,)

    def support(self, variables: tuple[Expr, ...]) -> Region:
        """Return the values that are not negative."""
        return self._gamma.support(variables)

    def tails_like(self, variables: tuple[Expr, ...], own: Expr) -> Expr:
        """Return the variance of a term, for a chi-square has every moment."""
        return self.variance

    def moment(self, variables: tuple[Expr, ...], powers: tuple[Expr, ...]) -> Expr | None:
        """Return a moment of an integer order, which holds for one term too, or None for any other order."""
        return self._gamma.moment(variables, powers)

    def pieces(self, variables: tuple[Expr, ...]) -> list[Piece]:
        """Return the density, on the condition that there are several terms. One term has no spread."""
        if not scalar(self.size - 1).assume(POSITIVE):
            return [Piece(ONE, (), (), (ZERO,))]
        return self._gamma.pieces(variables)


def spread_law(sample: SampleModel, total: Statistic, squares: Statistic) -> SpreadLaw | None:
    """Return the law of the spread if the statistics are the sum and the sum of squares of identical normal terms."""
    term, plate = total.term, total.plate
    draws = [draw for draw in sample.model.ancestry(term) if draw.variables[0] in sample.member_variables]
    if (total.kind, squares.kind) != (Total, Total) or not cancels(term**2 - squares.term):
        return None
    if not is_gaussian(draws, [term]) or plate.varies(mean := sample.given_common(term)):
        return None
    variance = sympy.expand(sample.given_common(term**2) - mean**2)
    is_spread = not plate.varies(variance) and sign_in(sample.model.support(variance), variance) == 1
    return SpreadLaw(plate.size, variance) if is_spread else None


def statistic_pieces(
    sample: SampleModel,
    statistics: Sequence[Statistic],
    variables: tuple[Expr, ...],
    cumulant: Callable[[tuple[int, ...]], Expr],
) -> list[Piece]:
    """Return the law of the statistics, given the variables outside the families. Raises UnknownLaw if none is."""
    terms, kinds = [own.term for own in statistics], {own.kind for own in statistics}
    draws = [draw for draw in sample.model.ancestry(*terms) if draw.variables[0] in sample.member_variables]
    if kinds == {Member}:
        return _of_one_member(sample, statistics)
    if kinds <= {Total, Member} and is_gaussian(draws, terms):
        places = range(len(terms))

        def of(*chosen: int) -> Expr:
            return cumulant(tuple(map(chosen.count, places)))

        density = normal_density(variables, list(map(of, places)), [[of(j, k) for k in places] for j in places])
        return [Piece(density, (), variables, variables)]
    if kinds == {Total} and len(terms) == 1:
        return _of_sum(sample, statistics[0], variables[0], statistics[0].plate.size)
    if len(terms) == 2 and kinds in ({Total, Member}, {Maximum, Member}, {Minimum, Member}):
        return _of_member_and_aggregate(sample, statistics)
    if kinds == {Median} and len(terms) == 1:
        return _of_median(sample, statistics[0], variables[0])
    if kinds <= {Minimum, Maximum} and len(set(terms)) == 1:
        return _of_extremes(sample, statistics, variables, statistics[0].plate.size)
    raise UnknownLaw


def _given(sample: SampleModel, *terms: Expr) -> set[Expr]:
    return sample.ancestors(*terms) - sample.member_variables


def _of_one_member(sample: SampleModel, statistics: Sequence[Statistic]) -> list[Piece]:
    terms, (_, _, plate, place) = tuple(own.term for own in statistics), statistics[0]
    given = _given(sample, *terms)
    found = []
    for piece in without_context(held_fixed(sample.model, given).pieces(ONE, terms), sample.model.support(*given)):
        copies = {own: variable(f"{own.name}′{place}", bool(own.is_integer)) for own in piece.variables}
        moved = {own: plate.at(own, place) for own in (plate.index, *plate.members)}
        found.append(replace(piece.at(copies | moved), variables=tuple(copies.values())))
    return found


def _of_member_and_aggregate(sample: SampleModel, statistics: Sequence[Statistic]) -> list[Piece]:
    """Return the joint law of one member and a sum or an extreme, which combines its term with that of the others."""
    member, whole = statistics if statistics[0].kind is Member else statistics[::-1]
    if not scalar(size := whole.plate.size - 1).assume(POSITIVE):
        raise UnknownLaw
    rest = variable(f"{REST}′{member.place}", sample.model.takes_integer_values(whole.term))
    laws = _of_sum(sample, whole, rest, size) if whole.kind is Total else _of_extremes(sample, [whole], (rest,), size)
    found = []
    for one, others in product(_of_one_member(sample, [member, member._replace(term=whole.term)]), laws):
        region, variables = joined(one.region, others.region), one.variables + others.variables
        for case, value in _combined(whole.kind, one.outputs[1], others.outputs[0]):
            outputs = (one.outputs[0], value) if member is statistics[0] else (value, one.outputs[0])
            found.append(Piece(one.weight * others.weight, joined(region, case), variables, outputs))
    return found


def _combined(kind: type, first: Expr, second: Expr) -> list[tuple[Region, Expr]]:
    """Return the cases of the sum, the greater or the lesser of two values."""
    if kind is Total:
        return [((), first + second)]
    lead = first - second if kind is Maximum else second - first
    return [((nonnegative(lead),), first), ((positive(-lead),), second)]


def _drawn_law(sample: SampleModel, term: Expr) -> Law | None:
    """Return the law of a term that is one drawn variable, whose parameters involve no other family."""
    draw = sample.model.draws[sample.model.places[term]] if term in sample.member_variables else None
    return draw.law if draw and len(draw.variables) == 1 and draw.parents.isdisjoint(sample.member_variables) else None


def _of_sum(sample: SampleModel, statistic: Statistic, total: Expr, size: Expr) -> list[Piece]:
    """Return the law of the sum of `size` terms: all of them or, if they are identical, any number."""
    term, plate = statistic.term, statistic.plate
    law = _drawn_law(sample, term)
    if isinstance(law, Poisson) and size == plate.size:
        return Poisson(sample.summed(law.mean, plate)).pieces((total,))
    if law and not any(map(plate.varies, law.parameters())) and (summed := law.summed(size)):
        return summed.pieces((total,))
    is_binary = sample.model.takes_integer_values(term) and sample.given_common(term**2 - term) == 0
    if is_binary and not plate.varies(chance := sample.given_common(term)):
        return Bernoulli(chance).summed(size).pieces((total,))
    x, density, region, context = _identical_density(sample, statistic)
    found = cells(joined(context, region), x)
    if len(found) != 1 or x.is_integer or found[0].low.is_infinite == found[0].high.is_infinite:
        raise UnknownLaw
    # The term is end ± y. It is a gamma variable if y times the slope of its log-density is shape − 1 − rate·y.
    side, end = (1, found[0].low) if found[0].high.is_infinite else (-1, found[0].high)
    y = variable("y′")
    inside = joined(context, [positive(y)])
    slope = logarithm(simplified(density.xreplace({x: end + side * y}), inside), inside).diff(y)
    line = coefficients(sympy.expand_mul(simplified(y * slope, inside)), y)
    if not line or len(line) != 2:
        raise UnknownLaw
    (piece,) = Gamma(size * (line[0] + 1), -line[1]).pieces((y,))
    piece = piece.at({y: side * (total - size * end)})
    return [replace(piece, variables=(total,), outputs=(total,))]


def _identical_density(sample: SampleModel, statistic: Statistic) -> tuple[Expr, Expr, Region, Region]:
    """Return the symbol, density and support of a term that is alike at every index, and the support of the rest."""
    given = _given(sample, statistic.term)
    (x,), density, region, inside, _ = joint_density(sample.model, [statistic.term], given)
    if statistic.plate.varies(density) or any(statistic.plate.varies(part.expr) for part in region):
        raise UnknownLaw("The law of this statistic is found only if its terms all have the same law.")
    if not x.is_integer and inside.has(IsZero):
        raise UnknownLaw
    return x, density * inside, region, sample.model.support(*given - sample.indices)


def _chance(x: Expr, density: Expr, region: Region, around: Region) -> Expr:
    """Return the probability that one term lies in a region, as a function of symbols that meet `around`."""
    pieces = integrated([Piece(density, joined(around, region), (x,))])
    return simplified(total_of(without_context(pieces, around)), around)


def _of_median(sample: SampleModel, statistic: Statistic, middle: Expr) -> list[Piece]:
    """Return the law of the middle one of 2m + 1 continuous terms: m lie below it, and m above."""
    x, density, region, context = _identical_density(sample, statistic)
    size = statistic.plate.size
    if x.is_integer or not is_integer_valued(half := sympy.expand((size - 1) / 2)):
        raise UnknownLaw("The law of a median is found only for an odd number of continuous samples, such as 2*m + 1.")
    support = substituted(region, {x: middle})
    below = _chance(x, density, joined(region, [nonnegative(middle - x)]), joined(context, support))
    ways = sympy.factorial(size) / sympy.factorial(half) ** 2
    weight = ways * density.xreplace({x: middle}) * below**half * (1 - below) ** half
    return [Piece(weight, support, (middle,), (middle,))]


def _of_extremes(
    sample: SampleModel, statistics: Sequence[Statistic], variables: tuple[Expr, ...], size: Expr
) -> list[Piece]:
    """Return the law of the least or the greatest of `size` terms, or of both, from the distribution of one term."""
    x, density, region, context = _identical_density(sample, statistics[0])
    ends = dict(zip((own.kind for own in statistics), variables, strict=True))
    support = joined(*(substituted(region, {x: own}) for own in variables))
    if len(ends) == 2:
        support = joined(support, [nonnegative(ends[Maximum] - ends[Minimum])])

    def all_between(is_low_strict: bool = False, is_high_strict: bool = False) -> Expr:
        """Return the probability that one term lies between the extremes."""
        gaps = [x - ends[Minimum] - int(is_low_strict)] if Minimum in ends else []
        gaps += [ends[Maximum] - x - int(is_high_strict)] if Maximum in ends else []
        return _chance(x, density, joined(region, map(nonnegative, gaps)), joined(context, support))

    if x.is_integer:
        if len(ends) == 2:
            raise UnknownLaw
        weight = all_between() ** size - all_between(True, True) ** size
    else:
        ways = size if len(ends) == 1 else size * (size - 1)
        if ways == ZERO:
            raise UnknownLaw
        heights = sympy.Mul(*(density.xreplace({x: own}) for own in variables))
        weight = ways * heights * all_between() ** (size - len(ends))
    return [Piece(weight, support, variables, variables)]
