"""The interface of a distribution, and the distributions that are not a named family."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import sympy

from lmscli.calculus.atoms import ONE, ZERO, Expr, Open, by_name, is_integer_valued, variables_in
from lmscli.calculus.pieces import Piece
from lmscli.calculus.regions.constraints import Region, between, joined
from lmscli.calculus.regions.switches import Choose, IsNonnegative, IsPositive
from lmscli.errors import NotDetermined


class Requirement(NamedTuple):
    """A condition that a law puts on a parameter, with `words` that complete "Gamma needs …".

    The `kind` is `>` or `>=` for a comparison of `expr` with zero, or `integer`, or `spread`. A spread must be positive
    if it is a symbol, and may otherwise be zero.
    """

    words: str
    expr: Expr
    kind: str


class NoDensity(NotDetermined):
    """The model does not give a variable's whole distribution."""


def left_open(moments: Iterable[Expr]) -> NoDensity:
    """Return the failure of a result that needs these moments, which the model does not give."""
    names = " and ".join(moment.name for moment in by_name(moments)[:3])
    hint = "Give it in Any(…), or give the variable a family."
    return NoDensity(f"It needs a moment that the model leaves open: {names}.", hint)


class Law:
    """The distribution of some variables, given those that its parameters name."""

    @property
    def is_integer_valued(self) -> bool:
        """Whether every variable of the law takes only integer values."""
        return False

    def parameters(self) -> tuple[Expr, ...]:
        """Return the formulas on which the law depends."""
        raise NotImplementedError

    def requirements(self) -> Iterator[Requirement]:
        """Yield the conditions that the parameters must meet."""
        return iter(())

    def moment(self, variables: tuple[Expr, ...], powers: tuple[Expr, ...]) -> Expr | None:
        """Return the mean of a product of powers of the variables, or None if it must be found by integration."""
        return None

    def transform(self, variables: tuple[Expr, ...], rate: Expr) -> Expr | None:
        """Return the mean of exp(rate·variable), or None if it must be found by integration."""
        return None

    def pieces(self, variables: tuple[Expr, ...]) -> list[Piece]:
        """Return the density in pieces, whose outputs are the variables' values. Raises NoDensity if there is none."""
        raise NotImplementedError

    def support(self, variables: tuple[Expr, ...]) -> Region:
        """Return a region that holds all the probability."""
        return ()

    def tails_like(self, variables: tuple[Expr, ...], own: Expr) -> Expr | None:
        """Return a formula in earlier variables such that `own` has every moment that it has, or None."""
        return None

    def summed(self, count: Expr) -> "Law | None":
        """Return the law of a sum of independent copies, or None if it is not a named family."""
        return None


@dataclass(frozen=True)
class TableLaw(Law):
    """A finite distribution. Each row holds a value for each variable, and the probability of those values."""

    rows: tuple[tuple[tuple[Expr, ...], Expr], ...]

    @property
    def is_integer_valued(self) -> bool:
        """Whether every value in the table is an integer."""
        return all(is_integer_valued(value) for values, _ in self.rows for value in values)

    def parameters(self) -> tuple[Expr, ...]:
        """Return every value and every probability in the table."""
        return tuple(expr for values, probability in self.rows for expr in (*values, probability))

    def requirements(self) -> Iterator[Requirement]:
        """Yield the condition that no probability in the table is negative."""
        return (Requirement("probabilities that are not negative", probability, ">=") for _, probability in self.rows)

    def moment(self, variables: tuple[Expr, ...], powers: tuple[Expr, ...]) -> Expr | None:
        """Return the mean of a product of powers, summed over the rows, or None unless each power is 0, 1, 2, …."""
        if not all(power.is_Integer and power >= 0 for power in powers):
            return None
        return sympy.Add(*(p * sympy.Mul(*map(pow, values, powers)) for values, p in self.rows))

    def pieces(self, variables: tuple[Expr, ...]) -> list[Piece]:
        """Return an atom for each row whose probability is not zero."""
        return [Piece(probability, (), (), values) for values, probability in self.rows if probability != 0]

    def support(self, variables: tuple[Expr, ...]) -> Region:
        """Return the range of each variable whose values in the table are all rational numbers."""
        columns = zip(variables, zip(*(values for values, p in self.rows if p != 0), strict=True), strict=False)
        return joined(*(between(min(c), own, max(c)) for own, c in columns if all(v.is_Rational for v in c)))


