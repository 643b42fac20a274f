"""Means, by the law of iterated expectations.

An expression is multiplied out. In each product the powers of the last variable drawn are replaced by its family's
moments, which are formulas in earlier variables, and so on upwards. Only what is left is integrated.
"""

import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import sympy

from lmscli.algebra.deadline import within
from lmscli.algebra.scope import current
from lmscli.algebra.symbolic import expression_text
from lmscli.errors import LimitError, NoAnswer
from lmscli.probability.atoms import ONE, ZERO, Atom, Diverges, Expr, Open, Unsettled, variables_in
from lmscli.probability.cells import implies
from lmscli.probability.constraints import nonnegative, span
from lmscli.probability.expansion import expand_in, linear_parts
from lmscli.probability.laws import Density, Elliptical, KnownByMoments, NoDensity
from lmscli.probability.measure import Piece, integrated, smooth, total_of
from lmscli.probability.model import Draw, Model
from lmscli.probability.numeric import ball
from lmscli.probability.results import is_numeric, plain
from lmscli.probability.switches import Choose, IsNonnegative, IsPositive, IsZero, Switch
from lmscli.probability.tidy import tidy

_SLOWLY_GROWING = (Switch, Choose, sympy.Abs, sympy.floor, sympy.ceiling)
_STEPS = (IsPositive, IsNonnegative, IsZero, sympy.sign)
_BOUNDED = (*_STEPS, sympy.sin, sympy.cos, sympy.atan, sympy.tanh, sympy.erf, sympy.erfc)


class Derivation(NamedTuple):
    """How one mean was found: from `inner`, its mean given all but `last`; from `factors`; or from `pieces`."""

    value: Expr
    last: Draw | None = None
    inner: Expr = None
    factors: tuple[Expr, ...] = ()
    pieces: tuple[Piece, ...] = ()


class Infinite(Diverges):
    """A mean is infinite or does not exist, and the message says which."""


