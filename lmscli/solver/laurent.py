"""Polynomials in z⁻¹ and z whose coefficients are scalars of any kind, with their factors and roots."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import zip_longest

from flint import acb, acb_poly, arb, ctx, fmpq_poly

from lmscli.algebra.elimination import solve
from lmscli.algebra.matrix import Matrix, exact_or_balls
from lmscli.algebra.scalar import ONE, ZERO, Operand, Scalar, scalar, symbol
from lmscli.algebra.scope import current
from lmscli.errors import NotFound
from lmscli.solver.spectrum import root

_ROOT_GUARD_BITS = 16
_DELAY = "delay operator"


class Laurent:
    """The z-transform Σ c[k]·z⁻ᵏ of a finite sequence. `values` are c[first], …, c[last], with no exact zero at an end.

    A polynomial is called monic here if it is 1 + c[1]z⁻¹ + …. Division, factors and roots ignore powers of z.
    """

    def __init__(self, values: Iterable[Operand], first: int = 0, tidies: bool = True) -> None:
        self.values = [tidied(scalar(value)) if tidies else scalar(value) for value in values]
        while self.values and _is_exact_zero(self.values[-1]):
            self.values.pop()
        leading = next((place for place, value in enumerate(self.values) if not _is_exact_zero(value)), 0)
        self.values, self.first = self.values[leading:], first + leading if self.values else 0
        self.degree = len(self.values) - 1
        self.last = self.first + self.degree

    @staticmethod
    def as_written(values: Iterable[Operand]) -> "Laurent":
        """Return the polynomial in z⁻¹ with these very coefficients, for showing and not for further arithmetic."""
        return Laurent(values, tidies=False)

    def __getitem__(self, delay: int) -> Scalar:
        return self.values[delay - self.first] if self.first <= delay <= self.last else ZERO

    def __bool__(self) -> bool:
        return bool(self.values)

    def terms(self) -> Iterator[tuple[int, Scalar]]:
        """Yield each delay k with its coefficient, leaving out exact zeros."""
        return ((delay, value) for delay, value in enumerate(self.values, self.first) if value != 0)

    @property
    def is_exact(self) -> bool:
        """Whether no coefficient is a ball."""
        return all(value.is_exact for value in self.values)

    @property
    def is_rational(self) -> bool:
        """Whether every coefficient is a real fraction."""
        return all(value.rational is not None for value in self.values)

    @cached_property
    def is_real(self) -> bool:
        """Whether every coefficient is real."""
        return all(value.is_real() for value in self.values)

    @property
    def symbols(self) -> frozenset[str]:
        """The free symbols in the coefficients."""
        return frozenset().union(*(value.symbols for value in self.values))

    def __add__(self, other: "Laurent") -> "Laurent":
        if not (self and other):
            return self or other
        first, last = min(self.first, other.first), max(self.last, other.last)
        return Laurent((self[delay] + other[delay] for delay in range(first, last + 1)), first)

    def __sub__(self, other: "Laurent") -> "Laurent":
        return self + other * -1

    def __mul__(self, other: "Laurent | Operand") -> "Laurent":
        if not isinstance(other, Laurent):
            return Laurent((value * other for value in self.values), self.first)
        first = self.first + other.first
        if self.is_rational and other.is_rational:
            return Laurent(map(scalar, (self._in_flint() * other._in_flint()).coeffs()), first)
        sums = [ZERO] * (self.degree + other.degree + 1)
        for delay, value in self.terms():
            for further, factor in other.terms():
                sums[delay + further - first] += value * factor
        return Laurent(sums, first)

    def __pow__(self, exponent: int) -> "Laurent":
        result = UNIT
        for bit in bin(exponent)[2:]:
            result = result * result * self if bit == "1" else result * result
        return result

    def _in_flint(self) -> fmpq_poly:
        return fmpq_poly([value.value for value in self.values])

    def delayed(self, samples: int) -> "Laurent":
        """Return the polynomial times z to the power −samples."""
        return Laurent(self.values, self.first + samples)

    def adjoint(self) -> "Laurent":
        """Return P*(1/z*), which on the unit circle is the complex conjugate of P(z)."""
        return Laurent((value.conjugate() for value in reversed(self.values)), -self.last)

    def without_constants(self) -> "Laurent":
        """Return the polynomial in balls if it holds constants such as cos(1), in which exact work would swell."""
        has_constants = any(value.is_formula for value in self.values)
        return Laurent((value.numeric() for value in self.values), self.first) if has_constants else self

    def conjugate(self) -> "Laurent":
        """Return the polynomial with the conjugate coefficients."""
        return Laurent((value.conjugate() for value in self.values), self.first)

    def monic(self) -> "Laurent":
        """Return the monic polynomial with the same roots."""
        return Laurent([ONE, *(value / self.values[0] for value in self.values[1:])])

    def at(self, z: Scalar) -> Scalar:
        """Return the value at a point other than zero."""
        total = ZERO
        for value in self.values:
            total = total * z + value
        return total * z**-self.last

    def equals(self, other: "Laurent") -> bool:
        """Return whether all coefficients are equal."""
        return all(value.is_zero() for value in (self - other).values)

    def divided(self, divisor: "Laurent") -> tuple["Laurent", "Laurent"]:
        """Return the quotient and the remainder of long division, which starts at the least delay."""
        rest, quotient = list(self.values), []
        while len(rest) > divisor.degree:
            quotient.append(factor := rest[0] / divisor.values[0])
            pairs = zip_longest(rest[1:], divisor.values[1:])
            rest = [value if other is None else value - factor * other for value, other in pairs]
        return Laurent(quotient, self.first - divisor.first), Laurent(rest, self.first + len(quotient))

    def __floordiv__(self, divisor: "Laurent") -> "Laurent":
        return self.divided(divisor)[0]

    def gcd(self, other: "Laurent") -> "Laurent":
        """Return the monic greatest common divisor. It is 1 if a coefficient is a ball."""
        if not (self.degree and other.degree and self.is_exact and other.is_exact):
            return UNIT
        if self.is_rational and other.is_rational:
            return Laurent(map(scalar, self._in_flint().gcd(other._in_flint()).coeffs())).monic()
        if min(self.degree, other.degree) > 2 and any(value.is_formula for value in (*self.values, *other.values)):
            # Euclid's remainders would swell. A quotient of formulas is put in lowest terms without them.
            from lmscli.algebra.rationalising import denominator

            rest = denominator(self._as_formula() / other._as_formula())
            return (other // Laurent._of_formula(rest)).monic()
        larger, smaller = self, other
        while smaller:
            larger, smaller = smaller, larger.divided(smaller.monic())[1]
        return larger.monic()

    def factors(self) -> list[tuple["Laurent", int]]:
        """Return exact factors without repeated roots, each with its power. A polynomial of balls is its one factor."""
        if self.degree < 2 or not self.is_exact:
            return [(self, 1)] if self.degree > 0 and not self.symbols else self._symbolic_factors()
        if self.is_rational:
            return [(Laurent(map(scalar, part.coeffs())), int(power)) for part, power in self._in_flint().factor()[1]]
        if self.symbols:
            return self._symbolic_factors()
        if any(value.is_formula for value in self.values):
            return [
                (part, power * more) for each, power in self._symbolic_factors() for part, more in each._squarefree()
            ]
        norm = self * self.conjugate()
        if not norm.is_rational:
            return self._squarefree()
        shared = ((part.gcd(each), power) for part, power in self._squarefree() for each, _ in norm.factors())
        return [(part, power) for part, power in shared if part.degree]

    def _symbolic_factors(self) -> list[tuple["Laurent", int]]:
        """Return the factors over the rationals, with each symbol, root or constant taken as a further variable."""
        if self.degree < 1:
            return []
        factors = self._as_formula().formula().factors()[1]
        return [(found, power) for part, power in factors if (found := Laurent._of_formula(scalar(part))).degree]

    def _as_formula(self) -> Scalar:
        delay = symbol(_DELAY)
        return sum((value * delay**power for power, value in enumerate(self.values)), ZERO)

    @staticmethod
    def _of_formula(polynomial: Scalar) -> "Laurent":
        from lmscli.algebra.rationalising import coefficients_in

        return Laurent(coefficients_in(polynomial, symbol(_DELAY)))

    def _squarefree(self) -> list[tuple["Laurent", int]]:
        """Return the product of the roots of each multiplicity, with that multiplicity."""
        repeated = self.gcd(Laurent(value * power for power, value in enumerate(self.values)))
        distinct, found, power = self // repeated, [], 1
        while distinct.degree:
            higher = distinct.gcd(repeated)
            if higher.degree < distinct.degree:
                found.append((distinct // higher, power))
            distinct, repeated, power = higher, repeated // higher, power + 1
        return found

    def simple_roots(self) -> list[Scalar]:
        """Return the values of z at which a polynomial with no repeated root vanishes.

        They are exact up to degree two where the square root is simple, and otherwise balls. Raises NotFound for
        symbols in a higher degree.
        """
        if self.degree == 1:
            return [-self.values[1] / self.values[0]]
        if self.degree == 2:
            middle = -self.values[1] / (2 * self.values[0])
            square = middle * middle - self.values[2] / self.values[0]
            if square.symbols or square.is_real():
                spread = real_square_root(square.real)
                return [middle + spread, middle - spread]
        if self.symbols:
            raise NotFound("The roots have no simple closed form in these symbols.", "Give them values with --set.")
        return self._enclosed_roots()

    def _enclosed_roots(self) -> list[Scalar]:
        """Return disjoint balls, one round each root, as narrow as the coefficients allow."""
        bits = ctx.prec - _ROOT_GUARD_BITS + (ctx.prec if self.is_exact else 0)
        is_real = self.is_real
        with ctx.workprec(4 * ctx.prec):
            polynomial = acb_poly([value.ball() for value in reversed(self.values)])
        while bits > _ROOT_GUARD_BITS:
            try:
                balls = polynomial.roots(tol=arb(2) ** -bits, maxprec=8 * ctx.prec)
            except ValueError:
                bits = 3 * bits // 4
                continue

            # The conjugate of a root of a real polynomial is a root: if it can be no other, the root is real.
            def is_own_conjugate(ball: acb, balls: list[acb] = balls) -> bool:
                return ball.imag.contains(0) and sum(ball.conjugate().overlaps(other) for other in balls) == 1

            return [scalar(ball.real if is_real and is_own_conjugate(ball) else ball) for ball in balls]
        current().ask_for_precision()
        raise NotFound("The roots of a polynomial could not be told apart.")


def tidied(value: Scalar) -> Scalar:
    """Return the value, with no square root in its denominator if it is a formula."""
    if not value.is_formula:
        return value
    from lmscli.algebra.rationalising import rationalised

    return rationalised(value)


def tidy_solution(rows: list[list[Scalar]], right: list[Scalar]) -> list[Scalar]:
    """Solve a small regular system. With symbols, each pivot's inverse is tidied, so that no entry swells."""
    matrix, column = exact_or_balls(Matrix.of(rows), Matrix.column(right))
    if not matrix.symbols:
        return list(map(tidied, solve(matrix, column).entries()))
    rows = [[*row, value] for row, value in zip(rows, right, strict=True)]
    for place in range(len(rows)):
        chosen = next(row for row in rows[place:] if not row[place].is_zero())
        inverse = tidied(1 / chosen[place])
        pivot = [entry * inverse for entry in chosen]
        rows = [[a - row[place] * b for a, b in zip(row, pivot, strict=True)] for row in rows if row is not chosen]
        rows.insert(place, pivot)
    return [tidied(row[-1]) for row in rows]


def _is_exact_zero(value: Scalar) -> bool:
    return value.is_zero() if value.is_exact else value.value.is_zero()


def real_square_root(value: Scalar) -> Scalar:
    """Return the principal square root of a real value of either sign. A nested surd becomes a ball."""
    return root(-value) * scalar(-1).sqrt() if value.sign() == -1 else root(value)


UNIT = Laurent([ONE])
