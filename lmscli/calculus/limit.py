"""The limit of a formula as one of its symbols tends to a number or to infinity.

The symbol is written in terms of a variable t that grows without bound. What SymPy's `limit` cannot order, such as a
partial sum or rᵗ for a symbol r, is first rewritten from what is assumed. The result is then checked at a very large t.
"""

from collections.abc import Iterator
from functools import reduce
from itertools import islice

import sympy
from flint import ctx
from sympy.series.gruntz import mrv_leadterm

from lmscli.algebra.aggregates import Aggregate, Mean, Member, Total, outermost
from lmscli.algebra.assumptions import ANY_SIGN
from lmscli.algebra.scalar import NONZERO, Scalar, scalar
from lmscli.algebra.scope import assumed, current
from lmscli.algebra.signs import sample_points
from lmscli.algebra.sums import reduced_over
from lmscli.algebra.symbolic import ball_of, expression_text, is_finite, symbol
from lmscli.calculus.atoms import INFINITY, Diverges, Expr, is_plainly_real, variable
from lmscli.calculus.expansion import linear_parts
from lmscli.calculus.integration.sinusoid_sums import with_sinusoids_summed
from lmscli.calculus.measure import integrated, total_of
from lmscli.calculus.pieces import Piece
from lmscli.calculus.regions.constraints import between, signed_symbols
from lmscli.calculus.scalars import as_scalar, is_numeric
from lmscli.errors import DoesNotExist, InputError, NoAnswer, NotDetermined, NotFound

_NEAR, _FAR = sympy.Integer(10) ** 40, sympy.Integer(10) ** 400
_CHECK_BITS = 12_000
_CHECKED_POINTS = 4
_SYMPY_FAILURES = (NotImplementedError, ValueError, TypeError, RecursionError, sympy.PoleError)


def limit(value: Scalar, name: str, point: Expr) -> Scalar:
    """Return the limit of the value as the named symbol tends to the point, from each side that the conditions allow.

    A mean of samples is held fixed as their number grows. Raises DoesNotExist if the limit is infinite or differs
    between the sides, NotDetermined if that depends on another symbol, and NotFound if it cannot be found or confirmed.
    """
    if name not in value.symbols:
        return value
    first, *others = (side.limit(value.expr()) for side in approaches(name, point))
    if not all(first.equals(other) for other in others):
        raise DoesNotExist("The limits from the two sides differ. Choose one with --assume.")
    return first


def approaches(name: str, point: Expr) -> list["Approach"]:
    """Return the ways in which the symbol can tend to the point. Raises InputError if the conditions allow none."""
    if name in assumed().integers and not point.is_infinite:
        raise InputError(f"{name} is an integer, so it can tend only to infinity.", "Give it a value with --set.")
    ways = [Approach(name, point, side) for side in ([1] if point.is_infinite else [1, -1])]
    if allowed := [way for way in ways if way.meets_conditions()]:
        return allowed
    raise InputError(f"{name} cannot tend to {expression_text(point)}, for the problem's conditions rule that out.")


