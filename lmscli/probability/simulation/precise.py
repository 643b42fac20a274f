"""The value of a formula at one point, by mpmath, at a precision that follows the sizes of the numbers in it."""

import operator
from collections.abc import Callable, Mapping

import mpmath
from mpmath import mp, mpc, mpf

from lmscli.probability.simulation.formulas import Abstain, number, substituted
from lmscli.syntax.tree import Call, Name, Node, Number, Operation
from lmscli.syntax.vocabulary import INFINITIES

_FIRST_BITS, _MOST_BITS, _GUARD_BITS = 192, 16_384, 40
_RELATIONS = {
    "<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge, "=": operator.eq, "!=": operator.ne,
}  # fmt: skip
_SPELLED_OTHERWISE: dict[str, Callable[..., mpf]] = {
    "abs": abs, "min": min, "max": max, "Ei": mpmath.ei, "Si": mpmath.si, "Ci": mpmath.ci,
    "log2": lambda x: mpmath.log(x, 2),
    "cbrt": lambda x: mpmath.sign(x) * mpmath.cbrt(abs(x)),
    "uppergamma": mpmath.gammainc,
    "lowergamma": lambda a, x: mpmath.gammainc(a, 0, x),
    "clamp": lambda x, low, high: min(max(x, low), high),
}  # fmt: skip


def function(name: str) -> Callable[..., mpf]:
    """Return mpmath's form of a function of the grammar."""
    return _SPELLED_OTHERWISE.get(name) or getattr(mpmath, name)


def value(node: Node, known: Mapping[str, float] | None = None, definitions: Mapping[str, Node] | None = None) -> float:
    """Evaluate a formula and round it to a float, which is NaN if it has no real value.

    Where terms cancel or the two sides of a comparison tie, the work is repeated with enough bits to tell 1 + x from 1
    for the smallest x that was met. Abstain is raised if that would take too many.
    """
    bits = _FIRST_BITS
    while True:
        evaluation = _Evaluation(known or {}, definitions or {})
        with mp.workprec(bits):
            try:
                found = mpmath.mpmathify(evaluation.of(node))
            except (ZeroDivisionError, ValueError, TypeError):
                found, evaluation.has_cancelled = mpmath.nan, True
        needed = 3 * evaluation.widest + 128
        if not evaluation.has_cancelled or needed <= bits:
            return float(found.real) if abs(found.imag) <= 1e-20 * abs(found.real) else float("nan")
        if needed > _MOST_BITS:
            raise Abstain("its numbers differ too much in size")
        bits = needed


class _Evaluation:
    def __init__(self, known: Mapping[str, float], definitions: Mapping[str, Node]) -> None:
        self.values, self.definitions = {name: mpf(own) for name, own in known.items()}, definitions
        self.widest = 0  # the largest binary exponent met, of either sign
        self.has_cancelled = False

    def of(self, node: Node) -> mpf:
        found = self._of(node)
        if found and mpmath.isfinite(found):
            self.widest = max(self.widest, abs(mpmath.mag(found)))
        return found

    def _of(self, node: Node) -> mpf:
        match node:
            case Number(text):
                return mpf(text)
            case Name(name):
                return self._named(name)
            case Operation("+", terms):
                return self._sum([self.of(term) for term in terms])
            case Operation("*", factors):
                return mpmath.fprod(map(self.of, factors))
            case Operation("neg", (operand,)):
                return -self.of(operand)
            case Operation("inv", (operand,)):
                return 1 / self.of(operand)
            case Operation("^", (base, exponent)):
                return self.of(base) ** self._snapped(self.of(exponent))
            case Operation("not", (operand,)):
                return 1 - self.of(operand)
            case Operation("and" | "or" as word, operands):
                return mpf((all if word == "and" else any)(map(self.of, operands)))
            case Operation(relation, (left, right)):
                gap = self._sum([self.of(left), -self.of(right)])
                return mpf(not gap.imag and _RELATIONS[relation](gap.real, 0))
            case Call("if", arguments):
                for condition, own in zip(arguments[::2], arguments[1::2], strict=False):
                    if self.of(condition):
                        return self.of(own)
                return self.of(arguments[-1]) if len(arguments) % 2 else mpmath.nan
            case Call("choose", (index, *options)):
                return self.of(options[int(self.of(index))])
            case Call("floor" | "ceil" as name, (operand,)):
                return function(name)(self._snapped(self.of(operand)))
            case Call("mod", (first, second)):
                top, bottom = self.of(first), self.of(second)
                return self._sum([top, -bottom * mpmath.floor(self._snapped(top / bottom))])
            case Call("sin" | "cos" as name, (operand,)):
                angle = self.of(operand)
                return self._sum([function(name)(angle), angle, -angle])  # so that sin(pi) is 0
            case Call("sum", (term, Name(index), first, last)):
                indices = range(int(self.of(first)), int(self.of(last)) + 1)
                return self._sum([mpf(0), *(self.of(substituted(term, {index: number(k)})) for k in indices)])
            case Call(name, arguments):
                return function(name)(*map(self.of, arguments))
        raise TypeError(node)

    def _named(self, name: str) -> mpf:
        if name not in self.values:
            if name in self.definitions:
                self.values[name] = self.of(self.definitions[name])
            else:
                return mpmath.inf if name in INFINITIES else +{"pi": mp.pi, "e": mp.e, "i": mpc(0, 1)}[name]
        return self.values[name]

    def _sum(self, terms: list[mpf]) -> mpf:
        found, largest = mpmath.fsum(terms), max(map(abs, terms))
        self.has_cancelled |= abs(found) < mpmath.ldexp(largest, -_FIRST_BITS // 2)
        return mpf(0) if abs(found) < mpmath.ldexp(largest, _GUARD_BITS - mp.prec) else found

    def _snapped(self, own: mpf) -> mpf:
        nearest = mpmath.nint(own)
        return own if self._sum([own, -nearest]) else nearest
