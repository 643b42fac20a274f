"""A formula and its derivatives, as a list of steps that any arithmetic can follow."""

from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from functools import cache, reduce
from typing import Any

from flint import fmpq

from lmscli.algebra.evaluate import evaluate, numeric_constants
from lmscli.algebra.function_table import AUXILIARY, FUNCTIONS
from lmscli.algebra.scalar import Scalar, scalar
from lmscli.algebra.scope import current
from lmscli.errors import InputError, Source
from lmscli.syntax.parser import parse_formula
from lmscli.syntax.tree import COMPARISONS, NOWHERE, ONE, Call, Name, Node, Number, Operation, names_in, walk

# Each operation on whole columns, and under "constant" the way to read a Scalar.
Arithmetic = Mapping[str, Callable[..., Any]]

_DERIVATIVES = {name: entry.derivatives for name, entry in FUNCTIONS.items() if entry.derivatives}
_DERIVATIVES["relative_exp"] = _DERIVATIVES["exp"]
_LEAVES = ("constant", "given")


@cache
def _parsed(text: str) -> Node:
    return parse_formula(Source(text), AUXILIARY)


def real_value(node: Node, variables: Mapping[str, Scalar]) -> Scalar:
    """Evaluate a formula on data. Raise InputError unless its value is a real number."""
    value = evaluate(node, variables, on_data=True)
    if value.symbols or not value.is_real():
        hint = "Here i and j are the imaginary unit: give a parameter another name."
        raise InputError("A nonlinear fit needs real numbers.", "" if value.symbols else hint, node.span)
    return value


