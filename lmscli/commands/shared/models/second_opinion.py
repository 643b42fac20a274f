"""Handing the results of a model, as printed text, to the simulation, and reporting what it makes of them."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from itertools import product

from lmscli.algebra.deadline import within
from lmscli.algebra.scalar import Scalar, conditions
from lmscli.algebra.scope import assumed, current
from lmscli.calculus.integration import cross_check
from lmscli.commands.mmse.report import MmseReport
from lmscli.commands.shared.estimators.problem import LinearProblem
from lmscli.errors import Disagreement, NoAnswer, OutOfTime, Source, counted
from lmscli.probability import simulation
from lmscli.probability.model.joint import Model
from lmscli.probability.simulation import Abstain, Claim, Equals, Opinion, conditional_mean, formula, read, total
from lmscli.probability.simulation.formulas import substituted
from lmscli.report.combination import Combination
from lmscli.report.entries import Identity, Report, Value
from lmscli.syntax.parser import parse_formulas
from lmscli.syntax.printing import to_text
from lmscli.syntax.tree import Call, Node, Number, Operation

Claims = Callable[[], Sequence[Claim]]
_MOST_CLAIMS = 12
_SHARE, _HELPER_SHARE = 0.5, 0.1
_CONSTANTS = {"e": "exp(1)", "pi": "acos(-1)"}
_ZERO = Number("0")


class _SecondOpinion:
    """When called, it judges each result that has been computed, and raises Disagreement at a wrong one."""

    def __init__(self, report: Report, model: Model) -> None:
        self.report, self.model = report, model

    def claims(self, key: str, value: Value) -> Iterator[tuple[str, Claims]]:
        """Name each result under a key, with a function that says what it claims."""
        raise NotImplementedError

    def side_conditions(self) -> AbstractContextManager[None]:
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
        """Read a result from its text, where e and pi are constants unless it is a function of such a variable."""
        constants = {name: read(text) for name, text in _CONSTANTS.items() if name not in self.report.variables}
        return substituted(read(_text(value)), constants)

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
            opinion = within(_SHARE, lambda: self._opinion(claims))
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
            f"a simulation agrees with {name}" + f" ({opinion.detail})" * bool(opinion.detail), lambda: True
        )

    def _opinion(self, claims: Claims) -> Opinion:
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
        return Opinion("agrees", f"in {agreed} of its {len(every):,} parts" * (agreed < len(every)))

    def _simulator(self) -> simulation.Simulator:
        """The simulator is kept, with its opinions, when the problem is solved again at a higher precision."""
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
        raise NoAnswer(f"{reason}.")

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


def _query(kind: str, quantity: Node, given: Sequence[Node]) -> Node:
    return simulation.Query(kind, [quantity], list(given), []).as_call()


class ExpectOpinion(_SecondOpinion):
    """The second opinion on a report of `expect`."""

    def __init__(self, report: Report, model: Model, queries: Sequence[Node]) -> None:
        super().__init__(report, model)
        self.queries = queries

    def claims(self, key: str, value: Value) -> Iterator[tuple[str, Claims]]:
        for query, own in zip(self.queries, value, strict=True) if key == "values" else ():
            yield to_text(query), partial(lambda node, found: [Equals(node, self.printed(found))], query, own)


class _EstimatorOpinion(_SecondOpinion):
    def __init__(self, report: Report, model: Model, targets: Sequence[Node], terms: Sequence[Node]) -> None:
        super().__init__(report, model)
        self.targets, self.terms = targets, terms

    def claims(self, key: str, value: Value) -> Iterator[tuple[str, Claims]]:
        if value != {} and (claims := self.by_key(value).get(key)):
            yield key, claims

    def by_key(self, value: Value) -> dict[str, Claims]:
        """For each key that can be judged, say what it would claim with this value."""
        raise NotImplementedError

    def errors(self, estimators: Sequence[Node]) -> list[Node]:
        return [formula("x - g", x=x, g=g) for x, g in zip(self.targets, estimators, strict=True)]

    def orthogonal(self, estimators: Sequence[Node], has_intercept: bool = True) -> list[Claim]:
        """The error of a linear estimator is orthogonal to each observation, and to 1 if there is an intercept."""
        errors, template = self.errors(estimators), "cov(e, x)" if has_intercept else "E[e*x]"
        queries = [formula(template, e=error, x=term) for error, term in product(errors, self.terms)]
        queries += [formula("E[e]", e=error) for error in errors if has_intercept]
        return [Equals(query, _ZERO, "the mean of its error, alone or times an observation,") for query in queries]

    def squared_error(self, estimators: Sequence[Node]) -> Node:
        return total(formula("e^2", e=error) for error in self.errors(estimators))


class LinearOpinion(_EstimatorOpinion):
    """The second opinion on a report of `linear-lms --model`."""

    def __init__(self, report: Report, model: Model, targets: Sequence[Node], problem: LinearProblem) -> None:
        super().__init__(report, model, targets, problem.terms)
        self.problem = problem

    def by_key(self, value: Value) -> dict[str, Claims]:
        targets, terms = self.targets, self.terms

        def lines() -> list[Node]:
            return list(map(self.printed, self.report["estimator"]))

        def means(quantities: Sequence[Node]) -> list[Claim]:
            return [Equals(formula("E[x]", x=x), self.printed(own)) for x, own in zip(quantities, value, strict=True)]

        def matrix(template: str, rows: Sequence[Node], columns: Sequence[Node]) -> list[Claim]:
            places = product(range(len(rows)), range(len(columns)))
            return [Equals(formula(template, x=rows[j], y=columns[k]), self.printed(value[j][k])) for j, k in places]

        def best() -> list[Claim]:
            return self.orthogonal(lines(), self.problem.has_intercept)

        return {
            "estimator": best,
            "coefficients": lambda: self.orthogonal(self._lines(terms), self.problem.has_intercept),
            "intercept": lambda: self.orthogonal(self._lines(terms), self.problem.has_intercept),
            "estimate": lambda: self._estimates(value),
            "mse": lambda: [Equals(formula("E[x]", x=self.squared_error(lines())), self.printed(value))],
            "error_cov": lambda: matrix("E[x*y]", self.errors(lines()), self.errors(lines())),
            "var_estimator": lambda: matrix("cov(x, y)", lines(), lines()),
            "rho": lambda: [Equals(formula("rho(x, y)", x=targets[0], y=terms[0]), self.printed(value))],
            "mean_theta": lambda: means(targets),
            "mean_x": lambda: means(terms),
            "var_theta": lambda: matrix("cov(x, y)", targets, targets),
            "var_x": lambda: matrix("cov(x, y)", terms, terms),
            "cov": lambda: matrix("cov(x, y)", targets, terms),
            "moment_theta_theta": lambda: matrix("E[x*y]", targets, targets),
            "moment_xx": lambda: matrix("E[x*y]", terms, terms),
            "moment_theta_x": lambda: matrix("E[x*y]", targets, terms),
        }

    def _lines(self, observations: Sequence[Node]) -> list[Node]:
        """Build the estimators from the printed coefficients and intercepts."""
        return [
            total(
                [
                    *(formula("a*x", a=self.printed(a), x=x) for a, x in zip(row, observations, strict=True)),
                    self.printed(b),
                ]
            )
            for row, b in zip(self.helper("coefficients"), self.helper("intercept"), strict=True)
        ]

    def _estimates(self, estimates: Sequence[Scalar]) -> list[Claim]:
        """An estimate is the value of a line that is itself judged, and is no better confirmed than that line."""
        assert self.problem.observed
        line = self._opinion(self.by_key(None)["coefficients"])
        if line.verdict == "abstains":
            raise Abstain(line.detail)
        values = self._lines(list(map(self.printed, self.problem.observed.entries())))
        return [simulation.Same(value, self.printed(own)) for value, own in zip(values, estimates, strict=True)]


class MmseOpinion(_EstimatorOpinion):
    """The second opinion on a report of `mmse`."""

    report: MmseReport

    def __init__(self, report: MmseReport, targets: Sequence[Node]) -> None:
        super().__init__(report, report.estimation.means.model, targets, report.estimation.terms)

    def side_conditions(self) -> AbstractContextManager[None]:
        return self.report.solver.beside()

    def by_key(self, value: Value) -> dict[str, Claims]:
        places = range(len(self.targets))

        def conditional_means(given: Sequence[Node]) -> list[Claim]:
            return [Equals(_query("E", self.targets[k], given), self.printed(value[k])) for k in places]

        def is_mean_of(quantity: Node, given: Sequence[Node] = ()) -> list[Claim]:
            return [Equals(_query("E", quantity, given), self.printed(value))]

        def is_variance_of(quantities: Sequence[Node], given: Sequence[Node] = ()) -> list[Claim]:
            return [Equals(total(_query("var", own, given) for own in quantities), self.printed(value))]

        def conditional_mse() -> list[Claim]:
            if self.report.observed is None:
                return is_mean_of(self.squared_error(self._estimators()), self.terms)
            return is_variance_of(self.targets, self._given())

        return {
            "estimator": lambda: conditional_means(self.terms),
            "estimate": lambda: conditional_means(self._given()),
            "estimates": lambda: self._table(value),
            "conditional_mse": conditional_mse,
            "posterior": lambda: [simulation.IsPosterior(*self._posterior(k)) for k in places],
            "map": lambda: [simulation.IsMode(*self._posterior(k), self.printed(value[k])) for k in places],
            "mse": lambda: is_mean_of(self.squared_error(self._estimators())),
            "var_estimator": lambda: is_variance_of(self._estimators()),
            "var_theta": lambda: is_variance_of(self.targets),
            "linear_estimator": lambda: self.orthogonal(list(map(self.printed, value))),
            "linear_mse": lambda: is_mean_of(
                self.squared_error(list(map(self.printed, self.helper("linear_estimator"))))
            ),
        }

    def _given(self) -> Sequence[Node]:
        """Return the observations, as equations if they have values."""
        if self.report.observed is None:
            return self.terms
        return [Operation("=", (x, self.printed(own))) for x, own in zip(self.terms, self.report.observed, strict=True)]

    def _estimators(self) -> list[Node]:
        pairs = zip(self.helper("estimator"), self.targets, strict=True)
        return [conditional_mean(self.printed(estimator), target) for estimator, target in pairs]

    def _table(self, estimates: dict[str, Scalar]) -> list[Claim]:
        """The labels are the cases of the estimator or, if it has no formula, values of the one observation."""
        target, terms = self.targets[0], self.terms
        if not self.report.entries["estimates"].main:
            cases = (part for label, own in estimates.items() for part in (read(label), self.printed(own)))
            return [Equals(_query("E", target, terms), Call("if", tuple(cases)))]
        points = {label: Operation("=", (terms[0], read(label.rpartition("=")[2]))) for label in estimates}
        return [Equals(_query("E", target, [points[label]]), self.printed(own)) for label, own in estimates.items()]

    def _posterior(self, place: int) -> tuple[Node, str, Node, tuple[Node, ...], bool, tuple[Node, ...]]:
        printed, words = self.printed(self.helper("posterior")[place]), self.helper("posterior_support")[place]
        region = re.sub(r" \((whole numbers|integers)\)$", "", words)
        support = () if region.startswith(("all ", "the cases")) else tuple(parse_formulas(Source(region)))
        return self.targets[place], self.report.values[place], printed, support, region != words, tuple(self._given())
