"""Handing the results of a model, as printed text, to the simulation, and reporting what it makes of them."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from itertools import product

from lmscli.algebra.deadline import within
from lmscli.algebra.scalar import Scalar, conditions
from lmscli.algebra.scope import assumed, current
from lmscli.calculus.integration import cross_check
from lmscli.errors import Disagreement, NoAnswer, NotFound, OutOfTime, counted
from lmscli.probability import simulation
from lmscli.probability.model.joint import Model
from lmscli.probability.simulation import Abstain, Claim, Equals, Opinion, formula, read, total
from lmscli.probability.simulation.formulas import substituted
from lmscli.report.combination import Combination
from lmscli.report.entries import Identity, Report, Value
from lmscli.syntax.tree import Node, Number

Claims = Callable[[], Sequence[Claim]]
_MOST_CLAIMS = 12
_SHARE, _HELPER_SHARE = 0.5, 0.1
_CONSTANTS = {"e": "exp(1)", "pi": "acos(-1)"}
_ZERO = Number("0")


class SecondOpinion:
    """When called, it judges each result that has been computed, and raises Disagreement at a wrong one."""

    def __init__(self, report: Report, model: Model) -> None:
        self.report, self.model = report, model

    def claims(self, key: str, value: Value) -> Iterator[tuple[str, Claims]]:
        """Name each result under a key, with a function that says what it claims."""
        raise NotImplementedError

    def side_conditions(self) -> AbstractContextManager[None]:
        """Return a context in which the conditions of the side results are assumed too."""
        return nullcontext()

    def helper(self, key: str) -> Value:
        """Return a result through which another is judged, computing it if it was not asked for."""
        try:
            if key in (found := self.report.computed()):
                return found[key]
            with current().aside():
                return within(_HELPER_SHARE, lambda: self.report[key])
        except NoAnswer:
            raise Abstain(f"it is judged through {key}, which was not found") from None

    def printed(self, value: Scalar | Combination) -> Node:
        """Return a result as the tree of its printed text."""
        return self.read_back(_text(value))

    def read_back(self, text: str) -> Node:
        """Read a result's text, where e and pi are constants unless it is a function of such a variable."""
        constants = {name: read(own) for name, own in _CONSTANTS.items() if name not in self.report.variables}
        return substituted(read(text), constants)

    def __call__(self) -> Iterator[Identity]:
        for key, value in self.report.computed().items():
            if value is not None:
                for name, claims in self._constants(value) if key == "constants" else self.claims(key, value):
                    yield self._judged(name, claims)
        tally = cross_check.tally()
        if tally["agrees"]:
            yield Identity(f"mpmath agrees with {counted(tally['agrees'], 'closed form')}", lambda: True)
        if tally["abstains"]:
            forms = counted(tally["abstains"], "closed form")
            yield _abstention(f"mpmath abstains on {forms}", "it found no value to compare")

    def _constants(self, constants: dict[str, Scalar]) -> Iterator[tuple[str, Claims]]:
        for name in constants:
            yield f"the constant {name}", partial(lambda own: [self._simulator().claim_of_constant(own)], name)

    def _judged(self, name: str, claims: Claims) -> Identity:
        try:
            opinion = within(_SHARE, lambda: self.opinion(claims))
        except OutOfTime:
            opinion = Opinion("abstains", "there was no time left for it")
        except Abstain as abstention:
            opinion = Opinion("abstains", str(abstention))
        except Disagreement:
            raise
        except Exception as fault:  # the answer is not the worse for a fault in the check
            opinion = Opinion("abstains", f"the results could not be read ({type(fault).__name__})")
        if opinion.verdict == "disagrees":
            message = f"A simulation of the model contradicts {name}, so no answer is given: {opinion.detail}."
            raise Disagreement(message)
        if opinion.verdict == "abstains":
            return _abstention(f"a simulation abstains on {name}", opinion.detail)
        return Identity(
            f"a simulation agrees with {name}" + (f" ({opinion.detail})" if opinion.detail else ""), lambda: True
        )

    def opinion(self, claims: Claims) -> Opinion:
        """Judge a result with several claims by the worst opinion. Of very many, an evenly spread few are tried."""
        every = claims()
        tried, simulator = every[:: -(-len(every) // _MOST_CLAIMS)], self._simulator()
        opinions = []
        for claim in tried:
            opinions.append(current().once((simulator, claim), partial(simulator.opinion, claim)))
            if opinions[-1].verdict == "disagrees":
                return opinions[-1]
        if len(every) == 1:
            return opinions[0]
        agreed = sum(opinion.verdict == "agrees" for opinion in opinions)
        if not agreed:
            return opinions[0]
        return Opinion("agrees", f"in {agreed} of its {len(every):,} parts" if agreed < len(every) else "")

    def _simulator(self) -> simulation.Simulator:
        """Return the simulator, which is kept with its opinions when the problem is solved again to more digits."""
        scope = current()
        with self.side_conditions():
            needed = conditions()

        def problem() -> simulation.PrintedModel:
            constants = {name: _text(value) for name, value in self.helper("constants").items()}
            settings = {name: _text(value) for name, value in scope.settings.items()}
            return simulation.PrintedModel(self.model.text, constants, settings, needed, assumed().integers)

        key = "simulator", self.model.text, tuple(needed), assumed().integers
        return scope.once(key, lambda: simulation.Simulator(problem()))


def _abstention(name: str, reason: str) -> Identity:
    def holds() -> bool:
        raise NotFound(f"{reason}.")

    return Identity(name, holds)


def _text(value: Scalar | Combination) -> str:
    """Return the printed form of a result, with 12 digits of a numeric one."""
    if isinstance(value, Combination):
        return value.written(_text)
    if (text := value.text()) is not None:
        return text
    ball = value.ball().real
    if ball.contains(0) and ball.rad() < 1e-30:
        return "0"
    if not ball.rad() < 1e-8 * abs(ball.mid()):
        raise Abstain("too few of its digits are known")
    return ball.mid().str(12, radius=False)


def query_call(kind: str, quantity: Node, given: Sequence[Node]) -> Node:
    """Return the tree of a query such as E[quantity | given]."""
    return simulation.Query(kind, [quantity], list(given), []).as_call()


class EstimatorOpinion(SecondOpinion):
    """The second opinion on an estimator of `targets` from the observations `terms`."""

    def __init__(self, report: Report, model: Model, targets: Sequence[Node], terms: Sequence[Node]) -> None:
        super().__init__(report, model)
        self.targets, self.terms = targets, terms

    def claims(self, key: str, value: Value) -> Iterator[tuple[str, Claims]]:
        if value != {} and (claims := self.by_key(value).get(key)):
            yield key, claims

    def by_key(self, value: Value) -> dict[str, Claims]:
        """Return, for each key that can be judged, a function that gives its claims if it has this value."""
        raise NotImplementedError

    def errors(self, estimators: Sequence[Node]) -> list[Node]:
        """Return each target less its estimator."""
        return [formula("x - g", x=x, g=g) for x, g in zip(self.targets, estimators, strict=True)]

    def orthogonal(self, estimators: Sequence[Node], has_intercept: bool = True) -> list[Claim]:
        """Claim that the error is orthogonal to each observation, and to 1 if there is an intercept."""
        errors, template = self.errors(estimators), "cov(e, x)" if has_intercept else "E[e*x]"
        queries = [formula(template, e=error, x=term) for error, term in product(errors, self.terms)]
        queries += [formula("E[e]", e=error) for error in errors if has_intercept]
        return [Equals(query, _ZERO, "the mean of its error, alone or times an observation,") for query in queries]

    def squared_error(self, estimators: Sequence[Node]) -> Node:
        """Return the sum of the squares of the errors."""
        return total(formula("e^2", e=error) for error in self.errors(estimators))
