"""A --check of a moment or a probability by its own name, such as E[Y^2], in a probability model."""

from lmscli.commands.shared.estimators.moments import query_in
from lmscli.commands.shared.models.queries.report import query_report
from lmscli.commands.shared.models.queries.solution import solve_queries
from lmscli.probability.inference.calls import CALLS
from lmscli.probability.inference.expectation import Expectations
from lmscli.probability.model.joint import Model
from lmscli.report.entries import Report


def named_query(model: Model, key: str) -> tuple[Report, str] | None:
    """Return the report that `expect` gives for a key that is a query, and the key of its value there."""
    if (query := query_in(key, model.values, CALLS)) is None:
        return None
    report = query_report(solve_queries(Expectations(model), [query]))
    report["values"]
    # Each item is one comparison with a simulation, which raises Disagreement if it fails.
    list(report.second_opinion())
    return report, "values.1"
