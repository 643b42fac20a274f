"""The bridge to SymPy: its expressions as text in our grammar, and as balls. No text is ever handed to SymPy."""

import operator
from collections.abc import Callable, Mapping
from functools import lru_cache, partial, reduce
from itertools import combinations

import sympy
from flint import acb, arb, ctx, fmpq
from sympy.printing.precedence import PRECEDENCE
from sympy.printing.str import StrPrinter

from lmscli.algebra.aggregates import Aggregate, Member
from lmscli.algebra.expression import Expr
from lmscli.algebra.function_table import BY_SYMPY_NAME, FUNCTIONS
from lmscli.algebra.magnitudes import ORDER, Magnitudes, binary_exponent, bits_lacking
from lmscli.algebra.scope import InDoubt, assumed
from lmscli.errors import NotFound
from lmscli.syntax.vocabulary import written_name

_FIRST_BITS, _SECOND_BITS, _ZERO_MARGIN = 256, 4096, 3400
_MOST_BITS, _MOST_SAMPLE_BITS = 2**20, 2**18  # a constant is evaluated once, and an identity at many points
_MOST_FURTHER_ORDERS = 26
_LEAST_PRECISIONS = 3
_REAL_ON_THE_RIGHT = {"log", "Ci", "expint", "besseli", "besselj", "besselk", "uppergamma", "lowergamma"}
RELATIONS = {"=": sympy.Eq, "!=": sympy.Ne, "<": sympy.Lt, "<=": sympy.Le, ">": sympy.Gt, ">=": sympy.Ge}


def symbol(name: str) -> Expr:
    """Return SymPy's real symbol of this name."""
    return sympy.Symbol(name, real=True)


class Mod(sympy.Mod):
    """SymPy's Mod, less its rules for a Mod inside a Mod: 1.14 squares the inner one in Mod(2*Mod(n, 3), 5).

    It is a class, so that the rules stay off when a substitution builds the expression again.
    """

    @classmethod
    def eval(cls, dividend: Expr, divisor: Expr) -> Expr | None:
        """Return SymPy's simplification, or None to leave a nested Mod as it is."""
        return None if dividend.has(sympy.Mod) else super().eval(dividend, divisor)


def function(name: str) -> Callable[..., Expr]:
    """Return the SymPy constructor of one of the grammar's functions."""
    entry = FUNCTIONS[name]
    if callable(entry.sympy):
        return partial(entry.sympy, sympy)
    return Mod if name == "mod" else getattr(sympy, entry.sympy_name)


def _our_name(call: Expr) -> str:
    """Return the grammar's name for the outermost function of an expression, or SymPy's if the grammar has none."""
    name = type(call).__name__
    return BY_SYMPY_NAME[name].name if name in BY_SYMPY_NAME else name


def rational(value: fmpq) -> Expr:
    """Return a FLINT rational as SymPy's."""
    return sympy.Rational(int(value.p), int(value.q))


def is_finite(expr: Expr) -> bool:
    """Return whether the expression holds no infinity and no NaN."""
    return not expr.has(sympy.nan, sympy.zoo, sympy.oo, -sympy.oo)


def real_domain(expr: Expr) -> list[Expr]:
    """Return values that, if none is negative, make the outermost function or power real for real arguments."""
    if expr.is_Pow:
        return [] if _is_integer(expr.exp) else [expr.base]
    name = type(expr).__name__
    if name in ("asin", "acos", "atanh"):
        is_bounded = isinstance(expr.args[0], (sympy.sin, sympy.cos, sympy.tanh, sympy.erf))
        return [] if is_bounded and expr.free_symbols else [1 + expr.args[0], 1 - expr.args[0]]
    if name in ("asinh", "atan"):
        return [1 + expr.args[0] ** 2]  # their cuts lie on the imaginary axis
    if name == "acosh":
        return [expr.args[0] - 1]
    if name == "polylog":
        return [1 - expr.args[1]]
    if name in ("besseli", "besselj", "uppergamma", "lowergamma") and _is_integer(expr.args[0]):
        return [] if name.startswith("bessel") or expr.args[0].is_positive else [expr.args[1]]
    return [expr.args[-1]] if name in _REAL_ON_THE_RIGHT else []


