"""The queries of `expect`: moments, probabilities and distributions, under any conditions, and formulas in them."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import sympy

from lmscli.algebra.assumptions import Assumptions
from lmscli.algebra.scalar import Scalar
from lmscli.algebra.scope import assumed, current
from lmscli.algebra.symbolic import symbol
from lmscli.calculus.atoms import (
    ONE,
    ZERO,
    Diverges,
    Expr,
    Observed,
    is_continuous,
    is_defined,
    timed_out,
    variable,
    variables_in,
)
from lmscli.calculus.regions.branches import Branch, as_switch, branches_of
from lmscli.calculus.regions.cells import assume, is_possible
from lmscli.calculus.regions.constraints import number_sign, positive, with_signs
from lmscli.calculus.regions.switches import IsNonnegative, IsZero
from lmscli.calculus.scalars import NoFormula, as_scalar, is_numeric, piecewise, plain
from lmscli.calculus.simplification.simplify import simplified
from lmscli.errors import DoesNotExist, InputError, located_at
from lmscli.probability.inference.calls import CALLS, EXAMPLE, OF_DISTRIBUTIONS, check_count, kind_of, split_call
from lmscli.probability.inference.conditioning import Conditioning, Impossible
from lmscli.probability.inference.distribution import Distribution, joint_function
from lmscli.probability.inference.expectation import Expectations, Infinite, restricted
from lmscli.probability.model.reading import is_defined_in, refuse_product, unknown_name
from lmscli.probability.model.translation import Translator
from lmscli.probability.model.validity import meet_demands
from lmscli.syntax.printing import to_text
from lmscli.syntax.tree import COMPARISONS, Call, Name, Node, Operation, children, names_in, walk

JOINT = "joint"  # the kind of an answer to pdf or pmf of several variables


class QueryAnswer(NamedTuple):
    """The working for one call in a query: the `means` of its `quantities`, at the `points` that it is given."""

    call: Call
    kind: str
    quantities: list[Expr]
    means: list[Expr]
    value: Expr
    conditioning: Conditioning | None
    points: list[Expr] | None
    shown: Sequence[Expr] = ()  # the observations as a result that is a function writes them
    distribution: Distribution | None = None  # for pdf, pmf, cdf and quantile

    @property
    def is_of_own_value(self) -> bool:
        """Whether the result is a function of the value of the call's own quantity."""
        return self.kind in OF_DISTRIBUTIONS - {"quantile"}


