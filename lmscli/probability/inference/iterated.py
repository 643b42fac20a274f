"""Means by the law of iterated expectations, which holds only for a mean that exists. `existence.py` shows that.

An expression is multiplied out. In each product the powers of the last variable drawn are replaced by its family's
moments, which are formulas in earlier variables, and so on upwards. Only what is left is integrated.
"""

from dataclasses import replace
from typing import NamedTuple

import sympy

from lmscli.calculus.atoms import ONE, Atom, Diverges, Expr, Open, variables_in
from lmscli.calculus.expansion import expand_in, linear_parts
from lmscli.calculus.measure import integrated, total_of
from lmscli.calculus.pieces import Piece, smooth
from lmscli.calculus.regions.cells import implies
from lmscli.calculus.regions.switches import STEPS
from lmscli.calculus.scalars import is_numeric
from lmscli.calculus.simplification.simplify import simplified
from lmscli.probability.model.joint import Draw, Model
from lmscli.probability.model.laws import NoDensity, left_open

_DEEPEST = 40


class _Postponed(Exception):
    """The mean of this product is needed too deep in a chain of draws, and is to be found first."""


class Derivation(NamedTuple):
    """The working for one mean.

    It came from `inner`, which is its mean over the draw `last`; or from independent `factors`; or by integrating
    `pieces`.
    """

    value: Expr
    last: Draw | None = None
    inner: Expr = None
    factors: tuple[Expr, ...] = ()
    pieces: tuple[Piece, ...] = ()


class IteratedMeans:
    """Finds means without showing that they exist.

    `derivations` holds each product's working, after what it rests on.
    """

    def __init__(self, model: Model) -> None:
        self.model = model
        self.derivations: dict[Expr, Derivation] = {}
        self._depth = 0
        self._infinite: set[Expr] = set()

    def terms(self, expr: Expr) -> dict[Expr, Expr]:
        """Multiply the expression out, and return each product of variables with its coefficient."""
        return expand_in(expr, self.model.drawn_in(expr))

    def iterated(self, expr: Expr) -> Expr:
        """Return the mean of the expression, if it has one. Raises Diverges if an integral is found to be infinite."""
        parts, infinite = [], 0
        for product, factor in self.terms(expr).items():
            try:
                parts.append(factor * self.of_product(product))
            except Diverges:
                infinite += 1
        if infinite == 1 and not any(map(is_numeric, parts)):
            raise Diverges
        if not infinite and sum(map(is_numeric, parts)) < 2:
            return sympy.Add(*parts)
        # Several parts may be infinite, and yet have a finite sum.
        try:
            return self.integrated(expr).value
        except NoDensity:
            if infinite:
                raise Diverges from None
            return sympy.Add(*parts)

    def of_product(self, product: Expr) -> Expr:
        """Return the mean of one product of variables. Raises Diverges if an integral is found to be infinite.

        A long chain of draws is taken in stages from its far end, so that the stack stays shallow.
        """
        if self._depth:
            return self._of_product(product)
        waiting = [product]
        while True:
            try:
                value = self._of_product(waiting[-1])
            except _Postponed as deeper:
                waiting.append(deeper.args[0])
                continue
            except Diverges:
                if len(waiting) == 1:
                    raise
                self._infinite.add(waiting[-1])
            waiting.pop()
            if not waiting:
                return value

    def _of_product(self, product: Expr) -> Expr:
        if product == 1:
            return ONE
        if product in self._infinite:
            raise Diverges
        if product not in self.derivations:
            if self._depth == _DEEPEST:
                raise _Postponed(product)
            self._depth += 1
            try:
                found = self._derived(product)
            finally:
                self._depth -= 1
            self.derivations[product] = found._replace(value=simplified(found.value))
        return self.derivations[product].value

    def _derived(self, product: Expr) -> Derivation:
        if len(factors := self.independent_factors(product)) > 1:
            return Derivation(sympy.Mul(*map(self.of_product, factors)), factors=factors)
        draws = self.model.ancestry(product)
        parents = frozenset().union(*(draw.parents for draw in draws))
        for draw in reversed(draws):
            if parents.isdisjoint(draw.variables) and (inner := self.given_parents(product, draw)) is not None:
                return Derivation(self.iterated(inner), draw, inner)
        try:
            return self.integrated(product)
        except NoDensity:
            # What is assumed of the variables' ranges may turn |X| into X, or √(XY) into √X·√Y.
            support = self.model.support(product)
            # Such a variable may have an atom just where a step is.
            atoms = {own: Atom(own) for own in self.model.without_density([product]) if product.has(*STEPS)}
            whole = Piece(product, support).at(atoms)
            parts = smooth([replace(whole, variables=tuple(variables_in(whole.weight)))])
            is_one_case = len(parts) == 1 and all(implies(whole.region, part) for part in parts[0].region)
            back = {atom: own for own, atom in atoms.items()}
            simpler = simplified(parts[0].weight.xreplace(back), support) if is_one_case else product
            if self.terms(simpler).keys() == {product}:
                raise
            return Derivation(self.iterated(simpler), inner=simpler)

    def independent_factors(self, product: Expr) -> tuple[Expr, ...]:
        """Split a product into factors that share no ancestor, and so are independent."""
        groups: list[tuple[set[Expr], Expr]] = []
        for factor in sympy.Mul.make_args(product):
            own = {draw.variables[0] for draw in self.model.ancestry(factor)}
            for other in [group for group in groups if group[0] & own]:
                groups.remove(other)
                own, factor = own | other[0], factor * other[1]
            groups.append((own, factor))
        return tuple(factor for _, factor in groups)

    def given_parents(self, product: Expr, draw: Draw) -> Expr | None:
        """Return the mean of a product over one draw, or None unless the law has a formula for it."""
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
        if draw.parents and (unknown := moment.atoms(Open)):
            # An open moment may be any function of the parents, so nothing is known of its mean either.
            raise left_open(unknown)
        return rest * moment

    def integrated(self, expr: Expr) -> Derivation:
        """Find a mean by integrating and summing over the joint law."""
        pieces = integrated(self.model.pieces(expr))
        return Derivation(total_of(pieces), pieces=tuple(pieces))

    def reduced(self, expr: Expr, kept: list[Draw]) -> Expr:
        """Return an expression with the same mean given the kept draws, in as few other variables as possible."""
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
