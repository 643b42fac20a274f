"""A model f(x; θ), taken apart: its terms in the data, its derivatives, and the parameters that it is linear in."""

import copy
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from functools import cached_property, reduce

from flint import arb

from lmscli.algebra.scalar import ZERO
from lmscli.commands.shared.curves.polyhedron import Polyhedron
from lmscli.commands.shared.curves.program import Program, factors_of
from lmscli.commands.shared.curves.singular_rows import SingularRow, with_sinc
from lmscli.inputs.constraints import LinearConstraint
from lmscli.syntax.linear import NotLinear, Terms, linear_terms
from lmscli.syntax.tree import ONE, Call, Name, Node, Number, Operation, children, names_in


class Curve:
    """A formula in the `parameters` and the `columns`, compiled with its derivatives.

    `inputs` are the largest parts of the formula that hold data and no parameter. It is Σ p·terms[p] + terms[None] over
    the `linear` parameters p, and the terms hold only `nonlinear` ones. A parameter in one of the `constraints` counts
    as nonlinear, for it cannot be solved for freely. In the `singular` rows the formula takes its limit, and
    `completed` is the formula with those cases written out.
    """

    branches_at: Sequence[arb] = ()

    def __init__(
        self,
        formula: Node,
        parameters: Sequence[str],
        columns: Collection[str],
        constraints: Sequence[LinearConstraint] = (),
        singular: Sequence[SingularRow] = (),
    ) -> None:
        self.formula, self.parameters, self.columns = formula, list(parameters), set(columns)
        self.constraints, self.singular = constraints, singular
        self.completed = self.with_limits(formula)
        found = list(self._inputs(with_sinc(formula), False))
        self.inputs = list(dict.fromkeys([*(row.condition for row in singular), *(node for node, _ in found)]))
        # An input in a branch of `if` need have no value in the rows that take another branch.
        self.optional = {node for node, _ in found} - {node for node, is_optional in found if not is_optional}
        self.program = Program(parameters, self.inputs, columns)
        self.comparisons = self.program.comparisons(self.program.slot(with_sinc(formula)))
        self.value = self.program.slot(self.completed)
        self.derivatives = [self.program.derivative(self.value, name) for name in parameters]
        self.constrained = {name for each in constraints for name in self._held_by(each)}
        self.terms = max(self._linear_forms(), key=lambda terms: len({*terms, None}))
        self.linear = [name for name in parameters if name in self.terms]
        self.nonlinear = [name for name in parameters if name not in self.terms]

    def with_formula(self, formula: Node) -> "Curve":
        """Return another model in the same parameters, columns and constraints."""
        return Curve(formula, self.parameters, self.columns, self.constraints, self.singular)

    def with_constraints(self, constraints: Sequence[LinearConstraint]) -> "Curve":
        """Return the same model under other constraints."""
        return Curve(self.formula, self.parameters, self.columns, constraints, self.singular)

    @cached_property
    def unconstrained(self) -> "Curve":
        """The same model with no constraints."""
        return self.with_constraints(()) if self.constraints else self

    @cached_property
    def unseparated(self) -> "Curve":
        """The same model with no parameter counted as linear, so that a descent moves them all."""
        whole = Curve(self.formula, self.parameters, self.columns, self.constraints, self.singular)
        whole.terms, whole.linear, whole.nonlinear = {None: self.formula}, [], self.parameters
        return whole

    def with_limits(self, node: Node) -> Node:
        """Return a part of the formula with a case for each singular row, in which it takes its limit."""
        limits = [(row.condition, row.limit(node, self.parameters)) for row in self.singular if self.has_data(node)]
        cases = [part for condition, value in limits if value for part in (condition, value)]
        return Call("if", (*cases, with_sinc(node))) if cases else with_sinc(node)

    def _held_by(self, constraint: LinearConstraint) -> list[str]:
        return [name for name, factor in zip(self.parameters, constraint.row, strict=True) if factor != ZERO]

    @cached_property
    def polyhedron(self) -> Polyhedron:
        """The values of the nonlinear parameters that meet the constraints."""
        return Polyhedron(self.constraints, [self.parameters.index(name) for name in self.nonlinear])

    @cached_property
    def slacks(self) -> list[int]:
        """The slot of row·θ − bound for each constraint."""
        program, slots = self.program, [self.program.slot(Name(name)) for name in self.parameters]
        return [
            reduce(program.sum, map(program.product, map(program.constant, row), slots), program.constant(-bound))
            for row, bound, *_ in self.constraints
        ]

    @cached_property
    def gaps(self) -> list[int]:
        """The slot of right − left for each comparison left < right. The model may have a corner where one is zero."""
        sides = (self.program.steps[slot][1] for slot in self.comparisons)
        return [self.program.sum(right, self.program.negative(left)) for left, right in sides]

    @cached_property
    def breakpoints(self) -> list[str]:
        """The parameters that move a comparison, and so place a corner or a jump."""
        program = self.program
        return [x for x in self.nonlinear if any(program.derivative(gap, x) != program.zero for gap in self.gaps)]

    @cached_property
    def jumps(self) -> list[str]:
        """The breakpoints that do nothing else, so that the rss is level as they move between two rows."""
        fixed = {name for each in self.constraints if each.is_equality for name in self._held_by(each)}
        level = {
            name for name, slot in zip(self.parameters, self.derivatives, strict=True) if slot == self.program.zero
        }
        return [name for name in self.breakpoints if name in level - fixed]

    def with_branches_at(self, point: Sequence[arb]) -> "Curve":
        """Return the smooth model that takes, in each row, the branches that this one takes at `point`."""
        smooth = copy.copy(self)
        smooth.branches_at = point
        return smooth

    def has_data(self, node: Node) -> bool:
        """Return whether a part of the formula holds a column."""
        return not self.columns.isdisjoint(names_in(node))

    def parameters_in(self, node: Node) -> list[str]:
        """Return the parameters in a part of the formula, in reading order."""
        return [name for name in names_in(node) if name in self.parameters]

    def _inputs(self, node: Node, is_optional: bool) -> Iterator[tuple[Node, bool]]:
        if self.parameters_in(node):
            for child in children(node):
                yield from self._inputs(child, is_optional or (isinstance(node, Call) and node.function == "if"))
        elif self.has_data(node):
            yield node, is_optional

    def _linear_forms(self) -> Iterator[Terms]:
        """In a*(b + c*x), either a is linear or b and c are."""
        tried: set[str | None] = set()
        yield {None: self.formula}
        free = [name for name in self.parameters if name not in self.constrained]
        for first in free:
            if first in tried:
                continue
            with suppress(NotLinear):
                terms = linear_terms(self.formula, [first])
                for name in free:
                    with suppress(NotLinear):
                        terms = linear_terms(self.formula, [*filter(None, terms), name])
                tried |= terms.keys()
                yield terms

    @cached_property
    def second_derivatives(self) -> dict[tuple[int, int], int]:
        """The slots of the second derivatives that are not zero, on and above the diagonal."""
        places = range(len(self.parameters))
        pairs = [(row, column) for row in places for column in places[row:]]
        slots = (self.program.derivative(self.derivatives[row], self.parameters[column]) for row, column in pairs)
        return {pair: slot for pair, slot in zip(pairs, slots, strict=True) if slot != self.program.zero}

    @cached_property
    def groups(self) -> list[tuple[str, ...]]:
        """The nonlinear parameters of each term."""
        parts = [part for term in self.terms.values() for part in self.summands(term)]
        return [group for group in dict.fromkeys(tuple(self.parameters_in(part)) for part in parts) if group]

    @property
    def intercept(self) -> int | None:
        """The place of the parameter that is only added, if there is one."""
        return self.derivatives.index(self.program.one) if self.program.one in self.derivatives else None

    @cached_property
    def basis(self) -> list[Node]:
        """The term of each linear parameter, up to a positive factor that keeps it within the range of floats."""
        return [
            self.with_limits(self.terms[x] if self.singular else self._relative(self.terms[x])) for x in self.linear
        ]

    @property
    def offset(self) -> Node:
        """The part of the formula that no linear parameter multiplies."""
        return self.terms.get(None, Number("0"))

    def _relative(self, term: Node) -> Node:
        if term in self.inputs or not self.parameters_in(term):
            return term
        if isinstance(term, Operation) and term.operator in ("*", "neg"):
            return Operation(term.operator, tuple(map(self._relative, term.operands)))
        exponent = self.exponent_of(term)
        return Call("relative_exp", (exponent,)) if exponent else term

    def exponent_of(self, factor: Node) -> Node | None:
        """Return u if the factor is exp(u), or can be written so as a constant to a power; otherwise None."""
        match factor:
            case Call("exp", (exponent,)):
                return exponent
            case Operation("^", (base, exponent)) if not self.has_data(base) and self.has_data(exponent):
                return exponent if base == Name("e") else Operation("*", (exponent, Call("log", (base,))))
        return None

    def summands(self, node: Node) -> list[Node]:
        """Return the terms of a sum, however it is bracketed."""
        sign, factors = factors_of(node)
        inner = factors[0] if len(factors) == 1 else ONE
        if node in self.inputs or not isinstance(inner, Operation) or inner.operator != "+" or inner in self.inputs:
            return [node]
        parts = [part for operand in inner.operands for part in self.summands(operand)]
        return parts if sign > 0 else [Operation("neg", (part,)) for part in parts]
