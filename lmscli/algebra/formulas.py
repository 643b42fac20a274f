"""Symbolic values as quotients of polynomials in *atoms*: symbols, roots, and anything else that is not arithmetic.

FLINT keeps each quotient in lowest terms, so equal rational functions have equal forms and nothing swells.
"""

import re
from collections import defaultdict
from functools import cache, cached_property
from itertools import permutations
from typing import Any

import sympy
from flint import fmpq, fmpq_mpoly_ctx, fmpz

from lmscli import limits
from lmscli.algebra.radicals import Radical, square_root
from lmscli.algebra.symbolic import Expr, conjugate, expression_text, rational
from lmscli.errors import LimitError

Polynomial = Any

_ATOMS: dict[str, Expr] = {}
_SMALL_MULTIPLE = 12  # exp(3x) is exp(x)³, but exp(1.234x) is an atom of its own
_READABLE_TERMS = 300
_MOST_SIMPLIFIED_TERMS = 5_000
_MOST_TERMS = 200_000


@cache
def _variable(atom: Expr) -> str:
    name = f"g{len(_ATOMS)}"
    _ATOMS[name] = atom
    return name


@cache
def _context(variables: frozenset[str]) -> Any:
    order = sorted(variables, key=lambda name: (not _ATOMS[name].is_Symbol, sympy.default_sort_key(_ATOMS[name])))
    return fmpq_mpoly_ctx.get(tuple(order), "lex")


class Formula:
    """Either form, the SymPy expression or the quotient, is made from the other when first needed.

    One made from an expression keeps it, and prints as it was written.
    """

    def __init__(self, expr: Expr = None, quotient: tuple[Polynomial, Polynomial] | None = None) -> None:
        if quotient is None:
            self.expr = expr
        else:
            self.quotient = quotient

    @cached_property
    def quotient(self) -> tuple[Polynomial, Polynomial]:
        """The numerator and the denominator, in lowest terms, as polynomials in the atoms."""
        return _converted(self.expr).quotient

    @cached_property
    def expr(self) -> Expr:
        """The value as a SymPy expression, with numerator and denominator each in its shortest form."""
        self._need_few_terms()
        (top_factor, top), (bottom_factor, bottom) = map(_shortest, self.quotient)
        factor, rest = rational(top_factor / bottom_factor), top / bottom
        if factor < 0 and top.is_Add and not all(term.could_extract_minus_sign() for term in (-top).args):
            factor, rest = -factor, (-top) / bottom
        return sympy.Mul(factor, rest, evaluate=False) if rest.is_Add and abs(factor) != 1 else factor * rest

    @property
    def terms(self) -> int:
        """The number of terms in the numerator and the denominator together."""
        return sum(map(len, self.quotient))

    def _need_few_terms(self) -> None:
        if self.terms > _MOST_SIMPLIFIED_TERMS:
            message = f"A symbolic value has {self.terms:,} terms, past the limit of {_MOST_SIMPLIFIED_TERMS:,}."
            raise LimitError(message, "Give some symbols values with --set.")

    def text(self) -> str:
        """Return the value as our grammar reads it."""
        if "expr" in vars(self) or self.terms <= _READABLE_TERMS:
            return expression_text(self.expr)
        # Nobody will read this, so it need not be tidy, and FLINT writes it a hundred times faster.
        names = {_variable(atom): expression_text(atom) for atom in self.atoms}
        names |= {_variable(atom): f"({expression_text(atom)})" for atom in self.atoms if not atom.is_Symbol}
        top, bottom = (re.sub(r"g\d+", lambda found: names[found[0]], str(part)) for part in self.quotient)
        return top if bottom == "1" else f"({top})/({bottom})"

    @cached_property
    def atoms(self) -> list[Expr]:
        """The symbols, roots and function calls in which the value is a quotient of polynomials."""
        top, bottom = self.quotient
        unused = set(top.unused_gens()) & set(bottom.unused_gens())
        return [_ATOMS[name] for name in top.context().names() if name not in unused]

    @cached_property
    def symbols(self) -> frozenset[str]:
        """The names of the free symbols."""
        sources = [self.expr] if "expr" in vars(self) else self.atoms
        return frozenset(free.name for source in sources for free in source.free_symbols)

    def __add__(self, other: "Formula") -> "Formula":
        a, b, c, d = _together(self, other)
        return _lowest(a + c, b) if b == d else _reduced(_times(a, d) + _times(c, b), _times(b, d))

    def __neg__(self) -> "Formula":
        return Formula(quotient=(-self.quotient[0], self.quotient[1]))

    def __mul__(self, other: "Formula") -> "Formula":
        a, b, c, d = _together(self, other)
        return _reduced(_times(a, c), _times(b, d))

    def __truediv__(self, other: "Formula") -> "Formula":
        if sympy.I in other.atoms and _involves_i(other.quotient[0]):
            mirrored = other.conjugate()
            if not _involves_i((size := other * mirrored).quotient[0]):
                return self * mirrored / size
        a, b, c, d = _together(self, other)
        return _reduced(_times(a, d), _times(b, c))

    def __pow__(self, exponent: int) -> "Formula":
        if abs(exponent) > limits.SYMBOLIC_POWER:
            raise LimitError(f"A symbolic power of {exponent} is past the limit of {limits.SYMBOLIC_POWER:,}.")
        result = constant(fmpq(1))
        for bit in bin(abs(exponent))[2:]:
            result = result * result * self if bit == "1" else result * result
        return result if exponent >= 0 else constant(fmpq(1)) / result

    def conjugate(self) -> "Formula":
        """Return the complex conjugate. Symbols are real, and so are functions of them under the stated conditions."""
        if all(conjugate(atom) == atom for atom in self.atoms):
            return self
        return _converted(conjugate(self.expr))

    def factors(self) -> tuple[fmpq, list[tuple[Expr, int]]]:
        """Return the constant factor, and each irreducible factor with its power, negative in the denominator."""
        self._need_few_terms()
        (top_factor, top), (bottom_factor, bottom) = (part.factor() for part in self.quotient)
        powers = [*top, *((factor, -power) for factor, power in bottom)]
        return top_factor / bottom_factor, [(expanded(factor), int(power)) for factor, power in powers]

    def _with_pythagoras(self) -> "Formula":
        """Rewritten by sin² + cos² = 1, if that is shorter."""
        sines = [atom for atom in self.atoms if isinstance(atom, sympy.sin) and "expr" not in vars(self)]
        for sine in (atom for atom in sines if sympy.cos(atom.args[0]) in self.atoms):
            for atom, other in permutations((sine, sympy.cos(sine.args[0]))):
                index = self.quotient[0].context().names().index(_variable(atom))
                top, bottom = (_lowered(part, index, 2, 1 - other**2) for part in self.quotient)
                if not bottom.quotient[0].is_zero() and (candidate := top / bottom).terms < self.terms:
                    return candidate
        return self

    def simplest(self) -> "fmpq | Radical | Formula":
        """Return the value as a rational or a sum of surds if it is one, and otherwise as a formula."""
        top, bottom = self.quotient
        if top.is_constant() and bottom.is_constant():
            return top.leading_coefficient() / bottom.leading_coefficient() if not top.is_zero() else fmpq(0)
        if (shorter := self._with_pythagoras()) is not self:
            return shorter.simplest()
        if not all(map(is_surd, self.atoms)):
            return self
        numerator, denominator = _radical(top), _radical(bottom)
        return numerator / denominator if numerator.combines_with(denominator) and denominator.terms else self


