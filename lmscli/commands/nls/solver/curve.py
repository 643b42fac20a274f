"""A model f(x; θ), taken apart: its terms in the data, its derivatives, and the parameters that it is linear in."""

import copy
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from functools import cached_property

from flint import arb

from lmscli.commands.nls.solver.program import Program, factors_of
from lmscli.syntax.linear import NotLinear, Terms, linear_terms
from lmscli.syntax.tree import ONE, Call, Name, Node, Number, Operation, children, names_in


class Curve:
    """`inputs` are the largest parts of the formula that hold data and no parameter.

    formula = Σ p·terms[p] + terms[None], over the `linear` parameters p; the terms hold only `nonlinear` ones.
    """

    branches_at: Sequence[arb] = ()

    def __init__(self, formula: Node, parameters: Sequence[str], columns: Collection[str]) -> None:
        self.formula, self.parameters, self.columns = formula, list(parameters), set(columns)
        found = list(self._inputs(formula, False))
        self.inputs = list(dict.fromkeys(node for node, _ in found))
        # An input in a branch of `if` need have no value in the rows that take another branch.
        self.optional = set(self.inputs) - {node for node, is_optional in found if not is_optional}
        self.program = Program(parameters, self.inputs, columns)
        self.value = self.program.slot(formula)
        self.derivatives = [self.program.derivative(self.value, name) for name in parameters]
        self.terms = max(self._linear_forms(), key=lambda terms: len({*terms, None}))
        self.linear = [name for name in parameters if name in self.terms]
        self.nonlinear = [name for name in parameters if name not in self.terms]

    def with_branches_at(self, point: Sequence[arb]) -> "Curve":
        """The smooth model that takes, in each row, the branches that this one takes at `point`."""
        smooth = copy.copy(self)
        smooth.branches_at = point
        return smooth

    def has_data(self, node: Node) -> bool:
        return not self.columns.isdisjoint(names_in(node))

    def parameters_in(self, node: Node) -> list[str]:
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
        for first in self.parameters:
            if first in tried:
                continue
            with suppress(NotLinear):
                terms = linear_terms(self.formula, [first])
                for name in self.parameters:
                    with suppress(NotLinear):
                        terms = linear_terms(self.formula, [*filter(None, terms), name])
                tried |= terms.keys()
                yield terms

    @cached_property
    def second_derivatives(self) -> dict[tuple[int, int], int]:
        """The second derivatives that are not zero, on and above the diagonal."""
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
        return self.derivatives.index(self.program.one) if self.program.one in self.derivatives else None

    @cached_property
    def basis(self) -> list[Node]:
        """The term of each linear parameter, up to a positive factor that keeps it within the range of floats."""
        return [self._relative(self.terms[name]) for name in self.linear]

    @property
    def offset(self) -> Node:
        return self.terms.get(None, Number("0"))

    def _relative(self, term: Node) -> Node:
        if term in self.inputs or not self.parameters_in(term):
            return term
        if isinstance(term, Operation) and term.operator in ("*", "neg"):
            return Operation(term.operator, tuple(map(self._relative, term.operands)))
        exponent = self.exponent_of(term)
        return Call("relative_exp", (exponent,)) if exponent else term

    def exponent_of(self, factor: Node) -> Node | None:
        """u, if the factor is exp(u) or a number to a power."""
        match factor:
            case Call("exp", (exponent,)):
                return exponent
            case Operation("^", (base, exponent)) if not self.has_data(base) and self.has_data(exponent):
                return exponent if base == Name("e") else Operation("*", (exponent, Call("log", (base,))))
        return None

    def summands(self, node: Node) -> list[Node]:
        """The terms of a sum, however it is bracketed."""
        sign, factors = factors_of(node)
        inner = factors[0] if len(factors) == 1 else ONE
        if node in self.inputs or not isinstance(inner, Operation) or inner.operator != "+" or inner in self.inputs:
            return [node]
        parts = [part for operand in inner.operands for part in self.summands(operand)]
        return parts if sign > 0 else [Operation("neg", (part,)) for part in parts]
