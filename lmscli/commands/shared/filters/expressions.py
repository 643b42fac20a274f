"""Transfer functions, spectra and impulse responses as results, written as a book on signals has them."""

import re
from collections.abc import Callable, Iterable, Sequence
from typing import Self

from lmscli.algebra.scalar import ONE, ZERO, Scalar, symbol
from lmscli.algebra.scope import current
from lmscli.commands.shared.filters.rational import Variable, Z
from lmscli.errors import NotFound, Source
from lmscli.report.combination import Combination
from lmscli.solver.laurent import Laurent
from lmscli.solver.modes import ClosedForm, Mode, closed_form
from lmscli.solver.transfer import Ratio, StableSystem
from lmscli.syntax.parser import parse_formula

Write = Callable[[Scalar], str]
_BARE = re.compile(r"[\w.]+")


class RationalFunction(Combination):
    """The polynomial `top` over the product of the `bottoms`, in z or, on the unit circle, in a frequency."""

    def __init__(self, top: Laurent, *bottoms: Laurent, variable: Variable = Z) -> None:
        self.top, self.variable, self.variables = top, variable, [variable.name]
        self.bottoms = [bottom for bottom in bottoms if (bottom.first, bottom.values) != (0, [1])]
        self.coefficients = [value for part in (top, *self.bottoms) for value in part.values]

    @staticmethod
    def of(function: Ratio | StableSystem) -> "RationalFunction":
        """Return a ratio in powers of z⁻¹, or a system with its causal and anticausal poles in separate factors."""
        if isinstance(function, Ratio):
            return RationalFunction(function.top, function.bottom)
        return RationalFunction(function.numerator, function.causal, function.anticausal.adjoint())

    @staticmethod
    def two_sided(function: Ratio, variable: Variable = Z) -> "RationalFunction":
        """Return a spectrum or a non-causal filter, factored if that needs no root, and else balanced about z⁰."""
        if variable.kind == "z" and function.bottom.is_rational:
            factored = RationalFunction.of(function.stable)
            if all(bottom.is_rational for bottom in factored.bottoms):
                return factored
        if function.bottom.degree > 2 and not function.top.symbols | function.bottom.symbols:
            function = Ratio(function.top.without_constants(), function.bottom.without_constants(), is_lowest=True)
        return RationalFunction.balanced(function, variable)

    @staticmethod
    def balanced(function: Ratio, variable: Variable) -> "RationalFunction":
        """Return a function with a denominator that has as many powers of z as of z⁻¹, and no fraction in symbols."""
        half = function.bottom.degree // 2
        scale = ONE if (middle := function.bottom[half]).is_zero() else 1 / middle
        for value in (*function.bottom.values, *function.top.values):
            if (scaled := value * scale).symbols:
                from lmscli.algebra.rationalising import denominator

                scale *= denominator(scaled)
        return RationalFunction(
            *((part * scale).delayed(-half) for part in (function.top, function.bottom)), variable=variable
        )

    @property
    def fraction(self) -> tuple[Laurent, Laurent]:
        """The numerator and the whole denominator."""
        bottom = Laurent([1])
        for factor in self.bottoms:
            bottom *= factor
        return self.top, bottom

    @property
    def constant(self) -> Scalar | None:
        """The value, if it is the same at every frequency."""
        return self.top[0] if not self.top or not (self.bottoms or self.top.first or self.top.last) else None

    def term_values(self) -> list[Scalar]:
        """Return no terms, for a quotient is not a sum of multiples of its coefficients."""
        return []

    def as_scalar(self) -> Scalar:
        """Return the quotient as one formula in its variable. Raises NotFound if a coefficient is only numeric."""
        if (text := self.text()) is None:
            raise NotFound("It has no exact form.")
        with current().aside():  # its poles are no condition on the problem
            return self._symbolic(parse_formula(Source(text)))

    def with_coefficients(self, coefficients: Sequence[Scalar]) -> "RationalFunction":
        """Return the function with another numerator, which is the first of the coefficients."""
        top = Laurent(coefficients[: len(self.top.values)], self.top.first)
        return RationalFunction(top, *self.bottoms, variable=self.variable)

    def text(self) -> str | None:
        """Return the exact formula, or None if a coefficient is only numeric."""
        return self.written_exactly()

    def written(self, write: Write) -> str:
        """Return the formula in our grammar, with each coefficient as `write` gives it."""
        top, *bottoms = (_sum(self._terms(part), write) for part in (self.top, *self.bottoms))
        if not bottoms:
            return top
        below = "*".join(f"({bottom})" for bottom in bottoms)
        return f"{_grouped(top)}/{below if len(bottoms) == 1 else f'({below})'}"

    def _terms(self, polynomial: Laurent) -> list[tuple[Scalar, str]]:
        name, kind = self.variable
        terms = sorted(polynomial.terms(), key=lambda term: (abs(term[0]), -term[0]))
        if kind == "z":
            return [(value, {0: "", -1: name}.get(delay, f"{name}^{-delay}")) for delay, value in terms]

        def angle(count: int) -> str:
            return f"{2 * count}*pi*{name}" if kind == "cycles" else name if count == 1 else f"{count}*{name}"

        if not polynomial.equals(polynomial.adjoint()):
            return [(value, f"exp({'-' if k > 0 else ''}i*{angle(abs(k))})" if k else "") for k, value in terms]
        waves = [(polynomial[0], "")]
        for delay, value in terms:
            if delay > 0:
                waves += [(2 * value.real, f"cos({angle(delay)})"), (2 * value.imag, f"sin({angle(delay)})")]
        return waves