class Queries:
    """Answers queries in one model, and keeps the working of each call in `answers`."""

    def __init__(self, means: Expectations) -> None:
        self.means, self.model = means, means.model
        self.answers: list[QueryAnswer] = []
        self.variables: list[str] = []  # what conditional means that stay functions are functions of
        self._depth = 0
        self._whole_query: Node | None = None
        self._function: Scalar | None = None  # kept in terms of the observations, which may be max(X, Y) or the like

    def separately(self, nodes: Sequence[Node]) -> list[tuple[Scalar, list[QueryAnswer]]]:
        """Answer each query as if it were the only one, and return its value with the calls in it.

        The conditions of them all then hold together. Raises NoAnswer if they cannot.
        """
        start, shared = assumed(), dict(self.means.derivations)
        found, needed = [], []
        for node in nodes:
            own = Queries(Expectations(replace(self.model, parameters=set(self.model.parameters))))
            own.means.derivations |= shared
            with current().assuming(start), located_at(node.span):
                found.append((own.value(node), own.answers))
                needed.append(assumed().beyond(start))
                if assumed() == start and own.model.bounds == self.model.bounds:
                    shared |= own.means.derivations
            self._take_in(own)
        _assume_together(needed)
        return found

    def _take_in(self, other: "Queries") -> None:
        """Keep the working of a query that was answered apart."""
        self.answers += other.answers
        self.variables += [name for name in other.variables if name not in self.variables]
        self.means.derivations |= other.means.derivations

    def value(self, node: Node) -> Scalar:
        """Return the value of one query. Raises InputError if it is not a query, and NoAnswer if it has no value."""
        self._whole_query, self._function = node, None
        if not any(isinstance(part, Call) and part.function in CALLS for part in walk(node)):
            raise InputError("This is not a query.", EXAMPLE, node.span)
        self._check_names(node)
        translator = Translator(self.model, special=self._call)
        value = translator.value(node)
        if self.model.drawn_in(value) or _outside_calls(node) & self.model.values.keys():
            raise InputError("A variable is left outside E[…], so this is not one value.", EXAMPLE, node.span)
        meet_demands(self.model, [demand for demand in translator.demands if not variables_in(demand.expr)])
        return self._function or as_scalar(value)

    def _check_names(self, node: Node) -> None:
        """Refuse a new name that looks like a variable. A query may bring a new symbol, as in P(X > t)."""
        for part in walk(node):
            if (
                isinstance(part, Name)
                and not is_defined_in(self.model, part.name)
                and not assumed().mentions(part.name)
            ):
                refuse_product(self.model, part, node)
                is_twin = any(part.name.casefold() == name.casefold() for name in self.model.values)
                if (part.name[0].isupper() and part.name not in ("Inf", "Infinity")) or (
                    is_twin and not _is_compared(part, node)
                ):
                    raise unknown_name(self.model, part)

    def _call(self, call: Call) -> Expr:
        kind = kind_of(call)
        subjects, conditions = split_call(call)
        check_count(call, len(subjects))
        if self.model.values.keys().isdisjoint(name for subject in subjects for name in names_in(subject)):
            hint = f"The model has {', '.join(self.model.values)}."
            raise InputError("There is no random variable in this.", hint, call.span)
        self._depth += 1
        translator = Translator(self.model, special=self._call)
        given, event = self._given(conditions, translator)
        with translator.guarded(
            event
            * sympy.Mul(*(IsZero(a - b) for _, a, b in given if b is not None and self.model.takes_integer_values(a)))
        ):
            if kind == "P":
                values = [sympy.Mul(*map(translator.event, subjects))]
            else:
                values = [translator.value(subject) for subject in subjects]
        self._depth -= 1
        meet_demands(self.model, translator.demands)
        try:
            if kind in ("pdf", "pmf") and len(values) > 1:
                answer = self._of_several(call, values, given, event)
            elif kind in OF_DISTRIBUTIONS:
                answer = self._of_distribution(call, values, given, event)
            else:
                answer = self._answer(call, kind, *_recipe(kind, values), given, event)
        except NoFormula:
            if kind not in OF_DISTRIBUTIONS or timed_out():
                raise
            raise NoFormula(
                "No closed form was found.", "Ask for single values, such as P(X <= 1).", call.span
            ) from None
        except Infinite:
            raise
        except Diverges:
            raise DoesNotExist(f"{to_text(call)} is infinite, or does not exist.", span=call.span) from None
        except Impossible as error:
            raise DoesNotExist(error.message, error.hint, call.span) from None
        self.answers.append(answer)
        return answer.value

    def _given(self, conditions: list[Node], translator: Translator) -> tuple[list[tuple[Node, Expr, Expr]], Expr]:
        """Split conditions into observations, each with its value or None, and the indicator of all the others."""
        given: list[tuple[Node, Expr, Expr]] = []
        event = ONE
        for node in conditions:
            is_event = isinstance(node, Operation) and node.operator in {*COMPARISONS, "or", "not"}
            if isinstance(node, Operation) and node.operator == "=":
                (left, right), (first, second) = node.operands, map(translator.value, node.operands)
                if variables_in(first) and variables_in(second):
                    given.append((node, first - second, ZERO))
                    if is_continuous(first - second):
                        current().note(
                            f"{to_text(node)} has probability zero, and is read as a difference observed to be 0."
                        )
                elif variables_in(first) or variables_in(second):
                    given.append((left, first, second) if variables_in(first) else (right, second, first))
                else:
                    event *= translator.event(node)
            elif is_event:
                with translator.guarded(event):
                    event *= translator.event(node)
            elif self.model.values.keys().isdisjoint(names_in(node)):
                raise InputError("A condition or a variable is needed here.", "Write X > 0, X = 1 or X.", node.span)
            else:
                given.append((node, translator.value(node), None))
        return given, event

    def _answer(
        self,
        call: Call,
        kind: str,
        quantities: list[Expr],
        combine: Callable[..., Expr],
        given: list[tuple[Node, Expr, Expr]],
        event: Expr,
    ) -> QueryAnswer:
        if not given:
            evidence = self.means.mean(event)
            if simplified(evidence) == 0 or (not evidence.free_symbols and _is_nothing(evidence)):
                hint = "To condition on values of a continuous variable, give one value: | X = 1."
                raise Impossible("The condition has probability zero.", hint if event.has(IsZero) else "")
            means = [self.means.mean(restricted(quantity, event)) / evidence for quantity in quantities]
            conditioning = None if event == 1 else Conditioning(self.means, [], [], event)
            return QueryAnswer(call, kind, quantities, means, _checked(combine(*means)), conditioning, None)
        names = [to_text(node) for node, _, _ in given]
        conditioning = Conditioning(self.means, [value for _, value, _ in given], names, event)
        points = [point for _, _, point in given]
        if None not in points:
            parts, values, shown = conditioning.at(quantities, points), {}, []
        else:
            parts = conditioning.function(quantities)
            shown = [self._stand_in(*each) for each in given]
            values = conditioning.shown(shown)
        means = [as_switch([part[place] for part in parts]).xreplace(values) for place in range(len(quantities))]
        results = [
            Branch(part[0].region, simplified(combine(*(own.value for own in part)), part[0].region)) for part in parts
        ]
        if None not in points:
            return QueryAnswer(call, kind, quantities, means, _checked(as_switch(results)), conditioning, points)
        if not self._depth and call is self._whole_query:
            names_shown = {own: plain(value) for own, value in values.items()}
            self._function = piecewise(results, names_shown, subject=to_text(call))
        # The observations never leave their support, so the last case needs no test.
        value = as_switch(results[:-1], results[-1].value).xreplace(values)
        return QueryAnswer(call, kind, quantities, means, value, conditioning, None, () if self._depth else shown)

    def _require_alone(self, call: Call) -> None:
        if self._depth or call is not self._whole_query:
            hint = "Ask for it alone. For one value write P(X <= 1), P(X = 1) or quantile(X, 1/2 | Y = 1)."
            raise InputError("This is a function, so it cannot be part of a formula.", hint, call.span)

    def _of_several(
        self, call: Call, values: list[Expr], given: list[tuple[Node, Expr, Expr]], event: Expr
    ) -> QueryAnswer:
        """Answer the joint pdf or pmf of several variables, given an event."""
        self._require_alone(call)
        subjects, _ = split_call(call)
        names = [own.name for own in subjects if isinstance(own, Name) and own.name in self.model.values]
        if len(set(names)) < len(subjects):
            hint = "Define each in the model, as in U = X + Y. For one variable's density, ask for pdf(X)."
            raise InputError("A joint distribution takes the names of different variables.", hint, call.span)
        if given:
            hint = "Ask for one variable at a time, as in pdf(X | Y, Z) and pdf(Y | Z)."
            raise InputError("A joint distribution can be given only inequalities.", hint, call.span)
        joint = Conditioning(self.means, values, names, event)
        shown = [self._stand_in(subject, value, None) for subject, value in zip(subjects, values, strict=True)]
        self._function = joint_function(joint, shown, kind_of(call) == "pdf")
        return QueryAnswer(call, JOINT, [], [], ZERO, joint, None, shown)

    def _of_distribution(
        self, call: Call, values: list[Expr], given: list[tuple[Node, Expr, Expr]], event: Expr
    ) -> QueryAnswer:
        """Answer pdf, pmf, cdf or quantile. Only a quantile that is one value can be part of a larger query."""
        kind, quantity, (subject, *_) = kind_of(call), values[0], split_call(call)[0]
        free = [node for node, _, point in given if point is None]
        if kind != "quantile" or free:
            self._require_alone(call)
        is_own_name = isinstance(subject, Name) and all(subject.name not in names_in(node) for node in free)
        name = subject.name if isinstance(subject, Name) and is_own_name else "value"
        if kind != "quantile":
            self.variables += [name] if name not in self.variables else []
            if not is_own_name:
                current().note(f"In {to_text(call)}, {name} stands for the value of {to_text(subject)}.")
        names, observed = [to_text(node) for node, _, _ in given], [self._stand_in(*each) for each in given]
        conditioning = Conditioning(self.means, [value for _, value, _ in given], names, event)
        distribution = Distribution(conditioning, quantity, name, observed)
        value = ZERO
        if kind == "cdf":
            # Its means are kept out of the working, which would show the bound under the variable's own name.
            means, self.means = self.means, Expectations(self.model)
            below = _recipe(kind, [IsNonnegative(symbol(name) - quantity)])
            value, self.means = self._answer(call, kind, *below, given, event).value, means
            self._function = self._function or as_scalar(value)
        elif kind != "quantile":
            self._function = distribution.function(kind == "pdf", to_text(subject))
        else:
            branches = distribution.quantile(_as_level(values[1], call))
            value = as_switch(branches).xreplace(distribution.shown)
            if call is self._whole_query:
                self._function = piecewise(branches, distribution.shown)
        shown = observed if free else ()
        return QueryAnswer(call, kind, values, [], value, conditioning, None, shown, distribution)

    def _stand_in(self, node: Node, value: Expr, point: Expr) -> Expr:
        """Return the argument of a conditional mean: the observation itself inside another mean, and else its name."""
        if point is not None or self._depth:
            return value if point is None else point
        names = [name for name in names_in(node) if name in self.model.values]
        self.variables += [name for name in names if name not in self.variables]
        own = {
            name: variable(name, self.model.takes_integer_values(self.model.values[name]), Observed) for name in names
        }
        return Translator(self.model, own).value(node)


