"""Symbols that stand for the statistics in a formula, so that the calculus sees only ordinary variables."""

from collections.abc import Iterator, Set
from itertools import combinations_with_replacement

import sympy

from lmscli.algebra.aggregates import Aggregate, Maximum, Member, Minimum, Product, Total, outermost
from lmscli.algebra.formulas import Formula
from lmscli.algebra.signs import possible_signs
from lmscli.calculus.atoms import Expr, Observed
from lmscli.calculus.regions.cells import side_of
from lmscli.calculus.regions.constraints import Region, joined, nonnegative
from lmscli.probability.samples.model import NotByIndex, SampleModel
from lmscli.probability.samples.statistics import families_in, statistic_of


class StandIns:
    """Gives each aggregate, member and indicator a symbol. `meanings` maps the symbols back.

    An aggregate that holds one of the `free` symbols is left as it is.
    """

    def __init__(self, sample: SampleModel, free: Set[Expr] = frozenset()) -> None:
        self.sample, self.free = sample, free
        self.meanings: dict[Expr, Expr] = {}
        self._symbols: dict[Expr, Expr] = {}

    def symbol_for(self, meaning: Expr) -> Expr:
        """Return the symbol that stands for a statistic."""
        if meaning not in self._symbols:
            self._symbols[meaning] = Observed(f"T′{len(self._symbols):02}", real=True)
            self.meanings[self._symbols[meaning]] = meaning
        return self._symbols[meaning]

    def masked(self, expr: Expr) -> Expr:
        """Return a formula with symbols in place of its statistics."""
        atoms = sympy.ordered(outermost(expr, (Aggregate, Member, sympy.Piecewise)))
        return expr.xreplace({own: own if own.free_symbols & self.free else self.symbol_for(own) for own in atoms})

    def has_all_of(self, expr: Expr) -> bool:
        """Return whether every statistic in a formula already has a symbol."""
        return outermost(expr, (Aggregate, Member)) <= self._symbols.keys()

    def region(self) -> Region:
        """Return what is known of the symbols: the signs that they inherit, and that a least is below a greatest."""
        signs = ((own, self._side(meaning)) for own, meaning in self.meanings.items())
        ordered = (
            nonnegative(own - self._symbols[Minimum(*meaning.args)])
            for own, meaning in self.meanings.items()
            if isinstance(meaning, Maximum) and Minimum(*meaning.args) in self._symbols
        )
        return joined((nonnegative(side * own) for own, side in signs if side), ordered)

    def products(self) -> Iterator[tuple[Expr, Expr, Expr]]:
        """Yield the symbols of Σa, Σb and Σab for each such three sums over one range. Σa may be Σb."""
        totals = {own: meaning for own, meaning in self.meanings.items() if isinstance(meaning, Total)}
        by_term = {(meaning.term, meaning.ends): own for own, meaning in totals.items()}
        for (first, a), (second, b) in combinations_with_replacement(totals.items(), 2):
            if a.ends == b.ends and (both := by_term.get((a.term * b.term, a.ends))):
                yield first, second, both

    def _side(self, meaning: Expr) -> int | None:
        if meaning.is_nonnegative:
            return 1
        if not isinstance(meaning, Aggregate):
            return None
        if not families_in(self.sample, meaning):
            return 1 if -1 not in possible_signs(Formula(meaning)) else None
        try:
            term = statistic_of(self.sample, meaning).term
        except NotByIndex:
            return None
        side = side_of(self.sample.model.support(term), term)
        return None if side == -1 and isinstance(meaning, Product) else side