class Approach:
    """A symbol as ±t or as point ± 1/t, where t grows without bound."""

    def __init__(self, name: str, point: Expr, side: int) -> None:
        self._symbol, self._t = symbol(name), sympy.Dummy("t", positive=True)
        self._place = sympy.sign(point) * self._t if point.is_infinite else point + side / self._t

    def meets_conditions(self) -> bool:
        """Return False if some condition of the problem is known to fail for all large t."""
        facts = ((fact, allowed) for fact, allowed in assumed().facts if fact.has(self._symbol))
        return all(self._final_signs(fact.xreplace({self._symbol: self._place})) & allowed for fact, allowed in facts)

    def limit(self, expr: Expr) -> Scalar:
        """Return the limit of the expression along this approach. It fails as the module's `limit` does."""
        sums = _Sums(self._symbol, self._place == self._t)
        if any(own.term.has(Aggregate) for own in outermost(expr)):  # Σ(x − mean(x))² is multiplied out
            expr = expr.replace(
                lambda part: isinstance(part, Total | Mean),
                lambda own: reduced_over(own.word, own.term, own.index, *own.ends),
            )
        if self._place == self._t:
            expr = expr.xreplace({own: with_sinusoids_summed(own) for own in outermost(expr) if own.has(self._symbol)})
        moved = self._final_branches(sums.replaced(expr).xreplace({self._symbol: self._place}))
        rewritten = _Rewriting(self._t)
        simple = rewritten.of(moved.replace(lambda part: part.is_Mul, self._as_one_power))
        sums.require_regular(simple, self._t)
        found = self._in_general_position(simple, rewritten.bounded).xreplace(rewritten.rates)
        if found.has(*rewritten.bounded):
            raise DoesNotExist("It oscillates.")
        found = sums.without_remainders(found)
        self._confirm(moved, found, sums.remainders)
        found = found.xreplace(sums.values)
        if found.has(Aggregate, Member, sympy.Piecewise) or not is_plainly_real(found):
            return scalar(found)  # the simplifier takes logarithms and roots apart by rules for real values
        known, value = assumed().signs, as_scalar(found)
        # A divisor that the formula already had, such as an index that is at least 1, needs no new condition.
        divisors = {part.base for part in expr.atoms(sympy.Pow) if part.exp.is_negative}
        current().assumptions = assumed().without(divisors - known.keys())
        return value

    def _final_signs(self, expr: Expr) -> frozenset[int]:
        """Return the signs that the expression may have for all large t."""
        try:
            leading = _leading_term(expr, self._t)[0]
        except NotFound:
            return ANY_SIGN
        signs = ANY_SIGN if leading.has(sympy.Dummy, sympy.AccumBounds) else scalar(leading).signs()
        return signs if 0 not in signs or leading == 0 else ANY_SIGN

    def _final_branches(self, expr: Expr) -> Expr:
        """Return the expression with each comparison, max and min that involves t decided as it is for all large t."""

        def decided(relation: Expr) -> Expr:
            truths = {relation.func(sign, 0) for sign in self._final_signs(relation.lhs - relation.rhs)}
            if len(truths) > 1:
                raise NotDetermined("Which of its cases holds in the limit depends on other values.", _USE_SET)
            return truths.pop()

        def extreme(call: Expr) -> Expr:
            is_beyond = sympy.Ge if isinstance(call, sympy.Max) else sympy.Le
            fixed, moving = sympy.sift(call.args, lambda own: not own.has(self._t), binary=True)
            rivals = [*moving, call.func(*fixed)] if fixed else moving
            return reduce(lambda best, own: best if decided(is_beyond(best, own, evaluate=False)) else own, rivals)

        expr = expr.replace(lambda part: isinstance(part, sympy.Max | sympy.Min) and part.has(self._t), extreme)
        return expr.xreplace({each: decided(each) for each in expr.atoms(sympy.Rel) if each.has(self._t)})

    def _as_one_power(self, product: Expr) -> Expr:
        """Write (t − a)ᵗ/tᵗ as (1 − a/t)ᵗ, for apart the factors grow at rates that depend on the other symbols."""
        powers = {own: own.as_base_exp() for own in product.args}
        lines = {own: line for own, (_, power) in powers.items() if (line := linear_parts(power, self._t))}
        bases = {own: powers[own][0] for own in lines if lines[own][0] != 0}
        if len(bases) < 2 or not any(base.has(self._t) for base in bases.values()):
            return product
        if any(self._final_signs(base) != {1} for base in bases.values()):
            return product
        whole = sympy.expand(sympy.Mul(*(base ** lines[own][0] for own, base in bases.items())))
        return whole**self._t * sympy.Mul(*(bases[own] ** lines[own][1] if own in bases else own for own in powers))

    def _in_general_position(self, expr: Expr, bounded: list[Expr]) -> Expr:
        """Return the limit in t, on the condition that no leading term vanishes in a divisor or a growing argument.

        SymPy takes that for granted, but (a·t + 1)/(a·t + 2) and 1 − 1/(1 + a·exp(t)) tend to 1 only if a ≠ 0. Raises
        NotFound if a divisor's leading term oscillates, for then it may come as near to 0 as it likes.
        """
        self._refuse_jumps(expr)
        coefficients, unsigned = [], []
        with current().assuming(assumed()):
            try:
                for inner, is_divisor in _operands(sympy.together(expr), [self._t, *bounded]):
                    if inner.free_symbols <= {self._t}:
                        continue
                    leading, grows = _leading_term(inner, self._t)
                    if is_divisor and leading.has(*bounded):
                        raise _not_found()
                    if (is_divisor or grows) and leading.free_symbols and not leading.has(sympy.Dummy):
                        coefficients.append(leading.as_independent(*leading.free_symbols, as_Add=False)[1])
                        scalar(leading).assume(NONZERO)
                        if not is_divisor and scalar(leading).sign() is None:
                            unsigned.append(expression_text(coefficients[-1]))
                found = _at_infinity(expr, self._t)
            except NotFound:
                if not unsigned:
                    raise
                hint = f'Add --assume "{unsigned[0]} > 0".'
                raise NotDetermined(f"The limit depends on the sign of {unsigned[0]}.", hint) from None
        for coefficient in dict.fromkeys(coefficients):
            if not self._holds_at_zero(expr, found, coefficient):
                scalar(coefficient).assume(NONZERO)
        return found

    def _refuse_jumps(self, expr: Expr) -> None:
        """Raise NotDetermined for a step function that may tend to one of its jumps, as floor(a − 1/t) does."""
        for part in expr.atoms(sympy.floor, sympy.ceiling, sympy.Mod):
            inner = part.args[0] / part.args[1] if isinstance(part, sympy.Mod) else part.args[0]
            if inner.has(self._t) and inner.free_symbols != {self._t} and not _leading_term(inner, self._t)[1]:
                raise NotDetermined("Whether it tends to one of its jumps depends on other values.", _USE_SET)

    def _holds_at_zero(self, expr: Expr, found: Expr, coefficient: Expr) -> bool:
        """Return whether the coefficient is the one other symbol, and the limit is the same where that is 0."""
        if expr.free_symbols != {self._t, coefficient}:
            return False
        try:
            return bool(_at_infinity(expr.subs(coefficient, 0), self._t) == found.subs(coefficient, 0))
        except NoAnswer:
            return False

    def _confirm(self, expr: Expr, found: Expr, remainders: list[Expr]) -> None:
        """Raise NotFound unless the expression comes close to the limit, at seeded values of the other symbols."""
        confirmed = 0
        for point in islice(sample_points(expr + found + self._symbol), _CHECKED_POINTS):
            with ctx.workprec(_CHECK_BITS):
                claimed = ball_of(found, point)
                near, far = (
                    abs(ball_of(expr, point | {self._t: t} | dict.fromkeys(remainders, 1 / t)) - claimed)
                    for t in (_NEAR, _FAR)
                )
                if near.is_finite() and far.is_finite():
                    if not (far.contains(0) or 2 * far < near):
                        raise _not_found()
                    confirmed += 1
        if not confirmed:
            raise _not_found()


