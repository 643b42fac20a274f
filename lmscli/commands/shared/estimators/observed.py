"""Reading --at, the observed values of a linear estimation problem."""

from lmscli.algebra.evaluate import evaluate
from lmscli.algebra.matrix import Matrix
from lmscli.algebra.scalar import Scalar
from lmscli.algebra.scope import current
from lmscli.commands.shared.estimators.problem import LinearProblem
from lmscli.errors import InputError, suggestion
from lmscli.inputs.given import Given
from lmscli.inputs.terms import label_of
from lmscli.inputs.values import read_assignments, read_vector


def observed_values(given: Given, names: list[str], may_be_bare: bool = True) -> dict[str, Scalar]:
    """Read a value for each name, given as `X=3` or, if it `may_be_bare`, in order. Raises InputError otherwise."""
    if "=" not in given.text:
        if not may_be_bare:
            hint = f"Name the variable: --at {names[0]}=3."
            raise given.error(
                f"{given.origin} is ambiguous: it could give the variables or the expressions of them.", hint
            )
        return dict(zip(names, read_vector(given, len(names), f"of {', '.join(names)}").entries(), strict=True))
    values = {}
    for typed, value in read_assignments(given, f"{names[0]}=3").items():
        matches = [typed] if typed in names else [name for name in names if name.casefold() == typed.casefold()]
        if len(matches) != 1:
            raise given.error(f"{typed} is not observed.", suggestion(typed, names) or f"Give {', '.join(names)}.")
        if matches[0] in values:
            raise given.error(f"{given.origin} gives {matches[0]} twice.")
        values[matches[0]] = value
    if missing := [name for name in names if name not in values]:
        raise given.error(f"{given.origin} has no value for {', '.join(missing)}.")
    return values


def with_observation(problem: LinearProblem, at: Given | None) -> LinearProblem:
    """Return the problem with the value of each of its terms at the observation, if --at was given."""
    if at is None:
        return problem
    if problem.are_terms_names and "=" not in at.text:
        each = f"of {', '.join(map(label_of, problem.terms))}"
        return problem._replace(observed=read_vector(at, len(problem.terms), each))
    values = observed_values(at, problem.used_variables, may_be_bare=False)
    return problem._replace(observed=Matrix.column([evaluate(term, values) for term in problem.terms]))


def refuse_shadowing(problem: LinearProblem) -> LinearProblem:
    """Return the problem, or raise InputError if a symbol has the name of an observation.

    In an estimator such as `X/(X + 1)*X` the two could not be told apart.
    """
    if clash := current().symbols & set(problem.variables):
        raise InputError(f"{min(clash)} is the name of an observation, so it cannot be a symbol.", "Rename the symbol.")
    return problem
