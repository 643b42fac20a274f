"""How heavy the tails of an expression can be, read off its form and the laws of its variables, with no integration.

Every bound here is a theorem, and none is sharp: `UNKNOWN` says only that the form gives no guarantee.
"""

from collections.abc import Iterable, Mapping, Set
from enum import IntEnum
from typing import NamedTuple

import sympy
from flint import acb, arb, fmpq

from lmscli.calculus.atoms import ONE, Expr, Pending, Unsolvable, is_integer_valued, variables_in
from lmscli.calculus.quadrature.evaluation import in_balls
from lmscli.calculus.regions.cells import cells
from lmscli.calculus.regions.constraints import Region, could_hold, joined, positive, span
from lmscli.calculus.regions.switches import STEPS, Choose, Switch
from lmscli.errors import NoAnswer
from lmscli.probability.model import families
from lmscli.probability.model.joint import Draw, Model
from lmscli.probability.model.laws import Density, Elliptical, KnownByMoments, Law, TableLaw
from lmscli.probability.model.random_sums import RandomSum

_BOUNDED = (*STEPS, sympy.sin, sympy.cos, sympy.atan, sympy.tanh, sympy.erf, sympy.erfc, sympy.asin, sympy.acos)
_AS_ARGUMENTS = (Switch, Choose, sympy.Abs, sympy.floor, sympy.ceiling, sympy.asinh)
_TINY = ONE / 10**60


class Tail(IntEnum):
    """What is guaranteed of a random quantity g, from the most to the least."""

    BOUNDED = 0
    EXPONENTIAL_MOMENTS = 1  # E[exp(t·|g|)] is finite for every t
    MOMENTS = 2  # E|g|ᵏ is finite for every k
    UNKNOWN = 3


class Growth(NamedTuple):
    """The size of a quantity: a factor with this `tail`, times powers of variables that are known by moments only.

    `degrees` maps each such variable to its power, as a share of the highest moment that it is known to have.
    """

    tail: Tail
    degrees: Mapping[Expr, Expr] = {}

    @property
    def has_mean(self) -> bool:
        """Whether a quantity of this size is sure to have a mean."""
        return self.tail < Tail.UNKNOWN and all(share <= 1 for share in self.degrees.values())

    @property
    def is_bounded(self) -> bool:
        """Whether a quantity of this size is bounded."""
        return self.tail == Tail.BOUNDED

    def power(self, exponent: Expr) -> "Growth":
        """Return the growth of the quantity raised to a positive number."""
        tail = Tail.MOMENTS if self.tail == Tail.EXPONENTIAL_MOMENTS and exponent > 1 else self.tail
        return Growth(tail, {own: share * exponent for own, share in self.degrees.items()})


BOUNDED, EXPONENTIAL_MOMENTS, MOMENTS, UNKNOWN = map(Growth, Tail)


def _of_sum(parts: Iterable[Growth]) -> Growth:
    tail, degrees = Tail.BOUNDED, dict[Expr, Expr]()
    for part in parts:
        tail = max(tail, part.tail)
        degrees |= {own: max(share, degrees.get(own, 0)) for own, share in part.degrees.items()}
    return Growth(tail, degrees)


def _of_product(parts: Iterable[Growth]) -> Growth:
    unbounded = [part for part in parts if not part.is_bounded]
    if len(unbounded) < 2:
        return _of_sum(unbounded)
    owners = {own for part in unbounded for own in part.degrees}
    degrees = {own: sum(part.degrees.get(own, 0) for part in unbounded) for own in owners}
    return Growth(max(Tail.MOMENTS, *(part.tail for part in unbounded)), degrees)