class Program:
    """Formulas and their derivatives, compiled into one list of steps.

    A slot is the place of a step's result. Equal steps share one, so a derivative reuses the work of the value.

    The values of the `parameters` and of the `inputs`, which are terms in the `columns`, are given at each run.
    """

    def __init__(self, parameters: Sequence[str], inputs: Collection[Node], columns: Collection[str]) -> None:
        self.steps: list[tuple[str, tuple[Any, ...]]] = []
        self._slots: dict[Hashable, int] = {}
        self._derivatives: dict[tuple[int, str], int] = {}
        self._plans: dict[tuple[int, ...], list[int]] = {}
        self._given: dict[Node, int] = {node: self.step("given", node) for node in [*map(Name, parameters), *inputs]}
        self._variables = {*parameters, *columns}
        self.zero, self.one = self.number(0), self.number(1)

    def comparisons(self, slot: int) -> list[int]:
        """Return the steps of a slot that compare two values. It may have a corner or a jump where one changes."""
        return [each for each in self.plan((slot,)) if self.steps[each][0] == "less"]

    def slot(self, node: Node) -> int:
        """Compile a formula and return its slot. Raise InputError at a part with no derivative, or no real value."""
        for part in walk(node):
            entry = FUNCTIONS.get(part.function) if isinstance(part, Call) and part.span is not NOWHERE else None
            if entry and entry.convention:
                current().note(entry.convention)
        return self._compiled(node, self._given, self._variables)

    def run(
        self,
        slots: Sequence[int],
        arithmetic: Arithmetic,
        given: Mapping[Node, Any],
        done: dict[int, Any] | None = None,
    ) -> list[Any]:
        """Return the slots' values. `done` holds the results of an earlier run, and gains those of this one."""
        done = {} if done is None else done
        for slot in self.plan(tuple(slots)):
            if slot not in done:
                operation, operands = self.steps[slot]
                if operation in _LEAVES:
                    done[slot] = given[operands[0]] if operation == "given" else arithmetic[operation](operands[0])
                else:
                    done[slot] = arithmetic[operation](*(done[operand] for operand in operands))
        return [done[slot] for slot in slots]

    def plan(self, slots: tuple[int, ...]) -> list[int]:
        """Return the steps that these slots need, in order."""
        if slots not in self._plans:
            needed = set(slots)
            for slot in range(max(slots, default=-1), -1, -1):
                if slot in needed and self.steps[slot][0] not in _LEAVES:
                    needed.update(self.steps[slot][1])
            self._plans[slots] = sorted(needed)
        return self._plans[slots]

    def derivative(self, slot: int, parameter: str) -> int:
        """Return the slot of a slot's partial derivative by a parameter, adding the steps that it needs."""
        for each in self.plan((slot,)):
            if (each, parameter) not in self._derivatives:
                self._derivatives[each, parameter] = self._differentiated(each, parameter)
        return self._derivatives[slot, parameter]

    def _differentiated(self, slot: int, parameter: str) -> int:
        operation, operands = self.steps[slot]
        if operation in (*_LEAVES, "less"):
            return self.one if operation == "given" and operands[0] == Name(parameter) else self.zero
        slopes = [self._derivatives[operand, parameter] for operand in operands]
        if all(slope == self.zero for slope in slopes):
            return self.zero
        first, last = operands[0], operands[-1]
        match operation:
            case "+":
                return self.sum(*slopes)
            case "neg":
                return self.negative(slopes[0])
            case "*" | "chain":
                return self.sum(self.product(slopes[0], last, operation), self.product(first, slopes[1], operation))
            case "inv":
                return self.negative(self.product(self.product(slopes[0], slot), slot))
            case "select":
                return self.step("select", first, *slopes[1:])
            case "^":
                lowered = self.product(last, self.power(first, self.sum(last, self.number(-1))))
                by_exponent = self.product(self.product(self.step("log", first), slot, "chain"), slopes[1])
                return self.sum(self.product(lowered, slopes[0], "chain"), by_exponent)
        parts = zip(_DERIVATIVES[operation], slopes, strict=True)
        kind = "chain" if operation == "sqrt" else "*"
        terms = [self.product(self.filled(rule, operands, slot), slope, kind) for rule, slope in parts if rule]
        return reduce(self.sum, terms)

    def filled(self, text: str, arguments: Sequence[int], value: int = 0) -> int:
        """Return the slot of a rule of the table, in which u and v are these arguments and f is their `value`."""
        known: dict[Node, int] = dict(zip(map(Name, "fuv"), [value, *arguments], strict=False))
        return self._compiled(_parsed(text), known, set("fuv"))

    def _compiled(self, node: Node, known: Mapping[Node, int], variables: set[str]) -> int:
        if node in known:
            return known[node]
        if isinstance(node, Operation) and node.operator in ("and", "or", "not", *COMPARISONS):
            return self._condition(node.operator, [self._compiled(x, known, variables) for x in node.operands])
        if not variables & set(names_in(node)):
            return self._constant(node)
        if isinstance(node, Operation) and node.operator == "^" and node.operands[0] == Name("e") not in known:
            node = Call("exp", node.operands[1:])
        if isinstance(node, Call):
            return self._call(node, [self._compiled(x, known, variables) for x in node.arguments])
        if not isinstance(node, Operation) or node.operator not in ("+", "*", "neg", "inv", "^"):
            raise InputError("A number that varies smoothly with the parameters is needed here.", span=node.span)
        operands = [self._compiled(operand, known, variables) for operand in node.operands]
        if node.operator in ("neg", "inv"):
            return self.negative(*operands) if node.operator == "neg" else self.step("inv", *operands)
        return reduce({"+": self.sum, "*": self.product, "^": self.power}[node.operator], operands)

    def _call(self, node: Call, arguments: list[int]) -> int:
        name = node.function
        if name == "if":
            result = arguments.pop() if len(arguments) % 2 else self.step("inv", self.zero)
            for condition, value in zip(arguments[-2::-2], arguments[::-2], strict=True):
                result = self.step("select", condition, value, result)
            return result
        definition = FUNCTIONS[name].definition if name in FUNCTIONS else ""
        if name in ("min", "max"):
            return reduce(lambda *pair: self.filled(definition, pair), arguments)
        if definition and len(arguments) > len(_DERIVATIVES.get(name, ())):
            return self.filled(definition, arguments)
        if name not in _DERIVATIVES:
            raise InputError(f"A parameter cannot be fitted inside {name}.", "Give it a value with --set.", node.span)
        if _DERIVATIVES[name][0] is None and self.steps[arguments[0]][0] != "constant":
            raise InputError(f"The order of {name} must be a number.", "Give it a value with --set.", node.span)
        return self.step(name, *arguments)

    def _condition(self, operator: str, operands: list[int]) -> int:
        """Return the slot of a condition's indicator, which is 1 where it holds and 0 elsewhere."""

        def opposite(slot: int) -> int:
            return self.sum(self.one, self.negative(slot))

        if operator in ("and", "not"):
            return reduce(self.product, operands) if operator == "and" else opposite(operands[0])
        if operator == "or":
            return opposite(reduce(self.product, map(opposite, operands)))
        if operator in ("=", "!="):
            differs = self.sum(self.step("less", *operands), self.step("less", *operands[::-1]))
            return opposite(differs) if operator == "=" else differs
        less = self.step("less", *(operands if operator in ("<", ">=") else operands[::-1]))
        return opposite(less) if "=" in operator else less

    def _constant(self, node: Node) -> int:
        return self.constant(real_value(node, numeric_constants()), node)

    def constant(self, value: Scalar, node: Node | None = None) -> int:
        """Return the slot of a real constant, which is shown as `node`."""
        if value.rational is not None:
            return self.number(value.rational)
        return self.step("constant", value, node, key=node or len(self.steps))

    def number(self, value: int | fmpq) -> int:
        """Return the slot of a rational number."""
        return self.step("constant", scalar(value), None, key=fmpq(value))

    def step(self, operation: str, *operands: Any, key: Hashable = None) -> int:
        """Return the slot of an operation, adding it unless one with the same operands, or `key`, exists."""
        key = operation, operands if key is None else key
        if key not in self._slots:
            self._slots[key] = len(self.steps)
            self.steps.append((operation, operands))
        return self._slots[key]

    def _rational(self, slot: int) -> fmpq | None:
        operation, operands = self.steps[slot]
        return operands[0].rational if operation == "constant" else None

    def sum(self, left: int, right: int) -> int:
        """Return the slot of a sum, simplified if a term is a number."""
        if self.zero in (left, right):
            return right if left == self.zero else left
        first, second = self._rational(left), self._rational(right)
        return self.step("+", left, right) if first is None or second is None else self.number(first + second)

    def negative(self, slot: int) -> int:
        """Return the slot of a negation."""
        if (value := self._rational(slot)) is not None:
            return self.number(-value)
        return self.steps[slot][1][0] if self.steps[slot][0] == "neg" else self.step("neg", slot)

    def product(self, left: int, right: int, kind: str = "*") -> int:
        """Return the slot of a product, simplified if a factor is 0 or ±1.

        The `kind` chain is 0 wherever its right factor is, even beside an infinity: x^b does not move with b at x = 0.
        """
        if self.zero in (left, right):
            return self.zero
        for unit, other in ((left, right), (right, left)):
            if self._rational(unit) in (1, -1):
                return other if unit == self.one else self.negative(other)
        return self.step(kind, left, right)

    def power(self, base: int, exponent: int) -> int:
        """Return the slot of a power, simplified if the exponent is 0, 1 or 2."""
        if exponent in (self.zero, self.one):
            return base if exponent == self.one else self.one
        return self.product(base, base) if self._rational(exponent) == 2 else self.step("^", base, exponent)

    def tree(self, slot: int, most_steps: int = 40) -> Node | None:
        """Return the slot as a formula to show, or None if it is long, has cases or is outside the grammar."""
        plan = self.plan((slot,))
        if len(plan) > most_steps or any(self.steps[each][0] in ("select", *AUXILIARY) for each in plan):
            return None
        trees: dict[int, Node] = {}
        for each in plan:
            operation, operands = self.steps[each]
            if operation == "constant":
                if not (operands[1] or operands[0].is_exact):
                    return None
                trees[each] = operands[1] or _parsed(operands[0].text())
            else:
                trees[each] = operands[0] if operation == "given" else _joined(operation, [trees[x] for x in operands])
        return trees[slot]