def _as_level(level: Expr, call: Call) -> Expr:
    """Return the level of a quantile, assuming that it lies between 0 and 1. Raises InputError if it cannot."""
    if variables_in(level) or not (assume(positive(level)) and assume(positive(1 - level))):
        raise InputError("The level of a quantile lies between 0 and 1.", "For 95% write 0.95.", call.span)
    return level


def _assume_together(needed: list[Assumptions]) -> None:
    """Assume them all, in an order that does not depend on that of the queries. Raises NoAnswer if they conflict."""
    scope = current()
    scope.assumptions = assumed().with_integers(name for each in needed for name in each.integers)
    facts = (fact for each in needed for fact in each.facts)
    for expr, signs in sorted(facts, key=lambda fact: (sympy.default_sort_key(fact[0]), sorted(fact[1]))):
        narrowed = assumed().with_signs(expr, signs)
        if not narrowed.signs[expr] or not is_possible(with_signs(expr, narrowed.signs[expr])):
            raise DoesNotExist(
                "These queries have answers only under conditions that conflict.", "Ask them one at a time."
            )
        scope.assumptions = narrowed


def _is_nothing(probability: Expr) -> bool:
    """Return whether a probability is zero. A far tail such as 1 − Φ(100) needs more digits than a quick test has."""
    return not number_sign(probability) and (is_numeric(probability) or as_scalar(probability).is_zero())


