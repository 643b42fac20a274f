"""The claims that the values of queries make, for a simulation of the model to judge."""

from collections.abc import Iterator, Sequence
from functools import partial

from lmscli.commands.shared.models.second_opinion import Claims, SecondOpinion
from lmscli.probability.model.joint import Model
from lmscli.probability.simulation import Equals
from lmscli.report.entries import Report, Value
from lmscli.syntax.printing import to_text
from lmscli.syntax.tree import Node


class ExpectOpinion(SecondOpinion):
    """The second opinion on a report of `expect`."""

    def __init__(self, report: Report, model: Model, queries: Sequence[Node]) -> None:
        super().__init__(report, model)
        self.queries = queries

    def claims(self, key: str, value: Value) -> Iterator[tuple[str, Claims]]:
        for query, own in zip(self.queries, value, strict=True) if key == "values" else ():
            yield to_text(query), partial(lambda node, found: [Equals(node, self.printed(found))], query, own)
