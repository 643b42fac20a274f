"""Terms evaluated on whole columns in double-double balls, for work that cannot stay exact."""

import operator
from collections.abc import Mapping
from functools import reduce

import numpy as np
from flint import arb

from lmscli.algebra.array_functions import ARRAY_FUNCTIONS, power
from lmscli.algebra.ball_arrays import OUTWARD, BallArray
from lmscli.errors import LmsError
from lmscli.inputs.tables.sums.limbs import Fixed
from lmscli.inputs.tables.sums.rounding import Rounded, as_balls, as_rounded
from lmscli.inputs.tables.sums.terms import constant, distinct_values, integer_power
from lmscli.syntax.tree import Call, Name, Node, Operation, names_in

_WIDE = 2.0**-60  # a ball with this relative radius has lost too much to be of use


class Approximations:
    """The values of terms in some rows. A part that several terms share is computed once."""

    def __init__(self, columns: Mapping[str, Fixed]) -> None:
        self._columns = columns
        self._known: dict[Node, BallArray] = {}

    def balls(self, node: Node) -> BallArray | None:
        """Return a term's values, of which some may be unknown, or None if it has a part with no form on arrays.

        Raises NeedsScalars if it holds a constant that is not a real number.
        """
        try:
            return self._balls(node)
        except (NotImplementedError, LmsError):  # the slower way knows which row to blame for an error
            return None

    def rounded(self, node: Node) -> Rounded | None:
        """Return a term's values in fixed point, or None if floats do not serve for most rows.

        FLINT computes the few that floats cannot, such as √0. Raises NeedsScalars if one of those has no real value.
        """
        if not self._columns.keys() & names_in(node) or (balls := self.balls(node)) is None:
            return None
        largest = np.abs(balls.high).max(where=balls.is_known, initial=0)
        is_sharp = balls.radius < _WIDE * largest
        if len(rows := np.flatnonzero(~is_sharp)):
            if 2 * len(rows) > len(is_sharp):
                return None
            values, choices = distinct_values(node, {name: each.take(rows) for name, each in self._columns.items()})
            places = np.zeros(len(is_sharp), np.intp)
            places[rows] = choices
            balls = balls.where(is_sharp, BallArray.of_each(values).take(places))
        return as_rounded(balls)

    def weights(self, node: Node, exponent: int) -> Rounded | None:
        """Return a power of a term, with a relative radius, or None if floats do not serve for most rows.

        A row whose term is not clearly positive gets zero.
        """
        if not self._columns.keys() & names_in(node) or (base := self.balls(node)) is None:
            return None
        balls = base**exponent
        is_valid = (base.radius < _WIDE * base.high) & (balls.radius < _WIDE * balls.high)
        if not is_valid.all():
            if 10 * is_valid.sum() < 9 * len(is_valid):
                return None
            balls = balls.where(is_valid, BallArray.of(0))
        if (rounded := as_rounded(balls, is_relative=True)) is None:
            return None
        sizes = balls.high[is_valid]
        unit = arb(2) / rounded.values.denominator
        error = float((balls.radius[is_valid] / sizes).max()) + unit / float(sizes.min())
        return Rounded(rounded.values, error * OUTWARD)

    def _balls(self, node: Node) -> BallArray:
        if node not in self._known:
            self._known[node] = self._computed(node)
        return self._known[node]

    def _computed(self, node: Node) -> BallArray:
        if not self._columns.keys() & names_in(node):
            return BallArray.of(constant(node))
        match node:
            case Name(name):
                return as_balls(self._columns[name])
            case Operation("+" | "*" as sign, operands):
                return reduce(operator.add if sign == "+" else operator.mul, map(self._balls, operands))
            case Operation("neg", (operand,)):
                return -self._balls(operand)
            case Operation("inv", (operand,)):
                return 1 / self._balls(operand)
            case Operation("^", (base, exponent)) if count := integer_power(exponent, self._columns):
                return self._balls(base) ** count
            case Operation("^", (base, exponent)):
                return power(self._balls(base), self._balls(exponent))
            case Call("max" | "min" as name, (first, second)):
                total, gap = self._balls(first) + self._balls(second), abs(self._balls(first) - self._balls(second))
                return (total + gap if name == "max" else total - gap).scaled(0.5)
            case Call(name, (operand,)) if name in ARRAY_FUNCTIONS:
                return ARRAY_FUNCTIONS[name](self._balls(operand))
        raise NotImplementedError