class Expectations:
    """`derivations` holds each product whose mean has been found, after those that it rests on."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.derivations: dict[Expr, Derivation] = {}
        self._checked: set[Expr] = set()
        # Each draw in a chain is a few calls deeper than the next.
        sys.setrecursionlimit(max(sys.getrecursionlimit(), 1000 + 10 * len(model.draws)))

    def mean(self, expr: Expr) -> Expr:
        try:
            value = self._mean(expr)
            for product in self._terms(expr) if not self._has_all_moments(expr) else ():
                self._check_exists(product, expr)
        except Diverges:
            raise Infinite(f"The moment E[{expression_text(plain(expr))}] is infinite, or does not exist.") from None
        return value

    def covariance(self, first: Expr, second: Expr) -> Expr:
        means = self.mean(first) * self.mean(second)
        return self.mean(first * second) - means

    def _terms(self, expr: Expr) -> dict[Expr, Expr]:
        return expand_in(expr, self.model.drawn_in(expr))

    def _mean(self, expr: Expr) -> Expr:
        parts, infinite = [], 0
        for product, factor in self._terms(expr).items():
            try:
                parts.append(factor * self._of_product(product))
            except Diverges:
                infinite += 1
        if infinite == 1 and not any(map(is_numeric, parts)):
            raise Diverges
        if not infinite and sum(map(is_numeric, parts)) < 2:
            return sympy.Add(*parts)
        # Several parts may be infinite, and yet have a finite sum.
        try:
            value = self._integrated(expr).value
        except NoDensity:
            if infinite:
                raise Diverges from None
            return sympy.Add(*parts)
        if self._is_iterated(expr) and (infinite or not _grows_as_a_power(expr)):
            self._check_sum_exists(expr, [] if infinite else parts)
        return value

    def _of_product(self, product: Expr) -> Expr:
        if product == 1:
            return ONE
        if product not in self.derivations:
            found = self._derived(product)
            self.derivations[product] = found._replace(value=tidy(found.value))
        return self.derivations[product].value

    def _derived(self, product: Expr) -> Derivation:
        if len(factors := self._independent(product)) > 1:
            return Derivation(sympy.Mul(*map(self._of_product, factors)), factors=factors)
        draws = self.model.ancestry(product)
        parents = frozenset().union(*(draw.parents for draw in draws))
        for draw in reversed(draws):
            if parents.isdisjoint(draw.variables) and (inner := self.given_parents(product, draw)) is not None:
                return Derivation(self._mean(inner), draw, inner)
        try:
            return self._integrated(product)
        except NoDensity:
            # What is assumed of the variables' ranges may turn |X| into X, or √(XY) into √X·√Y.
            hull = self.model.hull(product)
            # Such a variable may have an atom just where a step is.
            atoms = {own: Atom(own) for own in self.model.without_density([product]) if product.has(*_STEPS)}
            whole = Piece(product, hull).at(atoms)
            parts = smooth([replace(whole, variables=tuple(variables_in(whole.weight)))])
            is_one_case = len(parts) == 1 and all(implies(whole.region, part) for part in parts[0].region)
            back = {atom: own for own, atom in atoms.items()}
            simpler = tidy(parts[0].weight.xreplace(back), hull) if is_one_case else product
            if self._terms(simpler).keys() == {product}:
                raise
            return Derivation(self._mean(simpler), inner=simpler)

    def _independent(self, product: Expr) -> tuple[Expr, ...]:
        """The product as factors that share no ancestor."""
        groups: list[tuple[set[Expr], Expr]] = []
        for factor in sympy.Mul.make_args(product):
            own = {draw.variables[0] for draw in self.model.ancestry(factor)}
            for other in [group for group in groups if group[0] & own]:
                groups.remove(other)
                own, factor = own | other[0], factor * other[1]
            groups.append((own, factor))
        return tuple(factor for _, factor in groups)

    def given_parents(self, product: Expr, draw: Draw) -> Expr | None:
        """The mean over one draw, if its variables enter the product only as powers."""
        rest, own = product.as_independent(*draw.variables, as_Add=False)
        powers = own.as_powers_dict() if own != 1 else {}
        if own != 1 and all(base.is_number and base.is_positive for base in powers):
            exponent = sympy.Add(*(power * sympy.log(base) for base, power in powers.items()))
            if (line := linear_parts(exponent, draw.variables[0])) and not variables_in(line[0]) and not line[1]:
                transform = draw.law.transform(draw.variables, line[0])
                return None if transform is None else rest * transform
        if not powers.keys() <= set(draw.variables) or any(map(variables_in, powers.values())):
            return None
        moment = draw.law.moment(draw.variables, tuple(sympy.S(powers.get(own, 0)) for own in draw.variables))
        if moment is None:
            return None
        if draw.parents and (unknown := sorted(symbol.name for symbol in moment.atoms(Open))):
            # An open moment may be any function of the parents, so nothing is known of its mean either.
            raise NoDensity(
                f"It needs a moment that the model leaves open: {' and '.join(unknown)}.",
                "Give it in Any(…), or give the variable a family.",
            )
        return rest * moment

    def _integrated(self, expr: Expr) -> Derivation:
        pieces = integrated(self.model.pieces(expr))
        return Derivation(total_of(pieces), pieces=tuple(pieces))

    def reduced(self, expr: Expr, kept: list[Draw]) -> Expr:
        """An expression with the same mean given the kept draws, and with as few other variables as moments allow."""
        needed = {own for draw in kept for own in draw.variables}
        for draw in reversed(self.model.ancestry(expr)):
            if needed.isdisjoint(draw.variables):
                terms = [
                    (self.given_parents(term, draw), c) for term, c in expand_in(expr, set(draw.variables)).items()
                ]
                if all(inner is not None for inner, _ in terms):
                    expr = sympy.Add(*(inner * factor for inner, factor in terms))
                    continue
            needed |= draw.parents
        return expr

    def _has_all_moments(self, expr: Expr) -> bool:
        """Whether it plainly has. Otherwise an inner mean of zero could hide an outer one that is infinite."""
        if not _grows_as_a_power(expr):
            return False
        if all(self._is_light(draw) for draw in self.model.ancestry(expr)):
            return True
        return self._is_bounded(expr)

    def _is_bounded(self, *exprs: Expr) -> bool:
        hull = self.model.hull(*exprs)
        return all(end.is_finite for own in self.model.drawn_in(*exprs) for end in span(hull, own))

    def _is_light(self, draw: Draw) -> bool:
        if isinstance(draw.law, Density):
            return self._is_bounded(*draw.variables)
        if isinstance(draw.law, KnownByMoments | Elliptical) or not draw.parents:
            return True
        moments = (draw.law.moment(draw.variables, (power * ONE,) * len(draw.variables)) for power in (1, 2))
        return all(moment is not None and _grows_as_a_power(moment) for moment in moments)

    def check_reduction(self, expr: Expr, known: Sequence[Expr], pieces_of: Callable[[Expr], list[Piece]]) -> None:
        """Raises Diverges if `reduced` hides, behind an inner mean of zero, one given `known` that does not exist."""
        for product in self._terms(expr):
            draws = (self.model.draws[self.model.places[own]] for own in self.model.drawn_in(product) - set(known))
            if all(draw.parents <= set(known) for draw in draws) or self._has_all_moments(product):
                continue
            is_signed = not implies(self.model.hull(product), nonnegative(product))
            if is_signed and not _settles(partial(Expectations(self.model).mean, product)):
                _confirm(product, partial(pieces_of, sympy.Abs(product, evaluate=False)))

    def check_exists_given(self, expr: Expr, pieces_of: Callable[[Expr], list[Piece]]) -> None:
        """Raises Diverges if a conditional mean, whose integrals `pieces_of` finds, converges only by cancelling."""
        if len(self.model.drawn_in(expr)) < 2 or _grows_as_a_power(expr):
            return
        if len(self._terms(expr)) > 1 and not implies(self.model.hull(expr), nonnegative(expr)):
            _confirm(expr, lambda: pieces_of(sympy.Abs(expr, evaluate=False)))

    def _is_iterated(self, expr: Expr) -> bool:
        return sum(len(draw.variables) for draw in self.model.ancestry(expr)) > 1

    def _check_sum_exists(self, expr: Expr, parts: list[Expr]) -> None:
        """Infinite parts can cancel in an inner integral, and the result then depends on the order of integration."""

        def size() -> None:
            with suppress(Unsettled):
                if parts and all(part.free_symbols or ball(part).is_finite() for part in parts):
                    return
            _work_out(self._integrated(sympy.Abs(expr, evaluate=False)).value)

        _confirm(expr, size)

    def _check_exists(self, product: Expr, whole: Expr) -> None:
        """A mean exists only if that of the absolute value does."""
        if product in self._checked or not self._is_iterated(product):
            return
        if len(factors := self._independent(product)) > 1:
            for factor in factors:
                self._check_exists(factor, whole)
        elif not implies(self.model.hull(product), nonnegative(product)):
            spare = Expectations(self.model)
            if not _settles(lambda: spare._mean(product**2)):
                self._check_absolute(spare, product, whole)
        self._checked.add(product)

    def _check_absolute(self, spare: "Expectations", product: Expr, whole: Expr) -> None:
        def size() -> None:
            try:
                value = spare._mean(_size(product))
            except Diverges:
                value = spare._integrated(_size(whole)).value
            _work_out(value)

        _confirm(product, size)


def _size(expr: Expr) -> Expr:
    """The absolute value. That of (−3)ᴺ is 3ᴺ, for the sign of an alternating term cannot be split into cases."""
    if expr.is_Mul:
        return sympy.Mul(*map(_size, expr.args))
    is_alternating = expr.is_Pow and expr.base.is_number and expr.base.is_negative
    return (-expr.base) ** expr.exp if is_alternating else sympy.Abs(expr, evaluate=False)


def _work_out(value: Expr) -> None:
    """A pending integral shows that it does not settle only when it is computed."""
    if not value.free_symbols:
        ball(value)


def _confirm(expr: Expr, size: Callable[[], object]) -> None:
    """`size` finds the mean of the absolute value, and raises Diverges if that is infinite."""
    try:
        within(0.2, size)
    except Diverges:
        raise
    except (NoAnswer, LimitError):
        text = expression_text(plain(expr))
        current().caution(f"E[{text}] was found by iterated expectation; that it exists could not be confirmed.")


def restricted(quantity: Expr, event: Expr) -> Expr:
    """The quantity where the event holds, and 0 elsewhere, even if it has no value there."""
    return event * quantity if _grows_as_a_power(quantity) else Choose(event, quantity, ZERO)


def _settles(compute: Callable[[], Expr]) -> bool:
    """Whether the mean has a closed form that needs no further condition."""
    scope = current()
    before = dict(scope.facts)
    try:
        with scope.aside():
            return not is_numeric(within(0.1, compute)) and scope.facts == before
    except (NoAnswer, LimitError):
        return False


def _grows_as_a_power(expr: Expr) -> bool:
    if expr.is_Atom or not variables_in(expr) or isinstance(expr, _BOUNDED):
        return True
    if expr.is_Pow:
        return bool(expr.exp.is_number and expr.exp.is_positive) and _grows_as_a_power(expr.base)
    if isinstance(expr, sympy.FallingFactorial | sympy.RisingFactorial):
        return expr.args[1].is_Integer
    return (expr.is_Add or expr.is_Mul or isinstance(expr, _SLOWLY_GROWING)) and all(map(_grows_as_a_power, expr.args))
