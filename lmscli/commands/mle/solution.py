"""The solution of `mle`: the highest point of the likelihood, as a formula and at the observed values."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import sympy

from lmscli.algebra.aggregates import Aggregate, outermost
from lmscli.algebra.matrix import Matrix
from lmscli.algebra.scalar import Scalar, scalar
from lmscli.algebra.scope import assumed, current
from lmscli.algebra.symbolic import symbol
from lmscli.calculus.atoms import Expr, is_defined, variable
from lmscli.calculus.regions.constraints import NEVER, Constraint, Region, joined, known_facts
from lmscli.calculus.scalars import GIVE_AT, plain
from lmscli.commands.shared.samples.moments import EstimatorMoments
from lmscli.commands.shared.samples.problem import FixedProblem
from lmscli.errors import DoesNotExist, NotFound
from lmscli.probability.inference.conditioning import CANNOT_OCCUR, Impossible
from lmscli.probability.samples.counting import integer_maximum
from lmscli.probability.samples.data import number_of
from lmscli.probability.samples.information import Information
from lmscli.probability.samples.likelihood import Likelihood
from lmscli.probability.samples.maximising import Maximiser, Move, NoClosedMaximum, best_point
from lmscli.probability.samples.model import NotByIndex
from lmscli.probability.samples.stand_ins import StandIns


class Maximum(NamedTuple):
    """The `moves` that reach a highest point. `shown` gives each symbol in them its meaning in the user's names."""

    moves: list[Move]
    shown: dict[Expr, Expr]

    def named(self, expr: Expr) -> Expr:
        """Return an expression of the moves as a formula in the samples."""
        return plain(expr, self.shown)

    @property
    def point(self) -> dict[Expr, Expr]:
        """The best value of each unknown."""
        return {symbol(own.name): self.named(value) for own, value in best_point(self.moves).items()}

    @property
    def needs(self) -> Region:
        """What the samples must meet for the likelihood to have this highest point."""
        point = best_point(self.moves)
        return tuple(part._replace(expr=part.expr.xreplace(point)) for move in self.moves for part in move.needs)


def _range_of(fixed: FixedProblem) -> Region:
    """Return the conditions on the unknowns. Raises NotByIndex if one varies with the index, as p·t[n] ≤ 1 does."""
    sequences = [own for plate in fixed.problem.sample.plates.values() for own in plate.members]
    found = []
    for part in (part for part in known_facts() if part.expr.has(*fixed.unknowns)):
        if not part.expr.has(*sequences):
            found.append(part)
        elif not part.expr.is_Mul:  # each factor of a product has a condition of its own
            raise NotByIndex("The range of the unknown depends on every member of a known sequence.")
    return tuple(found)


