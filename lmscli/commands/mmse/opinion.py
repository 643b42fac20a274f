"""The claims that the results of `mmse` make, for a simulation of the model to judge."""

import re
from collections.abc import Sequence
from contextlib import AbstractContextManager

from lmscli.algebra.scalar import Scalar, symbol
from lmscli.algebra.symbolic import expression_text
from lmscli.commands.mmse.solution import MmseSolution
from lmscli.commands.shared.models.second_opinion import Claims, EstimatorOpinion, query_call
from lmscli.errors import Source
from lmscli.probability import simulation
from lmscli.probability.simulation import Claim, Equals, Query, conditional_mean, read, total
from lmscli.probability.simulation.formulas import all_of
from lmscli.report.entries import Report, Value
from lmscli.syntax.parser import parse_formulas
from lmscli.syntax.tree import Call, Node, Operation


class MmseOpinion(EstimatorOpinion):
    """The second opinion on a report of `mmse`."""

    def __init__(self, report: Report, solution: MmseSolution) -> None:
        super().__init__(report, solution.model, solution.estimation.target_terms, solution.estimation.terms)
        self.solution = solution

    def side_conditions(self) -> AbstractContextManager[None]:
        """Return a context in which the conditions that only the side results need are assumed too."""
        return self.solution.solver.beside()

    def by_key(self, value: Value) -> dict[str, Claims]:
        """Return, for each key of `mmse`, a function that gives its claims if it has this value."""
        places = range(len(self.targets))

        def conditional_means(given: Sequence[Node]) -> list[Claim]:
            return [Equals(query_call("E", self.targets[k], given), self.printed(value[k])) for k in places]

        def is_mean_of(quantity: Node, given: Sequence[Node] = ()) -> list[Claim]:
            return [Equals(query_call("E", quantity, given), self.printed(value))]

        def is_variance_of(quantities: Sequence[Node], given: Sequence[Node] = ()) -> list[Claim]:
            return [Equals(total(query_call("var", own, given) for own in quantities), self.printed(value))]

        def conditional_mse() -> list[Claim]:
            if self.solution.observed is None:
                return is_mean_of(self.squared_error(self._estimators()), self.terms)
            return is_variance_of(self.targets, self._given())

        return {
            "estimator": lambda: conditional_means(self.terms),
            "estimate": lambda: conditional_means(self._given()),
            "estimates": lambda: self._table(value),
            "conditional_mse": conditional_mse,
            "posterior": lambda: [simulation.IsPosterior(*self._posterior(k)) for k in places],
            "map": lambda: [simulation.IsMode(*self._posterior(k), self.printed(value[k])) for k in places],
            "posterior_family": self._families,
            "intervals": lambda: [claim for k in places for claim in self._interval(k, value[k])],
            "map_mse": lambda: is_mean_of(self.squared_error(self._map_rules())),
            "map_error_probability": lambda: is_mean_of(self._is_map_wrong()),
            "mse": lambda: is_mean_of(self.squared_error(self._estimators())),
            "var_estimator": lambda: is_variance_of(self._estimators()),
            "var_theta": lambda: is_variance_of(self.targets),
            "linear_estimator": lambda: self.orthogonal(list(map(self.printed, value))),
            "linear_mse": lambda: is_mean_of(
                self.squared_error(list(map(self.printed, self.helper("linear_estimator"))))
            ),
        }

    def _given(self) -> Sequence[Node]:
        """Return the observations, as equations if they have values."""
        if self.solution.observed is None:
            return self.terms
        return [
            Operation("=", (x, self.printed(own))) for x, own in zip(self.terms, self.solution.observed, strict=True)
        ]

    def _estimators(self) -> list[Node]:
        pairs = zip(self.helper("estimator"), self.targets, strict=True)
        return [conditional_mean(self.printed(estimator), target) for estimator, target in pairs]

    def _map_rules(self) -> list[Node]:
        return list(map(self.printed, self.solution.map_rules))

    def _is_map_wrong(self) -> Node:
        pairs = zip(self.targets, self._map_rules(), strict=True)
        return Operation("not", (all_of(Operation("=", pair) for pair in pairs),))

    def _interval(self, place: int, ends: list[Scalar]) -> list[Claim]:
        tail = (1 - self.solution.level) / 2
        return [
            Equals(
                Query("quantile", [self.targets[place], self.printed(level)], [], list(self._given())).as_call(), end
            )
            for level, end in zip((tail, 1 - tail), map(self.printed, ends), strict=True)
        ]

    def _families(self) -> list[Claim]:
        """Return the claim that each named family's own density is the posterior."""
        given, claims = tuple(self._given()), list[Claim]()
        for target, name, law in zip(self.targets, self.solution.values, self.solution.families, strict=True):
            if law:
                density = self.read_back(expression_text(law.density(symbol(name).expr())))
                claims.append(simulation.IsPosterior(target, name, density, (), law.family.is_integer_valued, given))
        return claims

    def _table(self, estimates: dict[str, Scalar]) -> list[Claim]:
        """Return the claims of `estimates`, whose labels are the estimator's cases or values of the observation."""
        target, terms = self.targets[0], self.terms
        if not self.report.entries["estimates"].main:
            cases = (part for label, own in estimates.items() for part in (read(label), self.printed(own)))
            return [Equals(query_call("E", target, terms), Call("if", tuple(cases)))]
        points = {label: Operation("=", (terms[0], read(label.rpartition("=")[2]))) for label in estimates}
        return [Equals(query_call("E", target, [points[label]]), self.printed(own)) for label, own in estimates.items()]

    def _posterior(self, place: int) -> tuple[Node, str, Node, tuple[Node, ...], bool, tuple[Node, ...]]:
        printed, words = self.printed(self.helper("posterior")[place]), self.helper("posterior_support")[place]
        region = re.sub(r" \((whole numbers|integers)\)$", "", words)
        support = () if region.startswith(("all ", "the cases")) else tuple(parse_formulas(Source(region)))
        return self.targets[place], self.solution.values[place], printed, support, region != words, tuple(self._given())
