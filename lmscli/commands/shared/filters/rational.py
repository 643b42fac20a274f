"""Reading a formula in z, or in a frequency, as a rational function of z."""

from functools import reduce
from operator import add, mul
from typing import NamedTuple

from lmscli.algebra.evaluate import evaluate, pointing_at
from lmscli.algebra.functions import apply
from lmscli.algebra.scalar import IMAGINARY, ONE, ZERO, Scalar
from lmscli.errors import InputError, LimitError
from lmscli.solver.laurent import Laurent
from lmscli.solver.transfer import Ratio
from lmscli.syntax.linear import NotLinear, linear_terms
from lmscli.syntax.tree import Call, Name, Node, Operation, names_in

_MOST_DEGREE = 1100
_MOST_EXPANDED = 100


class NotRational(InputError):
    """A formula is not a quotient of polynomials in z."""


class Variable(NamedTuple):
    """The letter of a formula, and whether it is z, the frequency in cycles with z = e^(2πif), or that in radians."""

    name: str
    kind: str = "z"


Z = Variable("z")
VARIABLES = Z, Variable("Z"), Variable("f", "cycles"), Variable("omega", "radians"), Variable("w", "radians")


def ratio_of(node: Node, variable: Variable = Z) -> Ratio:
    """Return the formula as a function of z on the unit circle, where |F|² is F(z)·F*(1/z*).

    Raises NotRational if it is no quotient of polynomials, and LimitError if its degree is too high.
    """
    found = _Reader(variable).read(node)
    if variable.kind == "z":
        return found
    if found.top.first % 2 or any(delay % 2 for part in (found.top, found.bottom) for delay, _ in part.terms()):
        raise NotRational("This is not periodic in the frequency.", span=node.span)
    return Ratio(Laurent(found.top.values[::2], found.top.first // 2), Laurent(found.bottom.values[::2]))


class _Reader:
    """Reads a formula in z as it stands, and one in a frequency in terms of √z, so that cos(πf)² is rational too."""

    def __init__(self, variable: Variable) -> None:
        self.name, self.kind = variable

    def read(self, node: Node) -> Ratio:
        if self.name not in names_in(node):
            return Ratio.constant(evaluate(node))
        with pointing_at(node.span):
            found = self._composed(node)
            refuse_degree(max(-found.top.first, found.top.last, found.bottom.degree))
        return found

    def _composed(self, node: Node) -> Ratio:
        match node:
            case Name() if self.kind == "z":
                return Ratio(Laurent([ONE], -1))
            case Operation("+" | "*" as operator, operands):
                return reduce(add if operator == "+" else mul, map(self.read, operands))
            case Operation("neg", (operand,)):
                return self.read(operand) * -1
            case Operation("inv", (operand,)):
                return Ratio.constant(1) / self.read(operand)
            case Call("conj", (operand,)):
                return self.read(operand).adjoint()
            case Call("exp", (exponent,)) | Operation("^", (Name("e"), exponent)):
                return self._phasor(exponent, ONE)
            case Call("cos" | "sin" as function, (angle,)):
                forward, backward = self._phasor(angle, IMAGINARY), self._phasor(angle, -IMAGINARY)
                return (forward + backward) * (ONE / 2) if function == "cos" else (backward - forward) * (IMAGINARY / 2)
            case Operation("^", (base, exponent)) if self.name not in names_in(exponent):
                if (power := evaluate(exponent).integer) is not None:
                    return self._power(base, power)
        raise NotRational("This is not a quotient of polynomials in z.")

    def _power(self, base: Node, power: int) -> Ratio:
        if isinstance(base, Call) and base.function == "abs" and power % 2 == 0:
            inner = self.read(base.arguments[0])
            value, power = inner * inner.adjoint(), power // 2
        else:
            value = self.read(base)
        refuse_degree(abs(power) * max(-value.top.first, value.top.last, 1))
        refuse_degree(abs(power) * max(value.top.degree, value.bottom.degree), _MOST_EXPANDED)
        raised = Ratio(value.top ** abs(power), value.bottom ** abs(power))
        return raised if power >= 0 else Ratio.constant(1) / raised

    def _phasor(self, exponent: Node, factor: Scalar) -> Ratio:
        """Return exp(factor·exponent), which must be a multiple of an integer power of √z."""
        refusal = NotRational("This is not a quotient of polynomials in z.")
        if self.kind == "z":
            raise refusal
        try:
            terms = linear_terms(exponent, [self.name])
            # Taking π out by name spares loading SymPy.
            slopes = linear_terms(terms[self.name], ["pi"]) if self.kind == "cycles" else {"pi": terms[self.name]}
        except NotLinear:
            raise refusal from None
        if None in slopes:
            raise refusal
        power = (evaluate(slopes["pi"]) * factor / IMAGINARY * (1 if self.kind == "cycles" else 2)).integer
        if power is None:
            raise refusal
        refuse_degree(abs(power))
        phase = evaluate(terms[None]) * factor if None in terms else ZERO
        return Ratio(Laurent([exponential(phase)], -power))


def exponential(value: Scalar) -> Scalar:
    """Return e to a complex power, as its real and imaginary parts."""
    size = ONE if value.real == 0 else apply("exp", [value.real])
    return size if value.is_real() else size * (apply("cos", [value.imag]) + IMAGINARY * apply("sin", [value.imag]))


def refuse_degree(degree: int, most: int = _MOST_DEGREE) -> None:
    """Raise LimitError if a degree in z is past the limit."""
    if degree > most:
        raise LimitError(f"This is of a degree in z past the limit of {most:,}.")
