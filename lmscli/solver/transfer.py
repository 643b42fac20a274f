"""Rational functions of z: transfer functions and spectra, their spectral factors, and their sequences."""

from functools import cached_property, reduce
from math import gcd
from typing import NamedTuple

from lmscli.algebra.scalar import NONNEGATIVE, ONE, POSITIVE, ZERO, Operand, Scalar
from lmscli.algebra.scope import current
from lmscli.errors import DoesNotExist, LimitError, NotFound
from lmscli.solver.laurent import UNIT, Laurent, real_square_root, tidied, tidy_solution

_MOST_ORDER = 100


class Ratio:
    """The quotient `top`/`bottom` of two polynomials, in lowest terms and with a monic bottom."""

    def __init__(self, top: Laurent, bottom: Laurent = UNIT, is_lowest: bool = False) -> None:
        if not is_lowest or not top:
            top, bottom = _cancelled(top, bottom)
        self.top = (top * (1 / bottom.values[0])).delayed(-bottom.first)
        self.bottom = bottom.monic()

    @staticmethod
    def constant(value: Operand) -> "Ratio":
        """Return the function that has this value everywhere."""
        return Ratio(Laurent([value]))

    def __add__(self, other: "Ratio") -> "Ratio":
        if not (self.bottom.degree or other.bottom.degree):
            return Ratio(self.top + other.top)
        return Ratio(self.top * other.bottom + other.top * self.bottom, self.bottom * other.bottom)

    def __sub__(self, other: "Ratio") -> "Ratio":
        return self + other * -1

    def __mul__(self, other: "Ratio | Operand") -> "Ratio":
        if not isinstance(other, Ratio):
            return Ratio(self.top * other, self.bottom, is_lowest=True)
        (top, other_bottom), (other_top, bottom) = (
            _cancelled(self.top, other.bottom),
            _cancelled(other.top, self.bottom),
        )
        return Ratio(top * other_top, bottom * other_bottom, is_lowest=True)

    def __truediv__(self, other: "Ratio") -> "Ratio":
        if not other.top:
            raise DoesNotExist("This divides by zero.")
        (top, other_top), (bottom, other_bottom) = (
            _cancelled(self.top, other.top),
            _cancelled(self.bottom, other.bottom),
        )
        return Ratio(top * other_bottom, bottom * other_top, is_lowest=True)

    def delayed(self, samples: int) -> "Ratio":
        """Return the function times z to the power −samples."""
        return Ratio(self.top.delayed(samples), self.bottom, is_lowest=True)

    def adjoint(self) -> "Ratio":
        """Return F*(1/z*), which on the unit circle is the complex conjugate of F(z)."""
        return Ratio(self.top.adjoint(), self.bottom.adjoint(), is_lowest=True)

    def reversed(self) -> "Ratio":
        """Return F(1/z), whose sequence is this one's reversed in time."""
        return Ratio(self.top.adjoint().conjugate(), self.bottom.adjoint().conjugate())

    def alternated(self) -> "Ratio":
        """Return F(−z), whose sequence is this one's with the sign of every odd lag reversed."""
        top, bottom = (
            Laurent((-value if delay % 2 else value for delay, value in enumerate(part.values, part.first)), part.first)
            for part in (self.top, self.bottom)
        )
        return Ratio(top, bottom)

    @property
    def is_real(self) -> bool:
        """Whether every coefficient is real."""
        return self.top.is_real and self.bottom.is_real

    def at(self, z: Scalar) -> Scalar:
        """Return the value at a point that is no pole."""
        return self.top.at(z) / self.bottom.at(z)

    def equals(self, other: "Ratio") -> bool:
        """Return whether the two are the same function."""
        return (self.top * other.bottom).equals(other.top * self.bottom)

    @cached_property
    def stable(self) -> "StableSystem":
        """The function as a stable two-sided system. Raises DoesNotExist if a pole lies on the unit circle."""
        inside, outside, on_circle = located_roots(self.bottom)
        if on_circle:
            raise DoesNotExist("It has a pole on the unit circle.")
        # The bottom is inside·outside.adjoint(), but for a delay and the factor that makes it monic.
        scale = outside[outside.last].conjugate()
        return StableSystem((self.top * scale).delayed(-outside.degree), inside, outside)