class _Sums:
    """Stand-ins for the sums in a formula. `values` gives what each stands for.

    A series is its sum to infinity less one of the `remainders`, or the reciprocal of one if it diverges.
    """

    def __init__(self, count: Expr, grows: bool) -> None:
        self._count, self._grows = count, grows
        self.values: dict[Expr, Expr] = {}
        self.remainders: list[Expr] = []

    def replaced(self, expr: Expr) -> Expr:
        """Return the expression with a stand-in for each aggregate. Raises NotFound for one whose limit is unknown."""
        found = sorted(outermost(expr, (Aggregate, Member)), key=sympy.default_sort_key)
        return expr.xreplace({own: self._stand_in(own) for own in found})

    def require_regular(self, expr: Expr, t: Expr) -> None:
        """Raise NotFound if the limit could depend on how fast a remainder vanishes, as that of t·remainder does."""
        if expr.has(t) and expr.has(*self.remainders):
            zeros = dict.fromkeys(self.remainders, sympy.S.Zero)
            if not expr.is_rational_function(t, *self.remainders):
                raise _not_found()
            top, bottom = (sympy.Poly(part, t).LC() for part in sympy.cancel(expr).as_numer_denom())
            if 0 in (top.xreplace(zeros), bottom.xreplace(zeros)):
                raise _not_found()

    def without_remainders(self, expr: Expr) -> Expr:
        """Return the limit as the remainders vanish. Raises NotFound if it depends on which vanishes faster."""
        present = [own for own in self.remainders if expr.has(own)]
        if len(present) == 1:
            return _at_infinity(expr.xreplace({present[0]: 1 / present[0]}), present[0])
        found = sympy.together(expr).xreplace(dict.fromkeys(present, 0)) if present else expr
        if not is_finite(found):
            raise _not_found()
        return found

    def _stand_in(self, own: Expr) -> Expr:
        if not own.has(self._count):
            return self._fixed(own)
        is_open = isinstance(own, Total | Mean) and self._grows and not own.ends[0].has(self._count)
        if not is_open or own.term.has(self._count) or not own.ends[1].diff(self._count).is_positive:
            raise NotFound(f"The limit of {expression_text(own)} is not known.")
        size = own.count_of_terms if isinstance(own, Total) else 1
        if own.args[4]:
            return size * self._fixed(Mean(*own.args))
        if own.term.has(Member):
            raise NotDetermined("It depends on a value for each index, so it has no limit of its own.")
        return size / own.count_of_terms * self._series(own)

    def _fixed(self, value: Expr) -> Expr:
        known = (stand_in for stand_in, own in self.values.items() if own == value)
        stand_in = next(known, sympy.Dummy(positive=True) if value.is_positive else sympy.Dummy(real=True))
        self.values[stand_in] = value
        return stand_in

    def _series(self, own: Aggregate) -> Expr:
        index, remainder = variable(own.index.name, integer=True), sympy.Dummy(positive=True)
        self.remainders.append(remainder)
        series = Piece(own.term.xreplace({own.index: index}), between(own.ends[0], index, INFINITY), (index,))
        try:
            whole = total_of(integrated([series]))
            as_scalar(whole)
        except Diverges:
            if not own.is_nonnegative:
                raise _not_found() from None
            return 1 / remainder
        return (self._fixed(whole) if is_numeric(whole) else whole) - remainder


