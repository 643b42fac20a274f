"""Linear estimation from N samples.

One member is x = h₀(n) + H(n)·φ + e, where φ are functions of the variables outside the families, or of the fixed
unknowns, and the errors e are uncorrelated with covariance D(n). The few sums Σ Hᵀ·D⁻¹·x then hold all that a linear
estimator can use, so the problem becomes an ordinary one with those sums as its observations.
"""

from collections.abc import Callable, Iterator, Sequence, Set
from contextlib import suppress
from typing import NamedTuple

import sympy

from lmscli.algebra.matrix import Matrix
from lmscli.algebra.scalar import NONZERO, scalar
from lmscli.calculus.atoms import ONE, ZERO, Expr, Open, Unsolvable
from lmscli.calculus.expansion import cancels, expand_in, factored, reduced
from lmscli.calculus.regions.cells import rule_out
from lmscli.calculus.regions.constraints import joined, zero
from lmscli.calculus.scalars import as_scalar, plain
from lmscli.errors import DoesNotExist, NotDetermined
from lmscli.probability.inference.expectation import Expectations
from lmscli.probability.model.laws import left_open
from lmscli.probability.samples.model import NotByIndex, Plate, Quantity, SampleModel, split_by, with_angles_split
from lmscli.probability.samples.statistics import families_in, linear_statistics, with_statistics
from lmscli.solver.normal import NormalSystem


class MemberMoments(NamedTuple):
    """The observations at one index of a plate: their `means` given the rest, and their `noise` covariance."""

    plate: Plate
    observations: list[Quantity]
    means: list[Expr]
    noise: sympy.Matrix


class LinearStatistic(NamedTuple):
    """One observation of the reduced problem. A sum has the `weights` of each observation of its plate, by label."""

    formula: Expr
    value: Expr
    weights: dict[str, Expr]


class LinearReduction:
    """The few linear statistics of the observations that are as good as all of them, for a linear estimator.

    `unknowns` are fixed symbols in the means. With no intercept the known part of the mean is of use too. To make a
    slip on purpose, `misread` changes each noise variance. Raises NotByIndex
    if a mean is not a sum of products of a function of the index and one of the rest.
    """

    def __init__(
        self,
        sample: SampleModel,
        observations: Sequence[Quantity],
        targets: Sequence[Quantity] = (),
        unknowns: Set[Expr] = frozenset(),
        has_intercept: bool = True,
        misread: Callable[[Expr], Expr] | None = None,
    ) -> None:
        self.sample, self.unknowns, self.has_intercept, self.misread = sample, unknowns, has_intercept, misread
        plates = list(dict.fromkeys(own.plate for own in observations if own.plate))
        singles = [own for own in observations if not own.plate]
        self.members = [self._moments(plate, [own for own in observations if own.plate is plate]) for plate in plates]
        self.statistics = [LinearStatistic(own.formula, own.value, {own.label: ONE}) for own in singles]
        for moments in self.members:
            self.statistics += self._sufficient(moments, [*targets, *singles])
        if not self.statistics:
            self.statistics = [self._sum(self.members[0], [ONE] * len(self.members[0].observations))]
        found = with_statistics(sample, [*(own.value for own in targets), *(own.value for own in self.statistics)])
        self.means = Expectations(found.model)
        self.targets, self.observed = found.values[: len(targets)], found.values[len(targets) :]

    def _moments(self, plate: Plate, observations: list[Quantity]) -> MemberMoments:
        values = [own.value for own in observations]
        means = list(map(self.sample.given_common, values))
        noise = sympy.Matrix([[self._covariance(row, column, plate) for column in values] for row in values])
        if unknown := noise.atoms(Open).union(*(mean.atoms(Open) for mean in means)):
            raise left_open(unknown)
        _require_regular(reduced(noise.det()), plate, self.sample)
        return MemberMoments(plate, observations, means, noise)

    def _covariance(self, first: Expr, second: Expr, plate: Plate) -> Expr:
        """Return E[cov(first, second | the variables outside the families)] at a general index."""
        given = self.sample.given_common
        inner = sympy.expand_mul(given(first * second) - sympy.expand(given(first) * given(second), power_exp=False))
        return reduced(self.sample.over_common(reduced(inner), plate))

    def _sufficient(self, moments: MemberMoments, others: Sequence[Quantity]) -> Iterator[LinearStatistic]:
        plate, sample = moments.plate, self.sample
        parts = [split_by(mean, sample.common_variables | self.unknowns, plate) for mean in moments.means]
        features = dict.fromkeys(own for part in parts for own in part if own != 1 or not self.has_intercept)
        columns = [[part.get(feature, ZERO) for part in parts] for feature in features]
        places: set[Expr] = set()
        # A target or an observation that involves the members is correlated with their errors too.
        for quantity in others:
            if not any(sample.plates[name] is plate for name in families_in(sample, quantity.value)):
                continue
            if (statistics := linear_statistics(sample, quantity.value)) is None:
                raise NotByIndex(f"The covariance of {quantity.label} with each member is not known for every N.")
            for own in (own for own in statistics if own.plate is plate):
                if own.place is None:
                    columns.append([self._covariance(own.term, each.value, plate) for each in moments.observations])
                else:
                    places.add(own.place)
        noise = sympy.diag(*map(self.misread, moments.noise.diagonal())) if self.misread else moments.noise
        inverse = noise.adjugate() / reduced(noise.det())
        weights = (_normalised(list(inverse * sympy.Matrix(column)), plate) for column in columns)
        yield from (self._sum(moments, own) for own in dict.fromkeys(filter(any, weights)))
        for place in sympy.ordered(places):
            for formula in (plate.at(each.formula, place) for each in moments.observations):
                yield LinearStatistic(formula, formula, {})

    def _sum(self, moments: MemberMoments, weights: Sequence[Expr]) -> LinearStatistic:
        pairs = list(zip(moments.observations, weights, strict=True))
        formula = moments.plate.total(sympy.Add(*(weight * own.formula for own, weight in pairs)))
        return LinearStatistic(formula, formula, {own.label: moments.plate.indexed(weight) for own, weight in pairs})

    def covariance(self) -> Matrix:
        """Return the covariance matrix of the statistics."""
        return Matrix.of([[as_scalar(self.means.covariance(a, b)) for b in self.observed] for a in self.observed])