def _is_integer(expr: Expr) -> bool:
    if expr.is_Rational:
        return bool(expr.is_Integer)
    integers = {free: sympy.Dummy(integer=True) for free in expr.free_symbols if free.name in assumed().integers}
    return bool(expr.xreplace(integers).is_integer)


def conjugate(expr: Expr) -> Expr:
    """Return the complex conjugate, which is `expr` itself if each of its parts is real.

    Symbols are real, and so is a function of them whose domain they could meet: that is a condition of the answer.
    """
    if expr is sympy.I:
        return -expr
    if not expr.args or isinstance(expr, (sympy.Abs, sympy.re, sympy.im, sympy.arg)):
        return expr
    if isinstance(expr, sympy.conjugate):
        return expr.args[0]
    if any(not margin.free_symbols and _may_be_on_cut(margin) for margin in real_domain(expr)):
        return sympy.conjugate(expr, evaluate=False)
    # Away from its branch cut, each function takes conjugate arguments to the conjugate value.
    mirrored = tuple(map(conjugate, expr.args))
    return expr if mirrored == expr.args else expr.func(*mirrored)


def _may_be_on_cut(margin: Expr) -> bool:
    if margin.is_Rational:
        return margin.p < 0
    if not is_finite(margin):
        return False
    value = decided_ball(margin)
    return value.real < 0 and value.imag.contains(0)


class _Printer(StrPrinter):
    def _print_Symbol(self, expr: Expr) -> str:
        return written_name(expr.name)

    _print_Dummy = _print_Symbol

    def _print_ImaginaryUnit(self, expr: Expr) -> str:
        return "i"

    def _print_Exp1(self, expr: Expr) -> str:
        return "e"

    def _print_EulerGamma(self, expr: Expr) -> str:
        return "(-digamma(1))"

    def _print_Infinity(self, expr: Expr) -> str:
        return "inf"

    def _print_NegativeInfinity(self, expr: Expr) -> str:
        return "-inf"

    def _as_ordered_terms(self, expr: Expr, order: str | None = None) -> list[Expr]:
        """`b - a` reads better than `-a + b`, and a sum over an index reads best at the end."""
        terms = sorted(super()._as_ordered_terms(expr, order), key=lambda term: term.has(Aggregate))
        divisors = [sympy.fraction(term)[1].as_base_exp()[0] for term in terms]
        if len(set(divisors)) == len(terms) >= _LEAST_PRECISIONS and all(own.is_Symbol for own in divisors):
            terms = [term for _, term in sorted(zip(map(str, divisors), terms, strict=True))]
        first = next((term for term in terms if not term.could_extract_minus_sign()), terms[0])
        return [first, *(term for term in terms if term is not first)]

    def _print_Pow(self, expr: Expr, rational: bool = False) -> str:
        if expr.exp.is_Integer and expr.exp < -1:
            return f"1/{self._print(sympy.Pow(expr.base, -expr.exp, evaluate=False))}"
        return str(super()._print_Pow(expr, rational))

    def _print_Function(self, expr: Expr) -> str:
        return f"{_our_name(expr)}({self.stringify(expr.args, ', ')})"

    _print_LatticeOp = _print_Function

    def _print_Piecewise(self, expr: Expr) -> str:
        parts = [part for value, when in expr.args for part in ((value,) if when is sympy.true else (when, value))]
        return f"if({self.stringify(parts, ', ')})"

    def _print_Relational(self, expr: Expr) -> str:
        return f"{self._print(expr.lhs)} {'=' if expr.rel_op == '==' else expr.rel_op} {self._print(expr.rhs)}"

    def _print_And(self, expr: Expr) -> str:
        rest = list(expr.args)
        chains: list[str] = []
        # A pair about the same left side is tried first: that side is what the condition is about.
        for pair in sorted(combinations(expr.args, 2), key=lambda pair: pair[0].args[:1] != pair[1].args[:1]):
            if all(part in rest for part in pair) and (chain := _chained(self, pair)):
                rest, chains = [part for part in rest if part not in pair], [*chains, chain]
        return " and ".join([*chains, *map(self._operand, rest)])

    def _print_Or(self, expr: Expr) -> str:
        return " or ".join(self._operand(part) for part in expr.args)

    def _print_ITE(self, expr: Expr) -> str:
        test, then, otherwise = expr.args
        return self._print((test & then) | (~test & otherwise))

    def _print_Not(self, expr: Expr) -> str:
        return f"not ({self._print(expr.args[0])})"

    def _operand(self, expr: Expr) -> str:
        return self._print(expr) if expr.is_Relational else self.parenthesize(expr, PRECEDENCE["Atom"])


