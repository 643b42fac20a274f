"""One integral or sum, numerically, to the digits that are wanted.

Integrals use the double-exponential rule, which tolerates singular and infinite ends. The radius is the change made by
the last halving of the step, far more than the error of a rule that doubles its digits each time.
"""

from collections.abc import Callable
from functools import partial
from itertools import pairwise

import sympy
from flint import acb, arb, ctx, fmpq

from lmscli.algebra.scope import current
from lmscli.algebra.symbolic import rational
from lmscli.errors import NoAnswer
from lmscli.probability.atoms import INFINITY, Expr, Pending, Stepped, Unsettled
from lmscli.probability.expansion import coefficients, linear_parts, reduced
from lmscli.probability.numeric import ball, in_balls
from lmscli.probability.roots import falling_roots

_LEVELS = 10
_REACH = 7  # of the rule's own variable: exp(−π·sinh 7) is 1e-748
_PROBED = 19  # quarters of the same, which reach 1e30
_MOST_DIGITS = 100
_MOST_BITS = 8192
_MOST_TERMS = 200_000
_SPREAD = 6
_HIGH_POWER = 20
_WOBBLE = 1000  # terms may rise by this factor without being a new hump
_FARTHEST = 10**7
_MOST_MARKS = 4
_DRIFT = 1e-4
_MOST_BELLS = 16
_GRID = 200
_LEAST_FALL = 1.2  # from one block of terms to the next, which is twice as long
_NARROW = fmpq(1, 10)


def unsettled() -> NoAnswer:
    return Unsettled("No closed form was found, and numerically it does not settle: it may be infinite, or not exist.")


def landmarks(integrand: Expr, index: Expr, ends: tuple[Expr, Expr] | None = None) -> list[Expr]:
    """The middle and flanks of each bell, which a rule could step over, and each place where there may be a kink.

    Between the `ends`, if they are given, the bells that have no formula are searched for too.
    """
    divisors = [part.base for part in integrand.atoms(sympy.Pow) if part.exp.is_negative]
    bells = []
    for exponent in sympy.ordered({e for part in (integrand, *divisors) for e in _exponents(part, index)}):
        if len(found := coefficients(exponent, index) or []) == 3 and not found[2].is_positive:
            bells.append((reduced(-found[1] / (2 * found[2])), 1 / sympy.sqrt(abs(2 * found[2]))))
        elif len(found) not in (1, 2, 3) and ends and exponent.free_symbols == {index}:
            bells += _narrow_bells(exponent, index, ends)
    for part in sympy.ordered(integrand.atoms(sympy.erf, sympy.erfc)):
        if len(found := coefficients(part.args[0], index) or []) == 2:
            bells.append((reduced(-found[0] / found[1]), 1 / abs(found[1])))
    for product in sympy.ordered(integrand.atoms(sympy.Mul)):
        bells += _power_bell(product, index)
    marks = [middle + side * _SPREAD * width for middle, width in bells for side in (-1, 0, 1)]
    sharp = [part.base for part in integrand.atoms(sympy.Pow) if not (part.exp.is_Integer and part.exp > 0)]
    for inner in sympy.ordered({*sharp, *(part.args[0] for part in integrand.atoms(sympy.log, sympy.Abs))}):
        if len(found := coefficients(inner, index) or []) in (2, 3):
            marks.append(reduced(-found[-2] / ((len(found) - 1) * found[-1])))
    return list(dict.fromkeys(marks))


def _narrow_bells(exponent: Expr, index: Expr, ends: tuple[Expr, Expr]) -> list[tuple[Expr, Expr]]:
    """The tops of exp(exponent), as where g(Θ) meets its noisy observation."""
    if exponent.has(Pending, Stepped, sympy.Abs, sympy.sign, sympy.floor, sympy.ceiling):
        return []
    low, high = (ball(end).real.mid().fmpq() if end.is_finite else None for end in ends)
    if low is not None and high is not None:
        places = [low + (high - low) * fmpq(step, _GRID) for step in range(_GRID + 1)]
    else:
        start, sides = (low, [1]) if low is not None else (high, [-1]) if high is not None else (fmpq(0), [1, -1])
        places = [start + side * fmpq(21, 20) ** power for power in range(-_GRID, _GRID) for side in sides]
    bells = []
    for top in falling_roots(exponent.diff(index), index, places):
        curve = ball(exponent.diff(index, 2).xreplace({index: top})).real
        if curve < 0:
            middle, width = ball(top).real, (-curve).rsqrt()
            bells.append((rational(middle.mid().fmpq()), rational(width.mid().fmpq())))
    return bells if len(bells) <= _MOST_BELLS else []


