"""Reading the observed values of `mmse`."""

from lmscli.algebra.evaluate import evaluate
from lmscli.algebra.scalar import Scalar
from lmscli.commands.shared.estimators.observed import observed_values
from lmscli.commands.shared.models.observation import refuse_impossible_variables
from lmscli.commands.shared.models.reading import Estimation
from lmscli.inputs.given import Given
from lmscli.inputs.values import read_vector
from lmscli.syntax.tree import Name


def read_observed(at: Given, estimation: Estimation) -> list[Scalar]:
    """Return the value of each observation, from values in order or from the variables' values by name.

    Raises InputError for a value that is complex or is itself a variable, and Impossible for one that cannot occur.
    """
    terms = estimation.terms
    are_names = all(isinstance(term, Name) for term in terms)
    if are_names and "=" not in at.text:
        observed = read_vector(at, len(terms), f"of {', '.join(estimation.observations)}").entries()
    else:
        values = observed_values(at, estimation.variables, may_be_bare=False)
        if not are_names:
            refuse_impossible_variables(estimation, values)
        observed = [evaluate(term, values) for term in terms]
    if not all(value.is_real() for value in observed):
        raise at.error("A model's values are real.")
    if clash := {name for value in observed for name in value.symbols} & estimation.means.model.values.keys():
        raise at.error(f"{min(clash)} is a variable of the model, not a value.", "Give a number, or a new symbol.")
    return observed
