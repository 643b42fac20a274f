"""Reading the options that state a probability model, and what is asked of it."""

from collections.abc import Sequence
from typing import NamedTuple

from lmscli.calculus.atoms import Expr, Observed, variable
from lmscli.calculus.scalars import plain
from lmscli.errors import InputError, Source
from lmscli.inputs.given import Given
from lmscli.inputs.terms import label_of
from lmscli.inputs.values import read_terms
from lmscli.probability.inference.calls import CALLS, MEDIAN
from lmscli.probability.inference.expectation import Expectations
from lmscli.probability.model.reading import quantity_in, read_model
from lmscli.probability.model.translation import Translator
from lmscli.syntax.letters import are_indices_allowed
from lmscli.syntax.parser import parse_formulas
from lmscli.syntax.tree import COMPARISONS, Node, names_in


class Estimation(NamedTuple):
    """A model with what is to be estimated and what is observed.

    `targets` and `observations` give each quantity, by its label, in the model's drawn variables. `target_terms` and
    `terms` are the same quantities as they were typed, and `variables` are the model's names that occur in `terms`.
    """

    means: Expectations
    targets: dict[str, Expr]
    observations: dict[str, Expr]
    terms: list[Node]
    variables: list[str]
    target_terms: list[Node]

    def in_own_names(self) -> list[Expr]:
        """Return the observations as formulas in symbols that bear the names of the model's variables."""
        names = {name: variable(name, kind=Observed) for name in self.variables}
        return [plain(Translator(self.means.model, names).value(term)) for term in self.terms]


def read_means(given: Given) -> Expectations:
    """Read a model from an option's text, or from the file that it names, and return its calculator of means."""
    if given.reference:
        from lmscli.inputs.decoding import read_text

        file = given.file(given.reference)
        return Expectations(read_model(Source(read_text(file), file.label)))
    return Expectations(read_model(given.source))


def read_estimation(model: Given, targets: Given, observations: Given) -> Estimation:
    """Read a model with its targets and observations. Raises InputError if one is not a quantity of the model."""
    means = read_means(model)

    def labelled(nodes: list[Node], given: Given) -> dict[str, Expr]:
        found = {}
        for node in nodes:
            if label_of(node) in found:
                raise InputError(f"{given.origin} has {label_of(node)} twice.", "Name it once.", node.span)
            found[label_of(node)] = quantity_in(means.model, node)
        if not found:
            raise given.error(f"{given.origin} names no variable.")
        return found

    target_terms = _read_quantities(targets)
    estimated, terms = labelled(target_terms, targets), _read_quantities(observations)
    variables = list(dict.fromkeys(name for term in terms for name in names_in(term) if name in means.model.values))
    return Estimation(means, estimated, labelled(terms, observations), terms, variables, target_terms)


def _read_quantities(given: Given) -> list[Node]:
    try:
        return read_terms(given)
    except InputError as error:
        if error.span and error.span.text in COMPARISONS:
            hint = f"For whether it holds, write if({given.text}, 1, 0)."
            raise InputError(f"{given.origin} takes quantities, not conditions.", hint, error.span) from None
        raise


def read_queries(queries: Sequence[Given]) -> list[Node]:
    """Parse the queries of `expect`, of which each option may hold several."""
    calls = CALLS if are_indices_allowed() else CALLS | {MEDIAN}
    return [node for given in queries for node in parse_formulas(given.source, calls)]