class _Rewriting:
    """Writes each power bᵗ as a real exponential, and each factor that oscillates as one of the `bounded` symbols.

    `rates` gives each positive symbol in an exponent its value, ±log|b|.
    """

    def __init__(self, t: Expr) -> None:
        self._t = t
        self.rates: dict[Expr, Expr] = {}
        self.bounded: list[Expr] = []

    def of(self, expr: Expr) -> Expr:
        """Return the rewritten expression. Raises NotDetermined if it is not known whether a power grows."""
        return expr.xreplace(dict(self._replacements(expr)))

    def _replacements(self, expr: Expr) -> Iterator[tuple[Expr, Expr]]:
        for part in sorted(expr.atoms(sympy.Pow, sympy.sin, sympy.cos), key=sympy.default_sort_key):
            inner = sympy.expand(part.args[-1])
            if not inner.has(self._t) or not inner.is_polynomial(self._t):
                continue
            if not part.is_Pow:
                yield part, self._oscillation()
            elif not part.base.has(self._t) and (part.base.free_symbols or part.base.is_negative):
                constant, growing = inner.as_independent(self._t, as_Add=True)
                yield part, part.base**constant * self._exponential(part.base, growing)

    def _oscillation(self) -> Expr:
        self.bounded.append(sympy.Dummy(real=True))
        return self.bounded[-1]

    def _exponential(self, base: Expr, exponent: Expr) -> Expr:
        if (side := (scalar(base) ** 2 - 1).sign()) is None:
            text = expression_text(base)
            raise NotDetermined(f"The limit depends on the size of {text}.", f'Add --assume "-1 < {text} < 1".')
        value = side * sympy.log(base**2) / 2
        rate = next((own for own, known in self.rates.items() if known == value), sympy.Dummy(positive=True))
        self.rates[rate] = value
        size = sympy.exp(side * rate * exponent)
        is_even = exponent.xreplace({self._t: sympy.Dummy(integer=True)}).is_even
        return size if is_even or -1 not in scalar(base).signs() else size * self._oscillation()