def _chained(printer: _Printer, pair: tuple[Expr, Expr]) -> str:
    """`0 <= x < 1` for a pair of inequalities about one middle term."""
    if all(getattr(part, "rel_op", "=")[0] in "<>" for part in pair):
        for lower, upper in (pair, pair[::-1]):
            if lower.gts == upper.lts and lower.gts.free_symbols:
                first, second = ("<" + part.rel_op[1:] for part in (lower, upper))
                return " ".join(map(printer._print, (lower.lts, first, lower.gts, second, upper.gts)))
    return ""


def expression_text(expr: Expr) -> str:
    """Return an expression or a condition as our grammar reads it."""
    return _Printer().doprint(expr).replace("**", "^")


def in_reciprocals(expr: Expr) -> Expr:
    """Return (a·y·z + b·x·z + c·x·y)/(y·z + x·z + x·y) as (a/x + b/y + c/z)/(1/x + 1/y + 1/z), as books print it.

    Any other expression is unchanged. The form is that of a mean weighted by three or more precisions.
    """
    top, bottom = sympy.fraction(expr) if expr.is_Mul else (expr, sympy.S.One)
    if not bottom.is_Add or len(bottom.args) < _LEAST_PRECISIONS or not expr.is_rational_function():
        return expr
    factors = [set(sympy.Mul.make_args(term.as_coeff_Mul()[1])) for term in bottom.args]
    shared = {own for own in set().union(*factors) if sum(own in each for each in factors) == len(factors) - 1}
    if len(shared) != len(factors) or any(len(shared - each) != 1 for each in factors):
        return expr
    scale = sympy.Mul(*shared)
    above, below = (
        sympy.Add(*(term / scale for term in sympy.Add.make_args(sympy.expand_mul(part)))) for part in (top, bottom)
    )
    return min(expr, above / below, key=lambda own: sum(part.is_Symbol for part in sympy.preorder_traversal(own)))


def holds_at(condition: Expr, values: Mapping[Expr, Expr]) -> bool:
    """Return whether the condition holds at these values. A comparison of something undefined or complex does not."""
    try:
        filled = condition.xreplace(values)
    except TypeError:
        return False
    if filled.free_symbols:
        return False
    # SymPy leaves a comparison open when its sides agree to a hundred digits.
    return filled.xreplace({each: _compared(each) for each in filled.atoms(sympy.Rel)}) is sympy.true


def _compared(relation: Expr) -> Expr:
    difference = decided_ball(relation.lhs - relation.rhs)
    if not difference.is_finite() or not difference.imag.is_zero():
        return sympy.false
    return relation.func(0 if difference.is_zero() else 1 if difference.real > 0 else -1, 0)


def ball_of(expr: Expr, values: Mapping[Expr, Expr] | None = None, magnitudes: Magnitudes | None = None) -> acb:
    """Return the expression at the working precision, with rational `values` for its symbols.

    Undefined values are NaN. The size of each part is added to `magnitudes`. Raises NotFound for a function that has
    no ball arithmetic.
    """
    values = values or {}
    if isinstance(expr, Aggregate):
        return expr.ball(values, partial(ball_of, magnitudes=magnitudes))
    if isinstance(expr, Member):
        expr = expr.sampled(values)
    if expr.is_Symbol:
        expr = values[expr]
    if expr.is_Rational:
        if magnitudes:
            magnitudes.add_bits(max(expr.p.bit_length(), expr.q.bit_length()))
        return acb(arb(fmpq(expr.p, expr.q)))
    if expr in _CONSTANTS:
        return _CONSTANTS[expr]()
    if isinstance(expr, sympy.Piecewise):
        taken = next((value for value, when in expr.args if holds_at(when, values)), sympy.nan)
        return ball_of(taken, values, magnitudes)
    name = _our_name(expr)
    if not (expr.is_Add or expr.is_Mul or expr.is_Pow or name in FUNCTIONS):
        if (filled := expr.xreplace(values)) != expr:
            return ball_of(filled, None, magnitudes)
        raise NotFound(f"Cannot compute {expression_text(expr)} to certain digits.")
    first, *rest = (ball_of(argument, values, magnitudes) for argument in expr.args)
    if expr.is_Pow:
        value = first ** (int(expr.exp) if expr.exp.is_Integer else rest[0])
    elif expr.is_Add or expr.is_Mul:
        value = reduce(operator.add if expr.is_Add else operator.mul, rest, first)
    elif name == "floor":
        value = _floor(expr.args[0], first, values)
    elif name == "ceil":
        value = -_floor(-expr.args[0], -first, values)
    elif name == "mod":
        value = first - rest[0] * _floor(expr.args[0] / expr.args[1], first / rest[0], values)
    elif name == "sign" and first.is_finite() and first.contains(0):
        value = decided_ball(expr.args[0], values).sgn()
    else:
        value = FUNCTIONS[name].ball(first, *rest)
    if magnitudes:
        magnitudes.add_call(name, [first, *rest], [value])
    return value


