"""The likelihood of N samples: a product over the index, and so a function of a few sums and extremes."""

from collections.abc import Iterator, Sequence, Set
from functools import cached_property
from typing import NamedTuple

import sympy

from lmscli.algebra import sums
from lmscli.algebra.aggregates import Minimum
from lmscli.algebra.symbolic import expression_text, symbol
from lmscli.calculus.atoms import ONE, ZERO, Expr, Stepped
from lmscli.calculus.expansion import expand_in
from lmscli.calculus.regions.cells import sign_in
from lmscli.calculus.regions.constraints import NEVER, Constraint, Region, closure, joined, nonnegative
from lmscli.calculus.scalars import plain
from lmscli.errors import NotFound
from lmscli.probability.inference.conditioning import CANNOT_OCCUR, Impossible
from lmscli.probability.model.joint import Model
from lmscli.probability.samples.data import Data
from lmscli.probability.samples.densities import JointDensity, joint_density, logarithm
from lmscli.probability.samples.model import NotByIndex, Plate, Quantity, SampleModel, with_angles_split
from lmscli.probability.samples.stand_ins import StandIns
from lmscli.probability.samples.statistics import families_in, with_statistics


class LikelihoodFactor(NamedTuple):
    """The density of the observations at one index of a plate or, with no plate, of those outside the families.

    `values` are the observations in the variables of `model`, and `context` is the range of all that is given.
    """

    plate: Plate | None
    observations: list[Quantity]
    model: Model
    values: list[Expr]
    density: JointDensity
    context: Region

    @property
    def log(self) -> Expr:
        """The logarithm of the density, in the density's own symbols."""
        return logarithm(self.density.formula, joined(self.context, self.density.region))

    def named(self, expr: Expr) -> Expr:
        """Return an expression in the density's symbols as a formula in the user's names, at a general index."""
        own = expr.xreplace({x: each.formula for x, each in zip(self.density.symbols, self.observations, strict=True)})
        return self.plate.indexed(own) if self.plate else plain(own)

    def summed(self, expr: Expr) -> Expr:
        """Return the sum over the index of an expression in the density's symbols."""
        plate = self.plate
        return sums.total(self.named(expr), plate.counter, plate.first, plate.last) if plate else self.named(expr)

    def as_value(self, expr: Expr) -> Expr:
        """Return an expression in the density's symbols as a random variable of the model."""
        return expr.xreplace(dict(zip(self.density.symbols, self.values, strict=True)))


class InStatistics(NamedTuple):
    """A log-likelihood with a symbol for each statistic. It holds in `support`, and the statistics lie in `facts`."""

    log: Expr
    support: Region
    facts: Region
    stand_ins: StandIns


