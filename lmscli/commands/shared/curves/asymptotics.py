"""The limit of a formula as one variable falls to zero, as a formula in the parameters.

Each part of the formula is expanded in powers, logarithms and exponentials of the variable t, with coefficients that
depend on the parameters. Where the answer depends on the sign of a coefficient, both signs are followed:

    lo + (hi - lo)/(1 + (K/t)^n)    tends to    if(n > 0, lo, n < 0, hi)
    (1 - exp(-k*t))/t               tends to    k

Only this expansion judges whether a coefficient is zero for all parameters, and it does so at a dozen generic points.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cmp_to_key, partial
from itertools import count
from typing import NamedTuple

import numpy as np
from flint import arb, ctx, fmpq

from lmscli.algebra.scope import current
from lmscli.commands.shared.curves.arithmetic import BALLS
from lmscli.commands.shared.curves.program import Program
from lmscli.errors import InputError
from lmscli.syntax.tree import Call, Name, Node, Number, Operation, rewritten

VARIABLE = Name("\nt")  # no formula can hold a name with a line break
_ZERO = Number("0")
_BITS = 2048
_GENERIC_POINTS = 12
_MOST_SIGNS = 5
_TERM_COUNTS = (1, 2, 3, 5, 8)
_MOST_STEPS = 400
# Other ways to write a function, for an argument that grows without bound.
_AT_INFINITY = {
    "expm1": "exp(u) - 1",
    "log1p": "log(1 + u)",
    "sinh": "(exp(u) - exp(-u))/2",
    "cosh": "(exp(u) + exp(-u))/2",
    "tanh": "(exp(2*u) - 1)/(exp(2*u) + 1)",
    "atan": "sign(u)*pi/2 - atan(1/u)",
    "asinh": "sign(u)*log(abs(u) + sqrt(u^2 + 1))",
    "acosh": "log(u + sqrt(u^2 - 1))",
    "sinc": "sin(u)/u",
    "erf": "1 - erfc(u)",
}

# A monomial is exp(Σ c·g), as the pairs (g, slot of c), with the fastest growing g first. Each g is a monomial that
# tends to infinity, or None for log(log(1/t)). So () is 1, log(1/t) is ((None, 1),), and t is ((log(1/t), −1),).
Monomial = tuple[tuple["Monomial | None", int], ...]


class Term(NamedTuple):
    """A monomial times the slot `coefficient`. With None, it is a remainder of at most the monomial's order."""

    monomial: Monomial
    coefficient: int | None


Series = list[Term]  # the largest term first; a remainder can only be the last


class _NoLimit(Exception):
    """The formula has no finite limit, or it is beyond this method."""


class _TooFewTerms(Exception):
    """The terms that were kept have cancelled."""


class _SignNeeded(Exception):
    """The expansion depends on the sign of a slot, which the parameters decide."""

    def __init__(self, slot: int) -> None:
        self.slot = slot


def generic_points(parameters: Sequence[str]) -> dict[Node, np.ndarray]:
    """Return a dozen unrelated values for each parameter: positive ones first, then ones of mixed sizes and signs."""
    random, shape = np.random.default_rng(0), (len(parameters), _GENERIC_POINTS)
    values = np.exp(random.normal(0, 1, shape) * np.resize([0.5, 1, 4], shape[1]))
    values[:, 6:] *= random.choice([-1, 1], (shape[0], 1)) * np.resize([1, -1], shape[1] - 6)
    values[:, 8:] *= random.choice([-1, 1], values[:, 8:].shape)
    return {Name(name): np.array([*map(arb, row)], object) for name, row in zip(parameters, values, strict=True)}


def limit(formula: Node, parameters: Sequence[str]) -> Node | None:
    """Return the limit of a formula in `VARIABLE` and the parameters as that falls to zero, or None if none is found.

    The result has no value for those parameters at which there is no finite limit.
    """
    with current().within_error_bounds(), ctx.workprec(_BITS):
        try:
            return _Expander(formula, parameters).limit({})
        except InputError:  # a constant part has no value
            return None