_USE_SET = "Give them with --set, or bound them with --assume."


def _operands(expr: Expr, moving: list[Expr]) -> Iterator[tuple[Expr, bool]]:
    """Yield the arguments of each function or power that has a `moving` symbol, innermost first.

    With each comes whether it may be singular at 0, as a divisor is.
    """
    for part in sympy.postorder_traversal(expr):
        if part.is_Pow and part.has(*moving) and not (part.exp.is_Integer and part.exp > 0):
            yield from ((part.base, not (part.exp.is_number and part.exp > 0)), (part.exp, False))
        elif isinstance(part, sympy.Function) and part.has(*moving) and not isinstance(part, sympy.Piecewise):
            yield from ((argument, isinstance(part, sympy.log | sympy.sign)) for argument in part.args)


def _with_known_signs(expr: Expr) -> dict[Expr, Expr]:
    """Return stand-ins that tell SymPy which symbols are positive, negative or merely not zero."""
    nonzero = (own for own in expr.free_symbols if not own.is_Dummy and 0 not in scalar(own).signs())
    return {own: sympy.Dummy(real=True, nonzero=True) for own in nonzero} | signed_symbols(())


def _leading_term(expr: Expr, t: Expr) -> tuple[Expr, bool]:
    """Return the coefficient of the term that dominates as t grows, and whether that term grows too.

    Raises NotFound if the terms cannot be ordered.
    """
    if expr.is_rational_function(t):
        top, bottom = (sympy.Poly(part, t) for part in sympy.cancel(expr).as_numer_denom())
        return top.LC() / bottom.LC(), top.degree() > bottom.degree()
    signed = _with_known_signs(expr)
    leading, order = expr.xreplace(signed).rewrite("tractable", deep=True, limitvar=t), 0
    try:
        while leading.has(t):  # each pass takes out a power of the fastest scale that is left
            leading, power = mrv_leadterm(leading, t)
            order = order or power
        grows = bool(order < 0)
    except _SYMPY_FAILURES:
        raise _not_found() from None
    return leading.rewrite("intractable", deep=True).xreplace({new: own for own, new in signed.items()}), grows


def _at_infinity(expr: Expr, t: Expr) -> Expr:
    """Return SymPy's limit as t grows, having told it the signs of the other symbols."""
    if isinstance(expr, sympy.Piecewise):
        return sympy.Piecewise(*((_at_infinity(value, t), when) for value, when in expr.args))
    signed = _with_known_signs(expr)
    try:
        found = sympy.limit(expr.xreplace(signed), t, INFINITY)
    except _SYMPY_FAILURES:
        raise _not_found() from None
    # SymPy hides the unknown sign in the limit of atan(a·t) in complex logarithms.
    if found.has(sympy.Limit, sympy.AccumBounds, sympy.nan) or (found.has(sympy.I) and is_plainly_real(expr)):
        raise _not_found()
    if not is_finite(found):
        is_infinite = any(factor in (INFINITY, -INFINITY, sympy.zoo) for factor in sympy.Mul.make_args(found))
        raise DoesNotExist("It grows without bound.") if is_infinite else _not_found()
    return found.xreplace({stand_in: own for own, stand_in in signed.items()})


def _not_found() -> NotFound:
    return NotFound("Its limit could not be found.", "Give any other symbols values with --set.")
