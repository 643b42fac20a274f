"""One inequality or equation, solved for one variable. Whatever is not known of the other symbols becomes a case."""

from collections.abc import Iterator
from itertools import pairwise, product
from typing import NamedTuple

import sympy

from lmscli.calculus.atoms import INFINITY, ONE, ZERO, Expr, Unsolvable, is_continuous, is_integer_valued, variables_in
from lmscli.calculus.expansion import coefficients, expand_in, factored, reduced
from lmscli.calculus.quadrature.roots import numeric_roots
from lmscli.calculus.regions.constraints import NEVER, Constraint, Region, nonnegative, number_sign, positive, zero
from lmscli.calculus.regions.trigonometric import (
    TRIGONOMETRIC,
    in_tangent,
    trigonometric_preimages,
    trigonometric_regions,
)

Span = tuple[Expr, Expr]
_MOST_FACTORS = 8


class Bound(NamedTuple):
    """A lower or an upper bound on an unknown, which is excluded if `strict`."""

    value: Expr
    strict: bool
    is_lower: bool

    def on(self, expr: Expr) -> Constraint:
        """Return the constraint that the expression meets this bound."""
        return Constraint.of(expr - self.value if self.is_lower else self.value - expr, self.strict)


Case = list[Bound | Constraint]

# Each rising function with its inverse and the ends of its range.
_RISING = {
    sympy.exp: (sympy.log, ZERO, INFINITY),
    sympy.log: (sympy.exp, -INFINITY, INFINITY),
    sympy.atan: (sympy.tan, -sympy.pi / 2, sympy.pi / 2),
    sympy.asin: (sympy.sin, -sympy.pi / 2, sympy.pi / 2),
    sympy.tanh: (sympy.atanh, -ONE, ONE),
    sympy.atanh: (sympy.tanh, -INFINITY, INFINITY),
    sympy.sinh: (sympy.asinh, -INFINITY, INFINITY),
    sympy.asinh: (sympy.sinh, -INFINITY, INFINITY),
}


def solved(constraint: Constraint, unknown: Expr, span: Span) -> list[Case]:
    """Return the constraint as disjoint cases, each of bounds on the unknown and constraints without it.

    The unknown is known to lie in `span`. Raises Unsolvable if no rule applies.
    """
    return _Inequalities(unknown, span).solved(constraint)


