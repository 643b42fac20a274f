"""Sums of rational multiples of square roots of integers: complex rationals and surds, without SymPy."""

import math
from collections.abc import Iterable

from flint import acb, arb, fmpq, fmpz

# Larger radicands are not fully factored, so two of them might hide a common square.
_FACTORED = 2**72


class Radical:
    """Σ c·√k over `terms` {k: c}, where √−k is i·√k. The roots are linearly independent, so the form is unique."""

    __slots__ = ("terms",)

    def __init__(self, terms: dict[int, fmpq]) -> None:
        self.terms = {radicand: factor for radicand, factor in terms.items() if factor}

    def combines_with(self, other: "Radical") -> bool:
        """Return whether sums and products of the two values can be kept in this form, which must stay unique."""
        sizes = {abs(radicand) for radicand in (*self.terms, *other.terms)} - {1}
        return len(sizes) < 2 or max(sizes) < _FACTORED

    def __add__(self, other: "Radical") -> "Radical":
        terms = dict(self.terms)
        for radicand, factor in other.terms.items():
            terms[radicand] = terms.get(radicand, 0) + factor
        return Radical(terms)

    def __neg__(self) -> "Radical":
        return Radical({radicand: -factor for radicand, factor in self.terms.items()})

    def __mul__(self, other: "Radical") -> "Radical":
        terms: dict[int, fmpq] = {}
        for left, left_factor in self.terms.items():
            for right, right_factor in other.terms.items():
                common = math.gcd(left, right)
                radicand = left * right // common**2
                outside = -common if left < 0 and right < 0 else common
                terms[radicand] = terms.get(radicand, 0) + left_factor * right_factor * outside
        return Radical(terms)

    def __truediv__(self, other: "Radical") -> "Radical":
        # Multiplying by a conjugate removes one root from the divisor at a time.
        numerator = self
        while set(other.terms) != {1}:
            conjugate = other._flipped()
            numerator, other = numerator * conjugate, other * conjugate
        return numerator * Radical({1: 1 / other.terms[1]})

    def _flipped(self) -> "Radical":
        if min(self.terms) < 0:
            return self.conjugate()
        root = max(self.terms)
        for radicand in self.terms:
            if math.gcd(root, radicand) > 1:
                root = math.gcd(root, radicand)
        return Radical({k: -factor if k % root == 0 else factor for k, factor in self.terms.items()})

    def conjugate(self) -> "Radical":
        """Return the complex conjugate."""
        if min(self.terms, default=1) > 0:
            return self
        return Radical({k: -factor if k < 0 else factor for k, factor in self.terms.items()})

    def ball(self) -> acb:
        """Return an enclosure of the value at the working precision."""
        real = sum((arb(factor) * arb(k).sqrt() for k, factor in self.terms.items() if k > 0), arb(0))
        imaginary = sum((arb(factor) * arb(-k).sqrt() for k, factor in self.terms.items() if k < 0), arb(0))
        return acb(real, imaginary)

    def text(self) -> str:
        """Return the value as our grammar reads it, with its real terms first."""
        order = sorted(self.terms, key=lambda radicand: (radicand < 0, abs(radicand)))
        signed = "".join((" - " if self.terms[k] < 0 else " + ") + _term_text(k, abs(self.terms[k])) for k in order)
        return signed[3:] if signed[1] == "+" else "-" + signed[3:]


def _term_text(radicand: int, factor: fmpq) -> str:
    parts = [] if factor.p == 1 else [str(factor.p)]
    if abs(radicand) != 1:
        parts.append(f"sqrt({fmpz(abs(radicand))})")
    if radicand < 0:
        parts.append("i")
    return ("*".join(parts) or "1") + (f"/{factor.q}" if factor.q != 1 else "")


def square_root(value: fmpq) -> Radical:
    """Return the principal square root of a rational, with its square factors taken outside."""
    if not value:
        return Radical({})
    (top, top_inside), (bottom, bottom_inside) = _split_square(abs(value.p)), _split_square(value.q)
    radicand = int(top_inside * bottom_inside)
    return Radical({radicand if value > 0 else -radicand: fmpq(top, bottom * bottom_inside)})


def _split_square(number: fmpz) -> tuple[fmpz, fmpz]:
    """(a, b) with number = a²·b."""
    outside = inside = fmpz(1)
    if number >= _FACTORED:
        for prime in _SMALL_PRIMES:
            while number % (prime * prime) == 0:
                number, outside = number // (prime * prime), outside * prime
            if number % prime == 0:
                number, inside = number // prime, inside * prime
        if number >= _FACTORED:
            return (outside * number.isqrt(), inside) if number.is_square() else (outside, inside * number)
    for prime, power in number.factor():
        outside, inside = outside * prime ** (power // 2), inside * prime ** (power % 2)
    return outside, inside


_SMALL_PRIMES = [n for n in range(2, 200) if all(n % d for d in range(2, math.isqrt(n) + 1))]


def field_degree(radicands: Iterable[int], ceiling: int) -> int:
    """Return how many terms a combination of these square roots can have, counting no further than past `ceiling`."""
    closure = {1}
    for radicand in radicands:
        if radicand not in closure:
            closure |= {radicand * known // math.gcd(radicand, known) ** 2 for known in closure}
        if len(closure) > ceiling:
            break
    return len(closure)