class _Expander:
    """Expands the steps of a formula's program in series, under assumed signs of some coefficients."""

    def __init__(self, formula: Node, parameters: Sequence[str]) -> None:
        self.program = program = Program(parameters, [VARIABLE], [VARIABLE.name])
        self._parameters = [program.slot(Name(name)) for name in parameters]
        self.root = program.slot(formula)
        # The other names are the offsets by which Taylor coefficients are found, and they stand for zero.
        self._generic = defaultdict(arb, generic_points(parameters))
        self._offsets = (f"\n{number}" for number in count())
        self._done: dict[int, np.ndarray] = {}
        self._logarithm: Monomial = ((None, program.one),)
        self._signs: dict[int, int] = {}
        self._series: dict[int, Series] = {}
        self._terms, self._order = 1, cmp_to_key(self._compare)

    def limit(self, signs: dict[int, int]) -> Node | None:
        """Return the limit, given the signs of these slots."""
        for self._terms in _TERM_COUNTS:
            self._signs, self._series = signs, {}
            try:
                return self._tree(self._constant_term(self._expanded(self.root)))
            except _TooFewTerms:
                continue
            except _NoLimit:
                break
            except _SignNeeded as needed:
                test, cases = self._tree(needed.slot), list[Node]()
                for sign, relation in ((1, ">"), (-1, "<")):
                    if test and len(signs) < _MOST_SIGNS and (value := self.limit(signs | {needed.slot: sign})):
                        cases += [Operation(relation, (test, _ZERO)), value]
                return Call("if", tuple(cases)) if cases else None
        return None

    def _tree(self, slot: int) -> Node | None:
        """Return a slot as a formula: as one parameter, if it comes to that."""
        program = self.program
        same = (x for x in self._parameters if self._is_zero(program.sum(slot, program.negative(x))))
        tree = program.tree(next(same, slot), _MOST_STEPS)
        return tree and rewritten(tree, lambda part: _ZERO if isinstance(part, Name) and "\n" in part.name else None)

    def _constant_term(self, series: Series) -> int:
        """Return the slot of the value that a series tends to."""
        order = self._compare(series[0].monomial, ()) if series else -1
        if order < 0:
            return self.program.zero
        coefficient = _known(series[0])
        if order > 0:
            raise _NoLimit
        return coefficient

    def _values(self, slot: int) -> list[arb]:
        return list(np.broadcast_to(self.program.run([slot], BALLS, self._generic, self._done)[0], _GENERIC_POINTS))

    def _is_zero(self, slot: int) -> bool:
        finite = [value for value in self._values(slot) if value.is_finite()]
        return bool(finite) and all(value.contains(0) for value in finite)

    def _sign(self, slot: int) -> int:
        if self._is_zero(slot):
            return 0
        for other, sign in {self.program.one: 1, **self._signs}.items():
            ratios = [a / b for a, b in zip(self._values(slot), self._values(other), strict=True)]
            finite = [ratio for ratio in ratios if ratio.is_finite()]
            if len(finite) > 1 and all(ratio.overlaps(finite[0]) for ratio in finite):
                return sign if finite[0] > 0 else -sign
        operation, operands = self.program.steps[slot]
        if operation == "neg":
            return -self._sign(operands[0])
        raise _SignNeeded(slot)

    def _compare(self, first: Monomial | None, second: Monomial | None) -> int:
        """Return 1 if the first is of greater order than the second, −1 if it is of smaller order, and otherwise 0."""
        if first is None or second is None:
            return (first is not None) - (second is not None)
        if first == second:
            return 0
        ratio = self._merged([*first, *((growth, self.program.negative(slot)) for growth, slot in second)])
        return self._sign(ratio[0][1]) if ratio else 0

    def _merged(self, factors: Iterable[tuple[Monomial | None, int]]) -> Monomial:
        merged: list[tuple[Monomial | None, int]] = []
        for growth, slot in sorted(factors, key=lambda factor: self._order(factor[0]), reverse=True):
            is_like = bool(merged) and not self._compare(merged[-1][0], growth)
            merged.append((growth, self.program.sum(merged.pop()[1], slot) if is_like else slot))
        return tuple(factor for factor in merged if not self._is_zero(factor[1]))

    def _sum(self, terms: Iterable[Term]) -> Series:
        """Gather like terms, and cut the series after the number of terms that are kept."""
        gathered: Series = []
        for monomial, slot in sorted(terms, key=lambda term: self._order(term.monomial), reverse=True):
            if gathered and not self._compare(gathered[-1].monomial, monomial):
                before = gathered.pop().coefficient
                slot = None if before is None or slot is None else self.program.sum(before, slot)
            gathered.append(Term(monomial, slot))
        series: Series = []
        for monomial, slot in gathered:
            if slot is None or len(series) == self._terms:
                return [*series, Term(monomial, None)]
            if not self._is_zero(slot):
                series.append(Term(monomial, slot))
        return series

    def _product(self, left: Series, right: Series) -> Series:
        return self._sum(
            Term(self._merged([*first, *second]), None if a is None or b is None else self.program.product(a, b))
            for first, a in left
            for second, b in right
        )

    def _expanded(self, slot: int) -> Series:
        if slot not in self._series:
            self._series[slot] = self._of_step(slot)
        return self._series[slot]

    def _of_step(self, slot: int) -> Series:
        program, (operation, operands) = self.program, self.program.steps[slot]
        minus_one = program.number(-1)
        if operation in ("constant", "given"):
            is_variable = operation == "given" and operands[0] == VARIABLE
            return self._sum([Term(((self._logarithm, minus_one),), program.one) if is_variable else Term((), slot)])
        if operation == "select":
            return self._expanded(operands[1] if self._expanded(operands[0]) else operands[2])
        if operation == "less":
            gap = self._expanded(program.sum(operands[1], program.negative(operands[0])))
            return [Term((), program.one)] if gap and self._sign(_known(gap[0])) > 0 else []
        first, last = self._expanded(operands[0]), self._expanded(operands[-1])
        match operation:
            case "+":
                return self._sum([*first, *last])
            case "*":
                return self._product(first, last)
            case "neg":
                return self._product(first, [Term((), minus_one)])
            case "inv" | "sqrt":
                return self._power(first, minus_one if operation == "inv" else program.number(fmpq(1, 2)))
            case "^" if _is_constant(last):
                return self._power(first, self._constant_term(last))
            case "^":
                return self._exp(self._product(last, self._log(first)))
            case "exp":
                return self._exp(first)
            case "log":
                return self._log(first)
        if last and self._compare(last[0].monomial, ()) > 0:
            return self._at_infinity(operation, operands[-1], self._sign(_known(last[0])))
        if len(operands) > 1 and not _is_constant(first):
            raise _NoLimit
        return self._taylor(
            partial(program.step, operation, *map(self._constant_term, [first][: len(operands) - 1])), last
        )

    def _at_infinity(self, function: str, argument: int, sign: int) -> Series:
        program, bounded = self.program, [Term((), None)]
        if function in ("sin", "cos"):
            return bounded
        if function == "erfc":
            tail = self._product(bounded, self._expanded(program.filled("exp(-u^2)", [argument])))
            return tail if sign > 0 else self._sum([Term((), program.number(2)), *tail])
        if function not in _AT_INFINITY:
            raise _NoLimit
        return self._expanded(program.filled(_AT_INFINITY[function], [argument]))

    def _taylor(self, function: Callable[[int], int], argument: Series) -> Series:
        """Expand a function about the finite value that its argument tends to."""
        program, centre = self.program, self._constant_term(argument)
        small = [term for term in argument if self._compare(term.monomial, ()) < 0]
        offset = next(self._offsets)
        coefficient = function(program.sum(centre, program.step("given", Name(offset))))
        terms, power = [Term((), function(centre))], [Term((), program.one)]
        for order in range(1, self._terms + 1 if small else 0):
            coefficient = program.product(program.derivative(coefficient, offset), program.number(fmpq(1, order)))
            if not any(value.is_finite() for value in self._values(coefficient)):
                raise _NoLimit
            power = self._product(power, small)
            terms += self._product(power, [Term((), coefficient if order < self._terms else None)])
        return self._sum(terms)

    def _factored(self, series: Series) -> tuple[Monomial, int, Series]:
        """Return the leading monomial and coefficient, and the series divided by them."""
        if not series:
            raise _NoLimit
        program, monomial, leading = self.program, series[0].monomial, _known(series[0])
        inverse = tuple((growth, program.negative(slot)) for growth, slot in monomial)
        rest = self._product(series[1:], [Term(inverse, program.step("inv", leading))])
        return monomial, leading, [Term((), program.one), *rest]

    def _power(self, base: Series, exponent: int) -> Series:
        if not base and self._sign(exponent) > 0:
            return []
        program, (monomial, leading, rest) = self.program, self._factored(base)
        scale = self._merged((growth, program.product(slot, exponent)) for growth, slot in monomial)

        def raised(slot: int) -> int:
            if slot == program.one:
                return slot
            return program.step("inv", slot) if exponent == program.number(-1) else program.power(slot, exponent)

        return self._product([Term(scale, raised(leading))], self._taylor(raised, rest))

    def _log(self, argument: Series) -> Series:
        monomial, leading, rest = self._factored(argument)
        growing = [Term(growth, slot) for growth, slot in monomial if growth is not None]
        if len(growing) < len(monomial):
            raise _NoLimit
        logarithm = partial(self.program.step, "log")
        return self._sum([*growing, Term((), logarithm(leading)), *self._taylor(logarithm, rest)])

    def _exp(self, argument: Series) -> Series:
        growing = [term for term in argument if self._compare(term.monomial, ()) > 0]
        scale = Term(tuple((term.monomial, _known(term)) for term in growing), self.program.one)
        return self._product([scale], self._taylor(partial(self.program.step, "exp"), argument[len(growing) :]))


def _known(term: Term) -> int:
    if term.coefficient is None:
        raise _TooFewTerms
    return term.coefficient


def _is_constant(series: Series) -> bool:
    return all(term.monomial == () and term.coefficient is not None for term in series)