class _Inequalities:
    def __init__(self, unknown: Expr, span: Span) -> None:
        self.unknown, self.span, self.depth = unknown, span, 0

    def solved(self, constraint: Constraint) -> list[Case]:
        expr, strict = constraint
        if self.unknown not in expr.free_symbols:
            return [] if constraint == NEVER else [[constraint]]
        found = coefficients(expr, self.unknown)
        if found and len(found) <= 2 and not found[-1].free_symbols:
            return self._polynomial(found, strict)
        if self.depth > _MOST_FACTORS:
            raise Unsolvable
        self.depth += 1
        try:
            return self._product(expr, strict)
        except Unsolvable:
            if expr.free_symbols != {self.unknown}:
                raise
            return self._numeric(expr, strict)
        finally:
            self.depth -= 1

    def _all(self, *constraints: Constraint) -> list[Case]:
        return [] if NEVER in constraints else _combined([self.solved(part) for part in constraints])

    def _product(self, expr: Expr, strict: bool) -> list[Case]:
        if found := in_tangent(expr, self.unknown, _INNER):
            return self._through(*found, strict)
        constant, parts = factored(expr)
        parts = [(part, power) for part, power in parts if not part.is_positive]
        if not parts:
            return self.solved(Constraint.of(constant, strict))
        if len(parts) == 1 and parts[0][1] == 1:
            return self._irreducible(sympy.sign(constant) * parts[0][0], strict)
        if len(parts) > _MOST_FACTORS:
            raise Unsolvable
        options = []
        for part, power in parts:
            sides = {side: self._irreducible(side * part, True) for side in (1, -1)}
            if not strict and power > 0 and not is_continuous(part):
                sides[0] = _combined([self._irreducible(side * part, False) for side in (1, -1)])
            options.append([(side ** abs(power), cases) for side, cases in sides.items()])
        return [
            case
            for choice in product(*options)
            if constant * sympy.prod(side for side, _ in choice) >= 0
            for case in _combined([cases for _, cases in choice])
        ]

    def _irreducible(self, expr: Expr, strict: bool) -> list[Case]:
        unknown = self.unknown
        if unknown not in expr.free_symbols:
            return self.solved(Constraint.of(expr, strict))
        if found := coefficients(expr, unknown):
            if len(found) <= 3:
                return self._polynomial(found, strict)
            if any(found[1:-1]):
                raise Unsolvable
            return self._through(unknown ** (len(found) - 1), found[-1] * _INNER + found[0], strict)
        if (pair := _two_exponentials(expr, unknown)) is not None:
            return self._exponentials(pair[0], pair[1], strict)
        kernels = _kernels(expr, unknown)
        if len(kernels) == 1 and unknown not in (outer := expr.xreplace({kernels[0]: _INNER})).free_symbols:
            return self._through(kernels[0], outer, strict)
        for root in kernels:
            if root.is_Pow and root.exp.is_Rational and root.exp.q == 2:
                lifted = expr.replace(
                    lambda part, root=root: (
                        part.is_Pow and part.base == root.base and part.exp.is_Rational and part.exp.q == 2
                    ),
                    lambda part: part.base ** (part.exp - ONE / 2) * _INNER,
                )
                if (found := coefficients(lifted, _INNER)) and len(found) == 2:
                    return self._with_root(found[0], found[1], root.base, strict)
        raise Unsolvable

    def _polynomial(self, found: list[Expr], strict: bool) -> list[Case]:
        *lower, leading = found
        if not lower:
            return self.solved(Constraint.of(leading, strict))
        cases: list[Case] = []
        for side in (1, -1):
            if (sign := positive(side * leading)) == NEVER:
                continue
            if len(lower) == 1:
                cases.append([sign, Bound(reduced(-lower[0] / leading), strict, side == 1)])
                continue
            middle, square = _vertex(found)
            first, last = middle - square_root(square), middle + square_root(square)
            if side == 1:
                has_roots = Constraint.of(square, not strict)
                cases += [[sign, has_roots.negated()]]
                cases += [[sign, has_roots, Bound(first, strict, False)], [sign, has_roots, Bound(last, strict, True)]]
            else:
                cases.append(
                    [sign, Constraint.of(square, strict), Bound(first, strict, True), Bound(last, strict, False)]
                )
        if leading.free_symbols and not is_continuous(leading):
            cases += [[*zero(leading), *case] for case in self._polynomial(lower, strict)]
        return [case for case in cases if NEVER not in case]

    def _exponentials(self, first: tuple[Expr, Expr], second: tuple[Expr, Expr], strict: bool) -> list[Case]:
        """a·exp(u) + b·exp(w)"""
        cases = self._all(nonnegative(first[0]), nonnegative(second[0]), Constraint.of(first[0] + second[0], strict))
        for (a, u), (b, w) in ((first, second), (second, first)):
            if NEVER not in (signs := (positive(a), positive(-b))):
                cases += self._all(*signs, Constraint.of(u - w + sympy.log(reduced(-a / b)), strict))
        return cases

    def _with_root(self, plain: Expr, factor: Expr, radicand: Expr, strict: bool) -> list[Case]:
        """plain + factor·√radicand"""
        gap, real = plain**2 - factor**2 * radicand, nonnegative(radicand)
        both_add: list[Region] = [(real, nonnegative(plain), nonnegative(factor))]
        if strict and not is_continuous(plain):  # then both terms can be zero
            both_add = [
                (real, positive(plain), nonnegative(factor)),
                (*zero(plain), positive(factor), positive(radicand)),
            ]
        return [
            *(case for region in both_add for case in self._all(*region)),
            *self._all(real, nonnegative(plain), positive(-factor), Constraint.of(gap, strict)),
            *self._all(real, positive(-plain), positive(factor), Constraint.of(-gap, strict)),
        ]

    def _through(self, kernel: Expr, outer: Expr, strict: bool) -> list[Case]:
        """Solve for the one function that holds the unknown, and then undo that function."""
        cases = []
        for case in solved(Constraint.of(outer, strict), _INNER, (-INFINITY, INFINITY)):
            options: list[list[Case]] = [
                [found for region in self._undone(kernel, part) for found in self._all(*region)]
                if isinstance(part, Bound)
                else [[part]]
                for part in case
            ]
            cases += _combined(options)
        return cases

    def _undone(self, kernel: Expr, bound: Bound) -> Iterator[Region]:
        """The regions, in terms of its argument, where the kernel meets the bound."""
        value, strict, is_lower = bound
        if isinstance(kernel, TRIGONOMETRIC):
            yield from trigonometric_regions(kernel, bound, self.unknown, self.span)
            return
        if isinstance(kernel, sympy.Abs) or (kernel.is_Pow and kernel.exp.is_Integer):
            inner, order = (kernel.base, kernel.exp) if kernel.is_Pow else (kernel.args[0], ZERO)
            root = value ** (1 / order) if order else value
            if order % 2:
                yield nonnegative(value), Bound(root, strict, is_lower).on(inner)
                yield positive(-value), Bound(-((-value) ** (1 / order)), strict, is_lower).on(inner)
            elif is_lower:
                reached = Constraint.of(value, not strict)
                yield (reached.negated(),)
                yield from ((reached, Constraint.of(side * inner - root, strict)) for side in (1, -1))
            else:
                yield nonnegative(value), *(Constraint.of(root - side * inner, strict) for side in (1, -1))
            return
        trend = _monotone(kernel, self.unknown)[-1]
        for side in (1, -1):
            if (sign := positive(side * trend)) != NEVER:
                yield from ((sign, *region) for region in self._inverted(kernel, bound, side == 1))
        yield *zero(trend), bound.on(ONE)

    def _inverted(self, kernel: Expr, bound: Bound, rising: bool) -> Iterator[Region]:
        value, strict, is_lower = bound
        inner, inverse, low, high, _ = _monotone(kernel, self.unknown)
        domain = (
            (nonnegative(inner),) if isinstance(kernel, sympy.log) or (kernel.is_Pow and inner == kernel.base) else ()
        )
        reaches_low = kernel.is_Pow and inner == kernel.base and rising
        above = (Constraint.of(value - low, not reaches_low),) if low.is_finite else ()
        below = (positive(high - value),) if high.is_finite else ()
        if NEVER not in (*above, *below):
            yield *domain, *above, *below, Bound(inverse(value), strict, is_lower == rising).on(inner)
        for outside in above if is_lower else below:
            yield *domain, outside.negated()

    def _numeric(self, expr: Expr, strict: bool) -> list[Case]:
        cases: list[Case] = []
        low, high = self.span
        if self.unknown.is_integer:
            # No root is found at an end, as that of 2ᴷ − K − 1 at 0, so each end is tried by itself.
            for end in dict.fromkeys(end for end in self.span if end.is_finite):
                if Constraint.of(expr.xreplace({self.unknown: end}), strict) != NEVER:
                    cases.append([Bound(end, False, True), Bound(end, False, False)])
            low, high = low + ONE / 2, high - ONE / 2
            if low > high:
                return cases
        for start, end in pairwise([low, *numeric_roots(expr, self.unknown, low, high), high]):
            inside = (
                (start + end) / 2 if start.is_finite and end.is_finite else start + 1 if start.is_finite else end - 1
            )
            if number_sign(expr.xreplace({self.unknown: inside if inside.is_finite else ZERO})) == 1:
                bounds = (Bound(start, strict, True), Bound(end, strict, False))
                cases.append([bound for bound in bounds if bound.value not in self.span])
        return cases


