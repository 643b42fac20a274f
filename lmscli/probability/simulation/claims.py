"""What a printed result says about a model, and how each kind of claim is put to a simulation."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, fields, replace
from typing import NamedTuple, Self

import numpy as np

from lmscli.probability.simulation import precise, samplers
from lmscli.probability.simulation.densities import DensitySampler
from lmscli.probability.simulation.floats import Floats
from lmscli.probability.simulation.formulas import ZERO, Abstain, formula, fraction, substituted
from lmscli.probability.simulation.intervals import FloatInterval
from lmscli.probability.simulation.means import Population, Trial, binned
from lmscli.probability.simulation.queries import Query, estimate, has_query, is_condition
from lmscli.probability.simulation.sample import Sample
from lmscli.syntax.printing import to_text
from lmscli.syntax.tree import ONE, Call, Name, Node, Operation, children, names_in, rewritten, walk

_MOST_KEYS, _MOST_ATOMS, _PILOT = 4, 40, 200
_MIXED = "the posterior is neither a plain density nor a plain mass function"


class Finding(NamedTuple):
    """The claim is that `claimed` lies in `interval`. `what` names the number, unless it is the result itself."""

    claimed: float
    interval: FloatInterval
    what: str = ""

    @property
    def holds(self) -> bool:
        """Whether the claimed number lies in the interval, allowing for its printed digits."""
        slack = 1e-7 * abs(self.claimed)
        return bool(self.interval.low - slack <= self.claimed <= self.interval.high + slack)


@dataclass(frozen=True)
class Claim:
    """A statement about a model. Its fields are formulas, or tuples of them, in the model's variables and symbols."""

    def findings(self, trial: Trial) -> list[Finding]:
        """Test the claim on one simulation. Raises Abstain if that cannot judge it."""
        raise NotImplementedError

    def formulas(self) -> Iterator[Node]:
        """Yield every formula in the claim."""
        for part in fields(self):
            value = getattr(self, part.name)
            yield from (own for own in (value if isinstance(value, tuple) else (value,)) if isinstance(own, Node))

    def at(self, values: Mapping[str, Node]) -> Self:
        """Return the claim with values for its symbols."""
        changes: dict[str, object] = {}
        for part in fields(self):
            if isinstance(value := getattr(self, part.name), Node):
                changes[part.name] = substituted(value, values)
            elif isinstance(value, tuple):
                changes[part.name] = tuple(substituted(own, values) for own in value)
        return replace(self, **changes)


def conditional_mean(printed: Node, quantity: Node) -> Node:
    """Mark a printed function as a conditional mean of `quantity`, for use in another claim."""
    return Call("\nconditional mean", (printed, quantity))


def _projected(node: Node, population: Population) -> Node:
    """Make a variable of each marked conditional mean."""

    def change(part: Node) -> Node | None:
        if not (isinstance(part, Call) and part.function == "\nconditional mean"):
            return None
        printed, quantity = (_projected(own, population) for own in part.arguments)
        return population.added(
            f"\nmean {to_text(printed)}\n{to_text(quantity)}", samplers.ProjectionSampler((printed, quantity))
        )

    return rewritten(node, change)


def _number(node: Node) -> float:
    if not math.isfinite(value := precise.value(node)):
        raise Abstain("the result has no value in floating point")
    return value