def _cancelled(top: Laurent, bottom: Laurent) -> tuple[Laurent, Laurent]:
    common = top.gcd(bottom) if top else bottom
    return (top // common, bottom // common) if common.degree else (top, bottom)


class StableSystem:
    """N(z)/(A(z)·D*(1/z*)) on the unit circle, for monic A and D whose roots lie inside it.

    Calling it with an integer k gives the coefficient of z⁻ᵏ: an impulse response or a correlation at lag k.
    """

    def __init__(self, numerator: Laurent, causal: Laurent = UNIT, anticausal: Laurent = UNIT) -> None:
        self.numerator, self.causal, self.anticausal = numerator, causal, anticausal

    def __mul__(self, other: "StableSystem") -> "StableSystem":
        numerator = self.numerator * other.numerator
        return StableSystem(numerator, self.causal * other.causal, self.anticausal * other.anticausal)

    def adjoint(self) -> "StableSystem":
        """Return the system whose sequence is this one's, conjugated and reversed in time."""
        return StableSystem(self.numerator.adjoint(), self.anticausal, self.causal)

    def reversed(self) -> "StableSystem":
        """Return the system whose sequence is this one's, reversed in time."""
        mirrored = self.adjoint()
        return StableSystem(*(part.conjugate() for part in (mirrored.numerator, mirrored.causal, mirrored.anticausal)))

    def at(self, z: Scalar) -> Scalar:
        """Return the value at a point that is no pole."""
        return self.numerator.at(z) / (self.causal.at(z) * self.anticausal.adjoint().at(z))

    @cached_property
    def _sides(self) -> tuple["_Series", "_Series"]:
        """The partial fractions X/A + Y/D* of 1/(A·D*), as series for k = 0, 1, … and for k = −1, −2, …"""
        forward, backward = self.causal, self.anticausal.adjoint()
        if forward.degree + backward.degree > 2 and not self.numerator.symbols | forward.symbols | backward.symbols:
            forward, backward = forward.without_constants(), backward.without_constants()
        delays = range(-backward.degree, max(forward.degree, 1))
        rows = [[(forward if own < 0 else backward)[delay - own] for own in delays] for delay in delays]
        found = tidy_solution(rows, [ZERO if delay else ONE for delay in delays])
        past, future = found[: backward.degree], found[backward.degree :]
        return _Series(future, forward.values), _Series(past[::-1], backward.values[::-1])

    def __call__(self, lag: int) -> Scalar:
        if not (self.causal.degree or self.anticausal.degree):
            return self.numerator[lag]
        future, past = self._sides
        terms = ((value, lag - delay) for delay, value in self.numerator.terms())
        return sum((value * (future(at) if at >= 0 else past(-at - 1)) for value, at in terms), ZERO)

    def causal_part(self) -> "StableSystem":
        """Return [F(z)]₊, the system whose sequence is this one's for k ≥ 0, and zero before."""
        head = [self(lag) for lag in range(max(self.causal.degree, self.numerator.last + 1))]
        sums = (
            sum((value * head[lag - delay] for delay, value in self.causal.terms() if delay <= lag), ZERO)
            for lag in range(len(head))
        )
        return StableSystem(Laurent(sums), self.causal)


class _Series:
    """The power series of a quotient whose denominator starts with 1, by long division as far as it is asked for."""

    def __init__(self, top: list[Scalar], bottom: list[Scalar]) -> None:
        self._top, self._feedback = top, bottom[1:]
        self._found: list[Scalar] = []

    def __call__(self, power: int) -> Scalar:
        while (known := len(self._found)) <= power:
            fed_back = sum((a * b for a, b in zip(self._feedback, reversed(self._found), strict=False)), ZERO)
            self._found.append((self._top[known] if known < len(self._top) else ZERO) - fed_back)
        return self._found[power]


class LocatedRoots(NamedTuple):
    """The roots of a polynomial, by where they lie.

    `inside` is the monic polynomial of those inside the unit circle, and `outside` that of the reflections 1/z* of
    those outside. `on_circle` holds the multiplicities that occur among the rest; if there are any, the other two are
    incomplete.
    """

    inside: Laurent
    outside: Laurent
    on_circle: list[int]


def assume_stable(polynomial: Laurent) -> bool:
    """Return whether all roots lie inside the unit circle, by the Schur-Cohn test. With symbols it is a condition."""
    scope = current()
    before, rest = scope.assumptions, polynomial.monic()
    if rest.degree > 1 and not rest.symbols:
        rest = rest.without_constants()
    while rest.degree:
        reflection, size = rest[rest.degree], rest.degree
        margin = 1 - reflection.squared_size()
        if not margin.assume(POSITIVE):
            scope.assumptions = before
            return False
        lowered = ((rest[k] - reflection * rest[size - k].conjugate()) / margin for k in range(1, size))
        rest = Laurent([ONE, *lowered])
    return True


def located_roots(polynomial: Laurent) -> LocatedRoots:
    """Part the roots by the unit circle: exactly where the factors allow it, and otherwise in balls.

    Raises NotFound if symbols leave a factor of degree over two with roots on both sides.
    """
    inside, outside, on_circle = UNIT, UNIT, []
    for factor, power in polynomial.factors():
        if (sides := _parted(factor)) is None:
            on_circle.append(power)
        else:
            inside, outside = inside * sides[0] ** power, outside * sides[1] ** power
    return LocatedRoots(inside, outside, on_circle)


def _parted(factor: Laurent) -> tuple[Laurent, Laurent] | None:
    """Return `inside` and `outside` for a factor with no repeated root, or None if a root is on the unit circle."""
    if (stride := reduce(gcd, (delay - factor.first for delay, _ in factor.terms()))) > 1:
        sides = _parted(Laurent(factor.values[::stride]))
        return sides and (_stretched(sides[0], stride), _stretched(sides[1], stride))
    if factor.degree > 2 * _MOST_ORDER:
        message = f"A spectrum has a factor of order {factor.degree // 2:,}, past the limit of {_MOST_ORDER}."
        raise LimitError(message, "Give the signal by its autocorrelation or its filter, and ask for --taps.")
    own, mirrored = factor.monic(), factor.adjoint().monic()
    if not (factor.is_exact and own.equals(mirrored)):
        # Where symbols leave it open, a is taken to be inside the circle, and not 1/a.
        choices = [(own, UNIT), (UNIT, mirrored)]
        for inside, outside in choices[:: -1 if factor.values[0].symbols and not factor.values[-1].symbols else 1]:
            if assume_stable(inside * outside):
                return inside, outside
    elif factor.degree % 2:
        return None
    elif factor.degree == 2:
        return _parted_pair(factor)
    if factor.symbols:
        hint = "Give them values with --set, or ask for an FIR filter with --taps."
        raise NotFound("The spectral factors have no simple closed form in these symbols.", hint)
    inside = outside = UNIT
    for point in factor.simple_roots():
        if not (side := (point.squared_size() - 1).sign()):
            return None
        if side < 0:
            inside *= Laurent([ONE, -point])
        else:
            outside *= Laurent([ONE, -1 / point.conjugate()])
    if factor.is_real:
        inside, outside = (Laurent(value.real for value in side.values) for side in (inside, outside))
    return inside, outside


def _parted_pair(factor: Laurent) -> tuple[Laurent, Laurent] | None:
    """Factor a multiple of c₁*·z + c₀ + c₁z⁻¹ as (1 + b·z⁻¹)(1 + b*·z), with |b| < 1. None if the roots have size 1."""
    _, middle, last = factor.values
    if not factor.is_real:
        middle, last = middle.squared_size(), last * middle.conjugate()
    elif 1 not in (signs := middle.signs()) or (-1 in signs and (middle.text() or "").startswith("-")):
        middle, last = -middle, -last
    square = middle * middle - 4 * last.squared_size()
    if not (middle.assume(POSITIVE) and square.assume(POSITIVE)):
        return None
    half = Laurent([ONE, 2 * last / (middle + real_square_root(square))])
    return half, half


def _stretched(polynomial: Laurent, stride: int) -> Laurent:
    """Return P(z^stride) for a monic P."""
    return Laurent(item for value in polynomial.values for item in (value, *[ZERO] * (stride - 1)))


def assume_nonnegative(spectrum: Ratio) -> bool:
    """Return whether a function that is real and finite on the unit circle is nowhere negative there.

    It is if every zero on the circle has even multiplicity and one value is positive. With symbols it is a condition.
    """
    if not spectrum.top:
        return True
    if any(power % 2 for power in located_roots(spectrum.top).on_circle):
        return False
    values = (spectrum.at(circle_point(place)).real for place in range(spectrum.top.degree + 1))
    return next(value for value in values if not value.is_zero()).assume(NONNEGATIVE)


def circle_point(place: int) -> Scalar:
    """Return a point of the unit circle with rational parts: 1, −1, and then others that spread round it."""
    if place < 2:
        return -ONE if place else ONE
    return ((3 + 4 * (-ONE).sqrt()) / 5) ** (place - 1)


class SpectralFactors(NamedTuple):
    """A spectrum as variance·Q(z)·Q*(1/z*), where Q = zeros/poles is causal and stable and so is its inverse."""

    variance: Scalar
    zeros: Laurent
    poles: Laurent


def spectral_factors(spectrum: Ratio) -> SpectralFactors:
    """Factor a spectrum that is nowhere negative. Raises NotFound if it is zero at some frequency."""
    located = located_roots(spectrum.top) if spectrum.top else None
    if located is None or located.on_circle:
        message = "The spectrum of the input is zero at some frequency, so no stable filter whitens it."
        raise NotFound(message, "Allow for some noise, or ask for an FIR filter with --taps.")
    system, zeros = spectrum.stable, located.inside
    return SpectralFactors(tidied((system.numerator[zeros.last] / zeros[zeros.last]).real), zeros, system.causal)
