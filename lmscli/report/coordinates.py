"""Converting exact values and formulas to the floats of a plot."""

import math
from collections.abc import Callable, Mapping, Sequence

from flint import arb, fmpq

from lmscli.algebra.balls import LARGEST_EXPONENT, exact_value
from lmscli.algebra.decimals import decimal_text
from lmscli.algebra.evaluate import evaluate, numeric_constants
from lmscli.algebra.magnitudes import binary_exponent
from lmscli.algebra.matrix import Matrix
from lmscli.algebra.scalar import ZERO, Scalar, scalar
from lmscli.algebra.scope import current
from lmscli.errors import LmsError, NotDetermined
from lmscli.report.figures import Panel, Point, Series
from lmscli.syntax.tree import Node

CURVE_POINTS = 401
_FLOAT_DIGITS = 10  # a range that is smaller than this share of its values is measured from an origin
_FLOAT_EXPONENT = 100


def refuse_symbols(*matrices: Matrix) -> None:
    """Raise NotDetermined if any of the matrices holds a free symbol, which cannot be drawn."""
    if names := sorted(frozenset().union(*(matrix.symbols for matrix in matrices))):
        raise NotDetermined(f"A plot needs numbers, and this depends on {', '.join(names)}.", "Give values with --set.")


def rational(value: Scalar) -> fmpq:
    """Return the real part of a number as a fraction, to the working precision. A ball that holds zero gives zero."""
    if value.rational is not None:
        return value.rational
    ball = value.ball().real
    is_invisible = ball.contains(0) or binary_exponent(ball) < -LARGEST_EXPONENT // 2
    return fmpq(0) if is_invisible else exact_value(ball.mid())


class Axis:
    """One axis of a plot, which turns values into floats when it is called.

    Where floats would lose the differences between the values, it shifts or scales them, and its `label` says so.
    """

    def __init__(self, label: str, values: Sequence[Scalar]) -> None:
        numbers = list(map(rational, values)) or [fmpq(0)]
        self.low, self.high = min(numbers), max(numbers)
        self.label, self._origin, self._unit = label, fmpq(0), fmpq(1)
        size, span = max(-self.low, self.high), self.high - self.low
        noise = max((value.ball().rad() for value in values if not value.is_exact), default=arb(0))
        if 100 * noise < arb(span) and span * 10**_FLOAT_DIGITS < size:
            step = fmpq(10) ** (_exponent(span) + 1)
            self._origin = (self.low / step).floor() * step
            origin = decimal_text(scalar(abs(self._origin)), _exponent(size) - _exponent(span) + 2)
            self.label, size = f"{label} {'−' if self._origin > 0 else '+'} {origin}", span
        if size and abs(_exponent(size)) > _FLOAT_EXPONENT:
            self._unit = fmpq(10) ** _exponent(size)
            self.label += f", in units of 1e{_exponent(size)}"

    def __call__(self, value: Scalar | None) -> float:
        return math.nan if value is None else float(arb((rational(value) - self._origin) / self._unit))

    def grid(self, count: int = CURVE_POINTS) -> list[Scalar]:
        """Return evenly spaced values from the least on the axis to the greatest."""
        return [scalar(self.low + (self.high - self.low) * fmpq(k, count - 1)) for k in range(count)]


