"""The numbers and formulas of a result, and vectors and matrices of them."""

import math
import numbers
import operator
from collections.abc import Callable
from decimal import Decimal
from fractions import Fraction
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Protocol

from flint import fmpq

from lmscli import limits
from lmscli.algebra.decimals import decimal_text
from lmscli.algebra.scalar import Scalar
from lmscli.errors import InputError

if TYPE_CHECKING:
    import numpy as np
    import sympy

Accuracy = Literal["exact", "certified", "estimated"]


class Description(NamedTuple):
    """A value that is not rational, in plain data. `number` is None for a formula that has symbols or variables."""

    exact: str | None
    decimal: str | None
    number: complex | None
    accuracy: Accuracy
    symbols: tuple[str, ...] = ()


class Owner(Protocol):
    """The key of a result that a quantity is part of. `path` leads from the key's value to the quantity."""

    @property
    def shown_digits(self) -> int: ...
    @property
    def conditions(self) -> tuple[str, ...]: ...
    def digits(self, path: tuple[int | str, ...], count: int) -> str: ...
    def to_sympy(self, path: tuple[int | str, ...]) -> "sympy.Expr": ...


class _Arithmetic:
    """Operators that act on the plain Python or NumPy value of each side, and return such a value."""

    __slots__ = ()

    def _plain(self) -> Any:
        raise NotImplementedError

    def _applied(self, operation: Callable[[Any, Any], Any], other: object, is_reflected: bool = False) -> Any:
        ours, theirs = self._plain(), other._plain() if isinstance(other, _Arithmetic) else other
        # Beside an array, a Fraction would turn every entry into an object.
        ours, theirs = (
            float(one) if isinstance(one, Fraction) and hasattr(beside, "__array__") else one
            for one, beside in ((ours, theirs), (theirs, ours))
        )
        return operation(theirs, ours) if is_reflected else operation(ours, theirs)

    def __add__(self, other: object) -> Any:
        return self._applied(operator.add, other)

    def __radd__(self, other: object) -> Any:
        return self._applied(operator.add, other, is_reflected=True)

    def __sub__(self, other: object) -> Any:
        return self._applied(operator.sub, other)

    def __rsub__(self, other: object) -> Any:
        return self._applied(operator.sub, other, is_reflected=True)

    def __mul__(self, other: object) -> Any:
        return self._applied(operator.mul, other)

    def __rmul__(self, other: object) -> Any:
        return self._applied(operator.mul, other, is_reflected=True)

    def __truediv__(self, other: object) -> Any:
        return self._applied(operator.truediv, other)

    def __rtruediv__(self, other: object) -> Any:
        return self._applied(operator.truediv, other, is_reflected=True)

    def __pow__(self, other: object) -> Any:
        return self._applied(operator.pow, other)

    def __rpow__(self, other: object) -> Any:
        return self._applied(operator.pow, other, is_reflected=True)

    def __neg__(self) -> Any:
        return -self._plain()

    def __pos__(self) -> Any:
        return self._plain()

    def __abs__(self) -> Any:
        return abs(self._plain())


