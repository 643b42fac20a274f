"""One number of any kind: rational, surd or complex, symbolic, or a ball."""

import operator
from collections.abc import Callable, Mapping
from types import ModuleType
from typing import Any, Union

from flint import acb, arb, ctx, fmpq, fmpz, nmod

from lmscli.algebra import residues
from lmscli.algebra.assumptions import Signs
from lmscli.algebra.radicals import Radical, square_root
from lmscli.algebra.scope import InDoubt, assumed, current
from lmscli.errors import DoesNotExist, NotFound

Operand = Union["Scalar", int]
POSITIVE, NONNEGATIVE, NONZERO = frozenset({1}), frozenset({0, 1}), frozenset({-1, 1})
_AGREEMENT = 1e-9


def _formulas() -> ModuleType:
    current().begin_symbolic()
    from lmscli.algebra import formulas

    return formulas


def _signs() -> ModuleType:
    from lmscli.algebra import signs

    return signs


class Scalar:
    """`value` is the simplest of `fmpq`, `Radical`, `Formula` and `acb` that holds the number. See `scalar`.

    A ball `is_estimated` if its radius is an estimate and not a proof, and so is each ball computed from it. A
    ball that was computed from rationals alone may carry the `residue` of its true value; see residues.py.
    """

    __slots__ = ("is_estimated", "residue", "value")

    def __init__(self, value: Any, is_estimated: bool = False, residue: nmod | None = None) -> None:
        self.value = value
        self.is_estimated = is_estimated
        self.residue = residue

    @property
    def rational(self) -> fmpq | None:
        """The value if it is a real rational number, and otherwise None."""
        return self.value if type(self.value) is fmpq else None

    @property
    def integer(self) -> int | None:
        """The value if it is an integer, and otherwise None."""
        return int(self.value.p) if type(self.value) is fmpq and self.value.q == 1 else None

    @property
    def is_exact(self) -> bool:
        """Whether the value is not a ball."""
        return type(self.value) is not acb

    @property
    def is_formula(self) -> bool:
        """Whether the value is exact, and neither a rational nor a sum of surds."""
        return type(self.value) not in (fmpq, Radical, acb)

    @property
    def symbols(self) -> frozenset[str]:
        """The names of the free symbols."""
        return self.value.symbols if self.is_formula else frozenset()

    def _combined(self, other: Operand, operation: Callable[[Any, Any], Any]) -> "Scalar":
        if type(other) is not Scalar:
            if not isinstance(other, int):
                return NotImplemented
            other = Scalar(fmpq(other))
        kinds = type(self.value), type(other.value)
        if kinds == (fmpq, fmpq):
            return Scalar(operation(self.value, other.value))
        if acb in kinds:
            if operation is operator.mul and ZERO in (self, other):
                return ZERO
            first, second = self.numeric(), other.numeric()
            residue = None if first.residue is None else residues.combined(operation, first.residue, second.residue)
            return Scalar(operation(first.value, second.value), self.is_estimated or other.is_estimated, residue)
        if not (self.is_formula or other.is_formula):
            left, right = self._radical(), other._radical()
            if left.combines_with(right):
                return scalar(operation(left, right))
        return scalar(operation(self.formula(), other.formula()).simplest())

    def __add__(self, other: Operand) -> "Scalar":
        return self._combined(other, operator.add)

    def __mul__(self, other: Operand) -> "Scalar":
        return self._combined(other, operator.mul)

    __radd__, __rmul__ = __add__, __mul__

    def __neg__(self) -> "Scalar":
        return Scalar(-self.value, self.is_estimated, None if self.residue is None else -self.residue)

    def __sub__(self, other: Operand) -> "Scalar":
        return self + -other

    def __rsub__(self, other: int) -> "Scalar":
        return -self + other

    def __truediv__(self, other: Operand) -> "Scalar":
        if scalar(other).is_zero():
            raise DoesNotExist("This divides by zero.")
        return self._combined(other, operator.truediv)

    def __rtruediv__(self, other: int) -> "Scalar":
        return scalar(other) / self

    def __pow__(self, exponent: int) -> "Scalar":
        if exponent < 0:
            return (1 / self) ** -exponent
        if type(self.value) is not Radical:
            power = self.value**exponent
            if self.is_formula:
                return scalar(power.simplest())
            return Scalar(power, self.is_estimated, None if self.residue is None else self.residue**exponent)
        result = ONE
        for bit in bin(exponent)[2:]:
            result = result * result * self if bit == "1" else result * result
        return result

    def __eq__(self, other: object) -> bool:
        """Equal in form. To compare values of any kind, use `equals`."""
        theirs = other.value if isinstance(other, Scalar) else other
        if type(self.value) is fmpq:
            return isinstance(theirs, (fmpq, int)) and bool(self.value == theirs)
        return self is other or (isinstance(other, Scalar) and self.is_exact and self.text() == other.text())

    def __hash__(self) -> int:
        return hash(self.value if type(self.value) is fmpq else self.text())

    def __repr__(self) -> str:
        return f"Scalar({self.text() or self.value})"

    def equals(self, other: Operand) -> bool:
        """Return whether the values are equal, whatever their symbols are. Raises InDoubt if that cannot be decided."""
        return (self - other).is_zero()

    def agrees_with(self, other: "Scalar") -> bool:
        """Return whether the values are equal, or share all their certain digits where no precision can tell more.

        This is for judging an answer. Raises InDoubt if even nine digits cannot be compared.
        """
        difference = self - other
        try:
            return difference.is_zero()
        except InDoubt:
            if difference.is_exact or difference.value.abs_upper() < _AGREEMENT * (1 + abs(other.ball())):
                return True
            raise

    def is_zero(self) -> bool:
        """Return whether the value is zero, whatever its symbols are. Raises InDoubt if that cannot be decided."""
        if type(self.value) is fmpq:
            return not self.value
        if type(self.value) is acb:
            return self.value.contains(0) and self._is_ball_of_zero()
        return self.is_formula and _signs().is_zero(self.value)

    def _is_ball_of_zero(self) -> bool:
        # No precision narrows an estimated ball, and whatever is printed of one is marked as not proved.
        if self.value.is_zero() or self.is_estimated or (self.residue is not None and not self.residue):
            return True
        return current().is_zero(self.value.abs_upper(), may_be_zero=self.residue is None)

    def conjugate(self) -> "Scalar":
        """Return the complex conjugate."""
        return self if type(self.value) is fmpq else Scalar(self.value.conjugate(), self.is_estimated, self.residue)

    @property
    def real(self) -> "Scalar":
        """The real part."""
        if type(self.value) is acb:
            return Scalar(acb(self.value.real), self.is_estimated, self.residue)
        conjugate = self.conjugate()
        return self if conjugate.value is self.value else (self + conjugate) / 2

    @property
    def imag(self) -> "Scalar":
        """The imaginary part."""
        if type(self.value) is acb:
            return Scalar(acb(self.value.imag if self.residue is None else 0), self.is_estimated)
        conjugate = self.conjugate()
        return ZERO if conjugate.value is self.value else (conjugate - self) * IMAGINARY / 2

    def is_real(self) -> bool:
        """Return whether the imaginary part is zero. Raises InDoubt if that cannot be decided."""
        return self.imag.is_zero()

    def squared_size(self) -> "Scalar":
        """Return the squared modulus."""
        return (self * self.conjugate()).real

    def signs(self) -> Signs:
        """Return the signs that a real value can have. There is only one, unless the value has symbols."""
        if type(self.value) is fmpq:
            return frozenset({(self.value > 0) - (self.value < 0)})
        if self.is_formula:
            return _signs().possible_signs(self.value)
        if self.real.is_zero():
            return frozenset({0})
        bits = ctx.prec
        while True:
            with ctx.workprec(bits):
                ball = self.ball().real
            if not ball.contains(0):
                return frozenset({1 if ball > 0 else -1})
            bits *= 2

    def sign(self) -> int | None:
        """Return the sign of a real value as −1, 0 or 1, or None if that depends on a symbol."""
        signs = self.signs()
        return next(iter(signs)) if len(signs) == 1 else None

    def assume(self, allowed: Signs) -> bool:
        """Make it a condition of the answer that the sign is one of `allowed`, and return whether it can be.

        A number, or a value whose sign is known, needs no condition. To ask without assuming, use `signs`.
        """
        if self.symbols:
            value = self if allowed != NONZERO or self.is_real() else self.squared_size()
            if (narrowed := _signs().narrowed(value.formula(), allowed)) is not None:
                current().assumptions = narrowed
            return narrowed is not None
        return not self.is_zero() if allowed == NONZERO else self.signs() <= allowed

    def __abs__(self) -> "Scalar":
        if not self.is_real():
            return self.squared_size().sqrt()
        if self.symbols:
            return Scalar(_signs().absolute(self.value))
        return -self if self.sign() == -1 else self

    def sqrt(self) -> "Scalar":
        """Return the principal square root. A value with symbols is taken not to be negative."""
        if type(self.value) is fmpq:
            return scalar(square_root(self.value))
        if self.is_zero():
            return Scalar(acb(0), True) if self.is_estimated else ZERO
        if type(self.value) is acb:
            # Noise in the imaginary part of a negative value would straddle the branch cut.
            is_on_cut = not self.value.imag.is_zero() and self.value.real < 0 and self.is_real()
            return Scalar((self.real if is_on_cut else self).value.sqrt(), self.is_estimated)
        if not self.symbols and self.is_real() and self.sign() == -1:
            return IMAGINARY * (-self).sqrt()
        formula = self.formula()
        return scalar(_signs().root_of(formula).expr)

    def ball(self) -> acb:
        """Return an enclosure of the value at the working precision. Raises NotFound if the value has symbols."""
        if type(self.value) in (fmpq, acb):
            return acb(self.value)
        if type(self.value) is Radical:
            return self.value.ball()
        if self.symbols:
            names = ", ".join(sorted(self.symbols))
            raise NotFound(f"This part can only be computed with numbers, and it depends on {names}.", _USE_SET)
        from lmscli.algebra.symbolic import ball_of

        return ball_of(self.value.expr, magnitudes=current().magnitudes)

    def numeric(self) -> "Scalar":
        """Return the value as a ball. If the scope keeps magnitudes, this records its own and gives it a residue."""
        if type(self.value) is acb:
            return self
        if not (magnitudes := current().magnitudes):
            return Scalar(self.ball())
        magnitudes.add_bits(self.height_bits())
        return Scalar(self.ball(), residue=residues.reduced(self.value) if type(self.value) is fmpq else None)

    def height_bits(self) -> int:
        """Return the length of the longest integer in a rational or a surd, and 0 for any other value."""
        if type(self.value) is Radical:
            return max(factor.height_bits() + k.bit_length() for k, factor in self.value.terms.items())
        return self.value.height_bits() if type(self.value) is fmpq else 0

    def __float__(self) -> float:
        return float(self.ball().real.mid())

    def _radical(self) -> Radical:
        return Radical({1: self.value}) if type(self.value) is fmpq else self.value

    def formula(self) -> Any:
        """Return the value as a `Formula`. Raises NotFound if it is a ball."""
        if type(self.value) is acb:
            raise NotFound("This part needs exact values, and some are only numeric.")
        if type(self.value) is fmpq:
            return _formulas().constant(self.value)
        return _formulas().from_radical(self.value) if type(self.value) is Radical else self.value

    def expr(self) -> Any:
        """Return the value as a SymPy expression. Raises NotFound if it is a ball."""
        return self.formula().expr

    def substituted(self, values: Mapping[str, "Scalar"]) -> "Scalar":
        """Return the value with these exact values in place of the symbols of their names."""
        if not self.symbols & values.keys():
            return self
        expr = self.expr()
        return scalar(
            expr.subs({s: values[s.name].expr() for s in expr.free_symbols if s.name in values}, simultaneous=True)
        )

    def text(self) -> str | None:
        """Return the exact value as our grammar reads it, or None for a ball."""
        if type(self.value) is fmpq:
            return str(self.value)
        if type(self.value) is Radical:
            return self.value.text()
        if type(self.value) is acb:
            return None
        from lmscli.algebra.orientation import oriented_text

        return "0" if self.is_zero() else oriented_text(self.value)