_INNER = sympy.Dummy("inner", real=True)


def _combined(options: list[list[Case]]) -> list[Case]:
    return [[part for case in choice for part in case] for choice in product(*options)]


def _vertex(quadratic: list[Expr]) -> tuple[Expr, Expr]:
    """(m, s) with roots m ± √s."""
    middle = reduced(-quadratic[1] / (2 * quadratic[2]))
    return middle, reduced(middle**2 - quadratic[0] / quadratic[2])


def square_root(square: Expr) -> Expr:
    """Return the square root, with any common square factor taken outside."""
    return sympy.sqrt(sympy.factor_terms(square))


def _kernels(expr: Expr, unknown: Expr) -> list[Expr]:
    """The outermost parts that hold the unknown and are not arithmetic."""
    if unknown not in expr.free_symbols or expr == unknown:
        return []
    if expr.is_Add or expr.is_Mul or (expr.is_Pow and expr.exp.is_Integer):
        return list(dict.fromkeys(kernel for part in expr.args for kernel in _kernels(part, unknown)))
    return [expr]


def _two_exponentials(expr: Expr, unknown: Expr) -> list[tuple[Expr, Expr]] | None:
    """The factor and exponent of each term, if there are two and the unknown is in their exponents alone."""
    terms = []
    for term, factor in expand_in(expr, {unknown}).items():
        powers = [part.as_base_exp() for part in sympy.Mul.make_args(term) if part != 1]
        if not all(base.is_positive and unknown not in base.free_symbols for base, _ in powers):
            return None
        terms.append((factor, sympy.Add(*(power * sympy.log(base) for base, power in powers))))
    return terms if len(terms) == 2 else None


