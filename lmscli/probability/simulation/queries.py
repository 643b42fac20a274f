"""Estimating a query of `expect`: a moment, a probability or a quantile, a formula in them, or one within another."""

from typing import NamedTuple

import numpy as np

from lmscli.probability.simulation.floats import CONSTANTS
from lmscli.probability.simulation.formulas import QUERIES, Abstain, all_of, formula, product
from lmscli.probability.simulation.intervals import FloatInterval, enclose
from lmscli.probability.simulation.means import Population, Trial, at_middles
from lmscli.syntax.tree import COMPARISONS, Call, Name, Node, Number, Operation, names_in, renamed, rewritten, walk

_NESTED = "it has a conditional mean within a mean, of a kind that cannot be drawn"


class Query(NamedTuple):
    """One call. Its result is a function of `observed`, which are the conditions that are bare quantities."""

    kind: str
    subjects: list[Node]
    conditions: list[Node]
    observed: list[Node]

    @staticmethod
    def of(node: Node) -> "Query | None":
        """Take a call apart, or return None if the node is not a query."""
        if not (isinstance(node, Call) and node.function in QUERIES):
            return None
        subjects: list[Node] = []
        given: list[Node] = []
        for argument in node.arguments:
            if isinstance(argument, Operation) and argument.operator == "given":
                subjects.append(argument.operands[0])
                given += _conjuncts(argument.operands[1])
            elif given:
                given += _conjuncts(argument)
            else:
                subjects.append(argument)
        kind = QUERIES[node.function]
        if kind == "P":
            kind, subjects = "E", [all_of(subjects)]
        conditions = [own for own in given if is_condition(own)]
        return Query(kind, subjects, conditions, [own for own in given if not is_condition(own)])

    def as_call(self) -> Call:
        """Return the query as a syntax tree again."""
        *others, last = self.subjects
        given = [*self.conditions, *self.observed]
        return Call(
            self.kind, (*others, Operation("given", (last, given[0])), *given[1:]) if given else (*others, last)
        )


def _conjuncts(node: Node) -> list[Node]:
    if isinstance(node, Operation) and node.operator in ("and", ","):
        return [part for operand in node.operands for part in _conjuncts(operand)]
    return [node]


def is_condition(node: Node) -> bool:
    """Return whether a formula is an event, and not a quantity."""
    return isinstance(node, Operation) and node.operator in {*COMPARISONS, "or", "not"}


def has_query(node: Node) -> bool:
    """Return whether a formula holds a query."""
    return any(map(Query.of, walk(node)))


def _has_function(node: Node) -> bool:
    return any(query.observed for part in walk(node) if (query := Query.of(part)))


def estimate(node: Node, trial: Trial) -> FloatInterval:
    """Return an interval for a formula in queries, none of which is a function."""
    estimation = _Estimation(trial)
    return estimation.combined(estimation.with_constants(node))


class _Estimation:
    def __init__(self, trial: Trial) -> None:
        self.trial = trial
        self.constants: dict[str, FloatInterval] = {}
        self.copies = 0

    def combined(self, node: Node, **parts: FloatInterval) -> FloatInterval:
        known = {name: FloatInterval.point(value) for name, value in CONSTANTS.items()} | self.constants | parts
        found = enclose(node, known.__getitem__)
        if not np.isfinite(found).all():
            raise Abstain("it divides by a value that the draws cannot tell from zero, or is too large")
        return found

    def with_constants(self, node: Node) -> Node:
        """Estimate each outermost query that is a number, and put a name in its place."""

        def change(part: Node) -> Node | None:
            if (query := Query.of(part)) is None:
                return None
            if query.observed:
                return part
            found = self._answer(query)
            self.constants[name := f"\nconstant {len(self.constants)}"] = found
            return Name(name)

        return rewritten(node, change)

    def _answer(self, query: Query) -> FloatInterval:
        if any(map(has_query, query.conditions)) or (query.conditions and any(map(_has_function, query.subjects))):
            raise Abstain(_NESTED)
        population = self.trial.given(query.conditions)
        subjects = [self.with_constants(own) for own in query.subjects]
        x, y = subjects[0], subjects[-1]
        if query.kind == "E":
            return population.mean(self._drawable(x), self.constants)
        if query.kind == "quantile":
            if has_query(x) or not self.constants.keys().isdisjoint(names_in(x)):
                raise Abstain(_NESTED)
            return population.quantile(x, self.combined(y))
        covariance = self._covariance(population, x, y)
        if query.kind == "rho":
            spreads = {"x": self._covariance(population, x, x), "y": self._covariance(population, y, y)}
            return self.combined(formula("c/sqrt(x*y)"), c=covariance, **spreads)
        return self.combined(formula("sqrt(c)"), c=covariance) if query.kind == "sd" else covariance

    def _covariance(self, population: Population, x: Node, y: Node) -> FloatInterval:
        """Estimate a covariance from centred quantities, so that the product of the means is a small correction."""
        gaps = []
        for own in map(self._drawable, (x, y)):
            centre = population.average(population.values(at_middles(own, self.constants)))
            gaps.append(formula("x - c", x=own, c=centre))
        is_square = gaps[0] == gaps[1]
        both = population.mean(formula("x^2", x=gaps[0]) if is_square else product(gaps), self.constants)
        doubt, first = self.trial.doubt, population.mean(gaps[0], self.constants)
        second = first if is_square else population.mean(gaps[1], self.constants)
        self.trial.doubt = doubt
        return self.combined(formula("c - x*y"), c=both, x=first, y=second)

    def _drawable(self, node: Node) -> Node:
        """Replace each conditional mean in a polynomial by a new draw of its quantity, given the same values."""
        if not _has_function(node):
            return node
        match node:
            case Operation("+" | "*" | "neg" as operator, operands):
                return Operation(operator, tuple(map(self._drawable, operands)))
            case Operation("^", (base, Number("2" | "3" | "4" as power))):
                return product(self._drawable(base) for _ in range(int(power)))
        query = Query.of(node)
        if (
            not query
            or query.conditions
            or query.kind not in ("E", "var", "cov")
            or any(map(has_query, query.subjects))
        ):
            raise Abstain(_NESTED)
        first = self._copied(query)
        if query.kind == "E":
            return first[0]
        second = self._copied(query)
        return formula("(a - b)*(c - d)/2", a=first[0], b=second[0], c=first[-1], d=second[-1])

    def _copied(self, query: Query) -> list[Node]:
        """Draw the subjects again, keeping what is observed. They must share nothing else with it."""
        if not all(isinstance(own, Name) for own in query.observed):
            raise Abstain(_NESTED)
        kept = sorted(name for own in query.observed for name in names_in(own))
        others = self.trial.program.copy()
        for name in kept:
            others.draws.pop(name, None)
            others.definitions.pop(name, None)
        copied = others.reach(*query.subjects)
        if not set(copied).isdisjoint(self.trial.program.reach(*query.observed)):
            raise Abstain(_NESTED)
        self.copies += 1
        names = {name: f"\ncopy {self.copies} {kept} {name}" for name in copied}
        program = self.trial.given().sample.program
        for name in copied:
            if name in others.definitions:
                program.definitions[names[name]] = renamed(others.definitions[name], names)
            elif names[name] not in program:
                group, law = others.draws[name]
                program.add(law.renamed(names), *(names[own] for own in group))
        return [renamed(subject, names) for subject in query.subjects]
