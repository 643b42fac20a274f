"""The real roots of a formula in one variable: exact where they are simple, and otherwise proved by ball arithmetic."""

import math
import operator
from collections.abc import Iterator, Mapping, Sequence
from functools import reduce

from flint import arb, ctx, fmpq, fmpq_poly

from lmscli import limits
from lmscli.algebra.derivatives import derivative
from lmscli.algebra.evaluate import SIGNS_OF, evaluate, numeric_constants
from lmscli.algebra.function_table import FUNCTIONS
from lmscli.algebra.scalar import Scalar, scalar
from lmscli.errors import InputError, NotFound
from lmscli.syntax.tree import Call, Name, Node, Operation, names_in

_MOST_BOXES = 4_000
_FINEST = 2.0**-60  # of the interval searched; a box this short with no finite values holds a pole or a domain's end
_SPLIT = 0.4873046875  # off centre, so that a root at a round number does not fall on the edge of a box


class Roots:
    """The real roots of `formula` in `variable`, where the other names have these `values`.

    For a polynomial with rational coefficients, a root is exact if it is rational or a quadratic surd.
    """

    def __init__(self, formula: Node, variable: str, values: Mapping[str, Scalar]) -> None:
        self._formula, self._variable = formula, variable
        self._values = {**numeric_constants(), **values}
        self._constants: dict[int, arb | None] = {}
        self._spans_branches = False  # the box in hand may hold a jump, across which slopes say nothing
        self._polynomial = self._as_polynomial(formula)
        self._slope = derivative(formula, variable)

    def between(self, low: Scalar, high: Scalar) -> list[Scalar]:
        """Return the roots from `low` to `high`, in rising order.

        Raises NotFound if they cannot be told apart, as where the formula is flat at zero or jumps over it.
        """
        if self._polynomial is not None:
            found = list(_polynomial_roots(self._polynomial))
        else:
            start, end = low.ball().real, high.ball().real
            margin = (end - start) / 2**40
            found = list(map(scalar, self._isolated((start - margin).mid(), (end + margin).mid())))
        inside = [x for x in found if (x - low).sign() != -1 and (high - x).sign() != -1]
        return sorted(inside, key=lambda x: x.ball().real.mid())

    def _constant(self, node: Node) -> Scalar:
        return evaluate(node, self._values, on_data=True)

    def _as_polynomial(self, node: Node) -> fmpq_poly | None:
        if self._variable not in names_in(node):
            value = self._constant(node).rational
            return None if value is None else fmpq_poly([value])
        match node:
            case Name():
                return fmpq_poly([0, 1])
            case Operation("+" | "*" | "neg" as sign, operands):
                parts = [part for part in map(self._as_polynomial, operands) if part is not None]
                if len(parts) == len(operands):
                    return -parts[0] if sign == "neg" else reduce(operator.add if sign == "+" else operator.mul, parts)
            case Operation("^", (base, exponent)) if self._variable not in names_in(exponent):
                power, inner = self._constant(exponent).integer, self._as_polynomial(base)
                if inner is not None and power is not None and 0 <= power * max(inner.degree(), 1) <= limits.DEGREE:
                    return inner**power
        return None

    def _isolated(self, start: arb, end: arb) -> Iterator[arb]:
        """Yield a ball round each root, by splitting until a box either has no zero or is monotone."""
        boxes, finest = [(start, end)], (end - start) * _FINEST
        for _ in range(_MOST_BOXES):
            if not boxes:
                return
            low, high = boxes.pop()
            box, middle = low.union(high), (low + (high - low) * _SPLIT).mid()
            self._spans_branches = False
            value, slope = self._enclosed(self._formula, box), self._enclosed(self._slope, box)
            if value.is_finite() and slope.is_finite() and not self._spans_branches:
                centred = self._enclosed(self._formula, middle) + slope * (box - middle)
                if not centred.contains(0):
                    continue
                first, last = (self._enclosed(self._formula, x) for x in (low, high))
                if not slope.contains(0) and not (first * last).contains(0):
                    if first * last < 0:
                        yield self._refined(low, high, first < 0)
                    continue
            if not value.contains(0) or (not value.is_finite() and self._is_undefined(low, middle, high)):
                continue
            if high - low > finest:
                boxes += [(middle, high), (low, middle)]
            elif value.is_finite():
                break
        raise NotFound("The curve is flat at this value, or jumps over it.")

    def _is_undefined(self, *places: arb) -> bool:
        return not any(self._enclosed(self._formula, place).is_finite() for place in places)

    def _refined(self, low: arb, high: arb, is_rising: bool) -> arb:
        """Narrow a monotone box round its root: by bisection, and by Newton's interval step where that gains more."""
        for _ in range(2 * ctx.prec):
            box, middle = low.union(high), (low + (high - low) * _SPLIT).mid()
            value = self._enclosed(self._formula, middle)
            newton = middle - value / self._enclosed(self._slope, box)
            if newton.is_finite():
                low, high = max(low, newton.lower()), min(high, newton.upper())
            if value.contains(0):
                break
            low, high = (max(low, middle), high) if (value < 0) == is_rising else (low, min(high, middle))
        return low.union(high)

    def _enclosed(self, node: Node, x: arb) -> arb:
        """Return a ball that holds the formula's values all over x. It is NaN unless they are surely real."""
        if id(node) not in self._constants:
            self._constants[id(node)] = None if self._variable in names_in(node) else self._real_constant(node)
        if (constant := self._constants[id(node)]) is not None:
            return constant
        match node:
            case Name():
                return x
            case Call("if", arguments):
                return self._branches(arguments, x)
            case Operation(head, operands) | Call(head, operands):
                parts = [self._enclosed(operand, x) for operand in operands]
                if head in ("+", "*"):
                    return reduce(operator.add if head == "+" else operator.mul, parts)
                if head in ("neg", "inv"):
                    return -parts[0] if head == "neg" else 1 / parts[0]
                if head == "^":
                    return _power(*parts)
                if head in FUNCTIONS:
                    return FUNCTIONS[head].on_reals(*parts)
        raise NotFound("This cannot be solved for.", span=node.span)

    def _real_constant(self, node: Node) -> arb:
        try:
            return self._constant(node).ball().real
        except InputError:  # such as log(0), in a branch or a derivative that may never be needed
            return arb.nan()

    def _branches(self, arguments: Sequence[Node], x: arb) -> arb:
        """Enclose if(condition, value, …, otherwise), as the union of the branches that may be in force."""
        if len(arguments) < 2:
            return self._enclosed(arguments[0], x) if arguments else arb.nan()
        truths = self._truths(arguments[0], x)
        self._spans_branches |= len(truths) > 1
        found = [self._enclosed(arguments[1], x) if truth else self._branches(arguments[2:], x) for truth in truths]
        return reduce(arb.union, found)

    def _truths(self, node: Node, x: arb) -> set[bool]:
        """Return the values that a condition may have over x."""
        assert isinstance(node, Operation)
        if node.operator in SIGNS_OF:
            gap = self._enclosed(node.operands[0], x) - self._enclosed(node.operands[1], x)
            signs = {1} if gap > 0 else {-1} if gap < 0 else {0} if gap.is_zero() else {-1, 0, 1}
            return {sign in SIGNS_OF[node.operator] for sign in signs}
        parts = [self._truths(operand, x) for operand in node.operands]
        if node.operator == "not":
            return {not truth for truth in parts[0]}
        combine = all if node.operator == "and" else any
        return {combine(map(min, parts)), combine(map(max, parts))}


def _power(base: arb, exponent: arb) -> arb:
    """Enclose a power. Arb's own is NaN for a base that holds zero, even to an integer."""
    if exponent.is_exact() and exponent.is_integer() and 0 <= exponent <= limits.DEGREE:
        return math.prod([base] * int(exponent.unique_fmpz()), start=arb(1))
    return base**exponent


def _polynomial_roots(polynomial: fmpq_poly) -> Iterator[Scalar]:
    if polynomial.is_zero():
        raise NotFound("The curve is flat at this value.")
    for factor, _ in polynomial.factor()[1]:
        coefficients: list[fmpq] = factor.coeffs()
        if factor.degree() == 1:
            yield scalar(-coefficients[0] / coefficients[1])
        elif factor.degree() == 2:
            middle = -coefficients[1] / (2 * coefficients[2])
            if (square := middle**2 - coefficients[0] / coefficients[2]) > 0:
                yield from (scalar(middle) + scalar(square).sqrt() * sign for sign in (-1, 1))
        else:
            yield from (scalar(root.real) for root, _ in factor.numer().complex_roots() if root.imag.is_zero())