class Quantity(_Arithmetic):
    """One number or formula of a result.

    `float()` and `complex()` give its nearest Python number, and raise TypeError if it has symbols. In arithmetic and
    comparisons it is its Fraction if it is rational, and otherwise its float.
    """

    __slots__ = ("_owner", "_path", "_value")

    def __init__(self, value: Fraction | Description, owner: Owner, path: tuple[int | str, ...]) -> None:
        self._value, self._owner, self._path = value, owner, path

    @property
    def fraction(self) -> Fraction | None:
        """The exact value, or None if it is not known to be rational."""
        return self._value if isinstance(self._value, Fraction) else None

    @property
    def exact(self) -> str | None:
        """The exact value as text that reads back as input, or None if it was found only numerically."""
        return _rational(self._value).text() if isinstance(self._value, Fraction) else self._value.exact

    @property
    def decimal(self) -> str | None:
        """The value in decimals, to the call's `digits` or as many as are certain; None if it has free symbols."""
        if isinstance(self._value, Fraction):
            return decimal_text(_rational(self._value), self._owner.shown_digits)
        return self._value.decimal

    @property
    def accuracy(self) -> Accuracy:
        """`exact`; `certified`, if its digits are proved; or `estimated`, if they rest on an estimate of the error."""
        return "exact" if isinstance(self._value, Fraction) else self._value.accuracy

    @property
    def symbols(self) -> tuple[str, ...]:
        """The names of the symbols that the value depends on, other than the variables of an estimator or equation."""
        return () if isinstance(self._value, Fraction) else self._value.symbols

    @property
    def conditions(self) -> tuple[str, ...]:
        """The conditions on the problem's symbols under which the value holds."""
        return self._owner.conditions

    def digits(self, count: int) -> str:
        """Return the value rounded to `count` significant digits, less any zeros at the end. Every digit is right.

        Raises InputError if the value has free symbols, and NoAnswer if so many digits cannot be made certain.
        """
        if isinstance(count, bool) or not isinstance(count, numbers.Integral) or not 1 <= int(count) <= limits.DIGITS:
            raise InputError(f"The number of digits is an integer from 1 to {limits.DIGITS:,}.")
        if isinstance(self._value, Fraction):
            return decimal_text(_rational(self._value), int(count))
        if self._value.decimal is None:
            raise InputError(f"This value depends on {', '.join(self.symbols)}.", "Give them values with `set`.")
        return self._owner.digits(self._path, int(count))

    def to_sympy(self) -> "sympy.Expr":
        """Return the value as a SymPy expression in plain symbols. A number that is not exact becomes a Float."""
        if isinstance(self._value, Fraction):
            import sympy

            return sympy.Rational(self._value.numerator, self._value.denominator)
        return self._owner.to_sympy(self._path)

    def _number(self) -> Fraction | float | complex:
        if isinstance(self._value, Fraction):
            return self._value
        if (number := self._value.number) is None:
            raise TypeError(f"{self} is a formula, not a number. Use to_sympy(), or give its symbols values.")
        return number if number.imag else number.real

    _plain = _number

    def _comparable(self) -> Fraction | float | complex | Decimal:
        """Return the number, or its decimal if it is too small or too large for a float."""
        number = self._number()
        is_out_of_range = isinstance(number, float) and (not number or math.isinf(number))
        return Decimal(self.decimal) if is_out_of_range and self.decimal and "i" not in self.decimal else number

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> "np.ndarray":
        import numpy as np

        if self._is_formula or (dtype is not None and np.dtype(dtype).hasobject):
            (holder := np.empty((), object))[()] = self
            return holder
        return np.array(_nearest(self), dtype=dtype)

    @property
    def _is_formula(self) -> bool:
        return isinstance(self._value, Description) and self._value.number is None

    def __int__(self) -> int:
        return int(self._value if isinstance(self._value, Fraction) else float(self))

    def __complex__(self) -> complex:
        return complex(self._number())

    def __float__(self) -> float:
        if isinstance(number := self._number(), complex):
            raise TypeError(f"{self} is not real. Use complex().")
        return float(number)

    def __bool__(self) -> bool:
        return self._value != 0 and self.decimal != "0"

    def __round__(self, places: int | None = None) -> float:
        return round(float(self), places)

    def __eq__(self, other: object) -> bool:
        if isinstance(other, Quantity):
            return self._value == other._value
        if self._is_formula or not isinstance(other, numbers.Complex | Decimal):
            return NotImplemented
        return bool(self._comparable() == other)

    def __hash__(self) -> int:
        return hash(self._value if self._is_formula else self._comparable())

    def _compared(self, other: object, holds: Callable[[Any, Any], bool]) -> bool:
        return holds(self._comparable(), other._comparable() if isinstance(other, Quantity) else other)

    def __lt__(self, other: "float | Fraction | Quantity") -> bool:
        return self._compared(other, lambda ours, theirs: ours < theirs)

    def __le__(self, other: "float | Fraction | Quantity") -> bool:
        return self._compared(other, lambda ours, theirs: ours <= theirs)

    def __gt__(self, other: "float | Fraction | Quantity") -> bool:
        return self._compared(other, lambda ours, theirs: ours > theirs)

    def __ge__(self, other: "float | Fraction | Quantity") -> bool:
        return self._compared(other, lambda ours, theirs: ours >= theirs)

    def __format__(self, specification: str) -> str:
        """Format the float, or the complex number, if the specification ends in a type of number such as `.3f`."""
        if not specification.endswith(tuple("eEfFgGn%")) and "." not in specification:
            return format(str(self), specification)
        number = self._number()
        return format(number if isinstance(number, complex) else float(number), specification)

    def __str__(self) -> str:
        return self.exact or self.decimal or ""

    def __repr__(self) -> str:
        return self.exact or f"≈{self.decimal}"

    def _repr_latex_(self) -> str:
        from lmscli.render.tex.lines import mathematics
        from lmscli.report.document import Math, Notation

        return f"${mathematics([Math(str(self))] if self.exact else [Notation('≈ '), Math(str(self))], math.inf)}$"