def _checked(value: Expr) -> Expr:
    if not any(is_defined(branch.value) for branch in branches_of(value)):
        raise DoesNotExist("It is undefined: it divides by a variance or a probability that is zero.")
    return value


def _recipe(kind: str, values: Sequence[Expr]) -> tuple[list[Expr], Callable[..., Expr]]:
    """Return the quantities whose means a query needs, and the function that combines those means."""
    x, y = values[0], values[-1]
    match kind:
        case "var":
            return [x, x**2], lambda mean, square: square - mean**2
        case "sd":
            return [x, x**2], lambda mean, square: sympy.sqrt(simplified(square - mean**2))
        case "cov":
            return [x, y, x * y], lambda first, second, both: both - first * second
        case "rho":
            moments = [x, y, x**2, y**2, x * y]
            return moments, lambda a, b, aa, bb, ab: (ab - a * b) / sympy.sqrt(simplified((aa - a**2) * (bb - b**2)))
    return [x], lambda mean: mean


def _outside_calls(node: Node) -> set[str]:
    if isinstance(node, Name):
        return {node.name}
    if isinstance(node, Call) and node.function in CALLS:
        return set()
    return set().union(*map(_outside_calls, children(node)))


def _is_compared(name: Name, query: Node) -> bool:
    """Return whether a name such as x stands across a comparison from a capital, as in P(X <= x)."""
    for part in walk(query):
        if isinstance(part, Operation) and part.operator in COMPARISONS:
            names = names_in(part)
            if name.name in names and any(other[0].isupper() for other in names):
                return True
    return False
