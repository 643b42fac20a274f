"""The z-transform of a formula in the lag, from the linear recurrence that the formula obeys.

Sums and products of powers of k, exponentials and sinusoids obey one. So do `if`, `abs`, `min` and `max` of such
formulas, from the lag on at which they stop switching.
"""

from collections.abc import Callable
from functools import reduce
from itertools import combinations, product

from lmscli.algebra.evaluate import evaluate
from lmscli.algebra.functions import apply, power
from lmscli.algebra.scalar import ONE, ZERO, Scalar, scalar
from lmscli.commands.shared.filters.rational import NotRational, exponential, refuse_degree
from lmscli.solver.laurent import UNIT, Laurent
from lmscli.solver.transfer import Ratio
from lmscli.syntax.linear import NotLinear, linear_terms
from lmscli.syntax.tree import COMPARISONS, Call, Name, Node, Number, Operation, names_in, rewritten, walk

# For each family base^k·cos(angle·k + phase), how many powers of k multiply it.
Modes = dict[tuple[Scalar, Scalar], int]

_CONSTANT = ONE, ZERO
_NO_RECURRENCE = "This sequence obeys no linear recurrence."


def z_transform(formula: Node, letter: str, values: Callable[[int], Scalar]) -> Ratio:
    """Return Σ values(k)·z⁻ᵏ over k ≥ 0, where `values` evaluates the formula. Raises NotRational if it has none."""
    reader = _Reader(letter)
    bottom = UNIT
    for (base, angle), count in reader.modes(reader.settled(formula)).items():
        factor = [ONE, -base] if angle == 0 else [ONE, -2 * base * apply("cos", [angle]), base * base]
        refuse_degree(reader.start + bottom.degree + count * (len(factor) - 1))
        bottom *= Laurent(factor) ** count
    refuse_degree(length := reader.start + bottom.degree)
    head = Laurent(map(values, range(length))) * bottom
    return Ratio(Laurent(head[lag] for lag in range(length)), bottom)


class _Reader:
    """Reads the recurrence of a formula. It holds from the lag `start` on."""

    def __init__(self, letter: str) -> None:
        self.letter, self.start = letter, 0

    def settled(self, node: Node) -> Node:
        """Return the formula with each switch replaced by the case that holds at every large lag."""
        return rewritten(node, self._last_case)

    def _last_case(self, node: Node) -> Node | None:
        if self.letter not in names_in(node):
            return node
        match node:
            case Call("abs" | "sign" as function, (argument,)):
                argument = self.settled(argument)
                self._pass_zero_of(argument)
                kept = argument if function == "abs" else Number(str(abs(self._sign(argument))))
                return Operation("neg", (kept,)) if self._sign(argument) < 0 else kept
            case Call("min" | "max" as function, arguments):
                rivals = list(map(self.settled, arguments))
                for first, second in combinations(rivals, 2):
                    self._pass_zero_of(_difference(first, second))
                side = 1 if function == "max" else -1
                return reduce(
                    lambda best, other: other if self._sign(_difference(other, best)) == side else best, rivals
                )
            case Call("if", arguments):
                for condition, value in zip(arguments[::2], arguments[1::2], strict=False):
                    if self._holds(self.settled(condition)):
                        return self.settled(value)
                return self.settled(arguments[-1])
        return None

    def _holds(self, condition: Node) -> bool:
        for part in walk(condition):
            if isinstance(part, Operation) and part.operator in COMPARISONS:
                self._pass_zero_of(_difference(*part.operands))
        return self._sign(Call("if", (condition, Number("1"), Number("0")))) == 1

    def _pass_zero_of(self, line: Node) -> None:
        slope, offset = self._line(line)
        if not slope.is_zero():
            if (zero := -offset / slope).symbols or not zero.is_real():
                raise NotRational(_NO_RECURRENCE)
            self.start = max(self.start, (apply("floor", [zero]).integer or 0) + 1)
            refuse_degree(self.start)

    def _sign(self, node: Node) -> int:
        if (sign := evaluate(node, {self.letter: scalar(self.start)}).sign()) is None:
            raise NotRational(_NO_RECURRENCE)
        return sign

    def _line(self, node: Node) -> tuple[Scalar, Scalar]:
        try:
            terms = linear_terms(node, [self.letter])
        except NotLinear:
            raise NotRational(_NO_RECURRENCE) from None
        slope, offset = (evaluate(terms[key]) if key in terms else ZERO for key in (self.letter, None))
        return slope, offset

    def modes(self, node: Node) -> Modes:
        """Return modes of which a formula without switches is a combination. Some may turn out to be absent."""
        if self.letter not in names_in(node):
            return {} if evaluate(node).is_zero() else {_CONSTANT: 1}
        match node:
            case Name():
                return {_CONSTANT: 2}
            case Operation("neg", (operand,)):
                return self.modes(operand)
            case Operation("+", operands):
                parts = list(map(self.modes, operands))
                return {mode: max(each.get(mode, 0) for each in parts) for part in parts for mode in part}
            case Operation("*", operands):
                return reduce(_product, map(self.modes, operands))
            case Call("exp", (exponent,)) | Operation("^", (Name("e"), exponent)):
                return {(exponential(self._line(exponent)[0]), ZERO): 1}
            case Call("cos" | "sin", (angle,)):
                return {(ONE, self._line(angle)[0]): 1}
            case Operation("inv", (operand,)):
                return self._raised(self.modes(operand), -ONE)
            case Operation("^", (base, exponent)) if self.letter not in names_in(base):
                return {(power(evaluate(base), self._line(exponent)[0]), ZERO): 1}
            case Operation("^", (base, exponent)) if self.letter not in names_in(exponent):
                return self._raised(self.modes(base), evaluate(exponent))
        raise NotRational(_NO_RECURRENCE)

    def _raised(self, modes: Modes, exponent: Scalar) -> Modes:
        match list(modes.items()):
            case [((base, angle), 1)] if angle == 0:
                return {(power(base, exponent), ZERO): 1}
        if (count := exponent.integer) is None or count < 0:
            raise NotRational(_NO_RECURRENCE)
        refuse_degree(count)
        return reduce(_product, [modes] * count, {_CONSTANT: 1})


def _difference(first: Node, second: Node) -> Node:
    return Operation("+", (first, Operation("neg", (second,))))


def _product(first: Modes, second: Modes) -> Modes:
    found: Modes = {}
    for ((base, angle), count), ((other_base, other_angle), other_count) in product(first.items(), second.items()):
        for combined in (angle + other_angle, angle - other_angle):
            mode = base * other_base, -combined if (base * other_base, -combined) in found else combined
            found[mode] = max(found.get(mode, 0), count + other_count - 1)
    refuse_degree(sum(found.values()))
    return found