def _power_bell(product: Expr, index: Expr) -> list[tuple[Expr, Expr]]:
    """The middle and width of a gamma or beta density with a high power."""
    powers = [(part.base, part.exp) for part in product.args if part.is_Pow and part.exp.is_number]
    high = [(base, power) for base, power in powers if power > _HIGH_POWER and linear_parts(base, index)]
    if not high:
        return []
    rate = sympy.Add(*(part.args[0].diff(index) for part in product.args if isinstance(part, sympy.exp)))
    slope = reduced(rate + sympy.Add(*(power * base.diff(index) / base for base, power in high)))
    if not (line := linear_parts(slope.as_numer_denom()[0], index)):
        return []
    middle = -line[1] / line[0]
    return [(middle, 1 / sympy.sqrt(abs(slope.diff(index).xreplace({index: middle}))))]


def _exponents(expr: Expr, index: Expr) -> set[Expr]:
    """The whole exponent of each term, were the expression multiplied out."""
    if isinstance(expr, sympy.exp):
        return {sympy.expand(expr.args[0]).as_independent(index, as_Add=True)[1]}
    if expr.is_Add:
        return set().union(*(_exponents(part, index) for part in expr.args))
    if expr.is_Pow and expr.exp.is_Rational:
        inner = _exponents(expr.base, index)
        return {expr.exp * exponent for exponent in inner} if expr.exp > 0 or len(inner) == 1 else {sympy.S.Zero}
    found = {sympy.S.Zero}
    for part in expr.args if expr.is_Mul else ():
        own = _exponents(part, index)
        found = {a + b for a in found for b in own} if len(found) * len(own) <= _MOST_BELLS else found | own
    return found


def single(expr: Pending) -> arb:
    integrand, index, low, high = expr.args
    digits = min(current().digits, _MOST_DIGITS) + 4
    function = in_balls(integrand)
    with ctx.workprec(4 * digits + 60):
        tolerance = arb(10) ** -digits
        if index.is_integer:
            return _sum(lambda k: _sharp(lambda: function({index: acb(k)}), arb(0)), low, high, tolerance)
        ends = [ball(end).real if end.is_finite else end for end in (low, high)]
        marks = sorted({ball(mark).real.mid().fmpq() for mark in landmarks(integrand, index, (low, high))})
        unit, marks = _tail_unit(marks), _thinned(marks)
        inside = [
            rational(mark)
            for mark in marks
            if (low == -INFINITY or ends[0] < mark) and (high == INFINITY or mark < ends[1])
        ]
        cuts = [low, *(inside or [sympy.S.Zero] * (low == -INFINITY and high == INFINITY)), high]
        parts = [_Stretch(lambda x: function({index: acb(x)}), pair, unit) for pair in pairwise(cuts)]
        return _integral(parts, tolerance)


def _tail_unit(marks: list[fmpq]) -> fmpq:
    """The scale of an endless stretch. Beside narrow bells, one of 1 would put its first node far past them."""
    width = max(marks[1] - marks[0], marks[-1] - marks[-2]) / _SPREAD if len(marks) > 2 else _NARROW
    return width if fmpq(1, 10**12) < width < _NARROW else fmpq(1)


def _thinned(marks: list[fmpq]) -> list[fmpq]:
    """Of many marks, those in an evenly crowded stretch are dropped; one at the edge of a wide gap stays."""
    finest = min((b - a for a, b in pairwise(marks)), default=0)
    while len(marks) > _MOST_MARKS:
        place = min(range(1, len(marks) - 1), key=lambda index: marks[index + 1] - marks[index - 1])
        if marks[place + 1] - marks[place - 1] > 2 * _SPREAD * finest:
            break
        marks = marks[:place] + marks[place + 1 :]
    return marks