def _floor(expr: Expr, ball: acb, values: Mapping[Expr, Expr]) -> acb:
    """Return the floor of an expression, given its ball. If that holds an integer, their difference decides."""
    nearest = (
        ball.real.unique_fmpz() if ball.is_finite() and ball.rad() < 0.25 and binary_exponent(ball) < ctx.prec else None
    )
    if nearest is None:
        return acb(ball.real.floor())
    return acb(nearest - 1 if decided_ball(expr - int(nearest), values).real < 0 else nearest)


_CONSTANTS: dict[Expr, Callable[[], acb]] = {
    sympy.pi: acb.pi,
    sympy.E: lambda: acb(1).exp(),
    sympy.I: lambda: acb(0, 1),
    sympy.EulerGamma: lambda: acb(arb.const_euler()),
    sympy.Catalan: lambda: acb(arb.const_catalan()),
    sympy.GoldenRatio: lambda: (1 + acb(5).sqrt()) / 2,
} | dict.fromkeys([sympy.nan, sympy.zoo, sympy.oo, -sympy.oo], lambda: acb(arb.nan()))


def decided_ball(expr: Expr, values: Mapping[Expr, Expr] | None = None) -> acb:
    """Return a ball for the value in which each part, real and imaginary, either excludes zero or is exactly zero.

    The precision follows the magnitudes met, and a part is zero if it is tiny beside them all. An undefined value is
    NaN. Raises InDoubt if the highest precision does not decide.
    """
    found = _decided_ball(expr, frozenset((values or {}).items()))
    if found is None:
        raise InDoubt
    return found


@lru_cache(maxsize=4096)
def _decided_ball(expr: Expr, point: frozenset[tuple[Expr, Expr]]) -> acb | None:
    values, most = dict(point), _MOST_SAMPLE_BITS if point else _MOST_BITS
    with ctx.workprec(_FIRST_BITS):
        value = ball_of(expr, values)
    if value.is_finite() and not _doubtful_parts(value):
        return value
    # A sum of n values of a function can cancel to the order n − 1, as a finite difference does.
    order = ORDER + min(len(expr.atoms(sympy.Function)), _MOST_FURTHER_ORDERS)
    bits, earlier = _SECOND_BITS, arb("inf")
    while True:
        magnitudes = Magnitudes()
        with ctx.workprec(bits):
            value = ball_of(expr, values, magnitudes)
        zero_bits = magnitudes.zero_bits(_ZERO_MARGIN, order)
        if not value.is_finite():
            if bits >= min(zero_bits, _MOST_SAMPLE_BITS):
                return value
            bits = min(8 * bits, most)
            continue
        if not (doubtful := _doubtful_parts(value)):
            return value
        bound = max(part.abs_upper() for part in doubtful)
        if not (lacking := bits_lacking(bound, zero_bits, bits)):
            return acb(*(0 if part.contains(0) else part for part in (value.real, value.imag)))
        if bits >= most or (bits >= zero_bits and not bound < earlier):
            return None
        bits, earlier = int(min(max(bits + lacking + 64, 2 * bits), 8 * bits, most)), bound


def _doubtful_parts(value: acb) -> list[arb]:
    return [part for part in (value.real, value.imag) if part.contains(0) and not part.is_zero()]