class GainForm(RationalFunction):
    """K/(1 − f·(1 − h·K)·z⁻¹): the steady Kalman filter of one state, in terms of the symbol K for its gain."""

    def __init__(self, transition: Scalar, sensor: Scalar) -> None:
        gain, self._transition, self._sensor = symbol("K"), transition, sensor
        super().__init__(Laurent([gain]), Laurent([ONE, transition * (sensor * gain - 1)]))

    def written(self, write: Write) -> str:
        """Return the formula in our grammar, with f and h as `write` gives them."""
        kept = _sum([(ONE, ""), (-self._sensor, "K")], write)
        return f"K/({_sum([(ONE, ''), (-self._transition, f'({kept})*z^-1')], write)})"


class ImpulseResponse(Combination):
    """The sequence of a stable system as a formula in the lag k: for k ≥ 0 if it `is_causal`, and else for every k.

    The two sides of a non-causal one meet at `centre`. Raises NotFound if there is no short formula.
    """

    def __init__(self, system: StableSystem, is_causal: bool, centre: int = 0) -> None:
        self.system, self.is_causal, self.centre, self.variables = system, is_causal, centre, ["k"]
        centred = StableSystem(system.numerator.delayed(-centre), system.causal, system.anticausal)
        self._later, self._earlier = closed_form(centred), None
        reach = range(1, self.reach)
        self._is_even = not is_causal and all(centred(lag).equals(centred(-lag)) for lag in reach)
        if not is_causal and not self._is_even:
            self._earlier = closed_form(centred.reversed(), first=1)
        sides = [side for side in (self._later, self._earlier) if side]
        self.coefficients = [
            *(value for side in sides for mode in side.modes for value in (mode.amplitude, mode.base, mode.angle)),
            *(value for side in sides for value in side.impulses.values()),
        ]

    @property
    def reach(self) -> int:
        """How many lags on each side of the centre fix the whole sequence."""
        numerator, orders = self.system.numerator, self.system.causal.degree + self.system.anticausal.degree
        return max(numerator.last - self.centre, self.centre - numerator.first, 0) + orders + 2

    def at(self, lag: int) -> Scalar:
        """Return the value of the formula at a lag."""
        distance = lag - self.centre
        return (self._earlier if distance < 0 and self._earlier else self._later).at(abs(distance))

    @property
    def constant(self) -> Scalar | None:
        """Zero if the whole sequence is, and otherwise None."""
        return None if self.coefficients else ZERO

    def term_values(self) -> list[Scalar]:
        """Return no terms, for the sequence is not a sum of multiples of its coefficients."""
        return []

    def as_scalar(self) -> Scalar:
        """Raise NotFound: as a formula in a real k it would lose its impulses, and a pole of 0 its value at k = 0."""
        raise NotFound("It cannot be treated as one formula in k.", "Use the transfer function.")

    def with_coefficients(self, coefficients: Sequence[Scalar]) -> Self:
        """Return the response itself, for its numbers are not the weights of terms that could be changed alone."""
        return self

    def text(self) -> str | None:
        """Return the exact formula, or None if a number in it is only numeric."""
        return self.written_exactly()

    def written(self, write: Write) -> str:
        """Return the formula in our grammar with `delta` for the unit impulse, and each number as `write` gives it."""

        def side(form: ClosedForm, lag: str, signs: Sequence[int]) -> str:
            places = {self.centre + sign * at: value for at, value in form.impulses.items() for sign in signs}
            terms = [(value, f"delta({_lag_from(place)})") for place, value in sorted(places.items())]
            return _sum([*((mode.amplitude, _shape(mode, lag, write)) for mode in form.modes), *terms], write)

        lag = _lag_from(self.centre)
        if self._is_even:
            return side(self._later, f"abs({lag})", (1, -1))
        later = side(self._later, _grouped(lag), (1,))
        if not self._earlier:
            return later
        earlier = side(self._earlier, f"({self.centre or ''}{' - ' if self.centre else '-'}k)", (-1,))
        if not (self._later.modes or self._earlier.modes):
            return f"{earlier} + {later}".replace("+ -", "- ").removeprefix("0 + ").removesuffix(" + 0")
        return f"if(k >= {self.centre}, {later}, {earlier})"


def _exactly(value: Scalar) -> str:
    return value.text() or ""


def _lag_from(origin: int) -> str:
    return f"k {'-' if origin > 0 else '+'} {abs(origin)}" if origin else "k"


def _shape(mode: Mode, lag: str, write: Write) -> str:
    """Write a mode without its amplitude."""
    factors = [lag if mode.degree == 1 else f"{lag}^{mode.degree}"] if mode.degree else []
    factors.append(f"{_grouped(write(mode.base))}^{lag}")
    if mode.wave:
        factors.append(f"{mode.wave}({_grouped(write(mode.angle))}*{lag})")
    return "*".join(factors)


def _grouped(text: str) -> str:
    return text if _BARE.fullmatch(text) and not re.match(r"\d.*[a-z]", text) else f"({text})"


def _sum(terms: Iterable[tuple[Scalar, str]], write: Write) -> str:
    """Write the sum of each coefficient that is not zero times its factor, which is "" for a constant."""
    total = ""
    for value, factor in terms:
        if value.is_zero():
            continue
        is_negative = (value.is_real() and value.sign() == -1) if not value.symbols else _exactly(value)[0] == "-"
        size = write(-value if is_negative else value)
        if factor:
            size = factor if size == "1" else f"{_grouped(size)}*{factor}"
        elif (total or is_negative) and re.search(r"(^|\s)[-+]", size):
            size = f"({size})"
        total += f" {'-' if is_negative else '+'} {size}" if total else f"-{size}" if is_negative else size
    return total or "0"
