"""A function of one variable, enclosed on balls that may be wide.

Plain ball arithmetic forgets that every x in a formula is the same x, so terms that cancel blow the enclosure up.
Exponents are therefore added before exp is taken, polynomials are expanded about the ball's centre, and a divisor whose
terms cancel is enclosed by its Taylor polynomial.
"""

import math
from collections.abc import Callable
from functools import cached_property, partial

import sympy
from flint import acb, acb_poly, arb, ctx

from lmscli.calculus.atoms import Expr, Stepped
from lmscli.calculus.quadrature.analytic import ANALYTIC, ANYWHERE, NAN, LogScaled, Value, integer_power, plain, total
from lmscli.calculus.quadrature.compiling import Compiled, as_constant, compiled, constant_ball, not_computable

_MOST_ORDER = 4
_MOST_DEGREE = 200
_MOST_OPERATIONS = 600  # in a derivative
_ROUNDING_BITS = 30
_NOT_SMOOTH = (Stepped, sympy.Abs, sympy.sign, sympy.floor, sympy.ceiling, sympy.Mod, sympy.Max, sympy.Min)
Operation = Callable[..., Value]


class Enclosure:
    """An expression in `variable` as a list of steps, in which each distinct part is computed once.

    Calling it gives a ball that holds every value on the ball `x`, or NaN. With `analytic`, it is NaN unless the
    function is analytic there; without, `x` must be real.
    """

    def __init__(self, expr: Expr, variable: Expr, expands_divisors: bool = True) -> None:
        self.expr, self.variable = expr, variable
        self.calls = 0
        self._places = {variable: 0}
        self._constants: dict[int, Expr] = {}
        self._steps: list[tuple[int, Operation, Operation, list[int]]] = []
        self._registers: dict[int, list[Value]] = {}
        self._last: list[Value] = []
        powers = (part for part in expr.atoms(sympy.Pow) if not (part.exp.is_Integer and part.exp > 0))
        self._divisors = {part.args[0] for part in (*powers, *expr.atoms(sympy.log)) if expands_divisors}
        self._result = self._place(expr)

    @property
    def size(self) -> int:
        """The number of operations in one evaluation, as a measure of its cost."""
        return len(self._steps) + 1

    def __call__(self, x: Value, analytic: bool = False) -> acb:
        return plain(self.value(x, analytic))

    def value(self, x: Value, analytic: bool = False) -> Value:
        """Return the enclosure in the form that best keeps a wide one clear of zero."""
        self.calls += 1
        if ctx.prec not in self._registers:
            known = self._registers[ctx.prec] = [NAN] * len(self._places)
            for place, number in self._constants.items():
                known[place] = constant_ball(number)
        values = self._last = self._registers[ctx.prec].copy()
        values[0] = x
        for place, anywhere, if_analytic, arguments in self._steps:
            values[place] = (if_analytic if analytic else anywhere)(*[values[each] for each in arguments])
        return values[self._result]

    def last_parts(self) -> list[tuple[Expr, Value]]:
        """Return each part of the formula that holds the variable, with its value in the last call."""
        return [(expr, self._last[place]) for expr, place in self._places.items() if place not in self._constants]

    @cached_property
    def derivative(self) -> "Enclosure | None":
        """The derivative, unless the function has steps or kinks, or the derivative has no short formula."""
        if self.expr.has(*_NOT_SMOOTH) or self.size > _MOST_OPERATIONS:
            return None
        slope = self.expr.diff(self.variable)
        kinds = {type(part).__name__ for part in slope.atoms(sympy.Function) if part.free_symbols}
        is_known = kinds <= ANYWHERE.keys() and not slope.has(sympy.Derivative)
        return Enclosure(slope, self.variable, expands_divisors=False) if is_known else None

    def _place(self, expr: Expr) -> int:
        if expr not in self._places:
            step = self._step(expr) if expr.free_symbols else None
            self._places[expr] = len(self._places)
            if step:
                self._steps.append((self._places[expr], *step))
            else:
                self._constants[self._places[expr]] = expr
        return self._places[expr]

    def _step(self, expr: Expr) -> tuple[Operation, Operation, list[int]]:
        name, parts = type(expr).__name__, list(expr.args)
        if name not in ANYWHERE:
            raise not_computable(expr)
        if expr.is_Pow and expr.exp.is_Integer:
            power = partial(integer_power, power=int(expr.exp))
            return power, power, [self._place(expr.base)]
        if isinstance(expr, sympy.floor | sympy.ceiling):
            # One division, last, so that an integer quotient comes out exactly.
            top, bottom = map(self._place, parts[0].as_numer_denom())
            return _of_quotient(ANYWHERE[name]), _of_quotient(ANALYTIC[name]), [top, bottom]
        if expr.is_Mul:
            parts = self._factors(expr)
        places = list(map(self._place, parts))
        if expr.is_Add and sum(bool(part.free_symbols) for part in parts) > 1:
            if _degree(expr) <= _MOST_DEGREE:
                centred = partial(_centred_polynomial, compiled(expr, as_constant, {}), self.variable)
                return centred, centred, [0, *places]
            if expr in self._divisors:
                divisor = _Divisor(expr, self.variable)
                return divisor, divisor, [0, *places]
        return ANYWHERE[name], ANALYTIC[name], places

    def _factors(self, expr: Expr) -> list[Expr]:
        constant, rest = expr.as_independent(self.variable, as_Add=False)
        exponentials, others = sympy.sift(sympy.Mul.make_args(rest), lambda x: isinstance(x, sympy.exp), binary=True)
        if len(exponentials) > 1:
            exponentials = [sympy.exp(sympy.Add(*(part.args[0] for part in exponentials)), evaluate=False)]
        return [*([] if constant == 1 else [constant]), *exponentials, *others]