@dataclass(frozen=True)
class Equals(Claim):
    """A query of `expect` has the printed value, which may be a function of what the query is given."""

    query: Node
    printed: Node
    what: str = ""

    def findings(self, trial: Trial) -> list[Finding]:
        """Estimate the query from the draws, and set the printed value against it.

        A function of observations is tested by the orthogonality of its error if it is a conditional mean, and
        otherwise at a few observed values.
        """
        if not (observed := _observed(self.query)):
            is_marked = any(isinstance(part, Call) and part.function[0] == "\n" for part in walk(self.query))
            found = estimate(_projected(self.query, trial.given()) if is_marked else self.query, trial)
            return [Finding(_number(self.printed), found, self.what)]
        query = Query.of(self.query)
        if query and query.kind == "E" and not any(map(has_query, [*query.subjects, *query.conditions])):
            return self._by_orthogonality(query, trial.given(query.conditions))
        return self._at_points(observed, trial)

    def _by_orthogonality(self, query: Query, population: Population) -> list[Finding]:
        """Test that the error of a conditional mean averages zero over sets that the observations define."""
        quantity = _projected(query.subjects[0], population)
        function = _projected(conditional_mean(self.printed, quantity), population)
        error = formula("x - g", x=quantity, g=function)
        errors, values = population.values(error), population.values(quantity)
        noise, size = population.noise(errors), population.average(np.abs(values))
        unseen = population.unseen(error, noise) + 1e-7 * size
        radius, bias = population.radius(noise, unseen, size), population.average(errors)
        found = [FloatInterval.between(bias - radius, bias + radius)]
        for key in map(population.values, [function, *query.observed[:_MOST_KEYS]]):
            found += population.balances((errors, binned(key, population.cuts(key))), unseen=unseen)
        return [Finding(0, own, "the mean of its error over a set of observed values") for own in found]

    def _at_points(self, observed: list[Node], trial: Trial) -> list[Finding]:
        """Try the function at a low, a middling and a high value of the observations."""
        names = list(dict.fromkeys(name for own in observed for name in names_in(own) if name in trial.program))
        pilot = Sample(trial.program, _PILOT, "", 1 / _PILOT)
        columns = {name: pilot.column(Name(name)) for name in names}
        found = []
        for draw in np.argsort(columns[names[0]])[[_PILOT // 5, _PILOT // 2, -_PILOT // 5]]:
            point = {name: fraction(float(column[draw])) for name, column in columns.items()}
            where = ", ".join(f"{name} = {column[draw]:.4g}" for name, column in columns.items())
            interval = estimate(rewritten(self.query, _given(point)), trial)
            found.append(Finding(_number(substituted(self.printed, point)), interval, f"its value at {where}"))
        return found


def _observed(node: Node) -> list[Node]:
    """List what the outermost queries in a formula are functions of."""
    if query := Query.of(node):
        return query.observed
    return [own for part in children(node) for own in _observed(part)]


def _given(point: Mapping[str, Node]) -> Callable[[Node], Node | None]:
    def change(part: Node) -> Node | None:
        if (query := Query.of(part)) is None:
            return None
        equations: list[Node] = [Operation("=", (own, substituted(own, point))) for own in query.observed]
        return query._replace(conditions=query.conditions + equations, observed=[]).as_call()

    return change


@dataclass(frozen=True)
class Same(Claim):
    """A formula in other results has the printed value. This needs no draws."""

    value: Node
    printed: Node

    def findings(self, trial: Trial) -> list[Finding]:
        """Set the printed number against the value of the formula, allowing for the rounding of its terms."""
        terms = list(map(_number, children(self.value) if isinstance(self.value, Operation) else ()))
        value, slack = _number(self.value), 1e-7 * max(map(abs, terms), default=0)
        return [Finding(_number(self.printed), FloatInterval.between(value - slack, value + slack))]


@dataclass(frozen=True)
class Normalises(Claim):
    """With the printed value of its constant, the Density or Mass of a variable has a total of 1."""

    variable: str

    def findings(self, trial: Trial) -> list[Finding]:
        """Estimate the total of the variable's density, and set 1 against it."""
        population, law = trial.given(), trial.program.draws[self.variable].law
        assert isinstance(law, DensitySampler)
        totals, largest = law.totals(population.sample, population.sample.generator("totals"))
        population.sample.values(law.shape)  # so that its rounding is examined
        total = population.average(totals)
        unseen = largest * population.sample.missable + 1e-3  # the envelope leaves out a little at poles and far away
        radius = population.radius(population.noise(totals - total), unseen, total)
        return [Finding(1, FloatInterval.between(total - radius, total + radius), "the total probability")]


@dataclass(frozen=True)
class IsPosterior(Claim):
    """`printed` is the density or mass of `target`, as a function of `name`, where `support` holds.

    `given` are the observations, equations for their values, and events.
    """

    target: Node
    name: str
    printed: Node
    support: tuple[Node, ...]
    on_integers: bool
    given: tuple[Node, ...]

    def heights(self, population: Population, at: Node) -> Floats:
        """Evaluate the printed posterior at each draw, with `at` as the value of the target."""
        name = f"\nvalue {to_text(at)}"
        population.sample.program.definitions[name], at = at, Name(name)
        printed, inside = self.printed, [*self.support, formula("x = floor(x)", x=at) if self.on_integers else ONE]
        if isinstance(printed, Call) and printed.function == "if" and len(printed.arguments) % 2 == 0:
            printed = Call("if", (*printed.arguments, ZERO))
        whole = formula("if(inside, p, 0)", inside=Operation("and", (ONE, *inside)), p=printed)
        return population.sample.column(substituted(whole, {self.name: at}))

    def population(self, trial: Trial) -> tuple[Population, list[Node]]:
        """Return the draws that meet the conditions, and the observations that have no values."""
        return trial.given(list(filter(is_condition, self.given))), [own for own in self.given if not is_condition(own)]

    def findings(self, trial: Trial) -> list[Finding]:
        """Compare the draws of the target with uniform draws that are weighted by the printed posterior p.

        If the uniform law has density 1/size, both 1/(1 + size·p) at the first and size·p/(1 + size·p) at the second
        have the same mean. Being bounded, neither suffers from peaks or poles.
        """
        population, observed = self.population(trial)
        targets = population.values(self.target)
        uniform, size, is_covered = self._uniform(population, targets)
        here, there = (size * self.heights(population, at) for at in (self.target, uniform))
        first = np.where(is_covered & np.isfinite(here), 1 / (1 + np.abs(here)), 0)
        second = np.where(np.isfinite(there), -there / (1 + np.abs(there)), 0)
        noise = population.noise(first + second)
        unseen = population.unseen(ONE, noise)
        radius, gap = population.radius(noise, unseen, population.average(first)), population.average(first + second)
        cuts = population.cuts(targets)
        found = [FloatInterval.between(gap - radius, gap + radius)]
        parts = (first, binned(targets, cuts)), (second, binned(population.values(uniform), cuts))
        found += population.balances(*parts, unseen=unseen)
        for key in map(population.values, observed[:_MOST_KEYS]):
            found += population.balances((first + second, binned(key, population.cuts(key))), unseen=unseen)
        return [Finding(0, own, "the gap between its probability of a set and the true one") for own in found]

    def atoms(self, population: Population, targets: Floats) -> Floats | None:
        """Return the likeliest values of a discrete target, or None for a continuous one."""
        drawn = population.weights > 0
        values, back, counts = np.unique(targets[drawn][:8192], return_inverse=True, return_counts=True)
        is_pinned = any(
            isinstance(part, Operation) and part.operator in ("=", "!=") and self.name in names_in(part)
            for own in (self.printed, *self.support)
            for part in walk(own)
        )
        if len(values) >= counts.sum() - 1 and not (is_pinned or self.on_integers or np.any(values % 1 == 0)):
            return None
        if np.sum(counts == 1) > 0.02 * counts.sum():
            raise Abstain(_MIXED)
        masses = np.bincount(back, population.weights[drawn][:8192])
        likeliest = np.sort(values[(counts > 2) & (masses >= np.sort(masses)[-_MOST_ATOMS:][0])])
        return likeliest[np.diff(likeliest, prepend=-math.inf) > 1e-11 * np.abs(likeliest).max()]

    def _uniform(self, population: Population, targets: Floats) -> tuple[Node, float, Floats]:
        """Return a uniform variable over most of the target's values, the size of its range, and the draws in that."""
        if (atoms := self.atoms(population, targets)) is not None:
            index = population.added(f"\nindex {len(atoms)}", samplers.IndexSampler((ONE,) * len(atoms)))
            slack = 1e-11 * np.abs(atoms).max()
            nearest = atoms[np.searchsorted(atoms[:-1], targets - slack)]
            return Call("choose", (index, *map(fraction, atoms))), len(atoms), np.abs(targets - nearest) <= slack
        low, high = population.cuts(targets)[[0, -1]]
        low, high = low - (high - low) / 2, high + (high - low) / 2
        uniform = formula("a + b*x", a=low, b=high - low, x=population.added("\nuniform", samplers.UniformSampler()))
        return uniform, high - low, (low <= targets) & (targets <= high)


@dataclass(frozen=True)
class IsJointDistribution(Claim):
    """`printed` is the joint density or mass function of `variables`, as a function of their names, under `given`."""

    variables: tuple[Node, ...]
    printed: Node
    is_discrete: bool
    given: tuple[Node, ...]

    def findings(self, trial: Trial) -> list[Finding]:
        """Compare the draws with uniform draws from a box, weighted by the printed function, as `IsPosterior` does."""
        population, points, size = trial.given(self.given), {}, 1.0
        is_covered = np.ones(population.sample.count, bool)
        for own in self.variables:
            values = population.values(own)
            low, high = population.cuts(values)[[0, -1]]
            uniform = population.added(f"\nuniform {to_text(own)}", samplers.UniformSampler())
            if self.is_discrete and np.any(values % 1):
                raise Abstain("it is a joint mass function of values that are not integers")
            width, template = (high - low + 1, "floor(a + b*x)") if self.is_discrete else (high - low, "a + b*x")
            points[to_text(own)], size = formula(template, a=low, b=width, x=uniform), size * width
            is_covered &= (low <= values) & (values <= high)
        here, there = (size * population.values(own) for own in (self.printed, substituted(self.printed, points)))
        gaps = np.where(is_covered, 1 / (1 + np.abs(here)), 0) - there / (1 + np.abs(there))
        noise, gap = population.noise(gaps), population.average(gaps)
        radius = population.radius(noise, population.unseen(ONE, noise), population.average(np.abs(gaps)))
        what = "the gap between its probability of a box and the true one"
        return [Finding(0, FloatInterval.between(gap - radius, gap + radius), what)]


@dataclass(frozen=True)
class IsDistributionFunction(Claim):
    """`printed`, as a function of `name`, is the probability that `quantity` is at most that, under `given`."""

    quantity: Node
    name: str
    printed: Node
    given: tuple[Node, ...]

    def findings(self, trial: Trial) -> list[Finding]:
        """Test the probability at a low, a middling and a high value of the quantity."""
        conditions = list(filter(is_condition, self.given))
        observed, population = [own for own in self.given if own not in conditions], trial.given(conditions)
        found = []
        for bound in np.unique(population.cuts(population.values(self.quantity))[[1, 3, 5]]):
            point = fraction(float(bound))
            query = Query("E", [Operation("<=", (self.quantity, point))], conditions, observed).as_call()
            found += Equals(query, substituted(self.printed, {self.name: point}), f"its value at {bound:.4g}").findings(
                trial
            )
        return found


@dataclass(frozen=True)
class IsMode(IsPosterior):
    """No value of the target has a higher posterior than `mode`."""

    mode: Node

    def findings(self, trial: Trial) -> list[Finding]:
        """Estimate the probability of a value whose posterior is higher than the mode's, and set 0 against it."""
        population, _ = self.population(trial)
        self.atoms(population, population.values(self.target))
        # The top may be a limit, at the open end of a range. Where it has no value it may be a pole.
        near = [self.mode, *(formula("x + d*(abs(x) + 1/1000)", x=self.mode, d=step) for step in (-1e-9, 1e-9))]
        top = np.max([self.heights(population, at) for at in near], axis=0)
        heights = self.heights(population, self.target)
        if population.average(np.isfinite(top) & (heights > 0)) < 0.9:
            trial.doubt = "the height of the posterior could not be computed there"
        share = population.average(is_higher := heights > 1.001 * top + 1e-280)
        radius = population.radius(noise := population.noise(is_higher - share), population.unseen(ONE, noise), 1)
        return [
            Finding(0, FloatInterval.between(share - radius, share + radius), "the probability of a likelier value")
        ]
