"""Answering a list of queries in a model."""

from typing import NamedTuple

from lmscli.algebra.scalar import Scalar
from lmscli.probability.inference.calls import in_standard_form, query_call
from lmscli.probability.inference.expectation import Expectations
from lmscli.probability.inference.queries import Queries, QueryAnswer
from lmscli.probability.model.joint import Model
from lmscli.syntax.tree import Node, Number, Operation

TWO = Number("2")


class QuerySolution(NamedTuple):
    """The value of each query in `nodes`, with the calls in it that stay functions of an observation.

    `queries` keeps how each call was answered, for the working.
    """

    queries: Queries
    nodes: list[Node]
    values: list[Scalar]
    functions: list[list[QueryAnswer]]

    def of_own_value(self, place: int) -> QueryAnswer | None:
        """Return the working of a query if it is a pdf, a pmf or a cdf."""
        return next((answer for answer in self.functions[place] if answer.is_of_own_value), None)


def solve_queries(means: Expectations, nodes: list[Node]) -> QuerySolution:
    """Answer each query. Raises NoAnswer if one has no value, and InputError if one is not a query."""
    queries, nodes = Queries(means), [in_standard_form(node, means.model.values) for node in nodes]
    found = queries.separately(nodes)
    functions = [[answer for answer in answers if answer.shown or answer.is_of_own_value] for _, answers in found]
    return QuerySolution(queries, nodes, [value for value, _ in found], functions)


def ask_again(model: Model, kind: str, subjects: list[Node], conditions: list[Node]) -> Scalar:
    """Answer a query that is built from parts of another, with none of the earlier working."""
    return Queries(Expectations(model)).value(query_call(kind, subjects, conditions))


def squared(node: Node) -> Node:
    """Return the tree of a formula's square."""
    return Operation("^", (node, TWO))


def times(*nodes: Node) -> Node:
    """Return the tree of a product of formulas."""
    return Operation("*", nodes)