def _monotone(kernel: Expr, unknown: Expr) -> tuple[Expr, Expr, Expr, Expr, Expr]:
    """The argument, the inverse function, the ends of the range, and what is positive if it rises."""
    if type(kernel) in _RISING:
        return kernel.args[0], *_RISING[type(kernel)], ONE
    if isinstance(kernel, sympy.acos):
        return kernel.args[0], sympy.cos, ZERO, sympy.pi, -ONE
    if kernel.is_Pow and unknown not in kernel.exp.free_symbols and not is_integer_valued(kernel.exp):
        if kernel.exp.free_symbols and not variables_in(kernel.base):
            raise Unsolvable  # no law keeps a parameter from being negative, and tᵏ then has a value for some k
        trend = sympy.Mul(*kernel.exp.as_numer_denom())
        return kernel.base, lambda value: value ** (1 / kernel.exp), ZERO, INFINITY, trend
    if kernel.is_Pow and kernel.base.is_number and kernel.base.is_positive:
        rate = sympy.log(kernel.base)
        return kernel.exp * rate, sympy.log, ZERO, INFINITY, ONE
    raise Unsolvable


def solutions(expr: Expr, value: Expr, unknown: Expr, span: Span) -> list[tuple[Expr, Region]]:
    """Return each real solution of expr = value, and the region in which it is one.

    A leading factor is taken not to vanish. Raises Unsolvable if no rule applies and there are other symbols.
    """
    try:
        return [(root, region) for root, region in _solutions(expr, value, unknown, span) if NEVER not in region]
    except Unsolvable:
        if (expr - value).free_symbols != {unknown}:
            raise
        ends = [end for end in span if end.is_finite and (expr - value).xreplace({unknown: end}) == 0]
        return [(root, ()) for root in (*numeric_roots(expr - value, unknown, *span), *ends)]


def _solutions(expr: Expr, value: Expr, unknown: Expr, span: Span) -> Iterator[tuple[Expr, Region]]:
    kernels = _kernels(expr, unknown)
    if not kernels:
        found = coefficients(reduced(expr - value).as_numer_denom()[0], unknown) or []
        if len(found) == 2:
            yield reduced(-found[0] / found[1]), ()
        elif len(found) == 3:
            middle, square = _vertex(found)
            yield middle + square_root(square), (nonnegative(square),)
            yield middle - square_root(square), (positive(square),)
        elif len(found) > 3:
            if any(found[1:-1]):
                raise Unsolvable
            order, power = len(found) - 1, reduced(-found[0] / found[-1])
            yield power ** (ONE / order), (nonnegative(power),)
            power = -power if order % 2 else power
            yield -(power ** (ONE / order)), (positive(power),)
        return
    kernel, outer = in_tangent(expr, unknown, _INNER) or (kernels[0], expr.xreplace({kernels[0]: _INNER}))
    if unknown in outer.free_symbols:
        raise Unsolvable
    for level, region in _solutions(outer, value, _INNER, span):
        for inner, target, reached in _preimages(kernel, level, unknown, span):
            if NEVER not in reached:
                for root, rest in _solutions(inner, target, unknown, span):
                    yield root, (*region, *reached, *rest)


def _preimages(kernel: Expr, level: Expr, unknown: Expr, span: Span) -> Iterator[tuple[Expr, Expr, Region]]:
    if isinstance(kernel, TRIGONOMETRIC):
        yield from trigonometric_preimages(kernel, level, unknown, span)
        return
    inner, inverse, low, high, _ = _monotone(kernel, unknown)
    yield inner, inverse(level), tuple(positive(gap) for gap in (level - low, high - level) if not gap.has(INFINITY))