class MleSolution:
    """A likelihood with a `formula` for its highest point, if one is found, and that point `at_data`, if given.

    Raises DoesNotExist if the likelihood has no highest point, and NotFound if it has no formula and there are no data.
    """

    def __init__(self, fixed: FixedProblem) -> None:
        problem, self.fixed = fixed.problem, fixed
        self.likelihood = Likelihood(problem.sample, problem.observations, set(fixed.unknowns))
        self.likelihood.require_smooth_cases()
        self._settle_signs()
        self.variables = {own: variable(own.name) for own in fixed.unknowns}
        self.range = _range_of(fixed)
        self.formula: Maximum | None = None
        self.at_data: Maximum | None = None
        if problem.data and problem.has_values:
            self.likelihood.require_possible(problem.data)
        try:
            self.formula = self._in_general()
        except (NoClosedMaximum, DoesNotExist) as failure:
            if not problem.has_values:
                raise type(failure)(
                    failure.message, GIVE_AT if isinstance(failure, NotFound) else failure.hint
                ) from None
        if problem.has_values:
            self.at_data = self._formula_at_data() or self._from_data()

    def _settle_signs(self) -> None:
        """Take an unknown as positive if the likelihood is the same at its negative, as for a scale that is squared."""
        parts = [self.likelihood.kernel, *self.likelihood.bounds]
        for own in self.fixed.unknowns:
            signs = scalar(own).signs()
            if signs >= {-1, 1} and all(part.xreplace({own: -own}) == part for part in parts):
                if any(fact != own and fact.xreplace({own: -own}) != fact for fact, _ in assumed().facts):
                    continue  # a condition tells the two apart
                scalar(own).assume(signs - {-1})
                current().caution(f"The likelihood is the same at {own.name} and −{own.name}. The sign is taken as +.")

    def _as_variables(self, region: Sequence[Constraint]) -> Region:
        return joined(Constraint.of(part.expr.xreplace(self.variables), part.strict) for part in region)

    def _in_general(self) -> Maximum:
        log, support, facts, stand_ins = self.likelihood.in_statistics()
        stand_ins.free = set(self.variables.values())
        region = self._as_variables([*self.range, *support, *facts])
        with current().aside():
            moves = Maximiser(stand_ins).moves(log.xreplace(self.variables), list(self.variables.values()), region)
        return Maximum(moves, stand_ins.meanings)

    def _formula_at_data(self) -> Maximum | None:
        """Return the formula at the data, or None if they are a special case in which it fails."""
        if self.formula is None:
            return None
        problem, last = self.fixed.problem, self.formula.moves[-1]
        found = Maximum(
            self.formula.moves, {own: problem.at_data(meaning) for own, meaning in self.formula.shown.items()}
        )
        try:
            gaps = [
                Constraint.of(found.named(expr), strict)
                for expr, strict in (*found.needs, *last.region)
                if not found.named(expr).free_symbols
            ]
            is_special = NEVER in gaps or not all(
                is_defined(own) and not own.has(sympy.I) for own in found.point.values()
            )
        except (TypeError, ValueError):  # a comparison of something undefined
            return None
        return None if is_special else found

    def height_at_data(self) -> tuple[Expr, Region]:
        """Return the log-likelihood of the observed values less a constant, and the range of the unknowns."""
        problem = self.fixed.problem
        assert problem.data
        height = problem.data.of(problem.at_data(self.likelihood.kernel), True)
        support = [Constraint.of(problem.at_data(own), False) for own in self.likelihood.bounds]
        return height.xreplace(self.variables), self._as_variables([*self.range, *support])

    def _from_data(self) -> Maximum:
        height, region = self.height_at_data()
        if NEVER in region:
            raise Impossible(CANNOT_OCCUR)
        stand_ins, unknowns = StandIns(self.fixed.problem.sample), list(self.variables.values())
        with current().assuming(assumed()):
            return Maximum(Maximiser(stand_ins, self._search).moves(height, unknowns, region), {})

    def _search(self, height: Expr, unknowns: Sequence[Expr], region: Region) -> Move:
        from lmscli.probability.samples.searching import is_full_exponential, searched

        if any(own.name in assumed().integers for own in unknowns):
            if len(unknowns) > 1:
                raise NotFound("An integer unknown is found only if it is on an edge, or is the only one.")
            return integer_maximum(height, unknowns[0], region)
        data = self.fixed.problem.data
        assert data
        numbers = [*(value for own in data.members.values() for value in own.values()), *data.values.values()]
        scales = [1.0, *(float(own) for own in numbers[:100] if own.is_number and own != 0)]
        log, support, _, stand_ins = self.likelihood.in_statistics()
        problem = self.fixed.problem
        random = [own for own, meaning in stand_ins.meanings.items() if meaning.has(*map(symbol, problem.variables))]
        known = {own: problem.at_data(meaning) for own, meaning in stand_ins.meanings.items() if own not in random}
        is_apart = not support and not any(
            own.has(*map(symbol, problem.variables)) for own in outermost(log, Aggregate)
        )
        is_unimodal = is_apart and is_full_exponential(log.xreplace(known), self.fixed.unknowns, random, self.range)
        return searched(height, unknowns, region, scales, is_unimodal)

    @property
    def formulas(self) -> list[Expr]:
        """The estimator of each target. Raises NotFound if it has no closed form."""
        if self.formula is None:
            raise NotFound("It has no closed form that was found.")
        return [target.xreplace(self.formula.point) for target in self.fixed.targets.values()]

    @property
    def estimates(self) -> list[Scalar]:
        """The estimate of each target. Raises NotAskedFor if there are no observed values."""
        point = self.at_data.point if self.at_data else {}
        return [self.fixed.problem.estimate(target.xreplace(point)) for target in self.fixed.targets.values()]

    @cached_property
    def moments(self) -> EstimatorMoments:
        """The means and covariances of the estimators."""
        return EstimatorMoments(self.fixed.problem.sample, self.formulas)

    def bias(self) -> list[Scalar]:
        """Return each estimator's mean less its target. Raises NoAnswer if it is infinite or is not found."""
        return [self.moments.mean(place) - scalar(own) for place, own in enumerate(self.fixed.targets.values())]

    def covariance(self) -> Matrix:
        """Return the covariance matrix of the estimators. It fails as `bias` does."""
        places = range(len(self.fixed.targets))
        lower = [[self.moments.covariance(row, column) for column in range(row + 1)] for row in places]
        return Matrix.of([[lower[max(row, column)][min(row, column)] for column in places] for row in places])

    @cached_property
    def information(self) -> Information:
        """The Fisher information. Raises DoesNotExist if the model is not regular."""
        if self.likelihood.bounds:
            raise DoesNotExist("The support depends on the unknown, so the Cramér-Rao bound does not apply.")
        return Information(self.likelihood, self.fixed.unknowns)

    @cached_property
    def asymptotic_covariance(self) -> Matrix:
        """The Cramér-Rao bound, which the covariance approaches for many samples of a regular model."""
        slopes = self.information.slopes(list(self.fixed.targets.values()))
        return self.information.gains(self.fixed.targets) @ slopes.T

    def standard_errors(self) -> list[Scalar]:
        """Return the square roots of the asymptotic variances, at the estimate."""
        point = self.at_data.point if self.at_data else {}
        if any(self.fixed.problem.at_data(part.expr).xreplace(point) == 0 for part in self.range):
            raise DoesNotExist("The estimate is on the edge of its range, where the large-sample formula fails.")
        variances = (own.expr() for own in self.asymptotic_covariance.diagonal_entries())
        problem = self.fixed.problem
        assert problem.data or not point
        found = [problem.at_data(own) for own in variances]
        return [number_of(sympy.sqrt(problem.data.of(own, True).xreplace(point))) for own in found if problem.data]