class Likelihood:
    """The likelihood of `parameters`, which are fixed symbols or else variables outside the families.

    Raises NotByIndex unless the members are independent given the parameters, and NoAnswer if they have no density.
    """

    def __init__(self, sample: SampleModel, observations: Sequence[Quantity], parameters: Set[Expr]) -> None:
        self.sample, self.parameters = sample, parameters
        self.symbols = {symbol(own.name) for own in parameters}
        plates = list(dict.fromkeys(own.plate for own in observations))
        groups = [[own for own in observations if own.plate is plate] for plate in plates]
        self.factors = [
            self._factor(plate, group, len(plates) == 1) for plate, group in zip(plates, groups, strict=True)
        ]

    def _factor(self, plate: Plate | None, observations: list[Quantity], is_alone: bool) -> LikelihoodFactor:
        sample, model, values = self.sample, self.sample.model, [own.value for own in observations]
        if plate is None and any(families_in(sample, own) for own in values):
            if not is_alone:
                raise NotByIndex("A family is observed together with a statistic, and they are not independent.")
            model, values, _ = with_statistics(sample, values)
        if plate and (hidden := sample.ancestors(*values) & sample.common_variables - self.parameters):
            name = min(own.name for own in hidden)
            raise NotByIndex(f"The samples all depend on the random {name}, so their likelihood is not a product.")
        given = {own for draw in model.ancestry(*values) for own in draw.variables} & {
            *self.parameters,
            *sample.indices,
        }
        density = joint_density(model, values, given)
        return LikelihoodFactor(plate, observations, model, values, density, model.support(*given))

    @cached_property
    def log(self) -> Expr:
        """The log-likelihood, as a formula in the sums of the samples."""
        return sympy.Add(*(own.summed(with_angles_split(own.log, self.parameters)) for own in self.factors))

    def moving_bounds(self) -> list[tuple[LikelihoodFactor, Constraint]]:
        """Return the constraints on one sample that involve a parameter."""
        bounds = ((own, part) for own in self.factors for part in own.density.region)
        return [(own, part) for own, part in bounds if part.expr.free_symbols & self.parameters]

    @cached_property
    def bounds(self) -> list[Expr]:
        """The formulas in the least and greatest samples that are not negative where the likelihood is positive."""
        gaps = [(own, part.expr) for own, part in self.moving_bounds()]
        for factor, gap in list(gaps):
            rest, moving = gap.as_independent(*self.parameters, as_Add=True)
            if rest != 0 and (factor, gap) in gaps and (factor, moving - rest) in gaps:  # −θ ≤ x ≤ θ is |x| ≤ θ
                gaps = [each for each in gaps if each not in ((factor, gap), (factor, moving - rest))]
                gaps.append((factor, moving - abs(rest)))
        return [self._for_every_member(own, gap) for own, gap in gaps]

    def _for_every_member(self, factor: LikelihoodFactor, gap: Expr) -> Expr:
        plate = factor.plate
        if plate is None:
            return factor.named(gap)

        def varies(expr: Expr) -> bool:
            return plate.varies(expr) or expr.has(*factor.density.symbols)

        parts = expand_in(gap, self.parameters)
        rest = parts.pop(ONE, ZERO)
        scale, region = next(iter(parts.values())), joined(factor.context, factor.density.region)
        if len(parts) == 1 and varies(scale) and (side := sign_in(region, scale)):
            parts, rest = dict.fromkeys(parts, side * ONE), side * rest / scale
        moving = sympy.Add(*(feature * scale for feature, scale in parts.items()))
        if varies(moving):
            text = expression_text(factor.named(gap))
            raise NotByIndex(f"The bound {text} >= 0 cannot be put in terms of the least or the greatest sample.")
        return plain(moving) + sums.order_statistic(Minimum, factor.named(rest), plate.counter, plate.first, plate.last)

    def in_statistics(self) -> InStatistics:
        """Return the kernel of the log-likelihood, with a symbol for each statistic."""
        stand_ins = StandIns(self.sample, self.symbols)
        singles = [own for factor in self.factors if not factor.plate for own in factor.observations]
        names = {own for each in singles for own in each.formula.free_symbols if own.name in self.sample.model.values}

        def masked(expr: Expr) -> Expr:
            found = stand_ins.masked(expr)
            return found.xreplace({own: stand_ins.symbol_for(own) for own in sympy.ordered(names & found.free_symbols)})

        log = masked(self.kernel)
        support = joined(nonnegative(masked(own)) for own in self.bounds)
        totals = [nonnegative(masked(own)) for own in self._sure_totals() if stand_ins.has_all_of(own)]
        return InStatistics(log, support, joined(stand_ins.region(), totals), stand_ins)

    @cached_property
    def kernel(self) -> Expr:
        """The terms of the log-likelihood that involve a parameter."""
        parts = expand_in(self.log, self.symbols)
        return sympy.Add(*(feature * factor for feature, factor in parts.items() if feature != 1))

    def _sure_totals(self) -> Iterator[Expr]:
        """Yield formulas in the statistics that cannot be negative, whatever the parameters are."""
        for own in self.factors:
            fixed = [part.expr for part in own.density.region if part.expr.free_symbols.isdisjoint(self.parameters)]
            yield from map(own.summed, [*fixed, *own.density.remainders])
            if plate := own.plate:
                for gap in fixed:
                    yield sums.order_statistic(Minimum, own.named(gap), plate.counter, plate.first, plate.last)
                    yield -sums.order_statistic(Minimum, -own.named(gap), plate.counter, plate.first, plate.last)

    def require_possible(self, data: Data) -> None:
        """Raise Impossible if some observed value lies outside the support, whatever the parameters are."""
        for own in self.factors:
            plate, density = own.plate, own.density
            fixed = tuple(part for part in density.region if part.expr.free_symbols.isdisjoint(self.parameters))
            integers = [x for x in density.symbols if x.is_integer]
            if not (fixed or integers or density.inside != 1):
                continue
            if plate and not (plate.size.is_Integer and plate.members.keys() & set(map(symbol, data.members))):
                continue
            checks = [*(part.expr for part in closure(fixed)), density.inside - 1]
            is_uniform = not plate or not any(map(plate.varies, checks))
            seen = set()
            for place in range(int(plate.first), int(plate.last) + 1) if plate else [0]:
                at = sympy.Integer(place)
                values = tuple(
                    data.of(plate.at(each.formula, at) if plate else each.formula) for each in own.observations
                )
                if is_uniform and values in seen:
                    continue
                seen.add(values)
                point = dict(zip(density.symbols, values, strict=True))
                gaps = (data.of(plate.at(gap, at) if plate else gap).xreplace(point) for gap in checks)
                is_outside = any(gap.is_negative if gap.is_Rational else nonnegative(gap) == NEVER for gap in gaps)
                if is_outside or any(point[x].is_number and not point[x].is_integer for x in integers):
                    raise Impossible(CANNOT_OCCUR)
        if any(not (gap := data.of(own)).free_symbols and nonnegative(gap) == NEVER for own in self._sure_sums(data)):
            raise Impossible(CANNOT_OCCUR)

    def _sure_sums(self, data: Data) -> list[Expr]:
        """Return what cannot be negative if statistics were given in place of the samples."""
        return [] if all(own.is_Symbol for own in data.values) else list(self._sure_totals())

    def require_smooth_cases(self) -> None:
        """Raise NotFound if a parameter moves the boundary between two cases of the density."""
        for own in self.factors:
            steps = (own.density.formula * own.density.inside).atoms(Stepped, sympy.floor, sympy.ceiling, sympy.sign)
            if any(step.free_symbols & self.parameters for step in steps):
                raise NotFound("The density has cases whose boundaries move with the unknown, so it is not regular.")