_USE_SET = "Give each symbol a value with --set."


def scalar(value: Any) -> Scalar:
    """Return an integer, a FLINT number or ball, or a SymPy expression as a Scalar.

    An expression prints as it is written. Raises DoesNotExist if it is infinite or undefined.
    """
    kind = type(value)
    if kind is Scalar:
        return value
    if kind in (fmpq, acb):
        return Scalar(value)
    if kind in (int, fmpz):
        return Scalar(fmpq(value))
    if kind is arb:
        return Scalar(acb(value))
    if kind is Radical:
        return Scalar(value if value.terms.keys() - {1} else fmpq(value.terms.get(1, 0)))
    formula = _formulas().Formula
    if kind is formula:
        return Scalar(value)
    from lmscli.algebra.symbolic import is_finite

    if not is_finite(value) and not value.is_Piecewise:
        raise DoesNotExist("The value is infinite or undefined.")
    return scalar(formula(value).simplest())


def symbol(name: str) -> Scalar:
    """Return the real symbol of this name."""
    formula = _formulas().Formula
    from lmscli.algebra import symbolic

    return Scalar(formula(symbolic.symbol(name)))


def conditions() -> list[str]:
    """Return, as text, the conditions on symbols that the answer has needed so far."""
    if not assumed().facts:
        return []
    from lmscli.algebra import consequences

    return consequences.conditions()


ZERO, ONE = scalar(0), scalar(1)
IMAGINARY = Scalar(Radical({-1: fmpq(1)}))