def _of_quotient(function: Operation) -> Operation:
    return lambda top, bottom: function(plain(top) / plain(bottom))


def _is_wide(x: acb) -> bool:
    """Whether the ball is an interval, and not a point blurred by rounding."""
    return x.rel_accuracy_bits() < ctx.prec - _ROUNDING_BITS


def _degree(expr: Expr) -> float:
    """Return a bound on the degree of a polynomial in its one symbol, and infinity for any other expression."""
    if expr.is_Symbol or not expr.free_symbols:
        return len(expr.free_symbols)
    if expr.is_Add or expr.is_Mul:
        degrees = list(map(_degree, expr.args))
        return max(degrees) if expr.is_Add else sum(degrees)
    return _degree(expr.base) * int(expr.exp) if expr.is_Pow and expr.exp.is_Integer and expr.exp > 0 else math.inf


def _centred_polynomial(polynomial: Compiled, variable: Expr, x: Value, *terms: Value) -> Value:
    written = total(*terms)
    if not (isinstance(x, acb) and _is_wide(x)):
        return written
    centred = polynomial({variable: acb_poly([x.mid(), 1])})(x - x.mid())
    return centred if centred.rad() < plain(written).rad() / 2 else written


class _Divisor:
    """A sum that has to be kept clear of zero although its terms may cancel, as those of eˣ − 1 − x do near 0."""

    def __init__(self, expr: Expr, variable: Expr) -> None:
        self._expr, self._variable = expr, variable

    @cached_property
    def _function(self) -> Enclosure:
        return Enclosure(self._expr, self._variable, expands_divisors=False)

    def __call__(self, x: Value, *terms: Value) -> Value:
        value = total(*terms)
        if isinstance(value, LogScaled) or not value.is_finite() or value.abs_lower() > value.rad():
            return value
        if not (isinstance(x, acb) and _is_wide(x)):
            return value
        function, middle, offset = self._function, x.mid(), x - x.mid()
        polynomial = function(middle, True)
        if not 8 * abs(polynomial) < sum((plain(term).abs_lower() for term in terms), arb(0)):
            return value
        for order in range(1, _MOST_ORDER + 1):
            if polynomial.contains(0) or (derivative := function.derivative) is None:
                break
            function, weight = derivative, offset**order / math.factorial(order)
            if not (found := polynomial + function(x, True) * weight).contains(0):
                return found if self._function(x, True).is_finite() else value
            polynomial += function(middle, True) * weight
        return value
