"""Translating formulas and conditions from syntax trees into expressions in a model's variables."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import sympy

from lmscli import limits
from lmscli.algebra.evaluate import evaluate, is_known
from lmscli.algebra.realness import is_real
from lmscli.algebra.scalar import scalar
from lmscli.algebra.scope import current
from lmscli.algebra.symbolic import function
from lmscli.calculus.atoms import (
    ONE,
    ZERO,
    Expr,
    Unsolvable,
    by_name,
    is_defined,
    is_integer_valued,
    take_as_integer,
    variable,
    variables_in,
)
from lmscli.calculus.regions.cells import rule_out
from lmscli.calculus.regions.switches import Choose, Largest, comparison, negation, smallest
from lmscli.calculus.scalars import is_numeric
from lmscli.errors import InputError, LimitError, Span
from lmscli.probability.model.joint import Model
from lmscli.syntax.tree import COMPARISONS, Call, Name, Node, Operation, names_in, walk
from lmscli.syntax.vocabulary import FUNCTIONS, INFINITIES


class Demand(NamedTuple):
    """`expr` must stand in `relation` to zero wherever `guard` is 1. `fault` says what happens if it does not."""

    expr: Expr
    relation: str
    guard: Expr
    fault: str
    span: Span


class Translator:
    """Translates formulas, and collects in `demands` what they need in order to be defined.

    `local` are variables that are not in the model yet, and `special` translates the calls that are not functions.
    """

    def __init__(
        self, model: Model, local: Mapping[str, Expr] | None = None, special: Callable[[Call], Expr] | None = None
    ) -> None:
        self.model, self.special = model, special
        self.names = {**model.constants, **model.values, **(local or {})}
        self.demands: list[Demand] = []
        self.guard = ONE

    def value(self, node: Node) -> Expr:
        """Return the expression for a formula. Raises InputError if it is not one real number."""
        if not any(self._is_ours(part) for part in walk(node)):
            return self._parameter(node)
        value = self._random(node)
        if not is_defined(value) and not value.has(Choose):
            raise InputError("This is infinite or undefined.", span=node.span)
        if value.has(sympy.I) or (not is_numeric(value) and is_real(value) is False):
            raise _complex(node)
        return value

    def _is_ours(self, part: Node) -> bool:
        if isinstance(part, Call):
            return part.function not in FUNCTIONS or part.function in ("if", "min", "max")
        return isinstance(part, Name) and part.name in self.names

    def _parameter(self, node: Node) -> Expr:
        value = evaluate(node)
        self.model.parameters |= value.symbols | {name for name in names_in(node) if not is_known(name)}
        if not value.is_real():
            raise _complex(node)
        return value.expr()

    def _random(self, node: Node) -> Expr:
        match node:
            case Name(name):
                return self.names[name]
            case Operation("+", operands):
                return sympy.Add(*map(self.value, operands))
            case Operation("*", operands):
                return sympy.Mul(*map(self.value, operands))
            case Operation("neg", (operand,)):
                return -self.value(operand)
            case Operation("inv", (operand,)):
                return self._power(self.value(operand), -ONE, operand)
            case Operation("^", (base, exponent)):
                return self._power(self.value(base), self.value(exponent), base)
            case Call("if", arguments):
                return self._chosen(arguments, node)
            case Call(name, arguments) if name in FUNCTIONS:
                return self._function(name, [self.value(argument) for argument in arguments], node)
            case Call() if self.special:
                return self.special(node)
            case Call(name):
                raise InputError(f"{name} cannot be part of a formula.", "Draw a variable, then use it.", node.span)
            case Operation(operator) if operator in COMPARISONS or operator in ("and", "or", "not"):
                hint = f"For its indicator write if({node.span.text}, 1, 0)."
                raise InputError("A number is needed here, not a condition.", hint, node.span)
        raise InputError("A single value is needed here.", span=node.span)

    def _demand(self, expr: Expr, relation: str, fault: str, node: Node) -> None:
        self.demands.append(Demand(expr, relation, self.guard, fault, node.span))

    def _power(self, base: Expr, exponent: Expr, node: Node) -> Expr:
        if exponent.is_number and abs(exponent) > limits.SYMBOLIC_POWER:
            raise LimitError(f"This power is past the limit of {limits.SYMBOLIC_POWER:,}.", span=node.span)
        if base is sympy.E:
            return sympy.exp(exponent)
        if not is_integer_valued(exponent) and not (variables_in(exponent) and self._is_integer(exponent)):
            if self._needs_integer_power(base, exponent):
                for own in by_name(exponent.free_symbols):
                    take_as_integer(own)
            else:
                self._demand(base, ">=", "can be negative, and is raised to a power that need not be whole", node)
        if exponent.is_negative:
            self._demand(base, "!=", "can be zero, and is a divisor", node)
        return base**exponent

    def _needs_integer_power(self, base: Expr, exponent: Expr) -> bool:
        """Return whether a symbolic exponent must be an integer, because its base can be negative."""
        symbols, own = exponent.free_symbols, variables_in(base)
        if not symbols or variables_in(exponent) or not own or not own <= self.model.places.keys():
            return False
        if base.free_symbols != own or self.model.without_density([base]):
            return False
        if not is_integer_valued(exponent.xreplace({free: variable(free.name, integer=True) for free in symbols})):
            return False
        with current().aside():
            outcomes = self.model.outcomes(self.guard * comparison("<", base, ZERO))
            try:
                return not all(rule_out(piece.region) for piece in outcomes)
            except Unsolvable:
                return False

    def _by_parity(self, expr: Expr) -> Expr:
        """Rewrite (−1)ᴷ as 1 − 2·mod(K, 2), for which an inequality can be solved."""
        signs = [part for part in expr.atoms(sympy.Pow) if part.base == -1 and variables_in(part.exp)]
        return expr.xreplace({part: 1 - 2 * part.exp + 4 * sympy.floor(part.exp / 2) for part in signs})

    def _is_integer(self, expr: Expr) -> bool:
        return variables_in(expr) <= self.model.places.keys() and self.model.takes_integer_values(expr)

    def _function(self, name: str, values: list[Expr], node: Call) -> Expr:
        first, inner = values[0], node.arguments[0]
        match name:
            case "sqrt":
                self._demand(first, ">=", "can be negative, and is under a square root", inner)
            case "log" | "log10" | "log2":
                for value, argument in zip(values, node.arguments, strict=True):
                    self._demand(value, ">", "can be zero or negative, and is in a logarithm", argument)
                base = values[1] if len(values) == 2 else int(name[3:]) if name[3:] else sympy.E
                return sympy.log(first) / sympy.log(base)
            case "log1p":
                self._demand(1 + first, ">", "can be −1 or less, and is in log1p", inner)
            case "asin" | "acos" | "atanh":
                self._demand(1 - first**2, ">=", f"can be outside −1 to 1, and is in {name}", inner)
            case "acosh":
                self._demand(first - 1, ">=", "can be below 1, and is in acosh", inner)
            case "factorial" | "gamma":
                self._demand(first + 1 if name == "factorial" else first, ">", f"can be too small for {name}", inner)
            case "tan" | "cot" | "sec" | "csc" if first.free_symbols:
                sine, cosine = sympy.sin(first), sympy.cos(first)
                return {"tan": sine / cosine, "cot": cosine / sine, "sec": 1 / cosine, "csc": 1 / sine}[name]
            case "cbrt":
                return sympy.sign(first) * abs(first) ** (ONE / 3)
            case "min" | "max":
                return Largest(*values) if name == "max" else smallest(*values)
            case "mod":
                return first - values[1] * sympy.floor(first * self._power(values[1], -ONE, node.arguments[1]))
            case "abs" | "sign" if first.free_symbols:
                return function(name)(first, evaluate=not first.has(sympy.Function))
            case "conj" | "re" | "im":
                return first if name != "im" else ZERO
        if not any(value.free_symbols or is_numeric(value) for value in values):
            names = [Name(f"#{place}", span=node.span) for place in range(len(values))]
            known = {own.name: scalar(value) for own, value in zip(names, values, strict=True)}
            return evaluate(Call(name, tuple(names), span=node.span), known).expr()
        return function(name)(*values)

    @contextmanager
    def guarded(self, event: Expr) -> Iterator[None]:
        """Make the demands that arise inside this block apply only where the event holds."""
        outer, self.guard = self.guard, self.guard * event
        yield
        self.guard = outer

    def _chosen(self, arguments: Sequence[Node], node: Node) -> Expr:
        if not arguments:
            self._demand(-ONE, ">", "has no value when none of its conditions holds", node)
            return ZERO
        if len(arguments) == 1:
            return self.value(arguments[0])
        event = self.event(arguments[0])
        with self.guarded(event):
            value = self.value(arguments[1]) if event != 0 else ONE
        with self.guarded(negation(event)):
            return Choose(event, value, self._chosen(arguments[2:], node) if event != 1 else ONE)

    def _match_integer(self, value: Expr, other: Expr) -> None:
        """Assume that a symbol is an integer if an integer variable is equated with it, as in P(X = k)."""
        if (
            other.is_Symbol
            and not variables_in(other)
            and not is_integer_valued(other)
            and variables_in(value)
            and self._is_integer(value)
        ):
            take_as_integer(other)

    def event(self, node: Node) -> Expr:
        """Return the indicator of a condition. Raises InputError if the node is not a condition."""
        match node:
            case Operation(relation, (left, right)) if relation in COMPARISONS:
                if (sides := (_infinite_side(left), _infinite_side(right))) != (0, 0):
                    return comparison(relation, *map(sympy.Integer, sides))
                first, second = self.value(left), self.value(right)
                if relation in ("=", "!="):
                    self._match_integer(first, second)
                    self._match_integer(second, first)
                return comparison(relation, self._by_parity(first), self._by_parity(second))
            case Operation("not", (operand,)):
                return negation(self.event(operand))
            case Operation("and" | "or" as operator, operands):
                so_far = ONE
                for operand in operands:
                    with self.guarded(so_far):
                        so_far *= self.event(operand) if operator == "and" else negation(self.event(operand))
                return so_far if operator == "and" else negation(so_far)
        raise InputError("A condition is needed here.", "Write one such as X > 0 or X = 1.", node.span)


def _infinite_side(node: Node) -> int:
    """Return 1 for inf, −1 for -inf, and 0 for any other formula."""
    if isinstance(node, Operation) and node.operator == "neg":
        return -_infinite_side(node.operands[0])
    return int(isinstance(node, Name) and node.name in INFINITIES)


def _complex(node: Node) -> InputError:
    hint = "The names i and j are the imaginary unit: give a symbol another name."
    return InputError("A model's values are real.", hint if {"i", "j"} & set(names_in(node)) else "", node.span)