@dataclass(frozen=True)
class Density(Law):
    """A density or mass function: `formula` in the variables `own`, where the indicator `inside` is 1."""

    own: tuple[Expr, ...]
    formula: Expr
    inside: Expr

    @property
    def is_integer_valued(self) -> bool:
        """Whether the law is a mass function on the integers, and not a density."""
        return bool(self.own[0].is_integer)

    def parameters(self) -> tuple[Expr, ...]:
        """Return the earlier variables that occur in the formula or in its region."""
        return tuple((variables_in(self.formula) | variables_in(self.inside)) - set(self.own))

    def _plain_parts(self) -> tuple[Region, Expr]:
        factors = sympy.Mul.make_args(self.inside)
        plain = [factor for factor in factors if isinstance(factor, IsPositive | IsNonnegative)]
        rest = sympy.Mul(*(factor for factor in factors if factor not in plain))
        return joined(*(next(factor.cases())[0] for factor in plain)), rest

    def support(self, variables: tuple[Expr, ...]) -> Region:
        """Return those inequalities of the region that must all hold, in the given variables."""
        return Piece(ONE, self._plain_parts()[0]).at(dict(zip(self.own, variables, strict=True))).region

    def pieces(self, variables: tuple[Expr, ...]) -> list[Piece]:
        """Return one piece in the given variables, whose weight is the formula inside the region and 0 outside."""
        region, rest = self._plain_parts()
        piece = Piece(Choose(rest, self.formula, ZERO), region).at(dict(zip(self.own, variables, strict=True)))
        return [Piece(piece.weight, piece.region, variables, variables)]


@dataclass(frozen=True)
class KnownByMoments(Law):
    """A variable of which only some moments are known: the `raw` ones, by order, and perhaps the variance."""

    raw: Mapping[int, Expr]
    variance: Expr | None

    def parameters(self) -> tuple[Expr, ...]:
        """Return the raw moments that are given, and the variance if it is."""
        return (*self.raw.values(), *([] if self.variance is None else [self.variance]))

    def requirements(self) -> Iterator[Requirement]:
        """Yield the inequalities that the moments of any variable meet, such as Cauchy-Schwarz."""
        known = {0: ONE, **self.raw}
        if self.variance is not None:
            yield Requirement("a variance that is not negative", self.variance, ">=")
            if 1 in known:
                known[2] = self.variance + known[1] ** 2
        for high in sorted(known):
            if high % 2 == 0 and high and (high > 2 or self.variance is None):
                yield Requirement(f"an m{high} that is not negative", known[high], ">=")
                for low in range(0, high, 2):
                    if low in known and (middle := (low + high) // 2) in known:
                        gap = known[low] * known[high] - known[middle] ** 2
                        yield Requirement(f"moments that some variable has, and m{high} is too small", gap, ">=")
        if known.keys() >= {1, 2, 3, 4}:
            determinant = sympy.Matrix(3, 3, lambda row, column: known[row + column]).det()
            yield Requirement("moments that some variable has, and m4 is too small for m3", determinant, ">=")

    def moment(self, variables: tuple[Expr, ...], powers: tuple[Expr, ...]) -> Expr:
        """Return a raw moment if it follows from those given, and otherwise an Open symbol that names it."""
        ((own,), (power,)) = variables, powers
        if power == 0 or power in self.raw:
            return self.raw.get(power, ONE)
        if power == 2 and self.variance is not None:
            return self.variance + self.moment(variables, (ONE,)) ** 2
        keyword = {1: "mean", 2: "var"}.get(power, f"m{power}" if power.is_Integer and power > 0 else "")
        shown = own.name if power == 1 else f"{own.name}^{power}" if keyword else f"{own.name}^({power})"
        return Open(f"E[{shown}] ({keyword} of {own.name})" if keyword else f"E[{shown}]", real=True)

    def pieces(self, variables: tuple[Expr, ...]) -> list[Piece]:
        """Raise NoDensity, for a few moments do not determine a distribution."""
        raise NoDensity(
            f"This needs the whole distribution of {variables[0].name}, which is known by its moments only.",
            "Give it a family, or use linear-lms, which needs only moments.",
        )


@dataclass(frozen=True)
class Elliptical(Law):
    """A distribution that is symmetric about `centre`, with a covariance of `shape` times an unknown `scale`."""

    centre: tuple[Expr, ...]
    shape: tuple[tuple[Expr, ...], ...]
    scale: Expr

    def parameters(self) -> tuple[Expr, ...]:
        """Return the coordinates of the centre and the entries of the shape matrix."""
        return (*self.centre, *(entry for row in self.shape for entry in row))

    def moment(self, variables: tuple[Expr, ...], powers: tuple[Expr, ...]) -> Expr | None:
        """Return a moment of order up to 3 from the centre, the shape and the scale, or None for any other."""
        if not all(power.is_Integer and power >= 0 for power in powers) or sum(powers) > 3:
            return None
        places = [place for place, power in enumerate(powers) for _ in range(power)]
        total = sympy.Mul(*(self.centre[place] for place in places))
        for first in range(len(places)):
            for second in range(first):
                rest = (self.centre[place] for index, place in enumerate(places) if index not in (first, second))
                total += self.scale * self.shape[places[first]][places[second]] * sympy.Mul(*rest)
        return total

    def pieces(self, variables: tuple[Expr, ...]) -> list[Piece]:
        """Raise NoDensity, for the density is an unknown function of the quadratic form."""
        names = ", ".join(own.name for own in variables)
        raise NoDensity(
            f"This depends on the function h in the density of {names}, which Elliptical leaves open.",
            "Give the density with Density or MultiNormal.",
        )