def _rational(value: Fraction) -> Scalar:
    return Scalar(fmpq(value.numerator, value.denominator))


class QuantityList(_Arithmetic, list[Any]):
    """A vector of quantities, or a matrix as a list of its rows. An entry that is not determined is None.

    `numpy.asarray` gives its floats, or its complex numbers if any is complex, with NaN for None. Arithmetic and `@`
    act on that array: `2 * vector` doubles each entry, where a list would be repeated.
    """

    def _plain(self) -> "np.ndarray":
        return self.__array__()

    def __getitem__(self, index: Any) -> Any:
        """Return an entry, a row or a slice. `matrix[1, 2]` and `matrix[:, 0]` are as in NumPy."""
        if not isinstance(index, tuple):
            found = super().__getitem__(index)
            return QuantityList(found) if isinstance(index, slice) else found
        first, rest = index[0], index[1:]
        if not rest:
            return self[first]
        if isinstance(first, slice):
            return QuantityList(None if row is None else row[rest] for row in self[first])
        return None if (row := self[first]) is None else row[rest]

    def __matmul__(self, other: object) -> Any:
        return self._applied(operator.matmul, other)

    def __rmatmul__(self, other: object) -> Any:
        return self._applied(operator.matmul, other, is_reflected=True)

    # A list's own would change the result in place.
    __iadd__, __imul__ = _Arithmetic.__add__, _Arithmetic.__mul__

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> "np.ndarray":
        import numpy as np

        if copy is False:
            raise ValueError("An array of these quantities is always a copy.")
        return np.array(self._filled(_nearest, math.nan), dtype=dtype)

    def to_sympy(self) -> "sympy.Matrix":
        """Return a SymPy matrix, which for a vector is a column. None becomes NaN."""
        import sympy

        return sympy.Matrix(self._filled(Quantity.to_sympy, sympy.nan))

    def _filled(self, convert: Callable[[Quantity], object], missing: object) -> list[Any]:
        """The converted entries, in which a row that is None has the length of the others."""
        width = max((len(row) for row in self if isinstance(row, list)), default=0)
        blank = [missing] * width if width else missing
        return [
            QuantityList(item)._filled(convert, missing)
            if isinstance(item, list)
            else (blank if item is None else convert(item) if isinstance(item, Quantity) else item)
            for item in self
        ]


def _nearest(quantity: Quantity) -> float | complex:
    number = quantity._number()
    return number if isinstance(number, complex) else float(number)
