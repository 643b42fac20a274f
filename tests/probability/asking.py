"""Questions put to the probability package in this process, which is quicker than through the command line."""

from lmscli.algebra.scalar import scalar
from lmscli.commands.mmse.report import report
from lmscli.commands.mmse.solution import MmseSolution
from lmscli.commands.shared.models.reading import read_estimation
from lmscli.errors import Source
from lmscli.inputs.given import Given
from lmscli.probability.inference.calls import CALLS
from lmscli.probability.inference.expectation import Expectations
from lmscli.probability.inference.queries import Queries
from lmscli.probability.model.reading import read_model
from lmscli.syntax.parser import parse_formula
from tests.support import value_of


def ask(model, query):
    return Queries(Expectations(read_model(Source(model)))).value(parse_formula(Source(query), CALLS))


def estimated(model, target, observations, *at):
    estimation = read_estimation(*(Given(text, "") for text in (model, target, observations)))
    return report(MmseSolution(estimation, [value_of(x) if isinstance(x, str) else scalar(x) for x in at] or None))


def is_exactly(value, text):
    return value.is_exact and value.equals(value_of(text))
