"""Showing that a mean exists, which is to say that the mean of the absolute value is finite.

Every shortcut to a mean (independence, symmetry, iterated expectation, a change of order) holds only then. The form of
the expression often shows it (`growth.py`). Otherwise a quantity that is nowhere smaller in size is integrated: for one
that is not negative, Tonelli's theorem makes any order of integration right.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import partial

import sympy

from lmscli.algebra.deadline import within
from lmscli.algebra.scope import assumed, current
from lmscli.algebra.symbolic import expression_text
from lmscli.calculus.atoms import Diverges, Expr, Open, Pending, Unsettled, is_continuous, is_defined
from lmscli.calculus.expansion import expand_in
from lmscli.calculus.pieces import Piece
from lmscli.calculus.quadrature.evaluation import ball
from lmscli.calculus.regions.cells import implies
from lmscli.calculus.regions.constraints import nonnegative
from lmscli.calculus.scalars import is_numeric, plain
from lmscli.errors import LimitError, NoAnswer, NotFound, OutOfTime
from lmscli.probability.inference.growth import Growths
from lmscli.probability.inference.iterated import IteratedMeans
from lmscli.probability.model.joint import Model
from lmscli.probability.model.laws import NoDensity, left_open

_TRIAL_SHARE = 0.1
_BELOW_ARGUMENT = (sympy.sin, sympy.atan, sympy.tanh)
_OSCILLATING = (sympy.sin, sympy.cos, sympy.floor, sympy.ceiling)


class NotShownToExist(NotFound):
    """A mean could be neither shown to exist nor shown not to."""


class Existence:
    """Proves that means exist. `means` are those being reported, whose integrals can serve as the proof."""

    def __init__(self, means: IteratedMeans) -> None:
        self.means, self.model, self.growths = means, means.model, Growths(means.model)
        self._spare = IteratedMeans(means.model)  # its integrals stay out of the working that is shown
        self._shown: set[Expr] = set()

    def require(self, expr: Expr) -> None:
        """Raise Diverges if E|expr| is infinite, and another NoAnswer if it is not shown to be finite."""
        if expr in self._shown or self.growths.of(expr).has_mean:
            return
        products = self.means.terms(expr)
        try:
            for product in products:
                self._require_of_product(product)
        except NoAnswer as failure:
            if len(products) == 1 or isinstance(failure, NoDensity):
                raise
            # Terms with no means of their own can have a sum that has one, as in 1/X − exp(−X)/X.
            size = expr if self._cannot_cancel(expr) else _size(expr)
            _require_finite(expr, lambda: [self._spare.integrated(size).value])
        self._shown.add(expr)

    def _require_of_product(self, product: Expr) -> None:
        if product in self._shown or self.growths.of(product).has_mean:
            return
        if len(factors := self.means.independent_factors(product)) > 1:
            for factor in factors:
                self._require_of_product(factor)
        elif self._cannot_cancel(product):
            value = self.means.of_product(product)
            if (inner := self.means.derivations[product].inner) is not None:
                self.require(inner)
            _require_finite(product, lambda: [value])
        elif not self.growths.of(_near_zero(product)).has_mean:
            self._require_of_size(product)
        self._shown.add(product)

    def _require_of_size(self, product: Expr) -> None:
        majorants = list(_majorants(product, self.growths))
        if any(map(self._has_closed_form, majorants)):
            return
        try:
            _require_finite(product, lambda: [self._spare.iterated(_size(product))])
        except NotShownToExist as failure:
            # The places where it changes sign may be past finding, and its square has none.
            try:
                _require_finite(product, lambda: [self._spare.iterated(majorants[0])])
            except NoAnswer:
                raise failure from None

    def _has_closed_form(self, size: Expr) -> bool:
        return _is_plainly_finite(lambda: [IteratedMeans(self.model).iterated(size)])

    def _cannot_cancel(self, expr: Expr) -> bool:
        """Return whether the integral of the expression converges only if that of its absolute value does."""
        if sum(len(draw.variables) for draw in self.model.ancestry(expr)) == 1 and not _oscillates(expr):
            return True  # it has one sign near each end and each pole, and those are integrated one at a time
        return _has_one_sign(self.model, expr)


class ConditionalExistence:
    """Proves that means exist given the `known` quantities and the `event`.

    `pieces_of` integrates a quantity over what is not known, within the event.
    """

    def __init__(
        self, model: Model, known: Sequence[Expr], event: Expr, pieces_of: Callable[[Expr], list[Piece]]
    ) -> None:
        self.model, self.event, self.pieces_of = model, event, pieces_of
        self.growths = Growths(model, frozenset(known))
        self._kept = model.ancestry(event, *known)

    def require(self, expr: Expr) -> None:
        """Raise Diverges if the mean of |expr| is infinite, and another NoAnswer if it is not shown to be finite."""
        if self.growths.of(expr).has_mean:
            return
        products = expand_in(expr, self.model.drawn_in(expr))
        try:
            for product in products:
                self._require_of_product(product)
        except NoAnswer:
            if len(products) == 1:
                raise
            self._require_directly(expr)

    def _require_of_product(self, product: Expr) -> None:
        factors = sympy.Mul.make_args(product)
        free = sympy.Mul(*(factor for factor in factors if not self.model.drawn_in(factor) <= self.growths.known))
        if self.growths.of(free).has_mean:
            return
        if self.event == 1 and not any(draw in self._kept for draw in self.model.ancestry(free)):
            Existence(IteratedMeans(self.model)).require(free)
        elif self._cannot_cancel(free) or not self._is_shown_by_majorant(free):
            self._require_directly(free)

    def _is_shown_by_majorant(self, product: Expr) -> bool:
        sizes = list(_majorants(product, self.growths))
        plain_means = [partial(lambda size: [IteratedMeans(self.model).iterated(size)], size) for size in sizes]
        return any(map(_is_plainly_finite, [*plain_means, *(partial(self._weights, size) for size in sizes)]))

    def _require_directly(self, expr: Expr) -> None:
        if self._cannot_cancel(expr):
            # This integral is part of the result, which is refused later if it has symbols and no closed form.
            _require_finite(expr, partial(self._weights, expr), may_stay_pending=True)
        else:
            _require_finite(expr, partial(self._weights, _size(expr)))

    def _cannot_cancel(self, expr: Expr) -> bool:
        """Return whether the integral of the expression converges only if that of its absolute value does."""
        known = self.growths.known
        drawn = sum(len(draw.variables) for draw in self.model.ancestry(expr, self.event, *known))
        observed = sum(own.is_Symbol for own in known) or any(map(is_continuous, known))
        return (drawn - observed <= 1 and not _oscillates(expr)) or _has_one_sign(self.model, expr)

    def _weights(self, size: Expr) -> list[Expr]:
        return [piece.weight for piece in self.pieces_of(IteratedMeans(self.model).reduced(size, self._kept))]


def _has_one_sign(model: Model, expr: Expr) -> bool:
    if any(map(_alternates, expr.atoms(sympy.Pow))):
        return False
    return bool(expr.is_nonnegative) or any(implies(model.support(expr), nonnegative(side * expr)) for side in (1, -1))


def _alternates(part: Expr) -> bool:
    return part.is_Pow and not part.exp.is_number and bool(part.base.is_number and part.base.is_negative)


def _oscillates(expr: Expr) -> bool:
    """Return whether the expression could change its sign infinitely often."""
    powers = (part for part in expr.atoms(sympy.Pow) if any(own.is_integer for own in part.exp.free_symbols))
    return expr.has(*_OSCILLATING) or not all(part.base.is_positive for part in powers)


def _size(expr: Expr) -> Expr:
    """Return the absolute value. That of (−3)ᴺ is 3ᴺ, for the sign of an alternating term cannot be cut into cases."""
    if expr.is_Mul:
        return sympy.Mul(*map(_size, expr.args))
    if expr.is_nonnegative:
        return expr
    return (-expr.base) ** expr.exp if _alternates(expr) else sympy.Abs(expr, evaluate=False)


def _near_zero(product: Expr) -> Expr:
    """Return a product that is nowhere smaller in size, with u for each factor sin(u), so that sin(u)/u is 1."""
    powers = (factor.as_base_exp() for factor in sympy.Mul.make_args(product))
    return sympy.Mul(
        *(
            (base.args[0] if isinstance(base, _BELOW_ARGUMENT) and power.is_positive else base) ** power
            for base, power in powers
        )
    )


def _majorants(product: Expr, growths: Growths) -> Iterable[Expr]:
    """Yield quantities that are not negative, and have a finite mean only if the product has a mean."""
    unbounded = sympy.Mul(*(factor for factor in sympy.Mul.make_args(product) if not growths.of(factor).is_bounded))
    yield unbounded.replace(_alternates, _size) ** 2
    if unbounded != product:
        yield _size(unbounded)


def _is_plainly_finite(integrate: Callable[[], list[Expr]]) -> bool:
    """Return whether the integrals have closed forms that need no further condition on the symbols."""
    scope = current()
    before = assumed()
    try:
        with scope.aside():
            values = within(_TRIAL_SHARE, integrate)
            is_closed = all(is_defined(value) and not value.has(Open) and not is_numeric(value) for value in values)
            return is_closed and assumed().facts == before.facts
    except (NoAnswer, LimitError):
        return False


def _require_finite(expr: Expr, integrate: Callable[[], list[Expr]], may_stay_pending: bool = False) -> None:
    """Raise NoAnswer unless the integrals, which bound the size of the expression, are finite.

    One with no closed form shows that it is infinite only when it is computed, and it cannot be while it has symbols.
    """
    reason = f"E[{expression_text(plain(expr))}] could not be shown to exist"
    try:
        for value in integrate():
            if moments := value.atoms(Open):
                raise left_open(moments)
            for part in _outermost_pending(value):
                if part.free_symbols and not may_stay_pending:
                    hint = "Give each symbol a value with --set, and each observation with --at."
                    raise NotShownToExist(f"{reason}: no closed form was found for the mean of its size.", hint)
                if not part.free_symbols and not ball(part).is_finite():
                    raise Unsettled("It could not be computed numerically.")
    except (Diverges, NoDensity, NotShownToExist, OutOfTime):
        raise
    except NoAnswer as failure:
        raise NotShownToExist(f"{reason}. {failure.message}", failure.hint) from None


def _outermost_pending(expr: Expr) -> list[Expr]:
    if isinstance(expr, Pending):
        return [expr]
    return [part for argument in expr.args for part in _outermost_pending(argument)]