def constant(value: fmpq) -> Formula:
    """Return a rational number as a formula."""
    context = _context(frozenset())
    return Formula(quotient=(context.constant(value), context.constant(1)))


def from_radical(value: Radical) -> Formula:
    """Return a sum of surds as a formula."""
    return _converted(sympy.Add(*(rational(factor) * sympy.sqrt(k) for k, factor in value.terms.items())))


def is_surd(atom: Expr) -> bool:
    """Return whether the atom is i or the square root of an integer."""
    return atom is sympy.I or (atom.is_Pow and atom.base.is_Integer and atom.exp is sympy.S.Half)


def expanded(polynomial: Polynomial) -> Expr:
    """Return a polynomial in the atoms as a SymPy sum of terms."""
    atoms = [_ATOMS[name] for name in polynomial.context().names()]
    return sympy.Add(
        *(
            sympy.Mul(rational(factor), *(atom ** int(power) for atom, power in zip(atoms, powers, strict=True)))
            for powers, factor in polynomial.terms()
        )
    )


def _shortest(polynomial: Polynomial) -> tuple[fmpq, Expr]:
    """A constant and a primitive polynomial, factored unless that is longer."""
    if polynomial.is_zero():
        return fmpq(0), sympy.S.One
    factor, parts = polynomial.factor()
    if sum(len(part) for part, _ in parts if len(part) > 1) > len(polynomial):
        return factor, expanded(polynomial / factor)
    return factor, sympy.Mul(*(expanded(part) ** int(power) for part, power in parts))