def _joined(operation: str, parts: list[Node]) -> Node:
    if operation not in ("*", "chain"):
        return Call(operation, tuple(parts)) if operation in _DERIVATIVES else Operation(operation, tuple(parts))
    sign, factors = factors_of(Operation("*", tuple(parts)))
    above: list[Node] = []
    below: list[Node] = []
    for factor in dict.fromkeys(factors):
        count = factors.count(factor)
        is_divisor = isinstance(factor, Operation) and factor.operator == "inv"
        base = factor.operands[0] if isinstance(factor, Operation) and is_divisor else factor
        power = base if count == 1 else Operation("^", (base, Number(str(count))))
        (below if is_divisor else above).append(Operation("inv", (power,)) if is_divisor else power)
    above.sort(key=lambda factor: (not isinstance(factor, Number), not isinstance(factor, Name)))
    product = Operation("*", (*(above or [ONE]), *below))
    return product if sign > 0 else Operation("neg", (product,))


def factors_of(node: Node) -> tuple[int, list[Node]]:
    """Return the sign and the factors of a product, however it is bracketed."""
    if not isinstance(node, Operation) or node.operator not in ("*", "neg"):
        return 1, [] if node == ONE else [node]
    sign = -1 if node.operator == "neg" else 1
    factors: list[Node] = []
    for operand in node.operands:
        own_sign, own = factors_of(operand)
        sign, factors = sign * own_sign, factors + own
    return sign, factors