def _sharp(compute: Callable[[], acb], slack: arb) -> arb:
    """Near an end, or where terms cancel, a value can need far more than the working precision."""
    bits = wanted = ctx.prec
    while True:
        with ctx.workprec(bits):
            value = compute()
        if bits > _MOST_BITS or (
            value.is_finite() and (value.rad() <= slack or value.rel_accuracy_bits() > wanted // 2)
        ):
            return value.real
        bits *= 3


class _Stretch:
    """The rule on one interval with at least one finite end."""

    def __init__(self, function: Callable[[arb], acb], ends: tuple[Expr, Expr], unit: fmpq) -> None:
        self.function, self.unit = function, unit
        self.ends = [in_balls(end) if end.is_finite else None for end in ends]
        self.total = self.size = self.tail = self.growth = arb(0)
        self.change = arb("inf")
        self.level = -1
        self.reach = {1: float(_REACH), -1: float(_REACH)}

    def _term(self, place: float) -> acb:
        low, high = (end({}).real if end else None for end in self.ends)
        swing, pace = arb.pi() / 2 * arb(place).sinh(), arb.pi() / 2 * arb(place).cosh()
        if low is None or high is None:
            distance = swing.exp() * self.unit
            return self.function(high - distance if low is None else low + distance) * distance * pace
        distance = (high - low) / (1 + (2 * abs(swing)).exp())
        return (
            self.function(low + distance if place < 0 else high - distance)
            * (high - low)
            * pace
            / 2
            / swing.cosh() ** 2
        )

    def refine(self, negligible: arb) -> None:
        """Halve the step. The first pass also finds how far out the terms matter."""
        self.level += 1
        step, added, size = 0.25 / 2**self.level, arb(0), arb(0)
        for side in (1, -1):
            place, small, last = step if self.level or side < 0 else 0.0, 0, arb(0)
            while place <= self.reach[side]:
                value = _sharp(partial(self._term, side * place), negligible * (self.size + size))
                if not value.is_finite():
                    if self.level or place < 2:
                        raise unsettled()
                    self.reach[side], self.tail = place - step, self.tail + abs(last)
                    break
                added, size, last = added + value, size + abs(value).upper(), value
                if not self.level:
                    small = small + 1 if place > 1.5 and abs(value).upper() < negligible * size else 0
                    if small == 2 or place + step > _REACH:
                        self.reach[side], self.tail = place, self.tail + abs(value)
                        # It can rise again, as exp(x³/1000 − x²/2) does.
                        farther = (side * far / 4 for far in range(int(4 * place) + 1, _PROBED))
                        if None in self.ends and any(abs(self._term(far)) > size for far in farther):
                            raise unsettled()
                place += step * (2 if self.level else 1)
        total = self.total / 2 + added * step
        self.change = abs(total - self.total).upper() if self.level else self.change
        self.growth = (size * step - self.size / 2).upper()
        self.total, self.size = total, self.size / 2 + size * step


def _integral(parts: list[_Stretch], tolerance: arb) -> arb:
    for level in range(_LEVELS):
        size = sum((part.size for part in parts), arb(0))
        for part in parts:
            if level < 3 or not (part.change <= tolerance * size and abs(part.growth) <= _DRIFT * size):
                part.refine(tolerance / 10**6)
    total, size, error = (
        sum(values, arb(0)) for values in zip(*((p.total, p.size, p.change + p.tail) for p in parts), strict=True)
    )
    # Either side of a pole can cancel the other, but the integral of the absolute value then goes on growing.
    if not (error <= size / 10**5 and all(abs(part.growth) <= _DRIFT * size for part in parts)):
        raise unsettled()
    # A rule that is still converging slowly can be further out than its last change.
    return total + arb(0, (error * (1 if error <= 10 * tolerance * size else 100)).upper())


def _sum(term: Callable[[int], arb], low: Expr, high: Expr, tolerance: arb) -> arb:
    if low == -INFINITY:
        top = high if high.is_finite else sympy.S.Zero
        rest = _sum(term, top + 1, high, tolerance) if top != high else 0
        return _sum(lambda k: term(-k), -top, INFINITY, tolerance) + rest
    start, total, size = int(low), arb(0), arb(0)
    if high.is_finite and high - low < _MOST_TERMS:
        return sum(map(term, range(start, int(high) + 1)), arb(0))
    sums: list[arb] = []
    block, before = 32, arb(0)
    while start - low < _MOST_TERMS:
        values = [term(k) for k in range(start, start + block)]
        added = sum((abs(value).upper() for value in values), arb(0))
        total, size, start = total + sum(values, arb(0)), size + added, start + block
        if not size.is_finite():
            break
        if sums and added < tolerance * size and _stays_small(term, start, high, tolerance * size):
            return total + arb(0, (2 * added).upper())
        sums.append(total)
        # Alternating terms can settle where their sizes do not, and the mean then does not exist.
        is_shrinking, before = before > _LEAST_FALL * added, added
        if (
            high == INFINITY
            and len(sums) >= 9
            and is_shrinking
            and (found := _extrapolated(sums, tolerance)) is not None
        ):
            return found
        block = start - int(low)
    raise unsettled() if high == INFINITY else NoAnswer(f"It has no closed form, and more than {_MOST_TERMS:,} terms.")


def _stays_small(term: Callable[[int], arb], start: int, high: Expr, negligible: arb) -> bool:
    """A mixture can have a second hump far beyond the first. Its flank shows as a rise, however small."""
    place, previous = max(start, 20), negligible
    while place < min(high, _FARTHEST):
        value = abs(term(place))
        if value > previous and not previous.is_zero():
            return False
        place, previous = place * 5 // 4, value.upper() * _WOBBLE if value.is_finite() else previous
    return True


def _extrapolated(sums: list[arb], tolerance: arb) -> arb | None:
    """The limit of sums of 2ⁿ terms whose tail falls as a power, by Richardson's method."""
    ratio = (sums[-2] - sums[-3]) / (sums[-1] - sums[-2])
    if not (ratio.is_finite() and _LEAST_FALL < ratio < 2**40):
        return None
    measured = float(ratio.log() / arb(2).log())
    order = round(2 * measured) / 2
    if abs(order - measured) > 0.05:
        return None
    column, best = sums, None
    while len(column) > 2:
        factor = arb(2) ** order
        column = [(factor * fine - coarse) / (factor - 1) for coarse, fine in pairwise(column)]
        error, order = 10 * abs(column[-1] - column[-2]).upper(), order + 1
        best = (error, column[-1]) if best is None or error < best[0] else best
    if best is None or not best[0] < (tolerance if len(sums) < 11 else arb(1e-8)) * abs(best[1]):
        return None
    return best[1] + arb(0, best[0].upper())