def _radical(polynomial: Polynomial) -> Radical:
    atoms = [_ATOMS[name] for name in polynomial.context().names()]
    total = Radical({})
    for powers, factor in polynomial.terms():
        square = sympy.Mul(*(atom ** (2 * int(power)) for atom, power in zip(atoms, powers, strict=True)))
        total += square_root(fmpq(int(square))) * Radical({1: factor})
    return total


def _involves_i(polynomial: Polynomial) -> bool:
    name = _variable(sympy.I)
    return name in polynomial.context().names() and name not in polynomial.unused_gens()


def _together(left: Formula, right: Formula) -> list[Polynomial]:
    parts = [*left.quotient, *right.quotient]
    if parts[0].context() is parts[2].context():
        return parts
    context = _context(frozenset(parts[0].context().names() + parts[2].context().names()))
    return [
        part.project_to_context(context) if part.context().nvars() else context.constant(sum(part.coeffs(), fmpq(0)))
        for part in parts
    ]


def _times(left: Polynomial, right: Polynomial) -> Polynomial:
    # FLINT ends the process when it runs out of memory.
    if len(left) * len(right) > 500 * _MOST_TERMS or len(product := left * right) > _MOST_TERMS:
        message = f"A symbolic value has grown past the limit of {_MOST_TERMS:,} terms."
        raise LimitError(message, "Give some symbols values with --set.")
    return product


def _lowest(top: Polynomial, bottom: Polynomial) -> Formula:
    divisor = top.gcd(bottom) * bottom.leading_coefficient()
    return Formula(quotient=(top / divisor, bottom / divisor))


def _reduced(top: Polynomial, bottom: Polynomial) -> Formula:
    """The quotient in lowest terms, with no root raised to its own order or higher."""
    formula = _lowest(top, bottom)
    top, bottom = formula.quotient
    for index, name in enumerate(top.context().names()):
        order, base = _defining_power(_ATOMS[name])
        if order and max(top.degrees()[index], bottom.degrees()[index]) >= order:
            return _lowered(top, index, order, base) / _lowered(bottom, index, order, base)
    return formula


@cache
def _defining_power(atom: Expr) -> tuple[int, Expr]:
    """(n, b) with atomⁿ = b, or n = 0."""
    if atom is sympy.I:
        return 2, sympy.S.NegativeOne
    if isinstance(atom, sympy.Abs) and conjugate(atom.args[0]) == atom.args[0]:
        return 2, atom.args[0] ** 2
    base, exponent = atom.as_base_exp()
    return (exponent.q, base) if exponent.is_Rational and exponent.p == 1 and exponent.q > 1 else (0, None)


def _lowered(polynomial: Polynomial, index: int, order: int, base: Expr) -> Formula:
    context = polynomial.context()
    groups: dict[int, dict[tuple[int, ...], fmpq]] = defaultdict(dict)
    for powers, factor in polynomial.terms():
        quotient_power, rest = divmod(int(powers[index]), order)
        groups[quotient_power][(*powers[:index], rest, *powers[index + 1 :])] = factor
    total = constant(fmpq(0))
    for quotient_power, terms in groups.items():
        total += Formula(quotient=(context.from_dict(terms), context.constant(1))) * _converted(base) ** quotient_power
    return total


def _atom(atom: Expr) -> Formula:
    context = _context(frozenset([_variable(atom)]))
    return Formula(quotient=(context.gen(0), context.constant(1)))


def _converted(expr: Expr) -> Formula:
    if expr.is_Rational:
        return constant(fmpq(expr.p, expr.q))
    if expr.is_Add or expr.is_Mul:
        total, *rest = map(_converted, expr.args)
        for part in rest:
            total = total + part if expr.is_Add else total * part
        return total
    if expr.is_Pow or isinstance(expr, sympy.exp):
        base, exponent = expr.as_base_exp()
        total = constant(fmpq(1))
        for term in sympy.Add.make_args(exponent):
            total *= _converted_power(base, term)
        return total
    return _atom(expr)


def _converted_power(base: Expr, exponent: Expr) -> Formula:
    if exponent.is_Integer and (base is not sympy.E or abs(exponent) <= _SMALL_MULTIPLE):
        return _converted(base) ** int(exponent)
    multiple = exponent.as_coeff_Mul(rational=True)[0].p
    if abs(multiple) > _SMALL_MULTIPLE:
        multiple = 1 if multiple > 0 else -1
    root = exponent / multiple
    if base.is_Integer and root is sympy.S.Half and 0 < base < 2**64:
        total = constant(fmpq(1))
        for prime, power in fmpz(int(base)).factor():
            total *= _atom(sympy.sqrt(int(prime))) ** int(power)
        return total**multiple
    return _atom(base**root) ** multiple