def _normalised(weights: list[Expr], plate: Plate) -> tuple[Expr, ...]:
    """Return the weights of a sum, less a constant factor: Σ X/s is as good as Σ X."""
    weights = list(map(reduced, weights))
    first = next((own for own in weights if own != 0), ONE)
    constant = sympy.Mul(*(own for own in sympy.Mul.make_args(sympy.factor_terms(first)) if not plate.varies(own)))
    return tuple(reduced(own / constant) for own in weights)


def _require_regular(determinant: Expr, plate: Plate, sample: SampleModel) -> None:
    """Make it a condition that the members' noise is not singular. Raises NotByIndex if it is at some index."""
    is_regular = not cancels(determinant)
    for factor, power in factored(determinant)[1] if is_regular else ():
        if power > 0 and plate.index not in factor.free_symbols:
            is_regular &= scalar(plain(factor)).assume(NONZERO)
        elif power > 0 and factor.is_polynomial(plate.index):
            with suppress(Unsolvable):
                is_regular &= rule_out(joined(sample.model.support(plate.index), zero(factor)))
        elif power > 0:
            is_regular &= all(factor.xreplace({plate.index: plate.first + step}) != 0 for step in range(12))
    if not is_regular:
        raise NotByIndex("Some observation has no noise of its own: it is a linear function of the other variables.")


class UnbiasedEstimator:
    """The best linear unbiased estimator K·(T − c) of the targets, from statistics T with E[T] = c + H·φ.

    φ are the distinct functions of the unknowns that occur, and the targets are L·φ + d. Raises DoesNotExist if no
    linear estimator is unbiased.
    """

    def __init__(self, reduction: LinearReduction, targets: dict[str, Expr]) -> None:
        unknowns = reduction.unknowns
        means = [_by_feature(reduction.means.mean(own), unknowns) for own in reduction.observed]
        wanted = [_by_feature(own, unknowns) for own in targets.values()]
        self.features = list(dict.fromkeys(own for part in (*wanted, *means) for own in part if own != 1))

        def table(parts: list[dict[Expr, Expr]], columns: list[Expr]) -> Matrix:
            return Matrix.of([[as_scalar(part.get(own, ZERO)) for own in columns] for part in parts])

        self.design, self.offset = table(means, self.features), table(means, [ONE])
        self.combination, self.constant = table(wanted, self.features), table(wanted, [ONE])
        self.noise = reduction.covariance()
        system = NormalSystem(self.noise)
        if not system.is_regular:  # adding H·Hᵀ leaves the best estimator as it is
            system = NormalSystem(self.noise + self.design @ self.design.T)
        weighted = system.solve(self.design)
        self.information = self.design.T @ weighted
        normal = NormalSystem(self.information)
        for place, label in enumerate(targets):
            if not normal.spans(self.combination.take([place]).T):
                raise DoesNotExist(
                    f"No linear estimator of {label} is unbiased: it is no linear function of the observations' means.",
                    'Transform the observations, as in --from "X^2" or --from "log(X)", or use mle.',
                )
        self.coefficients = (weighted @ normal.solve(self.combination.T)).T
        self.intercept = self.constant - self.coefficients @ self.offset
        self.covariance = self.coefficients @ self.noise @ self.coefficients.T


def _by_feature(expr: Expr, unknowns: Set[Expr]) -> dict[Expr, Expr]:
    """Return each function of the unknowns in an expression, with its coefficient."""
    if unknown := expr.atoms(Open):
        raise left_open(unknown)
    parts: dict[Expr, Expr] = {}
    for term in sympy.Add.make_args(
        sympy.expand(with_angles_split(plain(expr), unknowns), power_exp=False, deep=False)
    ):
        for feature, factor in expand_in(sympy.expand_log(term, force=False), unknowns).items():
            parts[feature] = parts.get(feature, ZERO) + factor
    return {feature: factor for feature, factor in parts.items() if not cancels(factor)}


def require_free_of(exprs: Sequence[Expr], unknowns: Set[Expr]) -> None:
    """Raise NotDetermined if the best linear unbiased estimator could be computed only from the unknowns."""
    if found := set().union(*(expr.free_symbols for expr in exprs)) & unknowns:
        name = min(own.name for own in found)
        raise NotDetermined(
            f"There is no BLUE: the best weights depend on the unknown {name}, through the covariance of the noise.",
            "Use mle, which allows that.",
        )