class LogAxis(Axis):
    """An axis of the logarithms of values that are positive or zero. Zero is drawn apart, left of all the others."""

    def __init__(self, label: str, values: Sequence[Scalar]) -> None:
        super().__init__(label, values)
        positive = [number for number in map(rational, values) if number > 0]
        self._ends = _logarithm(min(positive)), _logarithm(max(positive))
        self._zero = math.floor(self._ends[0] - 0.5)
        self.label = f"log10({label})" + (f", with {label} = 0 drawn at {self._zero}" if self.low == 0 else "")

    @staticmethod
    def suits(values: Sequence[Scalar]) -> bool:
        """Return whether the values are spaced like a series of dilutions, so that a plain axis would crowd them."""
        numbers = sorted(set(map(rational, values)) - {fmpq(0)})
        if len(numbers) < 4 or numbers[0] < 0:
            return False
        return numbers[-1] >= max(100 * numbers[0], 20 * numbers[(len(numbers) - 1) // 2])

    def __call__(self, value: Scalar | None) -> float:
        if value is None:
            return math.nan
        return _logarithm(number) if (number := rational(value)) > 0 else self._zero

    def grid(self, count: int = CURVE_POINTS) -> list[Scalar]:
        """Return values in even ratios, from the least positive one on the axis to the greatest."""
        low, high = self._ends
        return [scalar(exact_value((10 ** arb(low + (high - low) * k / (count - 1))).mid())) for k in range(count)]


def _logarithm(size: fmpq) -> float:
    return float(arb(size).log_base(10))


def _exponent(size: fmpq) -> int:
    return math.floor(_logarithm(size))


def paired(across: Axis, xs: Sequence[Scalar], up: Axis, ys: Sequence[Scalar | None]) -> list[Point]:
    """Return the points with these coordinates, as floats. A y of None gives NaN, which breaks a curve."""
    return [(across(x), up(y)) for x, y in zip(xs, ys, strict=True)]


def value_at(node: Node, variables: Mapping[str, Scalar]) -> Scalar:
    """Return the numeric value of a formula at these values of its variables. Raises InputError if it has none."""
    return evaluate(node, {**numeric_constants(), **variables}, on_data=True)


def traced(function: Callable[[Scalar], Scalar], places: Sequence[Scalar]) -> list[Scalar | None]:
    """Return the function's value at each place, or None where it has no finite real value."""

    def value(place: Scalar) -> Scalar | None:
        try:
            found = function(place)
            return found if found.ball().is_finite() and found.is_real() else None
        except LmsError:
            return None

    with current().within_error_bounds():
        return list(map(value, places))


def near(curve: Sequence[Point], points: Sequence[Point]) -> list[Point]:
    """Return the curve, broken off where it is so far above or below the points that it would flatten them."""
    low, high = min(y for _, y in points), max(y for _, y in points)
    reach = high - low or math.inf
    return [(x, y if low - reach <= y <= high + reach else math.nan) for x, y in curve]


def complex_panel(title: str, values: Mapping[str, Sequence[Scalar]]) -> Panel:
    """Return a plot of complex numbers in the plane, with one series for each label."""
    parts = {label: ([z.real for z in each], [z.imag for z in each]) for label, each in values.items()}
    across, up = (
        Axis(label, [x for each in parts.values() for x in each[side]])
        for side, label in enumerate(("real part", "imaginary part"))
    )
    series = [Series(label, "points", paired(across, xs, up, ys)) for label, (xs, ys) in parts.items()]
    return Panel(title, (across.label, up.label), series)


def stem_panel(title: str, axes: tuple[str, str], values: Mapping[str, Sequence[Scalar]], first: int = 1) -> Panel:
    """Return a stem plot of labelled vectors against the number of each entry, counted from `first`.

    A complex vector is drawn as its two parts. Raises NotDetermined if an entry holds a symbol.
    """
    vectors: dict[str, Sequence[Scalar]] = {}
    for label, vector in values.items():
        refuse_symbols(Matrix.column(vector))
        is_real = all(entry.is_real() for entry in vector)
        parts = {f"Re {label}": [z.real for z in vector], f"Im {label}": [z.imag for z in vector]}
        vectors |= {label: vector} if is_real else parts
    up = Axis(axes[1], [ZERO, *(entry for vector in vectors.values() for entry in vector)])
    series = [
        Series(label, "stems", [(place, up(entry)) for place, entry in enumerate(vector, first)])
        for label, vector in vectors.items()
    ]
    return Panel(title, (axes[0], up.label), series)
