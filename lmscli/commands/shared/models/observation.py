"""Checking whether the values given with --at can occur."""

from collections.abc import Mapping
from contextlib import suppress

from lmscli.algebra.deadline import within
from lmscli.algebra.scalar import Scalar
from lmscli.algebra.scope import current
from lmscli.calculus.atoms import Expr, has_fraction
from lmscli.calculus.regions.constraints import NEVER, closure, substituted
from lmscli.commands.shared.models.reading import Estimation
from lmscli.errors import LimitError, NoAnswer, OutOfTime
from lmscli.probability.inference.conditioning import CANNOT_OCCUR, Conditioning, Impossible
from lmscli.probability.inference.expectation import Expectations
from lmscli.probability.model.joint import Model

_SHARE = 0.05
_MOST_TOGETHER = 3


def refuse_impossible_variables(estimation: Estimation, values: Mapping[str, Scalar]) -> None:
    """Raise Impossible if the variables cannot have these values, even if an observation such as X² can."""
    model = estimation.means.model
    if error := _impossibility(model, model.values, values):
        raise error


def caution_if_impossible(estimation: Estimation, observed: list[Scalar], variables: Mapping[str, Scalar]) -> None:
    """Caution if the observation cannot occur. A linear estimator has a value there all the same."""
    model, observations = estimation.means.model, estimation.observations
    values = dict(zip(observations, observed, strict=True))
    if _impossibility(model, model.values, variables) or _impossibility(model, observations, values):
        current().caution("This observation is outside the support of the model: it cannot occur.")


def _impossibility(model: Model, quantities: Mapping[str, Expr], values: Mapping[str, Scalar]) -> Impossible | None:
    """Return why the values cannot occur, or None. They are tried alone and then together, in a short time."""
    numbers = {name: own.expr() for name, own in values.items() if not own.symbols and own.is_exact and own.is_real()}

    def test(names: list[str]) -> None:
        given = Conditioning(Expectations(model), [quantities[name] for name in names], names)
        given.refuse_impossible(given.points([numbers[name] for name in names]))

    def test_all() -> None:
        for names in [[name] for name in numbers] + ([list(numbers)] if 1 < len(numbers) <= _MOST_TOGETHER else []):
            try:
                test(names)
            except (Impossible, OutOfTime):
                raise
            except (NoAnswer, LimitError):
                continue

    with suppress(NoAnswer, LimitError), current().aside():
        try:
            within(_SHARE, test_all)
        except Impossible as error:
            return error
    drawn = {quantities[name]: value for name, value in numbers.items() if quantities[name] in model.places}
    if NEVER in substituted(closure(model.support(*drawn)), drawn) or has_fraction(drawn):
        return Impossible(CANNOT_OCCUR)
    return None