class Growths:
    """The growth of expressions in a model. The `known` expressions are held fixed, as they are in a conditional mean.

    That is sound because a conditional mean exists if the plain one does wherever they lie in a compact set.
    """

    def __init__(self, model: Model, known: Set[Expr] = frozenset()) -> None:
        self.model, self.known = model, known
        self._found: dict[Expr, Growth] = {}

    def of(self, expr: Expr) -> Growth:
        """Return what the form of the expression guarantees about its tails."""
        if expr not in self._found:
            growth = BOUNDED if self._is_fixed(expr) else self._of_random(expr)
            self._found[expr] = BOUNDED if not growth.has_mean and self._is_enclosed(expr) else growth
        return self._found[expr]

    def _is_fixed(self, expr: Expr) -> bool:
        return expr in self.known or self.model.drawn_in(expr) <= self.known

    def _is_enclosed(self, expr: Expr) -> bool:
        """Return whether ball arithmetic bounds the expression over the whole range of its variables."""
        if expr.is_Symbol or expr.free_symbols != self.model.drawn_in(expr) or expr.has(Pending):
            return False
        support = self.model.support(expr)
        box = {own: _as_ball(*span(support, own)) for own in expr.free_symbols}
        try:
            return bool(in_balls(expr)(box).is_finite())
        except NoAnswer:
            return False

    def _of_random(self, expr: Expr) -> Growth:
        if expr.is_Symbol:
            # In the order of drawing, so that a long chain needs no deep recursion.
            for draw in self.model.ancestry(expr):
                if not self._found.keys() >= set(draw.variables):
                    likes = {own: draw.law.tails_like(draw.variables, own) for own in draw.variables}
                    growth = self._of_draw(draw)
                    found = {own: growth if like is None else self.of(like) for own, like in likes.items()}
                    self._found |= {own: BOUNDED if own in self.known else found[own] for own in draw.variables}
            return self._found[expr]
        if isinstance(expr, _BOUNDED):
            return BOUNDED
        if expr.is_Add or isinstance(expr, _AS_ARGUMENTS):
            return _of_sum(map(self.of, expr.args))
        if expr.is_Mul:
            return _of_product(map(self.of, expr.args))
        if isinstance(expr, sympy.exp):
            return self._of_exponential(expr.args[0])
        if expr.is_Pow:
            return self._of_power(*expr.args)
        if isinstance(expr, sympy.sinh | sympy.cosh):
            return _of_sum(self._of_exponential(side * expr.args[0]) for side in (1, -1))
        if isinstance(expr, sympy.log):
            return self._of_logarithm(expr.args[0])
        if isinstance(expr, sympy.FallingFactorial | sympy.RisingFactorial) and expr.args[1].is_Integer:
            return self.of(expr.args[0]).power(expr.args[1]) if expr.args[1] >= 0 else UNKNOWN
        return UNKNOWN

    def _is_never_negative(self, expr: Expr) -> bool:
        return bool(expr.is_nonnegative) or not could_hold(joined(self.model.support(expr), [positive(-expr)]))

    def _of_exponential(self, exponent: Expr) -> Growth:
        rising = [term for term in sympy.Add.make_args(exponent) if not self.of(term).is_bounded]
        growth = _of_sum(self.of(term) for term in rising if not self._is_never_negative(-term))
        return {Tail.BOUNDED: BOUNDED, Tail.EXPONENTIAL_MOMENTS: MOMENTS}.get(growth.tail, UNKNOWN)

    def _of_power(self, base: Expr, exponent: Expr) -> Growth:
        if exponent.is_number:
            return (self.of(base) if exponent > 0 else self._of_reciprocal(base)).power(abs(exponent))
        if self._is_fixed(base) and base.is_number and base != 0:
            return self._of_exponential(exponent * sympy.log(abs(base)))
        size = self.of(base) if self._is_never_negative(exponent) else _of_sum([self.of(base), self.of(1 / base)])
        if size.is_bounded:
            return self._of_exponential(abs(exponent))
        is_light = self.of(exponent).is_bounded and not size.degrees
        return _of_sum([size, MOMENTS]) if is_light else UNKNOWN

    def _of_reciprocal(self, expr: Expr) -> Growth:
        if self._is_fixed(expr):
            return BOUNDED
        if expr.is_Mul or isinstance(expr, sympy.Abs):
            return _of_product(map(self._of_reciprocal, expr.args))
        if isinstance(expr, sympy.cosh) or self._is_away_from_zero(expr):
            return BOUNDED
        return UNKNOWN if (inverse := 1 / expr).is_Pow and inverse.base == expr else self.of(inverse)

    def _is_away_from_zero(self, expr: Expr) -> bool:
        if is_integer_valued(expr):  # a divisor is never zero, so an integer one is at least 1 in size
            return True
        return any(self._is_never_negative(side * expr - _TINY) for side in (1, -1))

    def _of_logarithm(self, inner: Expr) -> Growth:
        size = _of_sum([self.of(inner), self._of_reciprocal(inner)])
        if size.is_bounded or size.degrees:
            return size
        return EXPONENTIAL_MOMENTS if size.tail < Tail.UNKNOWN else UNKNOWN

    def _of_draw(self, draw: Draw) -> Growth:
        if isinstance(draw.law, Density):
            return self._of_density(draw.law.support(draw.variables), draw.variables)
        return self._of_law(draw.law, draw.variables[0])

    def _of_law(self, law: Law, own: Expr) -> Growth:
        match law:
            case families.Uniform() | families.DiscreteUniform() | families.Binomial() | families.Beta():
                return _of_sum(map(self.of, law.ends()))
            case TableLaw():
                return _of_sum(self.of(value) for values, _ in law.rows for value in values)
            case families.Normal():
                noise = _of_product([self.of(law.variance).power(ONE / 2), EXPONENTIAL_MOMENTS])
                return _of_sum([self.of(law.mean), noise])
            case families.Poisson():
                return EXPONENTIAL_MOMENTS if (mean := self.of(law.mean)).is_bounded else _of_sum([mean, MOMENTS])
            case families.Gamma():
                return _of_product([self.of(law.shape), self._of_reciprocal(law.rate), MOMENTS])
            case families.Pascal():
                return _of_product([self.of(law.r), self._of_reciprocal(law.p), MOMENTS])
            case families.Laplace():
                return _of_sum([self.of(law.mean), _of_product([self.of(law.scale), MOMENTS])])
            case families.Rayleigh():
                return _of_product([self.of(law.scale), EXPONENTIAL_MOMENTS])
            case families.LogNormal():
                logarithm = self._of_law(families.Normal(law.mu, law.variance), own)
                return MOMENTS if logarithm.tail <= Tail.EXPONENTIAL_MOMENTS else UNKNOWN
            case RandomSum():
                return _of_product([self.of(law.count), self._of_law(law.summand, own)])
            case KnownByMoments():
                return self._of_moments(law, own)
            case Elliptical():  # its moments are taken to be finite, and a note says so
                return _of_sum([MOMENTS, *map(self.of, law.parameters())])
        return UNKNOWN

    def _of_moments(self, law: KnownByMoments, own: Expr) -> Growth:
        given = [*law.raw.items(), *([] if law.variance is None else [(2, law.variance)])]
        if not given:
            return UNKNOWN
        scale = _of_sum(self.of(sympy.S(moment)).power(ONE / order) for order, moment in given)
        return _of_product([scale, Growth(Tail.MOMENTS, {own: ONE / max(order for order, _ in given)})])

    def _of_density(self, region: Region, variables: tuple[Expr, ...]) -> Growth:
        """Bound the variables by their region alone. On an unbounded one, only integration can tell."""
        whole = joined(region, self.model.support(*(part.expr for part in region)))
        if all(end.is_finite for own in variables for end in span(whole, own)):
            return BOUNDED
        try:
            limits = list(_limits(region, variables))
        except Unsolvable:
            return UNKNOWN
        if any(end.is_infinite or not is_defined_everywhere(end) for end in limits):
            return UNKNOWN
        parents = _of_sum(map(self.of, self.model.drawn_in(*limits) - set(variables)))
        return parents if parents.is_bounded else UNKNOWN if parents.degrees else _of_sum([parents, MOMENTS])


def _as_ball(low: Expr, high: Expr) -> acb:
    if low.is_infinite or high.is_infinite:
        return acb(arb(0, "inf"))
    return acb(arb(fmpq(low.p, low.q)).union(arb(fmpq(high.p, high.q))))


def _limits(region: Region, variables: tuple[Expr, ...]) -> Iterable[Expr]:
    """Yield the limits of every variable in an iterated integral over the region."""
    for cell in cells(region, variables[-1]) if variables else ():
        yield from (cell.low, cell.high, *_limits(cell.region, variables[:-1]))


def is_defined_everywhere(expr: Expr) -> bool:
    """Return whether the expression plainly has no pole, so that a factor of zero can cancel it."""
    if expr.is_Atom or not variables_in(expr) or isinstance(expr, _BOUNDED):
        return True
    if expr.is_Pow:
        return bool(expr.exp.is_number and expr.exp.is_positive) and is_defined_everywhere(expr.base)
    is_plain = expr.is_Add or expr.is_Mul or isinstance(expr, _AS_ARGUMENTS)
    return is_plain and all(map(is_defined_everywhere, expr.args))
