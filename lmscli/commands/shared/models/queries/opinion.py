"""The claims that the values of queries make, for a simulation of the model to judge."""

from collections.abc import Iterator
from functools import partial

from lmscli.commands.shared.models.queries.solution import QuerySolution
from lmscli.commands.shared.models.second_opinion import Claims, SecondOpinion
from lmscli.probability.inference.calls import kind_of, split_call
from lmscli.probability.inference.queries import JOINT
from lmscli.probability.simulation import Claim, Equals, IsDistributionFunction, IsJointDistribution, IsPosterior
from lmscli.report.entries import Report, Value
from lmscli.syntax.printing import to_text


class ExpectOpinion(SecondOpinion):
    """The second opinion on a report of `expect`."""

    def __init__(self, report: Report, solution: QuerySolution) -> None:
        super().__init__(report, solution.queries.model)
        self.solution = solution

    def claims(self, key: str, value: Value) -> Iterator[tuple[str, Claims]]:
        """Yield the text of each query, with a function that gives the claims that its value makes."""
        for place, query in enumerate(self.solution.nodes) if key == "values" else ():
            yield to_text(query), partial(self._claims_of, place, value[place])

    def _claims_of(self, place: int, value: Value) -> list[Claim]:
        query, printed = self.solution.nodes[place], self.printed(value)
        if joint := next((own for own in self.solution.functions[place] if own.kind == JOINT), None):
            subjects, conditions = split_call(joint.call)
            return [IsJointDistribution(tuple(subjects), printed, kind_of(joint.call) == "pmf", tuple(conditions))]
        if (answer := self.solution.of_own_value(place)) is None or answer.distribution is None:
            return [Equals(query, printed)]
        ((subject,), conditions), distribution = split_call(answer.call), answer.distribution
        if answer.kind == "cdf":
            return [IsDistributionFunction(subject, distribution.name, printed, tuple(conditions))]
        on_integers = bool(distribution.law.symbol.is_integer)
        return [IsPosterior(subject, distribution.name, printed, (), on_integers, tuple(conditions))]
